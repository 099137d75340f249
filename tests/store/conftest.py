import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from semkb.store import Store


@pytest.fixture(params=["memory", "folder"])
def store(request, tmp_path):
    with Store(tmp_path / "test.kb" if request.param == "folder" else None) as opened:
        yield opened


@pytest.fixture
def write(tmp_path):
    def written(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return written


@pytest.fixture
def turtle(write):
    """Writes a Turtle file in which `:` and `owl:` are declared."""
    header = "@prefix : <https://example.org/> . @prefix owl: <http://www.w3.org/2002/07/owl#> .\n"
    return lambda name, body: write(name, header + body)


@pytest.fixture
def server():
    """A loopback server that lists the requests it gets."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests.append(self.path)
            self.send_error(404)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as listening:
        listening.requests, listening.url = [], f"http://127.0.0.1:{listening.server_port}/"
        threading.Thread(target=listening.serve_forever, args=(0.01,), daemon=True).start()
        yield listening
        listening.shutdown()

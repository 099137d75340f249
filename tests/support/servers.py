"""Starts real SPARQL servers, and a faulty proxy, on loopback."""

import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path
from urllib.parse import parse_qs

import httpx

VIRTUOSO_INI = """[Database]
DatabaseFile=v.db
ErrorLogFile=v.log
TransactionFile=v.trx
xa_persistent_file=v.pxa
[Parameters]
ServerPort=127.0.0.1:{sql}
DisableUnixSocket=1
CaseMode=2
DirsAllowed=.
NumberOfBuffers=10000
ThreadsPerQuery=1
[HTTPServer]
ServerPort=127.0.0.1:{web}
ServerRoot=.
ServerThreads=5
Charset=UTF-8
[SPARQL]
ResultSetMaxRows={cap}
MaxQueryExecutionTime=60
"""
_graphs = count()

ROW_CAP = 40


def program(*names):
    """Looks beside Python, in the repository's .servers/bin, and on the PATH."""
    folders = [Path(sys.executable).parent, Path(__file__).resolve().parents[2] / ".servers" / "bin"]
    path = os.pathsep.join([*map(str, folders), os.environ.get("PATH", "")])
    return next(filter(None, (shutil.which(name, path=path) for name in names)), None)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def _running(command, url, folder=None):
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        for _ in range(1200):
            assert process.poll() is None, f"{command[0]} stopped with status {process.returncode}"
            with suppress(httpx.TransportError):
                if httpx.get(url, params={"query": "ASK {}"}, trust_env=False).status_code == 200:
                    break
            time.sleep(0.1)
        yield
    finally:
        process.kill()
        process.wait()


@contextmanager
def oxigraph():
    """Gives a function that loads N-Triples into a new graph, and returns the URL and the graph."""
    address = f"127.0.0.1:{free_port()}"

    def serve(ntriples, *, default=False):
        graph = None if default else f"urn:graph:{next(_graphs)}"
        where = f"http://{address}/store?{'default' if default else f'graph={graph}'}"
        headers = {"Content-Type": "application/n-triples"}
        httpx.post(where, content=ntriples, headers=headers, trust_env=False, timeout=600).raise_for_status()
        return f"http://{address}/query", graph

    with _running([program("oxigraph"), "serve", "--bind", address], f"http://{address}/query"):
        yield serve


@contextmanager
def virtuoso(folder, cap):
    """As `oxigraph`, for a server that cuts each answer at `cap` rows."""
    sql, web = free_port(), free_port()
    (folder / "virtuoso.ini").write_text(VIRTUOSO_INI.format(sql=sql, web=web, cap=cap))
    url, server = f"http://127.0.0.1:{web}/sparql", program("virtuoso-t")
    isql = shutil.which("isql", path=Path(server).resolve().parent) if not program("isql-vt") else program("isql-vt")

    def serve(ntriples):
        graph = f"urn:graph:{next(_graphs)}"
        (folder / "data.nt").write_bytes(ntriples)
        load = f"exec=DB.DBA.TTLP(file_to_string_output('data.nt'), '', '{graph}');"
        done = subprocess.run([isql, f"127.0.0.1:{sql}", "dba", "dba", load], capture_output=True, check=True)
        assert b"Error" not in done.stdout + done.stderr, done
        return url, graph

    with _running([server, "+foreground", "+configfile", "virtuoso.ini"], url, folder):
        yield serve


class Exchange(BaseHTTPRequestHandler):
    """One request to the proxy. A fault gets it, and may answer in place of the server."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self.form = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.query = parse_qs(self.form.decode()).get("query", [""])[0]
        self.answered = False
        self.server.seen.append((self.path, self.query, dict(self.headers)))
        with suppress(ConnectionError):
            self.server.fault(self)
            if not self.answered:
                self.reply(self.real())

    do_GET = do_POST

    def real(self):
        headers = {name: self.headers[name] for name in ("Accept", "Content-Type")}
        body = self.server.http.post(self.server.upstream, content=self.form, headers=headers).content
        self.server.sent.append(body)
        return body

    def reply(self, body=b"", status=200, headers=(), *, length=None):
        self.answered, self.close_connection = True, length is not None
        self.send_response(status)
        defaults = {"Content-Type": "application/sparql-results+json", "Content-Length": str(length or len(body))}
        for name, value in (defaults | dict(headers)).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def proxy(upstream=None, fault=lambda exchange: None):
    """A server with a `url`, the requests that it has `seen`, and the real answers that it was `sent`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Exchange) as server, httpx.Client(trust_env=False) as http:
        server.upstream, server.fault, server.http, server.seen, server.sent = upstream, fault, http, [], []
        server.host = f"127.0.0.1:{server.server_port}"
        server.url = f"http://{server.host}/sparql"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()

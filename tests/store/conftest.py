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

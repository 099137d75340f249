import os
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import pyoxigraph as ox
import pyparsing
import pytest
import servers

from semkb import Endpoint

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data(require):
    """The folder of real public data sets, which is not part of the repository."""
    require(SHARED_DATA.is_dir(), "needs the public data sets in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def require():
    """Skips a test whose data, server, browser or Java is absent; with SEMKB_REQUIRE_ALL set, as in CI, fails it."""

    def check(condition, reason):
        if not condition:
            (pytest.fail if os.environ.get("SEMKB_REQUIRE_ALL") else pytest.skip)(reason)

    return check


@pytest.fixture
def browser_page(require):
    """A Playwright page in headless Chromium. The test fails if a script does, or if the page asks for another host."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    require(program, "needs Chromium")
    from playwright.sync_api import sync_playwright

    faults = []

    def refuse(route):
        faults.append(f"the page asked for {route.request.url}")
        route.abort()

    # Playwright runs an event loop while it is open, so it must not outlive the test.
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        page.context.route(re.compile(r"^https?://(?!(127\.0\.0\.1|localhost)[:/])"), refuse)
        page.on("pageerror", lambda error: faults.append(str(error)))
        yield page
        browser.close()
    assert not faults


@pytest.fixture(scope="session")
def oxigraph(require):
    require(servers.program("oxigraph"), "needs the Oxigraph server: pip install oxigraph")
    with servers.oxigraph() as serve:
        yield serve


@pytest.fixture
def kb_of(tmp_path):
    """Makes a knowledge base from Turtle in which `:` and the standard prefixes are declared."""
    from semkb import KnowledgeBase
    from semkb.vocabulary import PREFIXES

    header = "".join(f"@prefix {p}: <{iri}> .\n" for p, iri in {"": "http://example.org/", **PREFIXES}.items())

    def build(turtle):
        path = tmp_path / f"graph{len(list(tmp_path.glob('graph*.ttl')))}.ttl"
        path.write_text(header + turtle, encoding="utf-8")
        kb = KnowledgeBase()
        kb.load(path)
        return kb

    return build


@pytest.fixture
def semkb(tmp_path, monkeypatch, capsys):
    """Runs a command in `tmp_path` and checks its exit status; gives stdout and stderr."""

    from semkb.cli import main

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as exit_:
            main(arguments)
        output = capsys.readouterr()
        assert exit_.value.code == status, output.err
        return output

    monkeypatch.chdir(tmp_path)
    return run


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


@pytest.fixture(scope="session")
def virtuoso(require, tmp_path_factory):
    require(servers.program("virtuoso-t"), "needs Virtuoso: see docs/endpoints.md")
    with servers.virtuoso(tmp_path_factory.mktemp("virtuoso"), servers.ROW_CAP) as serve:
        yield serve


@pytest.fixture(params=["oxigraph", "virtuoso"])
def endpoint_of(request):
    """Puts a knowledge base's facts on each of the real servers."""
    serve = request.getfixturevalue(request.param)
    return lambda kb, **options: Endpoint(*serve(kb.triples()), prefixes={"": "http://example.org/"}, **options)


@pytest.fixture(scope="module", params=["oxigraph", "rdflib", "virtuoso"])
def engine_with(request):
    """Puts facts on each engine, without semkb. Gives a function from a query to its rows, as dicts of text."""

    def build(kb):
        facts = kb._snapshot.as_stated().dump(format=ox.RdfFormat.N_TRIPLES, from_graph=ox.DefaultGraph())

        def on_server(query):
            form, accept = {"query": query, "default-graph-uri": graph}, {"Accept": "application/sparql-results+json"}
            reply = httpx.post(url, data=form, headers=accept, trust_env=False, timeout=60)
            assert reply.status_code == 200, reply.text[:500]
            return [{name: cell["value"] for name, cell in row.items()} for row in reply.json()["results"]["bindings"]]

        def on_oxigraph(query):
            rows = bare.query(query)
            return [{name.value: row[name].value for name in rows.variables if row[name]} for row in rows]

        if request.param == "virtuoso":
            url, graph = request.getfixturevalue("virtuoso")(facts)
            return on_server
        if request.param == "rdflib":
            # Matplotlib turns this on when it first draws a formula. It takes more stack, whichever test came before.
            pyparsing.ParserElement.enable_packrat()
            graph = kb.to_rdflib()
            return lambda query: [
                {name: str(cell) for name, cell in row.asdict().items()} for row in graph.query(query)
            ]
        (bare := ox.Store()).load(facts, ox.RdfFormat.N_TRIPLES)
        return on_oxigraph

    return build

from contextlib import ExitStack

import pytest
import servers

from semkb import Endpoint

ROW_CAP = 40


@pytest.fixture(scope="session")
def virtuoso(require, tmp_path_factory):
    require(servers.program("virtuoso-t"), "needs Virtuoso: see docs/endpoints.md")
    with servers.virtuoso(tmp_path_factory.mktemp("virtuoso"), ROW_CAP) as serve:
        yield serve


@pytest.fixture(params=["oxigraph", "virtuoso"])
def endpoint_of(request):
    """Puts a knowledge base's facts on each of the real servers."""
    serve = request.getfixturevalue(request.param)
    return lambda kb, **options: Endpoint(*serve(kb.triples()), prefixes={"": "http://example.org/"}, **options)


@pytest.fixture
def proxy():
    with ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(servers.proxy(*arguments))


@pytest.fixture
def proxied(oxigraph, proxy):
    """Puts the facts on Oxigraph, behind a proxy with a fault; gives the proxy and an endpoint that goes through it."""

    def build(kb, fault=lambda exchange: None, **options):
        url, graph = oxigraph(kb.triples())
        between = proxy(url, fault)
        between.graph = graph
        return between, Endpoint(between.url, graph, prefixes={"": "http://example.org/"}, **options)

    return build

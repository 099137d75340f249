from contextlib import ExitStack

import pytest
import servers

from semkb import Endpoint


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

"""Dereferences IRIs over HTTP, on the hosts that the user names."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import httpx
import pyoxigraph as ox

from semkb import progress, sparql
from semkb.errors import EndpointError, InputError
from semkb.graph.remote.answers import Answer, store_of
from semkb.graph.remote.cache import Cache
from semkb.graph.remote.credentials import web_address
from semkb.graph.remote.providers import IS_PROPERTY, Degree, Edge, LocalProvider, Pair, spelt
from semkb.graph.remote.transport import Transport, shown

_ACCEPT = "text/turtle, application/n-triples;q=0.9, application/rdf+xml;q=0.8, application/ld+json;q=0.5"
_BySubject = dict[str, list[list[str]]]


@dataclass(frozen=True)
class Hosts:
    """Host names, each with its port if that is not the usual one."""

    names: frozenset[str]
    transport: Transport
    cache: Cache

    def allow(self, url: httpx.URL) -> bool:
        return url.scheme in ("http", "https") and url.netloc.decode() in self.names


def host_name(text: str) -> str:
    url = web_address(text if "://" in text else f"http://{text}")
    if url.path != "/" or url.userinfo or "*" in text:
        raise InputError(f"Name each host to dereference by itself, such as {url.host.strip('*.')}.")
    return url.netloc.decode()


class LinkedDataProvider:
    """Of a document, only what it says about its own IRIs counts, so no result depends on the order of visits.

    For the same reason a document gives no backward edges.
    """

    def __init__(self, hosts: Hosts) -> None:
        self.hosts, self._seen = hosts, LocalProvider(ox.Store())
        self._visited: set[str] = set()
        self._last: tuple[str, _BySubject] = ("", {})

    def degrees(self, nodes: Sequence[str], inverse: bool) -> Iterable[Degree]:
        return () if inverse else self._visit(nodes).degrees(nodes, inverse)

    def counts(self, pairs: Sequence[Pair]) -> Iterator[Degree]:
        forward = [pair for pair in pairs if not pair[1].inverse]
        return self._visit(node for node, _ in forward).counts(forward)

    def edges(self, pairs: dict[Pair, float]) -> Iterator[Edge]:
        forward = {pair: count for pair, count in pairs.items() if not pair[1].inverse}
        return self._visit(node for node, _ in forward).edges(forward)

    def facts(self, property: str, limit: int) -> list[tuple[str, str, str]] | None:
        return []

    def having(self, terms: Sequence[str], pattern: sparql.Pattern) -> list[str]:
        # A document that is yet to be read may use any property, so one that must be hidden counts as used.
        if pattern == IS_PROPERTY:
            return list(terms)
        is_subject = next(sparql.children(pattern)) == sparql.Variable("term")
        return self._visit(terms).having(terms, pattern) if is_subject else []

    def names(self, terms: Sequence[str], language: str | None) -> Iterator[tuple[str, str, str]]:
        return self._visit(terms).names(terms, language)

    def select(self, query: sparql.Select, terms: Sequence[str] | None = None) -> Answer:
        return (self._visit(terms) if terms else LocalProvider(ox.Store())).select(query, terms)

    def lists(self, property: str) -> bool:
        return True

    def _visit(self, nodes: Iterable[str]) -> LocalProvider:
        new = sorted(node for node in set(nodes) - self._visited if node.startswith(("<http://", "<https://")))
        for done, node in enumerate(new):
            try:
                url = httpx.URL(node[1:-1].partition("#")[0]).copy_with(userinfo=b"")
            except httpx.InvalidURL:
                continue
            if self.hosts.allow(url):
                progress.report(f"Reading from {url.host}", done, len(new))
                if self._last[0] != str(url):
                    self._last = str(url), self._document(url)
                store_of(_about(node, self._last[1]), self._seen.store)
            self._visited.add(node)
        return self._seen

    def _document(self, url: httpx.URL) -> _BySubject:
        found: _BySubject = {}
        for fact in self.hosts.cache.get(["document", str(url)], lambda: self._read(url)):
            found.setdefault(fact[0], []).append(fact)
        return found

    def _read(self, url: httpx.URL) -> list[list[str]]:
        reply = self.hosts.transport.send(url, _ACCEPT, None, self.hosts.allow)
        if reply.status in (404, 410):
            return []
        self.hosts.transport.check(reply)
        kind = reply.media_type
        syntax = ox.RdfFormat.from_media_type(kind) if kind != "text/html" else None
        if syntax is None:
            raise EndpointError(f"{shown(url)} answered with {kind}, not RDF. Do not dereference that host.")
        scope, labels = hashlib.sha256(str(url).encode()).hexdigest()[:16], dict[object, str]()

        def scoped(term: object) -> str:
            if isinstance(term, ox.BlankNode):
                return labels.setdefault(term, f"_:d{scope}n{len(labels)}")
            return spelt(term)

        try:
            return [list(map(scoped, fact.triple)) for fact in ox.parse(reply.body, syntax, base_iri=str(reply.url))]
        except (SyntaxError, ValueError) as error:
            raise EndpointError(f"{shown(url)} sent RDF that is cut off or not valid ({error}).") from None


def _about(node: str, facts: _BySubject) -> Iterator[list[str]]:
    """Yield the facts about a node, and about the blank nodes that they lead to."""
    seen, frontier = {node}, {node}
    while frontier:
        own = [fact for subject in frontier for fact in facts.get(subject, ())]
        yield from own
        frontier = {fact[2] for fact in own if fact[2].startswith("_:")} - seen
        seen |= frontier

"""Small questions about a graph, answered from the index of a local store or by asking the remote sources."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyoxigraph as ox

from semkb.graph.axioms import AXIOM_PROPERTIES, Axioms
from semkb.graph.index import NOWHERE, GraphIndex, index_of
from semkb.graph.names import TERM_PATTERNS
from semkb.graph.remote.answers import iri_term
from semkb.graph.remote.combination import Combination
from semkb.graph.remote.excerpt import Excerpt
from semkb.graph.remote.merged_facts import MergedFacts
from semkb.graph.remote.parts import Move
from semkb.store import Store
from semkb.vocabulary import SAME_AS, SEMKB

# A term of no graph, for the facts that only make an excerpt mention something.
MARK = f"<{SEMKB}occurs>"


def are_known(store: Store, iris: Sequence[str | None]) -> np.ndarray:
    """For each IRI, whether it is the subject or object of a fact."""
    if not isinstance(store, Combination):
        return index_of(store).iri_ids(iris) != NOWHERE
    known = store.facts.having(iris, TERM_PATTERNS["individual"])
    return np.array([iri in known for iri in iris], dtype=bool)


def used_properties(store: Store, iris: Iterable[str]) -> set[str]:
    """Those of the IRIs that are the property of a fact."""
    if not isinstance(store, Combination):
        return set(iris).intersection(index_of(store).properties)
    return store.facts.having(iris, ["?s ?term ?o"])


def objects_of(store: Store, property: str, iris: Iterable[str]) -> set[str]:
    """Those of the IRIs that are the object of a fact with the property."""
    if isinstance(store, Combination):
        return store.facts.having(iris, [f"?s <{property}> ?term"]) if used_properties(store, [property]) else set()
    index = index_of(store)
    return set(index.iris(np.intersect1d(index.iri_ids(sorted(iris)), index.facts(property)[1])))


def index_around(store: Store, entities: Sequence[str | None]) -> GraphIndex:
    """An index with at least the entities' classes and own facts, hubs aside."""
    if not isinstance(store, Combination):
        return index_of(store)
    excerpt, nodes = Excerpt(store.facts), terms_of(entities)
    excerpt.add(witness := same_as_witness(store))
    merged = MergedFacts(store.facts, same_as=bool(witness))
    aliases = merged.aliases(nodes)
    nodes = {alias for node in nodes for alias in aliases[node]}
    ends = [excerpt.follow_any(nodes, inverse, skip_hubs=True) for inverse in (False, True)]
    excerpt.classify(nodes)
    if witness:
        excerpt = Excerpt(merged, excerpt.store)
        excerpt.identify(nodes.union(*ends))
        excerpt.classify(excerpt.identify(nodes))
    return GraphIndex(excerpt.store)


def same_as_witness(store: Combination) -> list[tuple[str, str, str]]:
    """A stand-in for the `owl:sameAs` facts, if there are any. It ends in a literal if one of them does."""

    def find() -> list[tuple[str, str, str]]:
        sources, stray = store.facts.linking, f"SELECT ?o {{ ?s <{SAME_AS}> ?o FILTER(isLiteral(?o)) }} LIMIT 1"
        if not sources.having([SAME_AS], ["?s ?term ?o"]):
            return []
        literals = [row[0] for part in sources.parts for row in part.select(stray).rows]
        return [(MARK, f"<{SAME_AS}>", min(literals, default=MARK))]

    return store.cached("sameAs witness", find)


def terms_of(entities: Iterable[str | None]) -> set[str]:
    return {term for entity in set(entities) if (term := iri_term(entity))}


def axioms_of(store: Store) -> Axioms:
    return _RemoteAxioms(store) if isinstance(store, Combination) else Axioms(store)


class _RemoteAxioms(Axioms):
    """Fetches the axioms at each node that the walk comes to."""

    def __init__(self, store: Combination) -> None:
        super().__init__(store)
        self._store, self._excerpt = store, Excerpt(store.facts)
        self._visited: set[tuple[Any, bool]] = set()

    def _quads(self, subject: Any, properties: Iterable[str], object_: Any) -> Iterator[ox.Quad]:
        inverse = subject is None
        if (visit := (object_ if inverse else subject, inverse)) not in self._visited:
            self._visited.add(visit)
            moves = [Move(iri, inverse) for iri in used_properties(self._store, AXIOM_PROPERTIES[inverse])]
            self._excerpt.follow([str(visit[0])], *moves, count_first=False)
        self._facts = self._excerpt.store
        return super()._quads(subject, properties, object_)

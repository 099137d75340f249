"""All that features, rules, leak checks, linking and explanations may ask of a graph, wherever its facts are."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyoxigraph as ox

from semkb import sparql
from semkb.graph.hidden import NOTHING_HIDDEN, Hidden
from semkb.graph.index import GraphIndex, Hop, Route
from semkb.graph.labels import LabelsByIri
from semkb.graph.merging import Merging, merged_index
from semkb.graph.names import NameIndex
from semkb.sparql.terms import is_iri
from semkb.vocabulary import FIRST, INFERRED

IsWanted = Callable[[Route, Hop], bool]
TERMS = sparql.Hole("VALUES")
"""In a query's VALUES clause, stands for a batch of the terms that the query is run for."""


class Degrees(NamedTuple):
    """For each (node, hop) that has edges, in the order of the nodes: the node's position, the hop's, and how many."""

    owners: np.ndarray
    columns: np.ndarray
    sizes: np.ndarray
    hops: list[Hop]
    hubs: Container[Hop] = ()
    """The hops with too many edges to fetch."""


class View(ABC):
    """The facts around some entities, as an index.

    First say what will be read, with the methods that return nothing; `index` then holds at least that. A graph that
    is at hand has nothing to do in them. A remote one fetches, and raises `HubError` where that would be too much.
    """

    def __init__(self, entities: Sequence[str | None], merging: Merging | None) -> None:
        self.entities, self.merging = entities, merging

    @property
    @abstractmethod
    def stated(self) -> GraphIndex:
        """The facts before any merging. After a fetch this is a new index, with other numbers for the terms."""

    @property
    def index(self) -> GraphIndex:
        return merged_index(self.stated, self.merging) if self.merging else self.stated

    @abstractmethod
    def cached[T](self, build: Callable[[GraphIndex], T]) -> T:
        """Return `build(index)`, remembered for as long as the index lasts."""

    @abstractmethod
    def degrees(self, route: Route, nodes: np.ndarray) -> Degrees:
        """Count the edges of these nodes at the end of a route, without fetching them."""

    @abstractmethod
    def transitive_properties(self) -> Collection[str]:
        """Return the properties that are worth following any number of times."""

    @abstractmethod
    def used_properties(self, iris: Iterable[str]) -> set[str]:
        """Return those of the IRIs that are the property of a fact anywhere in the graph."""

    @abstractmethod
    def list_properties(self) -> Collection[str]:
        """Return the properties that lead to an RDF collection: at least those of the nodes that were counted."""

    @abstractmethod
    def digests(self, nodes: np.ndarray) -> np.ndarray:
        """Return a well-mixed number for each node, which stays the same after a fetch."""

    def is_too_far(self, route: Route) -> bool:
        """Return whether a transitive hop or one to members, at the end of a counted route, leads too far to fetch."""
        return False

    def prepare(self, say_what_is_read: Callable[[View], None]) -> None:  # noqa: B027
        """Call the function if this view fetches. It spares a view that does not the work of being told."""

    def follow(self, *routes: Route) -> None:  # noqa: B027
        """Announce that the edges along these routes will be read."""

    def classify(self, *routes: Route) -> None:  # noqa: B027
        """Announce that the classes of the nodes at the ends of these routes will be read, and all above those."""

    def climb(self, upward: Route, *routes: Route) -> None:  # noqa: B027
        """Announce that every chain of these hops from the ends of the routes will be read."""

    def identify(self, terms: Iterable[str]) -> None:  # noqa: B027
        """Announce that nodes will be compared with these terms, or with their aliases."""

    def confirm_entities(self) -> None:  # noqa: B027
        """Announce that it will matter which entities the graph knows, whatever their facts."""

    def count(self, routes: Sequence[Route], is_wanted: IsWanted) -> None:  # noqa: B027
        """Announce that the `degrees` at the ends of these routes will be read, for the hops that are wanted there."""


class Graph(ABC):
    """The facts of a store, an endpoint or a combination of them. `graph_of` gives one."""

    entities_at_once = sys.maxsize
    """The most entities that one view should be about."""

    @abstractmethod
    def known(self, iris: Sequence[str | None]) -> np.ndarray:
        """Mark the IRIs that are the subject or object of a fact."""

    @abstractmethod
    def used_properties(self, iris: Iterable[str]) -> set[str]:
        """Return those of the IRIs that are the property of a fact."""

    @abstractmethod
    def used_classes(self, iris: Iterable[str]) -> set[str]:
        """Return at least those of the IRIs that have a member, directly or through a subclass."""

    @abstractmethod
    def objects_among(self, property: str, iris: Iterable[str]) -> set[str]:
        """Return those of the IRIs that are the object of a fact with the property."""

    @abstractmethod
    def neighbours(self, node: Any, properties: Sequence[str], inverse: bool, soon: Sequence[str]) -> list[Any]:
        """Return the Oxigraph terms that the properties lead to from one. Those in `soon` may be asked for next."""

    @abstractmethod
    def members(self, iri: str, among: Sequence[str | None] | None = None, inferred: bool = True) -> list[str]:
        """Return the members of a class, its equivalents and subclasses: all, or at least those `among` some."""

    @abstractmethod
    def values_of(self, property: str, limit: int) -> list[str]:
        """Return up to so many distinct IRIs and literals that the property leads to, spelt as in N-Triples."""

    @abstractmethod
    def labels(self, iris: Iterable[str], language: str | None = None, merging: Merging | None = None) -> LabelsByIri:
        """Return the labels of each IRI and its aliases: all, or at least enough to choose one for a language."""

    @abstractmethod
    def name_index(self, kind: str, name: str = "") -> NameIndex:
        """Return the names of each "property", "class" or "individual", or at least of those that `name` may mean."""

    @abstractmethod
    def similar_iris(self, iri: str) -> list[str]:
        """Return known IRIs that an unknown one may be a typo for, if they are cheap to find."""

    @abstractmethod
    def merging(self, hidden: Hidden) -> Merging | None:
        """Return the nodes and properties that the graph's axioms make one, if any."""

    @abstractmethod
    def same_as_index(self, iris: Sequence[str], inferred: bool) -> GraphIndex:
        """Return an index with at least the `owl:sameAs` facts that lead from these IRIs to all their aliases."""

    @abstractmethod
    def view(self, entities: Sequence[str | None], merging: Merging | None = None) -> View: ...

    @abstractmethod
    def index_around(self, entities: Sequence[str | None]) -> GraphIndex:
        """Return an index with at least the entities' classes and own facts, hubs aside."""

    @abstractmethod
    def facts_for(
        self, query: sparql.Select, entities: Iterable[str | None] | None = None, hidden: Hidden = NOTHING_HIDDEN
    ) -> ox.Store:
        """Return facts on which the query gives what it gives on the graph without the hidden ones.

        With `entities`, that holds for these values of `?entity`. Raises `HubError` if it takes too many facts.
        """

    @abstractmethod
    def index_of(self, facts: ox.Store) -> GraphIndex:
        """Return an index that holds at least the stated ones among the facts that `facts_for` gave."""

    @abstractmethod
    def all_facts(self, needed_by: str) -> bytes:
        """Return the whole graph as N-Triples, or refuse in the name of what needs it."""

    @abstractmethod
    def select(self, query: sparql.Select, terms: Iterable[str] | None = None) -> pd.DataFrame:
        """Run a query that joins no facts of different sources on each, with `terms` in the place of `TERMS`."""

    def select_about(self, query: sparql.Select, entities: Sequence[str | None] | None) -> pd.DataFrame:
        """Run a query as `select` does, and return at least the rows in which `?entity` is one of these."""
        return self.select(query)

    def rows_at_source(
        self, query: sparql.Select, entities: Sequence[str | None], *, needs_booleans: bool
    ) -> list[tuple[int, Sequence[str]]] | None:
        """After a `HubError`, have the server answer the query, if one can be trusted to.

        Each row comes with its entity's position, and holds the other columns as N-Triples spells them, or "".
        """
        return None

    def synonyms(self, property: str) -> set[str]:
        """Return the properties that a source's data model takes for the same as this one."""
        return set()

    def has_at_most(self, n_facts: int) -> bool:
        """Return whether each remote source can be listed, and has no more facts than this."""
        return True

    def forget(self) -> None:  # noqa: B027
        """Free the memory of the facts that were fetched."""

    def remote_name(self) -> str:
        """Return what to call the source of a fact that no local source states; "" if there is no such fact."""
        return ""

    def iris(self, pattern: str | sparql.Pattern, **holes: Any) -> set[str]:
        """Return the IRIs that `?term` takes in a graph pattern, or in a template as for `sparql.patterns`."""
        where = sparql.patterns(pattern, **holes) if isinstance(pattern, str) else pattern
        query = sparql.query("SELECT DISTINCT ?term { $where }", where=where)
        return {term.value for (term,) in sparql.run(self.facts_for(query), query) if isinstance(term, ox.NamedNode)}


def far_hops(view: View, hops: Iterable[Hop]) -> Iterator[Hop]:
    """Yield the transitive hops, and those to or from the members of collections, that start with one of these."""
    transitive, lists = view.transitive_properties(), view.list_properties()
    for hop in hops:
        if hop.property in transitive:
            yield hop._replace(transitive=True)
        if hop == Hop(FIRST, inverse=True):
            yield from (Hop(iri, inverse=True, members=True) for iri in sorted(lists))
        elif hop.property in lists and not hop.inverse:
            yield hop._replace(members=True)


def iri_terms(entities: Iterable[str | None]) -> set[str]:
    """Return the entities that a query can name, in angle brackets."""
    return {f"<{entity}>" for entity in set(entities) if is_iri(entity)}


def stated_only(patterns: sparql.Patterns) -> sparql.Patterns:
    """Return the patterns with a filter that leaves out the inferred facts."""
    template = "$facts FILTER NOT EXISTS { GRAPH $inferred { $facts } }"
    return sparql.patterns(template, facts=patterns, inferred=sparql.Iri(INFERRED))

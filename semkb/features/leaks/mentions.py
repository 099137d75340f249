"""Finds the facts around the entities that name each one's own label."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from semkb import sparql
from semkb.errors import HubError
from semkb.features.leaks.label_names import NAMES_LABEL, NEARLY_ALL, LabelNames, are_many, sampled
from semkb.features.leaks.suspects import copies_label
from semkb.graph.axioms import Axioms
from semkb.graph.index import NOWHERE, GraphIndex, Hop, Route
from semkb.graph.interface import View, iri_terms
from semkb.graph.labels import OTHER_LABELS
from semkb.graph.literals import lexical_form
from semkb.graph.local import graph_of
from semkb.graph.merging import Merging
from semkb.graph.sparse import distinct, rows_of
from semkb.spellings import caseless
from semkb.store import Store
from semkb.tables.cells import as_text
from semkb.vocabulary import FIRST, OWL, REST, SKOS, SUBCLASS_OF, TYPE, expand, looks_like_iri

_SYNONYMS_AND_CODES = (*OTHER_LABELS, SKOS + "notation", "http://purl.org/dc/terms/identifier")
_MOST_STEPS = 3
_FEWEST_NODES = 5
_MOST_LOOKED_UP = 100
_MOST_READ = 20_000
# A property that names each label in more ways than this holds free text, which cannot be hidden value by value.
_WAYS_PER_LABEL = 3


class Leak(NamedTuple):
    """A property or class to hide. With `values`, spelt as in N-Triples, only the property's facts that have one."""

    iri: str
    reason: str
    values: tuple[str, ...] = ()


def label_terms(store: Store, labels: np.ndarray, targets: Sequence[str]) -> dict[Any, set[str]]:
    """Return the IRIs that stand for each label: its own or that of the target class, with aliases and its kinds."""
    distinct = pd.unique(labels)
    iris: dict[Any, str] = {label: expand(label, store.prefixes) for label in distinct if isinstance(label, str)}
    iris = {label: iri for label, iri in iris.items() if looks_like_iri(iri)}
    if pd.api.types.infer_dtype(distinct) == "boolean" and len(targets) == 1 and graph_of(store).used_classes(targets):
        iris = {True: targets[0]}
    axioms, are_few = Axioms(store), len(iris) <= _MOST_LOOKED_UP
    return {label: axioms.restatements(iri) | axioms.narrower(iri) if are_few else {iri} for label, iri in iris.items()}


def label_names(store: Store | None, labels: np.ndarray, targets: Sequence[str] = ()) -> LabelNames:
    """Return the labels with all that the graph calls them."""
    if store is None:
        return LabelNames(labels)
    graph, terms = graph_of(store), label_terms(store, labels, targets)
    named = graph.labels(every_iri := sorted(set().union(*terms.values())))
    texts = {iri: [each.text for each in found] for iri, found in named.items()}
    for property in sorted(graph.used_properties(_SYNONYMS_AND_CODES)) if every_iri else ():
        query = sparql.query("SELECT ?entity ?text { ?entity $property ?text }", property=sparql.Iri(property))
        for iri, text in graph.select_about(query, every_iri)[["entity", "text"]].itertuples(index=False):
            texts.setdefault(iri, []).append(as_text(text))
    names = {label: [name for iri in iris for name in (iri, *texts.get(iri, ()))] for label, iris in terms.items()}
    properties = sorted(graph.used_properties(targets))
    target = [*properties, *(each.text for found in graph.labels(properties).values() for each in found)]
    return LabelNames(labels, names, target)


def find_mentions(
    store: Store,
    entities: Sequence[str | None],
    labels: np.ndarray,
    targets: Sequence[str],
    hidden: Container[str],
    merging: Merging | None,
) -> list[Leak]:
    """Return what names the entities' labels, other than through the terms that are `hidden` already."""
    rows = sampled(len(entities))
    names, terms = label_names(store, labels[rows], targets), label_terms(store, labels[rows], targets)
    if not 1 < len(names.labels) < len(rows):
        return []
    view = graph_of(store).view([entities[row] for row in rows], merging)
    return list(_Search(store, view, names, terms, hidden).run())


def _last_link(route: Route) -> str:
    """Return the route's last property, other than those that all collections share."""
    return next((hop for hop in reversed(route) if hop.property not in (FIRST, REST)), route[-1]).property


class _Search:
    """Looks at the entities' own facts, and on through nodes that each belong to one entity, as an n-ary node does."""

    def __init__(
        self, store: Store, view: View, names: LabelNames, terms: Mapping[Any, set[str]], hidden: Container[str]
    ) -> None:
        self.graph, self.view, self.names, self.hidden = graph_of(store), view, names, hidden
        self.terms = [(iri, code) for code, label in enumerate(names.labels) for iri in sorted(terms.get(label, ()))]
        self._numbered: tuple[GraphIndex, np.ndarray] | None = None
        self._walked: dict[Route, tuple[np.ndarray, np.ndarray, np.ndarray]] = {}
        view.confirm_entities()
        view.identify(iri_terms(iri for iri, _ in self.terms))

    def run(self) -> Iterator[Leak]:
        level: list[Route] = [()]
        for length in range(1, _MOST_STEPS + 1):
            self.view.count(level, self._is_wanted)
            routes = self._fetched([(*route, hop) for route in level for hop in self._hops(route)])
            level = []
            for route in routes:
                leaks = list(self._leaks(route))
                yield from leaks
                if not leaks and length < _MOST_STEPS and self._is_private(route):
                    level.append(route)

    def _is_wanted(self, route: Route, hop: Hop) -> bool:
        goes_back = route[-1:] == (Hop(hop.property, not hop.inverse),)
        is_schema = hop.property.startswith((OWL, SUBCLASS_OF)) or hop == Hop(TYPE, inverse=True)
        return not (goes_back or is_schema or hop.property in self.hidden)

    def _hops(self, route: Route) -> list[Hop]:
        degrees = self.view.degrees(route, distinct(self._edges(route)[2]))
        sizes = np.bincount(degrees.columns, minlength=len(degrees.hops))
        common = compress(degrees.hops, sizes >= (_FEWEST_NODES if route else 1))
        return [hop for hop in common if self._is_wanted(route, hop) and hop not in degrees.hubs]

    def _fetched(self, routes: list[Route]) -> list[Route]:
        """Fetch the routes, and return them without those that lead too far."""
        with suppress(HubError):
            self.view.follow(*routes)
            return routes
        return [route for route in routes if len(routes) > 1 and self._fetched([route])]

    def _entity_ids(self) -> np.ndarray:
        if self._numbered is None or self._numbered[0] is not self.view.index:
            self._numbered = self.view.index, self.view.index.iri_ids(self.view.entities)
            self._walked.clear()
        return self._numbered[1]

    def _edges(self, route: Route) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the entity's row, the start and the end of each edge of the route's last hop."""
        index, ids = self.view.index, self._entity_ids()
        if not route:
            rows = np.flatnonzero(ids != NOWHERE)
            return rows, ids[rows], ids[rows]
        if route not in self._walked:
            rows, _, starts = self._edges(route[:-1])
            owners, ends = index.edges(starts, index.move(route[-1].property, route[-1].inverse))
            self._walked[route] = rows[owners], starts[owners], ends
        return self._walked[route]

    def _is_private(self, route: Route) -> bool:
        """Return whether the route ends in nodes that no two entities share, and that are no entities themselves."""
        index, (rows, _, ends) = self.view.index, self._edges(route)
        if route[-1].property == TYPE or (ends < index.n_literals).all():
            return False
        entities = self._entity_ids()
        nodes, owners = np.unique(
            distinct(ends * np.int64(index.n_terms) + entities[rows]) // index.n_terms, return_counts=True
        )
        is_own = (owners == 1) & (nodes >= index.n_literals) & ~np.isin(nodes, entities)
        return bool(is_own.sum() >= NEARLY_ALL * owners.sum())

    def _named(self, ends: np.ndarray, are_classes: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return the position of an end and the number of a label, for each label that an end names."""
        index, names = self.view.index, self.names
        if not (names or self.terms):
            return ends[:0], ends[:0]
        distinct, positions = np.unique(ends, return_inverse=True)
        found = defaultdict[int, set[int]](set)
        ids = index.iri_ids([iri for iri, _ in self.terms])
        if names:
            texts, nodes = np.flatnonzero(index.is_text(distinct)), np.flatnonzero(index.is_iri(distinct))
            # Beside the labels themselves, or among very many nodes, one with a label's name is a mere namesake.
            if len(nodes) > _MOST_READ or (not are_classes and np.isin(ids, distinct).any()):
                nodes = nodes[:0]
            for at, text in zip(texts.tolist(), index.spell(distinct[texts]), strict=True):
                found[at] = names.within(lexical_form(text))
            iris = index.iris(distinct[nodes])
            labels = self.graph.labels(iris) if 0 < len(iris) <= _WAYS_PER_LABEL * len(names.labels) else {}
            match = names.within if are_classes else names.called
            for at, iri in zip(nodes.tolist(), iris, strict=True):
                found[at] = match(iri).union(*(match(label.text) for label in labels.get(iri, ())))
        for at in np.flatnonzero(np.isin(ids, distinct)).tolist():
            found[int(np.searchsorted(distinct, ids[at]))].add(self.terms[at][1])
        naming = np.flatnonzero(np.isin(positions, [at for at, codes in found.items() if codes]))
        pairs = np.array([(at, code) for at in naming for code in found[positions[at]]], dtype=int).reshape(-1, 2)
        return pairs[:, 0], pairs[:, 1]

    def _copied(self, rows: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return what `_named` does for labels such as yes and no, which count only if all the ends copy them."""
        index, (distinct, positions) = self.view.index, np.unique(ends, return_inverse=True)
        if 0 < len(distinct) <= len(self.names.labels) and distinct[-1] < index.n_literals:
            labels = [caseless(as_text(label)) for label in self.names.labels]
            texts = [caseless(lexical_form(term)) for term in index.spell(distinct)]
            if set(texts) <= set(labels) and copies_label(positions, self.names.codes[rows]):
                return np.arange(len(ends)), np.array([labels.index(text) for text in texts])[positions]
        return ends[:0], ends[:0]

    def _leaks(self, route: Route) -> Iterator[Leak]:
        if route[-1].property == TYPE:
            yield from self._class_leaks(route[:-1])
            return
        (rows, starts, ends), (iri, inverse, *_) = self._edges(route), route[-1]
        # Merely having a property such as `hasFlu` or `fluOnset` may state the label.
        if any(self.names.are_own(rows, np.full(len(rows), code)) for code in self.names.within(iri)):
            yield Leak(iri, NAMES_LABEL)
            return
        at, named = self._named(ends, are_classes=False)
        if not len(at) and len(route) > 1:
            at, named = self._copied(rows, ends)
        index, n_naming = self.view.index, len(np.unique(at))
        are_links = n_naming > 0 and index.is_iri(ends[at]).all()
        reason = "it links entities to their own label" if are_links else NAMES_LABEL
        if not self.names.are_own(rows[at], named):
            # Too few links prove nothing, but where they are most of a property, little is lost with it.
            is_rare = len(route) == 1 and are_links and 2 * n_naming > len(ends)
            if is_rare and np.array_equal(self.names.codes[rows[at]], named):
                yield Leak(iri, reason)
            return
        values = index.spell(np.unique(ends[at]))
        if self._are_all_statements(route[:-1], starts[at]):
            yield Leak(_last_link(route[:-1]), "it leads to nodes that name the label")
        elif n_naming >= NEARLY_ALL * len(ends) and len(route) == 1:
            yield Leak(iri, reason)
        elif not inverse and len(values) <= _WAYS_PER_LABEL * len(self.names.labels):
            aliases = iri_terms(alias for alias, _ in self.terms) if are_links else set()
            yield Leak(iri, NAMES_LABEL, tuple(sorted(aliases.union(values))))
        elif are_many(n_naming, len(ends)):
            yield Leak(iri, reason)

    def _are_all_statements(self, route: Route, naming: np.ndarray) -> bool:
        """Return whether the route leads to hardly any nodes but those that name the label."""
        return bool(route) and np.isin(self._edges(route)[2], naming).mean() >= NEARLY_ALL

    def _class_leaks(self, route: Route) -> Iterator[Leak]:
        if not (self.names or self.terms):
            return
        self.view.classify(route)
        index, (rows, _, nodes) = self.view.index, self._edges(route)
        members, classes = index.classes(nodes)
        owners, classes = rows_of(members), classes[members.indices]
        at, named = self._named(classes, are_classes=True)
        if self.names.are_own(rows[owners[at]], named) and self._are_all_statements(route, nodes[owners[at]]):
            yield Leak(_last_link(route), "it leads to nodes that name the label")
            return
        for number in np.unique(classes[at]):
            own = classes[at] == number
            if self.names.are_own(rows[owners[at[own]]], named[own]):
                yield from (Leak(iri, NAMES_LABEL) for iri in index.iris(np.array([number])) if iri not in self.hidden)

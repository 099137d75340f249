"""Decides which properties and classes would give the label away."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from semkb.arguments import Names, as_names
from semkb.features.leaks.suspects import COPY, IDENTIFIER, copies_label, is_identifier, is_named_identifier
from semkb.graph.axioms import Axioms
from semkb.graph.hidden import EXCLUDED, Hidden
from semkb.graph.index import NOWHERE, GraphIndex
from semkb.graph.interface import Graph
from semkb.graph.local import graph_of
from semkb.graph.merging import with_aliases
from semkb.graph.sparse import rows_of, scrambled
from semkb.graph.terms import resolve_any_term, resolve_term
from semkb.store import Store
from semkb.tables.datasets import column_properties
from semkb.vocabulary import OWL, RDF, TYPE, expand, local_name

_MOST_CHECKED = 20_000
# A few entities with a second or outdated label must not let a copy through.
_NEARLY_ALWAYS = 0.95
# The two ways to describe a fact: the property that names its predicate, and those that name its ends.
_REIFICATIONS = {
    RDF + "predicate": (RDF + "subject", RDF + "object"),
    OWL + "annotatedProperty": (OWL + "annotatedSource", OWL + "annotatedTarget"),
}


def find_hidden(
    store: Store,
    entities: Sequence[str | None],
    y: Any = None,
    *,
    target: Names = None,
    exclude: Names = None,
    keep: Names = None,
) -> Hidden:
    """Return the terms that features must not see, given the training entities and their labels.

    Hidden are the target (a property, or classes) and any copy of the label, with whatever restates them or
    is derived from them; identifiers; and what `exclude` names, with whatever restates it. What `keep` names
    is not hidden, and nothing is hidden on its account.
    """
    rows = np.unique(np.linspace(0, len(entities) - 1, min(len(entities), _MOST_CHECKED)).astype(int))
    graph, checked = graph_of(store), [entities[row] for row in rows]
    plain, axioms = graph.index_around(checked), Axioms(store)
    ids = plain.iri_ids(checked)
    labels = None if y is None else np.asarray(y).ravel()[rows][ids != NOWHERE]
    ids = ids[ids != NOWHERE]
    kept = {resolve_any_term(store, name) for name in as_names(keep)}

    targets = [resolve_term(store, name) for name in as_names(target)]
    bearers = dict.fromkeys((iri for iri in targets if iri != TYPE), "it is the target")
    left_out = {resolve_any_term(store, name): EXCLUDED for name in as_names(exclude)}
    for column in column_properties(store):
        if column.role == "target":
            bearers.setdefault(column.property, f"it is the target of the dataset {column.dataset!r}")
        elif column.role == "entity":
            left_out.setdefault(column.property, IDENTIFIER)
    label_ids = None if labels is None else _label_ids(store, plain, labels)
    # The label may be stated under another IRI of the entity. From here on, `index` follows owl:sameAs.
    for index in with_aliases(plain):
        ids, label_ids = index.same(ids), None if label_ids is None else index.same(label_ids)
        for iri, reason in _suspect_terms(index, ids, labels, label_ids):
            (left_out if reason == IDENTIFIER else bearers).setdefault(iri, reason)

    members, classes = index.classes(ids)
    universal = set(index.iris(classes[np.bincount(members.indices, minlength=len(classes)) == len(ids)]))
    reasons = {iri: reason for iri, reason in (left_out | bearers).items() if iri not in kept}
    for iri in list(reasons):
        restating = axioms.restatements(iri) - kept
        derived = axioms.consequences(restating, universal.__contains__) - kept if iri in bearers else set()
        for terms, relation in ((restating, "restates"), (derived, "follows from")):
            for term in terms:
                reasons.setdefault(term, f"it {relation} {local_name(iri)}")
    for iri, described in _reifying(graph, reasons.keys() - left_out.keys()):
        if iri not in kept:
            reasons.setdefault(iri, f"it restates {local_name(described)}")

    properties = graph.used_properties(reasons)
    # Through `owl:sameAs`, the entities may have a class under a name that has no members itself.
    used_classes = graph.used_classes(reasons).union(compress(reasons, np.isin(index.iri_ids(list(reasons)), classes)))
    # An excluded individual hides no fact, but no mined test names it.
    excluded = [iri for iri, reason in reasons.items() if reason == EXCLUDED]
    listed = properties.union(used_classes, compress(excluded, graph.known(excluded)))
    return Hidden(frozenset(properties), frozenset(used_classes), tuple((iri, reasons[iri]) for iri in sorted(listed)))


def _reifying(graph: Graph, terms: set[str]) -> Iterator[tuple[str, str]]:
    """Yield the properties through which reified statements repeat facts of these terms, each with such a term."""
    for predicate, (subject, object_) in _REIFICATIONS.items():
        for described in sorted(graph.objects_among(predicate, terms) | graph.objects_among(object_, terms))[:1]:
            yield from ((subject, described), (object_, described))


def _label_ids(store: Store, index: GraphIndex, labels: np.ndarray) -> np.ndarray:
    """Return for each entity the term whose IRI its label is, or `NOWHERE`."""
    codes, distinct = pd.factorize(labels, use_na_sentinel=False)
    iris = [expand(label, store.prefixes) if isinstance(label, str) else None for label in distinct]
    return index.iri_ids(iris)[codes]


def _suspect_terms(
    index: GraphIndex, ids: np.ndarray, labels: np.ndarray | None, label_ids: np.ndarray | None
) -> Iterator[tuple[str, str]]:
    owners, moves, _ = index.groups(ids)
    for move, having in pd.Series(owners).groupby(moves):
        iri = index.properties[move // 2]
        if iri == TYPE:
            continue
        positions, targets = index.edges(ids[having.to_numpy()], move)
        rows = having.to_numpy()[positions]
        if label_ids is not None:
            is_label = np.isin(targets, label_ids)
            if is_label.any() and np.mean(targets[is_label] == label_ids[rows[is_label]]) >= _NEARLY_ALWAYS:
                yield iri, "it links entities to their own label"
        single = np.bincount(rows)[rows] == 1
        if np.count_nonzero(single) >= _NEARLY_ALWAYS * len(having):
            numbers = index.measures(targets[single], "number")
            is_numeric = not np.isnan(numbers).any()
            values = np.full(len(ids), np.nan)
            values[rows[single]] = numbers if is_numeric else targets[single]
            if labels is not None and copies_label(values, labels):
                yield iri, COPY
            if is_numeric and is_identifier(local_name(iri), values):
                yield iri, IDENTIFIER
            # Titles do not repeat either, and their words are features. So only its name marks a text as an id.
            if index.is_text(targets).all() and is_named_identifier(local_name(iri), targets):
                yield iri, IDENTIFIER
        elif labels is not None and copies_label(_value_sets(len(ids), rows, targets), labels):
            yield iri, COPY
    if labels is not None and label_ids is not None:
        yield from _label_classes(index, ids, labels, label_ids)


def _value_sets(n_rows: int, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return for each row one value that stands for all its targets, such as a text in several languages."""
    digests = np.zeros(n_rows, dtype=np.int64)
    np.add.at(digests, rows, scrambled(targets))
    return np.where(np.bincount(rows, minlength=n_rows) > 0, digests.astype(object), np.nan)


def _label_classes(
    index: GraphIndex, ids: np.ndarray, labels: np.ndarray, label_ids: np.ndarray
) -> Iterator[tuple[str, str]]:
    """Yield the classes that labels name and, if each label has one, the classes of exactly one label's entities."""
    members, classes = index.classes(ids)
    for iri in index.iris(np.intersect1d(classes, label_ids)):
        yield iri, "it is a label"
    codes, distinct = pd.factorize(labels, use_na_sentinel=False)
    if 1 < len(distinct) < len(labels):
        seen = pd.Series(codes[rows_of(members)]).groupby(members.indices).agg(["min", "max", "size"])
        exact = seen[(seen["min"] == seen["max"]) & (seen["size"] == np.bincount(codes)[seen["min"]])]
        if exact["min"].nunique() == len(distinct):
            for iri in index.iris(classes[exact.index]):
                yield iri, "its members are exactly the entities of one label"

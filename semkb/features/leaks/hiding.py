"""Decides which properties, classes and values would give the label away."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from semkb.arguments import Names, as_names
from semkb.features.leaks.mentions import Leak, find_mentions
from semkb.features.leaks.repeats import INSTANCE_OF, other_forms, reifying
from semkb.features.leaks.suspects import COPY, IDENTIFIER, copies_label, is_identifier, is_named_identifier
from semkb.graph.axioms import Axioms, Value
from semkb.graph.hidden import EXCLUDED, Hidden, stated_facts
from semkb.graph.index import NOWHERE, GraphIndex
from semkb.graph.literals import lexical_form, spells_iri
from semkb.graph.local import graph_of
from semkb.graph.merging import Merging, with_aliases
from semkb.graph.sparse import rows_of, scrambled
from semkb.graph.terms import resolve_any_term, resolve_term
from semkb.store import Store
from semkb.tables.datasets.records import DatasetColumn, column_properties
from semkb.vocabulary import INFERRED, SAME_AS, TYPE, expand, is_built_in, local_name

_MOST_CHECKED = 20_000
# A few entities with a second or outdated label must not let a copy through.
_NEARLY_ALWAYS = 0.95


def find_hidden(
    store: Store,
    entities: Sequence[str | None],
    y: Any = None,
    *,
    target: Names = None,
    exclude: Names = None,
    keep: Names = None,
    dropped: Mapping[str, str] | None = None,
) -> Hidden:
    """Return the terms that features must not see, given the training entities and their labels.

    Hidden are the target (a property, or classes) and any copy of the label, with whatever restates them or
    is derived from them; identifiers; and what `exclude` names, with whatever restates it. What `keep` names
    is not hidden, and nothing is hidden on its account. `dropped` has the reason for each hidden column of a table.
    """
    rows = np.unique(np.linspace(0, len(entities) - 1, min(len(entities), _MOST_CHECKED)).astype(int))
    checked, labels = [entities[row] for row in rows], None if y is None else np.asarray(y).ravel()[rows]
    kept = {resolve_any_term(store, name) for name in as_names(keep)}
    targets = [iri for name in as_names(target) if (iri := resolve_term(store, name)) != TYPE]
    bearers = dict.fromkeys(targets, "it is the target")
    left_out = {resolve_any_term(store, name): EXCLUDED for name in as_names(exclude)}
    for iri, reason, is_label in _stored_columns(store, dropped or {}):
        (bearers if is_label else left_out).setdefault(iri, reason)

    found = _Findings(store, checked, labels, kept)
    found.add(bearers, left_out)
    if found.merges_by_label() and store is store.local and store.n_inferred is not None:
        # The reasoner has copied every fact among the entities that it merged, and has reasoned on from there.
        found = _Findings(stated_facts(store), checked, labels, kept)
        found.add(bearers, left_out)
        found.reasons[INFERRED] = "the reasoner has merged entities by their label"
    if found.merges_by_label():
        found.reasons[SAME_AS] = "it follows from a key or rule on the label"
    found.search(targets)
    return found.hidden()


def _stored_columns(store: Store, dropped: Mapping[str, str]) -> Iterator[tuple[str, str, bool]]:
    """Yield the properties of the columns to hide, each with the reason, and whether it holds a dataset's label."""
    columns = column_properties(store)
    for column in columns:
        reason = dropped.get(column.column, IDENTIFIER if column.role == "entity" else None)
        if column.role == "target":
            yield column.property, f"it is the target of the dataset {column.dataset!r}", True
        elif reason and not (reason == IDENTIFIER and _serves_two_tables(column.property, columns)):
            yield column.property, reason, False


def _serves_two_tables(iri: str, columns: Sequence[DatasetColumn]) -> bool:
    """Return whether tables of different kinds share the property, so that one's key may be the other's feature."""
    having = [column for column in columns if column.property == iri]
    kinds = {
        frozenset(c.property for c in columns if c.dataset == own.dataset and c.role != "target") for own in having
    }
    return len(kinds) > 1 and any(column.role == "feature" for column in having)


class _Findings:
    """What is hidden so far: whole terms in `reasons`, and a property's facts with one value in `values`."""

    def __init__(self, store: Store, entities: list[str | None], labels: np.ndarray | None, kept: set[str]) -> None:
        self.store, self.graph, self.axioms, self.kept = store, graph_of(store), Axioms(store), kept
        self.indexes = with_aliases(self.graph.index_around(entities))
        known = self.indexes[0].iri_ids(entities) != NOWHERE
        self.entities, self.labels = list(compress(entities, known)), None if labels is None else labels[known]
        self.reasons: dict[str, str] = {}
        self.values: dict[tuple[str, str], str] = {}
        self.telling: set[str] = set()
        """The hidden terms that say something about the label, unlike an identifier."""
        index = self.indexes[-1]
        self.ids = index.iri_ids(self.entities)
        self.members, self.classes = index.classes(self.ids)
        sizes = np.bincount(self.members.indices, minlength=len(self.classes))
        self.universal = set(index.iris(self.classes[sizes == len(self.ids)]))

    def add(self, bearers: Mapping[str, str], left_out: Mapping[str, str], *, are_guesses: bool = False) -> None:
        """Hide terms with what restates them, and for those that bear the label, with what follows from them."""
        new = {iri: reason for iri, reason in {**left_out, **bearers}.items() if iri not in self.kept}
        new = {iri: reason for iri, reason in new.items() if not (are_guesses and iri in self.telling)}
        for iri, reason in new.items():
            self.reasons.setdefault(iri, reason)
        for iri in new:
            # A property may hold the label because one of its sub-properties does. The others are checked themselves.
            forms = (self.axioms.restatements(form, not are_guesses) for form in other_forms(self.graph, iri))
            restating = set[str]().union(*forms) - self.kept
            self._note(restating, f"it restates {local_name(iri)}")
            if iri in bearers:
                defined = self.axioms.classes_implying(restating, self._holds_some_labels) - self.kept - self.universal
                restating |= self.graph.used_classes(defined)  # nothing follows from a class without members
                self._note(defined, f"it is defined by {local_name(iri)}")
                self._follow(restating, f"it follows from {local_name(iri)}")

    def _note(self, terms: set[str], reason: str) -> None:
        for term in terms:
            self.reasons.setdefault(term, reason)

    def _follow(self, terms: set[str], reason: str, partly: str | None = None) -> None:
        """Hide what follows from the terms. `partly` is one of them, of which only some facts are hidden."""
        found, values, concluded = self.axioms.consequences(terms, self.universal.__contains__)
        derived = found - self.kept - {partly}
        self._note(derived, reason)
        self.telling |= derived
        for owner, value in [*values, *((None, value) for value in concluded)]:
            is_new = value.property not in {*self.kept, *self.reasons, partly} and value not in self.values
            if is_new and (value in concluded or self._is_derived(owner, value)):
                self.values[value] = reason
                self._follow({value.property}, reason, partly=value.property)

    def _holds_some_labels(self, iri: str) -> bool:
        """Return whether some labels are members or subclasses of the class, but not all of them."""
        if self.labels is None or is_built_in(iri):
            return False
        labels = [expand(label, self.store.prefixes) for label in pd.unique(self.labels) if isinstance(label, str)]
        inside = self.axioms.restatements(iri).union(self.graph.members(iri, labels)).intersection(labels)
        return 0 < len(inside) < len(labels)

    def _is_derived(self, owner: str | None, value: Value) -> bool:
        """Return whether a reasoner, here or at the source, may have given the members of a class this value."""
        index = self.indexes[-1]
        members = self.ids[rows_of(self.members)[self.classes[self.members.indices] == index.iri_ids([owner])[0]]]
        if not len(members):
            return self.store.local.n_inferred is not None
        has_value = index.edges(members, index.move(value.property))[1] == index.term_id(value.term)
        return np.count_nonzero(has_value) == len(members)

    def merges_by_label(self) -> bool:
        """Return whether some entities are `owl:sameAs` each other, which an axiom or rule concludes from labels."""
        is_merged = len(np.unique(self.ids)) < len(set(self.entities)) and SAME_AS not in self.kept
        return is_merged and self.axioms.concludes_equality(self.telling - self.universal)

    def search(self, targets: Sequence[str]) -> None:
        """Hide the identifiers, and what repeats the label although no axiom says so."""
        bearers: dict[str, str] = {}
        left_out: dict[str, str] = {}
        # The label may be stated under another IRI of the entity.
        indexes = self.indexes[:1] if SAME_AS in self.reasons else self.indexes
        for index in indexes:
            label_ids = None if self.labels is None else _label_ids(self.store, index, self.labels)
            for iri, reason in _suspect_terms(index, index.iri_ids(self.entities), self.labels, label_ids):
                (left_out if reason == IDENTIFIER else bearers).setdefault(iri, reason)
        self.add(bearers, left_out, are_guesses=True)
        if self.labels is not None:
            merging = Merging(same_as=True) if len(indexes) > 1 else None
            leaks = find_mentions(self.store, self.entities, self.labels, targets, {*self.reasons, *self.kept}, merging)
            self.add({leak.iri: leak.reason for leak in leaks if not leak.values}, {}, are_guesses=True)
            self._add_values([leak for leak in leaks if leak.values and leak.iri not in self.reasons])

    def _add_values(self, leaks: Sequence[Leak]) -> None:
        for iri, reason, values in leaks:
            self.values |= {(iri, value): reason for value in values}
            self._follow({iri}, f"it follows from {local_name(iri)}", partly=iri)

    def hidden(self) -> Hidden:
        graph, reasons, index = self.graph, dict(self.reasons), self.indexes[-1]
        for iri, described in reifying(graph, self.telling | {iri for iri, _ in self.values}):
            if iri not in self.kept:
                reasons.setdefault(iri, f"it restates {local_name(described)}")
        properties = graph.used_properties(reasons)
        # Through `owl:sameAs`, the entities may have a class under a name that has no members itself.
        classes = graph.used_classes(reasons).union(compress(reasons, np.isin(index.iri_ids([*reasons]), self.classes)))
        values = dict(self.values)
        for iri in graph.used_properties(INSTANCE_OF if classes else ()) - self.kept:
            values |= {(iri, f"<{each}>"): reasons[each] for each in graph.objects_among(iri, reasons.keys())}
        in_sight = graph.used_properties(iri for iri, _ in values) - properties
        values = {(iri, value): reason for (iri, value), reason in values.items() if iri in in_sight}
        # An excluded individual hides no fact, but no mined test names it.
        excluded = [iri for iri, reason in reasons.items() if reason == EXCLUDED]
        listed = properties.union(classes, compress(excluded, graph.known(excluded)), reasons.keys() & {INFERRED})
        lines = {iri: reasons[iri] for iri in listed} | {_fact_name(*fact): reason for fact, reason in values.items()}
        return Hidden(
            frozenset(properties),
            frozenset(classes),
            tuple(sorted(lines.items())),
            frozenset(values),
            INFERRED in reasons,
            frozenset(self.kept),
        )


def _fact_name(iri: str, value: str) -> str:
    return f"{iri} = {local_name(value[1:-1]) if spells_iri(value) else lexical_form(value)}"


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

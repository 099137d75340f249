"""The graph in which things joined by `owl:sameAs` are one node, and equivalent properties one property."""

from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import networkx as nx
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from semkb.errors import InputError, warn
from semkb.graph.hidden import Hidden
from semkb.graph.index import NOWHERE, GraphIndex
from semkb.vocabulary import OWL, SAME_AS, SUBCLASS_OF, TYPE


@dataclass(frozen=True)
class Merging:
    """Whether nodes joined by `owl:sameAs` are one node, and the groups of properties that are one property."""

    same_as: bool = False
    properties: tuple[tuple[str, ...], ...] = ()


_built: WeakKeyDictionary[GraphIndex, dict[Merging, MergedIndex]] = WeakKeyDictionary()


def find_merging(index: GraphIndex, hidden: Hidden) -> Merging | None:
    """Return the merging that the axioms call for, if any. Nothing is merged with or through a hidden property."""
    same_as = SAME_AS in index.properties and SAME_AS not in hidden.properties
    if same_as and (stray := _stray_literal(index)):
        warn(f"{stray} So no owl:sameAs is followed.")
        same_as = False
    subjects, objects = index.facts(OWL + "equivalentProperty")
    named = index.is_iri(subjects) & index.is_iri(objects) & (OWL + "equivalentProperty" not in hidden.properties)
    equivalent = nx.Graph(zip(index.iris(subjects[named]), index.iris(objects[named]), strict=True))
    equivalent.remove_nodes_from([TYPE, SUBCLASS_OF, SAME_AS, *hidden.properties])
    used = set(index.properties)
    groups = [group for group in nx.connected_components(equivalent) if len(group) > 1 and group & used]
    # A group goes by the name of its first property, which must be one that has facts.
    properties = tuple(sorted((*sorted(group & used), *sorted(group - used)) for group in groups))
    return Merging(same_as, properties) if same_as or properties else None


def _stray_literal(index: GraphIndex) -> str:
    objects = index.facts(SAME_AS)[1]
    literals = index.spell(objects[objects < index.n_literals][:1])
    return f"The graph has owl:sameAs {literals[0]}, which is text and not an IRI." if literals else ""


def merged_index(index: GraphIndex, merging: Merging) -> MergedIndex:
    built = _built.setdefault(index, {})
    if merging not in built:
        built[merging] = MergedIndex(index, merging)
    return built[merging]


def with_aliases(index: GraphIndex) -> list[GraphIndex]:
    """Return the index and, if the graph has `owl:sameAs` facts that can be followed, the index that follows them."""
    follows = SAME_AS in index.properties and not _stray_literal(index)
    return [index, merged_index(index, Merging(same_as=True))] if follows else [index]


class MergedIndex(GraphIndex):
    """An index in which the first of an entity's terms has the edges of all of them. Terms keep their numbers."""

    def __init__(self, index: GraphIndex, merging: Merging) -> None:
        self.terms, self.literals, self.properties = index.terms, index.literals, index.properties
        self.n_terms, self.n_moves, self.n_literals = index.n_terms, index.n_moves, index.n_literals
        self.iri_range, self._property_ids = index.iri_range, dict(index._property_ids)
        self._first = np.arange(index.n_terms)
        if merging.same_as:
            if stray := _stray_literal(index):
                raise InputError(f"{stray} The model follows owl:sameAs, so correct or remove that fact.")
            ends = index.facts(SAME_AS)
            joined = coo_array((np.ones(len(ends[0]), dtype=bool), ends), shape=(index.n_terms, index.n_terms))
            entities = connected_components(joined, directed=False)[1]
            self._first = np.unique(entities, return_index=True)[1][entities]
        for group in merging.properties:
            if numbers := [index._property_ids[iri] for iri in group if iri in index._property_ids]:
                self._property_ids |= dict.fromkeys(group, numbers[0])

        subjects, moves, _ = index.groups(np.arange(index.n_terms))
        kept = (moves % 2 == 0) & ((moves != index.move(SAME_AS)) | (not merging.same_as))
        owners, objects = index.edges(subjects[kept], moves[kept])
        renumbered = np.array([self._property_ids[iri] for iri in self.properties], dtype=np.int64)
        subjects, properties = subjects[kept][owners], renumbered[moves[kept][owners] // 2]
        facts = np.stack([self._first[subjects], properties, self._first[objects]])
        facts = facts[:, np.lexsort(facts)]
        self._group_edges(*facts[:, np.diff(facts, prepend=-1).any(axis=0)])

    def same(self, ids: np.ndarray) -> np.ndarray:
        return np.where(ids == NOWHERE, NOWHERE, self._first[ids]) if self.n_terms else ids

    def term_id(self, term: str) -> int:
        return int(self.same(np.array(super().term_id(term))))

    def iri_ids(self, iris: Sequence[str | None]) -> np.ndarray:
        return self.same(super().iri_ids(iris))

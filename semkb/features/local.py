"""A store as a `Source`, through its in-memory index."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from semkb.features.merging import find_merging, merged_index
from semkb.features.mining.survey import LocalNeighbourhood
from semkb.features.paths.feature import Merging, PathFeature
from semkb.features.paths.single import SingleWalk
from semkb.features.paths.walk import Walk, path_values
from semkb.features.paths.words import Words
from semkb.features.source import Neighbourhood
from semkb.graph.hidden import Hidden
from semkb.graph.index import NOWHERE, GraphIndex
from semkb.graph.literals import language_of, lexical_form
from semkb.vocabulary import LABEL, OWL, RDFS, SKOS, SUBCLASS_OF, TYPE, local_name

# Hierarchies that are worth climbing in one step, although few ontologies declare them transitive.
_HIERARCHIES = {SUBCLASS_OF, SKOS + "broader", SKOS + "broaderTransitive"}
_PAIRS_PER_BATCH = 10_000_000


class LocalSource:
    """Answers the miner from a `GraphIndex`."""

    def __init__(self, index: GraphIndex) -> None:
        self.index = index
        self._single = SingleWalk(index)
        self.words = Words(index)
        declared = index.edges(index.iri_ids([OWL + "TransitiveProperty"]), index.move(TYPE, inverse=True))[1]
        self.transitive = _HIERARCHIES | set(index.iris(declared))
        # Whether an editor wrote these down says nothing about the individual.
        self.housekeeping_classes = index.iri_ids([OWL + "NamedIndividual", OWL + "Thing", RDFS + "Resource"])
        self._merged: dict[Merging, LocalSource] = {}
        self._labels: dict[tuple[str, str], str | None] = {}

    def around(self, entities: Sequence[str | None], hidden: Hidden, max_pairs: int) -> Neighbourhood:
        return LocalNeighbourhood(self, self.index.iri_ids(entities), hidden, max_pairs)

    def values(self, entities: Sequence[str | None], features: Sequence[PathFeature]) -> list[np.ndarray]:
        found: dict[PathFeature, np.ndarray] = {}
        for merging in dict.fromkeys(feature.merging for feature in features):
            some = [each for each in features if each.merging == merging]
            values = self.merged(merging)._values(entities, some)
            if len(some) == len(features):
                return values
            found |= zip(some, values, strict=True)
        return [found[feature] for feature in features]

    def _values(self, entities: Sequence[str | None], features: Sequence[PathFeature]) -> list[np.ndarray]:
        ids = self.index.iri_ids(entities)
        quick = self._single.values(int(ids[0]), features) if len(ids) == 1 and ids[0] != NOWHERE else None
        return path_values(Walk(self.index, ids, _PAIRS_PER_BATCH), features) if quick is None else quick

    def merging(self, hidden: Hidden) -> Merging | None:
        return find_merging(self.index, hidden)

    def merged(self, merging: Merging | None) -> "LocalSource":
        """The same graph with these nodes and properties merged."""
        if merging and merging not in self._merged:
            self._merged[merging] = LocalSource(merged_index(self.index, merging))
        return self._merged[merging] if merging else self

    def superclasses(self, iri: str) -> set[str]:
        found: set[int] = set()
        frontier = self.index.iri_ids([iri])
        while len(frontier):
            above = set(self.index.edges(frontier, self.index.move(SUBCLASS_OF))[1].tolist()) - found
            found |= above
            frontier = np.array(list(above), dtype=np.int64)
        return set(self.index.iris(np.array(list(found), dtype=np.int64)))

    def labels(self, iris: Iterable[str], language: str) -> dict[str, str | None]:
        return {iri: self.label(iri, language) for iri in iris}

    def label(self, iri: str, language: str) -> str | None:
        if (iri, language) not in self._labels:
            moves = self._label_moves
            owners, targets = self.index.edges(self.index.iri_ids([iri]).repeat(len(moves)), moves)
            is_text = self.index.is_text(targets)
            ranked = [
                (_language_rank(language_of(term), language), owner, lexical_form(term))
                for owner, term in zip(owners[is_text].tolist(), self.index.spell(targets[is_text]), strict=True)
                if lexical_form(term).strip()
            ]
            self._labels[iri, language] = min(ranked)[2] if ranked else None
        return self._labels[iri, language]

    @cached_property
    def _label_moves(self) -> np.ndarray:
        names = [iri for word in ("name", "title") for iri in self.index.properties if local_name(iri) == word]
        return np.array([self.index.move(iri) for iri in (SKOS + "prefLabel", LABEL, *names)])


def _language_rank(tag: str, wanted: str) -> int:
    """The wanted language, a variant of it, no language, English, any other."""
    wanted, base = wanted.lower(), tag.split("-")[0]
    return [tag == wanted, base == wanted.split("-")[0], not tag, base == "en", True].index(True)

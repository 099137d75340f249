"""Turns the values that a query gives for a variable into one value for each entity."""

from collections import Counter
from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from semkb.features.feature import Kind
from semkb.graph.literals import Literals, lexical_form, spells_iri
from semkb.graph.scales import DATATYPES, Scale, Unit, unit_of
from semkb.spellings import caseless, usual_spellings

# For each kind of value, the aggregates that it takes. The first is the default.
AGGREGATES: dict[Kind, tuple[str, ...]] = {
    "number": ("mean", "min", "max", "sum", "median", "count", "each"),
    "count": ("max", "min", "sum", "mean", "median", "count", "each"),
    "date": ("latest", "earliest", "min", "max", "count", "each"),
    "boolean": ("any", "all", "sum", "mean", "count", "each"),
    "category": ("only", "each", "count"),
}
BLANK_NODE = "(blank node)"
SYNONYMS = {"latest": "max", "earliest": "min", "any": "max", "all": "min"}
_TRUTH = {"true": 1.0, "false": 0.0}
Reading = Scale | Literal["boolean"]


class Answers:
    """The values of one variable. `owners[i]` is the entity of `terms[i]`, which is spelt as in N-Triples."""

    def __init__(self, owners: Sequence[int], terms: list[str], n_entities: int) -> None:
        self.owners, self.n_entities = np.array(owners, dtype=np.int64), n_entities
        self._codes, self._terms = pd.factorize(np.array(terms, dtype=object), sort=True)
        self._literals = Literals(pa.array(self._terms, pa.large_string()))
        self._respelt: dict[tuple[str, ...], Answers] = {}

    def kind(self) -> tuple[Kind, Unit]:
        """Return the kind and unit of at least half the values; else they are categories."""
        for scale in DATATYPES:
            if 2 * self._literals.ordered_on(scale, self._codes, np.zeros_like(self._codes)).sum() >= len(self.owners):
                return "date" if scale == "date" else "number", unit_of(scale)
        return "boolean" if 2 * np.isnan(self._measures("boolean")).sum() <= len(self.owners) else "category", ""

    def misfits(self, kind: Reading) -> list[str]:
        """Return the values, one for each row, that are not of this kind."""
        return self._texts[np.isnan(self._measures(kind))].tolist()

    def reduced(self, kind: Reading, aggregate: str) -> np.ndarray:
        """Return the aggregate of each entity's values of this kind, NaN if it has none."""
        measures = self._measures(kind)
        order = np.argsort(measures)  # A sum of floats depends on their order, and that of rows is arbitrary.
        groups = pd.Series(measures[order], self.owners[order]).dropna().groupby(level=0)
        return groups.agg(SYNONYMS.get(aggregate, aggregate)).reindex(range(self.n_entities)).to_numpy(float)

    def spellings(self) -> tuple[list[str], list[list[str]]]:
        """Return the usual spelling of each literal's text, and the groups of codes that differ only in case."""
        uses = np.bincount(self._codes, minlength=len(self._terms)).tolist()
        counts = Counter[str]()
        for term, n_uses in zip(self._terms, uses, strict=True):
            if term.startswith('"'):
                counts[lexical_form(term)] += n_uses
        usual, apart = usual_spellings(counts)
        return sorted(set(usual.values())), apart

    def in_any_case(self, categories: tuple[str, ...] = ()) -> Answers:
        """Return the answers with each literal's text as these categories spell it, or else in lower case."""
        if categories not in self._respelt:
            known = {caseless(category): category for category in categories}
            texts = (known.get(key := caseless(_text(t)), key) if t[0] == '"' else _text(t) for t in self._terms)
            self._respelt[categories] = respelt = copy(self)
            vars(respelt).pop("holders", None)
            respelt._texts = np.array(list(texts), dtype=object)[self._codes]
        return self._respelt[categories]

    def counts(self) -> np.ndarray:
        """Return how many distinct values each entity has."""
        width = max(len(self._terms), 1)
        return np.bincount(np.unique(self.owners * width + self._codes) // width, minlength=self.n_entities)

    def only(self) -> np.ndarray:
        """Return each entity's value as text, None unless it has exactly one."""
        values = np.full(self.n_entities, None, dtype=object)
        values[self.owners] = self._texts
        values[self.several()] = None
        return values

    def several(self) -> np.ndarray:
        """Mark the entities that have more than one value as text."""
        owners = np.concatenate([np.zeros(0, dtype=np.int64), *self.holders.values()])
        return np.bincount(owners, minlength=self.n_entities) > 1

    @cached_property
    def holders(self) -> dict[str, np.ndarray]:
        """For each value as text, in order, the entities that have it."""
        rows = pd.Series(self.owners).groupby(self._texts).indices
        return {text: np.unique(self.owners[rows[text]]) for text in sorted(rows)}

    def iris(self) -> set[str]:
        return {_text(term) for term in self._terms if spells_iri(term)}

    @cached_property
    def _texts(self) -> np.ndarray:
        return np.array([_text(term) for term in self._terms], dtype=object)[self._codes]

    def _measures(self, kind: Reading) -> np.ndarray:
        if kind == "boolean":
            return np.array([_TRUTH.get(_text(term).lower(), np.nan) for term in self._terms])[self._codes]
        return self._literals.measures(kind)[self._codes]


def _text(term: str) -> str:
    """Return a term as a category. All blank nodes are one, since their labels change from load to load."""
    if term.startswith('"'):
        return lexical_form(term)
    return term[1:-1] if spells_iri(term) else BLANK_NODE if term.startswith("_:") else term

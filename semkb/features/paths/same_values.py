"""Finds which of the terms that a step reaches are spellings of one value."""

from collections import Counter, defaultdict

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from semkb.features.paths.frontier import Frontier
from semkb.graph.scales import DATATYPES, EXACT_BELOW
from semkb.graph.sparse import compact, distinct, relation
from semkb.spellings import usual_spellings

# A numeric property with this few values is a code, so each value is a candidate as well.
_MOST_CODES = 12


class Values:
    """The distinct values among the ends that a feature may name. Several ends may be spellings of one.

    `firsts` holds each value's first end, and `columns` the position of each of the `ends` among those.
    `scales` has the scale of each end that is a measure, and `any_case` marks the texts in which case does not count.
    """

    def __init__(self, frontier: Frontier, skipped: np.ndarray | None = None) -> None:
        self._frontier, index, terms = frontier, frontier.index, frontier.end_terms
        # For each end, the first end with the same value.
        self._same = np.arange(len(terms))
        self._uses = np.bincount(frontier.edge_ends, minlength=len(terms))
        is_literal = terms < index.n_literals
        is_named = (index.is_iri(terms) | is_literal) & frontier.is_instance
        is_named &= ~np.isin(terms, index.iri_ids(frontier.hidden.excluded))
        if skipped is not None:
            is_named &= ~skipped
        self.scales = np.full(len(terms), "", dtype=object)
        self.any_case = np.zeros(len(terms), dtype=bool)
        if is_literal.any():
            is_named &= ~self._join_measures()
            self._join_texts(np.flatnonzero(is_named & is_literal & (self.scales == "")))
        self.ends = np.flatnonzero(is_named)
        self.firsts, self.columns = compact(self._same[self.ends], len(terms))

    def _join(self, ends: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """Join the ends that have one step and one key. Return the first end of each."""
        numbers = pd.factorize(keys)[0] * len(self._frontier.steps) + self._frontier.end_steps[ends]
        _, firsts, groups = np.unique(numbers, return_index=True, return_inverse=True)
        self._same[ends] = ends[firsts][groups]
        return ends[firsts]

    def _join_measures(self) -> np.ndarray:
        """Join equal measures. Mark the dates and measurements, which no feature names."""
        frontier, literals = self._frontier, self._frontier.index.literals
        terms, steps, is_measurement = frontier.end_terms, frontier.end_steps, np.zeros(len(self._same), dtype=bool)
        for scale in DATATYPES:
            if not len(ends := np.flatnonzero(frontier.ordered_on(scale))):
                continue
            is_declared, measures = literals.declared(scale)[terms[ends]], literals.measures(scale)[terms[ends]]
            if scale == "date":
                is_measurement[ends[is_declared]] = True
                continue
            self.scales[ends] = scale
            is_exact = abs(measures) < EXACT_BELOW
            values = np.concatenate([self._join(ends[is_exact], measures[is_exact]), ends[~is_exact]])
            # Numbers written as text may be codes, however many there are.
            is_quantity = np.bincount(steps[values], minlength=len(frontier.steps)) > _MOST_CODES
            is_quantity &= np.bincount(steps[ends], is_declared, len(frontier.steps)) > 0
            is_quantity &= ~frontier.is_code
            is_measurement[ends[is_quantity[steps[ends]]]] = True
        return is_measurement

    def _join_texts(self, ends: np.ndarray) -> None:
        frontier, index = self._frontier, self._frontier.index
        ends = ends[index.literals.is_compared_by_text[frontier.end_terms[ends]]]
        self._join(ends, index.literals.text_codes(frontier.end_terms[ends]))
        self.any_case[ends] = True
        shared = ends[np.bincount(self._same[ends], minlength=len(self._same))[self._same[ends]] > 1]
        groups = defaultdict[int, list[tuple[int, str]]](list)
        for end, text in zip(shared.tolist(), index.literals.texts(frontier.end_terms[shared]), strict=True):
            groups[self._same[end]].append((end, text))
        for group in groups.values():
            counts = Counter[str]()
            for end, text in group:
                counts[text] += self._uses[end]
            if usual_spellings(counts)[1]:
                firsts = {text: end for end, text in reversed(group)}
                for end, text in group:
                    self._same[end], self.any_case[end] = firsts[text], False

    def ways(self) -> csr_array:
        """Return, for each entity and value, how many of the entity's nodes lead to the value."""
        frontier = self._frontier
        if len(self.firsts) == len(self.ends):
            return frontier.ways[:, self.ends]
        return frontier.pairs @ self.holders()

    def holders(self) -> csr_array:
        """Return the matrix from the nodes at the end of the path to their values."""
        frontier, column_of = self._frontier, np.full(len(self._same), -1)
        column_of[self.ends] = self.columns
        columns = column_of[frontier.edge_ends]
        edges = distinct((frontier.owners * len(self.firsts) + columns)[columns >= 0])
        nodes, values = np.divmod(edges, max(len(self.firsts), 1))
        return relation(nodes, values, (len(frontier.nodes.ids), len(self.firsts)))

    def spellings(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the terms of all values, each value's commonest first, and where each value's terms start."""
        order = np.lexsort((-self._uses[self.ends], self.columns))
        return self._frontier.end_terms[self.ends[order]], np.append(0, np.cumsum(np.bincount(self.columns)))

"""Learns what a column's entities have in common, and weighs each row's candidates by it."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import sqrt

import numpy as np

from semkb.linking.candidates import PARTIAL, Candidate, Row
from semkb.linking.catalog import MAIN_LABELS, OTHER_LABELS, Description
from semkb.linking.evidence import QUALIFIER
from semkb.linking.spelling import fold, split_qualifier

# The weight of "none of these", beside 1 for an exact label that fits the column.
_NONE = 0.02
# The smallest factor on the weight of a candidate that lacks a common trait. Graphs omit facts, but seldom classes.
_WRONG_CLASS, _MISSING_FACT, _WRONG_CELL = 0.01, 0.15, 0.01
_AGREEING_CELL = 30
_FEWEST_FOR_A_RANGE = 20
# A candidate's number counts against it only if it lies in the lowest or highest eighth of the column's numbers.
_UNUSUAL = 1 / 8
_ROUNDS = 4
_CLASS = "a "

Options = Sequence[tuple[Candidate, set[str]]]
"""A row's candidates, each with the columns that agree with it."""


def _traits(about: Description) -> set[str]:
    values = (pair for pair in (*about.neighbours, *about.texts) if pair[0] not in MAIN_LABELS + OTHER_LABELS)
    edges = (edge for edge, n in about.edges.items() if n and edge not in MAIN_LABELS + OTHER_LABELS)
    return {*(_CLASS + iri for iri in about.classes), *edges, *map(" ".join, values)}


@dataclass(frozen=True)
class Context:
    """What the entities of one column are like.

    `traits` pairs each trait that most of them have with the odds of lacking it. `columns` pairs each column that the
    graph can confirm with the odds that it disagrees. `ranges` holds quantiles of their numeric properties.
    """

    traits: tuple[tuple[str, float], ...] = ()
    columns: tuple[tuple[str, float], ...] = ()
    ranges: tuple[tuple[str, tuple[float, ...]], ...] = ()

    def scores(self, row: Row, options: Options) -> list[float]:
        """Score each candidate: its share of the row's evidence, times its probability against "none of these"."""
        fits = [self._fit(row, candidate, agreeing) for candidate, agreeing in options]
        weights = fits
        if len(options) > 1:
            weights = [fit * self._prior(candidate.about) for fit, (candidate, _) in zip(fits, options, strict=True)]
        total = sum(weights)
        return [weight / total * fit / (fit + _NONE) for weight, fit in zip(weights, fits, strict=True)]

    def _fit(self, row: Row, candidate: Candidate, agreeing: set[str]) -> float:
        own = _traits(candidate.about) if self.traits else set()
        # Traits overlap (every mammal is an animal), so only the most telling one that is missing counts.
        fit = candidate.match.strength * min((odds for trait, odds in self.traits if trait not in own), default=1)
        for column, _ in row.cells if self.columns else ():
            fit *= 1 if column in agreeing else self._columns.get(column, 1)
        if candidate.match.strength < 1 and QUALIFIER not in agreeing and _is_qualified(row, candidate):
            fit *= _WRONG_CELL
        # East Lansing shares its state with Lansing, so part of a name is enough only if the rest qualifies it.
        is_partial = candidate.match.how == PARTIAL and (QUALIFIER not in agreeing or split_qualifier(row.name)[1])
        return fit if is_partial else fit * _AGREEING_CELL ** len(agreeing)

    def _prior(self, about: Description) -> float:
        """Return a prior weight, which is higher for a candidate with many incoming links and with usual numbers."""
        prior = 1.0 + sum(n for edge, n in about.edges.items() if edge.startswith("^"))
        for property_, quantiles in self.ranges:
            if values := [value for each, value in about.numbers if each == property_]:
                tail = min(bisect_right(quantiles, max(values)), len(quantiles) - bisect_left(quantiles, max(values)))
                prior *= min(1, (tail + 0.5) / len(quantiles) / _UNUSUAL)
        return prior

    @cached_property
    def _columns(self) -> dict[str, float]:
        return dict(self.columns)


def _is_qualified(row: Row, candidate: Candidate) -> bool:
    """Return whether the label matched only the start of "Paris, Texas"."""
    return bool(split_qualifier(row.name)[1]) and fold(row.name) != fold(candidate.match.label)


def learn_context(rows: Sequence[Row], options: Sequence[Options]) -> Context:
    """Learn the context in rounds: each weighs the candidates by the last context, and sees what the best share."""
    context = None
    traits = [[sorted(_traits(candidate.about)) for candidate, _ in each] for each in options]
    for _ in range(_ROUNDS):
        having, agreeing, filled = (defaultdict[str, float](float) for _ in range(3))
        numbers, total = defaultdict(list), 0.0
        for row, each, their_traits in zip(rows, options, traits, strict=True):
            for vote, (candidate, columns), own in zip(_votes(context, row, each), each, their_traits, strict=True):
                total += vote
                for counts, keys in ((having, own), (agreeing, columns), (filled, dict(row.cells))):
                    for key in keys if vote else ():
                        counts[key] += vote
                if vote > 0.5:
                    for property_, value in dict(sorted(candidate.about.numbers)).items():
                        numbers[property_].append(value)
        context = Context(
            tuple(
                (trait, _odds(n, total, _WRONG_CLASS if trait.startswith(_CLASS) else _MISSING_FACT))
                for trait, n in sorted(having.items())
                # More than half, by more than chance would give.
                if n > (total + sqrt(total)) / 2
            ),
            tuple((c, _odds(n, filled[c], _WRONG_CELL)) for c, n in sorted(agreeing.items()) if c != QUALIFIER),
            tuple(
                (property_, tuple(np.quantile(values, np.linspace(0, 1, _FEWEST_FOR_A_RANGE)).tolist()))
                for property_, values in sorted(numbers.items())
                if len(values) >= max(total / 2, _FEWEST_FOR_A_RANGE)
            ),
        )
    return context or Context()


def _votes(context: Context | None, row: Row, options: Options) -> list[float]:
    """Split a row's vote among its candidates by their strength. Once there is a context, only the best gets one."""
    if context is None:
        strengths = [candidate.match.strength for candidate, _ in options]
        return [strength / (sum(strengths) + _NONE) for strength in strengths]
    scores = context.scores(row, options)
    best = max(scores, default=0)
    return [score if score == best else 0 for score in scores]


def _odds(hits: float, total: float, least: float) -> float:
    return round(min(1.0, max(least, (total - hits + 0.5) / (hits + 0.5))), 6)

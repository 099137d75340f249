"""Finds one or two features that all but decide the label, which is more often a leak than a discovery."""

import shlex
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from semkb.errors import warn
from semkb.features.feature import Feature
from semkb.features.paths.feature import PathFeature
from semkb.features.paths.has import Has
from semkb.features.paths.is_a import IsA
from semkb.features.queries.feature import QueryColumn
from semkb.learners.candidates import Candidates
from semkb.models.wording.quantities import feature_text
from semkb.rules.conditions import Values
from semkb.vocabulary import TYPE

# The share of the majority baseline's errors that one feature alone, and two tests together, must put right.
_DECISIVE, _DECISIVE_PAIR = 0.9, 0.95
_FEWEST_ROWS, _MOST_ROWS, _MOST_ROWS_FOR_PAIRS = 20, 5000, 1000
_FIRST_TESTS = 8
_BY_CHANCE = 0.01


@dataclass(frozen=True)
class Decisive:
    """The feature, its accuracy, and the name that `exclude` takes to leave it out. `second` decides along with it."""

    feature: Feature
    accuracy: float
    term: str
    second: Feature | None = None

    @property
    def terms(self) -> list[str]:
        return list(dict.fromkeys([self.term, *([_term(self.second)] if self.second else [])]))

    @property
    def options(self) -> str:
        """The options of a command that leave the features out."""
        return " ".join(f"--exclude {shlex.quote(term)}" for term in self.terms)

    def claim(self, quoted: str) -> str:
        """Return the start of a sentence that ends with the label. `quoted` is a format for a feature's name."""
        first = quoted.format(feature_text(self.feature))
        if self.second is None:
            return f"{first} alone all but decides"
        return f"the pair of {first} and {quoted.format(feature_text(self.second))} all but decides"


def warn_of_decisive(decisive: Decisive | None) -> None:
    if decisive:
        warn(
            f"Check this first: {decisive.claim('`{}`')} the label, for {decisive.accuracy:.0%} of the examples. "
            f"If it gives the answer away, leave it out with `exclude={decisive.terms!r}` ({decisive.options})."
        )


def find_decisive(values: Values, classes: np.ndarray, groups: np.ndarray) -> Decisive | None:
    """Return the feature, or else the two tests, that predict nearly all labels. Only a group's first row counts."""
    # Any value that a group's rows share would predict their label from each other.
    rows = np.unique(groups, return_index=True)[1]
    if len(rows) < _FEWEST_ROWS:
        return None
    return _one_feature(values, classes, _at_most(rows, _MOST_ROWS)) or _two_tests(
        values, classes, _at_most(rows, _MOST_ROWS_FOR_PAIRS)
    )


def _at_most(rows: np.ndarray, limit: int) -> np.ndarray:
    """Sample the rows at random, since every n-th row of a table may have one label."""
    return rows if len(rows) <= limit else np.sort(np.random.default_rng(0).choice(rows, limit, replace=False))


def _two_tests(values: Values, classes: np.ndarray, rows: np.ndarray) -> Decisive | None:
    """Try the best test of each of the most telling features with every other test, and return the best pair."""
    classes, n_rows = classes[rows], len(rows)
    sizes = np.sort(np.bincount(classes))
    baseline = sizes[-1] / n_rows
    needed = n_rows * (baseline + _DECISIVE_PAIR * (1 - baseline))
    # Two tests split the rows four ways.
    if baseline == 1 or sizes[-4:].sum() < needed:
        return None
    tests = Candidates({feature: column[rows] for feature, column in values.items()}, n_rows)
    if not len(tests):
        return None
    every_row, one_hot = np.arange(n_rows), np.eye(classes.max() + 1)[classes]
    subset = tests.on(every_row)

    def sides(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the classes' counts among the rows that pass each test, and among those that fail it."""
        passing = subset.sums(counts)
        return passing, counts.sum(axis=0)[:, None] - passing

    purity = sum((side**2).sum(axis=0) / np.maximum(side.sum(axis=0), 1) for side in sides(one_hot))
    ranked, pairs = np.argsort(-purity, kind="stable"), []
    for first in ranked[~pd.Series(tests.features[ranked]).duplicated()][:_FIRST_TESTS]:
        passes = tests.passes(first, every_row)[:, None]
        right = sum(side.max(axis=0) for half in (passes, ~passes) for side in sides(np.where(half, one_hot, 0)))
        pairs.append((float(np.max(right)), first, np.argmax(right)))
    n_right, *pair = max(pairs, key=lambda each: each[0])
    # Among many tests and few rows, some pair fits any labels.
    if n_right < needed or len(tests) ** 2 * bdtrc(round(n_right) - 1, n_rows, baseline) > _BY_CHANCE:
        return None
    one, other = (list(values)[tests.features[test]] for test in pair)
    return Decisive(one, n_right / n_rows, _term(one), None if other == one else other)


def _one_feature(values: Values, classes: np.ndarray, rows: np.ndarray) -> Decisive | None:
    """Return the feature whose values, or ranges of them, predict nearly all labels."""
    classes = classes[rows]
    sizes = np.bincount(classes)
    baseline = sizes.max() / len(classes)
    needed = baseline + _DECISIVE * (1 - baseline)
    # Most mined features are 0 for most rows, and those rows alone already hold too many errors.
    at_zero = {feature: np.bincount(classes[column[rows] == 0], minlength=1) for feature, column in values.items()}
    accuracies = {
        feature: _accuracy_alone(values[feature][rows], classes)
        for feature, counts in at_zero.items()
        if counts.sum() - counts.max() <= (1 - needed) * len(classes) + 1
    }
    best = max(accuracies, key=accuracies.__getitem__, default=None)
    if best is None or baseline == 1 or accuracies[best] < needed:
        return None
    return Decisive(best, accuracies[best], _term(best))


def _accuracy_alone(column: np.ndarray, classes: np.ndarray) -> float:
    """Return the leave-one-out accuracy of predicting by this column. A unique number borrows its neighbours' rows."""
    groups = pd.factorize(column, sort=True)[0] + 1
    n_classes = classes.max() + 1
    counts = np.bincount(groups * n_classes + classes, minlength=(groups.max() + 2) * n_classes).reshape(-1, n_classes)
    votes = counts[groups]
    votes[np.arange(len(classes)), classes] -= 1
    if column.dtype != object:
        alone = ~votes.any(axis=1)
        votes[alone] = counts[groups[alone] - 1] + counts[groups[alone] + 1]
    return float(np.mean(votes.argmax(axis=1) == classes))


def _term(feature: Feature) -> str:
    if isinstance(feature, PathFeature):
        test = next(iter(feature.start or feature.steps[-1].where), None)
        if isinstance(test, IsA):
            return test.iri
        if isinstance(test, Has):
            return test.step.property
        return feature.steps[-1].property if feature.steps else TYPE
    return feature.variable if isinstance(feature, QueryColumn) else getattr(feature, "column", feature.name)

"""Finds a single feature that all but decides the label, which is more often a leak than a discovery."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd

from semkb.features.feature import Feature
from semkb.features.paths.feature import PathFeature
from semkb.features.paths.has import Has
from semkb.features.paths.is_a import IsA
from semkb.features.queries.feature import QueryColumn
from semkb.rules.conditions import Values
from semkb.vocabulary import TYPE

# The share of the majority baseline's errors that the feature alone must put right.
_DECISIVE = 0.9
_FEWEST_ROWS, _MOST_ROWS = 20, 5000


@dataclass(frozen=True)
class Decisive:
    """The feature, its leave-one-out accuracy alone, and the name that `exclude` takes to leave it out."""

    feature: Feature
    accuracy: float
    term: str


def find_decisive(values: Values, classes: np.ndarray, owners: Sequence[object] | None = None) -> Decisive | None:
    """Return the feature that alone predicts nearly all labels, if any. Only each owner's first row counts."""
    named = pd.Series(owners or range(len(classes)), dtype=object)
    # Any value that an owner's rows share would predict their label from each other.
    rows = np.flatnonzero(~named.duplicated() | named.isna())
    rows = rows[:: ceil(len(rows) / _MOST_ROWS)]
    classes = classes[rows]
    if len(classes) < _FEWEST_ROWS:
        return None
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

"""Scorecards: a sparse logistic model over tests, rounded to whole points."""

import numpy as np

from semkb.learners.lasso import Fit, lasso_path, log_loss
from semkb.learners.readable import ReadableClassifier
from semkb.learners.training import Training, sizes_up_to
from semkb.models.fitted import Item, Model, Scorecard

_LARGEST_POINTS = (3, 5, 10, 20, 50, 100)
_LOSS_FROM_ROUNDING = 0.01


def grow_scorecard(training: Training, rows: np.ndarray, max_tests: int) -> list[Model]:
    return [_in_points(fit, training, rows) for fit in lasso_path(training, rows, sizes_up_to(max_tests))]


def _in_points(fit: Fit, training: Training, rows: np.ndarray) -> Scorecard:
    """Round the weights to the smallest whole numbers that fit the training rows about as well."""
    passes = training.candidates.matrix(fit.tests, rows)
    weights, base = _zeroed(fit.weights), _zeroed(fit.base)
    masses, shares = training.masses[rows], passes.mean(axis=0)
    allowed = log_loss(passes @ weights + base, masses) * (1 + _LOSS_FROM_ROUNDING)
    for largest in _LARGEST_POINTS:
        unit = float(np.abs(weights).max(initial=0) or np.abs(base).max() or 1) / largest
        points = np.round(weights / unit)
        start = np.round((base + shares @ (weights - points * unit)) / unit)
        if log_loss((passes @ points + start) * unit, masses) <= allowed:
            break
    items = [
        Item(training.candidates.condition(test), tuple(map(int, row)), training.support(rows[column > 0]))
        for test, row, column in zip(fit.tests, points, passes.T, strict=True)
        if row.any()
    ]
    return Scorecard(tuple(items), tuple(map(int, start)), unit, training.support(rows))


def _zeroed(weights: np.ndarray) -> np.ndarray:
    """Shift the weights so that the first of two classes, or else the median class, has 0. No prediction changes."""
    n_classes = weights.shape[-1]
    return weights - (weights[..., :1] if n_classes == 2 else np.sort(weights)[..., [(n_classes - 1) // 2]])


class ScorecardClassifier(ReadableClassifier):
    """A few conditions, each worth whole points. See `ReadableClassifier` for the parameters and attributes.

    The conditions and their weights come from a penalised logistic regression over all atomic tests.
    """

    short_name = "scorecard"
    _growers = (grow_scorecard,)

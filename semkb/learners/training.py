"""The training rows as learners see them, and the choice of a model's size by cross-validation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semkb import progress
from semkb.learners.candidates import Candidates
from semkb.rules.conditions import Values
from semkb.rules.models import Model, Outcome, features_of, tests_of

_FOLDS = 5
_FEWEST_TO_VALIDATE = 12
_ENOUGH_HELD_OUT = 2000
_MOST_TO_VALIDATE = 20_000
_SIZE_RATIO = 1.4
# In Brier score, what one more test must gain.
_TEST_PRICE = 1e-4


@dataclass(frozen=True)
class Training:
    """Feature values, with each row's class number and weight, and the name of each class."""

    values: Values
    classes: np.ndarray
    weights: np.ndarray
    labels: Sequence[str]

    @cached_property
    def candidates(self) -> Candidates:
        return Candidates(self.values, len(self.classes))

    @cached_property
    def one_hot(self) -> np.ndarray:
        return np.eye(len(self.labels))[self.classes]

    @cached_property
    def masses(self) -> np.ndarray:
        """Each row's weight, in the column of its class."""
        return self.one_hot * self.weights[:, None]

    def support(self, rows: np.ndarray) -> tuple[int, ...]:
        return tuple(np.bincount(self.classes[rows], minlength=len(self.labels)).tolist())

    def outcome(self, rows: np.ndarray, expected: np.ndarray | None = None) -> Outcome:
        """The prediction for these rows, drawn by one row's weight toward what was `expected`."""
        masses = self.masses[rows].sum(axis=0)
        smoothed = masses + (1 / len(masses) if expected is None else expected) * 0.999
        probabilities = smoothed / smoothed.sum()
        return Outcome(self.labels[probabilities.argmax()], tuple(probabilities.tolist()), self.support(rows))


Grow = Callable[[Training, np.ndarray, int], list[Model]]
"""Learns from some rows a series of models, simplest first, with at most so many tests.

The length of the series depends on that limit alone, so that a position means the same for any rows.
"""


def sizes_up_to(max_tests: int) -> list[int]:
    """The numbers of tests worth trying."""
    steps = int(np.log(max(max_tests, 1)) / np.log(_SIZE_RATIO))
    sizes = {0, 1, 2, *(round(max_tests / _SIZE_RATIO**step) for step in range(steps + 1))}
    return sorted(size for size in sizes if size <= max_tests)


def fit_best(training: Training, growers: Sequence[Grow], max_tests: int, random: np.random.RandomState) -> Model:
    """Grows on all rows the model that predicts held-out ones best; of those nearly as good, the smallest.

    The best of many is partly the luckiest, so a later grower must beat the first by a standard error.
    """
    folds = list(_folds(training.classes, random))
    losses: list[list[np.ndarray]] = [[] for _ in growers]
    for done, (train, test) in enumerate(folds):
        progress.report("Choosing the model", done, len(folds))
        for series, grow in zip(losses, growers, strict=True):
            series.append(np.array([_losses(model, training, test) for model in grow(training, train, max_tests)]))
    per_row = [np.hstack(series) for series in losses]
    positions = [int(np.argmin(np.round(series.mean(axis=1), 9))) for series in per_row]
    excess = np.array([series[position] for series, position in zip(per_row, positions, strict=True)])
    excess -= excess[0].copy()
    winner = int(np.argmin(np.round(excess.mean(axis=1) + excess.std(axis=1) / np.sqrt(excess.shape[1]), 9)))
    return growers[winner](training, np.arange(len(training.classes)), max_tests)[positions[winner]]


def _losses(model: Model, training: Training, rows: np.ndarray) -> np.ndarray:
    """Each row's Brier score, with the price of the model's tests."""
    values = {feature: training.values[feature][rows] for feature in features_of(model)}
    errors = ((model.probabilities(values, len(rows)) - training.one_hot[rows]) ** 2).sum(axis=1)
    return errors * training.weights[rows] + _TEST_PRICE * len(tests_of(model))


def _folds(classes: np.ndarray, random: np.random.RandomState) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Stratified folds that allow a class of one row. Large data needs fewer; a handful of rows allows none."""
    if len(classes) < _FEWEST_TO_VALIDATE:
        yield np.arange(len(classes)), np.arange(len(classes))
        return
    rows = random.permutation(len(classes))[:_MOST_TO_VALIDATE]
    rows = rows[np.argsort(classes[rows], kind="stable")]
    fold_of = np.arange(len(rows)) % _FOLDS
    for fold in range(min(_FOLDS, -(-_ENOUGH_HELD_OUT * _FOLDS // len(rows)))):
        yield np.sort(rows[fold_of != fold]), np.sort(rows[fold_of == fold])


def largest_within(models: Sequence[Model], sizes: Sequence[int]) -> list[Model]:
    """For each size, the last of the models that has no more tests."""
    counted = [(len(tests_of(model)), model) for model in models]
    return [next(model for count, model in reversed(counted) if count <= size) for size in sizes]

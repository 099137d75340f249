"""The training rows as learners see them, and the choice of a model's size by cross-validation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semkb import progress
from semkb.learners.candidates import Candidates
from semkb.rules.conditions import Values
from semkb.rules.models import Model, Outcome, tests_of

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


Grow = Callable[[Training, np.ndarray, Sequence[int]], list[Model]]
"""Learns from some rows one model for each size, with at most that many tests."""


@dataclass(frozen=True)
class Choice:
    """A way to grow a model and its size, with the Brier score that they had on held-out rows."""

    grow: Grow
    size: int
    loss: float

    def fit(self, training: Training) -> Model:
        return self.grow(training, np.arange(len(training.classes)), [self.size])[0]


def choose(training: Training, growers: Sequence[Grow], max_tests: int, random: np.random.RandomState) -> Choice:
    """The grower and size that predict held-out training rows best; of those nearly as good, the smallest."""
    steps = int(np.log(max(max_tests, 1)) / np.log(_SIZE_RATIO))
    sizes = sorted({0, 1, 2, *(round(max_tests / _SIZE_RATIO**step) for step in range(steps + 1))})
    sizes = [size for size in sizes if size <= max_tests]
    folds = list(_folds(training.classes, random))
    losses = np.zeros((len(growers), len(sizes)))
    for done, (train, test) in enumerate(folds):
        progress.report("Choosing the model", done, len(folds))
        values = {feature: column[test] for feature, column in training.values.items()}
        for position, grow in enumerate(growers):
            for column, model in enumerate(grow(training, train, sizes)):
                errors = ((model.probabilities(values, len(test)) - training.one_hot[test]) ** 2).sum(axis=1)
                losses[position, column] += errors @ training.weights[test]
    losses /= sum(training.weights[test].sum() for _, test in folds)
    position, column = np.unravel_index(np.argmin(losses + _TEST_PRICE * np.array(sizes)), losses.shape)
    return Choice(growers[position], sizes[column], float(losses[position, column]))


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

"""The training rows as learners see them, and the choice of a model's size by cross-validation."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from math import ceil

import numpy as np

from semkb import progress
from semkb.features.feature import Feature
from semkb.learners.advice import Advice, weigh
from semkb.learners.candidates import Candidates
from semkb.learners.folds import stratified_folds
from semkb.models.fitted import Model, Outcome, size_of
from semkb.rules.conditions import Rule, Values
from semkb.rules.truth import Evaluator

INNER_FOLDS = 5
_FEWEST_TO_VALIDATE = 12
_ENOUGH_HELD_OUT = 2000
_MOST_TO_VALIDATE = 20_000
_FEWEST_GROUPS_SAMPLED = 1000
_SIZE_RATIO = 1.4
# The Brier score that each further test must gain.
_TEST_PRICE = 1e-4
# A smaller model is as good as the best if it loses at most so many standard errors of their difference.
_NOISE = 0.5
# How much a feature that a rule tests, and a rule that another rests on, are favoured. A rule for a label has 1.
_MENTIONED, _PART = 0.4, 0.4


class Sliced(Mapping[Feature, np.ndarray]):
    """The values of some rows. A feature's column is sliced when it is first read."""

    def __init__(self, values: Values, rows: np.ndarray) -> None:
        self._values, self._taken = values, cache(lambda feature: values[feature][rows])

    def __getitem__(self, feature: Feature) -> np.ndarray:
        return self._taken(feature)

    def __iter__(self) -> Iterator[Feature]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


@dataclass(frozen=True)
class Training:
    """Feature values, with each row's class number and weight, and the name of each class."""

    values: Values
    classes: np.ndarray
    weights: np.ndarray
    labels: Sequence[str]
    rules: Sequence[Rule] = ()
    n_virtual: int = 0
    """The number of made-up rows, which come last. Rules are not judged on them, nor do they count as support."""
    n_from_rules: int = 0
    """How many of those, at the very end, come from trusted rules. Unlike a sampler's rows, they also test models."""
    groups: np.ndarray | None = None
    """A number from 0 for each real row. Rows that share one stay in one fold."""

    @cached_property
    def evaluator(self) -> Evaluator:
        return Evaluator(self.values, len(self.classes))

    @cached_property
    def advice(self) -> Advice:
        n_real = len(self.classes) - self.n_virtual
        real = Evaluator(Sliced(self.values, np.arange(n_real)), n_real) if self.n_virtual else self.evaluator
        return weigh(self.rules, real, self.classes[:n_real], self.labels, set(self.values))

    @cached_property
    def offered(self) -> Values:
        """The values of all features that a learner may use, with the rules' own features first."""
        advice = self.advice
        features = (*advice.heads, *advice.parts, *self.values, *advice.mentioned)
        return {feature: self.evaluator.values(feature) for feature in dict.fromkeys(features)}

    @cached_property
    def candidates(self) -> Candidates:
        """The possible tests. Those that no trusted rule points to get a handicap, which many rows outweigh."""
        advice, many = self.advice, np.log(len(self.values) + 1)
        favours = dict.fromkeys(self.offered, 0.0)
        for trusts, share in ((advice.mentioned, _MENTIONED), (advice.parts, _PART), (advice.heads, 1)):
            favours |= {feature: trust * share * many for feature, trust in trusts.items()}
        handicaps = max(favours.values(), default=0) - np.array(list(favours.values()))
        return Candidates(self.offered, len(self.classes), handicaps)

    @cached_property
    def one_hot(self) -> np.ndarray:
        return np.eye(len(self.labels))[self.classes]

    @cached_property
    def masses(self) -> np.ndarray:
        """Each row's weight, in the column of its class."""
        return self.one_hot * self.weights[:, None]

    def support(self, rows: np.ndarray) -> tuple[int, ...]:
        real = rows[rows < len(self.classes) - self.n_virtual]
        return tuple(np.bincount(self.classes[real], minlength=len(self.labels)).tolist())

    def outcome(self, rows: np.ndarray, expected: np.ndarray | None = None) -> Outcome:
        """Return the prediction for these rows, smoothed toward `expected` as if that were one more row."""
        masses = self.masses[rows].sum(axis=0)
        smoothed = masses + (1 / len(masses) if expected is None else expected) * 0.999
        probabilities = smoothed / smoothed.sum()
        return Outcome(self.labels[probabilities.argmax()], tuple(probabilities.tolist()), self.support(rows))


Grow = Callable[[Training, np.ndarray, int], list[Model]]
"""Learns from some rows a series of models, simplest first, with at most so many tests.

The length of the series depends on that limit alone, so that a position means the same for any rows.
"""


def sizes_up_to(max_tests: int) -> list[int]:
    """Return the model sizes, in tests, that are worth trying."""
    steps = int(np.log(max(max_tests, 1)) / np.log(_SIZE_RATIO))
    sizes = {0, 1, 2, *(round(max_tests / _SIZE_RATIO**step) for step in range(steps + 1))}
    return sorted(size for size in sizes if size <= max_tests)


def fit_best(training: Training, growers: Sequence[Grow], max_tests: int, random: np.random.RandomState) -> Model:
    """Find the grower and size that predict held-out rows best, and grow that model on all rows.

    The best of many is partly the luckiest, so a later grower must beat the first by a standard error.
    """
    folds = _validation_folds(training, random)
    losses: list[list[np.ndarray]] = [[] for _ in growers]
    for done, (train, test) in enumerate(folds):
        progress.report("Choosing the model", done, len(folds))
        values = Sliced(training.offered, test)
        for series, grow in zip(losses, growers, strict=True):
            models = grow(training, train, max_tests)
            series.append(np.array([_losses(model, training, values, test) for model in models]))
    per_row = [np.hstack(series) for series in losses]
    positions = [_smallest_as_good(series) for series in per_row]
    excess = np.array([series[position] for series, position in zip(per_row, positions, strict=True)])
    excess -= excess[0].copy()
    winner = int(np.argmin(np.round(excess.mean(axis=1) + excess.std(axis=1) / np.sqrt(excess.shape[1]), 9)))
    return growers[winner](training, np.arange(len(training.classes)), max_tests)[positions[winner]]


def _smallest_as_good(losses: np.ndarray) -> int:
    """Return the first model that is as good as the best. `losses` has each one's held-out losses in a row."""
    excess = losses - losses[np.argmin(np.round(losses.mean(axis=1), 9))]
    noise = _NOISE * excess.std(axis=1) / np.sqrt(excess.shape[1])
    return int(np.argmax(np.round(excess.mean(axis=1) - noise, 9) <= 0))


def _losses(model: Model, training: Training, values: Values, rows: np.ndarray) -> np.ndarray:
    """Return each row's Brier score, plus the price of the model's tests."""
    errors = ((model.probabilities(values, len(rows)) - training.one_hot[rows]) ** 2).sum(axis=1)
    return errors * training.weights[rows] + _TEST_PRICE * size_of(model)


def _validation_folds(training: Training, random: np.random.RandomState) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the folds that choose a model's size. A sampler's rows train in each fold, and are tested in none."""
    n_rows = len(training.classes)
    sampled = np.arange(n_rows - training.n_virtual, n_rows - training.n_from_rules)
    tested = np.setdiff1d(np.arange(n_rows), sampled)
    if len(tested) < _FEWEST_TO_VALIDATE:
        return [(np.append(tested, sampled), tested)]
    groups = tested.copy()
    # Fewer groups than folds would leave too little to learn from.
    if training.groups is not None and training.groups.max() + 1 >= INNER_FOLDS:
        groups[: len(training.groups)] = training.groups
    most_groups = max(_MOST_TO_VALIDATE * len(np.unique(groups)) // len(tested), _FEWEST_GROUPS_SAMPLED)
    folds = stratified_folds(training.classes[tested], groups, INNER_FOLDS, random, most_groups)
    n_needed = ceil(_ENOUGH_HELD_OUT * INNER_FOLDS / len(tested))
    return [(np.append(tested[train], sampled), tested[test]) for train, test in islice(folds, n_needed)]


def largest_within(models: Sequence[Model], sizes: Sequence[int]) -> list[Model]:
    """For each size, return the last of the models that has no more tests."""
    counted = [(size_of(model), model) for model in models]
    return [next(model for count, model in reversed(counted) if count <= size) for size in sizes]

"""The parts of models that weigh many inputs: support vector machines and networks. They need NumPy alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import expit, softmax

from semkb.features.feature import Feature
from semkb.rules.conditions import Condition, Missing, Values
from semkb.rules.truth import Evaluator

Matrix = tuple[tuple[float, ...], ...]
FARTHEST = 1e6
STEPS_PER_UNIT = 1e9


@dataclass(frozen=True)
class Scaled:
    """A numeric feature as an input: centred, divided by `scale`, and 0 where it is missing."""

    feature: Feature
    centre: float
    scale: float


Input = Condition | Scaled
"""A condition is 1 where it is true, and otherwise 0."""


def input_matrix(inputs: Sequence[Input], evaluator: Evaluator) -> np.ndarray:
    matrix = np.empty((len(inputs), evaluator.n_rows))
    for row, each in zip(matrix, inputs, strict=True):
        if isinstance(each, Scaled):
            scaled = (evaluator.values(each.feature) - each.centre) / each.scale
            row[:] = np.nan_to_num(np.clip(scaled, -FARTHEST, FARTHEST))
        else:
            row[:] = evaluator.fires(each)
    return matrix.T


def _settled(scores: np.ndarray) -> np.ndarray:
    """Round the scores, so that the order of additions decides no tie, here or in an exported query."""
    return np.floor(scores * STEPS_PER_UNIT + 0.5) / STEPS_PER_UNIT


def as_matrix(array: np.ndarray) -> Matrix:
    return tuple(map(tuple, array.tolist()))


def input_conditions(inputs: Sequence[Input]) -> list[Condition]:
    """Return a condition for each input, from which the features that it reads can be found."""
    return [Missing(each.feature) if isinstance(each, Scaled) else each for each in inputs]


@dataclass(frozen=True)
class Kernel:
    """Compares a row's inputs, times their `scales`, with each landmark."""

    name: Literal["rbf", "poly"]
    gamma: float
    degree: int
    landmarks: Matrix
    scales: tuple[float, ...] = (1.0,)

    @cached_property
    def _points(self) -> np.ndarray:
        return np.array(self.landmarks)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        rows = rows * self.scales
        products = rows @ self._points.T
        if self.name == "poly":
            return (1 + self.gamma * products) ** self.degree
        return np.exp(self.gamma * (2 * products - (rows**2).sum(axis=1)[:, None] - (self._points**2).sum(axis=1)))


@dataclass(frozen=True)
class Machine:
    """One support vector machine. It scores above 0 for `positive`, and below for `negative` (None: the rest)."""

    positive: int
    negative: int | None
    weights: tuple[float, ...]
    bias: float


@dataclass(frozen=True)
class Machines:
    """Support vector machines. One for each class scores it; one for each pair of classes votes.

    `sharpness` turns scores into log odds, and `slacks` pairs each rule with how far the data overruled it.
    """

    inputs: tuple[Input, ...]
    machines: tuple[Machine, ...]
    n_classes: int
    sharpness: float
    kernel: Kernel | None = None
    slacks: tuple[tuple[str, float], ...] = ()

    def conditions(self) -> list[Condition]:
        return input_conditions(self.inputs)

    @cached_property
    def _weights(self) -> np.ndarray:
        return np.array([(*machine.weights, machine.bias) for machine in self.machines]).T

    def margins(self, inputs: np.ndarray) -> np.ndarray:
        return (self.kernel(inputs) if self.kernel else inputs) @ self._weights[:-1] + self._weights[-1]

    def scores(self, inputs: np.ndarray) -> np.ndarray:
        margins = _settled(self.margins(inputs))
        scores = np.zeros((len(inputs), self.n_classes))
        for machine, margin in zip(self.machines, margins.T, strict=True):
            if machine.negative is None:
                scores[:, machine.positive] = margin
            else:
                # The margins only settle a tied vote.
                vote = np.where(margin > 0, 0.5, -0.5) + margin / (1 + np.abs(margin)) / (3 * self.n_classes)
                scores[:, machine.positive] += vote
                scores[:, machine.negative] -= vote
        return _settled(scores)

    def probabilities(self, values: Values, n_rows: int) -> np.ndarray:
        return softmax(self.sharpness * self.scores(input_matrix(self.inputs, Evaluator(values, n_rows))), axis=1)


@dataclass(frozen=True)
class Layer:
    """Units that each weigh the inputs and all earlier units. All but the `linear` ones apply the sigmoid."""

    names: tuple[str, ...]
    weights: Matrix
    biases: tuple[float, ...]
    linear: tuple[bool, ...]

    @cached_property
    def _weights(self) -> np.ndarray:
        return np.array(self.weights).T

    def __call__(self, earlier: np.ndarray) -> np.ndarray:
        sums = earlier @ self._weights + self.biases
        return np.where(self.linear, sums, expit(sums))


def activations(layers: Sequence[Layer], inputs: np.ndarray) -> np.ndarray:
    """Return the inputs, followed by a column for the value of every unit."""
    for layer in layers:
        inputs = np.hstack([inputs, layer(inputs)])
    return inputs

"""What KSVM and EASVM share: the machines for several classes, their costs, and their probabilities."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, ClassVar

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.utils._param_validation import Options, StrOptions

from semkb import progress
from semkb.learners.base import POSITIVE, Learner
from semkb.learners.design import Design, relevance
from semkb.learners.hinges import Demand, Hinges, solve
from semkb.learners.training import Training
from semkb.models.fitted import Model, Tree
from semkb.models.weighted import Machine, Machines

# A hinge needs larger weights than least squares, whose fit the variances come from.
_STRETCH, _COST = 2.0, 0.5


@dataclass(frozen=True)
class Task:
    """One machine's two sides: a sign for each class, 0 for one that it ignores, and the hinges of their rows."""

    signs: np.ndarray
    rows: np.ndarray
    hinges: Hinges


@dataclass(eq=False, repr=False, kw_only=True)
class SupportVectorLearner(Learner):
    """The base of the support vector machines. See `Learner` for what all learners have.

    Parameters
    ----------
    C : float or "auto"
        The cost of a row's hinge loss beside the norm. With "auto" it is estimated from the training rows,
        together with a scale for each feature's weights.
    norm : {2, 1}
        Of the weights: half their squares, or their absolute values as published.
    multi_class : {"rest", "vote"}
        A machine for each class against the rest, or one for each pair of classes and a majority vote.
    time_limit : float
        Seconds, after which fitting ends with a `SolverError`.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = Learner._parameter_constraints | {
        "C": [POSITIVE, StrOptions({"auto"})],
        "norm": [Options(int, {1, 2})],
        "multi_class": [StrOptions({"rest", "vote"})],
        "time_limit": [POSITIVE],
    }

    norm: int = 2
    C: float | str = "auto"
    multi_class: str = "rest"
    time_limit: float = 600

    def _costs(self, design: Design, training: Training, *, favour: bool) -> tuple[float, np.ndarray]:
        """Return `C`, and the scale of each input's weight."""
        if not isinstance(self.C, str):
            return self.C, np.ones(len(design.inputs))
        found = relevance(design, training, favour=favour)
        return _COST / found.noise**0.5, _STRETCH * np.sqrt(found.variances)

    def _machines(
        self,
        design: Design,
        training: Training,
        cost: float,
        scales: np.ndarray,
        knowledge: Callable[[Task], tuple[Hinges, dict[Demand, str]]],
    ) -> Model:
        """Solve each machine. `knowledge` returns its hinges, and its demands with the names of their rules."""
        if not design.matrix.shape[1]:
            return Tree(training.outcome(np.arange(len(training.classes))))
        n_classes, deadline = len(training.labels), time.monotonic() + self.time_limit
        sides: list[tuple[int, int | None]] = [(each, None) for each in ([1] if n_classes == 2 else range(n_classes))]
        if self.multi_class == "vote" and n_classes > 2:
            sides = [(second, first) for first, second in combinations(range(n_classes), 2)]
        machines, slacks = [], dict[str, float]()
        for done, (positive, negative) in enumerate(sides):
            progress.report("Solving", done, len(sides))
            signs = np.array([-1.0 if negative in (None, each) else 0.0 for each in range(n_classes)])
            signs[positive] = 1
            rows = np.flatnonzero(signs[training.classes] * training.weights)
            own = signs[training.classes[rows]]
            costs, flat = cost * training.weights[rows], np.zeros(len(scales))
            data = Hinges(design.matrix[rows] * own[:, None], own, np.ones(len(rows)), costs, flat)
            hinges, demands = knowledge(Task(signs, rows, data))
            weights, bias, short = solve(hinges, list(demands), self.norm, scales, deadline)
            machines.append(Machine(positive, negative, tuple(weights.tolist()), bias))
            for name, slack in zip(demands.values(), short, strict=True):
                slacks[name] = max(round(slack, 4), slacks.get(name, 0.0))
        model = Machines(tuple(design.inputs), tuple(machines), n_classes, 1.0, slacks=tuple(slacks.items()))
        return replace(model, sharpness=_sharpness(model.scores(design.matrix), training))


def _sharpness(scores: np.ndarray, training: Training) -> float:
    """Fit Platt's scaling. Its softened targets keep a perfect fit to few rows from seeming certain."""
    doubt = 1 / (np.bincount(training.classes)[training.classes, None] + 2)
    targets = np.where(training.one_hot, 1 - doubt, doubt / (len(training.labels) - 1)) * training.weights[:, None]

    def loss(sharpness: float) -> float:
        return -float((targets * log_softmax(sharpness * scores, axis=1)).sum())

    return float(minimize_scalar(loss, bounds=(0.1, 4.0), method="bounded", options={"xatol": 0.01}).x)


def without_idle_inputs(model: Model) -> Model:
    """Drop the inputs whose weights are all 0, so that prediction need not compute their features."""
    if not isinstance(model, Machines):
        return model
    used = np.flatnonzero(np.any([machine.weights for machine in model.machines], axis=0)).tolist()
    machines = (replace(each, weights=tuple(each.weights[at] for at in used)) for each in model.machines)
    return replace(model, inputs=tuple(model.inputs[at] for at in used), machines=tuple(machines))

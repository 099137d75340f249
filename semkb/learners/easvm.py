"""The explanation-augmented support vector machine."""

from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval, StrOptions

from semkb.learners.base import POSITIVE
from semkb.learners.design import Design, design_of
from semkb.learners.hinges import Demand, Hinges
from semkb.learners.svm import SupportVectorLearner, Task, without_idle_inputs
from semkb.learners.training import Training
from semkb.models.fitted import Model
from semkb.models.weighted import Kernel, Machines, as_matrix
from semkb.rules.conditions import AllOf, AtLeast, Condition, alternatives, descendants, features_in

MAX_LANDMARKS = 300
# An explanation weighs as much as a row until there are this many rows, and from there all share that weight.
_ENOUGH_ROWS = 100


@dataclass(eq=False, repr=False, kw_only=True)
class EASVMClassifier(SupportVectorLearner):
    """An SVM that should score each row as it scores the row's explanation: the features that its rule is about.

    It follows Sun and DeJong, as Holloway and Shekhar describe them. Their 2-norm form is
    `explanations="exact", C=1e4, Q=1`, and their 1-norm form `explanations="exact", norm=1, C=1000, Q=1000,
    multi_class="vote"`. See `SupportVectorLearner` for `C`, `norm`, `multi_class` and `time_limit`.

    Parameters
    ----------
    rules : RuleSet, path or KnowledgeBase, optional
    explanations : {"partial", "exact"}
        "partial" explains a row by all the rules of its class that it matches best, and a row of a class without
        rules by the features of the others. "exact" takes one rule that fires, at random, without its k-of-n.
    Q : float or "auto"
        The cost of a difference between the two scores. With "auto" it follows the rules' trust, and fades as
        rows grow.
    kernel : {"linear", "rbf", "poly"}
        The last two are exact up to `MAX_LANDMARKS` rows and explanations, and beyond that use a sample of them.
    gamma : float or "scale"
    degree : int
        As in scikit-learn's SVC. The polynomial's constant is 1.
    """

    short_name = "easvm"
    _parameter_constraints: ClassVar[dict[str, Any]] = SupportVectorLearner._parameter_constraints | {
        "explanations": [StrOptions({"partial", "exact"})],
        "Q": [Interval(Real, 0, None, closed="left"), StrOptions({"auto"})],
        "kernel": [StrOptions({"linear", "rbf", "poly"})],
        "gamma": [POSITIVE, StrOptions({"scale"})],
        "degree": [Interval(Integral, 1, 10, closed="both")],
    }

    explanations: str = "partial"
    Q: float | str = "auto"
    kernel: str = "linear"
    gamma: float | str = "scale"
    degree: int = 2

    def _learn(self, training: Training, random: np.random.RandomState) -> Model:
        design, is_partial = design_of(training, matches=False), self.explanations == "partial"
        kept, trusts = _partial(design, training) if is_partial else _exact(design, training, random)
        cost, scales = self._costs(design, training, favour=is_partial)
        plain, kernel, basis = design, None, np.zeros((0, 0))
        blank = design.matrix.mean(axis=0) if is_partial else 0.0

        def explanations(rows: np.ndarray, also: np.ndarray | bool = False) -> np.ndarray:
            inputs = np.where((kept[rows] | also)[:, plain.owners], plain.matrix[rows], blank)
            return inputs if kernel is None else kernel(inputs) @ basis

        if self.kernel != "linear" and design.inputs:
            kernel, basis = self._kernel(design.matrix, explanations(trusts > 0), scales / scales.max(), random)
            design = replace(design, matrix=kernel(design.matrix) @ basis)
            cost, scales = 10.0 if isinstance(self.C, str) else self.C, np.ones(basis.shape[1])
        fading = cost * min(1, _ENOUGH_ROWS / len(trusts))
        is_auto = isinstance(self.Q, str)
        prices = np.where(trusts > 0.01, fading * trusts, 0) if is_auto else np.where(trusts > 0, self.Q, 0.0)

        def knowledge(task: Task) -> tuple[Hinges, dict[Demand, str]]:
            rows = task.rows[prices[task.rows] > 0]
            also = _opposing(plain, training, task.signs)[training.classes[rows]] if is_partial else False
            rest = design.matrix[rows] - explanations(rows, also)
            differs = (np.abs(rest) > 1e-9).any(axis=1)
            return task.hinges.with_absolute_values(rest[differs], (prices * training.weights)[rows[differs]]), {}

        model = self._machines(design, training, cost, scales, knowledge)
        if kernel is None or not isinstance(model, Machines):
            return without_idle_inputs(model)
        machines = tuple(replace(each, weights=tuple((basis @ each.weights).tolist())) for each in model.machines)
        return replace(model, machines=machines, kernel=kernel)

    def _kernel(
        self, rows: np.ndarray, explained: np.ndarray, scales: np.ndarray, random: np.random.RandomState
    ) -> tuple[Kernel, np.ndarray]:
        """Return the kernel, and an orthonormal basis of its landmarks' span, in which the problem is linear again.

        Solving it there gives the bias directly, where the dual form leaves it unstable.
        """
        points = np.unique(np.vstack([rows, explained]), axis=0)
        points = points[np.sort(random.permutation(len(points))[:MAX_LANDMARKS])]
        gamma = 1 / (2 * (rows * scales).var(axis=0).sum() or 1) if isinstance(self.gamma, str) else self.gamma
        kernel = Kernel(self.kernel, float(gamma), self.degree, as_matrix(points * scales), tuple(scales.tolist()))  # type: ignore[arg-type]
        sizes, directions = np.linalg.eigh(kernel(points))
        is_real = sizes > 1e-9 * sizes[-1]
        return kernel, directions[:, is_real] / np.sqrt(sizes[is_real])


def _mentions(design: Design, parts: tuple[Condition, ...]) -> np.ndarray:
    mentioned = set(features_in(parts))
    return np.array([feature in mentioned for feature in design.features], dtype=bool)


def _opposing(design: Design, training: Training, signs: np.ndarray) -> np.ndarray:
    """For each class, mark the features that explain the classes on the machine's other side."""
    bodies = [tuple(rule.body for rule in training.rules if rule.head == label) for label in training.labels]
    every = tuple(rule.body for rule in training.rules)
    # Being of a class without rules is explained by failing the others' rules.
    own = np.array([_mentions(design, each or every) for each in bodies])
    return np.array([own[signs == -sign].any(axis=0) for sign in signs])


def _partial(design: Design, training: Training) -> tuple[np.ndarray, np.ndarray]:
    """For each row, return the features that explain it, and their trust: the rule's trust times the row's match."""
    n_rows = len(training.classes)
    kept, best, trusts = np.zeros((n_rows, len(design.features)), dtype=bool), np.zeros(n_rows), np.zeros(n_rows)
    for rule, trust in training.advice.reliance.items():
        has_label = training.classes == training.labels.index(rule.head)
        for parts in alternatives(rule.body):
            match = training.evaluator.match(AllOf(parts)) * has_label
            kept[match > best] = False
            explained = (match >= best) & (match > 0)
            kept[explained] |= _mentions(design, parts)
            trusts[explained], best = trust * match[explained], np.maximum(best, match)
    if training.rules:
        without = ~np.isin(training.classes, [training.labels.index(rule.head) for rule in training.rules])
        kept[without] = _mentions(design, tuple(rule.body for rule in training.rules))
        trusts[without] = min(training.advice.reliance.values())
    return kept, trusts


def _exact(design: Design, training: Training, random: np.random.RandomState) -> tuple[np.ndarray, np.ndarray]:
    n_rows = len(training.classes)
    kept, draws = np.zeros((n_rows, len(design.features)), dtype=bool), np.zeros(n_rows)
    for rule in (rule for rule in training.rules if not rule.necessary):
        has_label = training.classes == training.labels.index(rule.head)
        for parts in alternatives(rule.body):
            parts = tuple(part for part in parts if not any(isinstance(each, AtLeast) for each in descendants([part])))
            is_explained = training.evaluator.fires(AllOf(parts)) & has_label & bool(parts)
            drawn = np.where(is_explained, 1 + random.rand(n_rows), 0)
            kept[drawn > draws], draws = _mentions(design, parts), np.maximum(draws, drawn)
    return kept, (draws > 0).astype(float)

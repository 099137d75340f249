"""While training rows are few, adds rows made up from trusted rules.

A rule's conditions are not equally telling: a rare one says more than a common one. Naive Bayes weighs each,
expecting it to be commoner in its rule's class than elsewhere, and labels mixtures of the training rows. These get
more weight the better it predicts left-out training rows, compared with a linear model of all the features.
"""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from semkb.learners.design import design_of, relevance
from semkb.learners.training import Training
from semkb.models.weighted import input_matrix
from semkb.rules import conditions
from semkb.rules.conditions import AllOf, AnyOf, AtLeast, Condition, Holds, Not, alternatives, any_of, features_in
from semkb.rules.truth import Evaluator

_ENOUGH_ROWS = 1000
_MADE_ROWS = 1200
# In training rows: the weight of all made-up rows together, and of the expectation about a condition.
_WEIGHT, _FIRMNESS = 200, 5
# The log odds by which a trusted rule's condition is expected to be commoner in its class.
_LIFT = 2.5
_FROM_OWN_CLASS = 0.7
# Each rule starts out as if so many rows had contradicted it.
_DOUBT = 0.05


def with_made_up_rows(training: Training, random: np.random.RandomState) -> Training:
    """Append the made-up rows, unless no rule is trusted or the rules predict too badly."""
    n_real = len(training.classes) - training.n_virtual
    if max(training.advice.rules.values(), default=0) < 0.5 or n_real >= _ENOUGH_ROWS:
        return training
    bayes, classes = _NaiveBayes(training, n_real), training.classes[:n_real]
    linear = relevance(design_of(training, matches=True), training).left_out[:n_real]
    left_out = bayes.scores(bayes.passes, bayes.fired, leave_out=True).argmax(axis=1)
    gains = (left_out == classes).astype(float) - (linear == classes)
    confidence = expit(2 * gains.sum() / np.sqrt(np.abs(gains).sum() + 1) + 1.5) * (1 - n_real / _ENOUGH_ROWS)
    if confidence < 0.2:
        return training

    kinds, mentioned = random.choice(classes, _MADE_ROWS), set(features_in(bayes.conditions))
    order, sizes = np.argsort(classes, kind="stable"), np.bincount(classes)
    made = {}
    for feature, column in training.values.items():
        alike = order[(np.cumsum(sizes) - sizes)[kinds] + random.randint(sizes[kinds])]
        is_in_rules = feature in mentioned or feature in training.advice.heads
        is_alike = random.rand(_MADE_ROWS) < (_FROM_OWN_CLASS if is_in_rules else 0)
        made[feature] = column[np.where(is_alike, alike, random.randint(n_real, size=_MADE_ROWS))]
    made_classes = bayes.scores(*bayes.evidence(Evaluator(made, _MADE_ROWS))).argmax(axis=1)
    class_weights = np.bincount(training.classes, training.weights) / np.bincount(training.classes)
    return replace(
        training,
        values={feature: np.concatenate([column, made[feature]]) for feature, column in training.values.items()},
        classes=np.append(training.classes, made_classes),
        weights=np.append(training.weights, class_weights[made_classes] * confidence * _WEIGHT / _MADE_ROWS),
        n_virtual=training.n_virtual + _MADE_ROWS,
        n_from_rules=_MADE_ROWS,
    )


def _expected(condition: Condition) -> dict[Condition, float]:
    """Return the tests that a condition consists of, each with the share of its cases that need it."""
    if isinstance(condition, Holds):
        return _expected(condition.body)
    is_set = isinstance(condition, AnyOf) and max(map(len, alternatives(condition)), default=1) == 1
    if is_set or not isinstance(condition, AllOf | AnyOf | AtLeast):
        return {condition: 1.0}
    shares = defaultdict[Condition, float](float)
    for part in condition.parts:
        for test, share in _expected(part).items():
            shares[test] += share * conditions.needed(condition) / len(condition.parts)
    return {test: min(share, 1.0) for test, share in shares.items()}


class _NaiveBayes:
    def __init__(self, training: Training, n_real: int) -> None:
        lifts: dict[tuple[int, Condition], float] = {}
        for position, label in enumerate(training.labels):
            own = {rule: trust for rule, trust in training.advice.rules.items() if rule.head == label}
            bodies = [any_of(rule.body for rule in own if not rule.necessary), *(r.body for r in own if r.necessary)]
            for test, share in (pair for body in bodies if body != AnyOf(()) for pair in _expected(body).items()):
                lifts[position, test] = max(_LIFT * share * max(own.values()), lifts.get((position, test), 0))
        self.conditions, self.lifts = [test for _, test in lifts], np.array(list(lifts.values()))
        # Thresholds on one number say much the same, so they share one vote. With two classes, both share it.
        keys = [(at if len(training.labels) > 2 else 0, tuple(features_in([test]))) for at, test in lifts]
        twins = Counter(key for key in keys if len(key[1]) == 1 and key[1][0].kind != "category")
        self.votes = np.eye(len(training.labels))[[at for at, _ in lifts]] / [[max(twins[key], 1)] for key in keys]
        rules = training.advice.rules
        self.verdicts = [Not(rule.body) if rule.necessary else rule.body for rule in rules]
        heads = np.array([training.labels.index(rule.head) for rule in rules])
        is_against = np.array([rule.necessary for rule in rules])
        self.agrees = (training.classes[:n_real, None] == heads) != is_against
        self.pulls = np.eye(len(training.labels))[heads] * (np.where(is_against, -1, 1) * list(rules.values()))[:, None]
        self.passes, self.fired = (each[:n_real] for each in self.evidence(training.evaluator))
        self.own = training.classes[:n_real, None] == [at for at, _ in lifts]
        self.base = np.log(training.masses[:n_real].sum(axis=0) + 1e-9)

    def evidence(self, evaluator: Evaluator) -> tuple[np.ndarray, np.ndarray]:
        """Return which conditions hold in each row, and which sufficient rules fire and necessary ones are broken."""
        return input_matrix(self.conditions, evaluator), input_matrix(self.verdicts, evaluator)

    def scores(self, passes: np.ndarray, fired: np.ndarray, leave_out: bool = False) -> np.ndarray:
        """Return each class's log odds. With `leave_out`, these are the training rows, and none counts for itself."""

        def total(counts: np.ndarray) -> np.ndarray:
            return counts.sum(axis=0) - (counts if leave_out else 0)

        outside = (total(np.where(self.own, 0, self.passes)) + 0.8) / (total(~self.own) + 2)
        expected = expit(logit(outside) + self.lifts)
        inside = (total(np.where(self.own, self.passes, 0)) + _FIRMNESS * expected) / (total(self.own) + _FIRMNESS)
        odds = np.log(np.where(passes, inside / outside, (1 - inside) / (1 - outside))) @ self.votes + self.base
        # A whole rule says more than the sum of its conditions, for as long as no row contradicts it.
        right, wrong = total(np.where(self.agrees, self.fired, 0)), total(np.where(self.agrees, 0, self.fired))
        return odds + np.where(fired, np.maximum(np.log((right + 1) / (wrong + _DOUBT)) - 1, 0), 0) @ self.pulls

"""Ordered rules, learned by separate-and-conquer."""

import numpy as np

from semkb.learners.readable import ReadableClassifier
from semkb.learners.training import Training, largest_within, sizes_up_to
from semkb.models.fitted import Model, Outcome, RuleList
from semkb.rules.conditions import Rule, conjunction

_LONGEST_RULE = 4
_CLASSES_TRIED = 3
# The share of the rows that a rule's precision is smoothed with: more gives broader rules.
_CAUTION = 0.1


def grow_rule_list(training: Training, rows: np.ndarray, max_tests: int) -> list[Model]:
    candidates = training.candidates
    prior = np.array(training.outcome(rows).probabilities)
    rules: list[Rule] = []
    outcomes: list[Outcome] = []
    models = [RuleList((), (training.outcome(rows),))]
    budget, smoothing = max_tests if len(candidates) else 0, max(1.0, _CAUTION * len(rows))
    while budget > 0 and len(np.unique(training.classes[rows])) > 1:
        tests, covered = _best_rule(training, rows, smoothing, min(budget, _LONGEST_RULE))
        if not tests:
            break
        outcomes.append(training.outcome(covered, prior))
        rules.append(Rule(outcomes[-1].label, conjunction(tuple(map(candidates.condition, tests)))))
        rows, budget = np.setdiff1d(rows, covered, assume_unique=True), budget - len(tests)
        models.append(RuleList(tuple(rules), (*outcomes, training.outcome(rows, prior))))
    return largest_within(models, sizes_up_to(max_tests))


def _best_rule(training: Training, rows: np.ndarray, smoothing: float, longest: int) -> tuple[list[int], np.ndarray]:
    """Return the tests of the rule that lifts its class's precision most, and the rows that it covers."""
    candidates = training.candidates
    totals = training.masses[rows].sum(axis=0)
    shares = totals / totals.sum()

    def merits(right: np.ndarray, covered: np.ndarray, share: np.ndarray) -> np.ndarray:
        # The m-estimate, with a test's cost counted as rows that it got wrong.
        charged = right - (candidates.cost + candidates.handicap) / 2
        return np.round((charged + smoothing * share) / (covered + smoothing), 9)

    sums = candidates.on(rows).sums(training.masses[rows])
    first = merits(sums, sums.sum(axis=0), shares[:, None])
    lifts = (first.max(axis=1) - shares) / (1 - shares)
    best: tuple[float, list[int], np.ndarray] = (0.0, [], rows)
    for head in np.argsort(-lifts, kind="stable")[:_CLASSES_TRIED]:
        tests: list[int] = []
        covered, merit, scores = rows, shares[head], first[head]
        while scores.max() > merit + 1e-9:
            tests.append(int(scores.argmax()))
            covered = covered[candidates.passes(tests[-1], covered)]
            weights = training.weights[covered]
            right = np.where(training.classes[covered] == head, weights, 0)
            merit = (right.sum() + smoothing * shares[head]) / (weights.sum() + smoothing)
            if len(tests) == longest or (training.classes[covered] == head).all():
                break
            hits, passing = candidates.on(covered).sums(np.column_stack([right, weights]))
            scores = merits(hits, passing, shares[head])
            # One more test must put right more than a row or so.
            scores -= 1 / (weights.sum() + smoothing)
        lift = (merit - shares[head]) / (1 - shares[head])
        if lift > best[0]:
            best = lift, tests, covered
    return best[1:]


class RuleListClassifier(ReadableClassifier):
    """An ordered list of rules with a default. See `ReadableClassifier` for the parameters and attributes.

    Each rule is the conjunction with the best m-estimate of precision on the rows that no earlier rule covers.
    """

    short_name = "rules"
    _growers = (grow_rule_list,)

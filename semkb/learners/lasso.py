"""Sparse multinomial logistic regression over all candidate tests, along a path of penalties."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from semkb.learners.training import Training

_PENALTY_STEP = 0.8
_LEAST_PENALTY = 0.02
# The ridge is a share of the penalty. It is larger on few rows, which cannot tell similar tests apart.
_RIDGE, _FEW_ROWS = 0.3, 200
# A weight's price falls as it grows, so that strong tests are not held back and need no near copies beside them.
_RELIEF = 1.0
# The last fit starts from this many times the tests that it may keep, since the first to enter are not the best few.
_SURPLUS = 1.5
# The penalty that keeps a fit small would also keep its weights small. The chosen tests are refitted with no more.
_MOST_REFIT_PENALTY = 5.0
_HANDICAP = 2.0
_NEW_TESTS = 15
_MOST_ROWS = 20_000
_MOST_ITERATIONS = 300
_TOLERANCE = 0.02


@dataclass(frozen=True)
class Fit:
    """The chosen tests, a weight per test and class, and a base per class, in log odds."""

    tests: np.ndarray
    weights: np.ndarray
    base: np.ndarray
    penalty: float = np.inf


def log_loss(scores: np.ndarray, masses: np.ndarray) -> float:
    scores = scores - scores.max(axis=1, keepdims=True)
    return float((masses * (np.log(np.exp(scores).sum(axis=1, keepdims=True)) - scores)).sum())


def lasso_path(training: Training, rows: np.ndarray, sizes: Sequence[int]) -> list[Fit]:
    """Return for each size the least penalised fit with no more tests, and last a fit that fills the largest size.

    The penalty is a group lasso, a group being one test's weights for all classes. Each step solves it on
    the tests in use and those that the gradient pulls at hardest.
    """
    candidates, n_classes = training.candidates, len(training.labels)
    fit = Fit(np.zeros(0, dtype=int), np.zeros((0, n_classes)), np.log(training.outcome(rows).probabilities))
    if not len(candidates) or not max(sizes) or n_classes < 2:
        return [fit] * (len(sizes) + 1)
    rows, masses = _thinned(training, rows)
    on_rows, row_weights = candidates.on(rows), masses.sum(axis=1, keepdims=True)
    share = on_rows.sums(row_weights)[0] / row_weights.sum()
    spread = np.maximum(4 * share * (1 - share), 1e-12)
    prices = np.where(candidates.primary & (spread > 1e-9), spread**0.25 * (1 + candidates.cost / 10), np.inf)
    prices *= 1 + _HANDICAP * candidates.handicap / np.sqrt(len(rows))

    def pulls_at(residuals: np.ndarray) -> np.ndarray:
        return np.round(np.sqrt((on_rows.sums(residuals) ** 2).sum(axis=0)) / prices, 7)

    pulls = pulls_at(masses - row_weights * np.exp(fit.base))
    penalty, least = pulls.max(), max(pulls.max() * _LEAST_PENALTY, 0.05)
    path, passes = [fit], np.zeros((len(rows), 0))
    while len(fit.tests) <= max(sizes) * _SURPLUS and penalty > least:
        penalty *= _PENALTY_STEP
        new = _newcomers(np.where(pulls > penalty, pulls, 0), training, rows, passes)
        tests, passes = np.append(fit.tests, list(new)).astype(int), np.column_stack([passes, *new.values()])
        start = np.vstack([fit.weights, np.zeros((len(new), n_classes))])
        penalties = penalty * prices[tests] / (1 + _RELIEF * np.linalg.norm(start, axis=1))
        if len(tests):
            weights, base, residuals = solve(passes, masses, start, fit.base, penalties, _ridge(penalty, masses))
            used = weights.any(axis=1)
            fit, passes = Fit(tests[used], weights[used], base, penalty), passes[:, used]
            path.append(fit)
            pulls = pulls_at(residuals)
            pulls[fit.tests] = 0
    *fits, beyond = (
        next(fit for fit in reversed(path) if len(fit.tests) <= size) for size in (*sizes, max(sizes) * _SURPLUS)
    )
    return [*fits, _cut_down(beyond, max(sizes), candidates.matrix(beyond.tests, rows), masses, prices[beyond.tests])]


def _ridge(penalty: float, masses: np.ndarray) -> float:
    return penalty * _RIDGE * (1 + _FEW_ROWS / max(len(masses), _FEW_ROWS / 2))


def _cut_down(fit: Fit, size: int, passes: np.ndarray, masses: np.ndarray, prices: np.ndarray) -> Fit:
    """Refit, and drop the tests with the least Wald statistic, until at most `size` are left."""
    tests, weights, base, penalty = fit.tests, fit.weights, fit.base, min(fit.penalty, _MOST_REFIT_PENALTY)
    while len(tests):
        penalties = penalty * prices / (1 + _RELIEF * np.linalg.norm(weights, axis=1))
        weights, base, residuals = solve(passes, masses, weights, base, penalties, _ridge(penalty, masses))
        if len(tests) <= size:
            break
        design = np.column_stack([passes, np.ones(len(passes))])
        curvature = (design.T * (np.abs(residuals).sum(axis=1) / 2 + 0.02)) @ design
        curvature += np.diag(np.append(np.full(len(tests), _ridge(penalty, masses)), 0))
        worth = np.round((weights**2).sum(axis=1) / np.diag(np.linalg.inv(curvature))[:-1] / prices, 7)
        kept = np.sort(np.argsort(-worth, kind="stable")[: size + (len(tests) - size) // 3])
        tests, weights, passes, prices = tests[kept], weights[kept], passes[:, kept], prices[kept]
    return Fit(tests, weights, base, penalty)


def _thinned(training: Training, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and their masses. Beyond `_MOST_ROWS`, large classes are sampled, and their rows weigh more."""
    classes = training.classes[rows]
    if len(rows) <= _MOST_ROWS:
        return rows, training.masses[rows]
    sizes = np.bincount(classes)
    chances = np.minimum(_MOST_ROWS / len(sizes) / sizes[classes], 1)
    kept = np.random.RandomState(0).rand(len(rows)) < chances
    return rows[kept], training.masses[rows[kept]] / chances[kept, None]


def _newcomers(pulls: np.ndarray, training: Training, rows: np.ndarray, passes: np.ndarray) -> dict[int, np.ndarray]:
    """Return the tests with the largest gradients, and their columns: one per feature, none equal to another."""
    wanted = np.flatnonzero(pulls)
    wanted = wanted[np.argsort(-pulls[wanted], kind="stable")]
    wanted = wanted[np.sort(np.unique(training.candidates.features[wanted], return_index=True)[1])]
    seen = {(column != column[0]).tobytes() for column in passes.T}
    new: dict[int, np.ndarray] = {}
    for test in wanted[: 4 * _NEW_TESTS].tolist():
        column = training.candidates.passes(test, rows)
        if (split := (column != column[0]).tobytes()) not in seen:
            seen.add(split)
            new[test] = column
            if len(new) == _NEW_TESTS:
                break
    return new


def solve(
    passes: np.ndarray,
    masses: np.ndarray,
    weights: np.ndarray,
    base: np.ndarray,
    penalties: np.ndarray,
    ridge: float,
    tolerance: float = _TOLERANCE,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Minimise log loss + sum(penalty * |weights of a test|) + ridge / 2 * |weights|^2, from the given start.

    Return the weights, the base and the residuals. The method is accelerated proximal gradient descent on
    standardised tests, with a step that grows where the curvature is low, as it is near a good fit.
    """
    row_weights, masses = masses.sum(axis=1), masses.T.copy()
    means = row_weights @ passes / row_weights.sum()
    design = np.column_stack([passes - means, np.ones(len(passes))])
    scale = np.sqrt(np.maximum(row_weights @ design**2, 1e-12))
    design /= scale
    transposed = design.T.copy()
    shrink, stiffness = np.append(penalties, 0) / scale, np.append(np.full(len(means), ridge), 0) / scale**2
    close_enough = tolerance * shrink[:-1].mean()
    step = safe_step = 2 / np.linalg.eigvalsh((transposed * row_weights) @ design)[-1]

    def descent(point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = point @ transposed
        odds = np.exp(scores - scores.max(axis=0))
        residuals = masses - odds * (row_weights / odds.sum(axis=0))
        return residuals @ design, residuals

    ahead = current = np.vstack([weights, base + means @ weights]).T * scale
    momentum, (slope, residuals) = 1.0, descent(ahead)
    for _ in range(_MOST_ITERATIONS):
        moved = ahead + step * slope
        norms = np.sqrt((moved * moved).sum(axis=0)) + 1e-300
        moved *= np.maximum(1 - step * shrink / norms, 0) / (1 + step * stiffness)
        change, gained, current = moved - ahead, moved - current, moved
        if np.abs(change).max() < close_enough * step:
            break
        momentum = 1.0 if np.vdot(change, gained) < 0 else momentum
        following = (1 + (1 + 4 * momentum**2) ** 0.5) / 2
        leap = change + (momentum - 1) / following * gained
        ahead, momentum, previous = ahead + leap, following, slope
        slope, residuals = descent(ahead)
        turn = previous - slope
        step = max(safe_step, min(step * 1.15, 0.8 * np.vdot(turn, leap) / (np.vdot(turn, turn) + 1e-300)))
    solved = (current / scale).T
    return solved[:-1], solved[-1] - means @ solved[:-1], residuals.T.copy()

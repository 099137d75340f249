"""Sparse multinomial logistic regression over all candidate tests, along a path of penalties."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from semkb.learners.training import Training

P = dict(ratio=0.8, ridge=0.1, concave=0.0, cost=0.1, std=0.5, floor=0.003, rank=0.0)
_NEW_TESTS = 15


@dataclass(frozen=True)
class Fit:
    """The chosen tests, a weight per test and class, and a base per class, in log odds."""

    tests: np.ndarray
    weights: np.ndarray
    base: np.ndarray


def log_loss(scores: np.ndarray, masses: np.ndarray) -> float:
    scores = scores - scores.max(axis=1, keepdims=True)
    return float((masses * (np.log(np.exp(scores).sum(axis=1, keepdims=True)) - scores)).sum())


def lasso_path(training: Training, rows: np.ndarray, sizes: Sequence[int]) -> list[Fit]:
    """For each size, the least penalised fit that has no more tests.

    The penalty is a group lasso, a group being one test's weights for all classes. Each step solves it on
    the tests in use and those that the gradient says want in most.
    """
    candidates, masses = training.candidates, training.masses[rows]
    weights = masses.sum(axis=1)
    fit = Fit(np.zeros(0, dtype=int), np.zeros((0, masses.shape[1])), np.log(training.outcome(rows).probabilities))
    path = [fit]
    if len(candidates) and max(sizes) and masses.shape[1] > 1:
        on_rows = candidates.on(rows)
        share = np.clip(on_rows.sums(weights[:, None])[0] / weights.sum(), 0, 1)
        spread = 4 * share * (1 - share)
        prices = np.where(candidates.primary & (spread > 1e-9), np.maximum(spread, 1e-9) ** (P["std"] / 2), np.inf)
        prices *= 1 + P["cost"] * candidates.cost
        residuals = masses - weights[:, None] * np.exp(fit.base)
        penalty, least = np.inf, 0.0
        passes = np.zeros((len(rows), 0))
        while len(fit.tests) <= max(sizes) * 1.2 and penalty > least:
            pulls = np.round(np.sqrt((on_rows.sums(residuals) ** 2).sum(axis=0)) / prices, 7)
            if penalty == np.inf:
                penalty = pulls.max()
                least = max(penalty * P["floor"], 0.05)
            ratio = P["ratio"] ** (1 if len(fit.tests) < 0.6 * max(sizes) else 0.5)
            penalty *= ratio
            pulls[fit.tests] = 0
            new = _strongest(pulls, penalty, candidates.features, training, rows, passes)
            tests = np.append(fit.tests, [test for test, _ in new]).astype(int)
            passes = np.column_stack([passes, *(column for _, column in new)])
            start = np.vstack([fit.weights, np.zeros((len(new), masses.shape[1]))])
            relief = 1 / (1 + P["concave"] * np.sqrt((start**2).sum(axis=1)))
            solved, base, residuals = _solve(passes, masses, start, fit.base, penalty * prices[tests] * relief, penalty * P["ridge"])
            used = solved.any(axis=1)
            fit, passes = Fit(tests[used], solved[used], base), passes[:, used]
            path.append(fit)
    return [next(fit for fit in reversed(path) if len(fit.tests) <= size) for size in sizes]


def _strongest(pulls, penalty, features, training, rows, passes):
    wanted = np.flatnonzero(pulls > penalty)
    wanted = wanted[np.argsort(-pulls[wanted], kind="stable")]
    wanted = wanted[np.sort(np.unique(features[wanted], return_index=True)[1])]
    seen = {(column != column[0]).tobytes() for column in passes.T}
    new = []
    for test in wanted[: 4 * _NEW_TESTS]:
        column = training.candidates.passes(test, rows)
        if (key := (column != column[0]).tobytes()) not in seen:
            seen.add(key)
            new.append((test, column))
            if len(new) == _NEW_TESTS:
                break
    return new


def _solve(passes, masses, weights, base, penalties, ridge):
    """Accelerated proximal gradient descent, on centred tests so that the base does not slow it down."""
    row_weights = masses.sum(axis=1)
    means = row_weights @ passes / row_weights.sum()
    design = np.column_stack([passes - means, np.ones(len(passes))])
    scale = np.sqrt(np.maximum(row_weights @ design**2, 1e-12))
    design /= scale
    design_t = np.ascontiguousarray(design.T)
    current = (np.vstack([weights, base + means @ weights]) * scale[:, None]).T
    step = 2 / np.linalg.eigvalsh((design_t * row_weights) @ design)[-1]
    shrink = np.append(penalties, 0) / scale * step
    damp = 1 / (1 + step * np.append(np.full(len(means), ridge), 0) / scale**2)
    masses_t = masses.T.copy()
    ahead, momentum = current, 1.0
    for _ in range(300):
        scores = ahead @ design_t
        odds = np.exp(scores - scores.max(axis=0))
        residuals = masses_t - odds * (row_weights / odds.sum(axis=0))
        moved = ahead + step * (residuals @ design)
        norms = np.sqrt((moved * moved).sum(axis=0)) + 1e-300
        moved *= np.maximum(1 - shrink / norms, 0) * damp
        if np.abs(moved - ahead).max() < 0.01 * shrink[:-1].mean() if len(means) else True:
            current = moved
            break
        if np.vdot(ahead - moved, moved - current) > 0:
            momentum = 1.0
        following = (1 + (1 + 4 * momentum**2) ** 0.5) / 2
        ahead = moved + (momentum - 1) / following * (moved - current)
        current, momentum = moved, following
    solved = current.T / scale[:, None]
    return solved[:-1], solved[-1] - means @ solved[:-1], np.ascontiguousarray(residuals.T)

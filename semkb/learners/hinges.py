"""Solves the problem behind every support vector machine here: a norm, plus hinges, plus regions.

At the optimum most hinges are clearly on or clearly off. A quick smooth solution says which, and only the
doubtful ones get a variable; each of the two other groups is one hinge of its sum, which is a lower bound. Hinges
that turn out to be misplaced join the doubtful ones until that bound is met.
"""

import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import block_diag, csr_array, eye_array, vstack

from semkb.errors import SolverError
from semkb.learners.regions import Region

_MISPLACED = 1e-5
_GAP = 1e-4
_FEWEST_DOUBTFUL = 150
_WIDTHS = (1.0, 0.2, 0.04)


@dataclass(frozen=True)
class Hinges:
    """The cost `costs @ max(0, margins - rows @ weights - signs * bias) + slope @ weights`."""

    rows: np.ndarray
    signs: np.ndarray
    margins: np.ndarray
    costs: np.ndarray
    slope: np.ndarray

    def with_absolute_values(self, rows: np.ndarray, costs: np.ndarray) -> Hinges:
        """Add the cost `costs @ abs(rows @ weights)`, using that `abs(x)` is `2 * max(0, -x) + x`."""
        zeros = np.zeros(len(rows))
        parts = zip((self.rows, self.signs, self.margins, self.costs), (rows, zeros, zeros, 2 * costs), strict=True)
        rows_, signs, margins, all_costs = map(np.concatenate, parts)
        return Hinges(rows_, signs, margins, all_costs, self.slope + costs @ rows)

    def shortfalls(self, weights: np.ndarray, bias: float) -> np.ndarray:
        return self.margins - self.rows @ weights - self.signs * bias


@dataclass(frozen=True, eq=False)
class Demand:
    """Asks that `sign * score` is at least 1 in all of a region. Each unit of shortfall costs `cost`.

    With `typical`, the inputs that the rule does not mention have these values. Without it they are free, and
    the dual constraints have slack too, as Fung, Mangasarian and Shavlik have it.
    """

    region: Region
    sign: float
    cost: float
    typical: np.ndarray | None


def solve(
    hinges: Hinges, demands: Sequence[Demand], norm: int, scales: np.ndarray, deadline: float
) -> tuple[np.ndarray, float, list[float]]:
    """Return the weights, the bias and each demand's slack. The norm is that of `weights / scales`."""
    n_doubtful = max(_FEWEST_DOUBTFUL, round(hinges.rows.shape[1] * 0.8 + 2 * np.sqrt(len(hinges.costs))))
    doubtful, is_on = np.ones(len(hinges.costs), dtype=bool), np.zeros(len(hinges.costs), dtype=bool)
    if len(doubtful) > 1.5 * n_doubtful:
        shortfalls = hinges.shortfalls(*_smooth_solution(hinges, norm, scales))
        doubtful[np.argsort(np.abs(shortfalls), kind="stable")[n_doubtful:]], is_on = False, shortfalls > 0
    while True:
        weights, bias, slacks, bound = _exact(hinges, doubtful, is_on, demands, norm, scales, deadline)
        errors = np.where(doubtful, -np.inf, np.where(is_on, -1, 1) * hinges.shortfalls(weights, bias))
        misplaced = np.flatnonzero(errors > _MISPLACED)
        if hinges.costs[misplaced] @ errors[misplaced] <= _GAP * max(bound, 0):
            return weights, bias, slacks
        n_more = min(len(misplaced) + n_doubtful // 5, max(n_doubtful, doubtful.sum()))
        doubtful[np.argsort(-errors, kind="stable")[:n_more]] = True


def _smooth_solution(hinges: Hinges, norm: int, scales: np.ndarray) -> tuple[np.ndarray, float]:
    """Approximate the weights and bias by smoothing the hinges, less in each round. Demands are ignored."""
    centre = (hinges.signs * hinges.costs) @ hinges.rows / (np.abs(hinges.signs) @ hinges.costs)
    rows = np.column_stack([(hinges.rows - np.outer(hinges.signs, centre)) * scales, hinges.signs])
    steps = 1 / np.sqrt(hinges.costs @ rows**2 / 20 + 1)
    rows, slope = (rows * steps).astype(np.float32), np.append(hinges.slope * scales, 0) * steps

    def cost(point: np.ndarray, width: float) -> tuple[float, np.ndarray]:
        short = hinges.margins - rows @ point.astype(np.float32)
        slopes, own = np.clip(short / width + 0.5, 0, 1), point[:-1] * steps[:-1]
        loss = hinges.costs @ np.where(slopes < 1, width * slopes**2 / 2, short)
        size = own**2 / 2 if norm == 2 else np.sqrt(own**2 + (width / 10) ** 2)
        pull = np.append((own if norm == 2 else own / size) * steps[:-1], 0)
        return loss + size.sum() + slope @ point, pull + slope - (hinges.costs * slopes).astype(np.float32) @ rows

    point = np.zeros(rows.shape[1])
    for width in _WIDTHS:
        point = minimize(cost, point, (width,), "L-BFGS-B", True, options={"maxiter": 150, "ftol": 1e-6}).x
    weights = (point * steps)[:-1] * scales
    return weights, float(point[-1] * steps[-1] - centre @ weights)


def _exact(
    hinges: Hinges,
    doubtful: np.ndarray,
    is_on: np.ndarray,
    demands: Sequence[Demand],
    norm: int,
    scales: np.ndarray,
    deadline: float,
) -> tuple[np.ndarray, float, list[float], float]:
    import cvxpy as cp

    # Absolute values are summed apart from the rows' hinges, or their slope could make the problem unbounded.
    kinds = np.where(doubtful, -1, np.where(hinges.signs == 0, 2, 0) + is_on)
    groups = [np.where(kinds == kind, hinges.costs, 0) for kind in np.unique(kinds[~doubtful])]
    shares = np.array([group / group.sum() for group in groups]).reshape(-1, len(doubtful))
    rows, signs, margins = (
        np.concatenate([a[doubtful], shares @ a]) for a in (hinges.rows, hinges.signs, hinges.margins)
    )
    costs = np.append(hinges.costs[doubtful], [group.sum() for group in groups])

    bias: Any = cp.Variable()
    shortfalls = cp.Variable(len(costs), nonneg=True)
    if norm == 2:
        unscaled: Any = cp.Variable(len(scales))
        objective = cp.sum_squares(unscaled) / 2
    else:
        up, down = (cp.Variable(len(scales), nonneg=True) for _ in range(2))
        unscaled, objective = up - down, cp.sum(up) + cp.sum(down)
    weights: Any = cp.multiply(scales, unscaled)
    objective += costs @ shortfalls + hinges.slope @ weights
    constraints = [csr_array(rows * scales) @ unscaled + signs * bias + shortfalls >= margins]
    slacks = _demanded(demands, weights, bias, constraints) if demands else None
    if slacks is not None:
        objective += np.array([demand.cost for demand in demands]) @ slacks
    problem: Any = cp.Problem(cp.Minimize(objective), constraints)
    failure = ""
    try:
        # cvxpy multiplies unbounded variables' bounds by 0.
        with warnings.catch_warnings(action="ignore", category=UserWarning), np.errstate(invalid="ignore"):
            seconds = min(max(deadline - time.monotonic(), 1e-6), 1e9)
            # More threads double Clarabel's work on problems of this size, and save no time.
            options = {"solver": cp.CLARABEL, "max_threads": 1} if norm == 2 else {"solver": cp.HIGHS}
            problem.solve(**options, time_limit=seconds)
    except cp.SolverError as error:
        failure = str(error)
    if time.monotonic() > deadline:
        raise SolverError("The solver ran out of time. Raise `time_limit`, or use fewer rows or features.")
    if failure or problem.status not in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
        raise SolverError(f"The solver failed ({failure or problem.status}). Try a smaller `C`, or the other norm.")
    found = np.where(np.abs(unscaled.value) < 1e-7, 0, weights.value)
    return found, float(bias.value), [] if slacks is None else slacks.value.clip(0).tolist(), float(problem.value)


def _demanded(demands: Sequence[Demand], weights: Any, bias: Any, constraints: list[Any]) -> Any:
    """Add the duals of "the least score in the region is at least 1" (Farkas), and return each one's slack.

    All regions are blocks of one matrix, since cvxpy takes longer over many small constraints than the solver does.
    """
    import cvxpy as cp

    n_inputs, is_free = weights.size, demands[0].typical is None
    blocks, limits, picks, mentions = [], [], [], []
    for demand in demands:
        region = demand.region
        kept = np.flatnonzero(~region.bounds | (not is_free))
        # A row for each helper variable, and for each input that is not held at its typical value.
        open_ = np.append(region.mentioned | is_free, np.ones(region.matrix.shape[1] - n_inputs, dtype=bool))
        blocks.append(region.matrix[kept][:, open_].T)
        limits.append(csr_array(region.limits[kept][None]))
        picks.append(demand.sign * eye_array(len(open_), n_inputs, format="csr")[open_])
        mentions.append(region.mentioned)
    signs, pick = np.array([demand.sign for demand in demands]), vstack(picks, format="csr")
    duals = cp.Variable(sum(block.shape[1] for block in blocks), nonneg=True)
    slacks = cp.Variable(len(demands), nonneg=True)
    excess, score = block_diag(blocks, format="csr") @ duals + pick @ weights, bias
    if not is_free:
        # One variable for the typical row's score keeps each region's constraint to the inputs that it mentions.
        typical, whole = demands[0].typical, cp.Variable()
        constraints.append(whole == typical @ weights + bias)
        score = whole - csr_array(np.array(mentions) * typical) @ weights
    constraints.append(block_diag(limits, format="csr") @ duals - cp.multiply(signs, score) + 1 <= slacks)
    has_slack = (np.diff(pick.indptr) > 0) & is_free
    if not has_slack.all():
        constraints.append(excess[~has_slack] == 0)
    if not is_free:
        return slacks
    return slacks + cp.sum(cp.reshape(cp.abs(excess[has_slack]), (len(demands), n_inputs), order="C"), axis=1)

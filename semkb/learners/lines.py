"""The weights of a scorecard: logistic regression in which each line belongs to one class and keeps its sign."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import nnls

from semkb.rules.conditions import Condition

# A weight's price falls as it grows, so that strong lines are not held back and need no near copies beside them.
_RELIEF = 0.7
_MOST_SWEEPS, _MOST_HALVINGS = 30, 10
_TOLERANCE = 0.03


@dataclass(frozen=True, eq=False)
class Line:
    """Where the condition holds, the class at `position` gains `sign * strength` in log odds.

    `passes` marks the rows where it holds. `price` scales the penalty on the strength, which is never negative.
    """

    position: int
    condition: Condition
    passes: np.ndarray
    sign: int
    price: float
    strength: float = 0.0
    worth: float = 0.0
    """The Wald statistic of the strength: about twice the log likelihood that is lost without the line."""

    @property
    def weight(self) -> float:
        return self.sign * self.strength


@dataclass(frozen=True, eq=False)
class Fit:
    """Some lines, each class's log odds where none of them holds, and the penalty that gave them."""

    lines: tuple[Line, ...]
    base: np.ndarray
    penalty: float = np.inf

    def scores(self, n_rows: int) -> np.ndarray:
        """Return the log odds, with a row for each class."""
        scores = np.repeat(self.base[:, None], n_rows, axis=1)
        for line in self.lines:
            scores[line.position] += line.weight * line.passes
        return scores

    def without(self, dropped: Iterable[Line]) -> Fit:
        """Leave lines out. The base takes over their mean effect, which is a good start for the next solution."""
        base, gone = self.base.copy(), dict.fromkeys(dropped)
        for line in gone:
            base[line.position] += line.weight * line.passes.mean()
        return Fit(tuple(line for line in self.lines if line not in gone), base, self.penalty)


def log_loss(scores: np.ndarray, masses: np.ndarray) -> float:
    """Both arrays have a row for each class. `masses` holds each row's weight under its own class."""
    scores = scores - scores.max(axis=0)
    return float(masses.sum(axis=0) @ np.log(np.exp(scores).sum(axis=0)) - np.vdot(masses, scores))


def scored_classes(n_classes: int) -> range:
    """Return the classes that get lines. Of two, the second does: what speaks against it speaks for the first."""
    return range(1 if n_classes == 2 else 0, n_classes)


def solve(start: Fit, masses: np.ndarray, ridge: float, tolerance: float = _TOLERANCE) -> tuple[Fit, np.ndarray]:
    """Minimise log loss + penalty * sum(price * strength) + ridge / 2 * sum(strength^2), from the given start.

    Return the fit, without the lines whose strength is 0, and the residuals. As in glmnet, the classes take
    turns, and each makes a Newton step while the others stand still.
    """
    (n_classes, n_rows), row_weights = masses.shape, masses.sum(axis=0)
    own: dict[int, list[Line]] = {position: [] for position in scored_classes(n_classes)}
    for line in start.lines:
        own[line.position].append(line)
    parts = {at: _ClassPart(lines, start.base[at], start.penalty, n_rows) for at, lines in own.items()}
    odds = np.exp(start.scores(n_rows))
    for _ in range(_MOST_SWEEPS):
        total, change = odds.sum(axis=0), 0.0
        for at, part in parts.items():
            others = np.maximum(total - odds[at], total * 1e-14)
            odds[at], moved = part.improve(odds[at], others, masses[at], row_weights, ridge)
            total, change = others + odds[at], max(change, moved)
        if change < tolerance:
            break
    base = np.array([parts[at].point[0] if at in parts else start.base[at] for at in range(n_classes)])
    lines = tuple(line for part in parts.values() for line in part.solved())
    return Fit(lines, base, start.penalty), masses - odds * (row_weights / odds.sum(axis=0))


class _ClassPart:
    """One class's share of the problem. `point` holds its base, and then the strengths of its lines."""

    def __init__(self, lines: list[Line], base: float, penalty: float, n_rows: int) -> None:
        self.lines = lines
        self.design = np.array([np.ones(n_rows), *(line.passes for line in lines)])
        self.design *= np.array([1, *(line.sign for line in lines)])[:, None]
        self.point = np.array([base, *(line.strength for line in lines)])
        self.penalties = np.array([0, *(penalty * line.price / (1 + _RELIEF * line.strength) for line in lines)])

    def improve(
        self, odds: np.ndarray, others: np.ndarray, masses: np.ndarray, row_weights: np.ndarray, ridge: float
    ) -> tuple[np.ndarray, float]:
        """Make a Newton step. Return the class's new odds in each row, and the largest change of the point."""
        ridges, point, totals = np.append(0, np.full(len(self.lines), ridge)), self.point, odds + others
        chances = odds / totals
        slope = self.design @ (masses - row_weights * chances) - self.penalties - ridges * point
        self.curvature = (self.design * (row_weights * chances * (1 - chances))) @ self.design.T
        self.curvature += np.diag(ridges + 1e-6)
        step = _bounded_step(self.curvature, slope, point)
        step *= min(1, 3 / max(np.abs(step).max(), 1e-300))
        for _ in range(_MOST_HALVINGS):
            shift = step @ self.design
            moved = odds * np.exp(shift)
            rise = row_weights @ np.log((moved + others) / totals) - masses @ shift
            if rise + step @ (self.penalties + ridges * (point + step / 2)) <= 1e-9:
                self.point = point + step
                return moved, float(np.abs(step).max())
            step /= 2
        return odds, 0.0

    def solved(self) -> list[Line]:
        used = np.flatnonzero(np.append(True, self.point[1:] > 1e-6))
        worths = self.point[used] ** 2 / np.diag(np.linalg.inv(self.curvature[np.ix_(used, used)]))
        found = zip(used[1:].tolist(), self.point[used[1:]].tolist(), worths[1:].tolist(), strict=True)
        return [replace(self.lines[at - 1], strength=strength, worth=worth) for at, strength, worth in found]


def _bounded_step(curvature: np.ndarray, slope: np.ndarray, point: np.ndarray) -> np.ndarray:
    """Return the step to the best point of a quadratic model at which all but the first value are 0 or more."""
    step = np.linalg.solve(curvature, slope)
    if (point + step)[1:].min(initial=0) >= 0:
        return step
    # The base follows from the strengths, which leaves a non-negative least squares problem.
    ties = curvature[0, 1:] / curvature[0, 0]
    root = np.linalg.cholesky(curvature[1:, 1:] - np.outer(ties, curvature[0, 1:]))
    rest = nnls(root.T, root.T @ (point + step)[1:])[0] - point[1:]
    return np.append(slope[0] / curvature[0, 0] - ties @ rest, rest)

"""Chooses a scorecard's lines from all candidate tests, along a path of falling penalties."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from semkb.learners.lines import Fit, Line, scored_classes, solve
from semkb.learners.training import Training

_PENALTY_STEP = 0.8
_LEAST_PENALTY = 0.02
# The ridge is a share of the penalty. It is larger on few rows, which cannot tell similar tests apart.
_RIDGE, _FEW_ROWS = 0.2, 200
# A fit starts from this many times the lines that it may keep, since the first to enter are not the best few.
_SURPLUS = 2.0
# The penalty that keeps a fit small would also keep its weights small. The chosen lines are refitted with no more.
_MOST_REFIT_PENALTY = 3.5
_HANDICAP = 2.0
# What a line against its class costs over one for it: just enough to settle a tie, and more if each class has a list.
_AGAINST = (1.01, 2.0)
_NEW_LINES, _FEWEST_NEW_LINES = 15, 4
_MOST_ROWS = 20_000
# A line must show its sign by this many standard errors, or its shares would look the same on the card.
_LEAST_EVIDENCE = 0.5


class Sample:
    """The rows that lines are fitted to. `masses` has a row for each class, with each row's weight under its own."""

    def __init__(self, training: Training, rows: np.ndarray) -> None:
        self.training, classes, masses = training, training.classes[rows], training.masses[rows]
        self.all_rows = rows
        if len(rows) > _MOST_ROWS:  # large classes are sampled, and their rows weigh more
            sizes = np.bincount(classes)
            chances = np.minimum(_MOST_ROWS / len(sizes) / sizes[classes], 1)
            kept = np.random.RandomState(0).rand(len(rows)) < chances
            rows, masses = rows[kept], masses[kept] / chances[kept, None]
        self.rows, self.masses = rows, np.ascontiguousarray(masses.T)
        self.real_rows = self.all_rows[self.all_rows < len(training.classes) - training.n_virtual]
        self.totals = np.array(training.support(self.all_rows))

    def signs(self, masses: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Return 1 where a test speaks for a class, -1 where it speaks against it, and else 0.

        Both arrays have a row for each class and a column for each test: the weight of the class's rows that pass it,
        and the number of real ones. Made-up rows may settle what the real ones leave open, but never overrule them.
        """
        weighed = leaning(masses, self.masses.sum(axis=1), _LEAST_EVIDENCE)
        counted = leaning(counts, self.totals)
        is_open = (counted == 0) & bool(self.training.n_virtual)
        return np.where((weighed == counted) | is_open, weighed, 0)

    def solved(self, start: Fit) -> tuple[Fit, np.ndarray]:
        ridge = start.penalty * _RIDGE * (1 + _FEW_ROWS / max(len(self.rows), _FEW_ROWS / 2))
        return solve(start, self.masses, ridge)


def leaning(passing: np.ndarray, totals: np.ndarray, least: float = 0) -> np.ndarray:
    """Return the sign of each test's association with each class, or 0 where it is within so many standard errors."""
    n_rows, n_passing = totals.sum(), passing.sum(axis=0)
    excess = passing * n_rows - np.outer(totals, n_passing)
    variance = np.outer(totals * (n_rows - totals), n_passing * (n_rows - n_passing)) / max(n_rows, 1)
    return np.sign(np.round(excess, 6)).astype(int) * (np.round(excess**2 - least**2 * variance, 6) >= 0)


def lasso_path(sample: Sample, sizes: Sequence[int]) -> list[Fit]:
    """Return for each size the least penalised fit with no more lines, and last one with some lines to spare.

    Each step solves the lasso on the lines in use and those that the gradient pulls at hardest.
    """
    training, masses = sample.training, sample.masses
    fit = Fit((), np.log(training.outcome(sample.all_rows).probabilities))
    if not len(training.candidates) or not max(sizes):
        return [fit] * (len(sizes) + 1)
    offer, path = _Offer(sample), [fit]
    pulls = offer.pulls(masses - np.outer(np.exp(fit.base), masses.sum(axis=0)))
    penalty, least = pulls.max(), max(pulls.max() * _LEAST_PENALTY / (len(masses) - 1), 0.035)
    while len(fit.lines) <= max(sizes) * _SURPLUS and penalty > least:
        penalty *= _PENALTY_STEP
        if lines := (*fit.lines, *offer.newcomers(np.where(pulls > penalty, pulls, 0), fit)):
            fit, residuals = sample.solved(Fit(lines, fit.base, penalty))
            path.append(fit)
            pulls = offer.pulls(residuals)

    def within(size: float) -> Fit:
        return next(fit for fit in reversed(path) if len(fit.lines) <= size)

    # With many classes, one step of the path may add more lines than there is room for.
    most = max(sizes)
    enough = next((fit for fit in path if len(fit.lines) >= most), path[-1])
    beyond = max(within(most * _SURPLUS), enough, key=lambda fit: len(fit.lines))
    relaxed = replace(beyond, penalty=min(beyond.penalty, _MOST_REFIT_PENALTY))
    return [*map(within, sizes), sample.solved(relaxed)[0]]


def cut_down(fit: Fit, size: int, sample: Sample) -> Fit:
    """Drop the lines that are worth the least, and refit, until at most `size` are left."""
    while len(fit.lines) > size:
        ranked = sorted(fit.lines, key=lambda line: -round(line.worth / line.price, 7))
        fit = sample.solved(fit.without(ranked[size + (len(ranked) - size) // 2 :]))[0]
    return fit


class _Offer:
    """The line that each test could be for each class. Arrays have a row per class and a column per test."""

    def __init__(self, sample: Sample) -> None:
        training, candidates, masses = sample.training, sample.training.candidates, sample.masses
        self._candidates, self._rows, self._on_rows = candidates, sample.rows, candidates.on(sample.rows)
        passing = counts = self._on_rows.sums(masses.T)
        if len(sample.real_rows) != len(sample.rows) or np.ptp(training.weights):
            counts = candidates.on(sample.real_rows).sums(training.one_hot[sample.real_rows])
        self._signs = sample.signs(passing, counts)
        share = passing.sum(axis=0) / masses.sum()
        prices = np.maximum(4 * share * (1 - share), 1e-12) ** 0.25 * (1 + candidates.cost / 10)
        prices *= 1 + _HANDICAP * candidates.handicap / np.sqrt(len(sample.rows))
        against = np.where(candidates.primary, 1.0, np.inf)
        in_favour = against if len(masses) == 2 else np.where(candidates.affirms, 1.0, np.inf)
        self._prices = prices * np.where(self._signs > 0, in_favour, against * _AGAINST[len(masses) > 2])
        self._prices[: scored_classes(len(masses)).start] = np.inf

    def pulls(self, residuals: np.ndarray) -> np.ndarray:
        return np.round(self._on_rows.sums(residuals.T) * self._signs / self._prices, 7)

    def newcomers(self, pulls: np.ndarray, fit: Fit) -> list[Line]:
        """Return each class's lines with the largest pulls: one per feature, and none that splits the rows alike."""
        candidates, found = self._candidates, []
        seen = {(line.position, (line.passes != line.passes[0]).tobytes()) for line in fit.lines}
        most = max(_NEW_LINES // len(scored_classes(len(pulls))), _FEWEST_NEW_LINES)
        for position in np.flatnonzero(pulls.any(axis=1)).tolist():
            wanted, new = np.flatnonzero(pulls[position]), list[Line]()
            wanted = wanted[np.argsort(-pulls[position, wanted], kind="stable")]
            features = set[int]()
            for test in wanted.tolist():
                if candidates.features[test] in features:
                    continue
                passes = candidates.passes(test, self._rows)
                if (split := (position, (passes != passes[0]).tobytes())) not in seen:
                    seen.add(split)
                    features.add(candidates.features[test])
                    sign, price = int(self._signs[position, test]), float(self._prices[position, test])
                    new.append(Line(position, candidates.condition(test), passes, sign, price))
                    if len(new) == most:
                        break
            found += new
        return found

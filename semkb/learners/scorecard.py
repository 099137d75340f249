"""Scorecards: for each class a few lines, worth small whole numbers of points."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from itertools import combinations

import numpy as np

from semkb.features.paths.feature import PathFeature
from semkb.features.paths.has import flattened
from semkb.features.paths.steps import route_of
from semkb.learners.bands import in_bands, with_equal_bands_joined
from semkb.learners.lasso import Sample, cut_down, lasso_path, leaning
from semkb.learners.lines import Fit, Line, log_loss
from semkb.learners.readable import ReadableClassifier
from semkb.learners.training import Training, sizes_up_to
from semkb.models.fitted import Item, Model, Scorecard
from semkb.rules.conditions import Compare, Condition

MOST_POINTS = 10
# What the strongest line is worth, in points. Above the most that a line may have, the strongest few are cut back.
_SCALES = (3, 5, 10, 12, 15)
_LOSS_FROM_ROUNDING = 0.01
# The Wald statistic that each of two lines needs, if one implies the other: 5% in a chi-squared test.
_ADDS_SOMETHING = 3.84
# Two lines that differ on no more than this share of the rows where either holds say the same.

_ALIKE = 0.1


def grow_scorecard(training: Training, rows: np.ndarray, max_tests: int) -> list[Model]:
    sample = Sample(training, rows)
    fits = lasso_path(sample, sizes_up_to(max_tests))
    cards = {fit: _in_points(_tidied(fit, sample, max_tests), sample) for fit in dict.fromkeys(fits)}
    return [cards[fit] for fit in fits]


def _tidied(fit: Fit, sample: Sample, max_tests: int) -> Fit:
    """Drop the lines that only repeat a wider or narrower one, and make bands of the thresholds on one quantity."""
    while idle := _idle_beside_relatives(fit, sample):
        fit = sample.solved(fit.without(idle))[0]
    fit = cut_down(fit, max_tests, sample)
    return cut_down(sample.solved(banded)[0], max_tests, sample) if (banded := in_bands(fit, sample)) else fit


def _idle_beside_relatives(fit: Fit, sample: Sample) -> list[Line]:
    """Of two lines of a class about one path or quantity, return one that adds too little to the other."""
    relatives, is_real = defaultdict[Hashable, list[Line]](list), np.isin(sample.rows, sample.real_rows)
    for line in sorted(fit.lines, key=lambda line: round(line.worth, 7)):
        match line.condition:
            case Compare(PathFeature(steps)):
                relatives[line.position, route_of(flattened(steps) if steps else ())].append(line)
            case Compare(feature, ">" | "<="):
                relatives[line.position, feature].append(line)
    idle = []
    for lines in relatives.values():
        settled = set[Line]()
        for pair in combinations(lines, 2):
            if settled.isdisjoint(pair) and (spare := _idle_one(*pair, is_real, sample.masses[pair[0].position] > 0)):
                idle.append(spare)
                settled.update(pair)
    return idle


def _idle_one(weaker: Line, other: Line, is_real: np.ndarray, in_class: np.ndarray) -> Line | None:
    one, two, in_class = weaker.passes[is_real], other.passes[is_real], in_class[is_real]

    def tells(line: Line, holds: np.ndarray, among: np.ndarray) -> bool:
        passing, totals = (np.bincount(in_class[rows], minlength=2) for rows in (holds & among, among))
        return bool(leaning(passing[:, None], totals, _ADDS_SOMETHING**0.5)[1, 0] == line.sign)

    if weaker.sign != other.sign and not (one & two).any():
        # Points against a low value may say the same as points for a high one.
        return None if tells(weaker, one, ~two) else weaker
    if np.count_nonzero(one != two) <= _ALIKE * np.count_nonzero(one | two):
        return weaker
    if not ((one <= two).all() or (two <= one).all()):
        return None
    if weaker.worth < _ADDS_SOMETHING:
        return weaker
    narrow, wide = (weaker, other) if (one <= two).all() else (other, weaker)
    if not tells(wide, one | two, ~(one & two)):
        return wide
    return None if tells(narrow, one & two, one | two) else narrow


def _in_points(fit: Fit, sample: Sample) -> Scorecard:
    """Round the weights to the smallest whole numbers that fit the training rows about as well."""
    masses, n_rows = sample.masses, len(sample.rows)
    # With two classes the start is a threshold for the total, which may be any number.
    base = fit.base - (fit.base[0] if len(masses) == 2 else (fit.base.max() + fit.base.min()) / 2)
    least_unit = 0.0 if len(masses) == 2 else base.max() / MOST_POINTS
    strongest = max((line.strength for line in fit.lines), default=float(np.abs(base).max()) or 1.0)
    allowed, tried = log_loss(fit.scores(n_rows), masses) * (1 + _LOSS_FROM_ROUNDING), []
    for scale in _SCALES:
        unit = max(strongest / scale, least_unit)
        rounded = _rounded(Fit(fit.lines, base), unit)
        tried.append((loss := log_loss(rounded.scores(n_rows) * unit, masses), unit, rounded))
        if loss <= allowed:
            break
    _, unit, rounded = min(tried, key=lambda each: round(each[0], 7))
    points = defaultdict[Condition, list[int]](lambda: [0] * len(masses))
    for line in with_equal_bands_joined(rounded.lines):
        points[line.condition][line.position] = int(line.weight)
    training, real = sample.training, sample.real_rows
    items = (
        Item(condition, tuple(row), training.support(real[training.evaluator.fires(condition)[real]]))
        for condition, row in points.items()
    )
    return Scorecard(tuple(items), tuple(map(int, rounded.base)), float(unit), training.support(real))


def _rounded(fit: Fit, unit: float) -> Fit:
    """Return the fit in whole points. Each start makes up for what rounding takes from the class's lines."""
    base, lines = fit.base / unit, []
    for line in fit.lines:
        points = min(round(line.strength / unit), MOST_POINTS)
        base[line.position] += line.sign * (line.strength / unit - points) * line.passes.mean()
        if points:
            lines.append(replace(line, strength=points))
    limit = np.inf if len(base) == 2 else MOST_POINTS
    return Fit(tuple(lines), np.round(base).clip(-limit, limit))


class ScorecardClassifier(ReadableClassifier):
    """A few conditions, each worth whole points. See `ReadableClassifier` for the parameters and attributes.

    The lines and their weights come from a penalised logistic regression over all atomic tests. A line earns points
    only if it is commoner in its class than in the others, and costs points only if it is rarer.
    """

    short_name = "scorecard"
    _growers = (grow_scorecard,)

"""What makes a scorecard one that can be worked by hand. The tables and graphs are synthetic."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from semkb import ScorecardClassifier, SemanticClassifier
from semkb.features.columns import read_columns
from semkb.learners.bands import span_of
from semkb.learners.lines import Fit, Line, scored_classes, solve
from semkb.rules.conditions import AllOf
from semkb.rules.truth import Evaluator


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_solver_reaches_the_minimum_that_scipy_finds(n_classes):
    draw = np.random.default_rng(n_classes)
    passes = draw.random((5, 120)) < 0.4
    scores = passes.T @ draw.normal(0, 2, (5, n_classes)) + draw.gumbel(size=(120, n_classes))
    masses = np.eye(n_classes)[scores.argmax(axis=1)].T * draw.uniform(0.5, 2, 120)
    lines = [
        Line(position, AllOf(()), holds, sign, price)
        for position in scored_classes(n_classes)
        for holds, sign, price in zip(passes, [1, 1, -1, -1, 1], [0.5, 1, 2, 1, 60], strict=True)
    ]

    def objective(lines, strengths, base):
        scores = np.repeat(base[:, None], 120, axis=1)
        for line, strength in zip(lines, strengths, strict=True):
            scores[line.position] += line.sign * strength * line.passes
        penalty = strengths @ [line.price for line in lines] + 0.3 / 2 * strengths @ strengths
        return penalty - (masses * log_softmax(scores, axis=0)).sum()

    fit = solve(Fit(tuple(lines), np.zeros(n_classes), 1.0), masses, 0.3, 1e-6)[0]
    bounds = [(0, None)] * len(lines) + [(None, None)] * n_classes
    best = minimize(lambda x: objective(lines, *np.split(x, [len(lines)])), np.zeros(len(bounds)), bounds=bounds)
    assert objective(fit.lines, np.array([line.strength for line in fit.lines]), fit.base) <= best.fun + 1e-2
    assert fit.lines and all(line.price < 60 for line in fit.lines)


def findings(n_classes, seed):
    """Each class has three findings of its own, some of which come with another class's, and a typical age."""
    draw = np.random.default_rng(seed)
    y = draw.integers(n_classes, size=70 * n_classes)
    chances = np.where(np.arange(3 * n_classes) // 3 == y[:, None], 0.6, 0.08)
    table = pd.DataFrame(draw.random(chances.shape) < chances).add_prefix("finding ")
    table["finding 0"] |= table["finding 4"] & (draw.random(len(y)) < 0.5)
    return table.assign(age=np.round(draw.normal(30 + 10 * (y % 3), 8))), y


@pytest.mark.parametrize(("n_classes", "seed"), [(2, 0), (2, 1), (3, 2), (7, 3)])
def test_points_are_small_and_agree_with_their_own_evidence(n_classes, seed):
    table, y = findings(n_classes, seed)
    model = ScorecardClassifier().fit(table, y)
    evaluator, signs = Evaluator(read_columns(table), len(y)), []
    for item in model.model_.items:
        holds = evaluator.fires(item.condition)
        for position in np.flatnonzero(item.points):
            points, excess = item.points[position], holds[y == position].mean() - holds[y != position].mean()
            assert isinstance(points, int) and abs(points) <= 10 and np.sign(points) == np.sign(excess)
            signs.append(points > 0)
    printed = [line for line in str(model).splitlines() if line.lstrip().startswith(("+", "-"))]
    assert len(printed) == len(signs) == model.n_tests_ <= max(40, 8 * n_classes)
    assert n_classes == 2 or np.mean(signs) > 2 / 3


@pytest.mark.parametrize("most", [3, 9, 20])
def test_max_tests_limits_the_printed_lines(most):
    model = ScorecardClassifier(max_tests=most).fit(*findings(7, 0))
    assert most // 2 < sum(line.lstrip().startswith(("+", "-")) for line in str(model).splitlines()) <= most


def test_the_default_size_grows_with_the_classes():
    assert 40 < ScorecardClassifier().fit(*findings(18, 0)).n_tests_ <= 8 * 18


def test_noise_adds_few_lines():
    draw = np.random.default_rng(0)
    table = pd.DataFrame(draw.random((400, 30)) < 0.5).add_prefix("noise ")
    model = ScorecardClassifier().fit(table, table["noise 0"] ^ (draw.random(400) < 0.1))
    assert model.n_tests_ <= 2


def test_thresholds_on_one_quantity_are_bands():
    draw = np.random.default_rng(0)
    age = draw.uniform(0, 90, 3000).round()
    model = ScorecardClassifier().fit(pd.DataFrame({"age": age}), draw.random(3000) < 0.05 + age / 100)
    spans = [span_of(item.condition)[1:] for item in model.model_.items]
    assert len(spans) > 2 and all(a[1] <= b[0] or b[1] <= a[0] for a, b in combinations(spans, 2))


def test_a_term_does_not_stack_with_an_ancestor_that_adds_nothing(kb_of):
    draw = np.random.default_rng(0)
    terms = draw.choice(["Focal", "Absence", "Rash", "Cough"], 400, p=[0.48, 0.02, 0.25, 0.25])
    y = np.isin(terms, ["Focal", "Absence"]) ^ (draw.random(400) < 0.1)
    kb = kb_of(
        ":Focal rdfs:subClassOf :Seizure . :Absence rdfs:subClassOf :Seizure ."
        + "".join(f":c{n} :finding :{term} ." for n, term in enumerate(terms))
    )
    card = str(SemanticClassifier(kb, "scorecard").fit([f":c{n}" for n in range(400)], y))
    assert card.count("Focal") + card.count("Seizure") == 1


@pytest.mark.parametrize("seed", range(8))
def test_a_clear_gap_gets_one_threshold(seed):
    y = np.arange(26) % 2
    size = np.random.default_rng(seed).integers(11, size=26) + 500 * y
    (item,) = ScorecardClassifier().fit(pd.DataFrame({"size": size}), y).model_.items
    assert 10 < item.condition.value < 500


def test_one_line_that_decides_stands_alone_and_speaks_for_its_class(kb_of):
    draw, y = np.random.default_rng(0), np.arange(120) % 2 == 1
    cases = [f":c{n}" for n in range(120)]
    readings = (f"{c} :reading {draw.integers(20) + 60 * high} ." for c, high in zip(cases * 3, [*y] * 3, strict=True))
    findings = (
        f"{c} :finding :{'fever' if ill else draw.choice(['cough', 'rash'])} ." for c, ill in zip(cases, y, strict=True)
    )
    for facts in (readings, findings):
        (item,) = SemanticClassifier(kb_of("".join(facts)), "scorecard").fit(cases, y).model_.items
    assert item.points[1] > 0 and item.condition.feature.phrase == "finding is fever"

import random

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog
from sklearn.datasets import make_circles
from sklearn.svm import SVC

from semkb import EASVMClassifier, KSVMClassifier, SemkbWarning, load_model, parse_rules
from semkb.errors import SolverError
from semkb.learners.design import design_of
from semkb.learners.regions import regions_of
from semkb.learners.training import Training
from semkb.rules.for_learners import table_theory


def bits(n, seed=0):
    draw = np.random.RandomState(seed)
    X = pd.DataFrame(draw.rand(n, 7) < 0.5, columns=list("abcdefg"))
    signs = np.where(X.to_numpy() @ [2, 2, -1, 1, 1, 0, 0] + draw.randn(n) > 3, 1, -1)
    return X, np.where(signs > 0, "yes", "no"), signs


def weights_of(model, X):
    (machine,) = model.model_.machines
    found = {each.feature.name: w for each, w in zip(model.model_.inputs, machine.weights, strict=True)}
    return np.array([found.get(name, 0) for name in X]), machine.bias


def assert_optimal(cost, w, b, found):
    """The optimum need not be unique, so the costs are compared."""
    best = cp.Problem(cp.Minimize(cost)).solve(cp.CLARABEL)
    assert cp.Problem(cp.Minimize(cost), [w == found[0], b == found[1]]).solve(cp.CLARABEL) == pytest.approx(best, 1e-3)


@pytest.mark.parametrize("learner", [KSVMClassifier, EASVMClassifier])
@pytest.mark.parametrize("n", [80, 1500])
def test_without_rules_it_is_scikit_learns_svm(learner, n):
    draw = np.random.RandomState(0)
    X = draw.randn(n, 5)
    y = X @ [2, -1, 1, 0, 0] + draw.randn(n) > 0.5
    model, X = learner(C=0.5, class_weight={True: 2}).fit(X, y), (X - X.mean(axis=0)) / (2 * X.std(axis=0))
    reference = SVC(kernel="linear", C=0.5 / (1 + y.mean()), class_weight={True: 2}, tol=1e-6).fit(X, y)
    np.testing.assert_allclose(model.model_.scores(X)[:, 1], reference.decision_function(X), atol=0.03)


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_kernels_equal_scikit_learns_and_take_explanations(kernel, tmp_path):
    X, y = make_circles(120, noise=0.15, factor=0.4, random_state=0)
    X = (X - X.mean(axis=0)) / (2 * X.std(axis=0))
    model = EASVMClassifier(kernel=kernel, C=5, gamma=2.0).fit(X, y)
    reference = SVC(kernel=kernel, C=5, gamma=2.0, degree=2, coef0=1, tol=1e-6).fit(X, y)
    np.testing.assert_allclose(model.model_.scores(X)[:, 1], reference.decision_function(X), atol=0.02)

    X = np.column_stack([X, np.random.RandomState(0).randn(120, 20)])
    rules = parse_rules("inner :- -0.4 < x0 < 0.4, -0.4 < x1 < 0.4.").predicting({"inner": 1})
    guided, plain = (EASVMClassifier(given, kernel=kernel).fit(X[:50], y[:50]) for given in (rules, None))
    guided.save(tmp_path / "model.semkb")
    assert load_model(tmp_path / "model.semkb").score(X[50:], y[50:]) > plain.score(X[50:], y[50:]) + 0.1


@pytest.mark.parametrize(("norm", "n"), [(1, 30), (2, 30), (1, 700), (2, 700)])
def test_ksvm_solves_the_published_problem(norm, n):
    X, y, signs = bits(n)
    rules = parse_rules("yes :- a, 2 of (b, d, f), not(c, g). no :- not(a), not(b).")
    model = KSVMClassifier(rules, form="published", norm=norm, C=0.7, mu=3).fit(X, y)
    w, b = cp.Variable(7), cp.Variable()
    cost = cp.norm1(w) if norm == 1 else cp.sum_squares(w) / 2
    cost += 0.7 * cp.sum(cp.pos(1 - cp.multiply(signs, X.to_numpy(float) @ w + b)))
    for sign, matrix, limits in [
        (1, [[-1, 0, 0, 0, 0, 0, 0], [0, -1, 0, -1, 0, -1, 0], [0, 0, 1, 0, 0, 0, 1]], [-1, -2, 1]),
        (-1, np.eye(7)[:2], [0, 0]),
    ]:
        u = cp.Variable(len(limits), nonneg=True)
        cost += 3 * (cp.norm1(np.array(matrix).T @ u + sign * w) + cp.pos(np.array(limits) @ u - sign * b + 1))
    assert_optimal(cost, w, b, weights_of(model, X))


@pytest.mark.parametrize(("norm", "n"), [(1, 60), (2, 60), (1, 700)])
def test_easvm_solves_the_published_problem(norm, n):
    X, y, signs = bits(n)
    rules = parse_rules("yes :- a, b, 2 of (d, e, f).")
    model = EASVMClassifier(rules, explanations="exact", norm=norm, C=2, Q=0.5).fit(X, y)
    w, b = cp.Variable(7), cp.Variable()
    cost = cp.norm1(w) if norm == 1 else cp.sum_squares(w) / 2
    cost += 2 * cp.sum(cp.pos(1 - cp.multiply(signs, X.to_numpy(float) @ w + b)))
    cost += 0.5 * cp.norm1(X[X["a"] & X["b"] & (signs > 0)].to_numpy(float)[:, 2:] @ w[2:])
    assert_optimal(cost, w, b, weights_of(model, X))


def test_three_machines_vote_as_scikit_learns_do():
    draw = np.random.RandomState(0)
    y = draw.randint(3, size=200)
    X = np.eye(3)[y] + draw.randn(200, 3) * 0.6
    X = (X - X.mean(axis=0)) / (2 * X.std(axis=0))
    reference = SVC(kernel="linear", break_ties=True).fit(X, y).predict(X)
    assert EASVMClassifier(C=1, multi_class="vote").fit(X, y).score(X, reference) > 0.99


def regions(text, table, holds=True):
    values, theory = table_theory(parse_rules(text), table, table, ["no", "yes"], None)
    training = Training(values, np.arange(len(table)) % 2, np.ones(len(table)), ["no", "yes"], theory.rules)
    design = design_of(training, matches=False)
    return design.matrix, [region for rule in theory.rules for region in regions_of(rule.body, design, holds=holds)]


def contains(region, row):
    free = [(None, None)] * (region.matrix.shape[1] - len(row))
    bounds = [(value, value) for value in row] + free
    return linprog(np.zeros(len(bounds)), region.matrix, region.limits + 1e-9, bounds=bounds).status == 0


@pytest.mark.parametrize("seed", range(20))
def test_regions_hold_every_complete_row_that_meets_or_breaks_the_rule(seed, random_rule, truth_table):
    (rows, table), (text, truth) = truth_table, random_rule(random.Random(seed))
    for holds in (True, False):
        matrix, found = regions(f"yes :- {text}.", table, holds)
        for row, inputs in zip(rows, matrix, strict=True):
            if None not in row.values() and truth(row) == holds:
                assert any(contains(region, inputs) for region in found)


def test_a_region_of_k_of_n_and_negated_conjunctions_is_exact():
    X = bits(150)[0]
    matrix, (region,) = regions("yes :- 2 of (a, b, c, d), not(d, e), (f; g).", X)
    expected = (X[list("abcd")].sum(axis=1) >= 2) & ~(X["d"] & X["e"]) & (X["f"] | X["g"])
    assert [contains(region, row) for row in matrix] == expected.tolist()


def test_regions_grow_with_the_rule_and_not_with_its_cases():
    X = pd.DataFrame(np.random.RandomState(0).rand(20, 120) < 0.5).add_prefix("x")
    either = [f"((x{i}, x{i + 1}); not(x{i + 2}, x{i + 3}))" for i in range(0, 120, 4)]
    (region,) = regions(f"yes :- 15 of ({', '.join(either)}), {', '.join(either[:10])}.", X)[1]
    assert region.matrix.shape[0] < 6 * 120


@pytest.mark.parametrize("form", [{}, {"form": "published", "norm": 1, "C": 1, "mu": 1}])
def test_the_data_overrules_a_wrong_rule(form):
    X, y, _ = bits(400)
    rules = parse_rules("right: yes :- a, b, not(c), d, e. wrong: yes :- not(a), not(b), c.")
    slacks = KSVMClassifier(rules, **form).fit(X, y).slacks_
    assert slacks["wrong"] > 1 > 0.5 > slacks["right"]


def test_a_rule_that_nothing_meets_is_named(clinic):
    with pytest.warns(SemkbWarning, match="No values can meet these rules.*: odd"):
        KSVMClassifier(parse_rules("odd: cluster :- hours > 9, hours < 3.")).fit(*clinic(40))


@pytest.mark.parametrize("learner", [KSVMClassifier, EASVMClassifier])
@pytest.mark.parametrize("norm", [1, 2])
def test_a_time_out_or_failure_is_an_error(learner, norm, clinic, monkeypatch):
    with pytest.raises(SolverError, match="ran out of time"):
        learner(norm=norm, time_limit=1e-6).fit(*clinic(60))
    monkeypatch.setattr(cp.Problem, "solve", lambda *_, **__: None)
    with pytest.raises(SolverError, match="solver failed"):
        learner(norm=norm).fit(*clinic(60))

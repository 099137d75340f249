import random
import sys

import numpy as np
import pytest

from semkb import KBANNClassifier, KSVMClassifier, SemkbError, load_model, parse_rules
from semkb.features.columns import read_columns
from semkb.rules.truth import Evaluator

PUBLISHED = {"omega": 3, "phi": 2, "extra_units": 4, "alpha": 0.1}


@pytest.mark.parametrize("seed", range(40))
def test_the_untrained_network_is_its_rules(seed, random_rule, truth_table):
    (rows, table), pick = truth_table, random.Random(seed)
    (helper, below), (first, one), (second, other) = (random_rule(pick, depth) for depth in (2, 3, 2))
    rules = parse_rules(f"helper :- {helper}.\nyes :- {first}, not(helper).\nyes :- helper, {second}.")
    expected = [max(min(one(row), 1 - below(row)), min(below(row), other(row))) == 1 for row in rows]
    model = KBANNClassifier(rules, max_iter=0).fit(table, np.resize(["yes", "no"], len(rows)))
    assert (model.predict(table) == "yes").tolist() == expected


def test_the_untrained_network_obeys_several_classes_and_necessary_conditions(clinic):
    X, y = clinic(300)
    rules = parse_rules(clinic.rules + "@axiom migraine(?p) -> (hours some xsd:decimal[< 25])(?p)")
    predicted = KBANNClassifier(rules, max_iter=0).fit(X, y).predict(X)
    assert predicted.tolist() == np.where((y == "migraine") & (X["hours"] >= 25), "tension", y).tolist()


@pytest.mark.parametrize("rule_weights", ["frozen", "trained", "random"])
def test_the_published_forms(rule_weights, clinic):
    X = clinic(300)[0]
    y = np.where(X["nausea"] & X["light"] & (X["noise0"] < 1), "migraine", "other")
    model = KBANNClassifier(parse_rules("migraine :- nausea, light."), rule_weights=rule_weights, **PUBLISHED).fit(X, y)
    layer, names = model.model_.layers[0], [each.feature.name for each in model.model_.inputs]
    links = [layer.weights[0][names.index(name)] for name in ("nausea", "light")]
    assert np.allclose([*links, layer.biases[0]], [3, 3, -(2 * 3 - 2)], atol=1e-4) == (rule_weights == "frozen")
    assert len(layer.names) == 5
    assert model.score(X, y) > 0.97


def test_refined_rules_mend_the_experts_and_state_their_fidelity(clinic):
    X, y = clinic(900)
    model = KBANNClassifier(parse_rules(clinic.rules.replace("left, right}", "left, right}, tears"))).fit(X, y)
    refined, fires = model.refined_, Evaluator(read_columns(X), len(X)).fires
    rules = refined.rules.rules
    answers = np.select([fires(r.body) for r in rules], [r.head for r in rules], refined.rules.outcomes[-1].label)
    assert refined.fidelity == pytest.approx(np.mean(answers == model.predict(X)))
    assert np.mean(answers == y) > 0.97
    assert any("dropped (tears is true)" in change for change in refined.changes)


def test_without_torch_only_fitting_a_network_fails(clinic, monkeypatch, tmp_path):
    X, y = clinic(40)
    model = KBANNClassifier().fit(X, y)
    model.save(tmp_path / "model.semkb")
    monkeypatch.delitem(sys.modules, "semkb.learners.backpropagation")
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(SemkbError, match="pip install torch"):
        KBANNClassifier().fit(X, y)
    monkeypatch.delitem(sys.modules, "torch")
    np.testing.assert_array_equal(load_model(tmp_path / "model.semkb").predict(X), model.predict(X))
    KSVMClassifier().fit(X, y)
    assert "torch" not in sys.modules

"""What every learner does with rules."""

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from semkb import (
    EASVMClassifier,
    InputError,
    KBANNClassifier,
    KSVMClassifier,
    SemanticClassifier,
    SemkbWarning,
    load_model,
    parse_rules,
)
from semkb.learners.registry import LEARNERS
from semkb.models.fitted import Outcome

each_learner = pytest.mark.parametrize("name", LEARNERS)


@parametrize_with_checks([KBANNClassifier(max_iter=30), KSVMClassifier(), EASVMClassifier()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@each_learner
def test_right_rules_cut_the_errors_on_few_rows(name, clinic):
    guided, plain = (
        sum(1 - LEARNERS[name](rules).fit(*clinic(24, seed)).score(*clinic(600, 9)) for seed in range(4))
        for rules in (parse_rules(clinic.rules), None)
    )
    # Explanations say only which features matter.
    assert guided < plain * (1 if name == "easvm" else 0.4)


def test_a_true_but_minor_rule_does_not_hide_the_feature_that_matters():
    draw = np.random.RandomState(0)
    X = pd.DataFrame(draw.randn(660, 20)).add_prefix("x")
    y = np.where(3 * X["x0"] + X["x1"] > 0, "yes", "no")
    model = EASVMClassifier(parse_rules("yes :- x1 > 0.")).fit(X[:60], y[:60])
    assert model.score(X[60:], y[60:]) > 0.88


@each_learner
def test_wrong_rules_lose_their_trust_and_do_little_harm(name, clinic):
    (X, y), test = clinic(200, noise=0.1), clinic(1000, seed=1)
    wrong = LEARNERS[name](parse_rules("migraine :- tears, noise1 > 0. cluster :- hours > 20, nausea.")).fit(X, y)
    assert max(wrong.trust_.values()) < 0.2
    assert wrong.score(*test) > LEARNERS[name]().fit(X, y).score(*test) - 0.04


@each_learner
def test_a_saved_model_with_rules_and_gaps_is_the_same_model(name, clinic, tmp_path):
    model, new = LEARNERS[name](parse_rules(clinic.rules)).fit(*clinic(60, gaps=0.1)), clinic(200, 1, gaps=0.1)
    model.save(tmp_path / "model.semkb")
    loaded = load_model(tmp_path / "model.semkb")
    assert (str(loaded), loaded.trust_, loaded.theory_) == (str(model), model.trust_, model.theory_)
    np.testing.assert_array_equal(loaded.predict_proba(new[0]), model.predict_proba(new[0]))
    assert loaded.score(*new) > 0.6


@each_learner
def test_without_labels_or_without_rows_of_a_class_the_rules_predict(name, clinic):
    (X, y), rules = clinic(120), parse_rules(clinic.rules)
    assert LEARNERS[name](rules).fit(X).predict(X).tolist() == np.where(y == "tension", "other", y).tolist()
    with pytest.warns(SemkbWarning, match="No training row has the label cluster"):
        model = LEARNERS[name](rules).fit(X[y != "cluster"], y[y != "cluster"])
    np.testing.assert_array_equal(model.predict(X) == "cluster", y == "cluster")
    assert model.score(X, y) > 0.9


@each_learner
def test_necessary_conditions_are_evidence(name, clinic):
    rules = parse_rules("@axiom migraine(?p) -> (hours some xsd:decimal[>= 12])(?p)")
    errors = np.zeros(2)
    for seed in range(3):
        (X, _), (new, _) = clinic(10, seed), clinic(300, seed=9)
        y, truth = (np.where(each["hours"] >= 12, "migraine", "other") for each in (X, new))
        X = X.assign(noise0=X["hours"] + 3 * X["noise0"])
        errors += [1 - LEARNERS[name](given).fit(X, y).score(new, truth) for given in (rules, None)]
    assert errors[0] < errors[1]


@each_learner
def test_class_weights_favour_a_class_despite_rules(name, clinic):
    (X, y), new = clinic(150, noise=0.7), clinic(300, seed=1)[0]
    models = (LEARNERS[name](parse_rules(clinic.rules), class_weight={"cluster": w}).fit(X, y) for w in (0.2, 8))
    light, heavy = ((model.predict(new) == "cluster").mean() for model in models)
    assert heavy > light + 0.2


def test_rows_where_rules_conflict_are_flagged(clinic):
    X, y = clinic(80)
    model = KSVMClassifier(parse_rules(clinic.rules + "tension :- tears.")).fit(X, y)
    np.testing.assert_array_equal(model.conflicts(X), X["tears"].to_numpy(bool) & (y != "tension"))


@each_learner
def test_relational_rules_of_the_store_are_used_by_default(name, kb_of, tmp_path):
    draw = np.random.RandomState(0)
    hours, sick = draw.randint(1, 9, (80, 2)), draw.rand(80, 2) < 0.6
    kb = kb_of(
        """:Long owl:equivalentClass [ owl:intersectionOf ( :Sick [ a owl:Restriction ; owl:onProperty :hours ;
               owl:someValuesFrom [ owl:onDatatype xsd:integer ;
                   owl:withRestrictions ( [ xsd:minInclusive 5 ] ) ] ] ) ] .
           [ a owl:Restriction ; owl:onProperty :attack ; owl:someValuesFrom :Long ] rdfs:subClassOf :Migraine ."""
        + "".join(
            f":p{p} :attack :a{p}_{a} . :a{p}_{a} a :{'Sick' if sick[p, a] else 'Well'} ; :hours {hours[p, a]} .\n"
            for p, a in np.ndindex(80, 2)
        )
    )
    X = np.array([f"http://example.org/p{p}" for p in range(80)])
    y = np.where(((hours >= 5) & sick).any(axis=1), "Migraine", "none")
    model = SemanticClassifier(kb, name).fit(X[:14], y[:14])
    assert model.theory_.used == 2
    model.save(tmp_path / "model.semkb")
    assert load_model(tmp_path / "model.semkb", kb).score(X[14:], y[14:]) > 0.9
    assert not SemanticClassifier(kb, name, rules=False).fit(X[:14], y[:14]).theory_.rules


def test_rules_cannot_read_an_excluded_column(clinic):
    (X, y), rules = clinic(60), parse_rules(clinic.rules)
    model = SemanticClassifier(rules=rules, exclude="side").fit(X, y)
    assert "the column 'side', which is hidden" in str(model.theory_)
    assert model.predict(X.drop(columns="side")).shape == y.shape
    with pytest.raises(InputError, match="'hours', which is hidden"):
        SemanticClassifier(rules=rules, exclude="hours").fit(X, y)


def test_hiding_one_of_a_propertys_columns_is_reported(clinic):
    X, y = clinic(60)
    X = X.assign(other=X["side"].to_numpy()[::-1])
    mapping = {"columns": {"side": "place", "other": "place"}}
    with pytest.warns(SemkbWarning, match="Rules read place without the column 'other'"):
        SemanticClassifier(rules=parse_rules("cluster :- place = left."), mapping=mapping, exclude="other").fit(X, y)


def test_conditions_name_the_rule_that_they_came_from(clinic):
    (X, y), rules = clinic(600), parse_rules(clinic.rules.replace("hours >= 12", "hours >= 20"))
    for model in (LEARNERS["tree"](rules), SemanticClassifier(rules=rules, learner="tree")):
        assert "From the rules for migraine and cluster: hours" in str(model.fit(X, y))


def test_every_split_of_a_tree_can_change_the_label():
    draw = np.random.RandomState(0)
    X = pd.DataFrame(draw.rand(2000, 3) < 0.5, columns=["a", "b", "c"])
    y = draw.rand(2000) < np.where(X["a"], 0.6 + 0.38 * X["b"], 0.1)

    def labels(node):
        if isinstance(node, Outcome):
            return {node.label}
        found = labels(node.then) | labels(node.otherwise)
        assert len(found) > 1
        return found

    assert labels(LEARNERS["tree"]().fit(X, y).model_.root) == {"true", "false"}


@each_learner
def test_a_rule_without_conditions_is_used(name):
    if name == "kbann":
        pytest.importorskip("torch")
    table = pd.DataFrame({"x": [1, 2, 3, 4] * 5})
    rules = parse_rules("x(?x, ?v) ^ swrlb:greaterThan(?v, 2) -> A(?x)\nowl:Thing(?x) -> B(?x)")
    assert LEARNERS[name](rules).fit(table).predict(table[:4]).tolist() == list("BBAA")
    assert LEARNERS[name](rules).fit(table, list("BBAA") * 5).predict(table[:4]).tolist() == list("BBAA")

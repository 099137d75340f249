import json
import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from semkb import InputError, KnowledgeTreeClassifier, RuleListClassifier, ScorecardClassifier, load_model
from semkb.features.columns import read_columns
from semkb.learners.candidates import Candidates, threshold_between
from semkb.rules.truth import Evaluator

LEARNERS = [KnowledgeTreeClassifier, RuleListClassifier, ScorecardClassifier]


def patients(n, seed=0):
    """A synthetic table with every kind of column, and a label that follows three of them."""
    draw = np.random.RandomState(seed)
    table = pd.DataFrame(
        {
            "hours": np.where(draw.rand(n) < 0.15, np.nan, draw.randint(1, 30, n)),
            "side": draw.choice(np.array(["left", "right", "both", None], dtype=object), n),
            "nausea": pd.array(draw.choice(np.array([True, False, None]), n), dtype="boolean"),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(draw.randint(0, 20, n) * 30, "D"),
            "noise": draw.randn(n),
        }
    )
    labels = np.select(
        [table["hours"] < 6, (table["side"] == "both") | table["hours"].isna()], ["short", "wide"], "other"
    )
    return table, labels


def values_of(table):
    return read_columns(table)


@parametrize_with_checks([learner(max_tests=6) for learner in LEARNERS])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_the_sums_of_every_candidate_equal_those_of_its_condition():
    table = patients(600)[0].assign(code=[f"c{i % 300}" for i in range(600)], empty=np.nan, same=1)
    values = values_of(table)
    candidates = Candidates(values, 600)
    rows, quantities = np.arange(0, 600, 2), np.random.RandomState(1).randn(300, 2)
    sums = candidates.on(rows).sums(quantities)
    for test in range(len(candidates)):
        holds = Evaluator(values, 600).fires(candidates.condition(test))[rows]
        np.testing.assert_array_equal(candidates.passes(test, rows), holds)
        np.testing.assert_allclose(sums[:, test], holds @ quantities, atol=1e-9)


@settings(derandomize=True, database=None)
@given(st.floats(-1e300, 1e300), st.floats(1e-9, 1e9), st.sampled_from(["number", "date"]))
def test_thresholds_lie_strictly_between_observed_values(low, gap, kind):
    high = low + gap * max(abs(low), 1e-200)
    if np.isfinite(high) and (kind == "number" or abs(high) < 1e12):
        assert low < threshold_between(low, high, kind) < high


def test_thresholds_are_short():
    assert [threshold_between(*pair, "number") for pair in [(0.1234, 0.1871), (50, 51), (870, 1190)]] == [
        0.16,
        50.5,
        1000,
    ]


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_planted_rule_is_learned_from_text_numbers_and_gaps(learner):
    model = learner().fit(*patients(400))
    new, labels = patients(300, seed=1)
    assert model.score(new[new.columns[::-1]], labels) == 1
    assert "hours is at most 5.5" in str(model) or "hours is above 5.5" in str(model)
    assert "noise" not in str(model)


@pytest.mark.parametrize("learner", LEARNERS)
def test_the_size_limit_holds_on_real_data(learner):
    X, y = load_wine(return_X_y=True, as_frame=True)
    search = GridSearchCV(learner(), {"max_tests": [0, 5]}, cv=3, n_jobs=2).fit(
        X.sample(frac=1, random_state=0), y.sample(frac=1, random_state=0)
    )
    assert 0 < search.best_estimator_.n_tests_ <= 5
    assert search.best_score_ > 0.8


@pytest.mark.parametrize("learner", LEARNERS)
def test_noise_gives_no_large_model(learner):
    draw = np.random.RandomState(0)
    assert learner().fit(draw.randn(300, 5), draw.randint(2, size=300)).n_tests_ <= 4


@pytest.mark.parametrize("learner", LEARNERS)
def test_balanced_weights_favour_the_rare_class(learner):
    draw = np.random.RandomState(0)
    y = draw.rand(600) < 0.08
    X = (y + draw.randn(600))[:, None]
    plain, balanced = (learner(class_weight=w).fit(X, y).predict(X[y]).mean() for w in (None, "balanced"))
    assert balanced > plain + 0.3


def test_a_tree_equals_its_ordered_rules():
    table, labels = patients(300)
    labels[::7] = "other"
    model = KnowledgeTreeClassifier().fit(table, labels)
    values = values_of(patients(200, seed=2)[0])
    assert len(model.rules_) > 2
    np.testing.assert_array_equal(
        model.model_.probabilities(values, 200), model.model_.as_rule_list().probabilities(values, 200)
    )


def test_adding_up_a_scorecards_points_gives_its_predictions():
    table, labels = patients(300)
    model = ScorecardClassifier().fit(table, labels)
    values = values_of(table)
    totals = model.model_.base + sum(
        np.outer(Evaluator(values, 300).fires(i.condition), i.points) for i in model.model_.items
    )
    assert totals.dtype.kind == "i"
    np.testing.assert_array_equal(model.classes_[totals.argmax(axis=1)], model.predict(table))


def test_a_value_first_missing_at_prediction_goes_with_the_majority():
    model = KnowledgeTreeClassifier().fit(pd.DataFrame({"x": np.arange(40)}), np.arange(40) < 30)
    assert model.predict(pd.DataFrame({"x": [None]})).tolist() == [True]


def test_bad_prediction_tables_get_a_clear_error():
    model = KnowledgeTreeClassifier().fit(*patients(200))
    table = patients(3)[0]
    with pytest.raises(InputError, match=r"'hours'.*Did you mean 'Hours'"):
        model.predict(table.rename(columns={"hours": "Hours"}))
    with pytest.raises(InputError, match=r"'hours', row 2: 'long' is not a number"):
        model.predict(table.assign(hours=["3", "long", None]))


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("recode", [str, len, lambda label: label == "short"])
def test_a_saved_model_is_the_same_model(learner, recode, tmp_path):
    table, labels = patients(80)
    model = learner(class_weight={recode("short"): 2}).fit(table, [recode(label) for label in labels.tolist()])
    model.save(tmp_path / "model.semkb")
    loaded = load_model(tmp_path / "model.semkb")
    assert (type(loaded), loaded.get_params(), str(loaded)) == (learner, model.get_params(), str(model))
    np.testing.assert_array_equal(loaded.predict_proba(table), model.predict_proba(table))
    assert loaded.predict(table).tolist() == model.predict(table).tolist()


def test_newer_damaged_and_foreign_files_are_refused(tmp_path):
    path = tmp_path / "model.semkb"
    ScorecardClassifier().fit(*patients(100)).save(path)
    text = path.read_text()
    for content, message in [
        (text.replace('"version": 2', '"version": 3'), "Upgrade"),
        (text[:-40], "damaged"),
        (text.replace('"Compare"', '"os.system"'), "damaged"),
        ("a,b\n1,2\n", "not a semkb model"),
    ]:
        path.write_text(content)
        with pytest.raises(InputError, match=message):
            load_model(path)


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_file_with_any_value_replaced_is_refused_or_works(learner, tmp_path):
    path, (table, labels), pick = tmp_path / "model.semkb", patients(100), random.Random(0)
    learner().fit(table, labels).save(path)
    text, refused = path.read_text(), 0
    for _ in range(100):
        node = content = json.loads(text)
        del content["checksum"]
        while True:
            key = pick.choice(list(node) if isinstance(node, dict) else range(len(node)))
            if not (isinstance(node[key], dict | list) and node[key] and pick.random() < 0.9):
                break
            node = node[key]
        node[key] = pick.choice([None, "x", 3, -1.5, [], {}, [1]])
        path.write_text(json.dumps(content))
        try:
            assert set(load_model(path).predict(table)) <= set(load_model(path).classes_)
        except InputError:
            refused += 1
    assert refused > 30

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

from semkb import FeatureMiner, InputError, SemanticClassifier, SemkbWarning
from semkb.estimators.graph_labels import population, stated_labels
from semkb.estimators.predictions import prediction_table
from semkb.evaluation.scoring import cross_validated, held_out
from semkb.evaluation.training_report import train_and_score

N = 60
ENTITIES = [f"http://example.org/p{i}" for i in range(N)]
ILL = np.arange(N) % 3 == 0
LABELS = np.where(ILL, "ill", "well").astype(object)
FEVER = 36.5 + 2 * ILL + np.arange(N) / 100
TABLE = pd.DataFrame({"fever": FEVER, "state": LABELS})
FEVERS = "".join(f":p{i} :fever {FEVER[i]} .\n" for i in range(N))


def tree(kb=None, **options):
    return SemanticClassifier(kb, "tree", **options)


@pytest.mark.filterwarnings("ignore:The column 'code' has values")
@pytest.mark.parametrize(
    ("code", "as_read"),
    [
        ("1.10", [1.1, 2]),
        ("007", [7, 8]),
        ("7", [7.0, np.nan]),
        ("TRUE", [True, False]),
        ("2024-01-31", pd.to_datetime(["2024-01-31", "2024-02-01"])),
    ],
)
def test_a_category_is_recognised_after_a_reader_typed_it(code, as_read):
    model = tree().fit(pd.DataFrame({"code": np.where(ILL, code, np.where(np.arange(N) % 2, "x", "y"))}), LABELS)
    new = pd.DataFrame({"code": as_read})
    before = new.copy()
    assert model.predict(new).tolist() == ["ill", "well"]
    pd.testing.assert_frame_equal(new, before)


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks([tree(max_tests=6)])
def test_scikit_learn_conventions_hold_without_a_graph(estimator, check):
    check(estimator)


def test_without_a_graph_the_entity_column_keeps_rows_together():
    random = np.random.RandomState(0)
    people = pd.DataFrame({"who": range(40), "height": random.rand(40), "coin": random.choice(["a", "b"], 40)})
    visits = people.loc[people.index.repeat(8)]
    model, y = tree(target="coin", entity="who"), visits["coin"].to_numpy()
    assert cross_validated(model, visits, y, 5, 0).accuracy < 0.75
    assert model.fit(visits).decisive_ is None
    with pytest.raises(InputError, match="1 test entities are also training entities"):
        held_out(model.fit(visits), (visits, y), (visits[:2], y[:2]))
    assert prediction_table(model, people, False)["entity"].tolist() == list(range(40))


def test_test_rows_that_repeat_training_rows_are_reported():
    training, test = (TABLE[:40], LABELS[:40]), (TABLE[30:], LABELS[30:])
    with pytest.warns(SemkbWarning, match="10 of 30 test rows equal a training row"):
        held_out(tree(target="state").fit(*training), training, test)


def test_predictions_keep_an_identifier_called_name():
    table = TABLE.assign(name=[f"n{i}" for i in range(N)])
    assert prediction_table(tree(target="state").fit(table), table, False)["entity"].tolist() == table["name"].tolist()


@pytest.mark.parametrize(
    ("options", "X", "y", "message"),
    [
        ({"target": "fever"}, TABLE, None, "numbers such as 38.5"),
        ({"target": "state", "entity": "who"}, TABLE, None, "no column 'who'"),
        ({"target": ["state", "fever"]}, TABLE, None, "names 2 columns"),
        ({"target": "state"}, TABLE[["fever", "state", "state"]], None, "two columns named 'state'"),
        ({}, None, LABELS, "no `X`"),
        ({}, {"fever": FEVER}, LABELS, "not a dict"),
        ({}, TABLE[:0], [], "no examples"),
        ({"learner": LogisticRegression(), "class_weight": "balanced"}, TABLE, LABELS, "on the learner itself"),
    ],
)
def test_unusable_input_is_refused(options, X, y, message):
    with pytest.raises(InputError, match=message):
        SemanticClassifier(**options).fit(X, y)


@pytest.mark.parametrize("estimator", [SemanticClassifier, FeatureMiner])
def test_a_set_of_entities_is_refused(kb_of, estimator):
    with pytest.raises(InputError, match="no order"):
        estimator(kb_of(FEVERS)).fit(set(ENTITIES), LABELS)


@pytest.mark.parametrize(
    ("options", "X", "y", "message"),
    [
        ({}, TABLE[["fever"]], np.where(ILL, "Aa", "aa"), "'Aa', 'aa' count as different classes"),
        ({"target": "state"}, TABLE.assign(state=[" ", *LABELS[1:]]), None, "1 of 60 rows have no label"),
        ({"target": "stat"}, TABLE, LABELS, "hides none. Did you mean 'state'"),
        ({"target": "state", "exclude": "fever"}, TABLE, None, "No feature was found"),
    ],
)
def test_doubtful_input_gets_a_warning(options, X, y, message):
    with pytest.warns(SemkbWarning, match=message):
        tree(**options).fit(X, y)


def test_a_column_may_be_named_by_a_number():
    assert tree(target=1).fit(TABLE.set_axis([0, 1], axis=1)).classes_.tolist() == ["ill", "well"]


def test_durations_are_days():
    model = tree().fit(pd.DataFrame({"stay": pd.to_timedelta(FEVER, unit="D")}), LABELS)
    assert model.predict(pd.DataFrame({"stay": pd.to_timedelta([40 * 24, 30 * 24], unit="h")})).tolist() == [
        "ill",
        "well",
    ]


def test_numbers_with_a_stray_text_are_not_called_an_identifier():
    assert "'n/k'" in tree(target="state").fit(TABLE.assign(weight=["n/k", *FEVER[1:]])).hidden_["weight"]


def test_the_advice_to_exclude_can_be_pasted_into_a_shell():
    table = TABLE.rename(columns={"fever": "fever (C)"}).assign(other=np.arange(N) % 2)
    assert "--exclude 'fever (C)'" in str(train_and_score(tree(target="state"), (table, LABELS), None, 2))


@pytest.mark.parametrize(
    ("target", "extra", "other"),
    [
        ("state", ":stateOf owl:inverseOf :state . :ill :stateOf :p0, :p9 .", "stateOf"),
        ("state", ":main rdfs:subPropertyOf :state . :p0 :main :ill . :p9 :main :ill .", "main"),
    ],
)
def test_labels_that_only_another_term_states_are_reported(kb_of, target, extra, other):
    stated = FEVERS + "".join(f":p{i} :state :{LABELS[i]} .\n" for i in range(1, N)) + extra
    with pytest.warns(SemkbWarning) as caught:
        tree(kb_of(stated), target=target).fit(ENTITIES)
    assert f"1 facts give a label only through {other}" in str(caught[0].message)
    with warnings.catch_warnings(action="error", category=SemkbWarning):
        stated_labels(kb_of(stated), [target], ENTITIES[1:])


def test_a_missing_file_of_entities_is_not_called_a_class(kb_of):
    with pytest.raises(InputError, match="no such file"):
        population(kb_of(FEVERS), "absent.txt")

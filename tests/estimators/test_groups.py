import numpy as np
import pandas as pd
import pytest

from semkb import KnowledgeBase, SemanticClassifier, evaluate
from semkb.errors import InputError, SemkbWarning
from semkb.evaluation.scoring import cross_validated, held_out
from semkb.evaluation.training_report import train_and_score

EX = "http://example.org/"
N = 60
NOISE = pd.DataFrame(np.random.RandomState(0).randint(0, 10, (N, 6)), columns=list("abcdef"))
Y = np.array(["yes", "no"] * (N // 2))
FACTS = "".join(f":p{i} :{name} {cell} . " for i, row in NOISE.iterrows() for name, cell in row.items())
ALIASES = "".join(f":q{i} owl:sameAs :r{i} . :p{i} owl:sameAs :r{i} . " for i in range(N))
P, Q = (np.array([f"{EX}{letter}{i}" for i in range(N)], dtype=object) for letter in "pq")
PAIRED = [*range(N)] * 2


def tree(kb=None, **options):
    return SemanticClassifier(kb, "tree", max_depth=1, **options)


def groups_of(model):
    return model.sameness_.grouping(5).numbers.tolist()


def visits():
    """Each patient's row, and a second visit for most."""
    table = NOISE.assign(patient_id=[f"P{i}" for i in range(N)], y=Y)
    return pd.concat([table.assign(visit=1), table[:50].assign(visit=2)], ignore_index=True)


def test_a_stored_datasets_repeats_stay_in_one_fold():
    kb = KnowledgeBase()
    kb.add_dataset(pd.concat([NOISE.assign(y=Y)] * 4, ignore_index=True), "noise", target="y")
    X, y = kb.dataset("noise")
    report = train_and_score(tree(kb), (X, y.to_numpy()), None, 5)
    assert report.score.accuracy < 0.65 and report.model.n_tests_ <= 2
    assert "Kept in one fold: repeated rows (240 examples in 60 groups)." in str(report)
    assert groups_of(tree(kb).fit(X.index.to_numpy(), y)) == PAIRED * 2


def test_entities_that_only_look_alike_are_not_grouped(kb_of):
    model = tree(kb_of(FACTS + FACTS.replace(":p", ":q"))).fit([*P, *Q], [*Y, *Y])
    assert groups_of(model) == list(range(2 * N))


def test_aliases_stay_in_one_fold_and_out_of_the_test_set(kb_of):
    model = tree(kb_of(FACTS + ALIASES))
    score = cross_validated(model, np.append(P, Q), np.append(Y, Y), 5, 0)
    assert score.accuracy < 0.65 and "owl:sameAs aliases (120 examples in 60 groups)" in score.grouping
    with pytest.raises(InputError, match="60 test entities are also training entities through owl:sameAs"):
        held_out(model.fit(P, Y), (P, Y), (Q, Y))
    assert held_out(model.fit(P[:40], Y[:40]), (P[:40], Y[:40]), (Q[40:], Y[40:])).rows == 20


def test_an_endpoint_groups_by_aliases_and_identifiers(kb_of, endpoint_of):
    numbers = "".join(f':p{i} :patientId "P{max(i, 1)}" . ' for i in range(N))
    model = tree(endpoint_of(kb_of(FACTS + ALIASES + numbers)))
    assert groups_of(model.fit([*P, *Q], [*Y, *Y])) == [0, *range(N - 1)] * 2


@pytest.mark.parametrize("exclude", [None, "patient_id"])
def test_rows_that_share_an_identifier_stay_in_one_fold(exclude):
    results = evaluate(tree(target="y", exclude=exclude), visits(), steps=[])
    assert results.summary()["accuracy"].item() < 0.65
    assert "rows with the same patient_id (110 examples in 60 groups)" in str(results)


def test_test_rows_with_a_training_rows_identifier_are_reported():
    training, test = visits()[:80], visits()[80:]
    with pytest.warns(SemkbWarning, match="30 of 30 test rows have the patient_id of a training row"):
        held_out(tree(target="y").fit(training), (training, training["y"]), (test, test["y"]))


def test_the_users_groups_reach_the_learners_folds():
    near = pd.concat([NOISE + copy / 100 for copy in range(4)], ignore_index=True)
    sizes = [train_and_score(tree(), (near, np.tile(Y, 4)), None, 2, by).model.n_tests_ for by in (PAIRED * 2, None)]
    assert sizes[0] <= 2 < sizes[1]


def test_a_key_with_many_rows_for_each_value_gets_a_hint():
    table = pd.concat([NOISE.assign(patient_id=range(N), visit=visit) for visit in range(4)], ignore_index=True)
    sameness = tree().fit(table, np.tile(Y, 4)).sameness_
    assert "Rows with the same patient_id are split across folds" in sameness.grouping(5).note
    assert "split" not in sameness.grouping(5, table["patient_id"].to_numpy()).note

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

from semkb import InputError, SemanticClassifier, evaluate
from semkb.evaluation.cross_validation import measure
from semkb.evaluation.results import corrected_mean
from semkb.learners.folds import stratified_folds

pytestmark = pytest.mark.filterwarnings("ignore::semkb.SemkbWarning")
TABLE = pd.DataFrame(np.random.RandomState(0).rand(90, 4), columns=list("abcd"))
Y = np.array(["low", "mid", "high"])[np.digitize(TABLE["a"] + TABLE["b"] / 3, [0.6, 1])]
MODEL = SemanticClassifier(None, "tree", rules="high :- a > 0.8.", select=2)
MEMORISER = SemanticClassifier(None, DecisionTreeClassifier(random_state=0))


@pytest.fixture(scope="module")
def results():
    return evaluate(MODEL, TABLE, Y, folds=3, compare=True, sizes=[10, 30])


def test_scores_and_sizes_equal_scikit_learns():
    model = SemanticClassifier(None, DecisionTreeClassifier(max_depth=2, random_state=0))
    found = measure(model, TABLE, Y, np.arange(90), np.arange(50), np.arange(50, 90)).overall
    tree = clone(model.learner).fit(TABLE[:50], Y[:50])
    pair = Y[50:], tree.predict(TABLE[50:])
    macro = metrics.precision_recall_fscore_support(*pair, average="macro", zero_division=0)
    expected = dict(zip(("precision", "recall", "f1"), macro, strict=False)) | {
        "accuracy": metrics.accuracy_score(*pair),
        "balanced_accuracy": metrics.balanced_accuracy_score(*pair),
        "kappa": metrics.cohen_kappa_score(*pair),
        "auc": metrics.roc_auc_score(Y[50:], tree.predict_proba(TABLE[50:]), multi_class="ovr"),
        "depth": tree.get_depth(),
        "leaves": tree.get_n_leaves(),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_the_test_is_a_t_test_with_a_wider_variance():
    gains = np.array([0.02, 0.05, -0.01, 0.04, 0.03])
    t = stats.ttest_1samp(gains, 0).statistic / np.sqrt(1 + 5 / 4)
    assert corrected_mean([0.02, 0.02], 2)["p"] == 0.5 and corrected_mean([0, 0], 2)["p"] == 1
    assert corrected_mean(gains, 5)["p"] == pytest.approx(2 * stats.t.sf(t, 4))


def test_every_subset_and_rival_is_measured(results):
    summary = results.summary()
    assert len(results.steps) == 8 and {"SMOTE", "class weights", "knowledge-only sampling", "chi-squared"} < {
        *summary.index
    }
    assert results.effects()["alone"]["rules"] == pytest.approx(
        summary["accuracy"]["rules"] - summary["accuracy"]["none"]
    )
    assert results.confusion["none"].sum(axis=1).to_dict() == pd.Series(Y).value_counts().to_dict()
    assert summary["seconds_balancing"].notna()[["none", "balancing"]].tolist() == [False, True]
    assert len(results.curve) == 5 * 2 * 3 and len(results.plot().axes) == 2


def test_processes_do_not_change_the_results(results):
    again = evaluate(MODEL, TABLE, Y, folds=3, n_jobs=2).folds.filter(regex="^(?!seconds)")
    pd.testing.assert_frame_equal(again, results.folds[again.columns][: len(again)])


def test_no_step_sees_the_test_rows():
    random = np.random.RandomState(0)
    noise, labels = pd.DataFrame(random.rand(60, 300)).add_prefix("n"), random.permutation([0] * 40 + [1] * 20)
    results = evaluate(clone(MEMORISER).set_params(select=3), noise, labels)
    assert results.summary()["balanced_accuracy"].max() < 0.65


def test_repeats_and_groups_stay_in_one_fold():
    labels = np.tile(np.random.RandomState(1).randint(2, size=90), 2)
    twice = pd.concat([TABLE, TABLE], ignore_index=True).assign(row_id=range(180))
    near = twice.assign(a=twice["a"] + twice["row_id"] * 1e-9)

    def accuracy(table, groups=None):
        return evaluate(MEMORISER, table, labels, steps=[], groups=groups).folds["accuracy"].mean()

    assert accuracy(near) > 0.8
    assert (
        max(accuracy(twice), accuracy(near, [*range(90)] * 2), accuracy(near.assign(ward=[*range(90)] * 2), "ward"))
        < 0.65
    )


def test_repeated_sequences_stay_together_whatever_their_names():
    sequences = ["".join(row) for row in np.random.RandomState(0).choice(list("ACGT"), (88, 12))]
    table = pd.DataFrame({"name": [f"gene {n}" for n in range(90)], "dna": sequences + sequences[:2]})
    model = SemanticClassifier(None, "tree", mapping={"columns": {"dna": {"positions": "@1..@12"}}}).fit(table, Y)
    groups = model.sameness_.grouping(5).numbers
    assert groups.tolist() == [*range(88), 0, 1]
    folds = list(stratified_folds(pd.factorize(Y)[0], groups, 5, 0))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(90))
    assert not any(set(groups[train]) & set(groups[test]) for train, test in folds)


def test_mining_is_a_step_on_a_graph(kb_of):
    kb = kb_of("\n".join(f":p{n} :owns [ :price {n} ] ; :age {n * 7 % 11} ." for n in range(40)))
    people = pd.DataFrame({"person": [f"http://example.org/p{n}" for n in range(40)], "rich": np.arange(40) >= 28})
    model = SemanticClassifier(kb, "tree")
    accuracy = evaluate(model, people["person"], people["rich"], steps=["mining", "balancing"], folds=4).summary()[
        "accuracy"
    ]
    assert accuracy["none"] == accuracy["balancing"] == pytest.approx(0.7) and accuracy["mining"] > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steps": ["mining"]}, "no graph to mine"),
        ({"steps": "rule"}, "is no step"),
        ({"sizes": [90]}, "training rows"),
    ],
)
def test_what_cannot_be_measured_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        evaluate(MODEL, TABLE, Y, **options)


def test_the_commands_run_the_steps(semkb, tmp_path):
    TABLE.assign(level=Y).to_csv("rows.csv", index=False)
    (tmp_path / "my.rules").write_text("high :- a > 0.8.")
    (tmp_path / "relations.csv").write_text("level,dependsOn,b\n")
    shared = (
        "--table rows.csv --target level --rules my.rules --select 2 --relations relations.csv --learner tree --folds 2"
    )
    shown = semkb("train", *shared.split(), "--oversample").out
    assert "a (through rule high" in shown and "b (level depends on it" in shown and "from the rule high" in shown
    found = json.loads(semkb("evaluate", *f"{shared} --step selection --plot p.svg -o folds.csv --json".split()).out)
    assert [row["variant"] for row in found["summary"]] == ["none", "selection"]
    assert len(pd.read_csv("folds.csv")) == 4 and "<svg" in (tmp_path / "p.svg").read_text()

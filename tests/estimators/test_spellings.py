from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from semkb import KnowledgeBase, KnowledgeTreeClassifier, SemanticClassifier, SemkbWarning, parse_rules
from semkb.evaluation.run import evaluate
from semkb.features.columns import read_columns
from semkb.learners.labels import encode_labels
from semkb.learners.registry import LEARNERS
from semkb.tables import read_table

pytestmark = pytest.mark.filterwarnings("error::semkb.errors.SemkbWarning", "ignore:Check this first")

SIGNS = pd.DataFrame({"sign": ["fever", "sneeze", "Fever ", "SNEEZE", "fever", "sneeze"] * 10})
LABELS = ["flu", "cold"] * 20 + ["Flu", " cold"] * 10
BIG = 2**60
RULE = parse_rules("m :- x > 2.")


@pytest.mark.parametrize("learner", [*LEARNERS, LogisticRegression()], ids=str)
def test_every_learner_sees_one_value_for_all_spellings(learner):
    model = SemanticClassifier(None, learner, keep="sign").fit(SIGNS, LABELS)
    assert model.classes_.tolist() == ["cold", "flu"]
    assert model.predict(pd.DataFrame({"sign": [" FEVER", "Sneeze"]})).tolist() == ["flu", "cold"]
    assert model.score(SIGNS, [label.upper() for label in LABELS]) == 1


def test_a_bare_learner_finds_rules_and_class_weights_in_any_spelling(tmp_path):
    (rules := tmp_path / "my.rules").write_text('FLU :- sign = "FEVER".\n')
    model = LEARNERS["tree"](rules, class_weight={"Flu": 2, "COLD": 1}).fit(SIGNS, LABELS)
    assert [rule.head for rule in model.theory_.rules] == ["flu"]
    assert model.score(SIGNS, LABELS) == 1


def test_evaluate_scores_the_merged_classes():
    results = evaluate(LEARNERS["tree"](), SIGNS.assign(noise=np.arange(60) % 7 / 2), LABELS, steps=[], folds=2)
    assert [table.index.tolist() for table in results.confusion.values()] == [["cold", "flu"]]


@pytest.mark.parametrize(
    ("cells", "n_values"),
    [
        ([2, 2.0, "2", "2.0", "x"], 2),
        (["1.1", "1.10", "x"], 3),
        (["New  York", "new york", "Paris"], 2),
        (["http://example.org/Flu", "http://example.org/flu"], 2),
        ([BIG, BIG + 1], 2),
        ([BIG, BIG + 1, 2.0], 3),
        ([2**70, 2**70 + 1], 2),
        (pd.array([BIG, BIG + 1], dtype="Int64"), 2),
    ],
)
def test_labels_and_categories_agree_on_what_is_one_value(cells, n_values):
    column = pd.Series(cells, dtype=object if isinstance(cells, list) else None).repeat(12)
    (values,) = read_columns(column.to_frame("x")).values()
    assert len(set(values)) == len(encode_labels(column)[0]) == n_values


def test_large_codes_in_a_file_stay_apart(tmp_path):
    (path := tmp_path / "codes.csv").write_text(f"a,b\n{BIG},{BIG}\n{BIG + 1},{BIG + 1}\n,2.0\n")
    assert [pd.Series(values).nunique() for values in read_columns(read_table(path)).values()] == [2, 3]


def test_short_codes_stay_apart_with_a_note():
    genes = pd.DataFrame({"gene": ["Aa", "aa", "AA"] * 20})
    with pytest.warns(SemkbWarning, match="'gene', 'AA', 'Aa', 'aa' count as different values"):
        model = SemanticClassifier(None, "tree").fit(genes, ["well", "ill", "well"] * 20)
    assert model.predict(pd.DataFrame({"gene": ["Aa ", " aa"]})).tolist() == ["well", "ill"]


@pytest.mark.parametrize(
    "fit",
    [
        SemanticClassifier(None).fit,
        SemanticClassifier(None, LogisticRegression()).fit,
        SemanticClassifier(None, "tree", rules=RULE, sampler=True).fit,
        KnowledgeTreeClassifier().fit,
        KnowledgeTreeClassifier(RULE).fit,
        partial(evaluate, SemanticClassifier(None, "tree"), folds=2),
    ],
)
def test_labels_that_stay_apart_are_named_once(fit):
    with pytest.warns(SemkbWarning) as caught:
        fit(pd.DataFrame({"x": np.arange(80) % 7}), ["M", "F", "m", "f"] * 20)
    assert sum("'F', 'f', 'M', 'm' count as different classes" in str(each.message) for each in caught) == 1


def test_an_exported_query_knows_every_stored_spelling():
    kb = KnowledgeBase()
    kb.add_dataset(SIGNS.assign(state=LABELS), "cases", target="state")
    X, y = kb.dataset("cases")
    answers = kb.query(SemanticClassifier(kb, "tree", keep="sign").fit(X, y).to_sparql()).set_index("entity")
    assert answers.loc[X.index].iloc[:, 0].tolist() == ["flu", "cold"] * 30

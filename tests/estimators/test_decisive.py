import numpy as np
import pandas as pd
import pytest

from semkb import SemanticClassifier, evaluate, load_model
from semkb.errors import SemkbWarning
from semkb.evaluation.training_report import train_and_score

TABLE = pd.DataFrame(np.random.RandomState(0).rand(200, 4), columns=["weight", "pulse", "height", "age"])
BOTH = ((TABLE["weight"] > 0.3) & (TABLE["pulse"] > 0.3)).to_numpy()


def tree(kb=None, **options):
    return SemanticClassifier(kb, "tree", **options)


def checks(caught):
    return [str(each.message) for each in caught if "Check this first" in str(each.message)]


@pytest.mark.parametrize("limits", [[50], [25, 40, 60, 80]])
def test_fit_warns_of_labels_that_are_ranges_of_a_number_in_the_graph(kb_of, limits):
    scores = (100 * TABLE["age"]).round(1)
    facts = (f":p{i} :exam [ :score {x} ] ; :grade :g{np.digitize(x, limits)} ." for i, x in enumerate(scores))
    with pytest.warns(SemkbWarning, match=r"alone all but decides the label.*exclude=\['http://example.org/score'\]"):
        tree(kb_of("".join(facts)), target=":grade").fit()


def test_two_tests_are_noticed_and_saved(tmp_path):
    with pytest.warns(SemkbWarning, match="the pair of"):
        model = tree().fit(TABLE, BOTH)
    model.save(tmp_path / "model.semkb")
    assert sorted(load_model(tmp_path / "model.semkb").decisive_.terms) == ["pulse", "weight"]


def test_train_reports_it_and_evaluate_warns_once(recwarn):
    report = train_and_score(tree(), (TABLE, BOTH), None, 2)
    assert str(report).startswith("Check this first: the pair of") and report.score_without.accuracy < 0.65
    assert not checks(recwarn)
    evaluate(tree(), TABLE, BOTH, steps=[], folds=2)
    assert len(checks(recwarn)) == 1


@pytest.mark.parametrize("seed", range(5))
def test_a_pair_that_fits_few_rows_by_chance_is_not_reported(seed):
    noise = np.random.RandomState(seed).rand(20, 300)
    assert tree(max_tests=1).fit(noise, np.arange(20) % 2).decisive_ is None

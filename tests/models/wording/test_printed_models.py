"""The data is synthetic."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from semkb import ScorecardClassifier, SemanticClassifier, load_model, parse_rules, write_report
from semkb.features.columns import Column
from semkb.models.fitted import Item, Scorecard
from semkb.models.wording.layout import as_html, as_text
from semkb.models.wording.printout import model_lines
from semkb.models.wording.rule_titles import RuleTitles
from semkb.models.wording.shown import printed_lines
from semkb.plots import plot_weights
from semkb.rules.conditions import AllOf, Compare

pytestmark = pytest.mark.filterwarnings("ignore:Check this first", "ignore:No training row")
AGE, SIDE = Column("age", name="age"), Column("side", name="side", kind="category")
CARD = Scorecard(
    (
        Item(Compare(AGE, ">", 65), (0, 6, 0), (1, 199, 0)),
        Item(Compare(SIDE, "=", "<left>"), (0, 4, -2), (100, 200, 0)),
        Item(AllOf((Compare(AGE, ">", 40), Compare(AGE, "<=", 65))), (0, 2, 0), (0, 1, 0)),
    ),
    (0, -3, 1),
    0.5,
    (200, 200, 200),
)
TABLE = pd.DataFrame(np.random.RandomState(0).randint(0, 100, (150, 2)), columns=["glucose", "bmi"])
ILL = ((TABLE["glucose"] >= 50) & (TABLE["bmi"] >= 30)).astype(int).to_numpy()
MAPPING = {"labels": {"1": "diabetic", "0": "healthy"}}
RULES = "diabetic :- glucose >= 50, bmi >= 30. healthy :- glucose < 50. healthy :- bmi < 30."


def printed(card, names):
    return as_text(model_lines(card, names, RuleTitles())).splitlines()


def test_a_card_has_a_list_for_each_class_with_bands_together():
    assert printed(CARD, "abc")[0].startswith("Scorecard with 4 lines.")
    assert printed(CARD, "abc")[3:13] == [
        "  points  class  others",
        "a (start at 0)",
        "",
        "b (start at -3)",
        "      +2    <1%      0%  age is above 40 and at most 65",
        "      +6   >99%     <1%  age is above 65",
        "      +4   100%     25%  side is <left>",
        "",
        "c (start at +1)",
        "      -2     0%     75%  side is <left>",
    ]
    assert "      +6    199       1  age is above 65" in printed(replace(CARD, totals=()), "abc")


def test_two_classes_have_a_threshold_that_agrees_with_the_predictions():
    card = Scorecard(
        (Item(Compare(AGE, ">", 1), (0, 3), (1, 1)), Item(Compare(AGE, ">", 2), (0, 1), (1, 1))), (0, -3), 1
    )
    lines = printed(card, ["well", "ill"])
    assert lines[0].endswith("A total of 4 or more means ill; less means well.") and "start" not in "".join(lines)
    assert card.probabilities({AGE: np.array([2.0, 3.0])}, 2).argmax(axis=1).tolist() == [0, 1]


@pytest.mark.parametrize("learner", ["scorecard", "tree", "rules"])
def test_the_size_is_the_number_of_printed_conditions(learner):
    labels = np.select([TABLE["glucose"].between(30, 60) & (TABLE["bmi"] > 20), TABLE["bmi"] > 70], ["a", "b"], "c")
    model = SemanticClassifier(None, learner, rules=parse_rules("a :- glucose = 45. d :- bmi > 100.")).fit(
        TABLE, labels
    )
    lines = [line for line in printed_lines(model) if line.role == "condition"]
    assert len(lines) == model.n_tests_ > 3 and all(line.text in str(model) for line in lines)


@pytest.mark.parametrize("learner", ["scorecard", "tree", "rules", "kbann", "ksvm"])
def test_unnamed_rules_are_spelt_out_once(learner):
    model = SemanticClassifier(None, learner, rules=parse_rules(RULES), mapping=MAPPING).fit(TABLE, ILL)
    text = str(model)
    titles = set(re.findall(r"the rule for diabetic|rule \d for healthy", text.partition("\nFrom")[0]))
    assert "rule rule" not in text and ">=" not in text and (titles or "rule for healthy" in text)
    assert all(text.lower().count(f"\n{title} is: ") == 1 for title in titles)


@pytest.mark.parametrize("is_bare", [True, False])
def test_classes_take_the_mappings_names_and_keep_them(is_bare, tmp_path):
    mapped = parse_rules(RULES).mapped(MAPPING)
    fitted = (ScorecardClassifier(mapped) if is_bare else SemanticClassifier(mapping=MAPPING)).fit(TABLE, ILL)
    fitted.save(tmp_path / "model.semkb")
    for model in (fitted, load_model(tmp_path / "model.semkb")):
        assert model.class_names_ == ["healthy", "diabetic"] and str(model) == str(fitted) and "diabetic" in str(model)
        explanation = model.explain({"glucose": 90, "bmi": 90})
        assert (explanation.prediction, explanation.name, explanation.runner_up) == (1, "diabetic", "healthy")
        assert set(model.predict(TABLE).tolist()) == {0, 1}


def test_a_mapped_term_goes_by_its_label_and_a_lone_code_by_its_opposite(kb_of):
    kb = kb_of(':D a owl:Class ; rdfs:label "diabetes" .')
    model = SemanticClassifier(kb, "tree", mapping={"labels": {"1": ":D"}, "columns": {"bmi": "bmi"}}).fit(TABLE, ILL)
    assert model.class_names_ == ["not diabetes", "diabetes"]


@pytest.mark.parametrize("model", [ScorecardClassifier(), SemanticClassifier(None, "tree")], ids=["bare", "semantic"])
def test_a_notebook_shows_the_model_once_it_is_fitted(model):
    assert "sk-" in model._repr_html_() and model._repr_mimebundle_()["text/plain"] == repr(model)
    model.fit(TABLE.rename(columns={"bmi": "<i>bmi"}), np.where(ILL, "<b>ill", "well"))
    html = model._repr_html_()
    assert model._repr_mimebundle_() == {"text/plain": str(model), "text/html": html}
    assert "&lt;i&gt;bmi" in html and "&lt;b&gt;ill" in html and "<i>" not in html and "<b>" not in html


def test_marked_lines_are_highlighted():
    lines = model_lines(CARD, "abc", RuleTitles())
    last = [line for line in lines if line.role == "condition"][-1]
    assert [row.count("side is") for row in as_html(lines, {last}).split("<tr") if "#fef9c3" in row] == [1]


def test_the_plot_of_many_classes_has_every_line_and_no_text_on_another():
    model = ScorecardClassifier().fit(TABLE, ILL)
    items = [
        Item(
            Compare(Column(f"{at}-{n}", name=f"finding {at}-{n} " * n), ">", 1),
            tuple(np.eye(50, dtype=int)[at] * n),
            (),
        )
        for at in range(50)
        for n in range(1, 9)
    ]
    model.model_, model.classes_ = Scorecard(tuple(items), (0,) * 50, 1), np.arange(50)
    model.class_names_ = [f"disease {at}" for at in range(50)]
    axes = plot_weights(model)
    renderer = FigureCanvasAgg(axes.figure).get_renderer()
    boxes = [
        text.get_window_extent(renderer) for text in axes.texts if text.get_text().startswith(("finding", "disease"))
    ]
    assert len(boxes) == 50 + 400 and axes.figure.get_figwidth() < 13
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_the_report_holds_the_notebooks_html(tmp_path):
    model, labels = SemanticClassifier(None, "scorecard"), np.where(ILL, "<b>ill", "well")
    write_report(tmp_path / "report.html", model, TABLE, labels, folds=2)
    assert model.fit(TABLE, labels)._repr_html_() in (tmp_path / "report.html").read_text(encoding="utf-8")

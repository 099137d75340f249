import numpy as np
import pytest

from semkb.features.columns import Column
from semkb.models.explaining.explain import Case, explain_model
from semkb.models.explaining.explanation import Explanation, Fact, Reason
from semkb.models.fitted import Item, Outcome, RuleList, Scorecard, Split, Tree
from semkb.rules.conditions import AllOf, Compare, Rule
from semkb.rules.theory import Theory
from semkb.vocabulary import SUBCLASS_OF


def above(name, value=0):
    return Compare(Column(name, name=name), ">", value)


def explained(model, names, **row):
    def values(features):
        return {feature: np.array([float(row.get(feature.name, 0))]) for feature in features}

    return explain_model(model, Case(values, np.array(list(names)), list(names), Theory()))


def leaf(*support):
    return Outcome("", tuple(np.array(support) / sum(support)), support)


def told(reasons):
    return [(reason.condition, reason.holds) for reason in reasons]


def test_a_card_leads_with_what_decides_and_folds_the_rest():
    points = {"p": (9, 0, 0), "q": (7, 0, 0), "r": (5, 0, 0), "s": (2, 0, 0), "t": (1, 0, 0), "u": (0, 4, 0)}
    absent = {"v": (8, 0, 0), "w": (0, 3, 0), "x": (0, 6, 0), "y": (0, 0, 9)}
    card = Scorecard(tuple(Item(above(name), each, ()) for name, each in (points | absent).items()), (-2, 1, 0), 1)
    explanation = explained(card, "ABC", **dict.fromkeys(points, 1))
    assert explanation.summary == "A has 22 points and B has 5. The lead starts at -3, and changes by:"
    assert [reason.weight for reason in explanation.reasons] == [9, 7, 5, -4, 3]
    assert told(explanation.reasons[-1].parts) == [("s is above 0", True), ("t is above 0", True)]
    assert "[+3] 2 more lines that hold\nMissing for the runner-up, B:\n    [+6] x is above 0" in str(explanation)
    assert told(explanation.missing) == [("x is above 0", False), ("w is above 0", False)]


def test_two_classes_show_the_cards_own_points_and_only_a_better_band_is_missing():
    age = Column("age", name="age")
    bands = [AllOf((Compare(age, ">", low), Compare(age, "<=", low + 20))) for low in (20, 40, 60)]
    card = Scorecard(tuple(Item(band, (0, n), ()) for band, n in zip(bands, (1, 2, 6), strict=True)), (0, -3), 1)
    assert str(explained(card, ["well", "ill"], age=160 / 3)).splitlines()[1:] == [
        "Its total is 2. A total of 4 or more means ill; less means well.",
        "    [+2] age is above 40 and at most 60  (it is 53.3)",
        "Missing for the runner-up, ill:",
        "    [+6] age is above 60 and at most 80  (it is 53.3)",
    ]


TREE = Tree(
    Split(above("a"), Split(above("b"), leaf(0, 9, 0), leaf(0, 0, 9)), Split(above("c"), leaf(1, 8, 0), leaf(7, 2, 0)))
)


@pytest.mark.parametrize("model", [TREE, TREE.as_rule_list()], ids=["tree", "rules"])
def test_the_nearest_way_to_the_runner_up(model):
    explanation = explained(model, "ABC")
    assert sorted(told(explanation.reasons)) == [("a is at most 0", True), ("c is at most 0", True)]
    assert (explanation.runner_up, told(explanation.missing)) == ("B", [("c is above 0", False)])
    explanation = explained(model, "ABC", c=1)
    assert (explanation.runner_up, told(explanation.missing)) == ("A", [("c is at most 0", False)])
    assert ("a is above 0", None) in told(explained(model, "ABC", a=np.nan).reasons)


def test_a_long_way_is_folded():
    model = RuleList(tuple(Rule("", above(f"x{n}")) for n in range(10)), (*[leaf(0, 1)] * 9, leaf(1, 0), leaf(0, 1)))
    reasons = explained(model, "AB", x9=1).reasons
    assert (len(reasons), reasons[0].condition, reasons[-1].condition) == (
        5,
        "x9 is above 0",
        "6 more tests on the way",
    )


def test_a_chain_of_kinds_is_one_line():
    def kind(n):
        labels = (f"k{n}", "is a kind of", f"k{n + 1}")
        return Fact(f"<k{n}>", f"<{SUBCLASS_OF}>", f"<k{n + 1}>", " - ".join(labels), ("o.ttl",), labels)

    facts = (Fact("<p>", "<has>", "<k0>", "p - has - k0"), *map(kind, range(10)))
    explanation = Explanation(None, "p", "A", "A", {}, "So:", (Reason("has k10", True, facts=facts),))
    assert [line.strip() for line in str(explanation).splitlines()[3:]] == [
        "p - has - k0",
        "k0 - is a kind of - k10  (in 10 steps; o.ttl)",
    ]
    assert "k4 - is a kind of - k5" in explanation._repr_html_()

import pytest

from semkb.features.columns import Column
from semkb.features.feature import Feature
from semkb.features.paths.feature import PathFeature
from semkb.models.wording.conditions import condition_text
from semkb.models.wording.quantities import rounded_text
from semkb.models.wording.rule_titles import RuleTitles
from semkb.rules.conditions import AllOf, Among, AnyOf, Compare, Holds, Missing, Not, Rule, RuleFeature

AGE, SIDE = Column("age", name="age"), Column("side", name="side", kind="category")
ONSET, SMOKER = Column("onset", name="onset", kind="date"), Column("smoker", name="smoker", kind="boolean")
ATTACKS = Feature(name="count(attack)", phrase="number of attacks", kind="count")
GLUCOSE = Feature(name="mean(value)", phrase="mean value of its observations whose code is glucose")
SHARE = PathFeature((), "share", name="share(race)", phrase="share of its races")
OLD, LEFT = Compare(AGE, ">", 40), Compare(SIDE, "=", "left")


def band(feature, low, high):
    return AllOf((Compare(feature, ">", low), Compare(feature, "<=", high)))


@pytest.mark.parametrize(
    ("condition", "text"),
    [
        (Compare(AGE, "<=", 5), "age is at most 5"),
        (Not(Compare(AGE, ">=", 5)), "age is below 5"),
        (band(AGE, 40, 65), "age is above 40 and at most 65"),
        (AllOf((OLD, LEFT, Compare(AGE, "<=", 65))), "age is above 40 and at most 65 and side is left"),
        (AllOf((OLD, AnyOf((LEFT, Missing(SIDE))))), "age is above 40 and (side is left or side is missing)"),
        (Compare(ATTACKS, ">", 2.5), "has 3 or more attacks"),
        (Compare(ATTACKS, ">", 2), "has 3 or more attacks"),
        (Compare(ATTACKS, ">=", 2), "has 2 or more attacks"),
        (Compare(ATTACKS, "<", 2), "has fewer than 2 attacks"),
        (Compare(ATTACKS, "<=", 0.5), "has no attacks"),
        (Compare(ATTACKS, "!=", 0), "has 1 or more attacks"),
        (Compare(ATTACKS, "!=", 2), "number of attacks is not 2"),
        (band(ATTACKS, 1.5, 4.5), "has 2 to 4 attacks"),
        (band(ATTACKS, 1.5, 2.5), "has exactly 2 attacks"),
        (band(ATTACKS, 0.5, 1.5), "number of attacks is 1"),
        (Not(LEFT), "side is not left"),
        (Not(Among(SIDE, ("left", "right"))), "side is not left or right"),
        (band(ONSET, 0, 86_400), "onset is after 1970-01-01 and on or before 1970-01-02"),
        (Compare(SHARE, ">", 0.07), "share of its races is above 7%"),
        (Compare(GLUCOSE, ">", 7), "mean value of its observations whose code is glucose: above 7"),
        (Compare(SMOKER, "=", 0), "smoker is false"),
        (Compare(Feature(name="x", phrase="has an atom", kind="boolean"), "=", 1), "has an atom"),
    ],
)
def test_a_condition_reads_as_a_statement(condition, text):
    assert condition_text(condition) == text


@pytest.mark.parametrize(
    ("feature", "value", "thresholds", "text"),
    [
        (AGE, 16 / 3, [5], "5.33"),
        (AGE, 16 / 3, [5.33], "5.333"),
        (AGE, 5.0000004, [5], "5.0000004"),
        (AGE, 0.1 + 0.2, [1], "0.3"),
        (AGE, 126.5, [], "126.5"),
        (AGE, 123456.789, [], "123457"),
        (SHARE, 1 / 3, [0.2], "33%"),
        (SHARE, 0.9991, [], "99.9%"),
        (Feature(unit="duration"), 7200 + 100 / 3, [], "2 hours 1 minute"),
    ],
)
def test_a_value_is_rounded_but_stays_on_its_side_of_the_threshold(feature, value, thresholds, text):
    assert rounded_text(feature, value, thresholds) == text


def test_a_rule_is_called_a_rule_and_names_its_class():
    part = Holds("left-sided", LEFT)
    named, numbered = Rule("1", AllOf((OLD, part)), "old and one-sided"), Rule("1", OLD, "rule 1")
    titles = RuleTitles([named, numbered], {"1": "ill"})

    def text(name, body, kind, symbol, value):
        return condition_text(Compare(RuleFeature(Holds(name, body), kind=kind), symbol, value), titles)

    assert text(named.name, named.body, "boolean", "=", 0) == 'does not meet the rule "old and one-sided" for ill'
    assert text(named.name, named.body, "number", ">", 0.3).startswith("meets at least 1 of the 2 conditions of the")
    assert text("left-sided", LEFT, "boolean", "=", 1) == 'meets the rule "left-sided" (used for ill)'
    assert not titles.unexplained
    assert text("1", AnyOf((named.body, OLD)), "boolean", "=", 0) == "meets no rule for ill"
    assert condition_text(Holds("rule rule 1", OLD), titles) == "meets rule 1 for ill"
    assert titles.unexplained == [numbered]

import itertools
import random

import numpy as np
import pytest

from semkb.features.columns import Column
from semkb.models.wording.conditions import condition_text
from semkb.rules.conditions import AllOf, AnyOf, AtLeast, Compare, Missing, Not, conjunction
from semkb.rules.truth import Evaluator

FEATURES = [Column(name, name=name) for name in "abc"]
ROWS = list(itertools.product([0.0, 1.0, np.nan], repeat=3))
VALUES = dict(zip(FEATURES, np.array(ROWS).T, strict=True))


def random_condition(pick, depth):
    if depth == 0:
        feature = pick.choice(FEATURES)
        return pick.choice([Missing(feature), Compare(feature, ">", 0.5), Compare(feature, "!=", 1.0)])
    parts = tuple(random_condition(pick, pick.randrange(depth)) for _ in range(pick.randint(1, 4)))
    return pick.choice([Not(parts[0]), AllOf(parts), AnyOf(parts), AtLeast(pick.randint(1, len(parts)), parts)])


def kleene(condition, row):
    """The textbook form, with truth values 0, 1/2 and 1."""
    if isinstance(condition, Compare | Missing):
        value = row[FEATURES.index(condition.feature)]
        if isinstance(condition, Missing):
            return float(np.isnan(value))
        return 0.5 if np.isnan(value) else float(value > 0.5 if condition.operator == ">" else value != 1)
    if isinstance(condition, Not):
        return 1 - kleene(condition.part, row)
    parts = sorted((kleene(part, row) for part in condition.parts), reverse=True)
    return (
        parts[condition.k - 1] if isinstance(condition, AtLeast) else {AllOf: min, AnyOf: max}[type(condition)](parts)
    )


def test_truth_is_kleene_logic():
    pick = random.Random(0)
    for _ in range(200):
        condition = random_condition(pick, 3)
        assert (Evaluator(VALUES, len(ROWS)).truth(condition) / 2).tolist() == [kleene(condition, row) for row in ROWS]


def test_a_conjunction_keeps_only_the_tightest_bounds():
    a = FEATURES[0]
    parts = (Compare(a, ">", 1), Compare(a, "<=", 9), Compare(a, ">", 4), Compare(a, "<=", 7))
    assert condition_text(conjunction(parts)) == "a is above 4 and at most 7"


@pytest.mark.parametrize(
    ("kind", "symbol", "value", "text"),
    [
        ("count", ">", 2.5, "x is 3 or more"),
        ("count", "<=", 0.5, "x is 0"),
        ("boolean", "=", 0.0, "x is false"),
        ("date", ">", 86_400.0, "x is after 1970-01-02"),
        ("number", "<=", 0.1234567890123, "x is at most 0.1234567890123"),
        ("category", "!=", "left", "x is not left"),
    ],
)
def test_tests_read_naturally(kind, symbol, value, text):
    assert condition_text(Compare(Column("x", name="x", kind=kind), symbol, value)) == text

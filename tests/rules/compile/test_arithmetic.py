"""The shortcut for rules that compute must give what the SPARQL engine gives."""

from random import Random

import numpy as np
import pandas as pd
import pytest

from semkb import parse_rules
from semkb.features.patterns import arithmetic, on_rows

CELLS = [0, 1, 2, 3, 7, 10, -1, -4, 0.1, 0.2, 0.3, 0.5, -2.5, 1e-19, 3e9, 2.0**62, 1e300, np.inf, np.nan]
OPERATIONS = ["add", "subtract", "multiply", "divide", "pow", "abs", "unaryMinus", "mod"]
COMPARISONS = ["lessThan", "lessThanOrEqual", "greaterThan", "greaterThanOrEqual", "equal", "notEqual"]


def random_rules(random):
    terms, atoms = ["?a", "?b"], ["a(?x, ?a)", "b(?x, ?b)"]

    def operand():
        return random.choice([*terms, *terms, "2", "0", "0.3", "-1", "1e1", "0.5"])

    for step in range(random.randint(1, 3)):
        name = random.choice(OPERATIONS)
        operands = [terms[-1]] if name in ("abs", "unaryMinus") else random.sample([terms[-1], operand()], 2)
        atoms.append(f"swrlb:{name}(?v{step}, {', '.join(operands)})")
        terms.append(f"?v{step}")
    if random.random() < 0.3:
        test = random.choice(["v > 0.3", "v <= 2", "not(v >= 1)", "v = 1"])
        return f"{' ^ '.join(atoms)} -> v(?x, {terms[-1]})\nh :- {test}."
    return f"{' ^ '.join(atoms)} ^ swrlb:{random.choice(COMPARISONS)}({terms[-1]}, {operand()}) -> h(?x)"


@pytest.mark.parametrize("seed", range(60))
def test_intervals_agree_with_the_engine(seed, monkeypatch):
    table = pd.MultiIndex.from_product([CELLS, CELLS]).to_frame(index=False, name=["a", "b"])
    rules = parse_rules(random_rules(Random(seed)))
    by_intervals = rules.evaluate(table).truth
    monkeypatch.setattr(on_rows, "verdicts", lambda *_: np.full(len(table), arithmetic.OPEN))
    pd.testing.assert_frame_equal(by_intervals, rules.evaluate(table).truth)


def test_only_close_calls_reach_the_engine(monkeypatch):
    table = pd.DataFrame(np.random.RandomState(0).uniform([50, 1.5], [120, 2], (3000, 2)), columns=["kg", "m"])
    table.loc[0], table.loc[1, "m"] = [120, 2], np.nan
    rules = parse_rules(
        "kg(?x, ?k) ^ m(?x, ?m) ^ swrlb:pow(?s, ?m, 2) ^ swrlb:divide(?b, ?k, ?s) -> bmi(?x, ?b)\nobese :- bmi >= 30."
    )
    seen, verdicts = [], arithmetic.verdicts
    monkeypatch.setattr(on_rows, "verdicts", lambda *given: seen.append(verdicts(*given)) or seen[-1])
    truth = rules.evaluate(table).truth["obese"]
    assert np.flatnonzero(seen[0] == arithmetic.OPEN).tolist() == [0]
    assert truth.drop(1).tolist() == (table["kg"] / table["m"] ** 2 >= 30).drop(1).tolist() and pd.isna(truth[1])


def test_a_day_is_compared_with_a_moment():
    start = pd.to_datetime(["2024-01-01", "2024-01-03", "2024-01-01", None])
    end = pd.to_datetime(["2024-01-01 08:30", "2024-01-02 08:30", "2024-01-02 00:00", "2024-01-02 08:30"])
    rules = parse_rules("start(?x, ?s) ^ end(?x, ?e) ^ swrlb:lessThan(?s, ?e) -> ordered(?x)")
    truth = rules.evaluate(pd.DataFrame({"start": start, "end": end})).truth
    assert truth["ordered"].tolist() == [True, False, True, pd.NA]

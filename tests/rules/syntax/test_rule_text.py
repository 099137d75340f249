import re

import pandas as pd
import pytest

from semkb import parse_rules, read_rules
from semkb.errors import InputError

TABLE = pd.DataFrame({"a": [1, 2, 3], "pain level": ["mild", "severe", "severe"], "fever": ["yes", "no", "yes"]})


def truth(text, table=TABLE):
    return parse_rules(text).evaluate(table).truth["h"].tolist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("h :- a >= 2.", "011"),
        ("h :- a ≥ 2, a ≠ 3", "010"),
        ("h ::- a =< 2. % a comment", "110"),
        ("h :- 1 < a <= 2.5.", "010"),
        ("h :- 3 > a >= 2.", "010"),
        ("h :- 2 <= a.", "011"),
        ('h :- "pain level" = severe, fever.', "001"),
        ("h :- “Pain Level” = Severe, \\+ fever.", "010"),
        ("h :- pain_level not in {severe}; a = 3.", "101"),
        ("h :- 2 of (a > 1, fever = yes, pain_level = mild).", "101"),
        ("h :- not g.\r\ng :- a = 1.\r\ng :- a = 2.", "001"),
        ("h :- a = 1.\n@disabled off: h :- a = 2.", "100"),
        ("h :- pain_level = bad. bad :- severe. bad :- awful.", "011"),
        ("h :- g. g :- h. g :- a = 2.", "010"),
        ("a(?x, ?v) ^ swrlb:greaterThan(?v, 1) -> h(?x)", "011"),
        ("Rule: a(?x, ?v), greaterThan(2, ?v) -> h(?x)", "100"),
        ("S1: a(?x, ?v) ∧ swrlb:multiply(?w, ?v, ?v) ∧ swrlb:lessThan(?w, 5) → h(?x)", "110"),
        ('pain_level(?x, ?v) ^ swrlb:startsWith(?v, "sev") -> h(?x)', "011"),
        ("a(?x, ?v) ^ xsd:integer[> 1, < 3](?v) -> h(?x)", "010"),
        ("(a some integer[>= 2] and fever value true)(?x) -> h(?x)", "001"),
    ],
)
def test_each_notation(text, expected):
    assert truth(text) == [digit == "1" for digit in expected]
    assert truth(str(parse_rules(text))) == [digit == "1" for digit in expected]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("h :- a > 1,\ng :- a > 2.", "rules:2: a new rule starts"),
        ("h :- a > high.", "rules:1: expected a number"),
        ("h :- a > 1,5.", "decimal point"),
        ("\nh :- 4 of (a > 1, fever).", "rules:2: `4 of` has 2 conditions"),
        ("h :- (a > 1.", "expected `)`"),
        ("h :- a > 1 and fever.", "a comma"),
        ("if a > 1 then h", "`if a > 1` starts no rule"),
        ("h :- " + "(" * 99 + "a" + ")" * 99, "nested over 50 deep"),
        ("h :- not g. g :- f. f :- h.", "cycle through negation: not(g) -> h -> f -> g"),
        ("h :- fevre.", "Did you mean 'fever'?"),
        ("h :- a.", "not yes or no"),
        ("h :- pain_level > 2.", "cannot be compared with 2"),
    ],
)
def test_mistakes_are_named_with_their_place(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        truth(text)


def test_a_value_that_no_row_has_gets_a_suggestion():
    with pytest.warns(match="No row has pain level = sever. Did you mean 'severe'"):
        assert truth("h :- pain_level = sever.") == [False] * 3


@pytest.mark.parametrize("suffix", [".rules", ".swrl", ".ttl", ".owl"])
def test_odd_names_exact_thresholds_and_switches_survive_a_round_trip(suffix, tmp_path):
    rules = parse_rules(
        r"""'it\'s "odd" % }': 'größe: not' :- 'a b' >= 0.30000000000000004, c < 1e-12, day > 2024-01-31.
        @disabled later: h :- n = 9007199254740993, colour = 'dark-red'."""
    )
    rules.write(path := tmp_path / f"rules{suffix}", expand=False)
    again = read_rules(path)
    assert [(each.name, each.enabled) for each in again] == [('it\'s "odd" % }', True), ("later", False)]
    assert "9007199254740993" in str(again)
    table = pd.DataFrame({"a b": [0.3, 0.1 + 0.2, 1], "c": [0, 0, 1e-12], "day": pd.Timestamp("2024-02-01")})
    assert again.evaluate(table).truth["größe: not"].tolist() == [False, True, False]


def test_unusable_rules_are_listed_and_the_rest_work():
    rules = parse_rules(
        """good: a(?x, ?v) ^ swrlb:lessThan(?v, 2) -> h(?x)
        query: a(?x, ?v) -> sqwrl:select(?x)
        unsafe: a(?x, ?v) -> friend(?x, ?y)
        list: a(?x, ?v) ^ swrlb:listConcat(?w, ?v, ?v) -> g(?x)"""
    )
    reasons = {problem.rule: problem.reason for problem in rules.problems}
    assert reasons.keys() == {"query", "unsafe", "list"}
    assert "?y" in reasons["unsafe"] and "listConcat" in reasons["list"]
    with pytest.warns(match="cannot be used"):
        assert rules.evaluate(TABLE).truth["h"].tolist() == [True, False, False]


def test_export_says_what_swrl_cannot_express(tmp_path):
    with pytest.raises(
        InputError, match=r"(?s)rules:1: h: it needs to know that a fact about a is absent.*--no-expand"
    ):
        parse_rules("h :- missing(a).").write(tmp_path / "out.owl")
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("ignore::semkb.errors.SemkbWarning")
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_as_windows_saves_them(encoding, tmp_path):
    (path := tmp_path / "my.rules").write_bytes("% Für die Größe\r\nh :- größe > 1.\r\n".encode(encoding))
    assert read_rules(path).evaluate(pd.DataFrame({"größe": [1, 2]})).truth["h"].tolist() == [False, True]

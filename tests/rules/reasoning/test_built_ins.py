"""Each built-in, run by the reasoner, gives what Python gives."""

import math
import operator
import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from itertools import product

import pytest
import rdflib
from dateutil.relativedelta import relativedelta

from semkb.rules.syntax.builtins import BUILT_IN_NAMES

NUMBERS = [0, 1, 7, -7, 3, Decimal("2.5"), Decimal("-2.5"), Decimal("3.5"), Decimal("3.333333333333333333"), 0.125]
TEXTS = ["", "a", "Banana", "  two  words ", 'Ünï "q" \\ {x}', "an"]
DATES = [date(2020, 1, 31), date(2020, 2, 29), date(1999, 12, 1), date(987, 3, 4)]
MOMENTS = [datetime(2020, 1, 15, 23, 30, 5), datetime(2021, 3, 15, 1), datetime(2019, 12, 1)]
TIMES = [time(0, 5, 9), time(23, 59, 59)]
SPANS = [timedelta(0), timedelta(days=2, hours=3, minutes=4, seconds=5), timedelta(hours=-36)]
MONTHS = [relativedelta(months=n) for n in (1, 14, -6)]
FACTORS = [2, -1, 3]


def exact(function):
    return lambda *numbers: function(*map(Fraction, numbers))


def on_clock(function):
    return lambda clock, span: function(datetime.combine(date(2000, 1, 1), clock), span).time()


def months(span):
    return 12 * span.years + span.months


def pairs(values):
    return list(product(values, values))


def singles(values):
    return list(product(values))


TESTS = {
    **{
        name: (getattr(operator, short), pairs(NUMBERS) + pairs(TEXTS) + pairs(DATES) + pairs(SPANS))
        for name, short in zip(
            ("equal", "notEqual", "lessThan", "lessThanOrEqual", "greaterThan", "greaterThanOrEqual"),
            ("eq", "ne", "lt", "le", "gt", "ge"),
            strict=True,
        )
    },
    "stringEqualIgnoreCase": (lambda a, b: a.lower() == b.lower(), pairs([*TEXTS, "BANANA"])),
    "contains": (operator.contains, pairs(TEXTS)),
    "containsIgnoreCase": (lambda a, b: b.lower() in a.lower(), pairs([*TEXTS, "NAN"])),
    "startsWith": (str.startswith, pairs(TEXTS)),
    "endsWith": (str.endswith, pairs(TEXTS)),
    "matches": (lambda text, pattern: re.search(pattern, text), list(product(TEXTS, ["^B(an)+a$", r"\s\w", "n"]))),
}
FUNCTIONS = {
    "add": (exact(lambda *terms: sum(terms)), list(product(NUMBERS, NUMBERS, [4]))),
    "multiply": (exact(lambda *terms: reduce(operator.mul, terms)), list(product(NUMBERS, NUMBERS, [3]))),
    "subtract": (exact(operator.sub), pairs(NUMBERS)),
    "divide": (exact(operator.truediv), pairs(NUMBERS[:-1])),
    "integerDivide": (exact(lambda a, b: math.trunc(a / b)), pairs(NUMBERS)),
    "mod": (exact(lambda a, b: a - b * math.trunc(a / b)), pairs(NUMBERS)),
    "pow": (math.pow, pairs(NUMBERS)),
    "unaryPlus": (operator.pos, singles(NUMBERS)),
    "unaryMinus": (operator.neg, singles(NUMBERS)),
    "abs": (abs, singles(NUMBERS)),
    "ceiling": (math.ceil, singles(NUMBERS)),
    "floor": (math.floor, singles(NUMBERS)),
    "round": (lambda x: math.floor(float(x) + 0.5), singles([*NUMBERS, -2.5, Decimal("-2.55"), Decimal("-0.6")])),
    "roundHalfToEven": (round, singles([*NUMBERS, -3.5, 0.5])),
    **{name: (getattr(math, name), singles(NUMBERS)) for name in ("sin", "cos", "tan")},
    "booleanNot": (operator.not_, singles([True, False])),
    "stringConcat": (lambda *parts: "".join(map(str, parts)), list(product(TEXTS, [7], TEXTS))),
    "substring": (lambda s, at, n: s[max(at - 1, 0) : at - 1 + n], list(product(TEXTS, [0, 1, 3, 40], [1, 4]))),
    "stringLength": (len, singles(TEXTS)),
    "normalizeSpace": (lambda s: " ".join(s.split()), singles(TEXTS)),
    "upperCase": (str.upper, singles(TEXTS)),
    "lowerCase": (str.lower, singles(TEXTS)),
    "translate": (lambda s, *_: s.translate(str.maketrans("aB", "xy", "n")), list(product(TEXTS, ["aBn"], ["xy"]))),
    "substringBefore": (lambda s, part: s[: max(s.find(part), 0)], pairs(TEXTS)),
    "substringAfter": (lambda s, part: s[s.find(part) + len(part) :] if part in s else "", pairs(TEXTS)),
    "replace": (lambda s, old, new: re.sub(old, new, s), list(product(TEXTS, ["an", r"\s+"], ["-"]))),
    "date": (date, [(d.year, d.month, d.day) for d in DATES] + [(2021, 2, 29)]),
    "time": (time, [(0, 5, 9), (23, 59, 59)]),
    "dateTime": (datetime, [moment.timetuple()[:6] for moment in MOMENTS]),
    "yearMonthDuration": (lambda y, m: relativedelta(years=y, months=m), [(1, 2), (0, 0), (-2, -3)]),
    "dayTimeDuration": (lambda d, h, m, s: timedelta(d, s, 0, 0, m, h), [(1, 2, 3, 4), (0, 0, 0, 0), (-1, -12, 0, 0)]),
    "subtractDates": (operator.sub, pairs(DATES)),
    "subtractTimes": (lambda *two: operator.sub(*(datetime.combine(date.min, t) for t in two)), pairs(TIMES)),
    "subtractDateTimesYieldingDayTimeDuration": (operator.sub, pairs(MOMENTS)),
    "subtractDateTimesYieldingYearMonthDuration": (
        lambda a, b: relativedelta(months=months(relativedelta(a, b))),
        pairs(MOMENTS),
    ),
}
for kind, spans in (("YearMonthDuration", MONTHS), ("DayTimeDuration", SPANS)):
    for verb, word, function in (("add", "To", operator.add), ("subtract", "From", operator.sub)):
        FUNCTIONS[f"{verb}{kind}s"] = (function, pairs(spans))
        FUNCTIONS[f"{verb}{kind}{word}DateTime"] = (function, list(product(MOMENTS, spans)))
        FUNCTIONS[f"{verb}{kind}{word}Date"] = (
            lambda day, span, function=function: function(datetime.combine(day, time()), span).date(),
            list(product(DATES, spans)),
        )
        if spans is SPANS:
            FUNCTIONS[f"{verb}{kind}{word}Time"] = (on_clock(function), list(product(TIMES, spans)))
    for plural in ("", "s"):
        FUNCTIONS[f"multiply{kind}{plural}"] = (operator.mul, list(product(spans, FACTORS)))
        FUNCTIONS[f"divide{kind}{plural}"] = (
            operator.truediv if spans is SPANS else lambda m, k: relativedelta(months=math.floor(months(m) / k + 0.5)),
            list(product(spans, FACTORS)),
        )


def literal(value):
    if isinstance(value, relativedelta):
        return f'"{"-" * (months(value) < 0)}P{abs(months(value))}M"^^xsd:yearMonthDuration'
    return rdflib.Literal(value).n3()


def results(with_rules, rows, atom, head):
    """Runs one rule on an individual for each row of arguments. Gives the head's values by row."""
    facts = [f":r{n} :a{at} {literal(value)} ." for n, row in enumerate(rows) for at, value in enumerate(row)]
    inputs = [f"?v{at}" for at in range(len(rows[0]))]
    body = " ^ ".join(f":a{at}(?x, {name})" for at, name in enumerate(inputs))
    kb = with_rules(
        "\n".join([":out a owl:DatatypeProperty .", *facts]), f"{body} ^ {atom.format(', '.join(inputs))} -> {head}"
    )
    assert not kb.reason().problems
    found = kb.oxigraph.query("SELECT ?x ?v { ?x <http://example.org/out> ?v }")
    return {
        int(x.value.rpartition("/r")[2]): rdflib.Literal(v.value, datatype=v.datatype.value).toPython()
        for x, v in found
    }


def is_same(found, expected):
    if isinstance(expected, relativedelta):
        return (0 if isinstance(found, timedelta) else months(found)) == months(expected)
    if isinstance(expected, Fraction | Decimal | float) and found is not None:
        return math.isclose(found, expected, abs_tol=1e-12)
    return found == expected


def test_every_built_in_has_a_case():
    assert {*TESTS, *FUNCTIONS} == BUILT_IN_NAMES


@pytest.mark.parametrize("name", TESTS)
def test_tests(with_rules, name):
    holds, rows = TESTS[name]
    found = results(with_rules, rows, f"swrlb:{name}({{}})", ":out(?x, 1)")
    assert [rows[n] for n in sorted(found)] == [row for row in rows if holds(*row)]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions(with_rules, name):
    function, rows = FUNCTIONS[name]
    found, wrong = results(with_rules, rows, f"swrlb:{name}(?r, {{}})", ":out(?x, ?r)"), []
    for n, row in enumerate(rows):
        try:
            expected = function(*row)
        except ValueError, ZeroDivisionError:
            expected = None
        if not is_same(found.get(n), expected):
            wrong.append((row, found.get(n), expected))
    assert not wrong


@pytest.mark.parametrize(
    ("name", "value", "fields"),
    [
        ("date", DATES[1], (2020, 2, 29)),
        ("time", TIMES[0], (0, 5, 9)),
        ("dateTime", MOMENTS[0], (2020, 1, 15, 23, 30, 5)),
        ("yearMonthDuration", MONTHS[1], (1, 2)),
        ("dayTimeDuration", SPANS[1], (2, 3, 4, 5)),
        ("dayTimeDuration", SPANS[2], (-1, -12, 0, 0)),
    ],
)
def test_composites_come_apart(with_rules, name, value, fields):
    atom = f"swrlb:{name}({{}}, {', '.join(f'?f{at}' for at in range(len(fields)))})"
    assert tuple(results(with_rules, [(value,)], atom, f":out(?x, ?f{at})")[0] for at in range(len(fields))) == fields


def test_a_bound_result_is_tested(with_rules):
    assert results(with_rules, [(5, 2, 3), (6, 2, 3), (5.0, 2, 3)], "swrlb:add({})", ":out(?x, 1)").keys() == {0, 2}


def test_arguments_of_the_wrong_kind_give_no_value(with_rules):
    for name in ("add", "multiply", "divide", "mod", "pow"):
        assert (
            results(with_rules, [("two", 3), ("02", 3), (DATES[0], 3)], f"swrlb:{name}(?r, {{}})", ":out(?x, ?r)") == {}
        )

"""SWRL's built-ins, each as a SPARQL expression. The reasoner and the evaluator both run these."""

import re
from collections.abc import Callable, Iterable, Sequence, Set
from functools import partial

from semkb import sparql
from semkb.errors import counted
from semkb.graph.comparisons import as_number, by_value, compared, compared_nodes, is_value
from semkb.graph.literals import datatype_of, is_large_integer, lexical_form
from semkb.rules.syntax import clauses as owl
from semkb.rules.syntax.clauses import COMPARISONS, BuiltIn, Expression, Unusable, is_data_range
from semkb.rules.syntax.terms import NUMBER_TYPES, WIDTHS, Term, is_literal, is_variable, literal, measure, short_name
from semkb.sparql.functions import MATH, REPLACEMENT, XPATH
from semkb.store.mending import mended_term
from semkb.vocabulary import SWRLB, XSD

_NAMESPACES = (SWRLB, "http://sqwrl.stanford.edu/", "http://swrl.stanford.edu/ontologies/built-ins/")
_SYMBOLS = {
    "equal": "=",
    "notEqual": "!=",
    "lessThan": "<",
    "lessThanOrEqual": "<=",
    "greaterThan": ">",
    "greaterThanOrEqual": ">=",
}
_MIRRORED = str.maketrans("<>", "><")
_DURATIONS = ("YearMonthDuration", "DayTimeDuration")
# In these templates, `$0` is the first argument, and so on.
# Oxigraph's decimals give no value where 18 places are too few, or an operand is 0. Doubles then step in.
_QUOTIENT = "COALESCE($0 / $1, IF($1 = 0, 1 / 0, (1e0 * $0) / $1))"
_WHOLE = f"xsd:integer(IF({_QUOTIENT} < 0, CEIL({_QUOTIENT}), FLOOR({_QUOTIENT})))"
_MONTHS = "(12 * (YEAR($0) - YEAR($1)) + MONTH($0) - MONTH($1))"
_LEAD = """(86400 * (DAY($0) - DAY($1)) + 3600 * (HOURS($0) - HOURS($1)) + 60 * (MINUTES($0) - MINUTES($1))
    + SECONDS($0) - SECONDS($1))"""
_FULL_MONTHS = f"({_MONTHS} + IF($0 >= $1, IF({_LEAD} < 0, -1, 0), IF({_LEAD} > 0, 1, 0)))"
# XPath rounds positions, and counts those before the text's start. SPARQL takes only whole ones within it.
_START, _END = "xsd:integer(IF($1 < 1, 1, ROUND($1)))", "(ROUND($1) + ROUND($2))"
_HALF_TO_EVEN = "IF($0 - FLOOR($0) = 0.5, 2 * ROUND($0 / 2), ROUND($0))"


def _in_months(months: str) -> str:
    return f'xsd:yearMonthDuration(CONCAT(IF({months} < 0, "-P", "P"), STR(ABS({months})), "M"))'


# By the number of arguments: whether it holds.
_TESTS = {
    "stringEqualIgnoreCase": {2: "LCASE(STR($0)) = LCASE(STR($1))"},
    "contains": {2: "CONTAINS(STR($0), STR($1))"},
    "containsIgnoreCase": {2: "CONTAINS(LCASE(STR($0)), LCASE(STR($1)))"},
    "startsWith": {2: "STRSTARTS(STR($0), STR($1))"},
    "endsWith": {2: "STRENDS(STR($0), STR($1))"},
    "matches": {2: "REGEX(STR($0), STR($1))", 3: "REGEX(STR($0), STR($1), $2)"},
}
# By the number of arguments after the first: the value of the first.
_FUNCTIONS: dict[str, dict[int, str]] = {
    "subtract": {2: "COALESCE($0 - $1, 0.0 + $0 - $1, 0e0 + $0 - $1)"},
    "divide": {2: _QUOTIENT},
    "integerDivide": {2: _WHOLE},
    "mod": {2: f"$0 - COALESCE($1 * {_WHOLE}, (1e0 * $1) * {_WHOLE})"},
    "pow": {2: f"<{MATH}pow>($0, $1)"},
    "unaryPlus": {1: "+$0"},
    "unaryMinus": {1: "0 - $0"},
    "abs": {1: "ABS($0)"},
    "ceiling": {1: "CEIL($0)"},
    "floor": {1: "FLOOR($0)"},
    "round": {1: "ROUND($0)"},
    "roundHalfToEven": {1: _HALF_TO_EVEN},
    **{name: {1: f"<{MATH}{name}>($0)"} for name in ("sin", "cos", "tan")},
    "booleanNot": {1: "!$0"},
    "substring": {
        2: f"SUBSTR(STR($0), {_START})",
        3: f"SUBSTR(STR($0), {_START}, xsd:integer(IF({_END} < {_START}, 0, {_END} - {_START})))",
    },
    "stringLength": {1: "STRLEN(STR($0))"},
    "normalizeSpace": {1: r'REPLACE(REPLACE(STR($0), "\\s+", " "), "^ | $", "")'},
    "upperCase": {1: "UCASE(STR($0))"},
    "lowerCase": {1: "LCASE(STR($0))"},
    "translate": {3: f"<{XPATH}translate>($0, $1, $2)"},
    "substringBefore": {2: "STRBEFORE(STR($0), STR($1))"},
    "substringAfter": {2: "STRAFTER(STR($0), STR($1))"},
    "replace": {3: "REPLACE(STR($0), $1, $2)", 4: "REPLACE(STR($0), $1, $2, $3)"},
    "subtractDates": {2: "$0 - $1"},
    "subtractTimes": {2: "$0 - $1"},
    "subtractDateTimesYieldingDayTimeDuration": {2: "$0 - $1"},
    "subtractDateTimesYieldingYearMonthDuration": {2: _in_months(_FULL_MONTHS)},
    **{f"subtract{duration}s": {2: "$0 - $1"} for duration in _DURATIONS},
    **{
        f"{verb}{duration}{word}{moment}": {2: f"$0 {sign} $1"}
        for verb, word, sign in (("add", "To", "+"), ("subtract", "From", "-"))
        for duration in _DURATIONS
        for moment in ("DateTime", "Date", "Time")
        if (duration, moment) != ("YearMonthDuration", "Time")
    },
    **{
        f"{verb}{duration}{plural}": {2: f"<{XPATH}{verb}-duration>($0, $1)"}
        for verb in ("multiply", "divide")
        for duration in _DURATIONS
        for plural in ("", "s")
    },
}


def _widening(sign: str, neutrals: Sequence[str], values: Sequence[sparql.Term]) -> sparql.Expression:
    """Join the values by the sign. Where their type overflows, a neutral decimal or double widens it."""
    wider = (sparql.joined(sign, [sparql.term(neutral), *values]) for neutral in neutrals)
    return sparql.Call("COALESCE", (sparql.joined(sign, values), *wider))


# These take any number of arguments.
_FOLDS: dict[str, Callable[[Sequence[sparql.Term]], sparql.Expression]] = {
    **{f"add{duration}s": partial(sparql.joined, "+") for duration in _DURATIONS},
    "add": partial(_widening, "+", ("0.0", "0e0")),
    "multiply": partial(_widening, "*", ("1.0", "1e0")),
    "stringConcat": lambda values: sparql.Call("CONCAT", tuple(sparql.Call("STR", (value,)) for value in values)),
}


def _padded(value: str, width: int) -> str:
    return f'REPLACE(CONCAT("000", STR({value})), "^0*([0-9]{{{width}}}([.].*)?)$", "$1")'


def _field(duration: str, unit: str) -> str:
    """Return a field of a duration's canonical text, with the duration's sign."""
    text = f"STR(xsd:{duration}($0))"
    number = f'xsd:decimal(CONCAT("0", REPLACE({text}, "^.*?([0-9.]+){unit}.*$|^.+$", "$1")))'
    return f'IF(STRSTARTS({text}, "-"), -1, 1) * {number if unit == "S" else f"xsd:integer({number})"}'


_DATE = f'{_padded("$0", 4)}, "-", {_padded("$1", 2)}, "-", {_padded("$2", 2)}'
_TIME = f'{_padded("$0", 2)}, ":", {_padded("$1", 2)}, ":", {_padded("$2", 2)}'
_DATE_FIELDS, _TIME_FIELDS = ["YEAR($0)", "MONTH($0)", "DAY($0)"], ["HOURS($0)", "MINUTES($0)", "SECONDS($0)"]
_SECONDS = "(86400 * $0 + 3600 * $1 + 60 * $2 + $3)"
# These build their first argument from the others, or take it apart. A moment may end with its time zone.
_COMPOSITES = {
    "date": (f"xsd:date(CONCAT({_DATE}, $3))", [*_DATE_FIELDS, "TZ($0)"]),
    "time": (f"xsd:time(CONCAT({_TIME}, $3))", [*_TIME_FIELDS, "TZ($0)"]),
    "dateTime": (
        f'xsd:dateTime(CONCAT({_DATE}, "T", {_padded("$3", 2)}, ":", {_padded("$4", 2)}, ":", {_padded("$5", 2)}, $6))',
        [*_DATE_FIELDS, *_TIME_FIELDS, "TZ($0)"],
    ),
    "yearMonthDuration": (_in_months("(12 * $0 + $1)"), [_field("yearMonthDuration", u) for u in "YM"]),
    "dayTimeDuration": (
        f'xsd:dayTimeDuration(CONCAT(IF({_SECONDS} < 0, "-PT", "PT"), STR(ABS({_SECONDS})), "S"))',
        [_field("dayTimeDuration", unit) for unit in "DHMS"],
    ),
}
# These read a text that spells a number as that number.
_ARITHMETIC = {
    *("add", "subtract", "multiply", "divide", "integerDivide", "mod", "pow", "unaryPlus", "unaryMinus", "abs"),
    *("ceiling", "floor", "round", "roundHalfToEven", "sin", "cos", "tan"),
}
# Oxigraph reads `$1c` as the group "1c", and has its own escapes.
_MISREAD_REPLACEMENT = re.compile(r"\\|\$[0-9]\w")
BUILT_IN_NAMES = frozenset([*_SYMBOLS, *_TESTS, *_FUNCTIONS, *_FOLDS, *_COMPOSITES])


def is_built_in_iri(iri: str) -> bool:
    return iri.startswith(_NAMESPACES)


def is_test(atom: BuiltIn) -> bool:
    """Return whether the built-in only tests values, and makes no new one."""
    name = atom.iri.removeprefix(SWRLB)
    return name in _TESTS or (name in _SYMBOLS and (name != "equal" or not any(map(is_literal, atom.arguments))))


def as_data_range(atom: BuiltIn) -> tuple[Term, Expression] | None:
    """If the atom compares a variable with a constant, return the variable and the values that pass."""
    symbol = _SYMBOLS.get(atom.iri.removeprefix(SWRLB))
    if not symbol or len(atom.arguments) != 2 or sum(map(is_variable, atom.arguments)) != 1:
        return None
    subject, value = atom.arguments
    if is_variable(value):
        subject, value, symbol = value, subject, symbol.translate(_MIRRORED)
    if symbol in COMPARISONS:
        return subject, owl.Bound(symbol, value)
    return subject, owl.OneOf((value,)) if symbol == "=" else owl.Complement(owl.OneOf((value,)))


def as_built_in(expression: Expression, term: Term) -> BuiltIn | None:
    """Return the built-in that compares the term as the expression does, if any. This reverses `as_data_range`."""
    match expression:
        case owl.Bound(symbol, value) if symbol in COMPARISONS:
            pass
        case owl.Complement(owl.OneOf((value,))) if is_data_range(expression):
            symbol = "!="
        case _:
            return None
    return BuiltIn(SWRLB + next(name for name in _SYMBOLS if _SYMBOLS[name] == symbol), (term, value))


def limits_of(datatype: str, by_size: bool = False) -> list[owl.Bound]:
    """Return the bounds that a type of number, such as `xsd:positiveInteger`, sets by its sign, or also by its size."""
    low, high = NUMBER_TYPES.get(datatype, (None, None))
    if by_size and (bits := WIDTHS.get(short_name(datatype).lower().removeprefix("unsigned"))):
        low, high = (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if low is None else (low, 2**bits - 1)
    ends = ((">=", low), ("<=", high))
    return [owl.Bound(facet, literal(str(end), XSD + "integer")) for facet, end in ends if end is not None]


def operand(term: Term) -> sparql.Term:
    """Return a term for a SPARQL expression. A float stands for the number as it is written, not its 32 bits."""
    is_float = datatype_of(term) == XSD + "float"
    return sparql.Literal(lexical_form(term), XSD + "double") if is_float else sparql.term(mended_term(term))


def comparison(left: Term, symbol: str, right: Term) -> sparql.Expression:
    if is_literal(left) and not is_literal(right):
        left, symbol, right = right, symbol.translate(_MIRRORED), left
    if (found := measure(right)) and not is_large_integer(right):
        return compared(operand(left), symbol, found[1], found[0])
    if is_variable(right):
        return by_value(operand(left), symbol, operand(right))
    if is_literal(right) and (symbol in COMPARISONS or found):
        return compared_nodes(operand(left), symbol, operand(right))
    if symbol == "=":
        return is_value(operand(left), right)
    if symbol == "!=":
        return sparql.negation(is_value(operand(left), right))
    return sparql.Operation(symbol, (operand(left), operand(right)))


def applied(template: str, *arguments: sparql.Expression) -> sparql.Expression:
    return sparql.expression(template, **{str(at): argument for at, argument in enumerate(arguments)})


def built_in_patterns(
    atom: BuiltIn, bound: Set[Term], fresh: Callable[[], Term]
) -> tuple[sparql.Patterns, list[Term]] | None:
    """Return its BINDs and FILTERs, and the atom's variables that they bind; None while its inputs are not bound."""
    name, n_arguments = atom.iri.removeprefix(SWRLB), len(atom.arguments)
    if name not in BUILT_IN_NAMES:
        kind = "a query operator of SQWRL" if "sqwrl" in atom.iri else "a built-in that semkb does not have"
        raise Unusable(f"{short_name(atom.iri)} is {kind}")
    if not _takes(name, n_arguments):
        raise Unusable(f"swrlb:{name} does not take {counted(n_arguments, 'argument')}")
    free = [is_variable(term) and term not in bound for term in atom.arguments]
    first, *others = atom.arguments
    operands = list(map(operand, atom.arguments))
    if name == "equal" and sum(free) == 1:
        unknown, known = atom.arguments if free[0] else atom.arguments[::-1]
        return _results([(unknown, sparql.term(known))], bound, fresh)
    if name in _SYMBOLS:
        return None if any(free) else ((sparql.Filter(comparison(first, _SYMBOLS[name], *others)),), [])
    if name in _TESTS:
        return None if any(free) else ((sparql.Filter(applied(_TESTS[name][n_arguments], *operands)),), [])
    if name in _COMPOSITES and not free[0]:
        fields = (applied(field, operands[0]) for field in _COMPOSITES[name][1])
        return _results(zip(others, fields, strict=False), bound, fresh)
    if any(free[1:]):
        return None
    inputs, readings = operands[1:], list[sparql.Pattern]()
    for at, term in enumerate(others):
        wants_number = name in _ARITHMETIC or (name == "substring" and at > 0)
        if wants_number and (is_variable(term) or not measure(term) or is_large_integer(term)):
            inputs[at] = number = sparql.Variable(fresh()[1:])
            readings.append(sparql.Bind(as_number(operand(term)), number))
    patterns, new = _results([(first, _value(name, inputs))], bound, fresh)
    return (*readings, *patterns), new


def _value(name: str, inputs: Sequence[sparql.Term]) -> sparql.Expression:
    if name in _COMPOSITES:
        return applied(_COMPOSITES[name][0], *inputs, sparql.Literal(""))
    if name in _FOLDS:
        return _FOLDS[name](inputs)
    arguments: list[sparql.Expression] = list(inputs)
    if name == "replace" and (not isinstance(inputs[2], sparql.Literal) or _MISREAD_REPLACEMENT.search(inputs[2].text)):
        arguments[2] = sparql.Call(sparql.Iri(REPLACEMENT), (inputs[2],))
    return applied(_FUNCTIONS[name][len(inputs)], *arguments)


def _takes(name: str, n_arguments: int) -> bool:
    if name in _COMPOSITES:
        fields = _COMPOSITES[name][1]
        return n_arguments == len(fields) + 1 or (n_arguments == len(fields) and fields[-1] == "TZ($0)")
    if name in _FOLDS or name in _SYMBOLS:
        return n_arguments > 1 if name in _FOLDS else n_arguments == 2
    return n_arguments in _TESTS[name] if name in _TESTS else n_arguments - 1 in _FUNCTIONS[name]


def _results(
    pairs: Iterable[tuple[Term, sparql.Expression]], bound: Set[Term], fresh: Callable[[], Term]
) -> tuple[sparql.Patterns, list[Term]]:
    """Bind each new variable to its value, and compare any other term with it."""
    patterns: sparql.Patterns = ()
    new: list[Term] = []
    for term, value in pairs:
        if is_variable(term) and term not in bound and term not in new:
            patterns += sparql.patterns("BIND($value AS $term) FILTER(BOUND($term))", term=term, value=value)
            new.append(term)
        else:
            holes = {"value": value, "result": (result := fresh()), "same": comparison(result, "=", term)}
            patterns += sparql.patterns("BIND($value AS $result) FILTER($same)", **holes)
    return patterns, new

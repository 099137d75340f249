"""Parses the Horn notation of Holloway and Shekhar, such as `donor :- @3=R, not(don-stop).`"""

import re

from semkb.rules.syntax import clauses as owl
from semkb.rules.syntax.clauses import COMPARISONS, Clause, Expression, implication
from semkb.rules.syntax.terms import Term, measure, name_iri, plain_literal, short_name
from semkb.rules.syntax.tokens import Token, Tokens

_OPERATORS = (*COMPARISONS, "=", "!=")
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


def starts_horn_rule(tokens: Tokens, ahead: int = 0) -> bool:
    return tokens.at_name(ahead) and tokens.peek(ahead + 1).text == ":-"


def horn_rule(tokens: Tokens) -> Clause:
    head = owl.Named(tokens.iri())
    tokens.expect(":-")
    body = _alternatives(tokens)
    if not tokens.accept(".") and not tokens.on_new_line():
        tokens.expected("a comparison such as `=`, a comma, or the full stop that ends the rule")
    return implication(body, head)


def _alternatives(tokens: Tokens) -> Expression:
    with tokens:
        return owl.any_of(tokens.separated(lambda: owl.all_of(_conditions(tokens)), ";"))


def _conditions(tokens: Tokens) -> list[Expression]:
    return [each for conditions in tokens.separated(lambda: _condition(tokens), ",") for each in conditions]


def _condition(tokens: Tokens) -> list[Expression]:
    first, second = tokens.peek(), tokens.peek(1)
    if tokens.accept("("):
        inner = _alternatives(tokens)
        tokens.expect(")")
        return [inner]
    is_not = first.text.lower() == "not" and (second.text == "(" or (tokens.at_name(1) and second.line == first.line))
    if is_not or first.text == "¬":
        tokens.take()
        with tokens:
            return [owl.Unless(owl.all_of(_condition(tokens)))]
    if first.text.lower() == "missing" and second.text == "(":
        tokens.position += 2
        role = owl.Role(tokens.iri())
        tokens.expect(")")
        return [owl.Unless(owl.Some(role, owl.THING))]
    if second.text.lower() == "of" and tokens.peek(2).text == "(":
        return [_k_of(tokens)]
    if second.text in COMPARISONS and _is_number(first) and not _is_number(tokens.peek(2)):
        low, symbol = _threshold(tokens), tokens.take().text
        role, bounds = owl.Role(tokens.iri()), [owl.Bound(_MIRRORED[symbol], low)]
        if tokens.accept(*COMPARISONS):
            bounds.append(owl.Bound(tokens.peek(-1).text, _threshold(tokens)))
        return [owl.Some(role, owl.all_of(bounds))]
    if first.text.isdecimal() and second.text in (".", ",", ")", "") and _is_number(tokens.peek(-2)):
        tokens.fail(f"`{tokens.peek(-2).text},{first.text}` is no number. Use a decimal point, and no other separator.")
    return _test(tokens)


def _is_number(token: Token) -> bool:
    return token.kind == "word" and measure(plain_literal(token.text) or '""') is not None


def _k_of(tokens: Tokens) -> owl.KOf:
    k = tokens.whole_number()
    tokens.position += 2
    with tokens:
        parts = _conditions(tokens)
    tokens.accept(".")
    if not 1 <= k <= len(parts):
        tokens.fail(f"`{k} of` has {len(parts)} conditions to choose from. Use a number from 1 to {len(parts)}.")
    tokens.expect(")")
    return owl.KOf(k, tuple(parts))


def _test(tokens: Tokens) -> list[Expression]:
    if starts_horn_rule(tokens):
        tokens.fail("a new rule starts where a condition should be. End the rule before it with a full stop.")
    iri = tokens.iri("a condition")
    role, symbol = owl.Role(iri), tokens.peek().text
    if tokens.peek().kind == "sequence":
        return _sequence(tokens, short_name(iri))
    if symbol in _OPERATORS:
        tokens.take()
        if symbol in COMPARISONS:
            return [owl.Some(role, owl.Bound(symbol, _threshold(tokens)))]
        value = owl.OneOf((tokens.constant(strings_are_names=True),))
        return [owl.Some(role, value if symbol == "=" else owl.Complement(value))]
    negated = symbol == "not"
    ahead = 1 if negated else 0
    if tokens.peek(ahead).text == "in" and tokens.peek(ahead + 1).text == "{":
        tokens.position += ahead + 2
        values = owl.OneOf(tuple(tokens.separated(lambda: tokens.constant(strings_are_names=True), ",")))
        tokens.expect("}")
        return [owl.Some(role, owl.Complement(values) if negated else values)]
    return [owl.Named(iri)]


def _threshold(tokens: Tokens) -> Term:
    start = tokens.position
    if measure(value := tokens.constant()) is None:
        tokens.position = start
        tokens.expected("a number such as 2.5 or a date such as 2024-01-31")
    return value


def _sequence(tokens: Tokens, start: str) -> list[Expression]:
    """Expand the shorthand of the UCI theories: @-1 `GT' means @-1=G, @1=T."""
    if not (found := re.fullmatch(r"(.*?)(-?[0-9]{1,9})", start)):
        tokens.fail(f"a sequence starts at a position such as @-3, and `{start}` is none.")
    letters = tokens.take().text[1:-1]
    numbers = [n for n in range(int(found[2]), int(found[2]) + len(letters) + 1) if n or int(found[2]) == 0]
    return [
        owl.Some(owl.Role(name_iri(f"{found[1]}{number}")), owl.OneOf((f"<{name_iri(letter)}>",)))
        for number, letter in zip(numbers, letters, strict=False)
    ]

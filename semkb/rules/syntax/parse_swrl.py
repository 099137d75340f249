"""Parses SWRL as Protégé shows it, with class expressions in Manchester syntax."""

from semkb.rules.syntax import clauses as owl
from semkb.rules.syntax.builtins import BUILT_IN_NAMES, is_built_in_iri
from semkb.rules.syntax.clauses import COMPARISONS, DIFFERENT, SAME, Atom, BuiltIn, Clause, Expression, Link, Member
from semkb.rules.syntax.terms import DATE_TYPES, NUMBER_TYPES, Term, is_name, literal, short_name, variable
from semkb.rules.syntax.tokens import MARKED_NUMBER, Tokens
from semkb.vocabulary import SWRLB, XSD

_FACETS = (*COMPARISONS, "length", "minLength", "maxLength", "pattern", "langRange")
_EQUALITIES = {"sameas": SAME, "differentfrom": DIFFERENT}
_QUANTIFIERS = ("some", "only", "value", "min", "max", "exactly", "Self")
_BARE_DATATYPES = {short_name(iri) for iri in (*NUMBER_TYPES, *DATE_TYPES)} | {"string", "boolean"}
# Older Protégé writes built-ins without a prefix. Any other bare name may well be a property.
_BARE_BUILT_INS = {"equal", "notEqual", "lessThan", "lessThanOrEqual", "greaterThan", "greaterThanOrEqual"}


def swrl_rule(tokens: Tokens) -> Clause:
    body = () if tokens.peek().text == "->" else _atoms(tokens)
    if not tokens.accept("->"):
        tokens.expected("`^` and another atom, or `->` and the head")
    head = _atoms(tokens)
    if not tokens.accept(".") and not tokens.on_new_line():
        tokens.expected("`^` and another atom, or a new line")
    return Clause(body, head)


def starts_no_rule(text: str) -> str:
    return (
        f"`{text[:40]}` starts no rule. Remove titles and other prose, or put % before each such line. "
        "A rule is `head :- condition, condition.` or `Class(?x) ^ property(?x, ?y) -> Head(?x)`."
    )


def _atoms(tokens: Tokens) -> tuple[Atom, ...]:
    return tuple(tokens.separated(lambda: _atom(tokens), "^", ","))


def _atom(tokens: Tokens) -> Atom:
    if tokens.peek().text == "inverse" and tokens.peek(2).kind != "variable":
        role = _role(tokens)
        return owl.link(role, *_arguments(tokens, 2))
    is_call = tokens.at_name() and tokens.peek(1).text == "(" and tokens.peek().text not in ("not", "unless")
    if not is_call:
        if tokens.at_name() and tokens.peek(1).text not in ("[", "(", "of") and tokens.peek().text != "not":
            tokens.fail(starts_no_rule(tokens.peek().text))
        return Member(_primary(tokens), *_arguments(tokens, 1))
    iri = tokens.iri()
    arguments, name = _arguments(tokens), short_name(iri) if is_name(iri) else ""
    if name in _BARE_BUILT_INS or (name in BUILT_IN_NAMES and len(arguments) > 2):
        iri = SWRLB + name
    if is_built_in_iri(iri) or len(arguments) > 2:
        return BuiltIn(iri, arguments)
    if len(arguments) == 1:
        return Member(owl.Named(iri), arguments[0])
    return Link(_EQUALITIES.get(name.lower(), iri), *arguments)


def _arguments(tokens: Tokens, count: int | None = None) -> tuple[Term, ...]:
    tokens.expect("(")
    terms: list[Term] = []
    while not terms or (len(terms) != count and tokens.accept(",")):
        terms.append(variable(tokens.take().text[1:]) if tokens.peek().kind == "variable" else _constant(tokens))
    if count and len(terms) < count:
        tokens.expect(",")
    tokens.expect(")")
    return tuple(terms)


def _constant(tokens: Tokens) -> Term:
    if tokens.peek().kind == "word" and (number := MARKED_NUMBER.fullmatch(tokens.peek().text)):
        tokens.take()
        return literal(number[1], XSD + ("float" if number[2] in "fF" else "double"))
    return tokens.constant()


def _expression(tokens: Tokens) -> Expression:
    def conjunction() -> Expression:
        return owl.all_of(tokens.separated(lambda: _primary(tokens), "and", "that"))

    return owl.any_of(tokens.separated(conjunction, "or"))


def _primary(tokens: Tokens) -> Expression:
    with tokens:
        if tokens.accept("not", "unless"):
            return (owl.Complement if tokens.peek(-1).text == "not" else owl.Unless)(_primary(tokens))
        if tokens.accept("("):
            inner = _expression(tokens)
            tokens.expect(")")
            return inner
        if tokens.accept("{"):
            terms = tokens.separated(lambda: _constant(tokens), ",")
            tokens.expect("}")
            return owl.OneOf(tuple(terms))
        if tokens.peek(1).text == "of" and tokens.peek(2).text == "(":
            k = tokens.whole_number()
            tokens.position += 2
            parts = tokens.separated(lambda: _expression(tokens), ",")
            tokens.expect(")")
            return owl.KOf(k, tuple(parts))
        if tokens.peek().text == "inverse" or tokens.peek(1).text in _QUANTIFIERS:
            return _restriction(tokens)
        return _named(tokens)


def _named(tokens: Tokens) -> Expression:
    has_facets = tokens.peek(1).text == "["
    iri = XSD + tokens.text() if has_facets and tokens.peek().text in _BARE_DATATYPES else tokens.iri("a class")
    if not has_facets:
        return owl.Named(iri)
    if not owl.is_datatype(iri) and not owl.is_anything(owl.Named(iri)):
        tokens.fail(f"only a datatype such as xsd:integer takes facets, and {short_name(iri)} is none.")
    tokens.expect("[")
    bounds = tokens.separated(lambda: owl.Bound(tokens.one_of(_FACETS), _constant(tokens)), ",")
    tokens.expect("]")
    return owl.all_of([owl.Named(iri), *bounds])


def _role(tokens: Tokens) -> owl.Role:
    inverse = tokens.accept("inverse")
    bracketed = inverse and tokens.accept("(")
    role = owl.Role(tokens.iri("a property"), inverse)
    if bracketed:
        tokens.expect(")")
    return role


def _restriction(tokens: Tokens) -> Expression:
    role = _role(tokens)
    match word := tokens.one_of(_QUANTIFIERS):
        case "Self":
            return owl.Reflexive(role)
        case "value":
            return owl.Some(role, owl.OneOf((_constant(tokens),)))
        case "some" | "only":
            return (owl.Some if word == "some" else owl.Only)(role, _primary(tokens))
    number = tokens.whole_number()
    filler = owl.THING if tokens.peek().text in (")", ",", "and", "or") else _primary(tokens)
    return owl.Count(role, filler, 0 if word == "max" else number, None if word == "min" else number)

"""Reads rule text, in which Horn rules and SWRL rules may be mixed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from semkb.errors import InputError
from semkb.rules.syntax.clauses import Clause, Link, Member, Named, implication
from semkb.rules.syntax.parse_horn import horn_rule, starts_horn_rule
from semkb.rules.syntax.parse_swrl import starts_no_rule, swrl_rule
from semkb.rules.syntax.terms import is_variable, short_name
from semkb.rules.syntax.tokens import Tokens


def parse_text(text: str, place: str) -> tuple[list[Clause], dict[str, str]]:
    """Return the clauses, and the prefixes that the text declares."""
    tokens, clauses = Tokens(text, place), []
    while tokens.peek().kind != "end":
        if tokens.accept("@prefix", "PREFIX", "Prefix:"):
            _prefix(tokens)
            continue
        line, enabled = tokens.peek().line, not tokens.accept("@disabled")
        is_axiom, name = tokens.accept("@axiom"), _name(tokens)
        clause = horn_rule(tokens) if starts_horn_rule(tokens) else _swrl_or_prose(tokens)
        if is_axiom:
            clause = _as_axiom(clause, f"{place}:{line}")
        clauses.append(replace(clause, name=name, enabled=enabled, place=f"{place}:{line}"))
    return with_names(clauses), tokens.prefixes


def _swrl_or_prose(tokens: Tokens) -> Clause:
    start = tokens.position
    try:
        return swrl_rule(tokens)
    except InputError:
        tokens.position, line = start, tokens.rest_of_line(start)
        texts = [token.text for token in line]
        if texts[:1] == ["For"] and texts[2:3] == ["from"]:
            tokens.fail(
                "loops are not read. Remove this line and its `{...}`, and define a class of values once for all "
                "positions, as in `Y :- C.  Y :- T.`"
            )
        if line and not any(token.kind == "variable" or token.text in ("->", "^", ":-") for token in line):
            tokens.fail(starts_no_rule(" ".join(texts[:4])))
        raise


def _as_axiom(clause: Clause, place: str) -> Clause:
    match clause.body, clause.head:
        case (Member(body, term),), (Member(head, other),) if term == other and is_variable(term):
            return replace(implication(body, head), origin="axiom")
    raise InputError(f"{place}: an @axiom has one class on each side, as in `A(?x) -> (p some B)(?x)`.")


def _prefix(tokens: Tokens) -> None:
    if not tokens.peek().text.endswith(":") or tokens.peek(1).kind != "iri":
        tokens.expected("a prefix and its namespace, as in `@prefix ex: <https://example.org/>`")
    prefix = tokens.take().text[:-1]
    tokens.prefixes[prefix] = tokens.iri()
    tokens.accept(".")


def _name(tokens: Tokens) -> str:
    if tokens.at_name() and tokens.peek(1).text == ":":
        name, _ = tokens.text(), tokens.take()
        return name
    if tokens.peek().kind == "word" and tokens.peek().text.endswith(":"):
        name = tokens.take().text[:-1]
        return "" if name == "Rule" else name
    return ""


def default_name(clause: Clause) -> str:
    """Name a rule after what it concludes, or a necessary condition after its class."""
    match clause.body if clause.is_necessary else clause.head:
        case (Member(Named(iri)) | Link(iri), *_):
            return f"{short_name(iri)} requires" if clause.is_necessary else short_name(iri)
    return "rule"


def with_names(clauses: Sequence[Clause]) -> list[Clause]:
    """Name the clauses that have no name, and number those that share one."""
    names = [clause.name or default_name(clause) for clause in clauses]
    totals, seen, named = Counter(names), Counter[str](), []
    for clause, name in zip(clauses, names, strict=True):
        numbered = name
        while totals[name] > 1 and numbered in totals:
            seen[name] += 1
            numbered = f"{name} {seen[name]}"
        named.append(clause if numbered == clause.name else replace(clause, name=numbered))
    return named

"""Writes clauses as text that `parse_text` reads back: in Horn notation where it suffices, else as SWRL."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from semkb.graph.literals import datatype_of, lexical_form
from semkb.rules.syntax import clauses as owl
from semkb.rules.syntax.clauses import COMPARISONS, DIFFERENT, Atom, BuiltIn, Clause, Expression, Member, has_facets
from semkb.rules.syntax.parse_text import with_names
from semkb.rules.syntax.rollup import as_expression
from semkb.rules.syntax.terms import Term, is_literal, is_name, is_variable, measure, plain_literal, short_name
from semkb.rules.syntax.tokens import MARKED_NUMBER, WORD
from semkb.vocabulary import RULE_PREFIXES

_KEYWORDS = {"not", "unless", "and", "or", "that", "of", "in", "inverse", "missing", "@prefix", "@disabled", "@axiom"}
_KEYWORDS |= {"some", "only", "value", "min", "max", "exactly", "self", "prefix"}
_WORD = re.compile(WORD)
_FROM_BELOW = {">": "<", ">=": "<="}


class _NotHorn(Exception):
    pass


def clauses_text(clauses: Sequence[Clause], prefixes: Mapping[str, str], *, horn: bool = True) -> str:
    """Return the text of a rule file: the prefixes in use, then one rule per line."""
    writer, lines = TextWriter(prefixes), []
    for clause, unnamed in zip(clauses, with_names([replace(each, name="") for each in clauses]), strict=True):
        label = "" if clause.name == unnamed.name else f"{_word(clause.name)}: "
        marks = ("" if clause.enabled else "@disabled ") + ("@axiom " if clause.origin == "axiom" else "")
        lines.append(f"{marks}{label}{writer.clause(clause, horn)}\n")
    header = [f"@prefix {prefix}: <{iri}> .\n" for prefix, iri in sorted(writer.used.items())]
    return "".join([*header, "\n", *lines] if header else lines)


def _word(text: str) -> str:
    is_plain = _WORD.fullmatch(text) and text.lower() not in _KEYWORDS and not re.search(r":|^[./]", text)
    if is_plain and text.isprintable() and not plain_literal(text):
        return text
    return "'" + json.dumps(text, ensure_ascii=False)[1:-1].replace("'", "\\'") + "'"


class TextWriter:
    """Writes clauses and their parts as text. `used` collects the prefixes that the text needs."""

    def __init__(self, prefixes: Mapping[str, str]) -> None:
        self._prefixes = sorted({**prefixes, **RULE_PREFIXES}.items(), key=lambda pair: (len(pair[0]), pair))
        self.used: dict[str, str] = {}

    def clause(self, clause: Clause, horn: bool = True) -> str:
        match clause.head:
            case (Member(owl.Named(iri), subject),) if horn and is_name(iri) and is_variable(subject):
                body = as_expression(clause.body, subject)
                try:
                    if body is not None:
                        return f"{self.iri(iri)} :- {self._horn(body, top=True)}."
                except _NotHorn:
                    pass
        body_text, head_text = (" ^ ".join(map(self.atom, atoms)) for atoms in (clause.body, clause.head))
        return f"{body_text} -> {head_text or 'owl:Nothing(?x)'}".lstrip()

    def iri(self, iri: str) -> str:
        if is_name(iri):
            return _word(short_name(iri))
        for prefix, namespace in self._prefixes:
            if iri.startswith(namespace) and re.fullmatch(r"\w+(-\w+)*", iri[len(namespace) :]):
                if prefix not in RULE_PREFIXES:
                    self.used[prefix] = namespace
                return f"{prefix}:{iri[len(namespace) :]}"
        return f"<{iri}>"

    def term(self, term: Term) -> str:
        if not is_literal(term):
            return term if is_variable(term) else self.iri(term[1:-1])
        if plain_literal(lexical_form(term)) == term:
            return lexical_form(term)
        quoted, datatype = json.dumps(lexical_form(term), ensure_ascii=False), datatype_of(term)
        return f"{quoted}^^{self.iri(datatype)}" if datatype else quoted + term[term.rindex('"') + 1 :]

    def _argument(self, term: Term) -> str:
        """Write a term in SWRL, where a bare `5f` would be a number."""
        text = self.term(term)
        return f"'{text}'" if MARKED_NUMBER.fullmatch(text) else text

    def atom(self, atom: Atom) -> str:
        if isinstance(atom, Member):
            predicate = self._nested(atom.expression)
        elif isinstance(atom, BuiltIn) or atom.iri not in (owl.SAME, DIFFERENT):
            predicate = self.iri(atom.iri)
        else:
            predicate = short_name(atom.iri)
        return f"{predicate}({', '.join(map(self._argument, owl.terms_of(atom)))})"

    def expression(self, expression: Expression) -> str:
        match expression:
            case owl.Named(iri):
                return self.iri(iri)
            case owl.OneOf(terms):
                return f"{{{', '.join(map(self._argument, terms))}}}" if terms else "owl:Nothing"
            case owl.Bound():
                return f"rdfs:Literal[{self._facet(expression)}]"
            case owl.And((owl.Named(iri), *rest)) if has_facets(expression):
                return f"{self.iri(iri)}[{', '.join(map(self._facet, rest))}]"  # type: ignore[arg-type]
            case owl.And(parts) | owl.Or(parts):
                return (" and " if isinstance(expression, owl.And) else " or ").join(map(self._nested, parts))
            case owl.KOf(k, parts):
                return f"{k} of ({', '.join(map(self.expression, parts))})"
            case owl.Complement(part) | owl.Unless(part):
                return f"{'not' if isinstance(expression, owl.Complement) else 'unless'} {self._nested(part)}"
            case owl.Some(role, owl.OneOf((term,))):
                return f"{self._role(role)} value {self._argument(term)}"
            case owl.Some(role, filler) | owl.Only(role, filler):
                word = "some" if isinstance(expression, owl.Some) else "only"
                return f"{self._role(role)} {word} {self._nested(filler)}"
            case owl.Count(role, filler, least, most):
                word = "min" if most is None else "exactly" if least == most else "max"
                return f"{self._role(role)} {word} {least if most is None else most} {self._nested(filler)}"
            case owl.Reflexive(role):
                return f"{self._role(role)} Self"
        raise AssertionError(expression)

    def _nested(self, expression: Expression) -> str:
        text = self.expression(expression)
        return (
            text if has_facets(expression) or isinstance(expression, owl.Named | owl.OneOf | owl.Bound) else f"({text})"
        )

    def _facet(self, bound: owl.Bound) -> str:
        return f"{bound.facet} {self.term(bound.value)}"

    def _role(self, role: owl.Role) -> str:
        return f"inverse {self.iri(role.iri)}" if role.inverse else self.iri(role.iri)

    def _horn(self, expression: Expression, top: bool = False) -> str:
        match expression:
            case owl.Named(iri):
                return self.iri(iri)
            case owl.And(parts) | owl.Or(parts):
                text = (", " if isinstance(expression, owl.And) else "; ").join(map(self._horn, parts))
                return text if top else f"({text})"
            case owl.KOf(k, parts) if 1 <= k <= len(parts):
                return f"{k} of ({', '.join(map(self._horn, parts))})"
            case owl.Unless(owl.Some(owl.Role(iri, False), filler)) if owl.is_anything(filler):
                return f"missing({self.iri(iri)})"
            case owl.Unless(part):
                return f"not({self._horn(part, top=True)})"
            case owl.Some(owl.Role(iri, False), filler):
                return self._horn_test(self.iri(iri), filler)
        raise _NotHorn

    def _horn_test(self, name: str, filler: Expression) -> str:
        match filler:
            case owl.Bound(facet, value) if facet in COMPARISONS and measure(value):
                return f"{name} {facet} {self.term(value)}"
            case owl.And((owl.Bound(">" | ">=" as facet, low), owl.Bound("<" | "<=") as high)) if measure(low):
                if plain_literal(lexical_form(low)) == low:
                    return f"{self.term(low)} {_FROM_BELOW[facet]} {self._horn_test(name, high)}"
            case owl.OneOf(terms) | owl.Complement(owl.OneOf(terms)) if terms:
                # In Horn text a plain string would be read back as a name.
                values = [self.term(term) + ("^^xsd:string" if term.endswith('"') else "") for term in terms]
                negated = isinstance(filler, owl.Complement)
                if len(values) == 1:
                    return f"{name} {'!=' if negated else '='} {values[0]}"
                return f"{name} {'not in' if negated else 'in'} {{{', '.join(values)}}}"
        raise _NotHorn

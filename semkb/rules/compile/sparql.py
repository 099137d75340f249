"""The SPARQL form of clauses, in a closed world.

A condition is *surely* true or *possibly* true. The two differ where a threshold meets a missing value, and
negation swaps them. That is Kleene's logic, with no reliance on how an engine treats errors.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count

from semkb.graph.closure.joins import Triple
from semkb.rules.syntax.builtins import built_in_lines, comparison, spelled
from semkb.rules.syntax.clauses import (
    COMPARISONS,
    DIFFERENT,
    SAME,
    And,
    Atom,
    Bound,
    BuiltIn,
    Clause,
    Complement,
    Count,
    Expression,
    KOf,
    Link,
    Member,
    Named,
    OneOf,
    Only,
    Or,
    Reflexive,
    Role,
    Some,
    Unless,
    Unusable,
    children,
    conjuncts,
    is_anything,
    is_data_range,
    is_datatype,
    link,
    terms_of,
    variables_of,
    with_terms,
)
from semkb.rules.syntax.rollup import parts_of
from semkb.rules.syntax.terms import DATE_TYPES, NUMBER_TYPES, Term, is_literal, is_variable, measure, short_name
from semkb.vocabulary import OWL, RDF, TYPE, XSD

MAX_QUERY_LENGTH = 2_000_000
_IN_ALL_DIFFERENT = "^rdf:first/^rdf:rest*/^(owl:members|owl:distinctMembers)"
_FACETS = {
    "length": "STRLEN(STR({0})) = {1}",
    "minLength": "STRLEN(STR({0})) >= {1}",
    "maxLength": "STRLEN(STR({0})) <= {1}",
    "pattern": 'REGEX(STR({0}), CONCAT("^(", STR({1}), ")$"))',
    "langRange": "LANGMATCHES(LANG({0}), STR({1}))",
}

Definitions = Mapping[str, Sequence[tuple[Term, Clause]]]
"""For each class, the clauses that conclude it, each with the variable that it is concluded of."""


@dataclass
class Pattern:
    """A body: plain triple patterns, then other lines. `computes` says that it makes new values."""

    triples: list[Triple] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    bound: set[Term] = field(default_factory=set)
    computes: bool = False

    def __str__(self) -> str:
        return " ".join([*(f"{' '.join(triple)} ." for triple in self.triples), *self.lines])


def threshold_of(expression: Expression) -> tuple[str, float] | None:
    """The kind and value, if this tests a property against one threshold. That is unknown without a value."""
    match expression:
        case Some(_, Bound(facet, value)) if facet in COMPARISONS:
            return measure(value)
    return None


class SparqlWriter:
    """`population` is a pattern over `{0}` for the entities that a rule with only negations is about.

    With `hierarchy`, a class holds the members of its subclasses; a reasoner has stated those already.
    """

    def __init__(self, definitions: Definitions, population: str, *, hierarchy: bool) -> None:
        self._definitions, self._population = definitions, population
        self._type = "rdf:type/rdfs:subClassOf*" if hierarchy else f"<{TYPE}>"
        self._numbers = count(1)
        self._open: list[str] = []
        self._doubtful: dict[str, bool] = {}

    def body(self, atoms: Sequence[Atom], given: Sequence[Term] = (), about: Sequence[Term] = ()) -> Pattern:
        """The pattern of the atoms, where the variables `given` are bound already.

        Only tests on those and on the ones that the head is `about` can be unknown, as with class expressions.
        """
        pattern = Pattern(bound=set(given))
        tests: list[tuple[Expression, Term]] = []
        waiting: list[Link | BuiltIn] = []
        for atom in sorted(atoms, key=lambda atom: isinstance(atom, Member) and not isinstance(atom.expression, Named)):
            if isinstance(atom, Member):
                self._describe(atom.expression, atom.term, pattern, tests)
            elif isinstance(atom, BuiltIn) or atom.iri in (SAME, DIFFERENT):
                waiting.append(atom)
            else:
                self._link(atom, pattern)
        for expression, term in tests:
            if is_variable(term) and term not in pattern.bound and not is_data_range(expression):
                choices = self._candidates(expression, term) or self._population.format(term)
                pattern.lines.append(f"{{ SELECT DISTINCT {term} {{ {choices} }} }}")
                pattern.bound.add(term)
        while waiting:
            waiting.remove(next((atom for atom in waiting if self._settle(atom, pattern)), None) or _stuck(waiting))
        for expression, term in tests:
            if is_variable(term) and term not in pattern.bound:
                raise Unusable(f"no atom gives {term} a value")
            test = self.test if term in given or term in about else self._inner
            pattern.lines.append(f"FILTER({test(expression, term)})")
        return pattern

    def _fresh(self) -> Term:
        return f"?_{next(self._numbers)}"

    def _link(self, atom: Link, pattern: Pattern) -> None:
        if is_literal(atom.subject):
            raise Unusable(f"the literal {atom.subject} cannot have the property {short_name(atom.iri)}")
        value = atom.object
        if measure(value):  # 5 and 5.0 are one value
            pattern.lines.append(f"FILTER({comparison(value := self._fresh(), '=', atom.object)})")
        pattern.triples.append((atom.subject, f"<{atom.iri}>", value))
        pattern.bound.update(filter(is_variable, (atom.subject, value)))

    def _describe(
        self, expression: Expression, term: Term, pattern: Pattern, tests: list[tuple[Expression, Term]]
    ) -> None:
        """Further `some`s become tests, since joining them all would multiply the solutions."""
        parts = conjuncts(expression)
        for part in sorted(parts, key=lambda part: not isinstance(part, Named)) or [expression]:
            match part:
                case Named(iri) if not is_datatype(iri) and parts:
                    pattern.triples.append((term, self._type, f"<{iri}>"))
                    pattern.bound.add(term)
                case Some(role, OneOf((value,))) if not (role.inverse and is_literal(value)):
                    self._link(link(role, term, value), pattern)
                case Some(role, filler) if is_variable(term) and term not in pattern.bound:
                    self._link(link(role, term, value := self._fresh()), pattern)
                    pattern.lines += [] if is_anything(filler) else [f"FILTER({self._inner(filler, value)})"]
                case _ if parts or term not in pattern.bound:
                    tests.append((part, term))

    def _candidates(self, expression: Expression, term: Term) -> str | None:
        """A pattern that finds at least the expression's members, if one short of the whole population does."""
        match expression:
            case Named(iri) if not is_anything(expression):
                return f"{term} {self._type} <{iri}> ."
            case OneOf(terms):
                return f"VALUES {term} {{ {' '.join(terms)} }}"
            case Some(role) | Reflexive(role) | Count(role) if getattr(expression, "least", 1):
                return _edge(role, term, self._fresh())
            case And(parts) | Or(parts) | KOf(_, parts):
                needed = len(parts) if isinstance(expression, And) else getattr(expression, "k", 1)
                found = list(filter(None, (self._candidates(part, term) for part in parts)))
                enough = len(parts) - needed + 1
                return " UNION ".join(f"{{ {each} }}" for each in found[:enough]) if 0 < enough <= len(found) else None
        return None

    def _settle(self, atom: Link | BuiltIn, pattern: Pattern) -> bool:
        """Adds the atom if its inputs are bound."""
        if isinstance(atom, BuiltIn):
            if (found := built_in_lines(atom, pattern.bound)) is None:
                return False
            pattern.lines += found[0]
            pattern.computes |= bool(found[1])
            pattern.bound.update(found[1])
            return True
        one, other = atom.subject, atom.object
        free = set(variables_of([atom])) - pattern.bound
        if atom.iri == SAME:
            stated, shortcut = f"{one} (owl:sameAs|^owl:sameAs){'*' if free else '+'} {other}", f"{one} = {other} ||"
        else:
            group = self._fresh()
            listed = f"{one} {_IN_ALL_DIFFERENT} {group} . {other} {_IN_ALL_DIFFERENT} {group} . "
            listed += f"{group} a owl:AllDifferent FILTER({one} != {other})"
            stated = f"{{ {one} owl:differentFrom|^owl:differentFrom {other} }} UNION {{ {listed} }}"
            shortcut = f"{one} != {other} &&"
        pattern.lines.append(f"{{ {stated} }}" if free else f"FILTER({shortcut} EXISTS {{ {stated} }})")
        pattern.bound |= free
        return True

    def test(self, expression: Expression, term: Term, surely: bool = True) -> str:
        """Whether the expression is surely, or else possibly, true of the entity that a rule is about."""
        match expression:
            case And(parts) | Or(parts) | KOf(_, parts):
                return _combined(expression, [self.test(part, term, surely) for part in parts])
            case Complement(part) | Unless(part) if not is_data_range(part):
                return f"!({self.test(part, term, not surely)})"
        text = self._inner(expression, term)
        if surely or not self.may_be_unknown(expression):
            return text
        if isinstance(expression, Named):
            return f"({' || '.join([text, *self._possibly_derived(expression.iri, term)])})"
        assert isinstance(expression, Some) and isinstance(expression.filler, Bound)
        any_value = Or(tuple(Bound(facet, expression.filler.value) for facet in ("<", ">=")))
        return f"({text} || !{self._inner(Some(expression.role, any_value), term)})"

    def may_be_unknown(self, expression: Expression) -> bool:
        if isinstance(expression, Named):
            if expression.iri not in self._doubtful:
                self._doubtful[expression.iri] = True  # while in doubt, as in a cycle
                self._doubtful[expression.iri] = any(
                    not isinstance(part, tuple) and self.may_be_unknown(part)
                    for subject, clause in self._definitions.get(expression.iri, ())
                    for part in parts_of(clause.body, subject)
                )
            return self._doubtful[expression.iri]
        if isinstance(expression, Some | Only | Count):
            return threshold_of(expression) is not None
        return any(map(self.may_be_unknown, children(expression)))

    def _possibly_derived(self, iri: str, term: Term) -> Iterator[str]:
        if iri in self._open:
            return
        self._open.append(iri)
        try:
            for subject, clause in self._definitions[iri]:
                tests = [
                    self._exists(part, subject, term) if isinstance(part, tuple) else self.test(part, term, False)
                    for part in parts_of(clause.body, subject)
                ]
                if len(text := f"({' && '.join(tests) or 'true'})") > MAX_QUERY_LENGTH:
                    raise Unusable(f"its SPARQL form would be over {MAX_QUERY_LENGTH:,} characters long")
                yield text
        finally:
            self._open.pop()

    def _exists(self, atoms: Sequence[Atom], subject: Term, term: Term) -> str:
        names = {each: self._fresh() for each in variables_of(atoms)} | {subject: term}
        return f"EXISTS {{ {self.body([with_terms(atom, lambda t: names.get(t, t)) for atom in atoms], [term])} }}"

    def _inner(self, expression: Expression, term: Term) -> str:
        """True or false, never unknown nor an error, for any node."""
        match expression:
            case Named(iri):
                if is_anything(expression):
                    return "true"
                return _datatype_test(iri, term) if is_datatype(iri) else f"EXISTS {{ {term} {self._type} <{iri}> }}"
            case OneOf(terms):
                options = [comparison(term, "=", t) if measure(t) else f"sameTerm({term}, {t})" for t in terms]
                return f"({' || '.join(f'COALESCE({option}, false)' for option in options) or 'false'})"
            case Bound(facet, value):
                text = (
                    _FACETS[facet].format(term, spelled(value)) if facet in _FACETS else comparison(term, facet, value)
                )
                return f"COALESCE({text}, false)"
            case And(parts) | Or(parts) | KOf(_, parts):
                return _combined(expression, [self._inner(part, term) for part in parts])
            case Complement(part) | Unless(part):
                return f"!({self._inner(part, term)})"
            case Reflexive(role):
                return f"EXISTS {{ {term} <{role.iri}> {term} }}"
            case Some(role, filler):
                return self._inner(Count(role, filler, 1, None), term)
            case Only(role, filler):
                return f"!({self._inner(Some(role, Complement(filler)), term)})"
            case Count(role, filler, least, most) if most is not None:
                enough, too_many = (self._inner(Count(role, filler, k, None), term) for k in (least, most + 1))
                return f"({enough} && !({too_many}))"
        return self._at_least(expression, term) if expression.least else "true"

    def _at_least(self, expression: Count, term: Term) -> str:
        match expression:
            case Count(role, OneOf((constant,)), 1) if not is_literal(constant):
                return f"EXISTS {{ {_edge(role, term, constant)} }}"
        pattern = _edge(expression.role, term, value := self._fresh())
        if not is_anything(expression.filler):
            pattern += f" FILTER({self._inner(expression.filler, value)})"
        if expression.least > 1:
            # Selecting the variable is what ties the subquery to the node at hand.
            selected, group = (term, f"GROUP BY {term}") if is_variable(term) else (f"(1 AS {self._fresh()})", "")
            pattern = f"SELECT {selected} {{ {pattern} }} {group} HAVING(COUNT(DISTINCT {value}) >= {expression.least})"
        return f"EXISTS {{ {pattern} }}"


def _edge(role: Role, start: Term, end: Term) -> str:
    return f"{end} <{role.iri}> {start} ." if role.inverse else f"{start} <{role.iri}> {end} ."


def _combined(expression: And | Or | KOf, tests: list[str]) -> str:
    if isinstance(expression, KOf):
        return f"({' + '.join(f'IF({test}, 1, 0)' for test in tests) or 0} >= {expression.k})"
    return f"({(' && ' if isinstance(expression, And) else ' || ').join(tests)})"


def _datatype_test(iri: str, term: Term) -> str:
    """Any number counts as a decimal, float or double, and any whole one as an integer."""
    if iri in NUMBER_TYPES or iri.startswith(OWL):
        least, most = NUMBER_TYPES.get(iri, (None, None))
        is_whole = iri in NUMBER_TYPES and short_name(iri) not in ("decimal", "float", "double")
        tests = [f"isNumeric({term})", *[f"{term} = FLOOR({term})"] * is_whole]
        tests += [f"{term} {symbol} {limit}" for symbol, limit in ((">=", least), ("<=", most)) if limit is not None]
        return f"COALESCE({' && '.join(tests)}, false)"
    same = [XSD + "string", RDF + "langString"] if iri in (XSD + "string", RDF + "PlainLiteral") else [iri]
    same = [XSD + "dateTime"] if iri in DATE_TYPES and "Time" in iri else same
    return f"COALESCE(DATATYPE({term}) IN ({', '.join(f'<{each}>' for each in same)}), false)"


def _stuck(waiting: Sequence[Link | BuiltIn]) -> Link | BuiltIn:
    inputs = ", ".join(filter(is_variable, terms_of(waiting[0])))
    raise Unusable(f"{short_name(waiting[0].iri)} needs values for {inputs} that no other atom gives")

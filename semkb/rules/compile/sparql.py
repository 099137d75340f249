"""The SPARQL form of clauses, in a closed world.

A condition is *surely* true or *possibly* true. The two differ where a threshold meets a missing value, and
negation swaps them. That is Kleene's logic, with no reliance on how an engine treats errors.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

from semkb import sparql
from semkb.graph.comparisons import is_text
from semkb.graph.literals import is_compared_by_text
from semkb.graph.scales import DATATYPES, Scale
from semkb.rules.syntax import clauses as owl
from semkb.rules.syntax.builtins import applied, built_in_patterns, comparison, limits_of, operand
from semkb.rules.syntax.clauses import SAME, Atom, BuiltIn, Clause, Expression, Link, Member, Unusable, is_anything
from semkb.rules.syntax.rollup import parts_of
from semkb.rules.syntax.terms import (
    NUMBER_TYPES,
    WHOLE_TYPES,
    Term,
    is_literal,
    is_variable,
    measure,
    short_name,
)
from semkb.sparql.portable import MEMBER_OF
from semkb.vocabulary import OWL, RDF, RDFS, SEMKB, SKOS, SWRL, SWRLA, TYPE, XSD

_MOST_EXPANSIONS = 20_000
_FACETS = {
    "length": "STRLEN(STR($0)) = $1",
    "minLength": "STRLEN(STR($0)) >= $1",
    "maxLength": "STRLEN(STR($0)) <= $1",
    "pattern": 'REGEX(STR($0), CONCAT("^(", STR($1), ")$"))',
    "langRange": "LANGMATCHES(LANG($0), STR($1))",
}
# To Oxigraph, an integer of over 64 bits is no number.
_IS_LARGE = 'DATATYPE($0) = xsd:integer && REGEX(STR($0), "^[+-]?[0-9]+$")'
_IS_NUMBER, _IS_WHOLE = f"isNumeric($0) || {_IS_LARGE}", f"isNumeric($0) && $0 = FLOOR($0) || {_IS_LARGE}"
_DIFFERENT = """{ $one owl:differentFrom|^owl:differentFrom $other } UNION {
    $one $listed_in $group . $other $listed_in $group . $group a owl:AllDifferent FILTER($one != $other) }"""
_LISTED_IN = sparql.path("^rdf:first/^rdf:rest*/^(owl:members|owl:distinctMembers)")
# An individual is whatever has a property or a class that is not RDF's, OWL's or semkb's own.
_INDIVIDUALS = """$node ?_p ?_o BIND(STR(IF(?_p = rdf:type, ?_o, ?_p)) AS ?_k)
    FILTER(?_o = owl:NamedIndividual || !REGEX(?_k, $own))"""
_OWN_TERMS = sparql.Literal(f"^({'|'.join((RDF, RDFS, OWL, SKOS, SWRL, SWRLA))}|{SEMKB}[A-Za-z]+$)")

Definitions = Mapping[str, Sequence[tuple[Term, Clause]]]
"""For each class, the clauses that conclude it, each with the variable that it is concluded of."""


@dataclass
class Body:
    """A rule's body: triple patterns, and then the rest. `computes` says that it makes new values."""

    triples: list[sparql.Triple] = field(default_factory=list)
    rest: list[sparql.Pattern] = field(default_factory=list)
    bound: set[Term] = field(default_factory=set)
    computes: bool = False

    @property
    def patterns(self) -> sparql.Patterns:
        return *self.triples, *self.rest


def threshold_of(expression: Expression) -> tuple[Scale, float] | None:
    """Return the kind and value, if this tests a property against one threshold. That is unknown without a value."""
    match expression:
        case owl.Some(_, owl.Bound(facet, value)) if facet in owl.COMPARISONS:
            return measure(value)
    return None


class SparqlWriter:
    """Writes bodies and tests. With `hierarchy`, a class holds its subclasses' members, as a reasoner would state.

    `is_only_spelling` tells the texts that the facts hold in no other form, which an index can look up.
    """

    def __init__(
        self, definitions: Definitions, *, hierarchy: bool, is_only_spelling: Callable[[Term], bool] = lambda _: False
    ) -> None:
        self._definitions, self._is_only_spelling = definitions, is_only_spelling
        self._type = MEMBER_OF if hierarchy else sparql.Iri(TYPE)
        self._numbers = count(1)
        self._open: list[str] = []
        self._n_expanded = 0
        self._doubtful: dict[str, bool] = {}

    def body(self, atoms: Sequence[Atom], given: Sequence[Term] = (), about: Sequence[Term] = ()) -> Body:
        """Return the patterns of the atoms, where the variables `given` are bound already.

        Only tests on those and on the ones that the head is `about` can be unknown, as with class expressions.
        """
        body = Body(bound=set(given))
        tests: list[tuple[Expression, Term]] = []
        waiting: list[Link | BuiltIn] = []
        for atom in sorted(
            atoms, key=lambda atom: isinstance(atom, Member) and not isinstance(atom.expression, owl.Named)
        ):
            if isinstance(atom, Member):
                self._describe(atom.expression, atom.term, body, tests)
            elif isinstance(atom, BuiltIn) or atom.iri in (SAME, owl.DIFFERENT):
                waiting.append(atom)
            else:
                self._link(atom, body)
        for expression, term in tests:
            if is_variable(term) and term not in body.bound and not owl.is_data_range(expression):
                choices = self._candidates(expression, term) or sparql.patterns(_INDIVIDUALS, node=term, own=_OWN_TERMS)
                body.rest.append(sparql.query("SELECT DISTINCT $term { $choices }", term=term, choices=choices))
                body.bound.add(term)
        while waiting:
            waiting.remove(next((atom for atom in waiting if self._settle(atom, body)), None) or _stuck(waiting))
        for expression, term in tests:
            if is_variable(term) and term not in body.bound:
                raise Unusable(f"no atom gives {term} a value")
            test = self.test if term in given or term in about else self._two_valued
            body.rest.append(sparql.Filter(test(expression, term)))
        return body

    def _fresh(self) -> Term:
        return f"?_{next(self._numbers)}"

    def _membership(self, term: Term, iri: str) -> sparql.Triple:
        return sparql.Triple(sparql.term(term), self._type, sparql.Iri(iri))

    def _link(self, atom: Link, body: Body) -> None:
        if is_literal(atom.subject):
            raise Unusable(f"the literal {atom.subject} cannot have the property {short_name(atom.iri)}")
        value = atom.object
        # 5 and 5.0 are one value, as are "a" and "a"@en.
        if measure(value) or (is_compared_by_text(value) and not self._is_only_spelling(value)):
            body.rest.append(sparql.Filter(comparison(value := self._fresh(), "=", atom.object)))
        body.triples.append(_edge(owl.Role(atom.iri), atom.subject, value))
        body.bound.update(filter(is_variable, (atom.subject, value)))

    def _describe(self, expression: Expression, term: Term, body: Body, tests: list[tuple[Expression, Term]]) -> None:
        """Add what binds the term to the body. Further `some`s become tests, since joins multiply the solutions."""
        parts = owl.conjuncts(expression)
        for part in sorted(parts, key=lambda part: not isinstance(part, owl.Named)) or [expression]:
            match part:
                case owl.Named(iri) if not owl.is_datatype(iri) and parts:
                    body.triples.append(self._membership(term, iri))
                    body.bound.add(term)
                case owl.Some(role, owl.OneOf((value,))) if not (role.inverse and is_literal(value)):
                    self._link(owl.link(role, term, value), body)
                case owl.Some(role, filler) if is_variable(term) and term not in body.bound:
                    self._link(owl.link(role, term, value := self._fresh()), body)
                    body.rest += self._filter(filler, value)
                case _ if parts or term not in body.bound:
                    tests.append((part, term))

    def _filter(self, expression: Expression, term: Term) -> sparql.Patterns:
        return () if is_anything(expression) else (sparql.Filter(self._two_valued(expression, term)),)

    def _candidates(self, expression: Expression, term: Term) -> sparql.Patterns:
        """Return patterns that find at least the expression's members, or none if only all individuals would."""
        match expression:
            case owl.Named(iri) if not is_anything(expression):
                return (self._membership(term, iri),)
            case owl.OneOf(terms):
                return sparql.patterns("VALUES $term { $terms }", term=term, terms=terms)
            case owl.Some(role) | owl.Reflexive(role) | owl.Count(role) if getattr(expression, "least", 1):
                return (_edge(role, term, self._fresh()),)
            case owl.And(parts) | owl.Or(parts) | owl.KOf(_, parts):
                found = list(filter(None, (self._candidates(part, term) for part in parts)))
                enough = len(parts) - owl.parts_needed(expression) + 1
                return (sparql.union(found[:enough]),) if 0 < enough <= len(found) else ()
        return ()

    def _settle(self, atom: Link | BuiltIn, body: Body) -> bool:
        """Add the atom if its inputs are bound."""
        if isinstance(atom, BuiltIn):
            if (found := built_in_patterns(atom, body.bound, self._fresh)) is None:
                return False
            body.rest += found[0]
            body.computes |= bool(found[1])
            body.bound.update(found[1])
            return True
        ends, free = {"one": atom.subject, "other": atom.object}, set(owl.variables_of([atom])) - body.bound
        if atom.iri == SAME:
            way = sparql.PathOperation("*" if free else "+", (sparql.path("owl:sameAs|^owl:sameAs"),))
            stated, test = sparql.patterns("$one $way $other", way=way, **ends), "$one = $other || EXISTS { $stated }"
        else:
            stated = sparql.patterns(_DIFFERENT, group=self._fresh(), listed_in=_LISTED_IN, **ends)
            test = "$one != $other && EXISTS { $stated }"
        check = sparql.Filter(sparql.expression(test, stated=stated, **ends))
        body.rest.append(sparql.Group(stated) if free else check)
        body.bound |= free
        return True

    def test(self, expression: Expression, term: Term, surely: bool = True) -> sparql.Expression:
        """Test whether the expression is surely, or else possibly, true of the entity that a rule is about."""
        match expression:
            case owl.And(parts) | owl.Or(parts) | owl.KOf(_, parts):
                return sparql.at_least(owl.parts_needed(expression), [self.test(part, term, surely) for part in parts])
            case owl.Complement(part) | owl.Unless(part) if not owl.is_data_range(part):
                return sparql.negation(self.test(part, term, not surely))
        holds = self._two_valued(expression, term)
        if surely or not self.may_be_unknown(expression):
            return holds
        if isinstance(expression, owl.Named):
            return sparql.joined("||", [holds, *self._possibly_derived(expression.iri, term)])
        assert isinstance(expression, owl.Some) and isinstance(expression.filler, owl.Bound)
        any_value = owl.Or(tuple(owl.Bound(facet, expression.filler.value) for facet in ("<", ">=")))
        has_value = self._two_valued(owl.Some(expression.role, any_value), term)
        return sparql.joined("||", [holds, sparql.negation(has_value)])

    def may_be_unknown(self, expression: Expression) -> bool:
        if isinstance(expression, owl.Named):
            if expression.iri not in self._doubtful:
                self._doubtful[expression.iri] = True  # while in doubt, as in a cycle
                self._doubtful[expression.iri] = any(
                    not isinstance(part, tuple) and self.may_be_unknown(part)
                    for subject, clause in self._definitions.get(expression.iri, ())
                    for part in parts_of(clause.body, subject)
                )
            return self._doubtful[expression.iri]
        if isinstance(expression, owl.Some | owl.Only | owl.Count):
            return threshold_of(expression) is not None
        return any(map(self.may_be_unknown, owl.children(expression)))

    def _possibly_derived(self, iri: str, term: Term) -> Iterator[sparql.Expression]:
        if iri in self._open:
            return
        self._n_expanded = self._n_expanded + 1 if self._open else 0
        if self._n_expanded > _MOST_EXPANSIONS:
            raise Unusable(f"its SPARQL form would write out over {_MOST_EXPANSIONS:,} definitions")
        self._open.append(iri)
        try:
            for subject, clause in self._definitions[iri]:
                tests = [
                    self._exists(part, subject, term) if isinstance(part, tuple) else self.test(part, term, False)
                    for part in parts_of(clause.body, subject)
                ]
                yield sparql.joined("&&", tests, sparql.TRUE)
        finally:
            self._open.pop()

    def _exists(self, atoms: Sequence[Atom], subject: Term, term: Term) -> sparql.Expression:
        names = {each: self._fresh() for each in owl.variables_of(atoms)} | {subject: term}
        return _exists(*self.body([owl.with_terms(atom, lambda t: names.get(t, t)) for atom in atoms], [term]).patterns)

    def _two_valued(self, expression: Expression, term: Term) -> sparql.Expression:
        """Return a test that is true or false for any node, and never unknown or an error."""
        match expression:
            case owl.Named(iri):
                if is_anything(expression):
                    return sparql.TRUE
                return _datatype_test(iri, term) if owl.is_datatype(iri) else _exists(self._membership(term, iri))
            case owl.OneOf(terms):
                return sparql.joined("||", (_or_false(comparison(term, "=", value)) for value in terms))
            case owl.Bound(facet, value) if facet in _FACETS:
                return _or_false(applied(_FACETS[facet], sparql.term(term), operand(value)))
            case owl.Bound(facet, value):
                return _or_false(comparison(term, facet, value))
            case owl.And(parts) | owl.Or(parts) | owl.KOf(_, parts):
                return sparql.at_least(owl.parts_needed(expression), [self._two_valued(part, term) for part in parts])
            case owl.Complement(part) | owl.Unless(part):
                return sparql.negation(self._two_valued(part, term))
            case owl.Reflexive(role):
                return _exists(_edge(role, term, term))
            case owl.Some(role, filler):
                return self._at_least(1, role, filler, term)
            case owl.Only(role, filler):
                return sparql.negation(self._at_least(1, role, owl.Complement(filler), term))
        enough = self._at_least(expression.least, expression.role, expression.filler, term)
        if expression.most is None:
            return enough
        too_many = self._at_least(expression.most + 1, expression.role, expression.filler, term)
        return sparql.joined("&&", [enough, sparql.negation(too_many)])

    def _at_least(self, least: int, role: owl.Role, filler: Expression, term: Term) -> sparql.Expression:
        match least, filler:
            case 0, _:
                return sparql.TRUE
            case 1, owl.OneOf((constant,)) if not is_literal(constant):
                return _exists(_edge(role, term, constant))
        where = _edge(role, term, value := self._fresh()), *self._filter(filler, value)
        if least == 1:
            return _exists(*where)
        # Selecting the variable is what ties the subquery to the node at hand.
        head = "SELECT $node { $where } GROUP BY $node" if is_variable(term) else "SELECT (1 AS $node) { $where }"
        query = sparql.query(head, node=term if is_variable(term) else self._fresh(), where=where)
        enough = sparql.expression("COUNT(DISTINCT $value) >= $least", value=value, least=least)
        return _exists(replace(query, having=(enough,)))


def _edge(role: owl.Role, start: Term, end: Term) -> sparql.Triple:
    subject, value = (end, start) if role.inverse else (start, end)
    return sparql.Triple(sparql.term(subject), sparql.Iri(role.iri), sparql.term(value))


def _exists(*patterns: sparql.Pattern) -> sparql.Exists:
    return sparql.Exists(sparql.Group(patterns))


def _or_false(test: sparql.Expression) -> sparql.Expression:
    return sparql.Call("COALESCE", (test, sparql.FALSE))


def _datatype_test(iri: str, term: Term) -> sparql.Expression:
    """Test a value's type. Any number counts as a decimal, float or double, and any whole one as an integer."""
    node = sparql.term(term)
    if iri in NUMBER_TYPES or iri.startswith(OWL):
        tests = [comparison(term, limit.facet, limit.value) for limit in limits_of(iri, by_size=True)]
        return _or_false(sparql.joined("&&", [applied(_IS_WHOLE if iri in WHOLE_TYPES else _IS_NUMBER, node), *tests]))
    if iri in (XSD + "string", RDF + "PlainLiteral"):
        return _or_false(is_text(node))
    same = DATATYPES["duration"] if iri == XSD + "duration" else ["dateTime"] if iri == XSD + "dateTimeStamp" else []
    return _or_false(
        sparql.In(sparql.Call("DATATYPE", (node,)), tuple(map(sparql.Iri, [XSD + name for name in same] or [iri])))
    )


def _stuck(waiting: Sequence[Link | BuiltIn]) -> Link | BuiltIn:
    inputs = ", ".join(filter(is_variable, owl.terms_of(waiting[0])))
    raise Unusable(f"{short_name(waiting[0].iri)} needs values for {inputs} that no other atom gives")

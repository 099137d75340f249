"""Finds the facts that cannot all be true."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import pyoxigraph as ox

from semkb import sparql
from semkb.errors import some_of
from semkb.graph.closure.engine import Closure
from semkb.graph.closure.joins import A, Triple, TripleSet, as_lines
from semkb.graph.literals import datatype_of, lexical_form
from semkb.rules.compile.sparql import SparqlWriter
from semkb.rules.reasoning.values import SPELLINGS, is_ill_typed, value_of
from semkb.rules.syntax.clauses import Bound, Expression, Named, Unusable, all_of, is_data_range
from semkb.rules.syntax.read_owl import OwlReader
from semkb.rules.syntax.terms import is_literal, literal, measure
from semkb.store import Store
from semkb.store.blank_nodes import ANONYMOUS, stand_in
from semkb.vocabulary import OWL, XSD, local_name

MAX_REPORTED = 100


def _twice(lists: str, use: str, *shared: str) -> sparql.Patterns:
    """Find two items `?c` and `?d` of such a list for which `use` of the `$item` gives the same `shared` variables.

    Trying each pair would be slow, so a count first finds the lists and values that have one.
    """
    template = """{ SELECT ?list $shared { $lists
        LATERAL { ?list rdf:rest* ?cell } LATERAL { ?cell rdf:first ?m } LATERAL { $m }
    } GROUP BY ?list $shared HAVING(COUNT(DISTINCT ?cell) > 1) }
    LATERAL { ?list rdf:rest* ?one } LATERAL { ?one rdf:first ?c } LATERAL { $c }
    LATERAL { ?one rdf:rest+ ?other } LATERAL { ?other rdf:first ?d } LATERAL { $d }"""
    uses = {name: sparql.patterns(use, item=f"?{name}") for name in "mcd"}
    return sparql.patterns(template, lists=sparql.patterns(lists), shared=shared, **uses)


_LISTS = "?all a owl:{} ; owl:members|owl:distinctMembers ?list".format
_PARTS = {
    "classes": _twice(_LISTS("AllDisjointClasses"), "?x a $item", "?x"),
    "united": _twice("?all owl:disjointUnionOf ?list", "?x a $item", "?x"),
    "individuals": _twice(_LISTS("AllDifferent"), "$item owl:sameAs? ?e", "?e"),
    "properties": _twice(_LISTS("AllDisjointProperties"), "?x $item ?y", "?x", "?y"),
    "restriction": sparql.patterns("?r owl:onProperty ?p LATERAL { ?x a ?r . ?x ?p ?y }"),
}
_NO_AXIOMS = {OWL + name for name in ("onProperty", "sameAs", "Thing")}
_CHECKS = {
    "{x} belongs to owl:Nothing": "?x a owl:Nothing",
    "{x} is both a {c} and a {d}, which exclude each other": (
        "{ ?c owl:disjointWith ?d LATERAL { ?x a ?c, ?d } } UNION { $classes } UNION { $united }"
    ),
    "{x} is both a {d} and not one": "?c owl:complementOf ?d LATERAL { ?x a ?c, ?d }",
    "{c} is both the same as and different from {d}": """{ ?c owl:differentFrom ?d } UNION { $individuals }
        FILTER(IF(?c = ?d, NOT EXISTS { ?c owl:sameAs ?other_name }, EXISTS { ?c owl:sameAs ?d }))""",
    "{x} has {y} as both {c} and {d}, which exclude each other": (
        "{ ?c owl:propertyDisjointWith ?d LATERAL { ?x ?c ?y ; ?d ?y } } UNION { $properties }"
    ),
    "{x} is its own {p}, which is irreflexive": "?p a owl:IrreflexiveProperty LATERAL { ?x ?p ?x }",
    "{x} and {y} are each other's {p}, which is asymmetric": """?p a owl:AsymmetricProperty
        LATERAL { ?x ?p ?y . ?y ?p ?x } FILTER(STR(?x) <= STR(?y))""",
    "{x} has {y} as {p}, which nothing can have": """VALUES ?p { owl:bottomObjectProperty owl:bottomDataProperty }
        LATERAL { ?x ?p ?y }""",
    "{x} has {y} as {p}, which is stated not to be so": """?n owl:sourceIndividual ?x ; owl:assertionProperty ?p ;
        owl:targetIndividual|owl:targetValue ?y LATERAL { ?x ?p ?y }""",
    "{x} has {y} as {p}, of which it can have none": "?r owl:maxCardinality|owl:cardinality 0 . $restriction",
    "{x} has {y} as {p}, and can have no {c} as that": """?r owl:maxQualifiedCardinality|owl:qualifiedCardinality 0 ;
        owl:onClass ?c . $restriction FILTER(?c = owl:Thing || EXISTS { ?y a ?c })""",
}
_OUT_OF_RANGE = """{ ?p rdfs:range $range LATERAL { ?x ?p ?y } } UNION { ?r owl:allValuesFrom $range . $restriction }
    FILTER(!$is_allowed)"""
_UPPER_BOUNDS = ("maxCardinality", "cardinality", "maxQualifiedCardinality", "qualifiedCardinality")
# A plain duration is also one of these if it lacks the other's fields.
_DURATIONS: dict[Expression, Expression] = {
    Named(XSD + name): all_of([Named(XSD + "duration"), Bound("pattern", literal(form))])
    for name, form in (("yearMonthDuration", "[^DT]*|PT0S"), ("dayTimeDuration", "[^YM]*(T.*)?|P0M"))
}


@dataclass(frozen=True)
class Inconsistency:
    """A contradiction in words, and the IRIs in it."""

    text: str
    terms: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.text


def inconsistencies(closure: Closure, store: Store) -> list[Inconsistency]:
    """Return at most `MAX_REPORTED` of each kind."""
    found, topics = set(), closure.facts.topics()
    # A query first copies the derived facts to Oxigraph, so none is run without the axiom that it checks.
    checks = [(message, where) for message, where, axioms in _axiom_checks() if not topics.isdisjoint(axioms)]
    for message, where in (*checks, *_range_checks(store)):
        variables = [f"?{name}" for name in "xycdp" if f"{{{name}}}" in message]
        template = "SELECT DISTINCT $variables { $where } LIMIT $most"
        query = sparql.query(template, variables=variables, where=where, most=MAX_REPORTED)
        solutions = sparql.run(closure.store, query)
        for row in solutions:
            terms = {variable.value: row[variable] for variable in solutions.variables}
            if "d" in terms and "c" in terms:  # either order says the same
                terms["c"], terms["d"] = sorted((terms["c"], terms["d"]), key=str)
            shown = {name: _shown(term) for name, term in terms.items()}
            found.add(Inconsistency(message.format(**shown), _iris(terms.values())))
    for more in (_surplus_literals(closure, store), _ill_typed(closure.facts)):
        found.update(sorted(more, key=str)[:MAX_REPORTED])
    return sorted(found, key=str)


@cache
def _axiom_checks() -> list[tuple[str, sparql.Patterns, set[str]]]:
    """Return each message, its pattern, and the terms of the axioms that it checks."""
    checks = []
    for message, template in _CHECKS.items():
        where = sparql.patterns(template, **_PARTS)
        iris = {iri.value for iri in sparql.find(sparql.Group(where), sparql.Iri)} - _NO_AXIOMS
        checks.append((message, where, {f"<{iri}>" for iri in iris if iri.startswith(OWL)}))
    return checks


def _range_checks(store: Store) -> Iterator[tuple[str, sparql.Patterns]]:
    """Find values outside a datatype or its facets. Text types are not checked, since any value can be read as text."""
    writer = SparqlWriter({}, hierarchy=False)
    for kind, values in _data_ranges(store, "rdfs:range|owl:allValuesFrom"):
        if isinstance(values, Named) and values.iri not in SPELLINGS:
            continue
        name = f"xsd:{local_name(values.iri)}" if isinstance(values, Named) else "the values allowed"
        is_allowed = writer.test(_DURATIONS.get(values, values), "?y")
        where = sparql.patterns(_OUT_OF_RANGE, range=stand_in(str(kind)), is_allowed=is_allowed, **_PARTS)
        yield (f"{{x}} has {{y}} as {{p}}, which is outside {name}", where)


def _data_ranges(store: Store, path: str) -> Iterator[tuple[Any, Expression]]:
    """Yield each sound data range that the path leads to, after its node."""
    reader = OwlReader(store.oxigraph)
    for (kind,) in store.local_rows("SELECT DISTINCT ?c { ?p $path ?c }", path=sparql.path(path)):
        values = reader.expression(kind)
        with suppress(Unusable):
            reader.checked()
            if is_data_range(values):
                yield kind, values


def _surplus_literals(closure: Closure, store: Store) -> Iterator[Inconsistency]:
    """Find more values than a functional property or a cardinality allows. Equal literals count once."""
    facts = closure.facts
    for iri, _, _ in facts.index(A, (2,)).get(f"<{OWL}FunctionalProperty>", ()):
        yield from _beyond(1, facts.having(iri), "which is functional")
    ranges = {stand_in(str(node)): values for node, values in _data_ranges(store, "owl:onDataRange")}
    for owner, _, bound in (fact for name in _UPPER_BOUNDS for fact in facts.having(f"<{OWL}{name}>")):
        if not (number := measure(bound)) or facts.objects(owner, f"<{OWL}onClass>"):
            continue
        most, qualifiers = int(number[1]), facts.objects(owner, f"<{OWL}onDataRange>")
        members = (member for member, _, _ in facts.index(A, (2,)).get(owner, ()))
        properties = facts.objects(owner, f"<{OWL}onProperty>")
        stated = [(x, p, y) for x in members for p in properties for y in facts.objects(x, p)]
        if qualifiers:
            stated = _within(ranges[qualifiers[0]], stated) if qualifiers[0] in ranges else []
        if most or qualifiers:  # `_CHECKS` finds any value where there may be none
            yield from _beyond(most, stated, f"of which it can have {('none', 'one')[most] if most < 2 else most}")


def _within(values: Expression, stated: list[Triple]) -> list[Triple]:
    """Return the facts whose value is in the data range."""
    (facts := ox.Store()).load(as_lines(stated), ox.RdfFormat.N_TRIPLES, lenient=True)
    test = SparqlWriter({}, hierarchy=False).test(values, "?y")
    rows = sparql.run(facts, sparql.query("SELECT ?x ?p ?y { ?x ?p ?y FILTER($test) }", test=test))
    return [(str(x), str(p), str(y)) for x, p, y in rows]


def _beyond(most: int, stated: Iterable[Triple], why: str) -> Iterator[Inconsistency]:
    literals = defaultdict(list)
    for subject, predicate, value in stated:
        if is_literal(value):
            literals[subject, predicate].append(value)
    for (subject, predicate), values in literals.items():
        if len(values) > most and len(distinct := {value_of(each): each for each in sorted(values)}) > most:
            shown = [repr(lexical_form(each)) for each in distinct.values()]
            listed = f"both {' and '.join(shown)}" if len(shown) == 2 else some_of(shown)
            yield _of_fact(subject, listed, predicate, why)


def _ill_typed(facts: TripleSet) -> Iterator[Inconsistency]:
    if wrong := set(filter(is_ill_typed, {value for _, _, value in facts.having(None) if is_literal(value)})):
        for subject, predicate, value in facts.having(None):
            if value in wrong:
                why = f"which is no valid xsd:{local_name(datatype_of(value))}"
                yield _of_fact(subject, repr(lexical_form(value)), predicate, why)


def _of_fact(subject: str, values: str, predicate: str, why: str) -> Inconsistency:
    x, p = ox.NamedNode(subject[1:-1]), ox.NamedNode(predicate[1:-1])
    return Inconsistency(f"{_shown(x)} has {values} as {_shown(p)}, {why}", _iris((x, p)))


def _iris(terms: Iterable[Any]) -> tuple[str, ...]:
    return tuple(term.value for term in terms if isinstance(term, ox.NamedNode) and ANONYMOUS not in term.value)


def _shown(term: Any) -> str:
    if isinstance(term, ox.NamedNode):
        return "(unnamed)" if term.value.startswith(ANONYMOUS) else local_name(term.value)
    return repr(getattr(term, "value", term))

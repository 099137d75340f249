"""Finds the facts that cannot all be true."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyoxigraph as ox

from semkb.logic.clauses import Named
from semkb.logic.sparql import SparqlWriter
from semkb.logic.terms import DATE_TYPES, NUMBER_TYPES
from semkb.store.blank_nodes import ANONYMOUS
from semkb.store.closure import Closure
from semkb.vocabulary import XSD, local_name

MAX_REPORTED = 100


def _pairs(kind: str) -> str:
    listed = "?all owl:members|owl:distinctMembers ?list LATERAL { ?list rdf:rest* ?one . ?one rdf:first ?c } "
    return f"{{ ?all a owl:{kind} . {listed} LATERAL {{ ?one rdf:rest+/rdf:first ?d }} }}"


_RESTRICTION = "?r owl:onProperty ?p LATERAL { ?x a ?r . ?x ?p ?y }"
_CHECKS = {
    "{x} belongs to owl:Nothing": "?x a owl:Nothing",
    "{x} is both a {c} and a {d}, which exclude each other": f"{{ ?c owl:disjointWith|owl:complementOf ?d }} UNION "
    f"{_pairs('AllDisjointClasses')} LATERAL {{ ?x a ?c, ?d }}",
    "{c} is both the same as and different from {d}": f"{{ ?c owl:differentFrom ?d }} UNION {_pairs('AllDifferent')} "
    "FILTER(?c = ?d || EXISTS { ?c owl:sameAs ?d })",
    "{x} has {y} as both {c} and {d}, which exclude each other": "{ ?c owl:propertyDisjointWith ?d } UNION "
    f"{_pairs('AllDisjointProperties')} LATERAL {{ ?x ?c ?y ; ?d ?y }}",
    "{x} is its own {p}, which is irreflexive": "?p a owl:IrreflexiveProperty LATERAL { ?x ?p ?x }",
    "{x} and {y} are each other's {p}, which is asymmetric": "?p a owl:AsymmetricProperty "
    "LATERAL { ?x ?p ?y . ?y ?p ?x } FILTER(STR(?x) <= STR(?y))",
    "{x} has both {c} and {d} as {p}, which is functional": "?p a owl:FunctionalProperty "
    "LATERAL { ?x ?p ?c, ?d } FILTER(isLiteral(?c) && STR(?c) < STR(?d) && !COALESCE(?c = ?d, false))",
    "{x} has {y} as {p}, which is stated not to be so": "?n owl:sourceIndividual ?x ; owl:assertionProperty ?p ; "
    "owl:targetIndividual|owl:targetValue ?y LATERAL { ?x ?p ?y }",
    "{x} has {y} as {p}, of which it can have none": f"?r owl:maxCardinality|owl:cardinality 0 . {_RESTRICTION}",
    "{x} has {y} as {p}, and can have no {c} as that": "?r owl:maxQualifiedCardinality|owl:qualifiedCardinality 0 ; "
    f"owl:onClass ?c . {_RESTRICTION} FILTER(?c = owl:Thing || EXISTS {{ ?y a ?c }})",
}


@dataclass(frozen=True)
class Inconsistency:
    """A contradiction in words, and the IRIs in it."""

    text: str
    terms: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.text


def inconsistencies(closure: Closure) -> list[Inconsistency]:
    """At most `MAX_REPORTED` of each kind."""
    found = set()
    for message, pattern in (*_CHECKS.items(), *_range_checks(closure)):
        variables = " ".join(f"?{name}" for name in "xycdp" if f"{{{name}}}" in message)
        solutions = closure.query(f"SELECT DISTINCT {variables} {{ {pattern} }} LIMIT {MAX_REPORTED}")
        for row in solutions:
            terms = {variable.value: row[variable] for variable in solutions.variables}
            iris = tuple(t.value for t in terms.values() if isinstance(t, ox.NamedNode) and ANONYMOUS not in t.value)
            found.add(Inconsistency(message.format(**{name: _shown(term) for name, term in terms.items()}), iris))
    return sorted(found, key=str)


def _range_checks(closure: Closure) -> Iterator[tuple[str, str]]:
    writer = SparqlWriter({}, "", hierarchy=False)
    for (kind,) in closure.query("SELECT DISTINCT ?c { ?p rdfs:range ?c }"):
        if kind.value in (*NUMBER_TYPES, *DATE_TYPES, XSD + "boolean"):
            pattern = f"?p rdfs:range {kind} LATERAL {{ ?x ?p ?y }} FILTER(!({writer.test(Named(kind.value), '?y')}))"
            yield f"{{x}} has {{y}} as {{p}}, whose range is xsd:{local_name(kind.value)}", pattern


def _shown(term: Any) -> str:
    if isinstance(term, ox.NamedNode):
        return "(unnamed)" if term.value.startswith(ANONYMOUS) else local_name(term.value)
    return repr(getattr(term, "value", term))

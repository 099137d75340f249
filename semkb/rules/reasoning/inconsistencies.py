"""Finds the facts that cannot all be true."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import pyoxigraph as ox

from semkb import sparql
from semkb.graph.closure.engine import Closure
from semkb.rules.compile.sparql import SparqlWriter
from semkb.rules.syntax.clauses import Unusable, is_data_range
from semkb.rules.syntax.read_owl import OwlReader
from semkb.rules.syntax.terms import DATE_TYPES, NUMBER_TYPES
from semkb.store import Store
from semkb.store.blank_nodes import ANONYMOUS, stand_in
from semkb.vocabulary import OWL, XSD, local_name

MAX_REPORTED = 100


def _twice(kind: str, use: str, *shared: str) -> sparql.Patterns:
    """Find two items `?c` and `?d` of such a list for which `use` of the `$item` gives the same `shared` variables.

    Trying each pair would be slow, so a count first finds the lists and values that have one.
    """
    template = """{ SELECT ?list $shared { ?all a $kind ; owl:members|owl:distinctMembers ?list
        LATERAL { ?list rdf:rest* ?cell } LATERAL { ?cell rdf:first ?m } LATERAL { $m }
    } GROUP BY ?list $shared HAVING(COUNT(DISTINCT ?cell) > 1) }
    LATERAL { ?list rdf:rest* ?one } LATERAL { ?one rdf:first ?c } LATERAL { $c }
    LATERAL { ?one rdf:rest+ ?other } LATERAL { ?other rdf:first ?d } LATERAL { $d }"""
    uses = {name: sparql.patterns(use, item=f"?{name}") for name in "mcd"}
    return sparql.patterns(template, kind=sparql.Iri(OWL + kind), shared=shared, **uses)


_PARTS = {
    "classes": _twice("AllDisjointClasses", "?x a $item", "?x"),
    "individuals": _twice("AllDifferent", "$item owl:sameAs? ?e", "?e"),
    "properties": _twice("AllDisjointProperties", "?x $item ?y", "?x", "?y"),
    "restriction": sparql.patterns("?r owl:onProperty ?p LATERAL { ?x a ?r . ?x ?p ?y }"),
    "two_values": sparql.patterns(
        """FILTER(CONCAT(STR(?c), STR(DATATYPE(?c)), LANG(?c)) < CONCAT(STR(?d), STR(DATATYPE(?d)), LANG(?d))
        && !COALESCE(?c = ?d, false))"""
    ),
}
_NO_AXIOMS = {OWL + name for name in ("onProperty", "sameAs", "Thing")}
_CHECKS = {
    "{x} belongs to owl:Nothing": "?x a owl:Nothing",
    "{x} is both a {c} and a {d}, which exclude each other": (
        "{ ?c owl:disjointWith ?d LATERAL { ?x a ?c, ?d } } UNION { $classes }"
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
    "{x} has both {c} and {d} as {p}, which is functional": """?p a owl:FunctionalProperty
        LATERAL { ?x ?p ?c, ?d } $two_values""",
    "{x} has both {c} and {d} as {p}, of which it can have one": """?r owl:maxCardinality|owl:cardinality 1 ;
        owl:onProperty ?p LATERAL { ?x a ?r ; ?p ?c, ?d } $two_values""",
    "{x} has {y} as {p}, which is stated not to be so": """?n owl:sourceIndividual ?x ; owl:assertionProperty ?p ;
        owl:targetIndividual|owl:targetValue ?y LATERAL { ?x ?p ?y }""",
    "{x} has {y} as {p}, of which it can have none": "?r owl:maxCardinality|owl:cardinality 0 . $restriction",
    "{x} has {y} as {p}, and can have no {c} as that": """?r owl:maxQualifiedCardinality|owl:qualifiedCardinality 0 ;
        owl:onClass ?c . $restriction FILTER(?c = owl:Thing || EXISTS { ?y a ?c })""",
}
_OUT_OF_RANGE = """{ ?p rdfs:range $range LATERAL { ?x ?p ?y } } UNION { ?r owl:allValuesFrom $range . $restriction }
    FILTER(!$is_allowed)"""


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
            iris = tuple(t.value for t in terms.values() if isinstance(t, ox.NamedNode) and ANONYMOUS not in t.value)
            found.add(Inconsistency(message.format(**{name: _shown(term) for name, term in terms.items()}), iris))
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
    writer, reader = SparqlWriter({}, hierarchy=False), OwlReader(store.oxigraph)
    for (kind,) in store.local_rows("SELECT DISTINCT ?c { ?p rdfs:range|owl:allValuesFrom ?c }"):
        if not isinstance(kind, ox.BlankNode) and kind.value not in (*NUMBER_TYPES, *DATE_TYPES, XSD + "boolean"):
            continue
        values, node = reader.expression(kind), stand_in(str(kind))
        try:
            reader.checked()
        except Unusable:
            continue
        if is_data_range(values):
            where = sparql.patterns(_OUT_OF_RANGE, range=node, is_allowed=writer.test(values, "?y"), **_PARTS)
            name = "the values allowed" if isinstance(kind, ox.BlankNode) else f"xsd:{local_name(kind.value)}"
            yield (f"{{x}} has {{y}} as {{p}}, which is outside {name}", where)


def _shown(term: Any) -> str:
    if isinstance(term, ox.NamedNode):
        return "(unnamed)" if term.value.startswith(ANONYMOUS) else local_name(term.value)
    return repr(getattr(term, "value", term))

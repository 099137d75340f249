"""Finds the facts that cannot all be true."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyoxigraph as ox

from semkb.graph.closure.engine import Closure
from semkb.rules.compile.sparql import SparqlWriter
from semkb.rules.syntax.clauses import Unusable, is_data_range
from semkb.rules.syntax.read_owl import OwlReader
from semkb.rules.syntax.terms import DATE_TYPES, NUMBER_TYPES
from semkb.store import Store
from semkb.store.blank_nodes import ANONYMOUS, stand_in
from semkb.vocabulary import OWL, PREFIXES, XSD, local_name

MAX_REPORTED = 100


def _twice(kind: str, shared: str, use: str) -> str:
    """Two items `?c` and `?d` of such a list for which `use` gives the same `shared` variables.

    Trying each pair would be slow, so a count first finds the lists and values that have one.
    """

    def item(start: str, cell: str, name: str) -> str:
        return f"LATERAL {{ {start} {cell} }} LATERAL {{ {cell} rdf:first {name} }} LATERAL {{ {use.format(name)} }}"

    lists = f"?all a owl:{kind} ; owl:members|owl:distinctMembers ?list"
    items = f"{lists} {item('?list rdf:rest*', '?cell', '?m')}"
    found = f"SELECT ?list {shared} {{ {items} }} GROUP BY ?list {shared} HAVING(COUNT(DISTINCT ?cell) > 1)"
    return f"{{ {{ {found} }} {item('?list rdf:rest*', '?one', '?c')} {item('?one rdf:rest+', '?other', '?d')} }}"


_RESTRICTION = "?r owl:onProperty ?p LATERAL { ?x a ?r . ?x ?p ?y }"
_SPELLING = "CONCAT(STR({0}), STR(DATATYPE({0})), LANG({0}))"
_TWO_VALUES = f"FILTER({_SPELLING.format('?c')} < {_SPELLING.format('?d')} && !COALESCE(?c = ?d, false))"
_AXIOM = re.compile(r"owl:(?!onProperty|sameAs|Thing)(\w+)")
_CHECKS = {
    "{x} belongs to owl:Nothing": "?x a owl:Nothing",
    "{x} is both a {c} and a {d}, which exclude each other": "{ ?c owl:disjointWith ?d LATERAL { ?x a ?c, ?d } } "
    f"UNION {_twice('AllDisjointClasses', '?x', '?x a {}')}",
    "{x} is both a {d} and not one": "?c owl:complementOf ?d LATERAL { ?x a ?c, ?d }",
    "{c} is both the same as and different from {d}": "{ ?c owl:differentFrom ?d } "
    f"UNION {_twice('AllDifferent', '?e', '{} owl:sameAs? ?e')} "
    "FILTER(IF(?c = ?d, NOT EXISTS { ?c owl:sameAs ?other_name }, EXISTS { ?c owl:sameAs ?d }))",
    "{x} has {y} as both {c} and {d}, which exclude each other": "{ ?c owl:propertyDisjointWith ?d "
    f"LATERAL {{ ?x ?c ?y ; ?d ?y }} }} UNION {_twice('AllDisjointProperties', '?x ?y', '?x {} ?y')}",
    "{x} is its own {p}, which is irreflexive": "?p a owl:IrreflexiveProperty LATERAL { ?x ?p ?x }",
    "{x} and {y} are each other's {p}, which is asymmetric": "?p a owl:AsymmetricProperty "
    "LATERAL { ?x ?p ?y . ?y ?p ?x } FILTER(STR(?x) <= STR(?y))",
    "{x} has both {c} and {d} as {p}, which is functional": "?p a owl:FunctionalProperty "
    f"LATERAL {{ ?x ?p ?c, ?d }} {_TWO_VALUES}",
    "{x} has both {c} and {d} as {p}, of which it can have one": "?r owl:maxCardinality|owl:cardinality 1 ; "
    f"owl:onProperty ?p LATERAL {{ ?x a ?r ; ?p ?c, ?d }} {_TWO_VALUES}",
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


def inconsistencies(closure: Closure, store: Store) -> list[Inconsistency]:
    """At most `MAX_REPORTED` of each kind."""
    found, topics = set(), closure.facts.topics()
    for message, pattern in (*_CHECKS.items(), *_range_checks(store.oxigraph)):
        # A query first copies the derived facts to Oxigraph, so none is run without the axiom that it checks.
        if message in _CHECKS and topics.isdisjoint(f"<{OWL}{name}>" for name in _AXIOM.findall(pattern)):
            continue
        variables = " ".join(f"?{name}" for name in "xycdp" if f"{{{name}}}" in message)
        solutions = closure.query(f"SELECT DISTINCT {variables} {{ {pattern} }} LIMIT {MAX_REPORTED}")
        for row in solutions:
            terms = {variable.value: row[variable] for variable in solutions.variables}
            if "d" in terms and "c" in terms:  # either order says the same
                terms["c"], terms["d"] = sorted((terms["c"], terms["d"]), key=str)
            iris = tuple(t.value for t in terms.values() if isinstance(t, ox.NamedNode) and ANONYMOUS not in t.value)
            found.add(Inconsistency(message.format(**{name: _shown(term) for name, term in terms.items()}), iris))
    return sorted(found, key=str)


def _range_checks(facts: ox.Store) -> Iterator[tuple[str, str]]:
    """Values outside a datatype or its facets. Text types are not checked, since any value can be read as text."""
    writer, reader = SparqlWriter({}, "", hierarchy=False), OwlReader(facts)
    ranges: Any = facts.query("SELECT DISTINCT ?c { ?p rdfs:range|owl:allValuesFrom ?c }", prefixes=PREFIXES)
    for (kind,) in ranges:
        if not isinstance(kind, ox.BlankNode) and kind.value not in (*NUMBER_TYPES, *DATE_TYPES, XSD + "boolean"):
            continue
        values, node = reader.expression(kind), stand_in(str(kind))
        try:
            reader.checked()
        except Unusable:
            continue
        if is_data_range(values):
            limited = f"{{ ?p rdfs:range {node} LATERAL {{ ?x ?p ?y }} }} UNION "
            limited += f"{{ ?r owl:allValuesFrom {node} . {_RESTRICTION} }}"
            name = "the values allowed" if isinstance(kind, ox.BlankNode) else f"xsd:{local_name(kind.value)}"
            yield (
                f"{{x}} has {{y}} as {{p}}, which is outside {name}",
                f"{limited} FILTER(!({writer.test(values, '?y')}))",
            )


def _shown(term: Any) -> str:
    if isinstance(term, ox.NamedNode):
        return "(unnamed)" if term.value.startswith(ANONYMOUS) else local_name(term.value)
    return repr(getattr(term, "value", term))

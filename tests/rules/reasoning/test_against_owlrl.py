"""The closure equals owlrl's, in what it says of named things."""

import random

import owlrl
import pytest
import rdflib
from rdflib import OWL, RDF, RDFS, XSD, URIRef

from semkb import KnowledgeBase

pytestmark = pytest.mark.filterwarnings("ignore::semkb.errors.SemkbWarning")
BUILT_IN = tuple(map(str, (OWL, RDF, RDFS, XSD)))
COMPARED = {RDF.type, RDFS.subClassOf, RDFS.subPropertyOf, RDFS.domain, RDFS.range, OWL.sameAs, OWL.equivalentClass}


def named_facts(graph):
    def is_own(term):
        return isinstance(term, URIRef) and not str(term).startswith(BUILT_IN)

    return {
        (s, p, o)
        for s, p, o in graph
        if is_own(s) and (is_own(p) or (p in COMPARED and s != o)) and (is_own(o) or isinstance(o, rdflib.Literal))
    }


def both_closures(kb):
    graph = kb.to_rdflib()
    owlrl.DeductiveClosure(owlrl.OWLRL_Semantics).expand(graph)
    kb.reason()
    return named_facts(kb.to_rdflib()), named_facts(graph)


def random_ontology(seed):
    """Synthetic axioms of OWL 2 RL, in which restrictions stand on the side where the profile allows them."""
    rng = random.Random(seed)
    forms = [
        "{C} rdfs:subClassOf {D}",
        "{C} owl:equivalentClass {D}",
        "{p} rdfs:subPropertyOf {q}",
        "{p} owl:equivalentProperty {q}",
        "{p} owl:inverseOf {q}",
        "{p} rdfs:domain {C}",
        "{p} rdfs:range {C}",
        *(f"{{p}} a owl:{kind}Property" for kind in ("Symmetric", "Transitive", "Functional", "InverseFunctional")),
        "{p} owl:propertyChainAxiom ({q} {r})",
        "{p} owl:propertyChainAxiom ({p} [ owl:inverseOf {q} ] {r})",
        "{C} owl:hasKey ({p} {p})",  # owlrl ignores the last property of a key
        "{C} owl:hasKey ({p} {q} {q})",
        "{x} owl:sameAs {y}",
        "{C} owl:equivalentClass [ owl:intersectionOf ({D} {E}) ]",
        "[ owl:unionOf ({D} {E}) ] rdfs:subClassOf {C}",
        "[ owl:oneOf ({x} {y}) ] rdfs:subClassOf {C}",
        "[ owl:onProperty {p} ; owl:someValuesFrom {D} ] rdfs:subClassOf {C}",
        "[ owl:onProperty {p} ; owl:someValuesFrom owl:Thing ] rdfs:subClassOf {C}",
        "{C} rdfs:subClassOf [ owl:onProperty {p} ; owl:allValuesFrom {D} ]",
        "{C} owl:equivalentClass [ owl:onProperty {p} ; owl:hasValue {x} ]",
        "{C} rdfs:subClassOf [ owl:onProperty {p} ; owl:maxCardinality 1 ]",
        "{C} rdfs:subClassOf [ owl:onProperty {p} ; owl:maxQualifiedCardinality 1 ; owl:onClass {D} ]",
    ]
    lines = []
    for form in [*rng.choices(forms, k=9), *["{x} a {C}"] * 7, *["{x} {p} {y}"] * 10]:
        names = {}
        for letters, stem, n in (("CDE", ":C", 6), ("pqr", ":p", 4), ("xy", ":i", 8)):
            names |= {letter: f"{stem}{k}" for letter, k in zip(letters, rng.sample(range(n), 3), strict=False)}
        lines.append(form.format(**names) + " .")
    return "\n".join(lines)


@pytest.mark.parametrize("seed", range(30))
def test_random_ontologies(kb_of, seed):
    ours, theirs = both_closures(kb_of(random_ontology(seed)))
    assert ours == theirs


@pytest.mark.parametrize("name", ["pizza.owl", "ssn.ttl"])
def test_real_ontologies(shared_data, name):
    kb = KnowledgeBase()
    kb.load(shared_data / "ontologies" / name)
    ours, theirs = both_closures(kb)
    assert ours == theirs


@pytest.mark.parametrize("name", ["family.swrl.owl", "dl-safe.owl", "time-points-combined-q.owl"])
def test_swrl_adds_to_what_owlrl_finds(shared_data, name):
    kb = KnowledgeBase()
    kb.load(shared_data / "ontologies" / name)
    ours, theirs = both_closures(kb)
    assert ours > theirs

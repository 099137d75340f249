import pytest
import rdflib
from rdflib.compare import isomorphic

from semkb import InputError, KnowledgeBase

CYCLES = {
    "ofn": """Prefix(:=<urn:e:>) Ontology(
        ObjectPropertyAssertion(:knows _:x _:y) ObjectPropertyAssertion(:knows _:y _:x)
        AnnotationAssertion(:like _:x _:x) DataPropertyAssertion(:says _:y "_:x"))""",
    "omn": """Prefix: : <urn:e:> Ontology: ObjectProperty: knows DataProperty: says AnnotationProperty: like
        Individual: _:x Annotations: like _:x Facts: knows _:y Individual: _:y Facts: knows _:x, says "_:x" """,
    "owx": """<?xml version="1.0"?><Ontology xmlns="http://www.w3.org/2002/07/owl#">
        <ObjectPropertyAssertion><ObjectProperty IRI="urn:e:knows"/>{x}{y}</ObjectPropertyAssertion>
        <ObjectPropertyAssertion><ObjectProperty IRI="urn:e:knows"/>{y}{x}</ObjectPropertyAssertion>
        <AnnotationAssertion><AnnotationProperty IRI="urn:e:like"/>{x}{x}</AnnotationAssertion>
        <DataPropertyAssertion><DataProperty IRI="urn:e:says"/>{y}<Literal>_:x</Literal></DataPropertyAssertion>
        </Ontology>""".format(x='<AnonymousIndividual nodeID="x"/>', y="<AnonymousIndividual nodeID='y' />"),
}
START = "Prefix: : <urn:e:>\nOntology: <urn:o>\nDataProperty: mass\nClass: Heavy\nIndividual: a Facts: mass 17.5f\n"


@pytest.mark.parametrize("suffix", CYCLES)
def test_a_cycle_of_anonymous_individuals_loads(store, write, suffix):
    store.load(write(f"cycle.{suffix}", CYCLES[suffix]))
    found = rdflib.Graph()
    found += (fact for fact in store.to_rdflib() if not isinstance(fact[0], rdflib.URIRef) and "#Onto" not in fact[2])
    expected = '@prefix : <urn:e:> . _:x :knows _:y ; :like _:x . _:y :knows _:x ; :says "_:x" .'
    assert isomorphic(found, rdflib.Graph().parse(data=expected))


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("greaterThan(?m, 17)", True),
        ("swrlb:greaterThan(?m, 17.25f)", True),
        ("greaterThan(?m, 18F)", False),
        ("add(?n, ?m, 1), equal (?n, 18.5)", True),
        ('stringLength(?n, "abs(1)"), equal(?n, "6"^^xsd:integer)', True),
    ],
)
def test_built_ins_in_manchester_syntax(write, condition, holds):
    kb = KnowledgeBase()
    kb.load(write("o.omn", f"{START}Rule: mass(?x, ?m), {condition} -> Heavy(?x)"))
    found = kb.reason()
    assert (kb.query("ASK { :a a :Heavy }"), found.problems, found.inconsistencies) == (holds, [], [])


def test_a_property_keeps_the_name_of_a_built_in(write):
    kb = KnowledgeBase()
    own = "ObjectProperty: contains\nIndividual: a Facts: contains b\nRule: contains(?x, ?y) -> Heavy(?y)"
    kb.load(write("o.omn", START + own))
    kb.reason()
    assert kb.query("ASK { :b a :Heavy }")


def test_an_error_keeps_its_line(store, write):
    with pytest.raises(InputError, match=r"o\.omn:7"):
        store.load(write("o.omn", f"{START}Rule: mass(?x, ?m), swrlb:abs(?n, ?m), equal(?n, 1) -> Heavy(?x)\nClass: ("))

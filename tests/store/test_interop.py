import sys

import pytest
import rdflib
from rdflib.compare import isomorphic

from semkb.errors import InputError
from semkb.store import Store

EX = rdflib.Namespace("https://example.org/")
DOUBLES = [0.1 + 0.2, 1e-20, 1.2345678901234567e300, 0.00012345678901234567]
NESTED = f"@prefix ex: <{EX}> . ex:a ex:p [ ex:q ( 1 1 2 ) ], [ ex:q [] ], [ ex:q [] ] ; ex:n 'é\\r'@fr ."


def nested():
    return rdflib.Graph().parse(data=NESTED, format="turtle")


def test_rdflib_there_and_back(store):
    graph = nested()
    for value in DOUBLES:
        graph.add((EX.b, EX.v, rdflib.Literal(value)))
    store.load(graph)
    assert sorted(store.query("SELECT ?v { ex:b ex:v ?v }")["v"]) == sorted(DOUBLES)
    assert isomorphic(store.to_rdflib(), graph)
    assert "schema" not in store.prefixes


def test_a_graph_parsed_again_adds_nothing_and_an_edited_one_replaces():
    store, graph, other = Store(), nested(), rdflib.Graph().add((EX.x, EX.y, EX.z))
    store.load(graph, other)
    assert store.load(nested()).added == []
    other.set((EX.x, EX.y, EX.w))
    store.load(other)
    assert isomorphic(store.to_rdflib(), graph + other)
    store.remove(graph)
    assert len(store) == 1


@pytest.mark.filterwarnings("ignore:Dataset.* is deprecated:DeprecationWarning")
def test_an_rdflib_dataset_keeps_its_graphs():
    dataset, store = rdflib.Dataset(), Store()
    dataset.add((EX.a, EX.p, EX.b)).add((EX.a, EX.p, EX.c, EX.g))
    store.load(dataset)
    assert len(store) == 2
    assert store.query("SELECT ?g { GRAPH ?g { ?s ?p ?o } }")["g"].tolist() == [str(EX.g)]


def test_what_is_not_rdf_is_named():
    with pytest.raises(InputError, match="<no iri>"):
        Store().load(rdflib.Graph().add((rdflib.URIRef("no iri"), EX.p, EX.o)))
    with pytest.raises(InputError, match="Cannot load a dict"):
        Store().load({})


@pytest.mark.parametrize("whole_world", [False, True])
def test_owlready_there_and_back(whole_world):
    owlready2 = pytest.importorskip("owlready2")
    ontology, store = owlready2.World().get_ontology(EX + "o#"), Store()
    stated = [*DOUBLES, 2.5, 2**62, 'é"\\n\n\r😀']
    with ontology:

        class Patient(owlready2.Thing):
            pass

        class value(owlready2.DataProperty):
            pass

        Patient.is_a.append(value.some(float))
        Patient("ann").value = stated
    store.load(ontology.world if whole_world else ontology)
    assert set(store.query(f"SELECT ?v {{ ?s <{EX}o#value> ?v }}")["v"]) == set(stated)
    back = store.to_owlready()
    assert set(back.ann.value) == set(stated)
    assert back.ann.is_a == [back.Patient] and len(back.Patient.is_a) == 2


@pytest.mark.filterwarnings("ignore::semkb.errors.SemkbWarning")
def test_owlready_neither_downloads_nor_imports_code(turtle, write, server, monkeypatch):
    pytest.importorskip("owlready2")
    monkeypatch.syspath_prepend(write("named_module.py", "").parent)
    module = "<http://www.lesfleursdunormal.fr/static/_downloads/owlready_ontology.owl#python_module>"
    text = f':o a owl:Ontology ; owl:imports <{server.url}> ; {module} "named_module" . :C a owl:Class .'
    ontology = Store.from_sources([turtle("o.ttl", text)]).to_owlready()
    assert [each.iri for each in ontology.classes()] == [EX + "C"]
    assert server.requests == [] and "named_module" not in sys.modules

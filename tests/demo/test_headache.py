from collections import Counter

import pandas as pd
import pyoxigraph as ox
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from semkb.demo.headache import NAMESPACE, synthetic_clinic
from semkb.errors import InputError
from semkb.resources import shipped
from semkb.vocabulary import PREFIXES, local_name


@pytest.fixture(scope="module")
def select():
    store = ox.Store()
    store.load(path=shipped("ontologies") / "headache.ttl")
    store.load(synthetic_clinic(), ox.RdfFormat.TURTLE)
    prefixes = {**PREFIXES, "hd": NAMESPACE}
    return lambda query: [[term.value for term in row] for row in store.query(query, prefixes=prefixes)]


def test_every_term_is_declared_and_labelled_in_english_and_dutch(select):
    uses = "{ ?term ?p ?o } UNION { ?s ?term ?o } UNION { ?s ?p ?term }"
    terms = {term for (term,) in select(f"SELECT DISTINCT ?term {{ {uses} }}") if term.startswith(NAMESPACE)}
    complete = select("""SELECT ?term {
        VALUES ?kind { owl:Class owl:ObjectProperty owl:DatatypeProperty owl:NamedIndividual }
        ?term a ?kind ; rdfs:label ?en, ?nl FILTER(LANG(?en) = "en" && LANG(?nl) = "nl") }""")
    assert sorted(term for (term,) in complete) == sorted(terms)


@pytest.mark.parametrize(
    "violation",
    [
        "?p rdfs:domain ?c . ?s ?p ?o FILTER NOT EXISTS { ?s a/rdfs:subClassOf* ?c }",
        "?p a owl:ObjectProperty ; rdfs:range ?c . ?s ?p ?o FILTER NOT EXISTS { ?o a/rdfs:subClassOf* ?c }",
        "?p a owl:DatatypeProperty ; rdfs:range ?c . ?s ?p ?o FILTER(DATATYPE(?o) != ?c)",
        "?p a owl:FunctionalProperty . ?s ?p ?o, ?other FILTER(?o != ?other)",
    ],
)
def test_the_patients_obey_the_ontology(select, violation):
    assert select(f"SELECT ?s ?p ?o {{ {violation} }} LIMIT 3") == []


def test_cluster_headache_is_rare(select):
    counts = Counter(local_name(diagnosis) for (diagnosis,) in select("SELECT ?d { ?p hd:diagnosis ?d }"))
    assert counts == {"Migraine": 165, "TensionTypeHeadache": 105, "ClusterHeadache": 30}


def test_diaries_tell_much_but_not_all(select):
    y = pd.Series(dict(select("SELECT ?p ?d { ?p hd:diagnosis ?d }"))).sort_index()
    rows = select("SELECT ?p ?link ?v { ?p hd:hasAttack/!rdf:type ?v BIND(isIRI(?v) AS ?link) }")
    links = pd.DataFrame(rows, columns=["patient", "link", "value"]).query("link == 'true'")
    X = pd.crosstab(links["patient"], links["value"], normalize="index").reindex(y.index, fill_value=0)
    together = cross_val_score(make_pipeline(StandardScaler(), LogisticRegression(C=0.1)), X, y).mean()
    alone = max(DecisionTreeClassifier(max_depth=2).fit(X[[c]], y).score(X[[c]], y) for c in X)
    assert 0.75 < together < 0.95
    assert alone < 0.8


def test_the_seed_decides_everything():
    assert synthetic_clinic(30, 1) == synthetic_clinic(30, 1) != synthetic_clinic(30, 2)


def test_undiagnosed_patients_lack_only_their_diagnosis():
    def facts(**options):
        quads = ox.parse(synthetic_clinic(30, **options), ox.RdfFormat.TURTLE)
        return {q for q in quads if ox.BlankNode not in (type(q.subject), type(q.object))}

    difference = facts() ^ facts(undiagnosed=2)
    assert {(local_name(q.subject.value), local_name(q.predicate.value)) for q in difference} == {
        ("patient029", "diagnosis"),
        ("patient030", "diagnosis"),
    }


def test_impossible_counts_are_refused():
    with pytest.raises(InputError, match="not 6 of 5"):
        synthetic_clinic(5, undiagnosed=6)

"""The data is synthetic, but for the shipped theories."""

import os
import subprocess
import sys
import tomllib
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rdflib

from semkb import (
    InputError,
    KnowledgeBase,
    KnowledgeTreeClassifier,
    SemanticClassifier,
    SemkbWarning,
    parse_rules,
    read_rules,
    register_model,
)

ROOT, EX = Path(__file__).parents[3], "http://example.org/"
PEOPLE = [f"{EX}p{number}" for number in range(40)]
ILL = np.where(np.arange(40) % 4 == 1, "ill", "well")
DOSED = np.where(np.arange(40) % 5 > 2, "high", "low")
TABLE = pd.DataFrame({"age": [20, 70, 65, None, 30] * 8, "town": ["Gent", "Oslo", "Gent", "Oslo"] * 10})
OLD = np.where((TABLE["age"] > 50) & (TABLE["town"] == "Oslo"), 1, 0)


@pytest.fixture
def kb(kb_of):
    facts = (
        f":p{n} a :Person ; :visit :v{n}, :w{n} . :v{n} :dose {n % 5 + n % 3 * 9} . :w{n} :dose {n % 5 - n % 3 * 9} ."
        f" :v{n} a :{'Crisis' if n % 4 == 1 else ['Mild', 'Check'][n % 3 % 2]} ."
        for n in range(40)
    )
    return kb_of(" ".join(facts))


def as_dict(frame):
    return dict(frame.to_numpy().tolist())


def test_edited_rule_text_trains_again_and_reads_nothing_hidden(kb, tmp_path):
    SemanticClassifier(kb, "tree").fit(PEOPLE, DOSED).export(path := tmp_path / "learned.rules")
    text = path.read_text()
    assert "_visit_dose" in text
    again = SemanticClassifier(kb, "tree", rules=path, max_depth=0).fit(PEOPLE, DOSED)
    assert again.predict(PEOPLE).tolist() == DOSED.tolist()
    swapped = parse_rules(text.replace("high :-", "x :-").replace("low :-", "high :-").replace("x :-", "low :-"))
    assert swapped.evaluate(PEOPLE, kb).truth["low"].tolist() == (DOSED == "high").tolist()
    with pytest.raises(InputError, match="hidden"):
        SemanticClassifier(kb, rules=path, exclude=":dose").fit(PEOPLE, DOSED)
    with pytest.raises(InputError, match="damaged"):
        parse_rules(text.replace("feature/e", "feature/")).evaluate(PEOPLE, kb)


def test_a_scorecards_rules_say_that_they_lack_the_points(kb):
    with pytest.warns(SemkbWarning, match="cannot add up"):
        rules = SemanticClassifier(kb, "scorecard").fit(PEOPLE, ILL).to_rules()
    assert SemanticClassifier(kb, rules=rules, max_depth=0).fit(PEOPLE, ILL).predict(PEOPLE).tolist() == ILL.tolist()


def test_owl_says_what_an_open_world_can_and_names_the_rest(kb, tmp_path):
    import owlrl

    model = SemanticClassifier(kb, "tree").fit(PEOPLE, ILL)
    with pytest.warns(SemkbWarning, match=r"(?s)1 of 2 rules.*no further fact"):
        model.export(path := tmp_path / "classes.ttl", definitions=True)
    graph = kb.to_rdflib().parse(path)
    owlrl.DeductiveClosure(owlrl.OWLRL_Semantics).expand(graph)
    members = graph.subjects(rdflib.RDF.type, rdflib.URIRef("urn:semkb:name/ill"))
    assert set(map(str, members)) == set(np.array(PEOPLE)[ILL == "ill"])
    with pytest.raises(InputError, match="can say none"):
        SemanticClassifier(kb, "tree").fit(PEOPLE, DOSED).export(tmp_path / "mean.swrl")
    with pytest.raises(InputError, match="adds up weights"):
        SemanticClassifier(kb, "scorecard").fit(PEOPLE, ILL).export(tmp_path / "points.owl")


def test_a_table_model_needs_its_table_in_the_store(tmp_path):
    model, kb = KnowledgeTreeClassifier().fit(TABLE, OLD), KnowledgeBase()
    with pytest.raises(InputError, match=r"'(age|town)' is a column of a table that is not in the store"):
        model.to_sparql(kb=kb)
    kb.add_dataset(TABLE.assign(old=OLD), "people", target="old")
    X, _ = kb.dataset("people")
    expected = dict(zip(X.index, model.predict(X).tolist(), strict=True))
    assert as_dict(kb.query(model.to_sparql(kb=kb))) == expected
    assert model.to_rules().evaluate(TABLE).truth["1"].fillna(False).tolist() == (OLD == 1).tolist()
    kb.add_model(model, "m")
    assert as_dict(kb.query('SELECT ?e (semkb:predict(?e, "m") AS ?p) { ?e <urn:semkb:column/town> ?t }')) == expected

    with pytest.warns(SemkbWarning, match="is missing"):
        model.export(tmp_path / "rules.owl", kb=kb)
    kb.load(tmp_path / "rules.owl")
    kb.reason()
    derived = kb.query("SELECT ?e ?class { ?e a ?class FILTER(STRSTARTS(STR(?class), 'urn:semkb:name/')) }")
    assert all(name == f"urn:semkb:name/{expected[entity]}" for entity, name in derived.to_numpy())
    assert set(derived["e"]) >= set(X.index[X["age"].notna()])

    kb.add_dataset(TABLE.assign(who=["urn:a", "urn:b"] * 20), "twice", entity="who")
    with pytest.raises(InputError, match="do not give its cells back"):
        model.to_sparql(kb=kb)


@pytest.mark.parametrize("learner", ["scorecard", "kbann"])
def test_graded_rules_on_mapped_sequences(shared_data, learner):
    from semkb import read_table
    from semkb.models.fitted import features_of

    kb, theory = KnowledgeBase(), ROOT / "ontologies" / "promoters"
    table = read_table(shared_data / "promoters" / "promoters.data", header=["class", "name", "sequence"])
    kb.add_dataset(table, "dna", target="class", mapping=theory.with_suffix(".toml"))
    X, y = kb.dataset("dna")
    model = SemanticClassifier(kb, learner, rules=theory.with_suffix(".rules"), max_depth=0).fit(X, y)
    fitted = model.model_.refined.rules if learner == "kbann" else model.model_
    expected = model.classes_[fitted.probabilities(*model.feature_values(X, features_of(fitted))).argmax(axis=1)]
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert as_dict(kb.query(model.to_sparql())) == dict(zip(X.index, expected, strict=True))
    assert any("refined rules" in str(each.message) for each in caught) == (learner == "kbann")


def test_stored_models_and_predictions_have_provenance_and_do_not_leak(kb, tmp_path):
    def trained(store):
        noise = np.random.default_rng(0).integers(2, size=40)
        model = SemanticClassifier(store, "scorecard", queries=["degree", "properties"], max_depth=0)
        mined = SemanticClassifier(store, "ksvm", max_depth=2).fit(PEOPLE, noise)
        return str(model.fit(PEOPLE, noise)), mined.features_, store.triples().count(b"\n")

    before = trained(kb)
    kb.add_model(SemanticClassifier(kb, "tree").fit(PEOPLE, ILL), "ill or well")
    kb.add_predictions("ill or well", PEOPLE)
    stored = """PREFIX prov: <http://www.w3.org/ns/prov#> SELECT ?e ?label {
        GRAPH ?g { ?e semkb:prediction ?label . ?g prov:wasDerivedFrom ?model ; prov:wasGeneratedBy/prov:used ?file .
                   ?file rdfs:label ?name FILTER(STRENDS(?name, "graph0.ttl")) }
        GRAPH ?model { ?model a semkb:Model ; prov:generatedAtTime ?time } }"""
    assert as_dict(kb.query(stored)) == dict(zip(PEOPLE, ILL, strict=True))
    kb.export(tmp_path / "all.nq")
    for store in (kb, KnowledgeBase.from_sources([tmp_path / "all.nq"])):
        assert trained(store) == before
        assert store.model(*store.models()).predict(PEOPLE).tolist() == ILL.tolist()


def test_a_model_as_a_sparql_function(kb):
    model = SemanticClassifier(kb, "tree").fit(PEOPLE, ILL)
    kb.add_model(model, "m")
    register_model(model, "m")
    query = """PREFIX semkb: <urn:semkb:> SELECT ?e ?label ?p { ?e a <http://example.org/Person>
        BIND(semkb:predict(?e, "m") AS ?label) BIND(semkb:predictProbability(?e, "m", "ill") AS ?p) }"""
    expected = sorted(zip(PEOPLE, ILL, model.predict_proba(PEOPLE)[:, 0], strict=True))
    assert sorted(kb.query(query).itertuples(index=False, name=None)) == expected
    graph = kb.to_rdflib()
    assert sorted((str(e), str(label), p.value) for e, label, p in graph.query(query)) == expected
    graph.add((rdflib.URIRef(EX + "v0"), rdflib.RDF.type, rdflib.URIRef(EX + "Crisis")))
    assert {str(row[0]): str(row[1]) for row in graph.query(query)}[PEOPLE[0]] == "ill"
    for run in (kb.query, lambda text: list(graph.query(text))):
        with pytest.raises(InputError, match="called 'nobody'"):
            run(query.replace('"m"', '"nobody"'))


def test_rdflib_finds_the_plugins_through_the_entry_points(tmp_path):
    groups = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]
    (info := tmp_path / "semkb-0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: semkb\nVersion: 0\n")
    lines = [line for group, named in groups.items() for line in (f"[{group}]", *map(" = ".join, named.items()))]
    (info / "entry_points.txt").write_text("\n".join(lines))
    script = """import rdflib
graph = rdflib.Graph().parse(data="old :- age >= 65, town = Oslo.", format="rules")
print(graph.serialize(format="rules"), "->" in graph.serialize(format="swrl"))
print(len(rdflib.Graph().parse(data=graph.serialize(format="swrl"), format="swrl")) > 0)
frame = graph.query('SELECT ?n ?on { VALUES (?n ?on) { (2 "2020-01-31"^^xsd:date) (1 UNDEF) } }', result="dataframe")
print(frame["n"].tolist(), frame["on"].dt.day.tolist())"""
    paths = os.pathsep.join([str(tmp_path), str(ROOT)])
    done = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | {"PYTHONPATH": paths}, capture_output=True, text=True
    )
    assert done.stdout == "old :- age >= 65, town = Oslo.\n True\nTrue\n[2, 1] [31.0, nan]\n", done.stderr


def test_the_command(semkb, kb, tmp_path):
    SemanticClassifier(kb, "tree").fit(PEOPLE, ILL).save(tmp_path / "model.semkb")
    assert as_dict(kb.query(semkb("export", "model.semkb").out)) == dict(zip(PEOPLE, ILL, strict=True))
    assert as_dict(kb.query(semkb("export", "model.semkb", "graph0.ttl", "--entities", ":p1").out)) == {
        PEOPLE[1]: "ill"
    }
    semkb("export", "model.semkb", "-o", "model.rules")
    assert len(read_rules(tmp_path / "model.rules")) == 2
    assert "suffix" in semkb("export", "model.semkb", "-o", "model.txt", status=1).err
    assert "store folder" in semkb("export", "model.semkb", "graph0.ttl", "--store", "m", status=1).err
    semkb("load", "clinic.kb", "graph0.ttl")
    assert "40 predictions" in semkb("export", "model.semkb", "clinic.kb", "--store", "m", "--entities", ":Person").err
    assert "ill" in semkb("query", "clinic.kb", 'SELECT (semkb:predict(:p1, "m") AS ?label) {}').out

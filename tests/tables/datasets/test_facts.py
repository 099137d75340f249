import pandas as pd
import pyoxigraph as ox
import pytest

from semkb import InputError, KnowledgeBase, SemkbWarning
from semkb.demo.headache import NAMESPACE as HD
from semkb.graph.terms import matching_terms, resolve_term
from semkb.resources import shipped
from semkb.tables.datasets import DatasetColumn, column_properties
from semkb.vocabulary import LABEL, TYPE, XSD, expand

pytestmark = pytest.mark.filterwarnings("error::semkb.errors.SemkbWarning")

EX = "https://example.org/"
OTHER = f"""@prefix ex: <{EX}> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
ex:p1 a ex:Note ; ex:age 3 ; ex:patient ex:p2 . ex:p2 rdfs:label "Twin" . ex:p3 rdfs:label "Twin" .
ex:film rdfs:label "migraine" ."""


@pytest.fixture
def kb(tmp_path):
    (tmp_path / "other.ttl").write_text(OTHER)
    kb = KnowledgeBase()
    kb.load(shipped("ontologies") / "headache.ttl", tmp_path / "other.ttl")
    return kb


def facts_about(kb, iri):
    quads = kb.oxigraph.quads_for_pattern(ox.NamedNode(iri), None, None, ox.DefaultGraph())
    return {(quad.predicate.value, str(quad.object)) for quad in quads}


def typed(text, datatype):
    return f'"{text}"^^<{XSD}{datatype}>'


def test_columns_and_cells_take_the_ontologys_terms(kb):
    row = {
        "patient": "ex:new",
        "hd:age": 40.0,
        "Duration_Minutes": 90,
        "aard van de pijn": "Kloppend",
        "diagnosis": "migraine",
        "smokes": "yes",
        "symptom": ["nausea", "hd:tearing"],
        "label": 'a" . <urn:x> <urn:y> "z',
        "type": pd.Timestamp("2024-01-02"),
        "home": "https://example.org/ghent",
        "gap": None,
    }
    kb.add_dataset(pd.DataFrame([row]), name="t", entity="patient", target="diagnosis")
    assert facts_about(kb, EX + "new") == {
        (HD + "age", typed(40, "integer")),
        (HD + "durationMinutes", typed(90, "integer")),
        (HD + "painCharacter", f"<{HD}pulsating>"),
        (HD + "diagnosis", f"<{HD}Migraine>"),
        (HD + "smokes", typed("true", "boolean")),
        (HD + "symptom", f"<{HD}nausea>"),
        (HD + "symptom", f"<{HD}tearing>"),
        ("urn:semkb:column/label", str(ox.Literal(row["label"]))),
        ("urn:semkb:column/type", typed("2024-01-02", "date")),
        ("urn:semkb:column/home", f"<{EX}ghent>"),
    }
    assert facts_about(kb, "urn:semkb:column/label") == {(LABEL, '"label"')}
    assert resolve_term(kb, "label") == "urn:semkb:column/label"
    columns = column_properties(kb)
    assert [column.column for column in columns] == list(row)
    assert [column for column in columns if column.role != "feature"] == [
        DatasetColumn("t", "patient", "urn:semkb:column/patient", "entity"),
        DatasetColumn("t", "diagnosis", HD + "diagnosis", "target"),
    ]


def test_adding_again_replaces_and_removing_restores(kb, tmp_path):
    before, path = len(kb), tmp_path / "visits.csv"
    path.write_text("id,score\n1,5\n2,6\n")
    assert kb.add_dataset(path, entity="id") == "visits"
    path.write_text("id,score\n1,7\n")
    kb.add_dataset(path, entity="id")
    assert kb.datasets() == ["visits"]
    assert kb.query("SELECT ?v { ?s <urn:semkb:column/score> ?v }")["v"].tolist() == [7]
    kb.remove("visits")
    assert (len(kb), kb.datasets(), column_properties(kb)) == (before, [], [])


def test_keys_and_rows_of_two_datasets_stay_apart(kb):
    table = pd.DataFrame({"id": ["a b", "a/b", "a b"], "x": [1, 2, 3]})
    iris = {}
    for name, entity in (("one", "id"), ("two", "id"), ("three", None), ("four", None)):
        kb.add_dataset(table, name=name, entity=entity)
        iris[name] = list(kb.dataset(name)[0].index)
    assert iris["one"][0] == iris["one"][2]
    assert len({iri for each in iris.values() for iri in each}) == 2 + 2 + 3 + 3


def test_facts_do_not_tell_the_order_of_the_rows(kb):
    kb.add_dataset(pd.DataFrame({"x": [1] * 30}), name="t")
    iris = list(kb.dataset("t")[0].index)
    assert iris != sorted(iris)
    assert all(facts_about(kb, iri) == {("urn:semkb:column/x", typed(1, "integer"))} for iri in iris)


@pytest.mark.parametrize(
    ("columns", "options", "warning"),
    [
        ({"diagnosis": ["flu"]}, {}, "no individual called 'flu'"),
        ({"id": ["ex:p1", None]}, {"entity": "id"}, "row 2 of column 'id' is empty"),
        ({"id": ["exx:p1"]}, {"entity": "id"}, "prefix of 'exx:p1'"),
        ({"id": ["p1", "p2"]}, {"entity": "id"}, f"{EX}p1"),
    ],
)
def test_doubtful_cells_are_kept_and_reported(kb, columns, options, warning):
    with pytest.warns(SemkbWarning, match=warning):
        kb.add_dataset(pd.DataFrame(columns), name="t", **options)
    assert kb.dataset("t")[0].reset_index(drop=True).equals(pd.DataFrame(columns))


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (pd.DataFrame({"age": [1]}), {}, f"could be the property {EX}age, {HD}age"),
        (pd.DataFrame({"patient": ["Twin"]}), {}, f"could be {EX}p2, {EX}p3"),
        (pd.DataFrame({"id": ["ex:p1", "p2"]}), {"entity": "id"}, "row 2 .* 'p2' is not an IRI"),
        (pd.DataFrame({"id": ["ex:a b"]}), {"entity": "id"}, "row 1 .* not an IRI"),
        (pd.DataFrame({"kind": [1]}), {"target": "Kind"}, "Did you mean 'kind'"),
        (pd.DataFrame({"x": [1]}), {"entity": "x", "target": "x"}, "both"),
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), {}, "two columns called 'x'"),
        (pd.DataFrame({"x": [object()]}), {}, "Column 'x' cannot be stored"),
        (pd.DataFrame({"x": ["\ud800"]}, dtype=object), {}, "not valid Unicode"),
        (pd.DataFrame({"x": [1]}), {"name": None}, "needs a name"),
    ],
)
def test_a_refused_table_leaves_the_old_one(kb, table, options, message):
    kb.add_dataset(pd.DataFrame({"old": [1]}), name="t")
    with pytest.raises(InputError, match=message):
        kb.add_dataset(table, **{"name": "t", **options})
    assert list(kb.dataset("t")[0]) == ["old"]


def test_an_unknown_dataset_gets_the_near_miss(kb):
    kb.add_dataset(pd.DataFrame({"x": [1]}), name="visits")
    with pytest.raises(InputError, match="Did you mean 'visits'"):
        kb.dataset("visit")


@pytest.mark.parametrize(
    ("name", "iri"),
    [
        (f" <{HD}age> ", HD + "age"),
        ("ex:age", EX + "age"),
        ("leeftijd", HD + "age"),
        ("HAS_ATTACK", HD + "hasAttack"),
        ("Symptom", HD + "Symptom"),
        ("symptom", HD + "symptom"),
        ("Note", EX + "Note"),
        ("label", LABEL),
    ],
)
def test_names_resolve(kb, name, iri):
    assert resolve_term(kb, name) == iri


@pytest.mark.parametrize(
    ("name", "message"),
    [("age", "could be"), ("diagnossis", "Did you mean 'diagnosis'"), ("ex:intensity", HD + "intensity")],
)
def test_names_that_do_not_resolve(kb, name, message):
    with pytest.raises(InputError, match=message):
        resolve_term(kb, name)


def test_kinds_narrow_a_name(kb):
    assert matching_terms(kb, "SYMPTOM") == [HD + "Symptom", HD + "symptom"]
    assert matching_terms(kb, "SYMPTOM", ["class"]) == [HD + "Symptom"]
    assert matching_terms(kb, "hd:Patient", ["property"]) == []


def test_a_prefix_never_captures_an_absolute_iri():
    assert expand("http://example.org/a", {"http": "http://www.w3.org/2011/http#"}) == "http://example.org/a"


def test_the_vocabulary_describes_every_term_of_the_records(kb, tmp_path):
    kb.add_dataset(pd.DataFrame({"x": [1]}), name="t")
    kb.export(tmp_path / "all.nq")
    records = [quad for quad in ox.parse(path=tmp_path / "all.nq") if quad.graph_name != ox.DefaultGraph()]
    used = {(quad.object if quad.predicate.value == TYPE else quad.predicate).value for quad in records}
    described = {quad.subject.value for quad in ox.parse(path=shipped("ontologies") / "semkb.ttl")}
    assert used - described == {LABEL}

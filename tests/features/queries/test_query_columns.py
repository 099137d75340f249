import json
import socket
import warnings
from dataclasses import asdict
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from semkb.errors import InputError, SemkbWarning
from semkb.features.feature import FeatureContext
from semkb.features.queries import feature as query_column
from semkb.features.queries.feature import QueryColumn, fit_query
from semkb.features.rows import Rows
from semkb.graph.hidden import Hidden
from semkb.store import Store

pytestmark = pytest.mark.filterwarnings("error::semkb.errors.SemkbWarning")

EX = "http://example.org/"
PEOPLE = [EX + name for name in ("ann", "bob", "cy")]
TURTLE = f"""
@prefix : <{EX}> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:ann a :Person, :Ill ; :score 1, 2.5, 9e0 ; :ok true, false ; :likes :tea, :jam ; :town "Gent" ; :size 3 ;
    :seen "2020-01-02"^^xsd:date, "2021-03-04T12:00:00+02:00"^^xsd:dateTime ; :diagnosis :flu ; :knows :bob .
:bob a :Person ; :score 4 ; :ok false ; :likes :tea ; :town "Brno" ; :size 4, "n/a" ; :diagnosis :none ;
    :pet [] .
:cy a :Person .
:dee :town "Oslo", "Rome" ; :likes :gin .
:eve :diagnosis :flu .
:tea rdfs:label "green tea"@en, "thé vert"@fr .
"""
NOTHING = Hidden()
LABELS = Hidden(frozenset({EX + "diagnosis"}), frozenset({EX + "Ill"}))


def load(folder, turtle):
    (folder / "facts.ttl").write_text(turtle, encoding="utf-8")
    store = Store()
    store.load(folder / "facts.ttl")
    return store


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return load(tmp_path_factory.mktemp("people"), TURTLE)


def table(store, query, entities=PEOPLE, hidden=NOTHING, **options):
    columns, values = fit_query(store, query, entities, hidden, **options)
    return {column.name: array for column, array in zip(columns, values, strict=True)}


def of(property_):
    return f"SELECT ?entity ?v {{ ?entity :{property_} ?v }}"


def seconds(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("property_", "aggregate", "kind", "expected"),
    [
        ("score", None, "number", [12.5 / 3, 4, nan]),
        ("score", "min", "number", [1, 4, nan]),
        ("score", "max", "number", [9, 4, nan]),
        ("score", "sum", "number", [12.5, 4, nan]),
        ("score", "median", "number", [2.5, 4, nan]),
        ("score", "count", "count", [3, 1, 0]),
        ("ok", None, "boolean", [1, 0, nan]),
        ("ok", "all", "boolean", [0, 0, nan]),
        ("ok", "mean", "number", [0.5, 0, nan]),
        ("seen", None, "date", [seconds(2021, 3, 4, 10), nan, nan]),
        ("seen", "earliest", "date", [seconds(2020, 1, 2), nan, nan]),
        ("town", None, "category", ["Gent", "Brno", None]),
        ("diagnosis", None, "category", [EX + "flu", EX + "none", None]),
        ("pet", None, "category", [None, "(blank node)", None]),
        ("likes", "count", "count", [2, 1, 0]),
    ],
)
def test_aggregates(store, property_, aggregate, kind, expected):
    [column], [values] = fit_query(store, of(property_), PEOPLE, NOTHING, aggregate)
    assert column.kind == kind
    assert values.dtype == (object if kind == "category" else np.float64)
    assert_array_equal(values, np.array(expected, dtype=values.dtype))


def query_values(store, columns, entities, hidden):
    return QueryColumn.compute(columns, Rows(entities, pd.DataFrame()), FeatureContext(store, hidden))


def test_several_names_become_the_columns_seen_in_fit(store):
    columns, values = fit_query(store, of("likes"), PEOPLE, NOTHING, language="fr")
    assert [column.name for column in columns] == ["v = jam", "v = thé vert"]
    assert_array_equal(values, [[1, 0, 0], [1, 1, 0]])
    assert_array_equal(query_values(store, columns, [EX + "dee", EX + "bob"], NOTHING), [[0, 0], [0, 1]])


def test_too_many_indicator_columns_are_refused(store, monkeypatch):
    monkeypatch.setattr(query_column, "MAX_INDICATOR_CELLS", 5)
    with pytest.raises(InputError, match="2 different values"):
        table(store, of("likes"))


def test_a_second_value_after_fit_is_unknown_and_reported(store):
    columns, _ = fit_query(store, of("town"), PEOPLE, NOTHING)
    with pytest.warns(SemkbWarning, match="several values for 1 entities"):
        [values] = query_values(store, columns, [EX + "dee", EX + "ann"], NOTHING)
    assert values.tolist() == [None, "Gent"]


def test_stray_text_among_numbers_is_reported(store):
    with pytest.warns(SemkbWarning, match="1 other values were left out: 'n/a'"):
        assert_array_equal(table(store, of("size"))["v"], [3, 4, nan])


def test_a_variable_without_values_is_reported(store):
    with pytest.warns(SemkbWarning, match="no value for any of the 3 entities"):
        assert_array_equal(table(store, of("scroe"), aggregate="latest")["v"], [nan] * 3)


def test_rows_keep_order_and_repeats_and_odd_entities_stay_data(store):
    entities = [EX + "bob", None, EX + "ann", EX + "bob", "x> } ?s ?p ?entity #", EX + "new"]
    query = "SELECT ?entity (COUNT(?s) AS ?n) (COUNT(?s) + 1 AS ?more) { ?entity :score ?s } GROUP BY ?entity"
    found = table(store, query, entities)
    assert_array_equal(found["n"], [1, 0, 3, 1, 0, 0])
    assert_array_equal(found["more"], [2, nan, 4, 2, nan, nan])


def test_a_count_from_a_subquery_is_zero_without_a_row(store):
    query = "SELECT ?entity ?n { { SELECT ?entity (COUNT(*) AS ?n) { ?entity :likes [] } GROUP BY ?entity } }"
    assert_array_equal(table(store, query)["n"], [2, 1, 0])


def test_a_query_that_only_asks_about_the_entity_takes_it_as_given(store):
    asked = table(store, "SELECT ?entity ?v { BIND(EXISTS { ?entity :likes :jam } AS ?v) }", [*PEOPLE, None])
    assert_array_equal(asked["v"], [1, 0, 0, 0])
    optional = "SELECT ?entity ?d ?s { OPTIONAL { ?entity :seen ?d } OPTIONAL { ?entity :score ?s } }"
    assert_array_equal(table(store, optional, aggregate="max")["s"], [9, 4, nan])


def test_aggregates_come_from_comments_unless_the_caller_names_them(store):
    query = """# aggregate: max
        SELECT ?entity ?s (?s AS ?low) ?town { ?entity :score ?s ; :town ?town } # aggregate: ?low = min"""

    def first_row(**options):
        return [values[0] for values in table(store, query, **options).values()]

    assert first_row() == [9, 1, "Gent"]
    assert first_row(aggregate={"s": "sum"}) == [12.5, 1, "Gent"]
    assert first_row(aggregate="median") == [2.5, 2.5, "Gent"]


def test_columns_replay_from_json_on_a_store_without_the_prefixes(store, tmp_path):
    columns, _ = fit_query(store, of("score"), PEOPLE, NOTHING)
    restored = [QueryColumn(**json.loads(json.dumps(asdict(column)))) for column in columns]
    other = load(tmp_path, f"@prefix : <urn:other:> . <{EX}zed> <{EX}score> 7 ; :score 8 .")
    assert_array_equal(query_values(other, restored, [EX + "zed"], NOTHING), [[7]])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_query_files(store, tmp_path, encoding):
    path = tmp_path / "score.rq"
    path.write_text("# aggregate: max\n# Größe\n" + of("score"), encoding=encoding, newline="\r\n")
    for source in (path, str(path)):
        assert_array_equal(table(store, source)["v"], [9, 4, nan])


def test_shipped_queries_yield_to_local_files(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("degree", "degree.rq", "queries/degree.rq"):
        assert list(table(store, name)) == ["out_degree", "in_degree"]
    (tmp_path / "degree.rq").write_text(of("score"))
    assert list(table(store, "degree.rq")) == ["v"]


@pytest.mark.parametrize(
    ("query", "aggregate", "message"),
    [
        ("SELECT ?s ?v { ?s :score ?v }", None, r"must select \?entity, but this one selects \?s, \?v"),
        ("SELECT ?entity { ?entity :score ?v }", None, r"only \?entity"),
        ("SELECT ?entity ?v { ?person :score ?v }", None, "never uses it"),
        ("ASK { ?entity :score ?v }", None, "is a SELECT"),
        ("SELECT ?entity ?v { ?entity :score }", None, "query:1:.*not valid SPARQL"),
        ("DELETE WHERE { ?entity :score ?v }", None, "is an update"),
        (of("score") + "\nLIMIT 5", None, "line 2: with LIMIT"),
        ("SELECT * { { SELECT * { ?entity :score ?v } OFFSET 1 } }", None, "Add ORDER BY"),
        ("SELECT ?entity (SAMPLE(?s) AS ?v) { ?entity :score ?s } GROUP BY ?entity", None, "Use MIN or MAX"),
        ("SELECT ?entity (RAND() AS ?v) { ?entity :score ?s }", None, "every run"),
        ("SELECT * FROM <urn:semkb:sources> { ?entity ?p ?v }", None, "default graph"),
        ("SELECT * { ?s :score ?v FILTERisIRI(?entity) }", None, "Put spaces"),
        (" ", None, "is empty"),
        ("degre", None, "Did you mean 'degree'"),
        (of("score"), "average", "not an aggregate"),
        (of("score"), {"w": "max"}, r"given for \?w"),
        (of("town"), "mean", "holds text, so its aggregate cannot be 'mean'"),
        ("# aggregate: v is max\n" + of("score"), None, "cannot read the comment"),
    ],
)
def test_clear_errors(store, query, aggregate, message):
    with pytest.raises(InputError, match=message):
        fit_query(store, query, PEOPLE, NOTHING, aggregate)


@pytest.mark.parametrize(
    "pattern",
    [
        "?entity ?p ?v",
        "?entity a ?v",
        "?entity rdf:type/rdfs:subClassOf* ?v",
        "?entity :diagnosis ?v",
        f"?entity <{EX}\\u0064iagnosis> ?v",
        "?entity !:score ?v",
        "?entity :town ?town ; ?p ?v",
        "[ ?p ?v ] :knows ?entity",
        "?entity :knows/:diagnosis ?v",
        "?entity :knows* ?v",
        "?entity :knows? ?v",
        "?entity :town ?v MINUS { ?entity a :Ill }",
        "?entity :town ?v FILTER NOT EXISTS { ?entity ?p :flu }",
        "?entity :town ?t BIND(IF(EXISTS { ?entity :diagnosis :flu }, 1, 0) AS ?v)",
        "?entity :town ?t { SELECT (COUNT(*) AS ?v) { ?s ?p ?o } }",
    ],
)
def test_hidden_facts_are_as_if_never_stated(store, tmp_path, pattern):
    stated = [", :Ill", "; :diagnosis :flu", "; :diagnosis :none", ":eve :diagnosis :flu ."]
    turtle = TURTLE
    for fact in stated:
        turtle = turtle.replace(fact, "")
    query, entities = f"SELECT ?entity ?v {{ {pattern} }}", [*PEOPLE, EX + "eve"]
    with warnings.catch_warnings(action="ignore"):
        hidden, unstated, shown = (
            {name: values.tolist() for name, values in table(facts, query, entities, hide, aggregate="each").items()}
            for facts, hide in ((store, LABELS), (load(tmp_path, turtle), NOTHING), (store, NOTHING))
        )
    assert hidden == unstated != shown


def test_naming_a_hidden_term_is_reported(store):
    with pytest.warns(SemkbWarning, match=rf"names {EX}Ill.*`keep`"):
        found = table(store, "SELECT ?entity (EXISTS { ?entity a :Ill } AS ?v) { ?entity a :Person }", hidden=LABELS)
    assert_array_equal(found["v"], [0, 0, 0])


def test_a_query_that_cannot_touch_hidden_facts_needs_no_copy(store, monkeypatch):
    monkeypatch.setattr(Store, "cached", lambda *_: pytest.fail("copied the graph"))
    query = "SELECT ?entity ?v { ?entity :knows [ :score ?v ; :likes ?a, ?b ] FILTER(?v * 2 != 0) }"
    assert_array_equal(table(store, query, hidden=LABELS)["v"], [4, nan, nan])


def test_a_prefix_on_which_the_files_differ_is_reported(tmp_path):
    store = load(tmp_path, TURTLE)
    store.put("other", b"<urn:a> <urn:b> <urn:c> .", prefixes={"": "urn:other:"})
    with pytest.warns(SemkbWarning, match="differ on the prefix ':'"):
        table(store, of("score"), aggregate="count")


def test_a_saved_column_cannot_call_a_service(store):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        address = f"http://127.0.0.1:{server.getsockname()[1]}/"
        column = QueryColumn(query=f"SELECT * {{ SERVICE <{address}> {{ ?entity ?p ?v }} }}", variable="v")
        with pytest.raises(InputError, match="SERVICE"):
            query_values(store, [column], PEOPLE, NOTHING)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_records_are_out_of_sight():
    store = Store()
    store.put(
        "table",
        f"<{EX}ann> <{EX}p> <{EX}b> .\n".encode(),
        f'<{EX}ann> <{EX}y> "1" <urn:semkb:r> .\n'.encode(),
    )
    query = """SELECT ?entity (COUNT(*) AS ?n)
        { { ?entity ?p ?o } UNION { GRAPH ?g { ?entity ?p ?o } } } GROUP BY ?entity"""
    with pytest.warns(SemkbWarning, match="GRAPH matches nothing"):
        assert_array_equal(table(store, query, [EX + "ann"])["n"], [1])

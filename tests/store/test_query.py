import math
from datetime import datetime

import pandas as pd
import pyoxigraph as ox
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from semkb.errors import InputError, SemkbWarning
from semkb.store import Store


def column(terms):
    return Store().query(f"SELECT ?v {{ VALUES ?v {{ {terms} }} }}")["v"]


def values(series):
    return [None if pd.isna(value) else value for value in series.tolist()]


@pytest.mark.filterwarnings("ignore:Some values are typed as")
@pytest.mark.parametrize(
    ("terms", "dtype", "expected"),
    [
        ('1 -2 "3"^^xsd:byte', "int64", [1, -2, 3]),
        ("UNDEF 9007199254740993 UNDEF", "Int64", [None, 9007199254740993, None]),
        ("1 2.5 UNDEF 1e-300 3.0", "float64", [1, 2.5, None, 1e-300, 3]),
        ('"-INF"^^xsd:double "0.1"^^xsd:float "NaN"^^xsd:double', "float64", [-math.inf, 0.1, None]),
        ("true false", "bool", [True, False]),
        ("true UNDEF", "boolean", [True, None]),
        ("1 123456789012345678901234567890", "object", [1, 123456789012345678901234567890]),
        ("0.5 9007199254740993", "object", [0.5, 9007199254740993]),
        ('1 "1" true <urn:a> UNDEF 1.5', "object", [1, "1", True, "urn:a", None, 1.5]),
        ('1.5 "n/a"^^xsd:double "x"^^xsd:integer', "object", [1.5, "n/a", "x"]),
        (
            '"1066-10-14"^^xsd:date "2020-01-02+05:00"^^xsd:date "2020-01-02T03:04:05.1234567"^^xsd:dateTime',
            "datetime64[us]",
            [datetime(1066, 10, 14), datetime(2020, 1, 2), datetime(2020, 1, 2, 3, 4, 5, 123456)],
        ),
        (
            '"2020-01-02T03:00:00+02:00"^^xsd:dateTime UNDEF',
            "datetime64[us, UTC]",
            [pd.Timestamp("2020-01-02T01:00Z"), None],
        ),
        ('"2020-01-02"^^xsd:date "-0044-03-15"^^xsd:date', "object", [datetime(2020, 1, 2), "-0044-03-15"]),
        ('"" "NA" UNDEF "a"@en-GB <urn:a> "1"^^<urn:t>', None, ["", "NA", None, "a", "urn:a", "1"]),
        ("UNDEF UNDEF", "object", [None, None]),
    ],
)
def test_column_types(terms, dtype, expected):
    found = column(terms)
    assert values(found) == expected
    assert dtype in (None, str(found.dtype))


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.one_of(st.text(), st.text('\\"\t\n\r<>^@tn'), st.integers(), st.floats(allow_nan=False), st.booleans()),
        min_size=1,
    )
)
def test_values_come_back_as_they_went_in(items):
    terms = [f'"{v}"^^xsd:integer' if type(v) is int else str(ox.Literal(v)) for v in items]
    found = column(" ".join(terms)).tolist()
    assert found == items
    assert [isinstance(v, bool) for v in found] == [isinstance(v, bool) for v in items]


def test_forms_of_query(turtle):
    store = Store.from_sources([turtle("a.ttl", ":a :p 1, 2 .")])
    empty = store.query("SELECT ?who ?age { ?who :age ?age }")
    assert (list(empty.columns), len(empty)) == (["who", "age"], 0)
    assert store.query("SELECT * { :a :p 1 }").shape == (1, 0)
    assert store.query("ASK { :a :p 3 }") is False
    assert store.query("CONSTRUCT { ?s <urn:q> 5 } { ?s :p ?o }").to_dict("records") == [
        {"subject": "https://example.org/a", "predicate": "urn:q", "object": 5}
    ]
    assert sorted(store.query("DESCRIBE :a")["object"]) == [1, 2]


def test_a_misspelt_date_stays_text_and_is_named():
    with pytest.warns(SemkbWarning, match="typed as dates.*'01/02/1983'"):
        assert column('"01/02/1983"^^xsd:date').tolist() == ["01/02/1983"]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("# SELECT ?o\nSELECT DISTINCT * { ?s ?p $o }", "spo"),
        ("PREFIX select: <urn:select> select*{ ?z select:p '?a' . ?b ?a 1 }", "zba"),
        ("SELECT (STR(?a) AS ?b) ?a { SELECT * { ?a ?p ?o } }", "ba"),
    ],
)
def test_columns_come_in_the_order_written(text, columns):
    assert list(Store().query(text).columns) == list(columns)


def test_query_files(write):
    path = write("my query.rq", "ASK {\r\n FILTER('é' = '\\u00e9') }".encode("utf-16"))
    assert Store().query(path) is Store().query(str(path)) is True
    with pytest.raises(InputError, match=r"bad\.rq:2:"):
        Store().query(write("bad.rq", "SELECT * {\n ?s ?p }"))


def test_files_that_differ_on_a_prefix(turtle, write):
    store = Store.from_sources([turtle("a.ttl", ":a :p 1 ."), write("b.ttl", "@prefix : <urn:> . :b :p 1 .")])
    with pytest.warns(SemkbWarning, match="read as <https://example.org/>"):
        assert store.query("ASK { :a :p 1 }")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SELECT * {\n ?s rdsf:label 'a:b' }", r"query:2:5: .*'rdsf:'.*'rdfs'"),
        ("SELECT ?x { ?s ?p ?o } GROUP BY ?s", "variable that is unbound"),
        ("SELECT ?service { ?service ?p }", r"query:1:\d+: not valid SPARQL"),
        ("SELECT (<urn:f>(1) AS ?x) {}", "urn:f"),
        ("# add\nPREFIX x: <urn:> INSERT DATA { x:a x:b 1 }", "INSERT is an update"),
        ("LOAD <urn:a>", "LOAD is an update"),
        ("# only a comment\n", "query is empty"),
    ],
)
def test_errors(text, message):
    with pytest.raises(InputError, match=message):
        Store().query(text)


@pytest.mark.parametrize(
    "pattern",
    [
        "SERVICE <URL> { ?s ?p ?o }",
        "service silent <URL>{?s ?p ?o}",
        "service:x{?s ?p ?o}",
        "SERVICESILENT:x{?s ?p ?o}",
        "?s ?p ?o LATERAL { SERVICE # why\n :x { ?s ?p ?o } }",
        "BIND(1 AS ?a) FILTER(?a<2)SERVICE:x#>\n{ ?s ?p ?o }",
        "FILTER EXISTS { SERVICE :x { ?s ?p ?o } }",
        "\\u0053ER\\u0056ICE :x { ?s ?p ?o }",
    ],
)
def test_service_is_refused_without_a_request(server, pattern):
    text = f"PREFIX : <URL> PREFIX service: <URL> ASK {{ {pattern} }}".replace("URL", server.url)
    with pytest.raises(InputError):
        Store().query(text)
    assert server.requests == []


def test_the_word_service_is_otherwise_welcome(write):
    store = Store.from_sources(
        [write("a.ttl", '@prefix service: <urn:service:> . service:a service:p "SERVICE <a> {" .')]
    )
    text = 'SELECT ?service { ?service service:p "SERVICE <a> {" } # SERVICE <b> {}'
    assert store.query(text)["service"].tolist() == ["urn:service:a"]
    with pytest.raises(InputError, match="1:7: SERVICE would contact"):
        store.query("ASK { SERVICE ?x {} }")

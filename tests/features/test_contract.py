"""What every kind of feature, and every test of a node, must do. A new kind fails here until it has examples."""

import inspect
import json
import warnings

import numpy as np
import pandas as pd
import pytest
from visits import EX, HIDDEN, PATHS, PEOPLE, QUERIES, REARRANGED, visits_kb

from semkb import SemanticClassifier, SemkbWarning, parse_rules, sparql
from semkb.codec import decode, encode
from semkb.features.columns import Column, read_columns
from semkb.features.export import Population, Slot
from semkb.features.feature import Feature, FeatureContext, compute
from semkb.features.kinds import FEATURE_KINDS, NODE_TEST_MODULES
from semkb.features.paths.feature import PathFeature
from semkb.features.paths.naming import named
from semkb.features.paths.steps import NodeTest, Step
from semkb.features.paths.value import NoneOf
from semkb.features.patterns.on_graph import GraphPattern
from semkb.features.queries.feature import QueryColumn, fit_query
from semkb.features.rows import Rows
from semkb.graph.closure.joins import read_triples
from semkb.graph.interface import iri_terms
from semkb.rules.conditions import RuleFeature
from semkb.vocabulary import TYPE

pytestmark = pytest.mark.filterwarnings("ignore::semkb.SemkbWarning")
RULES = f"""@prefix : <{EX}> .
:visit(?p, ?v) ^ :dose(?v, ?d) ^ :visit(?p, ?w) ^ :dose(?w, ?e) ^ swrlb:lessThan(?d, ?e) -> yes(?p)
age(?p, ?a) ^ swrlb:add(?b, ?a, ?a) ^ swrlb:greaterThan(?b, 10) -> yes(?p)
"""


@pytest.fixture(scope="module")
def kb(tmp_path_factory):
    return visits_kb(tmp_path_factory.mktemp("contract"))


@pytest.fixture(scope="module")
def rows(kb):
    return Rows(PEOPLE, kb.dataset("people")[0].drop(columns="who"))


@pytest.fixture(scope="module")
def values(kb, rows):
    """Examples of every kind, each with its value for each person."""
    with warnings.catch_warnings(action="ignore", category=SemkbWarning):
        ruled = SemanticClassifier(kb, "tree", rules=parse_rules(RULES), max_depth=0).fit(
            rows.table, ["yes", "no"] * 12
        )
        queried = [each for query, how in QUERIES for each in fit_query(kb, query, PEOPLE, HIDDEN, how)[0]]
    typed = PathFeature((Step(TYPE, where=(NoneOf((EX + "Secret",)),)),), "count")
    paths = named([*PATHS, *REARRANGED, typed], kb, "en")
    return compute(kb, rows, [*paths, *queried, *ruled.theory_.features, *read_columns(rows.table)], HIDDEN)


def concrete(base):
    return {
        kind for child in base.__subclasses__() for kind in {child, *concrete(child)} if not inspect.isabstract(kind)
    }


def nested(part):
    yield part
    for inner in part.where if isinstance(part, Step) else part.parts():
        yield from nested(inner)


def test_every_kind_is_listed_and_has_examples_that_tell_entities_apart(values):
    telling = [feature for feature, column in values.items() if pd.Series(column).nunique() > 1]
    assert set(map(type, telling)) == set(FEATURE_KINDS) == concrete(Feature) - {RuleFeature}
    parts = (part for each in values if isinstance(each, PathFeature) for part in (*each.steps, *each.start))
    assert {type(each) for part in parts for each in nested(part)} - {Step} == concrete(NodeTest)
    assert {inspect.getmodule(kind) for kind in concrete(NodeTest)} == set(NODE_TEST_MODULES)


def read(text, feature, spellings):
    if text is None:
        return None if feature.kind == "category" else np.nan
    if feature.kind == "category":
        return spellings.get(text, text)
    return pd.Timestamp(text).timestamp() if feature.kind == "date" else float(text)


def test_values_equal_the_sparql_on_each_engine(kb, values, engine_with):
    run, people = engine_with(kb), Population(sparql.patterns("VALUES ?entity { $all }", all=iri_terms(PEOPLE)))
    for feature, expected in values.items():
        value = feature.exported(Slot(people, sparql.Variable("f")), FeatureContext(kb, HIDDEN))
        template = (
            "SELECT ?entity ?is_known ?value { $where BIND(IF($known, 1, 0) AS ?is_known) BIND($term AS ?value) }"
        )
        holes = {"where": (people.select, *value.patterns), "known": value.known or sparql.TRUE, "term": value.term}
        answer = run(sparql.document(sparql.query(template, **holes)))
        found = {row["entity"]: row["value"] if row["is_known"] == "1" else None for row in answer}
        got = [read(found[person], feature, value.spellings) for person in PEOPLE]
        assert len(answer) == len(PEOPLE) and got == pytest.approx(expected.tolist(), nan_ok=True), feature.name


def test_values_are_the_same_on_an_endpoint(kb, rows, values, endpoint_of):
    there = compute(endpoint_of(kb), rows, list(values), HIDDEN)
    for feature, expected in values.items():
        assert there[feature].tolist() == pytest.approx(expected.tolist(), nan_ok=True), feature.name


def test_one_entity_gets_the_value_that_it_gets_among_others(kb, rows, values):
    for at in (0, 7, 23):
        alone = compute(kb, Rows([PEOPLE[at]], rows.table.iloc[[at]]), list(values), HIDDEN)
        for feature, expected in values.items():
            assert alone[feature].tolist() == pytest.approx([expected[at]], nan_ok=True), feature.name


def test_a_feature_survives_saving(kb, rows, values):
    restored = decode(json.loads(json.dumps(encode(tuple(values)))), tuple[Feature, ...])
    assert [(each, each.name) for each in restored] == [(each, each.name) for each in values]
    for feature, again in compute(kb, rows, restored, HIDDEN).items():
        feature.check()
        np.testing.assert_array_equal(again, values[feature])


def test_witnesses_are_stated_and_not_hidden(kb, values):
    stated, context, shown = set(read_triples(kb.triples())), FeatureContext(kb, HIDDEN), set()
    for feature in values:
        triples = {triple for person in PEOPLE[:8] for triple in feature.witnesses(person, context)[0]}
        assert triples <= stated and not any(property == f"<{EX}label>" for _, property, _ in triples), feature.name
        shown.update([type(feature)] if triples else [])
    assert shown == {Column, PathFeature, QueryColumn, GraphPattern}

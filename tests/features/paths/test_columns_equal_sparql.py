"""On random graphs, every mined column equals the result of its feature's own SPARQL."""

import random
from typing import get_args

import numpy as np
import pandas as pd
import rdflib
from pyoxigraph import DefaultGraph, RdfFormat

from semkb import FeatureMiner
from semkb.features.paths.contains import Contains
from semkb.features.paths.feature import PathFeature, path_values
from semkb.features.paths.has import Has
from semkb.features.paths.is_a import IsA
from semkb.features.paths.steps import Step
from semkb.features.paths.value import Is, NoneOf
from semkb.features.paths.walk import Aggregate, Walk, walked_values
from semkb.graph.local import graph_of

EX = "http://example.org/"
ENTITIES = [f"{EX}e{n}" for n in range(14)]
NUMBERS = [
    "1",
    "2",
    "-7",
    "2.50",
    "1e3",
    "0.1",
    '"0.1"^^xsd:float',
    '"3"^^xsd:byte',
    "123456789012345678901234",
]
ODD_NUMBERS = ['"NaN"^^xsd:double', '"INF"^^xsd:double', '"n/a"', '"many"^^xsd:integer', "true"]
DATES = [
    '"2020-03-01"^^xsd:date',
    '"1492-10-12+02:00"^^xsd:date',
    '"2020-03-01T10:30:00"^^xsd:dateTime',
    '"2020-03-01T10:30:00.25-05:00"^^xsd:dateTime',
    '"1999"^^xsd:gYear',
    '"2021-02-30"^^xsd:date',
    '"-0044-03-15"^^xsd:date',
]
TEXTS = [
    '"Red apple"',
    '"pineapple, RED"@en',
    r'"a \"quoted\"\tpear\n} #"',
    '"ÉCLAIR über"@fr',
    '"red"^^:code',
    '""',
]


def random_graph(seed, odd_values=True):
    pick = random.Random(seed)
    nodes = [f"<{iri}>" for iri in ENTITIES] + [f":n{n}" for n in range(8)] + [f"_:b{n}" for n in range(6)]
    classes = [f":C{n}" for n in range(6)]
    numbers = NUMBERS + ODD_NUMBERS if odd_values else NUMBERS[:6]
    objects = {
        ":link": nodes,
        ":other": nodes + TEXTS[:2],
        ":within": nodes,
        "a": classes,
        ":size": numbers,
        ":when": DATES if odd_values else DATES[2:3],
        ":note": TEXTS,
    }
    lines = [":within a owl:TransitiveProperty ."]
    lines += [f"{pick.choice(classes)} rdfs:subClassOf {pick.choice([*classes, '[]'])} ." for _ in range(5)]
    lines += [f"<{iri}> :link {pick.choice(nodes)} ." for iri in ENTITIES]
    for predicate, choices in objects.items():
        lines += [f"{pick.choice(nodes)} {predicate} {pick.choice(choices)} ." for _ in range(pick.randint(10, 35))]
    return "\n".join(lines)


def mined(kb, seed, **options):
    labels = np.random.RandomState(seed).permutation(len(ENTITIES)) % 2
    miner = FeatureMiner(kb, significance=1, max_features=None, patience=None, dates="datetime", **options)
    return miner, miner.fit_transform(ENTITIES, labels)


def assert_same(column, feature, answers):
    default = {"boolean": False, "count": 0}.get(feature.kind)
    expected = [answers.get(iri, default) for iri in ENTITIES]
    if feature.kind == "date":
        expected = pd.to_datetime([str(value) if value else None for value in expected], utc=True, format="ISO8601")
        np.testing.assert_array_equal(column, expected.tz_convert(None), err_msg=feature.sparql)
    else:
        expected = np.array(expected, dtype=float)
        np.testing.assert_allclose(np.array(column, float), expected, rtol=1e-9, atol=1e-9, err_msg=feature.sparql)


def oxigraph_answers(kb, feature):
    rows = [(row["entity"].value, row["value"].value) for row in kb.oxigraph.query(feature.sparql)]
    assert len(dict(rows)) == len(rows)
    return {entity: value == "true" if feature.kind == "boolean" else value for entity, value in rows}


def test_every_column_equals_its_own_query(kb_of):
    checked = []
    for seed in range(6):
        kb = kb_of(random_graph(seed))
        exclude = [":C0"] if seed % 3 == 0 else None
        miner, table = mined(kb, seed, max_depth=2 + seed % 2, max_paths=6, exclude=exclude)
        for feature in miner.features_:
            assert_same(table[feature.name], feature, oxigraph_answers(kb, feature))
        checked += miner.features_

    steps = [step for feature in checked for step in feature.steps]
    assert {feature.aggregate for feature in checked} == set(get_args(Aggregate))
    assert {type(test) for step in steps for test in step.where} == {IsA, Is, Contains, Has}
    assert any(step.inverse and step.transitive for step in steps)


def test_a_second_engine_gives_the_same_columns(kb_of):
    kb = kb_of(random_graph(7, odd_values=False))
    graph = rdflib.Graph().parse(
        data=kb.oxigraph.dump(format=RdfFormat.N_TRIPLES, from_graph=DefaultGraph()), format="nt"
    )
    miner, table = mined(kb, 7, max_depth=2)
    for feature in random.Random(0).sample([f for f in miner.features_ if f.kind != "date"], 25):
        answers = {str(entity): value.toPython() for entity, value in graph.query(feature.sparql) if entity}
        assert_same(table[feature.name], feature, answers)


def test_tests_anywhere_on_a_path_agree_with_sparql(kb_of):
    kb = kb_of(random_graph(3))
    typed, within = IsA(EX + "C1"), Step(EX + "within", inverse=True, transitive=True)
    middle = Step(EX + "other", where=(Has(within), NoneOf((EX + "e1",))))
    features = [
        PathFeature((middle, Step(EX + "link", inverse=True)), "count"),
        PathFeature((Step(EX + "link", where=(typed,)), within, Step(EX + "size")), "sum"),
        PathFeature((Step(EX + "size"),), "max", start=(typed,)),
        PathFeature((Step(EX + "link"),), "count", start=(Has(middle),)),
        PathFeature((Step(EX + "absent"),), "count"),
    ]
    index = graph_of(kb).index
    for feature, column in zip(
        features,
        walked_values(Walk(index, index.iri_ids(ENTITIES), 1e9), [each.request for each in features]),
        strict=True,
    ):
        assert_same(column, feature, oxigraph_answers(kb, feature))


def test_one_entity_alone_gets_the_same_values(kb_of):
    for seed in range(4):
        kb = kb_of(random_graph(seed))
        features = mined(kb, seed, max_depth=3, max_paths=6)[0].features_
        features = [each for each in features if not any(step.transitive for step in each.steps)]
        alone = [path_values(graph_of(kb), [entity], features) for entity in ENTITIES]
        np.testing.assert_array_equal(np.hstack(alone), path_values(graph_of(kb), ENTITIES, features))


def test_a_tight_budget_splits_the_entities_and_cuts_no_value(kb_of):
    kb = kb_of(random_graph(1))
    features = mined(kb, 1, max_depth=2)[0].features_[::10]
    index = graph_of(kb).index
    roomy, tight = (
        walked_values(Walk(index, index.iri_ids(ENTITIES), limit), [each.request for each in features])
        for limit in (1e9, 3)
    )
    np.testing.assert_array_equal(roomy, tight)


def test_the_load_order_changes_nothing(kb_of):
    lines = random_graph(2).split("\n")
    first, second = (mined(kb_of("\n".join(order)), 2, max_depth=2)[1] for order in (lines, lines[::-1]))
    pd.testing.assert_frame_equal(first, second, check_exact=True)

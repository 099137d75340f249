"""Each query in queries/ against plain Python on a random rdflib graph."""

import random
import statistics
from datetime import UTC, date, datetime
from urllib.parse import urlsplit

import numpy as np
import pytest
from rdflib import OWL, RDF, RDFS, SKOS, BNode, Graph, Literal, Namespace, URIRef
from rdflib.plugins.sparql import prepareQuery

from semkb.features.queries.feature import fit_query
from semkb.graph.hidden import Hidden
from semkb.resources import shipped
from semkb.store import Store

EX = Namespace("http://example.org/")
ENTITIES = [EX[f"n{number}"] for number in range(15)]
FILES = sorted(shipped("queries").glob("*.rq"))
MATCHES = (OWL.sameAs, SKOS.exactMatch, SKOS.closeMatch)
LABELS = (RDFS.label, SKOS.prefLabel, SKOS.altLabel)


def random_graph(rng):
    graph, classes = Graph(), [EX[f"C{number}"] for number in range(7)]
    nodes = [*ENTITIES[:-1], BNode()]
    abroad = [URIRef(f"{site}/{n}") for site in ("https://a.test", "http://a.test", "http://b.test") for n in "12"]
    values = [
        *(Literal(value) for value in (1, -4, 2.5, True, "7", "tea", date(2020, 1, 2), date(1960, 5, 6))),
        *(Literal(datetime(2021, 1, 1, 8, tzinfo=UTC)), Literal("thé vert", "fr"), Literal("tea", "en")),
    ]
    for count, subjects, predicates, objects in [
        (9, classes, [RDFS.subClassOf], [*classes, OWL.Thing, BNode()]),
        (20, nodes, [RDF.type], [*classes, OWL.NamedIndividual]),
        (45, nodes, [EX.p, EX.q], nodes),
        (40, nodes, [EX.a, EX.b], values),
        (20, nodes, LABELS, [value for value in values if value.datatype is None]),
        (25, nodes, [*MATCHES, RDFS.seeAlso], [*abroad, *nodes[-3:]]),
        (5, abroad, [*MATCHES, RDFS.seeAlso], nodes),
    ]:
        for _ in range(count):
            graph.add((rng.choice(subjects), rng.choice(predicates), rng.choice(objects)))
    return graph


def named(classes):
    return {c for c in classes if isinstance(c, URIRef) and c not in (OWL.Thing, OWL.NamedIndividual)}


def links(graph, node):
    """The other end of each link; a link from a node to itself has two."""
    ends = [*graph.predicate_objects(node), *((p, s) for s, p in graph.subject_predicates(node))]
    return [other for predicate, other in ends if predicate != RDF.type and not isinstance(other, Literal)]


def expected(graph, entity):
    """For each query, its columns; for those with a column per value, the values."""
    out, into = list(graph.predicate_objects(entity)), list(graph.subject_predicates(entity))
    types = named(graph.objects(entity, RDF.type))
    above = [named(graph.transitive_objects(type_, RDFS.subClassOf)) for type_ in types]
    values = [value.toPython() for _, value in out if isinstance(value, Literal)]
    numbers = [value for value in values if type(value) in (int, float)]
    moments = [
        (v if isinstance(v, datetime) else datetime(v.year, v.month, v.day, tzinfo=UTC)).timestamp()
        for v in values
        if isinstance(v, date)
    ]
    labels = {value for predicate, value in out if predicate in LABELS}
    others = {o for p, o in out if p in (*MATCHES, RDFS.seeAlso)} | {s for s, p in into if p in MATCHES}
    hosts = [urlsplit(o).netloc for o in others if isinstance(o, URIRef) and not o.startswith(EX)]
    neighbours = set(links(graph, entity))
    mutual = {o for p, o in out if p != RDF.type} & {s for s, p in into if p != RDF.type}
    degrees = [len(links(graph, neighbour)) for neighbour in neighbours]

    def over(items, *functions):
        return [function(items) if items else np.nan for function in functions]

    return {
        "class_depth": [max(map(len, above), default=0)],
        "classes": set().union(*above),
        "dates": over(moments, min, max),
        "degree": [len(out), len(into)],
        "external_links": [len(hosts), len(set(hosts))],
        "labels": [len(labels), len({label.language for label in labels}), *over([*map(len, labels)], max)],
        "literals": [len(values), len(numbers), sum(isinstance(value, str) for value in values)],
        "neighbour_degree": over(degrees, statistics.mean, max),
        "neighbours": [len(neighbours), len(mutual)],
        "numbers": over(numbers, min, max, statistics.mean),
        "properties": {predicate for predicate, _ in out},
        "property_count": [len({p for p, _ in out}), len({p for _, p in into})],
        "type_count": [len(types), len(set().union(*above))],
    }


@pytest.fixture(scope="module", params=range(3))
def case(request):
    graph, store = random_graph(random.Random(request.param)), Store()
    store.put("random", graph.serialize(format="nt", encoding="utf-8"))
    return store, [expected(graph, entity) for entity in ENTITIES]


@pytest.mark.parametrize("name", [file.stem for file in FILES])
def test_query_matches_plain_python(case, name):
    store, answers = case
    columns, values = fit_query(store, name, [str(entity) for entity in ENTITIES], Hidden())
    for row, answer in zip(np.transpose(values), answers, strict=True):
        if isinstance(answer[name], set):
            assert {URIRef(c.value) for c, holds in zip(columns, row, strict=True) if holds} == answer[name]
        else:
            np.testing.assert_allclose(row, answer[name], rtol=1e-12)


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_query_is_standard_sparql_and_documented(file):
    assert prepareQuery(file.read_text(encoding="utf-8")).algebra.name == "SelectQuery"
    assert f"`{file.stem}`" in (file.parents[1] / "docs" / "queries.md").read_text(encoding="utf-8")

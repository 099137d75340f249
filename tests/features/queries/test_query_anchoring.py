"""An entity's rows are those of the unrestricted query, whatever else is in its batch."""

import random
from collections import Counter

import pyoxigraph as ox
import pytest

from semkb import sparql
from semkb.features.queries import feature_query
from semkb.features.queries.feature_query import FeatureQuery
from semkb.graph.hidden import NOTHING_HIDDEN
from semkb.graph.local import graph_of
from semkb.sparql.anchoring import anchored, is_anchored_throughout
from semkb.store import Store

EX = "http://example.org/"
NODES = [f"{EX}n{number}" for number in range(6)]


def random_graph(rng):
    store = ox.Store()
    for _ in range(18):
        subject, value = (ox.NamedNode(rng.choice(NODES)) for _ in range(2))
        store.add(ox.Quad(subject, ox.NamedNode(EX + rng.choice("pq")), value))
    return store


def random_group(rng, depth):
    def variable():
        return rng.choice(["?entity", "?entity", "$entity", "?x", "?y"])

    def triple():
        return f"{variable()} {rng.choice([':p', ':q', ':p/:q', '^:p', ':q*', '!:p'])} {variable()} ."

    def inner():
        return random_group(rng, depth - 1)

    def fresh():
        return f"?v{rng.randrange(10**9)}"

    choices = [
        triple,
        lambda: f"OPTIONAL {inner()}",
        lambda: f"MINUS {inner()}",
        lambda: f"{inner()} UNION {inner()}",
        inner,
        lambda: f"FILTER NOT EXISTS {{ {triple()} }}",
        lambda: f"FILTER(!BOUND({variable()}) || {variable()} != :n0)",
        lambda: f"VALUES {variable()} {{ :n1 :n2 UNDEF }}",
        lambda: f"{{ SELECT DISTINCT {variable()} {inner()} }}",
        lambda: f"{{ SELECT * {inner()} }}",
        lambda: f"{{ SELECT ?entity (COUNT(*) AS ?n) {inner()} GROUP BY ?entity }}",
        lambda: f"{{ SELECT ?x (COUNT(?entity) AS ?n) {inner()} GROUP BY ?x }}",
        lambda: f"{{ SELECT ?entity {inner()} ORDER BY ?entity LIMIT 3 }}",
        lambda: f"{{ SELECT (?x AS ?entity) {{ {triple().replace('entity', fresh()[1:])} }} }}",
    ]
    parts = [rng.choice(choices if depth else [triple])() for _ in range(rng.randint(1, 2))]
    if depth == 2:
        parts.insert(rng.randint(0, len(parts)), "?entity :p ?y ." if rng.random() < 0.5 else triple())
    return "{ " + " # }\n".join(parts) + " }"


def unrestricted(store, text, variable):
    return Counter(
        (row["entity"].value, str(row[variable]))
        for row in store.query(text)
        if row["entity"] is not None and row[variable] is not None
    )


def batched(store, query, variable, entities=NODES):
    kb = Store()
    kb.put("facts", store.dump(format=ox.RdfFormat.N_TRIPLES, from_graph=ox.DefaultGraph()))
    owners, terms = query.cells(graph_of(kb), entities, NOTHING_HIDDEN)[variable]
    return Counter((entities[owner], term) for owner, term in zip(owners, terms, strict=True))


@pytest.mark.parametrize("seed", range(8))
def test_random_queries_give_their_unrestricted_rows(seed, monkeypatch):
    rng = random.Random(seed)
    anchored_with_rows = 0
    for _ in range(60):
        store = random_graph(rng)
        # The closing union finds ?entity: a query that takes it as given has no unrestricted meaning.
        where = f"{{ {random_group(rng, 2)[1:-1]} {{ ?entity ?any ?z }} UNION {{}} }}"
        query = FeatureQuery(f"SELECT ?entity ?x ?n {where}", "query", {"": EX})
        monkeypatch.setattr(feature_query, "BATCH_SIZE", rng.choice([1, 4]))
        entities = rng.sample(NODES, rng.randint(1, 6))
        for variable in query.variables:
            everything = unrestricted(store, query.text, variable)
            expected = Counter({row: n for row, n in everything.items() if row[0] in entities})
            assert batched(store, query, variable, entities) == expected, query.text
            anchored_with_rows += bool(expected and anchored(query.tree) != query.tree)
    assert anchored_with_rows > 10


@pytest.mark.parametrize(
    "text",
    [
        'SELECT ?entity ?x { ?entity :p ?y BIND(CONCAT("} {", \'#\', """ " } """, STR(?y)) AS ?x) }',
        "# SELECT * { LIMIT\nselect $entity $x where{$entity:p$x.optional{$x:q$y}}",
        "SELECT ?entity ?x { ?entity :p ?x BIND(1 AS ?a) FILTER(?a<2&&?a>0) FILTER(STR(?x)<'z>') }",
        "SELECT ?entity ?x { ?x :p _:b FILTER(isIRI(?x)) _:b :q ?entity }",
        "SELECT ?entity ?x { [ :p ?entity ; :q ?x ] }",
        "SELECT ?entity (EXISTS { ?entity :q [] } AS ?x) { ?entity :p [] } ORDER BY ?entity",
        "SELECT ?entity (COUNT(*) AS ?x) { ?entity :p ?y } GROUP BY ?entity HAVING (COUNT(*) > 1)",
        "SELECT * { ?entity :p ?x } VALUES ?x { :n1 :n2 :n3 }",
        "SELECT ?entity ?x { ?x :p ?y OPTIONAL { ?y :q ?entity } }",
        "SELECT ?entity ?x { ?s :p ?x BIND(?s AS ?entity) }",
        "SELECT (?s AS ?entity) ?x { ?s :p ?x }",
        "SELECT ?entity (COUNT(*) AS ?x) { ?s :p ?y } GROUP BY (IRI(STR(?s)) AS ?entity)",
        "SELECT ?entity ?x { ?entity :p ?y LATERAL { SELECT ?y ?x { ?y :q ?x } ORDER BY ?x LIMIT 1 } }",
        f"BASE <{EX}> PREFIX limit: <> SELECT ?entity ?x {{ ?entity <p>|limit:q ?x }}",
    ],
)
def test_queries_as_people_write_them(text, monkeypatch):
    monkeypatch.setattr(feature_query, "BATCH_SIZE", 2)
    store, query = random_graph(random.Random(1)), FeatureQuery(text, "query", {"": EX})
    expected = unrestricted(store, query.text, "x")
    assert expected
    assert batched(store, query, "x") == expected


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("?entity :p ?x OPTIONAL { ?entity :q ?y }", 1),
        ("{ ?entity :p ?x } UNION { ?x :q ?entity }", 2),
        ("?entity :p ?x MINUS { ?entity :q ?y }", 2),
        ("?entity :p ?y OPTIONAL { SELECT ?entity (COUNT(*) AS ?x) { ?entity :q [] } GROUP BY ?entity }", 2),
    ],
)
def test_the_batch_reaches_each_part_that_runs_by_itself(where, expected):
    query = anchored(FeatureQuery(f"SELECT ?entity ?x {{ {where} }}", "query", {"": EX}).tree)
    assert len(list(sparql.find(query, sparql.Hole))) == expected
    assert is_anchored_throughout(query)

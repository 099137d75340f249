"""Oxigraph is the oracle: a query that was read and printed again must give the same answer."""

import random
from collections import Counter

import pyoxigraph as ox
import pytest

from semkb import InputError, sparql
from semkb.resources import shipped
from semkb.sparql.portable import for_virtuoso
from semkb.vocabulary import PREFIXES

DECLARED = PREFIXES | {"": "http://example.org/"}
FACTS = r"""
@prefix : <http://example.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:a :p :b, :c ; :n 1, -2, 2.5, 1e3 ; rdfs:label "A \"x\" \\u0041\n"@en ; a :K ; :list (:b 2) .
:b :p :c ; :n 3 ; :q [ :n 7 ] ; :ok true . :c :p :a ; :a.b :d . :K rdfs:subClassOf :L .
:a :said :b ~ :claim {| :sure 0.5 |} .
"""
QUERIES = [
    "SELECT * { ?s :p ?o ; :n ?n, ?m ;; . FILTER(?n<?m&&?m>0) }",
    "select distinct $s{$s a/rdfs:subClassOf* :L}",
    "SELECT ?s ?o { ?s ^:p/(:p|:q)+/!(^:p|a)? ?o }",
    "SELECT ?s { ?s :q [ :n 7 ] . [] :list (?s 2) . _:x :p ?s . _:x :n -2 }",
    "SELECT ?o { :c :a.b ?o. OPTIONAL { ?o :p ?x } MINUS { ?o :ok true } }",
    "SELECT ?s (COUNT(*) AS ?k) (SUM(DISTINCT ?n) AS ?t) { ?s :n ?n } GROUP BY ?s HAVING (COUNT(?n) > 1) (true)",
    "SELECT ?g (GROUP_CONCAT(STR(?n); separator='|') AS ?all) { :b :n ?n } GROUP BY (?n > 1 AS ?g)",
    "SELECT ?n { { SELECT ?n { ?s :n ?n } ORDER BY DESC(ABS(?n)) (-?n) OFFSET 1 LIMIT2 } }",
    "SELECT * { { ?s :ok ?v } UNION { ?s :q/:n ?v } UNION {} FILTER NOT EXISTS { ?s :p :a } }",
    "SELECT * { VALUES (?s ?n) { (:a -2) (:b UNDEF) } ?s :n ?n FILTER(?n NOT IN (1, +4) || !BOUND(?x)) }",
    "SELECT ?s { ?s :p ?o } VALUES ?o { :c }",
    "SELECT * { ?s :p ?o LATERAL { SELECT ?o (MAX(?n) AS ?m) { ?o :n ?n } GROUP BY ?o } }",
    r'''SELECT ?s { ?s rdfs:label """A "x" \\u0041\n"""@en # SERVICE { a comment
    FILTER regex(STR(?s), '\u0061$') BIND(xsd:double("1"^^xsd:int) AS ?one) }''',
    "BASE <http://example.org/x/y> PREFIX e: <../> SELECT ?o (IRI('z') AS ?z) { e:b <../p> ?o }",
    "SELECT ?r ?v { ?s :said ?o ~ ?r {| :sure ?v |} . << ?s :said ?o >> :sure ?v . ?r ?p <<( :a :said ?o )>> }",
    "SELECT * { GRAPH ?g { ?s ?p ?o } }",
    "SELECT (" + "(" * 190 + "1" + " + 1)" * 190 + " AS ?deep) " + "{" * 190 + "}" * 190,
    *(file.read_text(encoding="utf-8") for file in sorted(shipped("queries").glob("*.rq"))),
]


@pytest.fixture(scope="module")
def facts():
    store = ox.Store()
    store.load(FACTS, ox.RdfFormat.TURTLE)
    return store


def answer(facts, text, **options):
    rows = facts.query(text, **options)
    return Counter(tuple(sorted((name.value, str(row[name])) for name in rows.variables)) for row in rows)


@pytest.mark.parametrize("text", QUERIES, ids=range(len(QUERIES)))
def test_a_query_means_the_same_when_printed_again(facts, text):
    tree, expected = sparql.parse_query(text, DECLARED), answer(facts, text, prefixes=DECLARED)
    assert answer(facts, sparql.text(tree)) == answer(facts, sparql.document(tree)) == expected


def random_expression(rng, depth):
    if not depth or rng.random() < 0.2:
        return rng.choice(["1", "2", "-3", "0.5", "true", "?unbound"])
    left, right = (random_expression(rng, depth - 1) for _ in range(2))
    forms = [
        "{} + {}",
        "{} - {}",
        "{} * {}",
        "{} / {}",
        "({} < {})",
        "{} && {}",
        "{} || {}",
        "-({}) * {}",
        "({}) -({})",
    ]
    return rng.choice([*forms, "IF(!({}), {}, 4)", "({} IN (1, {}))"]).format(left, right)


def test_brackets_are_printed_where_the_precedence_needs_them(facts):
    rng, n_valid = random.Random(0), 0
    for _ in range(400):
        text = f"SELECT ({random_expression(rng, 3)} AS ?x) {{}}"
        try:
            expected = answer(facts, text)
        except SyntaxError:  # comparisons do not chain
            continue
        assert answer(facts, sparql.text(sparql.parse_query(text, {}))) == expected, text
        n_valid += 1
    assert n_valid > 250


@pytest.mark.parametrize("text", ["?x } SERVICE <urn:a> {", "<urn:a> . ?s ?p <urn:b>", '"a" . "b"', "a", '"a"^^<b c>'])
def test_a_hole_takes_no_syntax(text):
    with pytest.raises(ValueError):
        sparql.patterns("?s ?p $value", value=text)


def test_any_text_stays_text(facts):
    for text in ['" } SERVICE <urn:a> { "', "\\u0022\n\r#", "'" * 3, "$value"]:
        query = sparql.query("SELECT ($value AS ?x) {}", value=sparql.Literal(text))
        assert next(sparql.run(facts, query))[0].value == next(facts.query(sparql.document(query)))[0].value == text


def test_no_tree_holds_a_service():
    with pytest.raises(InputError, match="SERVICE"):
        sparql.parse_patterns("SERVICE <urn:a> { ?s ?p ?o }")


def test_the_kinds_of_a_class_are_looked_up_from_that_class():
    member = sparql.patterns("?x rdf:type/rdfs:subClassOf* $kind", kind=sparql.Iri("http://example.org/Drug"))
    written = sparql.Group(for_virtuoso(member, "f"))
    (walk,) = (each for each in sparql.find(written, sparql.Triple) if isinstance(each.predicate, sparql.PathOperation))
    assert walk.object == sparql.Iri("http://example.org/Drug")

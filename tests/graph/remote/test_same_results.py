"""Whatever is asked of an endpoint, or of a combination, equals what a local store with the same facts gives."""

import random
import warnings

import numpy as np
import pandas as pd
import pytest
from graphs import ENTITIES, EVERYTHING, EX, LABELS, PEOPLE, pets, random_graph
from pandas.testing import assert_frame_equal

from semkb import (
    Endpoint,
    EntityLinker,
    FeatureMiner,
    InputError,
    KnowledgeBase,
    SemanticClassifier,
    SemkbWarning,
    SPARQLFeatures,
    combine,
    load_model,
    parse_rules,
)
from semkb.estimators.graph_labels import population
from semkb.resources import shipped

QUERIES = [
    "SELECT ?entity ?v { ?entity :link/:size ?v }",
    "SELECT ?entity (COUNT(?x) AS ?v) { ?x :link ?entity OPTIONAL {?x :size ?s} FILTER(!BOUND(?s)) } GROUP BY ?entity",
    "SELECT ?entity ?v { ?entity :link ?x MINUS { ?x a :C1 } ?x (:other|^:within)+ ?y . ?y :size ?v }",
    "SELECT ?entity (EXISTS { ?entity :within*/a/rdfs:subClassOf* :C2 } AS ?v) {}",
    "SELECT ?entity ?v { { ?x :size ?v OPTIONAL { ?x :link ?entity } } ?entity :link [] }",
    "SELECT ?entity ?v { ?entity :link ?x { SELECT ?x (MAX(?s) AS ?v) { ?x :other [ :size ?s ] } GROUP BY ?x } }",
    "SELECT ?entity ?v { ?entity :size ?s { SELECT (AVG(?t) AS ?all) { [] :size ?t } } BIND(?s - ?all AS ?v) }",
    "SELECT ?entity ?v { { ?entity :link ?x } UNION { ?entity :other ?y } ?x :fine ?v }",
    "SELECT ?entity (COUNT(?y) AS ?v) { ?entity !(:link|^:other) ?y FILTER NOT EXISTS { ?y a [] } } GROUP BY ?entity",
    "SELECT ?entity ?v ?w { OPTIONAL { ?entity :when ?v } OPTIONAL { ?entity :note ?w } }",
    "SELECT ?entity (COUNT(?y) AS ?v) { ?entity :nothing? ?y } GROUP BY ?entity",
]


def assert_mined_alike(remote, kb):
    mine, theirs = FeatureMiner(kb, **EVERYTHING), FeatureMiner(remote, **EVERYTHING)
    expected = mine.fit_transform(ENTITIES, LABELS)
    assert expected.shape[1] > 100
    assert_frame_equal(theirs.fit_transform(ENTITIES, LABELS), expected)
    assert str(theirs.summary_) == str(mine.summary_)
    remote.refresh()
    assert_frame_equal(theirs.transform(ENTITIES[3:6]), expected.iloc[3:6])


def assert_queried_alike(remote, kb, queries, entities=ENTITIES[:5], **options):
    for query in queries:
        with warnings.catch_warnings(action="ignore", category=SemkbWarning):
            found, expected = (SPARQLFeatures(each, query, **options).fit_transform(entities) for each in (remote, kb))
        assert_frame_equal(found, expected, obj=query)


@pytest.mark.parametrize("seed", range(2))
def test_mining_and_feature_queries(kb_of, endpoint_of, seed):
    kb = kb_of(random_graph(seed))
    assert_mined_alike(endpoint := endpoint_of(kb), kb)
    assert_queried_alike(endpoint, kb, QUERIES)


@pytest.mark.parametrize("seed", range(3))
def test_facts_spread_over_a_store_and_two_endpoints_count_once(kb_of, oxigraph, seed):
    lines, pick = random_graph(seed, blank_nodes=False).split("\n"), random.Random(seed)
    homes = [pick.sample(range(3), pick.choice([1, 1, 2])) for _ in lines]
    local, *others = (kb_of("\n".join(x for x, h in zip(lines, homes, strict=True) if n in h)) for n in range(3))
    remote, kb = combine(local, *(Endpoint(*oxigraph(each.triples())) for each in others)), kb_of("\n".join(lines))
    assert_mined_alike(remote, kb)
    assert_queried_alike(remote, kb, QUERIES)
    joined = "SELECT ?x (COUNT(*) AS ?n) { ?x :link/:other ?y } GROUP BY ?x ORDER BY ?x"
    assert_frame_equal(remote.query(joined), kb.query(joined))
    each = remote.query_each("SELECT ?x ?y { VALUES ?x { $VALUES } ?x :link ?y }", [":e1", f"<{EX}e2>"])
    expected = kb.query("SELECT ?x ?y { VALUES ?x { :e1 :e2 } ?x :link ?y }")
    assert sorted(each.to_numpy().tolist()) == sorted(expected.to_numpy().tolist())


@pytest.mark.parametrize("seed", range(2))
def test_same_as_and_equivalent_properties_are_merged(kb_of, endpoint_of, seed):
    links = """:e1 owl:sameAs :n1, :alias . :a2 owl:sameAs :e2 . :n3 owl:sameAs :n4 . :n5 owl:sameAs :n4 .
        :C1 owl:sameAs :C4 . :alias rdfs:label "Alias" ; :size 8 . :other owl:equivalentProperty :link, :unused ."""
    kb = kb_of(random_graph(seed) + links)
    assert_mined_alike(combine(kb_of(links), endpoint_of(kb_of(random_graph(seed)))), kb)


def test_a_copy_of_the_label_under_another_iri_is_hidden(kb_of, endpoint_of):
    kb = kb_of(pets() + "".join(f":q{n} owl:sameAs :p{n} ; :grade {n % 2} ." for n in range(30)))
    found, expected = (SemanticClassifier(each, "tree", target="habit").fit() for each in (endpoint_of(kb), kb))
    assert EX + "grade" in found.hidden_
    assert (found.hidden_, str(found)) == (expected.hidden_, str(expected))


def test_linking(kb_of, endpoint_of):
    names = [f"Person {chr(97 + n % 26)}{n}" for n in range(30)]
    graph = pets() + "".join(f':p{n} rdfs:label "{name}" .' for n, name in enumerate(names))
    kb, homonym = kb_of(graph), f':pet0 rdfs:label "{names[0]}" .'
    expected = EntityLinker(kb_of(graph + homonym), lookup="query").link(names)
    assert expected["iri"].tolist() == PEOPLE
    for remote in (endpoint_of(kb_of(graph + homonym)), combine(kb_of(homonym), endpoint_of(kb))):
        assert_frame_equal(EntityLinker(remote).link(names), expected)
    EntityLinker(remote).store(expected, "people")
    assert EntityLinker(remote, links="people").link(names)["iri"].tolist() == PEOPLE
    pruned = [FeatureMiner(each, concept=":Dog").fit_transform(PEOPLE, [0, 1] * 15) for each in (endpoint_of(kb), kb)]
    assert_frame_equal(*pruned)


def test_shipped_queries_cannot_see_the_target(kb_of, endpoint_of):
    kb = kb_of(pets())
    names = sorted(path.stem for path in shipped("queries").glob("*.rq"))
    assert_queried_alike(endpoint_of(kb), kb, names, PEOPLE[:6], target="habit")


@pytest.mark.parametrize(("target", "entities"), [("way of life", None), (":Walker", PEOPLE)])
def test_labels_leak_rules_and_saved_models(kb_of, endpoint_of, tmp_path, target, entities):
    kb = kb_of(pets())
    endpoint = endpoint_of(kb)
    found, expected = (SemanticClassifier(each, "tree", target=target).fit(entities) for each in (endpoint, kb))
    assert {f"{EX}{name}" for name in ("habit", "habitOf", "code", "Outdoor")} <= found.hidden_.keys()
    assert (found.hidden_, str(found)) == (expected.hidden_, str(expected))
    expected.save(tmp_path / "model.semkb")
    with pytest.warns(SemkbWarning, match="does not know 2 of"):
        predicted = load_model(tmp_path / "model.semkb", endpoint).predict([*PEOPLE, EX + "nobody", "> } #"])
    assert predicted[:-2].tolist() == expected.predict(PEOPLE).tolist()
    assert population(endpoint, "Dog") == population(kb, "Dog")
    with pytest.raises(InputError, match="Did you mean 'weight'"):
        FeatureMiner(endpoint, exclude="wieght").fit(PEOPLE)


def test_local_rules_read_remote_facts(kb_of, endpoint_of, tmp_path):
    rules = parse_rules("""
        Person(?x) ^ owns(?x, ?y) ^ Dog(?y) ^ weight(?y, ?w) ^ swrlb:greaterThan(?w, 2) -> Strong(?x)
        knows(?x, ?y) ^ age(?x, ?a) ^ age(?y, ?b) ^ swrlb:greaterThan(?a, ?b) -> Elder(?x)
        Strong(?y) ^ knows(?x, ?y) -> Safe(?x)""")
    kb = kb_of(pets())
    expected = rules.evaluate(PEOPLE, kb).truth
    assert (expected.nunique() == 2).all() and expected.shape[1] == 3
    for remote in (endpoint_of(kb), combine(kb_of(":a :b :c ."), endpoint_of(kb))):
        assert_frame_equal(rules.evaluate(PEOPLE, remote).truth, expected)
    (tmp_path / "a.swrl").write_text("owns(?x, ?y) ^ Dog(?y) ^ weight(?y, ?w) ^ swrlb:greaterThan(?w, 2) -> Strong(?x)")
    remote.load(tmp_path / "a.swrl")
    assert remote.rules().evaluate(PEOPLE).truth["Strong"].equals(expected["Strong"])
    derived = parse_rules("knows(?x, ?y) ^ knows(?y, ?z) -> knows(?x, ?z)\nknows(?x, ?x) -> Known(?x)")
    with pytest.raises(InputError, match="cannot be done on an endpoint"):
        derived.evaluate(PEOPLE, remote)


def test_training_with_the_rules_of_the_local_store(kb_of, endpoint_of, tmp_path):
    (tmp_path / "dogs.swrl").write_text("owns(?x, ?y) ^ Dog(?y) -> habit(?x, walks)")
    kb, local = kb_of(pets()), KnowledgeBase()
    remote = combine(local, endpoint_of(kb))
    for each in (kb, local):
        each.load(tmp_path / "dogs.swrl")
    found, expected = (SemanticClassifier(each, "rules", target="habit", max_depth=0).fit() for each in (remote, kb))
    assert str(found) == str(expected)
    assert found.predict(PEOPLE[:2]).tolist() == [EX + "walks", EX + "sits"]


def test_queries_give_typed_frames_past_the_row_cap(kb_of, endpoint_of):
    kb = kb_of(pets() + ' :p1 :fine true ; :when "2020-03-01"^^xsd:date ; :note "a\\tb"@en .')
    endpoint = endpoint_of(kb)
    for query in ("SELECT ?s ?p ?o { ?s ?p ?o FILTER(isIRI(?s) && isIRI(?o)) }", "SELECT ?a { [] :weight|:age ?a }"):
        found, expected = (each.query(query) for each in (endpoint, kb))
        assert sorted(found.to_numpy().tolist()) == sorted(expected.to_numpy().tolist())
    one = "SELECT ?f ?w ?n ?none { :p1 :fine ?f ; :when ?w ; :note ?n OPTIONAL { :p1 :none ?none } }"
    assert_frame_equal(endpoint.query(one), kb.query(one))
    assert (endpoint.query("ASK { :p1 :fine ?x }"), endpoint.query("ASK { :p2 :fine ?x }")) == (True, False)
    assert len(endpoint) == len(kb)


def test_changes_go_to_the_local_store(kb_of, oxigraph):
    local = KnowledgeBase()
    remote = combine(local, Endpoint(*oxigraph(kb_of(pets()).triples())))
    weights = SPARQLFeatures(remote, f"SELECT ?entity ?w {{ ?entity <{EX}owns>/<{EX}weight> ?w }}", aggregate="sum")
    assert weights.fit_transform(PEOPLE[:1])["w"].tolist() == [1]
    remote.put("more", f"<{EX}p0> <{EX}owns> <{EX}pet4> .\n".encode())
    remote.add_dataset(pd.DataFrame({"a": np.arange(2)}), name="table")
    assert (weights.transform(PEOPLE[:1])["w"].tolist(), local.datasets()) == ([6], ["table"])


def test_a_small_endpoint_links_as_a_local_store_and_a_large_one_by_guesses(endpoint_of, kb_of, monkeypatch):
    towns = "".join(f':t{n} a :Town ; rdfs:label "Town {n}"@en .' for n in range(90))
    kb = kb_of(towns + ':a a :Town ; :name "São José" . :b a :Town ; rdfs:label "Zürich" . :No_Name a :Town .')
    names = ["town 7", "Sao Jose", "zurich", "no name", "Twon 88"]
    expected = EntityLinker(kb).link(names)
    assert expected["iri"].notna().all()
    assert_frame_equal(EntityLinker(endpoint_of(kb)).link(names), expected)
    monkeypatch.setattr("semkb.linking.catalog._MOST_FACTS_INDEXED", len(kb) - 1)
    guessed = EntityLinker(endpoint_of(kb)).link(names)["iri"]
    assert guessed.dropna().to_dict() == expected["iri"][[0, 2, 4]].to_dict()

"""What is fetched, and what never is."""

import json
import random
import re
from contextlib import suppress

import numpy as np
import pytest
from graphs import ENTITIES, EVERYTHING, EX, LABELS, PEOPLE, pets, random_graph
from pandas.testing import assert_frame_equal

from semkb import (
    Endpoint,
    EndpointError,
    FeatureMiner,
    InputError,
    KnowledgeBase,
    SemanticClassifier,
    SPARQLFeatures,
    combine,
)
from semkb.errors import HubError
from semkb.estimators.graph_labels import population
from semkb.features.paths.feature import path_values
from semkb.graph.local import graph_of

HUB = "".join(f":fan{n} :admires :pet1 . :fan{n} :size {n} ." for n in range(60))
SHARED = "".join(f":fan{n} :admires :pet{n * 2} ." for n in range(8)) + ":fan1 :admires :pet2, :pet4 ."
SHARED += "".join(f":fan{n} :admires :pet{n} . :fan{n + 1} :admires :pet{n} ." for n in range(3, 17, 2))
WALKS = [n % 2 for n in range(30)]
LEAKS = ["habit", "code", "Walker", "Outdoor"]


def test_prediction_fetches_only_what_the_model_uses(kb_of, proxied):
    kb = kb_of(pets())
    model = SemanticClassifier(kb, "tree", exclude=LEAKS).fit(PEOPLE, WALKS)
    proxy, model.kb = proxied(kb)
    assert model.predict(PEOPLE[:2]).tolist() == [0, 1]
    terms = set(re.findall(rf"{EX}(\w+)", b"".join(proxy.sent).decode()))
    assert terms == {"p0", "p1", "owns", "pet0", "pet1", "Dog", "Cat", "Pet"}


def test_a_pruned_step_is_counted_but_not_fetched(kb_of, proxied):
    proxy, endpoint = proxied(kb_of(pets() + ":pet1 :chip :rare ."))
    FeatureMiner(endpoint, exclude=LEAKS).fit(PEOPLE, WALKS)
    sent = b"".join(proxy.sent).decode()
    assert f"{EX}chip" in sent and f"{EX}rare" not in sent
    assert endpoint.requests < 120


def test_mining_drops_a_step_from_a_hub_and_says_so(kb_of, proxied):
    proxy, endpoint = proxied(kb_of(pets() + HUB + SHARED), max_degree=50)
    miner = FeatureMiner(endpoint, exclude=LEAKS).fit(PEOPLE, WALKS)
    assert "owns / inverse admires" in miner.summary_.too_large
    assert b"/fan" not in b"".join(proxy.sent)


def test_a_hub_that_cannot_be_counted_in_time_is_still_a_hub(kb_of, proxied):
    def fault(exchange):
        if "COUNT" in exchange.query and "?o ?p ?n" in exchange.query and f"<{EX}pet1>" in exchange.query:
            exchange.reply(b"timeout", 500)

    _, endpoint = proxied(kb_of(pets() + HUB + SHARED), fault, max_degree=50)
    assert "owns / inverse admires" in FeatureMiner(endpoint, exclude=LEAKS).fit(PEOPLE, WALKS).summary_.too_large


def test_the_server_computes_a_fitted_feature_through_a_hub(kb_of, endpoint_of):
    kb = kb_of(pets() + HUB + SHARED)
    miner = FeatureMiner(kb, exclude=LEAKS, **EVERYTHING).fit(PEOPLE, WALKS)
    miner.features_ = [feature for feature in miner.features_ if "admires" in feature.name]
    assert {feature.kind for feature in miner.features_} == {"boolean", "count", "number"}
    expected = miner.transform(PEOPLE)
    miner.kb = endpoint_of(kb, max_degree=50)
    assert_frame_equal(miner.transform(PEOPLE), expected)
    assert graph_of(miner.kb).facts.size < 400

    query = "SELECT ?entity (COUNT(*) AS ?n) { ?entity :owns ?pet . ?fan ?p ?pet } GROUP BY ?entity"
    found, expected = (SPARQLFeatures(each, query, keep="age").fit_transform(PEOPLE) for each in (miner.kb, kb))
    assert_frame_equal(found, expected)
    with pytest.raises(EndpointError, match=r"admires> to <\S+pet1> has over 50 facts"):
        SPARQLFeatures(miner.kb, query, target="habit").fit(PEOPLE)


def test_a_server_never_computes_a_wrong_value(kb_of, endpoint_of):
    kb = kb_of(random_graph(0))
    miner = FeatureMiner(kb, **EVERYTHING).fit(ENTITIES, LABELS)
    features, remote = random.Random(0).sample(miner.features_, 60), graph_of(endpoint_of(kb, max_degree=1))
    computed = 0
    for feature, expected in zip(features, path_values(graph_of(kb), ENTITIES, features), strict=True):
        with suppress(HubError):
            np.testing.assert_allclose(path_values(remote, ENTITIES, [feature])[0], expected, err_msg=feature.name)
            computed += 1
    assert computed == len(features) if remote.only_server.is_standard else 0 < computed < len(features)


def test_blank_nodes_that_are_relabelled_in_each_answer(kb_of, proxied):
    def relabel(exchange):
        labels = {}
        exchange.reply(
            re.sub(
                rb'("bnode","value":)("\w+")',
                lambda found: b'%s"b%d"' % (found[1], labels.setdefault(found[2], len(labels))),
                exchange.real(),
            )
        )

    kb = kb_of(random_graph(0))
    proxy, endpoint = proxied(kb, relabel)
    found, expected = (FeatureMiner(each, **EVERYTHING).fit_transform(ENTITIES, LABELS) for each in (endpoint, kb))
    assert b'"bnode","value":' in b"".join(proxy.sent)
    assert_frame_equal(found, expected)


def test_blank_nodes_can_be_left_out(kb_of, endpoint_of):
    graph = random_graph(1)
    endpoint = endpoint_of(kb_of(graph), blank_nodes=False)
    kb = kb_of("\n".join(line for line in graph.split("\n") if "_:" not in line))
    found, expected = (FeatureMiner(each, **EVERYTHING).fit_transform(ENTITIES, LABELS) for each in (endpoint, kb))
    assert_frame_equal(found, expected)


def test_the_wikidata_preset_on_a_local_server(kb_of, oxigraph):
    lines = [
        "@prefix wd: <http://www.wikidata.org/entity/> . @prefix wdt: <http://www.wikidata.org/prop/direct/> .",
        'wd:P1 <http://wikiba.se/ontology#directClaim> wdt:P1 ; rdfs:label "pet"@en, "Haustier"@de .',
        'wd:P2 <http://wikiba.se/ontology#directClaim> wdt:P2 ; rdfs:label "habit"@en .',
        'wd:Q900 rdfs:label "dog"@en . wd:Q901 wdt:P279 wd:Q900 . wd:Q902 wdt:P279 wd:Q900 .',
    ]
    for n in range(20):
        lines += [
            f"wd:Q{n} wdt:P2 {n % 2} ; wdt:P1 wd:Q{100 + n} ; <http://www.wikidata.org/prop/P3> {n % 2 + n % 4} ."
        ]
        lines += [f"wd:Q{100 + n} wdt:P31 wd:Q{901 + n % 4 // 2 if n % 2 else 800 + n} ."]
    url, graph = oxigraph(kb_of("\n".join(lines)).triples())
    wikidata = Endpoint.wikidata("me@example.org", url=url, graph=graph, rate=None, cache=None)
    model = SemanticClassifier(wikidata, "tree", target="habit").fit()
    assert [feature.name for feature in model.features_] == ["pet some dog"]
    assert model.predict(["wd:Q0", "wd:Q1"]).tolist() == [0, 1]
    assert "P3>" not in "".join(
        f.sparql
        for f in FeatureMiner(wikidata, **EVERYTHING).fit(["wd:Q0", "wd:Q1", "wd:Q2", "wd:Q3"], [0, 1, 0, 1]).features_
    )
    kinds = SPARQLFeatures(wikidata, "SELECT ?entity ?kind { ?entity wdt:P1/wdt:P31 ?kind }").fit_transform(["wd:Q1"])
    assert kinds["kind"].tolist() == ["http://www.wikidata.org/entity/Q901"]
    assert len(population(wikidata, "dog")) == 10
    with pytest.raises(InputError, match="e-mail"):
        Endpoint.wikidata("", url=url)


def test_the_dbpedia_preset_on_a_local_server(kb_of, virtuoso):
    lines = ["@prefix dbo: <http://dbpedia.org/ontology/> . @prefix dbr: <http://dbpedia.org/resource/> ."]
    for n in range(20):
        lines += [f"dbr:C{n} dbo:rating {n % 2} ; dbo:wikiPageLength {n % 2 * 99 + n} ; dbo:area {n % 2 * 50 + n} ."]
    url, graph = virtuoso(kb_of("\n".join(lines)).triples())
    dbpedia = Endpoint.dbpedia(url=url, graph=graph, rate=None, cache=None)
    miner = FeatureMiner(dbpedia, target="rating").fit([f"dbr:C{n}" for n in range(20)], WALKS[:20])
    assert [feature.name for feature in miner.features_] == ["area"]


def test_only_named_hosts_are_dereferenced(proxy):
    other = proxy(None, lambda exchange: exchange.reply(status=404))

    def documents(exchange):
        if exchange.path.startswith("/id/"):
            exchange.reply(status=303, headers={"Location": exchange.path.replace("id", "doc")})
        elif exchange.path == "/away":
            exchange.reply(status=302, headers={"Location": other.url})
        elif exchange.path == "/page":
            exchange.reply(b"<html></html>", headers={"Content-Type": "text/html"})
        elif (n := int(exchange.path[5:])) > 9:
            exchange.reply(status=404)
        else:
            text = f"</id/{n}> <urn:has> [ <urn:size> {n} ] ; <urn:see> <{other.url}> ."
            text += "</id/0> <urn:has> [ <urn:size> 99 ] ."
            exchange.reply(text.encode() if n else b"</id/0> a </id/10> .", headers={"Content-Type": "text/turtle"})

    host = proxy(None, documents)
    linked = combine(KnowledgeBase(), dereference=host.host)
    iris = [f"http://{host.host}/id/{n}" for n in range(10)]
    table = FeatureMiner(linked).fit_transform(iris, [n > 4 for n in range(10)])
    assert table["has / size"].fillna(0).tolist() == list(range(10))
    hiding = FeatureMiner(combine(dereference=host.host), exclude="urn:size").fit(iris, [n > 4 for n in range(10)])
    assert "has / size" not in hiding.get_feature_names_out()
    for path, message in (("away", "which you did not name"), ("page", "text/html, not RDF")):
        with pytest.raises(EndpointError, match=message):
            FeatureMiner(linked).fit([f"http://{host.host}/{path}"])
    assert not other.seen


def test_odd_terms_in_an_answer_stay_data(proxy):
    cells = [{"type": "uri", "value": "urn:a b> } #"}, {"type": "typed-literal", "value": 'x\n"', "datatype": "urn:t"}]
    body = {"head": {"vars": ["x"]}, "results": {"bindings": [{"x": cell} for cell in cells]}}
    server = proxy(None, lambda exchange: exchange.reply(json.dumps(body).encode()))
    with pytest.warns(UserWarning, match="percent-encoded"):
        found = Endpoint(server.url, max_rows=100).query("SELECT ?x {}")
    assert found["x"].tolist() == ["urn:a%20b%3E%20%7D%20#", 'x\n"']

"""URLs as sources on the command line."""

import json

from graphs import EX, pets


def test_train_predict_query_and_rules(semkb, kb_of, oxigraph, tmp_path):
    lines = pets().split("\n")
    url, graph = oxigraph(kb_of("\n".join(lines[3:])).triples())
    kb_of("\n".join(lines[:3])).export(tmp_path / "ontology.ttl")
    kb_of(pets()).export(tmp_path / "all.ttl")
    semkb("load", "my.kb", "ontology.ttl")
    remote, task = ("my.kb", url, "--graph", graph), ("--target", "way of life", "--learner", "tree", "--folds", "2")
    report = semkb("train", *remote, *task, "--cache", "answers", "-o", "model.semkb").out
    assert report == semkb("train", "all.ttl", *task).out and "100.0%" in report
    assert any((tmp_path / "answers").iterdir())
    predictions = semkb("predict", "model.semkb", *remote, "--entities", "Person").out
    assert predictions == semkb("predict", "model.semkb", "all.ttl", "--entities", "Person").out
    assert "is a Walker" in semkb("mine", *remote, "--target", ":habit", "--describe").out

    alone = (url, "--graph", graph, "--remote", f"ex:={EX}", "--remote", "timeout=30")
    assert json.loads(semkb("query", *alone, "SELECT ?n { ex:p0 ex:age ?n }", "--json").out) == [{"n": 20}]
    (tmp_path / "dogs.swrl").write_text("owns(?x, ?y) ^ Dog(?y) -> habit(?x, walks)")
    audits = [semkb("rules", "dogs.swrl", *each, "--target", "habit").out for each in (remote, ["all.ttl"])]
    assert audits[0] == audits[1]


def test_mistakes(semkb, proxy, tmp_path):
    server = proxy(
        None, lambda exchange: exchange.reply(b"<html>Welcome</html>", headers={"Content-Type": "text/html"})
    )
    (tmp_path / "empty.ttl").write_text("<urn:a> <urn:b> <urn:c> .")
    assert "no source is a URL" in semkb("query", "empty.ttl", "ASK {}", "--graph", "urn:g", status=1).err
    assert "semkb query URL" in semkb("info", server.url, status=1).err
    assert "give a number" in semkb("query", server.url, "ASK {}", "--remote", "rate=fast", status=1).err
    assert "text/html, not SPARQL results" in semkb("query", server.url, "ASK {}", status=1).err


def test_training_from_names(semkb, kb_of, oxigraph, tmp_path):
    kb = kb_of(pets() + "".join(f':p{n} rdfs:label "Person {n}" .' for n in range(30)))
    kb.export(tmp_path / "all.ttl")
    (tmp_path / "people.csv").write_text("who,label\n" + "".join(f"Person {n},{'ab'[n % 2]}\n" for n in range(30)))
    url, graph = oxigraph(kb.triples())
    task = ("--table", "people.csv", "--link", "who", "--target", "label", "--no-rules", "--folds", "2")
    report = semkb("train", url, "--graph", graph, *task).out
    assert report == semkb("train", "all.ttl", *task).out and "100.0%" in report
    (tmp_path / "dogs.swrl").write_text("owns(?x, ?y) ^ Dog(?y) -> a(?x)")
    audit = json.loads(semkb("rules", "dogs.swrl", url, "--graph", graph, *task[:6], "--json").out)
    assert audit["rows"] == 30 and not audit["never_fire"] and not audit["contradictions"]
    assert f"{EX}p29" in semkb("link", url, "--graph", graph, "--table", "people.csv", "--link", "who").out

"""Saves a synthetic store with every kind of record, and models with every saved type, with their answers.

Usage, once for each new format: python tests/formats/freeze_all_types.py tests/formats/format-2-all-types.zip
"""

import json
import warnings

import numpy as np
import pandas as pd
import rdflib
from freeze import archive

from semkb import (
    EASVMClassifier,
    EntityLinker,
    KnowledgeBase,
    Relation,
    SemanticClassifier,
    SemkbWarning,
    load_model,
    parse_rules,
    read_rules,
    store_relations,
)
from semkb.editor.edits import read_history
from semkb.editor.workspace import Task, Workspace
from semkb.estimators.examples import with_labels
from semkb.selection.relations import stored_relations

EX = "http://example.org/zoo#"
ANIMALS = [f"{EX}animal{number}" for number in range(60)]
PREFIXES = f"""
@prefix : <{EX}> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
"""
ONTOLOGY = """
:Meat rdfs:subClassOf :Food . :Fish rdfs:subClassOf :Meat . :Hay rdfs:subClassOf :Food .
:Feast owl:equivalentClass [ owl:intersectionOf ( :Meat [ a owl:Restriction ; owl:onProperty :kilos ;
    owl:someValuesFrom [ a rdfs:Datatype ; owl:onDatatype xsd:integer ;
        owl:withRestrictions ( [ xsd:minInclusive 5 ] ) ] ] ) ] .
:eats owl:equivalentProperty :feedsOn .
"""
STORED_RULES = f"""@prefix : <{EX}> .
feasting: (:eats some :Feast)(?a) -> :temper(?a, :Wild)
light: :weight(?a, ?w) ^ swrlb:lessThan(?w, 20) -> :temper(?a, :Tame)
northern: :home(?a, :north) -> :temper(?a, :Wild)
"""
GRAPH_RULES = f"""@prefix : <{EX}> .
:Meat(?f) ^ :kilos(?f, ?k) ^ swrlb:greaterThanOrEqual(?k, 5) -> :Feast(?f)
(:eats some :Feast)(?a) -> :temper(?a, :Wild)
(:eats only :Hay)(?a) -> :temper(?a, :Tame)
(:eats some (:Meat and :kilos min 1 and not :Fish))(?a) -> :temper(?a, :Wild)
:weight(?a, ?w) ^ :height(?a, ?h) ^ swrlb:divide(?r, ?w, ?h) -> :stoutness(?a, ?r)
:stoutness(?a, ?r) ^ swrlb:greaterThan(?r, 1.5) -> :temper(?a, :Wild)
:born(?a, ?d) ^ swrlb:date(?d, ?y, ?m, ?day) ^ swrlb:mod(?rest, ?y, 2) ^ swrlb:equal(?rest, 0) -> :temper(?a, :Tame)
:weight(?a, ?w) ^ swrlb:greaterThan(?w, 1000) -> :temper(?a, :Giant)
"""
TABLE_RULES = """
sick :- 2 of (fever, pulse > 100, mood in {dull, cross}), not(missing(pulse)).
well :- not(fever); pulse <= 70.
<http://example.org/zoo#cough>(?x, true) ^ pulse(?x, ?p) ^ swrlb:greaterThan(?p, 90) -> sick(?x)
pulse(?x, ?p) ^ breaths(?x, ?b) ^ swrlb:divide(?r, ?p, ?b) ^ swrlb:greaterThan(?r, 6) -> sick(?x)
"""
QUERY = "SELECT ?entity (SUM(?kilos) AS ?ration) { ?entity :eats/:kilos ?kilos } GROUP BY ?entity"
MAPPING = {
    "rows": ":Checkup",
    "labels": {"sick": "sick"},
    "columns": {"mood": {"property": ":mood", "values": {"d": "dull", "c": "cross", "b": "bright"}}},
}
MODELS = ("mined", "words", "graph rules", "query", "table rules", "kernel", "linked")
EXPORTED = ("mined", "graph rules", "query")


def graph():
    random, lines = np.random.RandomState(0), []
    for number, animal in enumerate(ANIMALS):
        food, kilos = random.choice(["Meat", "Fish", "Hay"]), random.randint(1, 10)
        home = random.choice(["north", "south"])
        is_wild = (food != "Hay" and kilos >= 5) or (home == "north" and number % 2 == 0)
        lines.append(
            f"""<{animal}> a :Animal, :{"Caged" if number % 3 else "Free"} ; rdfs:label "Beast {number:02}" ;
            :weight {random.randint(5, 90)} ; :height {random.randint(20, 60)} ; :home :{home} ;
            :born "20{random.randint(10, 20)}-03-0{random.randint(1, 9)}"^^xsd:date ;
            :note "it {"often growls" if number % 4 else "often purrs"} at keeper {number}" ;
            :mood "{"loud" if number % 4 else "quiet"}" ; :temper :{"Wild" if is_wild else "Tame"} ;
            :{"eats" if number % 5 else "feedsOn"} [ a :{food} ; :kilos {kilos} ] ."""
        )
    lines.append(":animal0 owl:sameAs :firstAnimal .")
    return rdflib.Graph(identifier="urn:zoo").parse(data=PREFIXES + ONTOLOGY + "\n".join(lines), format="turtle")


def checkups():
    random = np.random.RandomState(1)
    table = pd.DataFrame(
        {
            "fever": random.rand(80) < 0.4,
            "pulse": np.where(random.rand(80) < 0.1, np.nan, random.randint(55, 130, 80)),
            "breaths": random.randint(12, 30, 80),
            "mood": random.choice(["d", "c", "b"], 80),
        }
    )
    signs = table["fever"].astype(int) + (table["pulse"] > 100) + (table["mood"] != "b")
    return table, pd.Series(np.where(signs >= 2, "sick", "well"), name="state")


def named_animals():
    return pd.DataFrame({"name": [f"Beast {number:02}" for number in range(59)] + ["The Last"]})


def rows_for(model):
    return checkups()[0] if model in ("table rules", "kernel") else named_animals() if model == "linked" else ANIMALS


def fitted_models(kb):
    tempers = with_labels(kb, ANIMALS, [":temper"], None)[1]
    corrections = pd.DataFrame({"name": ["The Last"], "iri": [ANIMALS[-1]]})
    hidden = {"target": ":temper", "rules": False}
    noisy = [bool(number % 4) for number in range(60)]
    yield SemanticClassifier(kb, "ksvm", **hidden, exclude=":Free", mining={"significance": 1}).fit()
    yield SemanticClassifier(kb, "tree", rules=False, exclude=[":mood", ":temper"]).fit(ANIMALS, noisy)
    yield SemanticClassifier(kb, "kbann", target=":temper", rules=parse_rules(GRAPH_RULES)).fit()
    yield SemanticClassifier(kb, "tree", **hidden, queries=QUERY, max_depth=0).fit()
    yield SemanticClassifier(None, "rules", rules=parse_rules(TABLE_RULES), mapping=MAPPING).fit(*checkups())
    yield EASVMClassifier(kernel="rbf").fit(*checkups())
    yield SemanticClassifier(kb, "tree", **hidden, link="name", links=corrections).fit(named_animals(), tempers)


def edit(kb):
    """Makes each kind of edit, as the editor's page does."""
    X, y = with_labels(kb, None, [":temper"], None)
    task = Task(X, y, lambda: SemanticClassifier(kb, "tree", target=":temper"), 2)
    workspace = Workspace(kb, [], lambda _: task)
    workspace.choose(None)
    workspace.train()

    def entry(title):
        return next(each for each in workspace.book.entries if each.title == title)

    mined = next(name for name in workspace.board.ranks if "kilos" in name)
    workspace.apply(workspace.board.relating(workspace.board.target, "dependsOn", mined))
    workspace.apply(workspace.book.switching(entry("northern")))
    workspace.apply(workspace.book.writing(entry("light"), "light", "Tame :- weight < 25.")[0])
    workspace.apply(workspace.book.writing(None, "tall", "Wild :- height > 55.")[0])


def store_answers(kb):
    selected = SemanticClassifier(kb, "tree", target=":temper", rules=False, select=3).fit().selector_
    linker = EntityLinker(kb, "name", links="keepers").fit(named_animals())
    return {
        "facts": len(kb),
        "checkups": kb.dataset("checkups")[0].to_json(),
        "moods": sorted(kb.query("SELECT ?mood { ?row a :Checkup ; :mood ?mood }")["mood"]),
        "relations": sorted(map(repr, stored_relations(kb))),
        "related features": sorted({each.object for each in stored_relations(kb)} & {*selected.ranking_["feature"]}),
        "links": linker.link(named_animals())["iri"].tolist(),
        "rules": sorted(f"{clause.name}: {clause.enabled}" for clause in kb.rules()),
        "edits": [each.label for each in read_history(kb)],
        "stored model": kb.model("tempers").predict(ANIMALS).tolist(),
        "stored predictions": len(kb.query("SELECT ?a { GRAPH ?g { ?a semkb:prediction ?label } }")),
    }


def rule_answers(path, kb):
    return read_rules(path).evaluate(ANIMALS, kb).truth.astype(str).to_dict("list")


def freeze(folder):
    with KnowledgeBase(folder / "zoo.kb") as kb:
        kb.load(graph())
        answers = {"models": {}}
        for name, model in zip(MODELS, fitted_models(kb), strict=True):
            model.save(folder / f"{name}.semkb")
            answers["models"][name] = model.predict_proba(rows_for(name)).tolist()
        SemanticClassifier(kb, "tree", target=":temper", rules=False).fit().export(folder / "mined.rules")
        load_model(folder / "graph rules.semkb", kb).export(folder / "graph rules.rules")
        load_model(folder / "query.semkb", kb).export(folder / "query.rules")

        kb.load(rdflib.Graph(identifier="urn:zoo:rules").parse(data=STORED_RULES, format="rules"))
        table, states = checkups()
        kb.add_dataset(table.assign(state=states), name="checkups", target="state", mapping=MAPPING)
        store_relations(kb, [Relation(":temper", "dependsOn", ":weight", 0.5)])
        linker = EntityLinker(kb, "name", links=pd.DataFrame({"name": ["The Last"], "iri": [ANIMALS[-1]]}))
        linker.store(linker.fit(named_animals()).link(named_animals()), "keepers")
        kb.add_model(folder / "mined.semkb", "tempers")
        kb.add_predictions("tempers", ANIMALS)
        edit(kb)
        answers["store"] = store_answers(kb)
        answers["rules"] = {name: rule_answers(folder / f"{name}.rules", kb) for name in EXPORTED}
    (folder / "answers.json").write_text(json.dumps(answers))


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore", category=SemkbWarning):
        archive(freeze)

"""The data is synthetic."""

import json

import pandas as pd
import pyoxigraph as ox
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import LinearSVC

from semkb import EASVMClassifier, InputError, KSVMClassifier, RuleListClassifier, SemanticClassifier, parse_rules
from semkb.features.paths.feature import PathFeature
from semkb.features.paths.steps import Step
from semkb.features.paths.value import Is
from semkb.features.queries.feature import fit_query
from semkb.graph.hidden import Hidden
from semkb.graph.merging import Merging
from semkb.models.explaining.evidence import Evidence

EX = "http://example.org/"
PEOPLE = [f"{EX}p{number}" for number in range(30)]
LABELS = ["ill" if number % 2 else "well" for number in range(30)]
ONTOLOGY = """:Crisis rdfs:subClassOf :Severe . :Storm rdfs:subClassOf :Severe .
:Severe rdfs:label "<b>severe</b> \\"attack\\"" . :attack rdfs:label "has attack" ."""
TABLE = pd.DataFrame({"glucose": [100, 150, 160, 90, 130, None] * 10, "bmi": [20, 35, 20, 33, 31, 30] * 10})
DIABETIC = ["no", "yes", "yes", "no", "no", "no"] * 10


@pytest.fixture
def kb(kb_of, tmp_path):
    kb = kb_of(ONTOLOGY)
    kinds = ["Mild", "Crisis", "Slight", "Storm"]
    facts = (f":p{n} a :Person ; :attack :a{n} . :a{n} a :{kinds[n % 4]} ." for n in range(30))
    (tmp_path / "diary.ttl").write_text(f"@prefix : <{EX}> ." + " ".join(facts))
    kb.load(tmp_path / "diary.ttl")
    return kb


def facts_in(reasons):
    return [fact for reason in reasons for fact in (*reason.facts, *facts_in(reason.parts))]


def test_a_condition_comes_with_its_triples_and_their_sources(kb, tmp_path):
    explanation = SemanticClassifier(kb, "tree").fit(PEOPLE, LABELS).explain(":p1")
    diary, ontology = ((str((tmp_path / name).resolve()),) for name in ("diary.ttl", "graph0.ttl"))
    assert (explanation.entity, explanation.prediction) == (PEOPLE[1], "ill")
    assert [(fact.text, fact.sources) for fact in facts_in(explanation.reasons)] == [
        ("p1 - has attack - a1", diary),
        ("a1 - is a - Crisis", diary),
        ('Crisis - is a kind of - <b>severe</b> "attack"', ontology),
    ]
    assert "<b>severe" in str(explanation)
    assert "<b>severe" not in explanation._repr_html_() and "&lt;b&gt;severe" in explanation._repr_html_()


@pytest.mark.parametrize(
    "learner", ["tree", "rules", "scorecard", "ksvm", "easvm", "kbann", RandomForestClassifier(5), LinearSVC()], ids=str
)
def test_every_learner_explains_its_own_prediction_with_facts_of_the_store(kb, learner):
    model = SemanticClassifier(kb, learner, queries="degree").fit(PEOPLE, LABELS)
    explanations = [model.explain(person) for person in PEOPLE[:4]]
    assert [each.prediction for each in explanations] == model.predict(PEOPLE[:4]).tolist()
    assert json.loads(json.dumps(explanations[1].as_dict())) == explanations[1].as_dict()
    facts = facts_in([reason for each in explanations for reason in each.reasons])
    stated = "".join(f"{fact.subject} {fact.predicate} {fact.object} .\n" for fact in facts)
    assert facts and all(quad in kb.oxigraph for quad in ox.parse(stated, ox.RdfFormat.N_TRIPLES))


def test_overruled_and_silent_rules():
    model = RuleListClassifier(parse_rules("heavy: yes :- glucose >= 126, bmi >= 30.")).fit(TABLE, DIABETIC)
    (overruled,) = model.explain(TABLE.iloc[4]).overruled
    assert (overruled.name, [part.value for part in overruled.reason.parts]) == ("heavy", ["it is 130", "it is 31"])
    assert model.explain({"glucose": 150, "bmi": 35}).rules[0].status == "agrees"
    (silent,) = model.explain(TABLE[5:6]).rules
    assert (silent.status, silent.match, silent.reason.holds) == ("silent", 0.5, None)
    plain = RuleListClassifier(parse_rules("yes :- bmi > 99.")).fit(TABLE, DIABETIC)
    assert "could not be checked" in plain.explain({"glucose": 150}).notes[0]
    with pytest.raises(InputError, match="one at a time"):
        model.explain(TABLE)


def test_a_linear_machines_weights_add_up_to_its_score():
    explanation = KSVMClassifier().fit(TABLE, DIABETIC).explain(TABLE.iloc[1])
    start, total = (float(word) for word in explanation.summary.split() if word[0] in "+-")
    assert start + sum(reason.weight for reason in explanation.reasons) == pytest.approx(total, abs=0.02)
    assert total > 0
    curved = EASVMClassifier(kernel="rbf").fit(TABLE, DIABETIC).explain(TABLE.iloc[1])
    assert "glucose" in curved.reasons[0].condition


def test_chains_aliases_inferred_facts_and_hidden_ones(kb_of):
    kb = kb_of(":a :in :b . :b :in :c . :a owl:sameAs :z . :z :age 4 . :a :label 1 . :in rdfs:subPropertyOf :near .")
    hidden = Hidden(frozenset([EX + "label"]))

    def told(feature):
        evidence = Evidence(kb, EX + "a", hidden, "en")
        return {fact.text: fact.sources for fact in evidence.facts(evidence.triples(feature)[0]).values()}

    chain = PathFeature((Step(EX + "in", transitive=True, where=(Is(f"<{EX}c>"),)),))
    assert [*told(chain)] == ["a - in - b", "b - in - c"]
    assert [*told(PathFeature((Step(EX + "age"),), "max", merging=Merging(True)))] == ["z - age - 4", "a - same as - z"]
    assert [*told(fit_query(kb, "degree", [EX + "a"], hidden)[0][0])] == ["a - in - b", "a - same as - z"]
    kb.reason()
    assert told(PathFeature((Step(EX + "near"),)))["a - near - b"] == ("inferred",)


def test_the_command(semkb, kb, tmp_path):
    SemanticClassifier(kb, "tree").fit(PEOPLE, LABELS).save(tmp_path / "model.semkb")
    command = ["explain", "model.semkb", "graph0.ttl", "diary.ttl", "--entities"]
    assert "p1 - has attack - a1  (diary.ttl)" in semkb(*command, ":p1").out
    found = json.loads(semkb(*command, ":Person", "--json").out)
    assert {each["entity"]: each["prediction"] for each in found} == dict(zip(PEOPLE, LABELS, strict=True))
    assert "no --row 31" in semkb(*command, ":Person", "--row", "31", status=1).err
    RuleListClassifier().fit(TABLE, DIABETIC).save(tmp_path / "table.semkb")
    TABLE.to_csv(tmp_path / "rows.csv", index=False)
    assert "it is 150" in semkb("explain", "table.semkb", "--table", "rows.csv", "--row", "2").out

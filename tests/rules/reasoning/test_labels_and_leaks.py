"""Reasoning must not hand the label to the learner."""

import random

import pytest

from semkb import FeatureMiner
from semkb.errors import InputError
from semkb.estimators.graph_labels import stated_labels

EX = "http://example.org/"
PEOPLE = [f"{EX}p{n}" for n in range(40)]
SICK = "[ owl:onProperty :diagnosis ; owl:hasValue :flu ]"
DECLARED = ":Flagged a owl:Class . :Urgent a owl:Class . :takes a owl:ObjectProperty ."


def patients():
    """Synthetic. Three diagnoses, so that a fact about one of them is no plain copy of the label."""
    rng, labels = random.Random(0), ["flu", "cold", "gout", "cold"] * 10
    lines = (
        f":p{n} a :Patient ; :diagnosis :{label} ; :age {rng.randrange(20, 26)} ; :knows :p{rng.randrange(40)} .\n"
        + f":p{n} a :Sick .\n" * (label == "flu")
        for n, label in enumerate(labels)
    )
    return list(lines), labels


def mined(kb, labels, target):
    miner = FeatureMiner(kb, target=target).fit(PEOPLE, labels)
    return {feature.name for feature in miner.features_}


BY_PROPERTY = [
    ("", ".swrl", ":diagnosis(?x, :flu) -> :Flagged(?x)\n:Flagged(?x) ^ :knows(?y, ?x) -> :Urgent(?y)"),
    ("", ".swrl", "diagnosis(?x, flu) ^ age(?x, ?a) -> dose(?x, ?a)"),
    ("", ".rules", "flagged :- diagnosis = flu.  calm :- Patient, not(flagged)."),
    ("", ".rules", "Flagged :- 2 of (diagnosis = flu, age >= 22, age >= 30)."),
    (
        ":takes rdfs:domain :Flagged .",
        ".swrl",
        ":diagnosis(?x, :flu) -> :takes(?x, :pill)\n:Flagged(?x) -> :Urgent(?x)",
    ),
    (
        ":Urgent owl:equivalentClass [ owl:onProperty :takes ; owl:someValuesFrom :Drug ] . :pill a :Drug .",
        ".swrl",
        ":diagnosis(?x, :flu) -> (:takes some :Drug)(?x)",
    ),
    (f":Flagged owl:equivalentClass {SICK} ; rdfs:subClassOf :Urgent .", ".swrl", ""),
    (f"{SICK} rdfs:subClassOf [ owl:onProperty :takes ; owl:hasValue :pill ] .", ".swrl", ""),
    (f"{SICK} rdfs:subClassOf [ owl:onProperty :knows ; owl:allValuesFrom :Flagged ] .", ".swrl", ""),
    (":takes owl:propertyChainAxiom (:diagnosis :cure) . :flu :cure :pill .", ".swrl", ""),
    (":diagnosis rdfs:subPropertyOf :has . :hadBy owl:inverseOf :has . :p0 :has :luck, :hope .", ".swrl", ""),
]
BY_CLASS = [
    (":Sick rdfs:subClassOf :Flagged . :p1 a :Flagged .", ".swrl", ""),
    (":Flagged owl:equivalentClass [ owl:unionOf (:Sick :Old) ] . :p1 a :Old .", ".swrl", ""),
    (
        ":Sick rdfs:subClassOf [ owl:onProperty :takes ; owl:hasValue :pill ] . :takes rdfs:domain :Flagged .",
        ".swrl",
        "",
    ),
    ("", ".rules", "calm :- Patient, not(Sick), age >= 21."),
]


@pytest.mark.parametrize(
    ("target", "axioms", "suffix", "rules"),
    [*((":diagnosis", *case) for case in BY_PROPERTY), *((":Sick", *case) for case in BY_CLASS)],
)
def test_what_follows_from_the_target_is_no_feature(with_rules, kb_of, target, axioms, suffix, rules):
    lines, labels = patients()
    facts = "".join(lines)
    if target == ":Sick":
        facts, labels = (
            facts.replace(":diagnosis", "rdfs:seeAlso").replace(":flu", ":cold"),
            [x == "flu" for x in labels],
        )
    else:
        facts = facts.replace(":Sick", ":Patient")
    facts += DECLARED + axioms
    kb = with_rules(facts, rules, suffix) if rules else kb_of(facts)
    before = mined(kb, labels, target)
    found = kb.reason()
    assert found.facts["subject"].isin(PEOPLE).any() and not found.problems
    assert before and mined(kb, labels, target) <= before


def test_other_inferred_facts_are_features(with_rules):
    lines, labels = patients()
    kb = with_rules("".join(lines) + DECLARED, ":age(?x, ?a) ^ swrlb:lessThan(?a, 22) -> :Flagged(?x)")
    kb.reason()
    assert any("Flagged" in name for name in mined(kb, labels, ":diagnosis"))


def test_labels_are_stated_facts_unless_asked(with_rules):
    kb = with_rules(
        ":a :diagnosis :flu . :b a :Feverish . :Sick a owl:Class .", ":Feverish(?x) -> :diagnosis(?x, :flu) ^ :Sick(?x)"
    )
    kb.reason()
    assert stated_labels(kb, [":diagnosis"], None).index.tolist() == [EX + "a"]
    assert stated_labels(kb, [":diagnosis"], None, inferred=True).index.tolist() == [EX + "a", EX + "b"]
    with pytest.raises(InputError, match="inferred_labels"):
        stated_labels(kb, [":Sick"], [EX + "a", EX + "b"])
    assert stated_labels(kb, [":Sick"], [EX + "a", EX + "b"], inferred=True).tolist() == [False, True]

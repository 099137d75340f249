from dataclasses import replace

import pandas as pd
import pytest

from semkb import parse_rules
from semkb.errors import InputError
from semkb.features.leaks.hiding import find_hidden
from semkb.features.paths.feature import PathFeature
from semkb.rules.compile.theory import compile_theory
from semkb.rules.conditions import features_in
from semkb.rules.evaluation import data_of

EX = "http://example.org/"
TABLE = pd.DataFrame({"a": [1, 2, 3, 4, None], "y": ["low", "high", "low", "high", "high"]})
CLINIC = """
:dx owl:inverseOf :dxOf . :mainDx rdfs:subPropertyOf :dx .
:ann :dx :flu ; :mainDx :flu ; :visit :v1 ; :knows :bob . :bob :dx :cold ; :visit :v2 ; :knows :ann . :flu :dxOf :ann .
:v1 :fever 39 ; :limit 38 . :v2 :fever 37 ; :limit 38 .
"""
PEOPLE = [EX + "ann", EX + "bob"]


def test_an_audit_counts_coverage_errors_and_conflicts():
    rules = parse_rules("big: high :- a >= 2. small: low :- a <= 2. huge: high :- a > 9. odd :- a in {1, 3}.")
    audit = rules.audit(TABLE, target="y")
    assert audit.rules.drop(columns="label").astype(object).fillna(-1).to_numpy().tolist() == [
        ["big", "sufficient", 3, 1, 2, 1, 0.667],
        ["small", "sufficient", 2, 1, 1, 1, 0.5],
        ["huge", "sufficient", 0, 1, 0, 0, -1],
        ["odd", "other", 2, 1, -1, -1, -1],
    ]
    assert audit.never_fire == ["huge"]
    assert audit.conflicts.to_numpy().tolist() == [["big", "small", 1]]
    assert audit.contradictions.to_numpy().tolist() == [["big", 3, "low"], ["small", 2, "high"]]
    assert "big is contradicted by 1 row: 3." in str(audit)


def test_breaking_a_necessary_condition_counts_against_the_label():
    audit = parse_rules("needs: high(?x) -> (a some integer[> 2])(?x)\nhigh :- a = 2.").audit(TABLE, target="y")
    assert audit.rules.set_index("rule").loc["needs"].tolist() == ["necessary", "high", 3, 1, 1, 1, 0.5]
    assert audit.conflicts.to_numpy().tolist() == [["high", "needs", 1]]


def test_without_labels_a_necessary_condition_is_checked_on_its_class(kb_of):
    kb = kb_of(
        """:Parent rdfs:subClassOf [ owl:onProperty :child ; owl:minCardinality 1 ] .
        :ann a :Parent ; :child :bob . :bob a :Parent ."""
    )
    audit = kb.rules().audit(PEOPLE)
    assert audit.contradictions[["rule", "row"]].to_numpy().tolist() == [["Parent requires", EX + "bob"]]


def test_heads_reach_labels_by_name_by_value_and_by_a_tie():
    rules = parse_rules("High :- a > 3.\na(?x, 1) -> target(?x, low)\nmiddle :- a = 3.\nidle :- a = 2.")
    rules = rules.predicting({"middle": "low"})
    theory = compile_theory(rules, data_of(rules, TABLE[["a"]], None)[1], ["high", "low"], ["y"])
    assert [rule.head for rule in theory.rules] == ["high", "low", "low"]


@pytest.mark.parametrize(
    ("ties", "message"),
    [({}, "--head HEAD=LABEL"), ({"larg": "high"}, "Did you mean 'large'"), ({"large": "hihg"}, "Did you mean 'high'")],
)
def test_rules_that_reach_no_label_are_an_error(ties, message):
    rules = parse_rules("large :- a > 3.").predicting(ties)
    with pytest.raises(InputError, match=message):
        compile_theory(rules, data_of(rules, TABLE[["a"]], None)[1], ["high", "low"])


def test_no_rule_reads_the_target_column():
    audit = parse_rules("high :- y = high.").audit(TABLE, target="y")
    assert audit.rules.empty and "hidden: it is the target" in audit.problems[0].reason


@pytest.mark.parametrize(
    "leak",
    [
        "mainDx(?x, flu) -> dx(?x, flu)",
        "dxOf(flu, ?x) -> dx(?x, flu)",
        "knows(?x, ?y) ^ dx(?y, cold) -> dx(?x, flu)",
        "(knows some (dx value cold))(?x) -> dx(?x, flu)",
        "knows(?x, ?y) ^ knows(?y, ?x) ^ dx(?y, cold) -> dx(?x, flu)",
        "dx(?x, ?d) ^ knows(?x, ?y) ^ mainDx(?x, ?d) -> dx(?x, flu)",
        "mainDx(?y, ?d) -> copy(?y, ?d)\ncopy(?x, flu) -> dx(?x, flu)",
        "mainDx(?y, flu) -> Sick(?y)\nknows(?x, ?y) ^ Sick(?y) -> dx(?x, cold)",
        "dx(?x, flu) -> Sick(?x)\nSick(?x) -> dx(?x, flu)",
    ],
)
def test_no_rule_reads_a_hidden_term(kb_of, leak):
    kb = kb_of(CLINIC)
    audit = parse_rules(leak).audit(PEOPLE, [EX + "flu", EX + "cold"], kb, target=":dx")
    assert not audit.rules.query("kind == 'sufficient'")["covers"].any()


@pytest.mark.parametrize(
    "body",
    [
        "Tabby(?x)",
        "Furry(?x)",
        "likes(?x, ?y) ^ Furry(?y)",
        "likes(?x, ?y) ^ likes(?y, ?x) ^ Furry(?y)",
        "likes(?x, ?y) ^ likes(?y, ?x) ^ Cat(?y)",
        "(likes only Tabby)(?x)",
    ],
)
def test_no_rule_reads_a_class_that_follows_from_the_label(kb_of, body):
    kb = kb_of(
        """:Tabby rdfs:subClassOf :Cat . :Cat rdfs:subClassOf :Furry .
        :ann a :Tabby ; :likes :ann . :bob a :Dog ; :likes :bob ."""
    )
    audit = parse_rules(f"{body} -> Cat(?x)").audit(PEOPLE, [EX + "Cat", EX + "Dog"], kb, target=[":Cat", ":Dog"])
    assert not audit.rules.query("kind == 'sufficient'")["covers"].any()


def test_a_relational_body_is_a_path_where_it_can_be(kb_of):
    kb = kb_of(CLINIC)
    rules = parse_rules(
        """visit(?x, ?v) ^ fever(?v, ?f) ^ swrlb:greaterThan(?f, 38) -> dx(?x, flu)
        visit(?x, ?v) ^ fever(?v, ?f) ^ limit(?v, ?l) ^ swrlb:lessThan(?f, ?l) -> dx(?x, cold)"""
    )
    labels = [EX + "flu", EX + "cold"]
    data = replace(data_of(rules, PEOPLE, kb)[1], hidden=find_hidden(kb, PEOPLE, target=[EX + "dx"]))
    theory = compile_theory(rules, data, labels, [":dx"])
    assert [isinstance(each, PathFeature) for each in features_in(r.body for r in theory.rules)] == [True, False]
    assert rules.audit(PEOPLE, labels, kb, target=":dx").rules[["covers", "right"]].to_numpy().tolist() == [[1, 1]] * 2


def test_recursive_rules_reach_their_fixed_point(kb_of):
    kb = kb_of(":a :parent :b . :b :parent :c . :c :parent :d . :d a :King . :e :parent :a . :f :parent :g .")
    rules = parse_rules(
        """parent(?x, ?y) -> ancestor(?x, ?y)
        parent(?x, ?y) ^ ancestor(?y, ?z) -> ancestor(?x, ?z)
        ancestor(?x, ?y) ^ King(?y) -> Royal(?x)"""
    )
    assert rules.evaluate([EX + name for name in "eadf"], kb).truth["Royal"].tolist() == [True, True, False, False]


def test_a_pattern_sees_the_hierarchy_before_it_negates_a_class(kb_of):
    kb = kb_of(":B rdfs:subClassOf :A . :b a :B . :ann :p :b ; :q :b . :bob :p :c ; :q :c . :c a :C .")
    rules = parse_rules("(not A)(?x) -> Other(?x)\np(?x, ?y) ^ q(?x, ?y) ^ Other(?y) -> h(?x)")
    assert rules.evaluate(PEOPLE, kb).truth["h"].tolist() == [False, True]


def test_a_definition_may_negate_its_own_superclass(kb_of):
    kb = kb_of(
        """:Hermit rdfs:subClassOf :Person ; owl:equivalentClass [ owl:intersectionOf
            (:Person [ owl:onProperty :knows ; owl:onClass :Person ; owl:maxQualifiedCardinality 0 ]) ] .
        :ann a :Person ; :knows :bob . :bob a :Person ; :knows :cat ."""
    )
    assert kb.rules().evaluate(PEOPLE).truth["Hermit"].tolist() == [False, True]


def test_many_definitions_that_rest_on_each_other_are_all_used(kb_of):
    rules = parse_rules("\n".join(f"C{i}(?x) -> C{j}(?x)" for i in range(12) for j in range(12) if i != j))
    truth = rules.evaluate(PEOPLE, kb_of(":ann a :C3 . :bob a :Other .")).truth
    assert truth.to_numpy().tolist() == [[True] * 12, [False] * 12]

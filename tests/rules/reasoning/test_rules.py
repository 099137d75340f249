import random

import networkx as nx
import pytest

from semkb.errors import SemkbWarning
from semkb.graph.closure import engine as closure
from semkb.rules.syntax.dependencies import NegationCycle

PEOPLE = ":ann a :Person ; :child :bob . :bob a :Person ; :child :cy . :cy a :Person ."


def test_individuals_differ_if_stated_or_of_disjoint_classes(with_rules, inferred):
    kb = with_rules(
        """:Man owl:disjointWith :Woman . :Boy rdfs:subClassOf :Man . :eve a :Woman . :al owl:differentFrom :cy .
        :mum :child :al, :bea, :cy, :di . :al a :Boy . :bea a :Woman .""",
        ":child(?m, ?x) ^ :child(?m, ?y) ^ differentFrom(?x, ?y) -> :sibling(?x, ?y)",
    )
    kb.reason()
    siblings = {"al sibling bea", "bea sibling al", "al sibling cy", "cy sibling al"}
    assert inferred(kb) == {*siblings, "al type Man", "al differentFrom bea", "bea differentFrom al"}


def test_a_key_needs_all_its_properties(kb_of, inferred):
    kb = kb_of(":P owl:hasKey (:a :b) . :x a :P ; :a 1 ; :b 2 . :y a :P ; :a 1 ; :b 2, 3 . :z a :P ; :a 1 .")
    kb.reason()
    assert inferred(kb) == {"x sameAs y", "y sameAs x", "x b 3"}


def test_chains_and_keys_feed_each_other(kb_of, inferred):
    kb = kb_of("""
        :uncle owl:propertyChainAxiom (:parent :brother) . :Person owl:hasKey (:id) .
        :ann :parent :bob . :bob a :Person ; :id 7 . :robert a :Person ; :id 7 ; :brother :cy . :rex :id 7 .""")
    found = kb.reason()
    assert inferred(kb) == {
        *("bob sameAs robert", "robert sameAs bob", "ann parent robert", "bob brother cy", "ann uncle cy")
    }
    assert found.counts == {"key": 2, "same as": 2, "property chain": 1}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "rule",
    [
        ":reach(?x, ?y) ^ :reach(?y, ?z) -> :reach(?x, ?z)",
        ":reach(?x, ?y) ^ :edge(?y, ?z) -> :reach(?x, ?z)",
        ":reach(?x, ?y) ^ :reach(?y, ?z) ^ :Node(?y) -> :reach(?x, ?z)",
    ],
)
def test_recursion_finds_every_path(with_rules, inferred, rule, seed):
    rng = random.Random(seed)
    graph = nx.DiGraph((f"n{rng.randrange(25)}", f"n{rng.randrange(25)}") for _ in range(32))
    facts = "".join(f":{a} a :Node ; :edge :{b} ." for a, b in graph.edges).replace(" .", " .\n")
    kb = with_rules(facts + ":edge rdfs:subPropertyOf :reach .", rule)
    kb.reason()
    assert inferred(kb) == {f"{a} reach {b}" for a, b in nx.transitive_closure(graph).edges}


def test_a_transitive_property_keeps_awkward_values(kb_of, inferred):
    kb = kb_of(':p a owl:TransitiveProperty . :a :p [ :p :b ] . :b :p "x <http://example.org/p> y ." .')
    kb.reason()
    assert {"a p b", "a p x <http://example.org/p> y ."} < inferred(kb)


def test_facts_that_arrive_late_climb_the_whole_hierarchy(with_rules, inferred):
    classes = "".join(f":C{n} rdfs:subClassOf :C{n + 1} .\n" for n in range(5))
    kb = with_rules(
        classes + ":x a :A . :B a owl:Class . :C5 owl:equivalentClass :D .", ":A(?x) -> :B(?x)\n:B(?x) -> :C0(?x)"
    )
    kb.reason()
    assert {fact.split()[2] for fact in inferred(kb) if fact[0] == "x"} == {"B", "D", *(f"C{n}" for n in range(6))}


def test_counting_stops_at_its_condition(with_rules, inferred):
    kb = with_rules(":x :n 0 .", ":n(?x, ?a) ^ swrlb:lessThan(?a, 20) ^ swrlb:add(?b, ?a, 1) -> :n(?x, ?b)")
    kb.reason()
    assert inferred(kb) == {f"x n {n}" for n in range(1, 21)}


@pytest.mark.parametrize(
    "link",
    [
        ":m rdfs:subPropertyOf :n",
        ":m owl:equivalentProperty :n",
        ":m owl:sameAs :n",
        ":n owl:propertyChainAxiom (:self :m)",
    ],
)
def test_an_endless_rule_is_named(with_rules, link):
    kb = with_rules(f":x :n 0 ; :self :x . {link} .", "count: :n(?x, ?a) ^ swrlb:add(?b, ?a, 1) -> :m(?x, ?b)")
    with pytest.raises(closure.EndlessRule, match=r"'count'.*after 30 rounds"):
        kb.reason(max_rounds=30)


@pytest.mark.parametrize(
    ("facts", "rule", "symptom"),
    [
        (':x :n "ab" .', ":n(?x, ?a) ^ swrlb:stringConcat(?b, ?a, ?a) -> :n(?x, ?b)", "characters"),
        (":x :n 1 .", ":n(?x, ?a) ^ :n(?x, ?c) ^ swrlb:add(?b, ?a, ?c) -> :n(?x, ?b)", "values in one round"),
    ],
)
def test_explosive_rules_stop_early(with_rules, monkeypatch, facts, rule, symptom):
    monkeypatch.setattr(closure, "MAX_COMPUTED", 5000)
    with pytest.raises(closure.EndlessRule, match=symptom):
        with_rules(facts, rule).reason()


def test_a_stated_value_is_not_inferred_in_another_spelling(with_rules, inferred):
    kb = with_rules(":x a :A ; :n 1 . :y a :A .", ':A(?x) -> :n(?x, "01"^^xsd:int)')
    assert len(kb.reason()) == 1
    assert inferred(kb) == {"y n 1"}


def test_definitions_with_facets_classify(kb_of, inferred):
    kb = kb_of("""
        :Adult owl:equivalentClass [ owl:onProperty :age ; owl:someValuesFrom
            [ owl:onDatatype xsd:integer ; owl:withRestrictions ([ xsd:minInclusive 18 ]) ] ] .
        :ann :age 18 . :bob :age 17 .""")
    kb.reason()
    assert inferred(kb) == {"ann type Adult"}


def test_missing_facts_prove_nothing_unless_the_world_is_closed(kb_of, inferred):
    kb = kb_of(f"""{PEOPLE} :child rdfs:domain :Parent . :Parent rdfs:subClassOf :Person .
        :Childless owl:equivalentClass [ owl:intersectionOf (:Person [ owl:complementOf :Parent ]) ] .""")
    assert "closed_world" in str(kb.reason().problems[0])
    assert "cy type Childless" not in inferred(kb)
    assert not kb.reason(closed_world=True).inconsistencies
    assert {fact for fact in inferred(kb) if "type Childless" in fact} == {"cy type Childless"}


def members(facts, name):
    return {fact.split()[0] for fact in facts if fact.endswith(f" type {name}")}


@pytest.mark.parametrize(
    "axioms",
    [
        ":child rdfs:domain :Parent",
        ":Childless rdfs:subClassOf :Person . :Parent owl:equivalentClass "
        "[ owl:intersectionOf (:Person [ owl:onProperty :child ; owl:someValuesFrom :Person ]) ]",
    ],
)
def test_negation_waits_for_the_axioms(with_rules, inferred, axioms):
    rules = "Childless :- Person, not(Parent).  Busy :- Person, not(Childless)."
    kb = with_rules(f"{PEOPLE} {axioms} . :Childless a owl:Class . :Busy a owl:Class .", rules, ".rules")
    kb.reason()
    assert (members(inferred(kb), "Childless"), members(inferred(kb), "Busy")) == ({"cy"}, {"ann", "bob"})


def test_negation_waits_for_what_a_restriction_makes_of_another_negation(with_rules, inferred):
    kb = with_rules(
        f"""{PEOPLE} :ann a :Rich . :Safe a owl:Class .
        :Poor rdfs:subClassOf [ owl:onProperty :child ; owl:allValuesFrom :AtRisk ] . :AtRisk a owl:Class .
        :Poor a owl:Class .""",
        "Safe :- Person, not(AtRisk).  Poor :- Person, not(Rich).",
        ".rules",
    )
    kb.reason()
    assert (members(inferred(kb), "AtRisk"), members(inferred(kb), "Safe")) == ({"cy"}, {"ann", "bob"})


@pytest.mark.parametrize(
    ("axioms", "shown"),
    [
        (":Odd rdfs:subClassOf :Even", r"not\(Even\) -> Odd -> Even.*hierarchy"),
        (":Odd rdfs:subClassOf [ owl:onProperty :child ; owl:allValuesFrom :Even ]", "cycle through negation.*Odd"),
    ],
)
def test_a_cycle_through_negation_and_axioms_is_an_error(with_rules, axioms, shown):
    kb = with_rules(
        f"{PEOPLE} {axioms} . :Even a owl:Class . :Odd a owl:Class .", "Odd :- Person, not(Even).", ".rules"
    )
    with pytest.raises(NegationCycle, match=shown):
        kb.reason()


def test_a_cycle_through_negation_across_files_is_an_error(with_rules, tmp_path):
    kb = with_rules(PEOPLE, "odd :- Person, not(even).", ".rules")
    (tmp_path / "more.rules").write_text("even :- odd.")
    kb.load(tmp_path / "more.rules")
    with pytest.raises(NegationCycle, match=r"not\(even\) -> odd -> even"):
        kb.reason()


def test_a_rule_that_cannot_run_is_listed_and_the_others_run(with_rules, inferred):
    rules = "bad: :Person(?x) -> :child(?x, ?y)\ntypo: Persn(?x) -> :B(?x)\ngood: :child(?x, :cy) -> :A(?x)"
    kb = with_rules(PEOPLE, rules)
    bad, typo = sorted(problem.reason for problem in kb.reason().problems)[::-1]
    assert "gives no value" in bad and "Person" in typo
    assert inferred(kb) == {"bob type A"}


ONE = ":x a [ owl:onProperty :p ; {} ] ; :p"
POSITIVE = "[ owl:onDatatype xsd:integer ; owl:withRestrictions ([ xsd:minExclusive 0 ]) ]"
CLASHES = [
    (":A rdfs:subClassOf owl:Nothing . :x a {}", ":A", ":B", "x belongs to owl:Nothing"),
    (
        ":A owl:disjointWith :B . :B owl:disjointWith :A . :C rdfs:subClassOf :B . :x a :A, {}",
        ":C",
        ":D",
        "a A and a B",
    ),
    ("[] a owl:AllDisjointClasses ; owl:members (:A :B :C) . :x a :A, {}", ":C", ":D", "a A and a C"),
    (":x a [ owl:complementOf :A ], {}", ":A", ":B", "x is both a A and not one"),
    (":a owl:differentFrom :b . :p a owl:FunctionalProperty . :x :p :a, {}", ":b", ":c", "a is both the same as"),
    ("[] a owl:AllDifferent ; owl:distinctMembers (:a :b :c) . :a owl:sameAs {}", ":c", ":d", "different from c"),
    (":p owl:propertyDisjointWith :q . :x :p :y ; :q {}", ":y", ":z", "x has y as both p and q"),
    ("[] a owl:AllDisjointProperties ; owl:members (:p :q :r) . :x :p :y ; :r {}", ":y", ":z", "both p and r"),
    (":p a owl:IrreflexiveProperty . :x :p {}", ":x", ":y", "x is its own p"),
    (":p a owl:AsymmetricProperty . :x :p :y . :y :p {}", ":x", ":z", "x and y are each other's p"),
    (":p a owl:FunctionalProperty . :x :p 1, {}", "2", "1.0", "both '1' and '2'"),
    (':p a owl:FunctionalProperty . :x :p "a"@en, {}', '"a"@fr', '"a"@en', "functional"),
    (
        "[] owl:sourceIndividual :x ; owl:assertionProperty :p ; owl:targetIndividual :y . :x :p {}",
        ":y",
        ":z",
        "not to be",
    ),
    ("[] owl:sourceIndividual :x ; owl:assertionProperty :p ; owl:targetValue 3 . :x :p {}", "3", "4", "not to be"),
    (":x a [ owl:onProperty :p ; owl:maxCardinality 0 ] ; {} :y", ":p", ":q", "can have none"),
    (ONE.format("owl:maxCardinality 1") + " 1, {}", "2", "1.0", "can have one"),
    (ONE.format("owl:maxQualifiedCardinality 0 ; owl:onClass :A") + " :y . :y a {}", ":A", ":B", "can have no A"),
    (":p rdfs:range xsd:integer . :x :p {}", '"many"', "3", "outside xsd:integer"),
    (f":p rdfs:range {POSITIVE} . :x :p {{}}", "0", "1", "outside the values allowed"),
    (ONE.format(f"owl:allValuesFrom {POSITIVE}") + " {}", "0", "1", "outside the values allowed"),
]


@pytest.mark.parametrize(("facts", "clashing", "harmless", "message"), CLASHES)
def test_inconsistencies(kb_of, facts, clashing, harmless, message):
    assert not kb_of(facts.format(harmless) + " .").reason().inconsistencies
    with pytest.warns(SemkbWarning, match="inconsistent"):
        (found,) = kb_of(facts.format(clashing) + " .").reason().inconsistencies
    assert message in found.text

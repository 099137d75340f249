"""What OWL has beyond the rules of its RL profile, and what is said of the rest. Pellet confirms the verdicts."""

import warnings

import pytest

from semkb import SemkbWarning, parse_rules

DECLARED = """<http://example.org/onto> a owl:Ontology . :A a owl:Class . :B a owl:Class . :C a owl:Class .
    :x a owl:NamedIndividual . :y a owl:NamedIndividual . :p a owl:ObjectProperty . :v a owl:DatatypeProperty . """
ON_V = ":x a :C . :C rdfs:subClassOf [ a owl:Restriction ; owl:onProperty :v ; {} ] . :x :v {} .".format
ADULT = """:Age a rdfs:Datatype ; owl:equivalentClass [ a rdfs:Datatype ; owl:onDatatype xsd:integer ;
    owl:withRestrictions ([ xsd:minInclusive 18 ]) ] . :v rdfs:range :Age . :x :v {} .""".format
CONSISTENT = {
    ":C owl:disjointUnionOf (:A :B) . :x a :A, :B .": False,
    ":C owl:disjointUnionOf (:A :B) . :x a :A . :y a :B .": True,
    "owl:Thing owl:disjointWith :A . :x a :A .": False,
    ON_V("owl:qualifiedCardinality 1 ; owl:onDataRange xsd:string", '"a", "b"'): False,
    ON_V("owl:qualifiedCardinality 1 ; owl:onDataRange xsd:string", '"a", 1'): True,
    ON_V("owl:maxQualifiedCardinality 0 ; owl:onDataRange xsd:integer", "1"): False,
    ON_V("owl:maxCardinality 2", "1, 2, 3"): False,
    ON_V("owl:maxCardinality 2", "1, 2, 2.0"): True,
    ON_V("owl:maxCardinality 1", "2, 2.0"): True,
    ":v a owl:FunctionalProperty . :x :v 9007199254740993, 9007199254740992 .": False,
    ':x :v "abc"^^xsd:integer .': False,
    ':x :v "2023-02-29T00:00:00"^^xsd:dateTime .': False,
    ':x :v "2024-02-29T00:00:00"^^xsd:dateTime .': True,
    ADULT(17): False,
    ADULT(18): True,
}
pytestmark = pytest.mark.filterwarnings("ignore:The facts are inconsistent")


@pytest.mark.parametrize("turtle", CONSISTENT)
def test_consistency(kb_of, turtle):
    assert (not kb_of(DECLARED + turtle).reason().inconsistencies) == CONSISTENT[turtle]


@pytest.mark.parametrize("turtle", [each for each in CONSISTENT if "abc" not in each])  # owlready2 refuses that
def test_pellet_gives_the_same_verdict(kb_of, java_engine, turtle):
    assert (not kb_of(DECLARED + turtle).reason(java_engine("pellet")).inconsistencies) == CONSISTENT[turtle]


@pytest.mark.parametrize(
    ("turtle", "facts"),
    [
        (":C owl:disjointUnionOf (:A :B) . :x a :A .", {"x type C", "A subClassOf C", "B subClassOf C"}),
        ("owl:Thing rdfs:subClassOf :C . :A a owl:Class ; :note :n . :x :p :y, 1 .", {"x type C", "y type C"}),
        ("owl:Thing owl:hasKey (:v) . :x :v 1 . :y :v 1 . :z :v 2 .", {"x sameAs y", "y sameAs x"}),
        (":C owl:intersectionOf (owl:Thing :A) . :x a :A .", {"x type C", "C subClassOf A"}),
        (":p a owl:ReflexiveProperty . :x a :A .", {"x p x"}),
    ],
)
def test_what_follows(kb_of, inferred, turtle, facts):
    (kb := kb_of(turtle)).reason()
    assert inferred(kb) == facts


def test_equal_classes_are_equivalent(kb_of, inferred):
    (kb := kb_of(":A a owl:Class ; owl:sameAs :B .")).reason()
    assert inferred(kb) >= {"A equivalentClass B", "B subClassOf A"}


@pytest.mark.parametrize(
    "axiom",
    [
        "[] a owl:AllDisjointClasses ; owl:members (:A :C :B)",
        ":C owl:disjointUnionOf (:A :B)",
        ":B owl:complementOf :A",
    ],
)
def test_members_of_disjoint_classes_differ(with_rules, inferred, axiom):
    rule = "p(?a, ?m) ^ p(?b, ?m) ^ differentFrom(?a, ?b) -> :other(?a, ?b)"
    kb = with_rules(f"{axiom} . :x a :A ; :p :m . :y a :B ; :p :m . :z a :B ; :p :m .", rule)
    kb.reason()
    assert {fact for fact in inferred(kb) if " other " in fact} == {"x other y", "y other x", "x other z", "z other x"}


def test_what_is_not_used_is_listed(kb_of):
    kb = kb_of("""@prefix sh: <http://www.w3.org/ns/shacl#> . :Shape sh:rule [ a sh:TripleRule ], [ a sh:SPARQLRule ] .
        :A rdfs:subClassOf [ owl:onProperty :p ; owl:someValuesFrom :B ] .
        :B rdfs:subClassOf [ owl:unionOf (:C :D) ] . :C rdfs:subClassOf [ owl:onProperty :p ; owl:maxCardinality 2 ] .
        :D rdfs:subClassOf [ owl:onProperty :p ; owl:allValuesFrom :B ] .
        :E owl:equivalentClass [ owl:onProperty :p ; owl:someValuesFrom :A ] .""")
    problems = {each.rule: each.reason for each in kb.reason().problems}
    assert problems.keys() == {"Shape", "A requires", "B requires", "C requires"}
    assert "2 SHACL rules" in problems["Shape"] and [each.rule for each in kb.rules().problems] == ["Shape"]


def test_a_domain_range_or_type_that_is_not_used_is_listed(kb_of):
    kb = kb_of(""":p rdfs:domain [ owl:unionOf (:A :B) ] ; rdfs:range [ owl:intersectionOf (:A :B) ] .
        :q rdfs:range [ a rdfs:Datatype ; owl:unionOf (xsd:integer xsd:date) ] .
        :x a [ owl:onProperty :p ; owl:someValuesFrom :B ] . :y a [ owl:onProperty :p ; owl:hasValue :x ] .""")
    assert [each.rule for each in kb.reason().problems] == ["the domain of p", "the type of x"]


@pytest.mark.parametrize(("number", "holds"), [("17.5f", True), ("2e1F", False), ("-3f", True), ("19.5d", True)])
def test_a_marked_number_in_swrl_text(with_rules, inferred, number, holds):
    (kb := with_rules(":x :v 20 .", f"v(?s, ?v), greaterThan(?v, {number}) -> :Big(?s)")).reason()
    assert ("x type Big" in inferred(kb)) == holds


@pytest.mark.parametrize(("value", "fits"), [("P1DT2M", True), ("P2M", False)])
def test_a_duration_is_in_a_range_by_its_value(kb_of, value, fits):
    kb = kb_of(f':v rdfs:range xsd:dayTimeDuration . :x :v "{value}"^^xsd:duration .')
    assert (not kb.reason().inconsistencies) == fits


def test_a_name_that_looks_like_a_float_stays_one():
    rules = parse_rules("flat(?x, '5f') ^ near(?x, ?y) -> likes(?x, ?y)")
    assert "'5f'" in str(rules)


@pytest.mark.parametrize(("pattern", "differs"), [("bc", True), ("^a.*$", False)])
def test_a_rule_from_protege_is_told_the_other_meaning(kb_of, pattern, differs):
    kb = kb_of(f"""@prefix swrla: <http://swrl.stanford.edu/ontologies/3.3/swrla.owl#> .
        :s a swrl:Variable . :t a swrl:Variable . :x :v "abcd" . [] a swrl:Imp ; swrla:isRuleEnabled true ;
        swrl:body ([ swrl:propertyPredicate :v ; swrl:argument1 :s ; swrl:argument2 :t ]
            [ swrl:builtin <http://www.w3.org/2003/11/swrlb#matches> ; swrl:arguments (:t "{pattern}") ]) ;
        swrl:head ([ swrl:classPredicate :C ; swrl:argument1 :s ]) .""")
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always", SemkbWarning)
        kb.reason()
    assert kb.query("ASK { :x a :C }") and any("Protégé" in str(each.message) for each in said) == differs

import numpy as np
import pytest

from semkb import FeatureMiner, InputError
from semkb.features.leaks.hiding import find_hidden
from semkb.vocabulary import local_name

EX = "http://example.org/"
ENTITIES = [f"{EX}p{i}" for i in range(30)]
LABELS = np.array(["ill", "well", "well"] * 10, dtype=object)


def facts(ill, well):
    return "".join(f":p{i} {(well if i % 3 else ill).replace('#', str(i))} .\n" for i in range(30))


def hidden_names(kb, labels=None, **options):
    hidden = find_hidden(kb, ENTITIES, labels, **options)
    return {local_name(iri) for iri in hidden.properties | hidden.classes}


def test_all_that_restates_or_follows_from_a_target_property_is_hidden(kb_of):
    kb = kb_of(
        """
        :diagnosisOf owl:inverseOf :diagnosis . :finding owl:equivalentProperty :diagnosis .
        :mainDiagnosis rdfs:subPropertyOf :diagnosis . :diagnosis rdfs:subPropertyOf :related .
        :friend rdfs:subPropertyOf :related .
        :needs owl:propertyChainAxiom (:diagnosis :treatedBy) .
        :Sufferer owl:equivalentClass [ owl:intersectionOf (:Adult [ owl:onProperty :finding ; owl:hasValue :ill ]) ] .
        [] a swrl:Imp ; swrl:body ([ swrl:classPredicate :Sufferer ]) ; swrl:head ([ swrl:propertyPredicate :refer ]) .
        [] a swrl:Imp ; swrl:body ([ swrl:propertyPredicate :fever ]) ;
            swrl:head ([ swrl:propertyPredicate :diagnosis ]) .
        :p0 a :Sufferer, :Adult ; :diagnosis :ill ; :finding :ill ; :mainDiagnosis :ill ; :related :ill ;
            :needs :rest ; :refer true ; :friend :p1 ; :fever true .
        :ill :diagnosisOf :p0 ; :treatedBy :rest . :p1 a :Child .
        """
    )
    assert hidden_names(kb, target="diagnosis") == {
        *("diagnosis", "diagnosisOf", "finding", "mainDiagnosis"),
        *("related", "needs", "Sufferer", "refer"),
    }


def test_a_target_class_hides_its_hierarchy_but_not_other_types(kb_of):
    axioms = """:Manager rdfs:subClassOf :Employee . :Employee rdfs:subClassOf :Worker .
        :Worker rdfs:subClassOf :Person .
        :Parent rdfs:subClassOf :Person ; owl:equivalentClass [ owl:intersectionOf (:Person :Carer) ] ."""
    kb = kb_of(axioms + facts("a :Manager ; :knows :p0", "a :Person ; :knows :p1") + ":p0 a :Parent . :p3 a :Parent .")
    assert hidden_names(kb, target=":Employee") == {"Employee", "Manager", "Worker", "Person"}
    miner = FeatureMiner(kb, target=":Employee", exclude="knows", significance=1).fit(ENTITIES, LABELS)
    table = miner.transform(ENTITIES)
    assert "is a Parent" in table
    assert (table.iloc[6:].nunique() == 1).all()


def test_the_target_is_hidden_on_every_step(kb_of):
    twins = "".join(f":p{i} :twin :t{i} . :t{i} :status :s{i % 3} .\n" for i in range(30))
    kb = kb_of(twins)
    assert FeatureMiner(kb).fit(ENTITIES, LABELS).features_
    assert not FeatureMiner(kb, target="status").fit(ENTITIES, LABELS).features_


@pytest.mark.parametrize(
    ("ill", "well", "expected"),
    [
        (':code "X1"', ':code "Y2"', {"code"}),
        (":flag 1", ":flag 0", {"flag"}),
        ("a :P . :ward1 :holds :p#", "a :P . :ward2 :holds :p#", {"holds"}),
        ("a :Sick, :P", "a :Healthy, :P", {"Sick", "Healthy"}),
        (":rank #", ":rank #", {"rank"}),
        (':text "ill"@en, "ziek"@nl', ':text "well"@en, "gezond"@nl', {"text"}),
        (':caseId "ILL-#"', ':caseId "WELL-#"', {"caseId"}),
        (':note "fever #"', ':note "rested #"', set()),
        (":temperature 39.#", ":temperature 36.#", set()),
        (":cough true", "a :P", set()),
    ],
)
def test_copies_of_the_label_and_identifiers_are_hidden(kb_of, ill, well, expected):
    kb = kb_of(facts(ill, well))
    assert hidden_names(kb, LABELS) == expected
    assert hidden_names(kb, LABELS, keep=sorted(expected)) == set()


def test_a_rare_link_to_the_entitys_own_label_is_hidden(kb_of):
    kb = kb_of(
        facts("a :P", "a :P") + ":ill :member :p0 . :well :member :p1 . :club :member :p2 . :ill :saw :p1, :p3 ."
    )
    labels = np.array([EX + label for label in LABELS], dtype=object)
    miner = FeatureMiner(kb).fit(ENTITIES, labels)
    assert miner.summary_.hidden == {EX + "member": "it links entities to their own label"}


def test_a_rare_property_that_agrees_by_chance_stays(kb_of):
    assert not hidden_names(kb_of(facts("a :P", "a :P") + ":p0 :test 1 . :p3 :test 1 . :p1 :test 0 ."), LABELS)


def test_an_exclude_entry_that_matches_nothing_is_an_error(kb_of):
    with pytest.raises(InputError, match=r"temprature.*temperature"):
        FeatureMiner(kb_of(facts(":temperature 39", ":temperature 37")), exclude="temprature").fit(ENTITIES, LABELS)


@pytest.mark.parametrize(
    ("ends", "predicate"),
    [
        (("rdf:subject", "rdf:object"), "rdf:predicate"),
        (("owl:annotatedSource", "owl:annotatedTarget"), "owl:annotatedProperty"),
    ],
)
def test_reified_statements_of_the_target_are_hidden(kb_of, ends, predicate):
    ill, well = (f":status :{s} . [] {ends[0]} :p# ; {predicate} :status ; {ends[1]} :{s}" for s in ("ill", "well"))
    kb = kb_of(facts(ill, well) + ":p0 :other 1 .")
    assert hidden_names(kb, target="status") == {"status", *(end.partition(":")[2] for end in ends)}
    assert hidden_names(kb, target="other") == {"other"}
    assert not FeatureMiner(kb, target="status").fit(ENTITIES, LABELS).features_


def test_a_few_second_values_do_not_let_a_copy_through(kb_of):
    assert hidden_names(kb_of(facts(':code "X"', ':code "Y"') + ':p0 :code "old" .'), LABELS) == {"code"}

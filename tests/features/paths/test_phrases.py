"""Paths in plain words."""

import pytest

from semkb.features.paths.feature import PathFeature
from semkb.features.paths.has import Has
from semkb.features.paths.is_a import IsA
from semkb.features.paths.naming import named
from semkb.features.paths.related import Related
from semkb.features.paths.steps import Step
from semkb.features.paths.value import Is
from semkb.features.paths.within import Within
from semkb.vocabulary import FHIR, OBO, TYPE, WDT

EX = "http://example.org/"
ANN, LEFT = Is(f"<{EX}Ann>"), Is('"left"')


def step(name, *where):
    return Step(EX + name.lstrip("^"), name.startswith("^"), where=where)


@pytest.mark.parametrize(
    ("steps", "phrase", "denial"),
    [
        ([step("hasAttack")], "has an attack", "has no attack"),
        ([step("side", LEFT)], 'side is "left"', 'side is not "left"'),
        ([step("hasAttack"), step("hours", Within(">", 4))], "has an attack whose hours is above 4", None),
        ([step("owns", IsA(EX + "Dog"))], "owns a Dog", "does not own a Dog"),
        ([step("^author")], "is the author of something", "is not the author of anything"),
        ([step("^isWorkedOnBy", ANN)], "works on Ann", "does not work on Ann"),
        ([step("^carriedOutBy", ANN)], "carries out Ann", "does not carry out Ann"),
        ([step("^financedBy", ANN)], "finances Ann", "does not finance Ann"),
        ([step("^knows", ANN)], "Ann knows it", "Ann does not know it"),
        ([step("hasProject"), step("^worksAt", ANN)], "has a project that Ann works at", None),
        ([step("phone", Is('""'))], "phone is empty", "phone is not empty"),
        ([step("wrote", ANN)], "wrote Ann", "never wrote Ann"),
        ([step("drugs", ANN)], "has drug: Ann", "does not have drug: Ann"),
        ([Step(EX + "ingredients", members=True)], "has an ingredient", "has no ingredient"),
        (
            [step("site"), Step(TYPE, where=(Related(OBO + "BFO_0000050", EX + "heart", 3),))],
            "has a site that is heart, or something that is part of it",
            None,
        ),
        ([step("symptoms", ANN)], "has symptom: Ann", "does not have symptom: Ann"),
    ],
)
def test_statements(kb_of, steps, phrase, denial):
    (feature,) = named([PathFeature(tuple(steps))], kb_of(""), "en")
    assert (feature.phrase, feature.denial) == (phrase, denial or phrase.replace(" an ", " no ").replace(" a ", " no "))


@pytest.mark.parametrize(
    ("steps", "how", "phrase"),
    [
        ([step("hasAttack", Has(step("side", LEFT)))], "count", 'number of attacks whose side is "left"'),
        ([step("hasAttack"), step("trigger")], "count", "number of different triggers of its attacks"),
        ([step("hasAtom", IsA(EX + "Carbon"))], "share", "share of its atoms of the kind Carbon"),
        ([step("hasPaper"), step("year")], "max", "latest year of its papers"),
    ],
)
def test_quantities(kb_of, steps, how, phrase):
    assert named([PathFeature(tuple(steps), how)], kb_of(""), "en")[0].phrase == phrase


def test_a_wikidata_dump_labels_the_property_elsewhere(kb_of):
    kb = kb_of('<http://www.wikidata.org/entity/P106> rdfs:label "occupation"@en .')
    (feature,) = named([PathFeature((Step(WDT + "P106"),))], kb, "en")
    assert (feature.name, feature.phrase) == ("P106 exists", "has an occupation")


@pytest.mark.parametrize(("other", "gloss"), [("glucose", " (Glucose)"), ("Fracture", "")])
def test_a_fhir_code_is_shown_with_its_one_display(kb_of, other, gloss):
    coding = '[] f:code [ f:v "2339-0" ] ; f:display [ f:v "{}" ] .'.format
    kb = kb_of(f"@prefix f: <{FHIR}> . {coding('Glucose')} {coding(other)}")
    path = Step(FHIR + "code"), Step(FHIR + "v", where=(Is('"2339-0"'),))
    assert named([PathFeature(path)], kb, "en")[0].phrase == f'code is "2339-0"{gloss}'

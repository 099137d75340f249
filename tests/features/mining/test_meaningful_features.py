"""Mining on synthetic graphs that are built as real ontologies and records are."""

import random
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from semkb import FeatureMiner, InputError, SemanticClassifier, load_model

pytestmark = pytest.mark.filterwarnings("ignore:Check this first")
EX, N = "http://example.org/", 120
CASES, Y = [f"{EX}c{n}" for n in range(N)], ["yes", "no"] * (N // 2)
WDT, FHIR = "http://www.wikidata.org/prop/direct/", "http://hl7.org/fhir/"


def each_case(facts):
    """Turtle from a function of a case's name, its number, and whether its label is yes."""
    return "\n".join(facts(f":c{n}", n, n % 2 == 0) for n in range(N))


def phrases(kb, **options):
    return [feature.phrase for feature in FeatureMiner(kb, **options).fit(CASES, Y).features_]


def only_test(kb):
    """Train on most cases, check that the model is right on the others, and return it with its one feature."""
    model = SemanticClassifier(kb).fit(CASES[:90], Y[:90])
    assert model.score(CASES[90:], Y[90:]) == 1
    (feature,) = model.features_
    return model, feature


def chains(edge):
    """Each case links to the top term itself, or to a term of its own that lies up to three levels below it."""

    def facts(case, n, yes):
        terms = [*(f":t{n}_{level}" for level in range(n // 2 % 4)), ":Seizure" if yes else ":Ataxia"]
        return "".join(edge.format(low, high) for low, high in pairwise(terms)), terms[0]

    return each_case(lambda *case: facts(*case)[0]), each_case(lambda *c: f"{c[0]} :finding {facts(*c)[1]} .")


@pytest.mark.parametrize(
    "edge",
    [
        "{0} rdfs:subClassOf {1} .",
        "{0} skos:broader {1} .",
        "{1} skos:narrower {0} .",
        "{0} <" + WDT + "P279> {1} .",
    ],
)
def test_a_term_or_a_kind_of_it(kb_of, endpoint_of, edge):
    kb = kb_of("".join(chains(edge)))
    assert only_test(kb)[1].phrase in {f"finding is {t}, or a kind of it" for t in ("Seizure", "Ataxia")}
    assert phrases(endpoint_of(kb)) == phrases(kb)


def test_a_model_needs_its_hierarchy_and_not_its_training_cases(kb_of, tmp_path):
    ontology, cases = chains("{0} rdfs:subClassOf {1} .")
    only_test(kb_of(ontology + cases))[0].save(tmp_path / "m.semkb")
    new = ":a :finding :t6_0 . :b :finding :t7_0 ."
    assert load_model(tmp_path / "m.semkb", kb_of(ontology + new)).predict([":a", ":b"]).tolist() == ["yes", "no"]
    without = load_model(tmp_path / "m.semkb", kb_of(new))
    for use in (without.predict, without.explain):
        with pytest.raises(InputError, match=r"lacks: the hierarchy .*subClassOf.* below .*(Seizure|Ataxia)"):
            use([":a"])


def test_a_model_needs_the_named_nodes_behind_shared_ones(kb_of, tmp_path):
    atlas = "".join(f":land{n} :continent :{'Asia' if n % 2 else 'Africa'} . " for n in range(20))
    model, feature = only_test(kb_of(atlas + each_case(lambda case, n, _: f"{case} :country :land{n % 20} .")))
    assert feature.phrase in {f"has a country whose continent is {name}" for name in ("Africa", "Asia")}
    model.save(tmp_path / "m.semkb")
    assert load_model(tmp_path / "m.semkb", kb_of(atlas + ":a :country :land2 .")).predict([":a"]) == ["yes"]
    with pytest.raises(InputError, match=r"lacks: facts with .*continent.* that lead to .*(Africa|Asia)"):
        load_model(tmp_path / "m.semkb", kb_of(":a :country :land2 .")).predict([":a"])


def test_reference_data_is_needed_however_few_cases_share_it(kb_of, tmp_path):
    atlas = "".join(f":land{n} :continent :{'Asia' if n % 2 else 'Africa'} . " for n in range(44))
    only_test(kb_of(atlas + each_case(lambda case, n, _: f"{case} :bornIn :land{n % 44} .")))[0].save(tmp_path / "m")
    with pytest.raises(InputError, match=r"lacks: facts with .*continent"):
        load_model(tmp_path / "m", kb_of(":a :bornIn :land2 .")).predict([":a"])
    with pytest.warns(UserWarning, match="no fact with"):
        load_model(tmp_path / "m", kb_of(":a :age 3 .")).predict([":a"])


@pytest.mark.filterwarnings("ignore:The graph has no fact with")
@pytest.mark.parametrize("other", [":history :Asthma", ":size 4"])
def test_a_new_case_may_bring_its_own_family(kb_of, tmp_path, other):
    def facts(case, n, yes):
        return f"{case} :family :f{n // 8}{yes} . :f{n // 8}{yes} {':history :Cancer' if yes else other} ."

    only_test(kb_of(each_case(facts)))[0].save(tmp_path / "m")
    for yes, label in ((True, "yes"), (False, "no")):
        assert load_model(tmp_path / "m", kb_of(facts(":a", 999, yes))).predict([":a"]) == [label]


def test_no_path_returns_through_a_country_with_few_cases(kb_of):
    kb = kb_of(each_case(lambda case, n, yes: f"{case} :country :land{n // 12 if yes else n // 6}{yes} ."))
    assert all(phrase.startswith("country is ") for phrase in phrases(kb))


@pytest.mark.filterwarnings("ignore:No feature was found")
@pytest.mark.parametrize(
    "facts",
    [
        "{case} :subtype :{label}{n} . :{label}{n} skos:broader :{label} .",
        "{case} :subtype :{label}{n} . :{label} skos:narrower :{label}{n} .",
        "{case} :notes ( :seen :{label} ) .",
        "{case} :notes ( :{label} ) , ( :seen ) , ( :called ) .",
    ],
)
def test_the_label_stays_hidden_below_a_concept_and_in_a_list(kb_of, facts):
    def of(case, n, yes):
        honest = f"{case} :tags ( :{'fever' if n % 4 == 0 else 'calm'} ) ."
        return honest + facts.format(case=case, n=n % 5, label="flu" if yes else "cold")

    miner = FeatureMiner(kb_of(each_case(of))).fit(CASES, [EX + "flu", EX + "cold"] * (N // 2))
    assert {each.phrase for each in miner.features_} == {f"has among its tags: {tag}" for tag in ("fever", "calm")}


@pytest.mark.parametrize("link", [":site :t{0}", ":site [ a :t{0} ]"])
def test_parts_stated_as_restrictions(kb_of, endpoint_of, link):
    def facts(case, n, yes):
        some = "rdfs:subClassOf [ owl:onProperty :{} ; owl:someValuesFrom :{} ]".format
        organ, other = ("Heart", "Brain") if yes else ("Brain", "Heart")
        wholes = f":t{n} {some('part_of', f'm{n}')} . :m{n}" if n % 3 else f":t{n}"
        near = f":t{n} {some('near', [organ, other][n % 5 % 2])} ."
        return f"{case} {link.format(n)} . {wholes} {some('part_of', organ)} . {near}"

    kb = kb_of(each_case(facts))
    assert only_test(kb)[1].phrase.endswith(", or something that is part of it")
    assert phrases(endpoint_of(kb)) == phrases(kb)


@pytest.mark.parametrize("separator", ["|", " > ", "/"])
def test_paths_in_a_text(kb_of, separator):
    def facts(case, n, yes):
        path = (
            ["heart", "rhythm", f"kind {n}"]
            if yes
            else [["heart", "valve", f"kind {n}"], ["lung", "rhythm x"]][n % 4 // 2]
        )
        return f'{case} :problem "{separator.join(path)}" .'

    assert only_test(kb_of(each_case(facts)))[1].phrase == f'problem is "heart{separator}rhythm", or a kind of it'


def test_a_list_in_a_text_is_no_path(kb_of):
    chance = random.Random(0)
    genres = ["action", "comedy", "drama", "horror", "western"]
    kb = kb_of(each_case(lambda case, *_: f'{case} :genres "{"|".join(chance.sample(genres, 3))}" .'))
    found = phrases(kb, significance=1)
    assert 'genres contains "drama"' in found and not any("kind of" in phrase for phrase in found)


def test_membership_of_a_collection_is_one_step(kb_of, endpoint_of):
    def facts(case, n, yes):
        return (
            f"{case} :authors ({' '.join([*(f':a{n}_{at}' for at in range(n // 2 % 7)), ':ann' if yes else ':bob'])}) ."
        )

    kb = kb_of(each_case(facts))
    assert phrases(kb, max_depth=1)[0] == "has among its authors: ann" and phrases(endpoint_of(kb)) == phrases(kb)
    assert not any("rest" in phrase or "first" in phrase for phrase in phrases(kb, significance=1))


@pytest.mark.parametrize("prose", ["rdfs:comment", "<http://purl.obolibrary.org/obo/IAO_0000115>", ":explanation"])
def test_the_prose_of_a_vocabulary_is_mined_only_if_kept(kb_of, prose):
    def facts(case, n, yes):
        text = f"{'diameter' if yes else 'other'} {n}"
        return f'{case} :finding :t{n} . :t{n} a owl:Class ; {prose} "{text}" ; :grade {n % 4} .'

    kb = kb_of(each_case(facts))
    assert phrases(kb) and all("grade" in phrase for phrase in phrases(kb))
    assert any('contains "diameter"' in phrase for phrase in phrases(kb, keep=prose.strip("<>")))


@pytest.mark.parametrize("back", ["", ":s{0} :symptomOf {1} ."])
def test_no_path_returns_through_a_category(kb_of, back):
    def facts(case, n, yes):
        symptom = 0 if yes else 1 + n // 2 % 4
        return f"{case} :symptom :s{symptom} ; :age {n % 7} . {back.format(symptom, case)}"

    features = FeatureMiner(kb_of(each_case(facts)), significance=1).fit(CASES, Y).features_
    assert features and all(len(feature.steps) == 1 for feature in features)


def test_a_co_author_stays(kb_of):
    def facts(case, n, yes):
        return f"{case} :wrote :paper{n} . :other{n} :wrote :paper{n} ; a :{'Chemist' if yes else 'Poet'} ."

    assert [step.inverse for step in only_test(kb_of(each_case(facts)))[1].steps] == [False, True]


OBSERVATIONS = {
    "long table": "[] a :Observation ; :subject {case} ; :code :{code} ; :value {value} .",
    "text codes": '{case} :observation [ :what "{code}" ; :value {value} ; :unit "{unit}" ] .',
    "SOSA": "[] a :Observation ; :hasFeatureOfInterest {case} ; :observedProperty :{code} ; "
    ":hasResult [ :numericValue {value} ] .",
    "FHIR": "[] a f:Observation ; f:subject [ f:link {case} ] ; f:value [ f:value [ f:v {value} ] ] ; "
    'f:code [ f:coding ( [ f:code [ f:v "{code}" ] ] ) ] .',
    "FHIR R4": "[] a f:Observation ; f:Observation.subject [ f:link {case} ] ; "
    "f:Observation.valueQuantity [ f:Quantity.value [ f:value {value} ] ] ; "
    'f:Observation.code [ f:CodeableConcept.coding [ f:Coding.code [ f:value "{code}" ] ] ] .',
}


@pytest.mark.parametrize("shape", OBSERVATIONS)
def test_observations_are_aggregated_by_their_code(kb_of, endpoint_of, shape):
    chance, glucose = random.Random(0), []

    def facts(case, _, yes):
        glucose.append([chance.randrange(20) + (150 if yes else 90) for _ in range(2)])
        others = [(code, chance.randrange(40, 300), code) for code in ("pulse", "sodium") * 2]
        readings = [*(("glucose", value, "pulse") for value in glucose[-1]), *others]
        return " ".join(OBSERVATIONS[shape].format(case=case, code=c, value=v, unit=u) for c, v, u in readings)

    kb = kb_of(f"@prefix f: <{FHIR}> ." + each_case(facts))
    miner = FeatureMiner(kb).fit(CASES, Y)
    (mean,) = (each for each in miner.features_ if each.aggregate == "mean" and "glucose" in each.phrase)
    assert mean.phrase.startswith("mean ") and "its observations whose" in mean.phrase
    np.testing.assert_allclose(miner.transform(CASES)[mean.name], np.mean(glucose, axis=1))
    if shape != "text codes":
        measures = [each.phrase for each in miner.features_ if each.kind == "number"]
        assert all(" whose " in phrase and not phrase.startswith("total") for phrase in measures)
    assert phrases(endpoint_of(kb)) == phrases(kb)


def test_a_long_table_is_aggregated_by_its_tests(kb_of):
    chance, kb = random.Random(0), kb_of("")
    rows = [
        (case, test, chance.randrange(20) + (150 if (test == "glucose") == (n % 2 == 0) else 90))
        for n, case in enumerate(CASES)
        for test in ("glucose", "pulse") * 2
    ]
    kb.add_dataset(pd.DataFrame(rows, columns=["patient", "test", "measurement"]), "labs", entity="patient")
    assert 'mean measurement of its rows in labs whose test is "glucose"' in phrases(kb)


def test_a_result_in_words_goes_with_its_code(kb_of):
    def facts(case, n, yes):
        answers = {"smoker": yes, "drinker": not yes, "runner": n % 3 == 0}
        return " ".join(
            f'{case} :observation [ :code :{c} ; :value "{"often" if a else "never"}" ] .' for c, a in answers.items()
        )

    assert "whose code is" in only_test(kb_of(each_case(facts)))[1].phrase


@pytest.mark.parametrize(("name", "base"), [("icd9_code", 400), ("itemid", 20), ("what", 220_041)])
def test_codes_are_never_averaged(kb_of, name, base):
    def facts(case, n, yes):
        return f"{case} :event [ :{name} {base + 2 * (n % 14)} ], [ :{name} {base + (50 if yes else 30 + n % 5)} ] ."

    features = FeatureMiner(kb_of(each_case(facts)), significance=1).fit(CASES, Y).features_
    assert {each.aggregate for each in features} <= {"exists", "count"}
    assert any(each.phrase.endswith(f"is {base + 50}") for each in features)


def test_years_are_not_added_up(kb_of):
    kb = kb_of(each_case(lambda case, n, _: f"{case} :paper [ :date {1990 + n % 9} ], [ :date {2000 + n % 7} ] ."))
    assert {each.aggregate for each in FeatureMiner(kb, significance=1).fit(CASES, Y).features_} >= {"min", "max"}
    assert not any(phrase.startswith("total") for phrase in phrases(kb, significance=1))


def test_shares_are_offered_beside_counts(kb_of):
    def facts(case, n, yes):
        size = 1 + n // 2 % 8
        return " ".join(
            f"{case} :race [ a :{kind} ] ." for kind in ["Won"] * size * (3 if yes else 2) + ["Lost"] * size
        )

    model, feature = only_test(kb_of(each_case(facts)))
    assert feature.phrase in {f"share of its races of the kind {kind}" for kind in ("Won", "Lost")}
    assert "%" in str(model)


def test_an_inverse_property_lends_its_label(kb_of):
    facts = each_case(lambda case, n, yes: f":d{n} a :{'Surgeon' if yes else 'Nurse'} ; :treats {case} .")
    kb = kb_of(facts + ':treatedBy owl:inverseOf :treats ; rdfs:label "is treated by" .')
    assert phrases(kb)[0] in {"is treated by a Surgeon", "is treated by a Nurse"}


def test_one_blank_node_is_followed_on_an_endpoint(kb_of, endpoint_of):
    kb = kb_of(each_case(lambda case, _, yes: f"{case} :pet [ :eats :{'meat' if yes else 'hay'} ] ."))
    miner = FeatureMiner(kb).fit(CASES, Y)
    expected = miner.transform(CASES[:1])
    assert miner.set_params(kb=endpoint_of(kb)).transform(CASES[:1]).equals(expected) and expected.any(axis=None)

"""Labels are noise here, so whatever predicts them better than the honest sign is a leak."""

import numpy as np
import pandas as pd
import pytest

from semkb import FeatureMiner, InputError, KnowledgeBase, SemanticClassifier, SPARQLFeatures, load_model
from semkb.features.leaks.hiding import find_hidden
from semkb.features.leaks.suspects import copies_label, is_identifier
from semkb.vocabulary import local_name

EX = "http://example.org/"
WD = "http://www.wikidata.org/"
N = 100
ENTITIES = [f"{EX}p{i}" for i in range(N)]
NAMES = np.random.default_rng(0).permutation(["flu", "cold"] * (N // 2)).astype(object)
LABELS = EX + NAMES
OTHER = {"flu": "cold", "cold": "flu"}
# The sign agrees with the label for four in five.
SIGNS = ["fever" if (name == "flu") == (i % 5 > 0) else "sneeze" for i, name in enumerate(NAMES)]
BASE = "".join(f":p{i} :diag :{NAMES[i]} ; :symptom :{SIGNS[i]} .\n" for i in range(N))
ACHE = "[ a owl:Restriction ; owl:onProperty :symptom ; owl:hasValue {} ]"


def each(template, wrong=(), among=range(70)):
    """State the template for some entities: `$` is the entity, `%` its label, and `#` its number."""
    names = {i: OTHER[NAMES[i]] if i in wrong else NAMES[i] for i in among}
    return "".join(template.replace("$", ":p#").replace("%", n).replace("#", str(i)) + " .\n" for i, n in names.items())


def hidden_names(kb, labels=LABELS, target="diag", **options):
    return {local_name(name) for name, _ in find_hidden(kb, ENTITIES, labels, target=target, **options).reasons}


def best_agreement(table):
    """Return how often the best single column, as a test of being above its least value, agrees with the label."""
    agree = (table > table.min()).eq(NAMES == "flu", axis=0).mean()
    return np.maximum(agree, 1 - agree).max()


def mined(kb, labels=LABELS, target="diag"):
    return FeatureMiner(kb, target=target).fit_transform(ENTITIES, labels)


RESTATEMENTS = {
    "n-ary node": (each("$ :hasDx [ :code :% ]"), {"hasDx"}),
    "node that points at the entity": (each("[ :about $ ; :code '%' ]", wrong=[3, 4]), {"about"}),
    "nested node": (each("$ :hasDx [ :concept [ :display 'Acute %' ] ]"), {"concept"}),
    "node of the label's class": (each("$ :hasDx [ a :% ]"), {"hasDx", "flu", "cold"}),
    "one of several nodes": (each("$ :obs [ :code :% ], [ :code :pulse ]"), {"code = flu", "code = cold"}),
    "one of several values": (each("$ :symptom :%"), {"symptom = flu", "symptom = cold"}),
    "one of several texts": (each("$ :tag '%', 'seen #'"), {"tag = flu", "tag = cold"}),
    "text": (each("$ rdfs:comment 'On day #, found to have %.'", wrong=[1, 2, 3]), {"comment"}),
    "label's label": (each("$ :note 'Visit #: the %word'") + ":flu rdfs:label 'fluword' .", {"note"}),
    "synonym": (each("$ :note 'Visit #: a %word'") + ":flu skos:altLabel 'fluword'@en .", {"note"}),
    "plural": (each("$ :note 'Visit #: one of many %s'"), {"note"}),
    "notation in a node": (
        each("$ :hasDx [ :code '%' ]").replace("flu", "6142004").replace("cold", "J00")
        + ":flu skos:notation '6142004' . :cold skos:notation 'J00' .",
        {"hasDx"},
    ),
    "code": (each("$ :icd 'J%1'", wrong=[1]), {"icd"}),
    "few entities": (each("$ :coded '%'", among=range(12)), {"coded"}),
    "alias": (
        each("$ :hasDx [ :code :x%1 ]") + ":xflu1 owl:sameAs :flu . :cold skos:exactMatch :xcold1 .",
        {"hasDx"},
    ),
    "named property": (each("$ :has_% true", wrong=[1]), {"has_flu", "has_cold"}),
    "named class": (each("$ a :%Case", wrong=[1]), {"fluCase", "coldCase"}),
    "defined class": (
        each("$ a :K%1")
        + ":Kflu1 rdfs:subClassOf :Viral, [ owl:onProperty :diag ; owl:hasValue :flu ] . :cold a :Mild ."
        + ":Kcold1 rdfs:subClassOf [ owl:onProperty :diag ; owl:someValuesFrom :Mild ] .",
        {"Kflu1", "Kcold1", "Viral"},
    ),
    "equivalent of a defined class": (
        each("$ a :K%1")
        + ":K1 owl:equivalentClass :Kflu1 ; rdfs:subClassOf [ owl:onProperty :diag ; owl:hasValue :flu ] ."
        + ":Kcold1 rdfs:subClassOf [ owl:onProperty :diag ; owl:hasValue :cold ] .",
        {"Kflu1", "Kcold1"},
    ),
    "kind of a defined class": (
        each("$ a :K%1")
        + ":Kflu1 rdfs:subClassOf :K1 . :Kcold1 rdfs:subClassOf :K2 ."
        + ":K1 owl:equivalentClass [ owl:intersectionOf (:Patient [ owl:onProperty :diag ; owl:hasValue :flu ]) ] ."
        + "[ owl:onProperty :diag ; owl:hasValue :cold ] owl:equivalentClass :K2 .",
        {"Kflu1", "Kcold1", "K1", "K2"},
    ),
}


@pytest.mark.parametrize("kind", RESTATEMENTS)
def test_a_partial_restatement_is_hidden_and_the_honest_sign_stays(kb_of, kind):
    facts, expected = RESTATEMENTS[kind]
    kb = kb_of(BASE + facts)
    assert hidden_names(kb) == {"diag", *expected}
    assert best_agreement(mined(kb)) == pytest.approx(0.8)


def test_an_endpoint_hides_the_same(kb_of, endpoint_of):
    kinds = ("n-ary node", "one of several values", "one of several texts", "text", "defined class")
    kb = kb_of(BASE + "".join(RESTATEMENTS[kind][0] for kind in kinds))
    remote = endpoint_of(kb)
    assert hidden_names(remote) == hidden_names(kb)
    pd.testing.assert_frame_equal(mined(remote), mined(kb))


@pytest.mark.parametrize(
    "facts",
    [
        each("$ :familyHistory :%", wrong=range(0, 70, 4)),
        each("$ :relative [ :had :% ]", wrong=range(0, 70, 4)),
        each("$ :note 'Visit #: her mother had %'", wrong=range(0, 70, 4)),
        each("$ :symptom :%", among=[1]),
        each("$ :heat_index 1#0"),
        each("$ :fluShot '%'", wrong=range(0, 70, 4)),
        each("$ a :Inpatient", among=np.flatnonzero(NAMES == "flu")[:20])
        + ":Inpatient rdfs:subClassOf [ owl:onProperty :diag ; owl:someValuesFrom :Ill ] ."
        + ":flu a :Ill . :cold a :Ill .",
    ],
    ids=["family history", "relative", "text", "one entity", "index", "named property", "some diagnosis"],
)
def test_honest_facts_stay(kb_of, facts):
    assert hidden_names(kb_of(BASE + facts)) == {"diag"}


@pytest.mark.parametrize(("wrong", "expected"), [([1], {"diag", "outcome"}), (range(4), {"diag"})])
def test_a_yes_or_no_in_a_node_is_hidden_only_as_a_copy(kb_of, wrong, expected):
    facts = each("$ :outcome [ :value % ]", wrong).replace("flu", "true").replace("cold", "false")
    assert hidden_names(kb_of(BASE + facts), NAMES == "flu") == expected


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        (each("$ :note 'Case # was rated % risk'", wrong=[1]), {"diag", "note"}),
        (each("$ :note 'Case # has a % pulse'", wrong=range(4)), {"diag"}),
        (each("$ :finding '% pulse', 'seen #'"), {"diag"}),
    ],
)
def test_a_high_or_low_in_a_sentence_is_hidden_only_as_a_copy(kb_of, facts, expected):
    kb = kb_of(BASE + facts.replace("flu", "high").replace("cold", "low"))
    assert hidden_names(kb, np.where(NAMES == "flu", "high", "low").astype(object)) == expected


@pytest.mark.parametrize(
    ("facts", "words", "labels", "expected"),
    [
        (each("$ :note 'Case # was %'"), ("readmitted", "not readmitted"), NAMES == "flu", {"note"}),
        (each("$ a :%Case"), ("Readmitted", "Usual"), NAMES == "flu", {"ReadmittedCase"}),
        (each("$ :note 'Case #, %'"), ("readmitted: 2", "readmitted: 3"), 2 + (NAMES == "cold"), {"note"}),
        (each("$ :note 'Case # may be %'", range(0, 70, 4)), ("readmitted", "well"), NAMES == "flu", set()),
    ],
)
def test_the_name_of_the_target_names_a_label_that_has_none(kb_of, facts, words, labels, expected):
    kb = kb_of(each("$ :wasReadmitted true", among=range(N)) + facts.replace("flu", words[0]).replace("cold", words[1]))
    assert hidden_names(kb, labels, "wasReadmitted") == {"wasReadmitted", *expected}


def test_a_mention_of_the_label_that_nearly_all_have_is_no_restatement(kb_of):
    labels = np.where(np.arange(N) < 4, EX + "flu", EX + "cold")
    assert hidden_names(kb_of(BASE + each("$ :season :cold", among=range(N))), labels) == {"diag"}


@pytest.mark.parametrize("target", ["diag", None])
def test_siblings_of_the_target_stay_after_reasoning(kb_of, target):
    kb = kb_of(BASE + ":diag rdfs:subPropertyOf :finding . :symptom rdfs:subPropertyOf :finding .")
    kb.reason()
    assert hidden_names(kb, target=target) == {"diag", "finding"}


@pytest.mark.parametrize("value", [":ache", "'ache'"])
def test_a_value_that_follows_from_the_label_is_hidden_without_the_rest_of_its_property(kb_of, value):
    axioms = f":flu rdfs:subClassOf {ACHE.format(value)} . :Hot owl:equivalentClass {ACHE.format(':fever')} ."
    kb, target = kb_of(BASE.replace(":diag", "a") + axioms), [":flu", ":cold"]
    assert hidden_names(kb, target=target) == {"flu", "cold"}
    kb.reason()
    assert {name for name in hidden_names(kb, target=target) if "symptom" in name} == {"symptom = ache"}
    assert best_agreement(mined(kb, target=target)) == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        (":symptom(?p, :ache)", "symptom = ache"),
        ('symptom(?p, "ache")', "symptom = ache"),
        (":symptom(?p, ?d)", "symptom"),
    ],
)
def test_a_rule_hides_only_the_value_that_it_concludes_from_the_label(kb_of, tmp_path, head, expected):
    kb, rules = kb_of(BASE), tmp_path / "r.swrl"
    rules.write_text(f"@prefix : <{EX}> .\n:diag(?p, :flu) ^ :diag(?p, ?d) -> {head}\n")
    kb.load(rules)
    kb.reason()
    assert hidden_names(kb) == {"diag", expected}
    assert expected == "symptom" or best_agreement(mined(kb)) == pytest.approx(0.8)


def test_hidden_values_stay_hidden_in_queries_saved_models_and_exports(kb_of, tmp_path):
    kb = kb_of(BASE + each("$ :symptom :%, '%'", among=np.flatnonzero(NAMES == "flu")))
    query = "SELECT ?entity (COUNT(?s) AS ?n) { ?entity :symptom ?s } GROUP BY ?entity"
    assert (SPARQLFeatures(kb, query, target="diag").fit_transform(ENTITIES, LABELS) == 1).all(axis=None)
    query = "SELECT ?entity (COUNT(?s) AS ?n) { ?entity :symptom ?s FILTER(?s != :sneeze) } GROUP BY ?entity"
    for options in ({}, {"queries": query, "max_depth": 0}):
        SemanticClassifier(kb, "tree", target="diag", **options).fit(ENTITIES, LABELS).save(tmp_path / "m.json")
        model = load_model(tmp_path / "m.json", kb)
        assert model.score(ENTITIES, LABELS) == pytest.approx(0.8)
        answers = kb.query(model.to_sparql(entities=ENTITIES)).set_index("entity")["prediction"]
        assert answers[ENTITIES].tolist() == model.predict(ENTITIES).tolist()


def test_a_rule_reads_a_property_but_not_its_hidden_values(kb_of):
    kb = kb_of(BASE + each("$ :symptom :%") + ":p0 :near :flu .")

    def fit(body):
        return SemanticClassifier(kb, "tree", target="diag", rules=f"{body} -> :diag(?p, :flu)").fit(ENTITIES, LABELS)

    assert len(fit(":symptom(?p, :fever)").theory_.rules) == 1
    for body in (":symptom(?p, :flu)", ":symptom(?p, ?s) ^ :near(?p, ?s)"):
        with pytest.raises(InputError, match="hidden value of"):
            fit(body)


@pytest.mark.parametrize(
    "axiom",
    [":Patient owl:hasKey (:diag :town) .", ":diag a owl:InverseFunctionalProperty ."],
)
def test_facts_that_equality_by_label_has_copied_are_hidden(kb_of, axiom):
    facts = BASE + axiom + "".join(f":p{i} a :Patient ; :town :t{i % 3} ; :weight {i * i % 97} ." for i in range(N))
    kb = kb_of(facts)
    kb.reason()
    pd.testing.assert_frame_equal(mined(kb), mined(kb_of(facts)))
    model = SemanticClassifier(kb, "tree", target="diag").fit(ENTITIES, LABELS)
    assert model.score(ENTITIES, LABELS) == pytest.approx(0.8)
    assert kb.n_inferred
    with pytest.raises(InputError, match="reason --clear"):
        model.to_sparql()


def test_wikibase_statements_of_the_target_are_hidden_whatever_they_hold(kb_of):
    kb = kb_of(each(f"$ <{WD}prop/direct/P5> :% ; <{WD}prop/P5> [ <{WD}prop/statement/P5> # ] ; <{WD}prop/P55> 1"))
    hidden = find_hidden(kb, ENTITIES, target=WD + "prop/direct/P5")
    assert hidden.properties == {f"{WD}prop/{form}P5" for form in ("", "direct/", "statement/")}


def test_instance_of_does_not_repeat_a_target_class(kb_of):
    kb = kb_of(
        each(f"$ a :% ; <{WD}prop/direct/P31> :%, :Human") + ":flu owl:equivalentClass :Grippe . :p0 a :Grippe ."
    )
    assert hidden_names(kb, None, [":flu", ":cold"]) == {"flu", "cold", "Grippe", "P31 = flu", "P31 = cold"}


def test_instance_of_does_not_name_a_kind_of_a_target_class(kb_of):
    kb = kb_of(each("$ a :%") + f":p0 <{WD}prop/direct/P31> :Avian . :Avian <{WD}prop/direct/P279> :flu .")
    assert "P31 = Avian" in hidden_names(kb, None, [":flu", ":cold"])


def test_a_query_cannot_take_a_quoted_label_apart(kb_of):
    kb = kb_of(each("$ :diag :% {| :by :doctor |} ; :age 1 {| :by :nurse |}", among=range(N)))
    query = "SELECT ?entity (COUNT(*) AS ?n) { ?r rdf:reifies ?t BIND(SUBJECT(?t) AS ?entity) } GROUP BY ?entity"
    assert (SPARQLFeatures(kb, query, target="diag").fit_transform(ENTITIES, LABELS) == 1).all(axis=None)


def test_columns_that_restate_the_label_are_hidden():
    rows, other = np.arange(N), np.array([OTHER[name] for name in NAMES])
    table = pd.DataFrame(
        {
            "coded": np.where(rows < 70, np.where(rows == 1, other, NAMES), "pending"),
            "note": [f"Ward {i % 3}: {name.upper()}" if i % 2 else "Ward 1" for i, name in enumerate(NAMES)],
            "number": np.where(rows == 1, other, NAMES) == "flu",
            "family": np.where(rows % 4, NAMES, other),
            "heat_index": rows * 7 % 180,
        }
    )
    assert set(SemanticClassifier(None, "tree").fit(table, NAMES).hidden_) == {"coded", "note", "number"}


def test_a_strong_predictor_is_no_copy():
    labels = np.arange(400) % 2
    assert copies_label(np.where(np.arange(400) < 4, 1 - labels, labels), labels)
    assert not copies_label(np.where(np.arange(400) < 16, 1 - labels, labels), labels)


@pytest.mark.parametrize(("name", "expected"), [("heat_index", False), ("index", True), ("row index", True)])
def test_only_the_index_of_a_record_is_an_identifier(name, expected):
    assert is_identifier(name, np.arange(0.0, 300, 3)) == expected


def test_a_key_does_not_hide_another_tables_column_of_the_same_name():
    kb = KnowledgeBase()
    kb.add_dataset(pd.DataFrame({"patient": ENTITIES, "sign": SIGNS}), name="events")
    cohort = pd.DataFrame({"patient": ENTITIES, "sex": ["f", "m"] * (N // 2), "ill": NAMES})
    kb.add_dataset(cohort, name="cohort", entity="patient", target="ill")
    X, y = kb.dataset("cohort")
    assert SemanticClassifier(kb, "tree").fit(X, y).score(X, y) == pytest.approx(0.8)

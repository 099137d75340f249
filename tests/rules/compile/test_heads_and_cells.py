import numpy as np
import pandas as pd
import pyoxigraph as ox
import pytest

from semkb import (
    FeatureRankSelector,
    InputError,
    KnowledgeSampler,
    KnowledgeTreeClassifier,
    SemanticClassifier,
    SemkbWarning,
    parse_rules,
    read_rules,
)
from semkb.estimators.base import rules_of

RULES = "large :- size > 0.7.\nsmall :- size < 0.3.\n"
X = pd.DataFrame(np.random.RandomState(0).rand(60, 2), columns=["size", "weight"])
Y = np.select([X["size"] > 0.7, X["size"] < 0.3], ["large", "small"], "middling")


@pytest.mark.parametrize("text", [RULES + "heavy :- weight > 0.5.", RULES.replace("small", "tiny")])
def test_a_spare_or_misnamed_head_does_not_overrule_the_labels(text):
    for model in (KnowledgeTreeClassifier(text), SemanticClassifier(learner="tree", rules=text)):
        with pytest.warns(SemkbWarning, match="is set aside"):
            assert model.fit(X, Y).predict(X).tolist() == Y.tolist()
    with pytest.warns(SemkbWarning, match="is set aside"):
        assert set(KnowledgeSampler(text).fit_resample(X, Y)[1]) == set(Y)


@pytest.mark.filterwarnings("ignore:No training row")
def test_a_default_rule_leaves_the_other_heads_as_classes():
    model, seen = KnowledgeTreeClassifier(RULES + "middling :- not(large), not(small)."), Y != "small"
    assert model.fit(X).predict(X).tolist() == Y.tolist()
    assert model.fit(X[seen], Y[seen]).predict(X).tolist() == Y.tolist()


def test_a_built_in_reads_the_cell_although_an_individual_has_its_name(tmp_path):
    (tmp_path / "places.ttl").write_text("<http://example.org/London> a <http://example.org/Place> .")
    (tmp_path / "rule.swrl").write_text('city(?p, ?c) ^ swrlb:startsWith(?c, "L") -> h(?p)')
    rules = read_rules(tmp_path / "places.ttl", tmp_path / "rule.swrl")
    assert rules.evaluate(pd.DataFrame({"city": ["London", "Lima", "Paris"]})).truth["h"].tolist() == [
        True,
        True,
        False,
    ]


def test_a_built_in_reads_a_cell_that_is_named_like_a_variable(tmp_path):
    parse_rules('s(?x, ?y) ^ swrlb:startsWith(?y, "y") -> h(?x)').write(tmp_path / "rule.ttl")
    truth = read_rules(tmp_path / "rule.ttl").evaluate(pd.DataFrame({"s": ["y", "q", "x"]})).truth
    assert truth["h"].tolist() == [True, False, False]


def test_the_one_label_of_all_rows_is_the_default_class():
    seen = Y == "middling"
    for model in (KnowledgeTreeClassifier(RULES), SemanticClassifier(rules=RULES)):
        with pytest.warns(SemkbWarning, match="only its rules predict it"):
            assert model.fit(X[seen], Y[seen]).predict(X).tolist() == Y.tolist()
    with pytest.raises(InputError, match="Tie a head to its label"):
        KnowledgeTreeClassifier(RULES).fit(X, [0] * len(X))


def test_the_selector_does_not_follow_a_refuted_rule():
    with pytest.warns(SemkbWarning, match="'heavy' is set aside"):
        selector = FeatureRankSelector(RULES + "heavy :- weight > 0.5.", k=1).fit(X, Y)
    assert selector.ranking_.set_index("feature")["pagerank"]["weight"] == 0


def test_sparql_is_ordered_although_a_superclass_closes_a_cycle(kb_of):
    kb = kb_of(":Adult rdfs:subClassOf :Person . :Child a owl:Class . :ann a :Person . :bo a :Person ; :age 2 .")
    (store := ox.Store()).extend(kb.oxigraph)
    store.update(read_rules(kb, "Adult :- Person, not(Child).\nChild :- Person, :age < 18.").to_sparql())
    store.update(read_rules(kb, "Adult :- :age >= 0, not(Minor).\nMinor :- Person, :age < 18.").to_sparql())
    assert not store.query("ASK { <http://example.org/bo> a <http://example.org/Adult> }")
    assert store.query("ASK { <http://example.org/bo> a <http://example.org/Child> }")


def test_definitions_that_negate_each_other_have_no_sparql(kb_of):
    kb = kb_of("[ owl:complementOf :B ] rdfs:subClassOf :A . [ owl:complementOf :A ] rdfs:subClassOf :B .")
    with pytest.warns(SemkbWarning, match="cycle through negation"):
        assert "INSERT" not in kb.rules().to_sparql()


def test_a_fit_names_invented_terms_as_reading_the_rules_does(kb_of):
    facts = ':a :y "p" ; :v 1 . :b :y "q" ; :v 2 . :A owl:subClassOf :B . :t a owl:Datatype .'
    problems = tuple(map(str, kb_of(facts).rules().problems))
    assert ["rdfs:Datatype?" in problems[0], "rdfs:subClassOf?" in problems[1]] == [True, True]
    assert rules_of(kb_of(facts), None).problems == kb_of(facts).rules().problems

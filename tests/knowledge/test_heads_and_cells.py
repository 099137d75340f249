import numpy as np
import pandas as pd
import pytest

from semkb import KnowledgeSampler, KnowledgeTreeClassifier, SemanticClassifier, SemkbWarning, parse_rules, read_rules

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

import numpy as np
import pandas as pd
import pytest

from semkb import FeatureMiner, KnowledgeBase, SemanticClassifier, SemkbWarning

PATIENTS = [f"http://example.org/p{i}" for i in range(40)]
RANDOM = np.random.RandomState(0)
BILLS = pd.DataFrame(
    {
        "patient": PATIENTS + RANDOM.choice(PATIENTS, 260).tolist(),
        "cost": RANDOM.choice([10.5, 3, 80], 300),
        "drug": RANDOM.choice(["a", "b"], 300),
    }
)


def test_each_row_counts():
    kb = KnowledgeBase()
    kb.add_dataset(BILLS, "bills", entity="patient")
    truth = BILLS.groupby("patient")["cost"].agg(["count", "sum", "mean"]).loc[PATIENTS]
    mined = FeatureMiner(kb, significance=1).fit_transform(PATIENTS, truth["sum"] > truth["sum"].median())
    np.testing.assert_allclose(mined[["count(bills)", "sum(bills / cost)", "mean(bills / cost)"]], truth)
    assert "sum(cost)" not in mined
    X, _ = kb.dataset("bills")
    pd.testing.assert_frame_equal(X.reset_index(drop=True), BILLS)
    assert X.index.tolist() == BILLS["patient"].tolist()


def test_the_entity_keeps_its_own_facts_and_rows_join_no_class(kb_of):
    kb = kb_of(":drug a owl:DatatypeProperty ; rdfs:domain :Patient .")
    kb.add_dataset(BILLS, "bills", entity="patient")
    found = kb.query("SELECT ?patient ?drug { ?patient <http://example.org/drug> ?drug }")
    assert set(found.itertuples(index=False)) == set(BILLS[["patient", "drug"]].itertuples(index=False))


def test_a_model_of_the_rows_themselves_needs_no_graph():
    kb, visits = KnowledgeBase(), BILLS.groupby("patient")["cost"].transform("count")
    kb.add_dataset(BILLS.assign(often=visits > 7), "bills", entity="patient", target="often")
    model = SemanticClassifier(kb, "tree").fit(*kb.dataset("bills"))
    assert not any(feature.reads_graph for feature in model.features_)


def test_an_export_predicts_the_entities_and_not_their_rows():
    kb = KnowledgeBase()
    table = pd.DataFrame({"patient": PATIENTS, "age": [20, 30, 70, 80] * 10, "old": [0, 0, 1, 1] * 10})
    kb.add_dataset(pd.concat([table, table]), "visits", entity="patient", target="old")
    model = SemanticClassifier(kb, "tree").fit(*kb.dataset("visits"))
    assert sorted(kb.query(model.to_sparql())["entity"]) == sorted(PATIENTS)


def test_keys_that_look_like_a_join_are_reported():
    kb = KnowledgeBase()
    kb.add_dataset(pd.DataFrame({"id": [1, 2], "drug": ["a", "b"]}), "drugs", entity="id")
    with pytest.warns(SemkbWarning, match="keys do not join"):
        kb.add_dataset(pd.DataFrame({"id": [1, 2], "sex": ["F", "M"]}), "people", entity="id")

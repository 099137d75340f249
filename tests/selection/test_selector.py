import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.utils.estimator_checks import check_estimator

from semkb import (
    FeatureRankSelector,
    InputError,
    KnowledgeBase,
    Relation,
    SemanticClassifier,
    SemkbWarning,
    parse_rules,
    store_relations,
)
from semkb.resources import shipped

TABLE = pd.DataFrame(np.random.RandomState(0).rand(2000, 6), columns=list("abcdef"))
Y = np.where(TABLE["f"] + TABLE["e"] > 1, "yes", "no")


def ranking(relations, y=None, **options):
    return FeatureRankSelector(relations, **options).fit(TABLE, y).ranking_.set_index("feature")


@pytest.mark.parametrize("seed", range(10))
def test_the_ranks_are_those_of_a_power_iteration(seed):
    random, names = np.random.RandomState(seed), ["target", *TABLE]
    weights = random.rand(7, 7) * (random.rand(7, 7) < 0.3) * (1 - np.eye(7))
    weights[:, 0], weights[0, 1] = 0, 1
    relations = [(names[a], "dependsOn", names[b], weights[a, b]) for a, b in np.argwhere(weights)]
    weights[weights.sum(axis=1) == 0, 0] = 1
    ranks = start = np.eye(7)[0]
    for _ in range(300):
        ranks = 0.3 * start + 0.7 * ranks @ (weights / weights.sum(axis=1, keepdims=True))
    found = ranking(relations, damping=0.7)
    assert found["pagerank"][names[1:]].tolist() == pytest.approx(ranks[1:], abs=1e-7)
    assert found["score"].is_monotonic_decreasing


def test_independence_passes_no_rank_and_comes_after_what_is_outside_the_graph():
    chain = [("target", "dependsOn", "c"), ("c", "dependsOn", "d"), ("c", "dependsOn", "a")]
    found = ranking(
        [*chain, ("d", "independentOf", "c"), ("c", "independentOf", "e"), ("a", "independentOf", "target")]
    )
    assert found.index.tolist() == list("cbdefa") and (found["score"][1:] == 0).all()
    assert found["reason"][["a", "d"]].tolist() == ["independent of target", "not connected to target"]


def test_redundancy_lowers_the_weaker_feature_along_a_chain():
    depends = [("target", "dependsOn", name, weight) for name, weight in zip("abcd", (10, 9, 8, 7), strict=True)]
    found = ranking([*depends, ("b", "redundantWith", "a"), ("b", "redundantWith", "c", 0.5)])
    assert found.index[:4].tolist() == list("adcb") and found["reason"]["c"] == "target -> c; redundant with a"
    assert found["score"]["c"] == pytest.approx(found["pagerank"]["c"] / 2)


@pytest.mark.filterwarnings("error")
def test_rdf_tables_and_the_store_give_the_same_relations(kb_of, tmp_path):
    rows = [("target", "dependsOn", "b", 2.5), ("target", "dependsOn", "c", 1), ("c", "dependsOn", "d", 1)]
    rdf = kb_of("""@prefix semkb: <urn:semkb:> . :target semkb:dependsOn :c . :c semkb:dependsOn :d .
        [] semkb:from :target ; semkb:relation semkb:dependsOn ; semkb:to "b" ; semkb:weight 2.5 .""")
    (tmp_path / "plain.csv").write_text("target,urn:semkb:dependsOn,b,2.5\ntarget,dependsOn,c,\nc,dependsOn,d,\n")
    (tmp_path / "sheet.csv").write_text(
        "from;relation;to;weight\ntarget;depends on;b;2,5\ntarget;depends on;c;1\nc;depends on;d;1\n"
    )
    kb = KnowledgeBase()
    store_relations(kb, [Relation(*row) for row in rows])
    for given in (rdf, pd.DataFrame(rows), tmp_path / "plain.csv", tmp_path / "sheet.csv", kb):
        pd.testing.assert_frame_equal(ranking(given), ranking(rows))
    assert len(kb) == 0


def test_relations_neither_replace_a_dataset_nor_pass_for_one(semkb):
    with KnowledgeBase("my.kb") as kb:
        kb.add_dataset(TABLE[:3], "mine")
        store_relations(kb, [Relation("target", "dependsOn", "a")])
        with pytest.raises(InputError, match="has a dataset named 'mine'"):
            store_relations(kb, [], "mine")
    shown = semkb("info", "my.kb").out
    assert "mine (dataset)" in shown and "relations (written by semkb)" in shown


def test_rules_give_relations_also_for_a_class_of_one_row():
    y = np.where(np.arange(2000) == 1, "rare", "common")
    found = ranking(parse_rules("rare :- b > 0.5, high. high :- c > 0.5, d > 0.5."), y)
    assert found.index[:3].tolist() == list("bcd") and found["reason"]["c"] == "target -> rule rare -> rule high -> c"


def test_the_blend_overtakes_a_wrong_graph_as_rows_grow():
    wrong = [("target", "dependsOn", "a"), ("target", "dependsOn", "b"), ("f", "independentOf", "target")]
    selector = FeatureRankSelector(wrong, k=2, blend=True)
    assert [selector.fit(TABLE[:n], Y[:n]).transform(TABLE).columns.tolist() for n in (10, 300)] == [
        ["a", "b"],
        ["e", "f"],
    ]


def test_typos_are_named():
    with pytest.raises(InputError, match=r"'dependOn' is none of.*dependsOn"):
        ranking([("target", "dependOn", "a")])
    with pytest.raises(InputError, match="No relation or rule leads"):
        ranking([])
    with pytest.warns(SemkbWarning, match="'bb', which is no feature"):
        ranking([("target", "dependsOn", "a"), ("target", "dependsOn", "bb")])


def test_mined_features_join_the_graph(kb_of):
    facts = (
        f":p{n} :age {n * 7 % 31} ; :owns [ :price {n + 30 * (n % 3 == 0)} ] ; :ill {str(n % 3 == 0).lower()} ."
        for n in range(40)
    )
    kb = kb_of("\n".join([*facts, ":ill <urn:semkb:dependsOn> :price ."]))
    model = SemanticClassifier(kb, "tree", target=":ill", select=FeatureRankSelector(k=1)).fit()
    assert model.selector_.ranking_["reason"][1].startswith("ill -> price -> ")
    assert all("price" in feature.name for feature in model.features_)


def test_another_selector_counts_features_and_not_their_categories():
    table = TABLE[:200].assign(g=np.char.add(Y[:200], (np.arange(200) % 3).astype(str)))
    model = SemanticClassifier(None, "tree", select=SelectKBest(chi2, k=3)).fit(table, Y[:200])
    assert table.columns[model.selector_.support_].tolist() == ["e", "f", "g"]


def test_the_breast_cancer_ontology_names_the_columns_and_picks_one_measure_of_size():
    X, _ = load_breast_cancer(return_X_y=True, as_frame=True)
    kept = FeatureRankSelector(shipped("ontologies") / "breast_cancer.ttl", k=5).fit(X).ranking_.head(5)
    assert kept["reason"][1] == "diagnosis -> size of the nuclei -> worst radius"
    assert not kept["feature"].str.contains("area|perimeter").any()


def test_the_conventions_of_scikit_learn_hold():
    check_estimator(FeatureRankSelector(k=1, blend=True), on_skip=None)

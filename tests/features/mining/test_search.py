import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from semkb import FeatureMiner, InputError, KnowledgeTreeClassifier, SemkbWarning
from semkb.features.mining import summary
from semkb.features.mining.gain import Gain
from semkb.graph.local import graph_of

EX = "http://example.org/"


def people(n):
    return [f"{EX}p{i}" for i in range(n)], np.arange(n) % 2


def graph(n, positive, negative, extra=""):
    return extra + "".join(f":p{i} {(positive if i % 2 else negative).replace('#', str(i))} .\n" for i in range(n))


@pytest.mark.parametrize(
    ("positive", "negative", "extra", "name"),
    [
        (":owns [] ; a :P", "a :P", "", "owns exists"),
        (":owns [ :colour :red ]", ":owns [ :colour :c# ]", "", "owns / colour = red"),
        (":owns [ a :K# ] . :K# rdfs:subClassOf :Dog", ":owns [ a :Cat ]", "", "owns some Dog"),
        ("a :P . :o# :employs :p#", "a :P", "", "inverse employs exists"),
        (":in :a# . :a# :in :b# . :b# :in :eu", ":in :c#", ":in a owl:TransitiveProperty .", "in+ = eu"),
        (":owns [ a :Dog ], [ a :Dog ]", ":owns [ a :Dog ], [ a :Cat ]", "", "count(owns [Dog])"),
        (":had [ :pain 9 ], [ :pain 9 ]", ":had [ :pain 9 ], [ :pain 1 ]", "", "count(had [pain = 9])"),
        (
            ":had [ :hours 5.# ], [ :hours 9.# ]",
            ":had [ :hours 1.# ], [ :hours 9.# ]",
            "",
            "min(had / hours)",
        ),
        (
            ":has [ a :N ; :charge 1.# ], [ a :O ; :charge 5.# ]",
            ":has [ a :O ; :charge 1.# ], [ a :N ; :charge 5.# ]",
            "",
            "has [N] / charge",
        ),
        (
            ':saw [ :on "2020-01-01"^^xsd:date ], [ :on "2024-01-01"^^xsd:date ]',
            ':saw [ :on "2020-01-01"^^xsd:date ], [ :on "2021-01-01"^^xsd:date ]',
            "",
            "latest(saw / on)",
        ),
        (':note "Throbbing pain #"', ':note "dull pain #"', "", 'note contains "throbbing"'),
    ],
)
def test_each_kind_of_feature_is_found(kb_of, positive, negative, extra, name):
    entities, labels = people(20)
    table = FeatureMiner(kb_of(graph(20, positive, negative, extra))).fit_transform(entities, labels)
    assert set(table[name][labels == 1]).isdisjoint(table[name][labels == 0])


def test_names_use_labels_in_the_chosen_language(kb_of):
    words = ':owns rdfs:label "owns"@en, "bezit"@nl . :Dog rdfs:label "dog"@en-GB, "hond"@nl .'
    kb = kb_of(graph(10, ":owns [ a :Dog ]", ":owns []", words))
    names = [FeatureMiner(kb, language=code).fit(*people(10)).features_[0].name for code in ("nl", "en", "fr")]
    assert names == ["bezit some hond", "owns some dog", "owns some dog"]


def test_gains_equal_mutual_information():
    random = np.random.RandomState(0)
    classes, counts = random.randint(3, size=60), random.poisson(1, (60, 8)).clip(0, 5)
    exists, counted, _ = Gain(classes).of_counts(csr_array(counts))
    measured, _ = Gain(classes).of_measures(np.where(counts == 0, np.nan, counts % 2))
    for column, values in enumerate(counts.T):
        assert exists[column] == pytest.approx(60 * mutual_info_score(classes, values > 0))
        assert counted[column] == pytest.approx(60 * max(mutual_info_score(classes, values >= k) for k in range(2, 6)))
        known = values > 0
        assert measured[column] == pytest.approx(known.sum() * mutual_info_score(classes[known], values[known] % 2))


def test_the_summary_accounts_for_every_candidate(kb_of):
    noise = "".join(f":p{i} :side :s{i // 2 % 2} .\n" for i in range(40))
    kb = kb_of(graph(40, ":owns [ a :Dog ] ; :walks :w# ; :same :x", ":owns [] ; :same :x", noise))
    miner = FeatureMiner(kb, max_depth=1).fit(*people(40))
    assert [feature.name for feature in miner.features_] == ["walks exists"]
    (level,) = miner.summary_.levels
    assert level.candidates == level.kept + level.pruned.total()
    assert all(
        level.pruned[reason] for reason in (summary.RARE, summary.CONSTANT, summary.UNRELATED, summary.DUPLICATE)
    )
    assert summary.UNRELATED in str(miner.summary_)


def test_a_number_that_is_mostly_missing_is_dropped(kb_of):
    kb = kb_of(graph(40, "a :P", "a :P", "".join(f":p{i} :level {i % 2 * 10 + i / 100} .\n" for i in range(16))))
    names = [
        FeatureMiner(kb, max_missing=most, keep=":level").fit(*people(40)).get_feature_names_out()
        for most in (0.7, 0.5)
    ]
    assert "level" in names[0] and "level" not in names[1]


def test_a_subclass_that_adds_nothing_to_its_superclass_is_dropped(kb_of):
    facts = "".join(f":p{i} :owns [ a {':Cat' if i % 2 == 0 else ':Pug' if i > 1 else ':Dog'} ] .\n" for i in range(40))
    miner = FeatureMiner(kb_of(facts + ":Pug rdfs:subClassOf :Dog ."), max_depth=1).fit(*people(40))
    assert "owns some Dog" in miner.get_feature_names_out() and "owns some Pug" not in miner.get_feature_names_out()
    assert miner.summary_.levels[0].pruned[summary.REDUNDANT] == 1


def test_patience_stops_the_search_after_idle_levels(kb_of):
    kb = kb_of(graph(30, ":a [ :b [ :c [ :d :yes ] ] ]", ":a [ :b [ :c [ :d :no ] ] ]"))
    hasty, patient = (FeatureMiner(kb, max_depth=5, patience=k).fit(*people(30)) for k in (2, 4))
    assert not hasty.features_ and "patience" in hasty.summary_.stopped and len(hasty.summary_.levels) == 2
    assert "a / b / c / d = yes" in patient.get_feature_names_out()


def test_hubs_and_cycles_are_dropped_whole_and_reported(kb_of):
    ring = ":next a owl:TransitiveProperty ." + "".join(f":p{i} :next :p{(i + 1) % 600} ." for i in range(600))
    streets = "".join(f":town :street :s{i} ." for i in range(600))
    kb = kb_of(graph(600, ":livesIn :town ; :owns []", ":livesIn :town", ring + streets))
    miner = FeatureMiner(kb, memory_mb=2, max_depth=2).fit(*people(600))
    assert {"lives in / street", "next+"} <= set(miner.summary_.too_large)
    assert "owns exists" in miner.get_feature_names_out()
    pruned = FeatureMiner(kb, max_depth=2).fit(*people(600)).summary_.levels[1].pruned_paths
    assert pruned[summary.HUB] and pruned[summary.BACK_TO_EXAMPLES]


def test_the_sample_grows_only_while_the_bound_leaves_doubt(kb_of):
    entities, labels = people(9000)
    random = np.random.RandomState(0)
    clear = graph(9000, ":owns [] ; a :P", "a :P")
    faint = "".join(f":p{i} :hint [] .\n" for i in range(9000) if random.rand() < 0.42 + 0.16 * labels[i])
    sizes = [FeatureMiner(kb_of(text)).fit(entities, labels).summary_.sample for text in (clear, clear + faint)]
    assert sizes[0] < sizes[1] < 9000
    assert FeatureMiner(kb_of(clear), tolerance=0).fit(entities, labels).summary_.sample == 9000


def test_a_numeric_target_keeps_what_tracks_it(kb_of):
    random = np.random.RandomState(0)
    sizes = random.rand(80)
    kb = kb_of("".join(f":p{i} :home [ :size {size} ] ; :noise {random.rand()} ." for i, size in enumerate(sizes)))
    miner = FeatureMiner(kb, significance=0.001).fit(people(80)[0], 3 * sizes + random.normal(0, 0.3, 80))
    assert list(miner.get_feature_names_out()) == ["home / size"]


def test_without_labels_the_features_that_form_clusters_stay(kb_of):
    random = np.random.RandomState(0)
    traits = "".join(
        f":p{i} :trait :t{t} .\n"
        for i in range(60)
        for t in range(8)
        if random.rand() < (0.9 if i % 2 == t % 2 else 0.1)
    )
    noise = "".join(f":p{i} :coin :c{i // 2 % 2} .\n" for i in range(60))
    names = FeatureMiner(kb_of(traits + noise), max_depth=1).fit(people(60)[0]).get_feature_names_out()
    assert {f"trait = t{t}" for t in range(8)} <= set(names)
    assert not any("coin" in name for name in names)


def test_transform_replays_the_columns_on_new_entities(kb_of):
    kb = kb_of(graph(24, ":owns [ a :Dog ]", ":owns [ a :Cat ]", ":new :owns [ a :Dog ], [ a :Yak ] ."))
    miner = FeatureMiner(kb).fit(*people(20))
    index = graph_of(kb).index
    table = miner.transform(pd.Series([":new", f"<{EX}p22>", ":new"], index=[7, 8, 9]))
    assert list(table.columns) == list(miner.get_feature_names_out())
    assert table["owns some Dog"].to_dict() == {7: True, 8: False, 9: True}
    assert graph_of(kb).index is index


def test_unknown_entities_are_reported_with_the_near_miss(kb_of):
    miner = FeatureMiner(kb_of(graph(20, ":owns []", "a :P", ":margaret a :P ."))).fit(*people(20))
    with pytest.warns(SemkbWarning, match=f"1 of 2 entities.*did you mean {EX}margaret"):
        assert miner.transform([EX + "margret", EX + "p1"])["owns exists"].tolist() == [False, True]
    with pytest.raises(InputError, match=f"none of the 2 entities.*did you mean {EX}p0"):
        clone(miner).fit(["https://example.org/p0", "https://example.org/p1"], [0, 1])


def test_it_works_in_a_parallel_grid_search_and_before_any_estimator(kb_of):
    kb = kb_of(graph(40, ':owns [ a :Dog ; :born "20#0-01-01"^^xsd:date ]', ":owns [ a :Cat ]"))
    entities, labels = people(40)
    pipeline = make_pipeline(FeatureMiner(kb), KnowledgeTreeClassifier())
    search = GridSearchCV(pipeline, {"featureminer__max_depth": [1, 2]}, cv=2, n_jobs=2, error_score="raise")
    assert search.fit(entities, labels).best_score_ == 1
    forest = make_pipeline(FeatureMiner(kb), RandomForestClassifier(5, random_state=0)).fit(entities, labels)
    assert pickle.loads(pickle.dumps(forest)).score(entities, labels) == 1

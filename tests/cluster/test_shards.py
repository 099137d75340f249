"""Sharded work in one process gives what the whole table gives."""

import warnings

import pandas as pd
import pyarrow.parquet as pq
import pytest
from graphs import ENTITIES, EVERYTHING, EX, LABELS, PEOPLE, pets, random_graph
from pandas.testing import assert_frame_equal
from sklearn.pipeline import make_pipeline

from semkb import (
    Endpoint,
    EntityLinker,
    FeatureMiner,
    InputError,
    KnowledgeTreeClassifier,
    SemanticClassifier,
    SemkbWarning,
    SPARQLFeatures,
    predict_to_parquet,
    progress,
    transform_to_parquet,
)
from semkb.graph.local import graph_of


@pytest.mark.parametrize(("seed", "size", "dates"), [(0, 1, "days"), (1, 5, "datetime"), (2, 100, "days")])
def test_the_shard_size_changes_nothing(kb_of, tmp_path, seed, size, dates):
    miner = FeatureMiner(kb_of(random_graph(seed)), max_depth=2, dates=dates, **EVERYTHING).fit(ENTITIES, LABELS)
    entities = [*ENTITIES, ENTITIES[0]]
    assert transform_to_parquet(miner, iter(entities), tmp_path / "x.parquet", shard_size=size) == 15
    assert_frame_equal(pd.read_parquet(tmp_path / "x.parquet"), miner.transform(entities).copy().reset_index())


def test_a_column_keeps_its_type_where_a_shard_lacks_its_values(kb_of, tmp_path):
    kb = kb_of(':a :n 1 . :b :n 2 ; :ok true ; :note "x" . :c :n 3 ; :ok false .')
    query = "SELECT * { ?entity :n ?n OPTIONAL { ?entity :ok ?ok } OPTIONAL { ?entity :note ?note } }"
    features = SPARQLFeatures(kb, query).fit([":a", ":b", ":c"])
    transform_to_parquet(features, [":a", ":b", ":c"], tmp_path / "x.parquet", shard_size=1)
    table = pq.read_table(tmp_path / "x.parquet").to_pydict()
    assert table["entity"] == [EX + name for name in "abc"]
    assert (table["ok"], table["note"]) == ([None, True, False], [None, "x", None])


def test_a_pipeline_goes_from_names(kb_of, tmp_path):
    kb = kb_of(pets() + "".join(f':p{n} rdfs:label "Person {n}" .' for n in range(30)))
    names = [f"Person {n}" for n in range(30)]
    pipeline = make_pipeline(EntityLinker(kb), FeatureMiner(kb)).fit(names, [0, 1] * 15)
    transform_to_parquet(pipeline, names, tmp_path / "x.parquet", shard_size=7)
    expected = pipeline.transform(names).assign(entity=PEOPLE)
    assert_frame_equal(pd.read_parquet(tmp_path / "x.parquet"), expected, check_like=True)


def test_input_is_read_as_it_is_written_and_rows_keep_their_numbers(tmp_path):
    table, read, ahead = pd.DataFrame({"x": [1.0, 2.0, 8.0, 9.0] * 5}), [], []
    model = KnowledgeTreeClassifier().fit(table, pd.Series([1, 1, 2, 2] * 5, dtype=object))
    with progress.listening(lambda _, done, __: ahead.append(20 * len(read) - done)):
        predict_to_parquet(model, (read.append(n) or table for n in range(9)), tmp_path / "y.parquet")
    found = pd.read_parquet(tmp_path / "y.parquet")
    assert found["row"].tolist() == list(range(1, 181)) and found["prediction"].tolist() == [1, 1, 2, 2] * 45
    assert ahead == [0] * 9


def test_no_fetched_fact_outlives_its_shard(kb_of, oxigraph, tmp_path):
    endpoint, held = Endpoint(*oxigraph(kb_of(pets()).triples())), []
    miner = FeatureMiner(endpoint).fit(PEOPLE, [0, 1] * 15)
    assert graph_of(endpoint).facts.size
    with progress.listening(lambda *_: held.append(graph_of(endpoint).facts.size)):
        transform_to_parquet(miner, PEOPLE, tmp_path / "x.parquet", shard_size=10)
    assert held == [0, 0, 0]


def test_warnings_name_their_rows_and_are_counted_when_many(kb_of, tmp_path):
    model = SemanticClassifier(kb_of(pets()), "tree", target=":habit").fit()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SemkbWarning)
        predict_to_parquet(model, PEOPLE + [f":x{n}" for n in range(16)], tmp_path / "y.parquet", shard_size=2)
    assert str(caught[0].message).startswith("Rows 31 to 32: The graph does not know 2 of 2")
    assert [str(each.message) for each in caught[5:]] == ["Later rows gave 3 more warnings."]


def test_mistakes_leave_the_old_file(kb_of, tmp_path):
    miner, path = FeatureMiner(kb_of(pets())).fit(PEOPLE, [0, 1] * 15), tmp_path / "out" / "x.parquet"
    path.parent.mkdir()
    path.write_text("old")
    for X, options, message in [
        ([], {}, "no rows"),
        (set(PEOPLE), {}, "no order"),
        (path, {}, "an input"),
        (tmp_path / "none.parquet", {}, "none.parquet"),
        (PEOPLE, {"shard_size": 0}, "above 0"),
        ([pd.Series(PEOPLE), pd.DataFrame({"a": [1], "b": [2]})], {}, "one entity per row"),
    ]:
        with pytest.raises(InputError, match=message):
            transform_to_parquet(miner, X, path, **options)
    with pytest.raises(InputError, match=r"Name a \.parquet file"):
        transform_to_parquet(miner, PEOPLE, tmp_path / "x.csv")
    assert [each.read_text() for each in path.parent.iterdir()] == ["old"]


def test_mine_searches_a_sample_and_writes_all(semkb, kb_of, monkeypatch):
    monkeypatch.setattr("semkb.cli.mine._SEARCHED_ROWS", 20)
    kb_of(pets()).export("pets.ttl")
    done = semkb("mine", "pets.ttl", "--target", "habit", "--shard-size", "7", "-o", "x.parquet")
    table = pd.read_parquet("x.parquet").set_index("entity").loc[PEOPLE]
    assert "sample of 20 of the 30" in done.err and table["label"].tolist() == [EX + "walks", EX + "sits"] * 15
    assert any(table[name].tolist() in ([True, False] * 15, [False, True] * 15) for name in table)

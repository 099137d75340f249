"""A real scheduler and two worker processes give what one process gives."""

import os
import pickle
import shutil
import socket
from pathlib import Path

import pandas as pd
import pytest
import servers
from graphs import EX, PEOPLE, pets
from pandas.testing import assert_frame_equal

from semkb import (
    ClusterError,
    Endpoint,
    EndpointError,
    FeatureMiner,
    InputError,
    KnowledgeBase,
    SemanticClassifier,
    combine,
    evaluate,
    predict_to_parquet,
    progress,
    transform_to_parquet,
)
from semkb.cluster.parcel import Parcel, pack

NAMED = pets() + "".join(f':p{n} rdfs:label "Person {n}" .' for n in range(30))


def figures(folds):
    return folds.filter(regex="^(?!seconds)")


def test_killing_a_worker_in_the_middle_of_a_shard(cluster, oxigraph, kb_of, tmp_path):
    kb, askers = kb_of(pets()), []
    url, graph = oxigraph(kb.triples())
    miner = FeatureMiner(kb, target=":habit").fit(PEOPLE, [0, 1] * 15)
    expected = miner.transform(PEOPLE).reset_index()
    names = {process.pid: process for process in cluster.workers}

    def kill_whoever_asks_about_p15(exchange):
        askers.append(int(exchange.headers["Authorization"].split()[1]))
        if f"<{EX}p15>" in exchange.query and len(names) == 2:
            victim = names.pop(askers[-1])
            victim.kill()
            victim.wait()

    with servers.proxy(url, kill_whoever_asks_about_p15) as proxy:
        origin = proxy.url
        # Each worker's token is its process id, so the proxy knows who is asking.
        cluster.client.run(lambda: os.environ.update(SEMKB_AUTH=f"{origin} bearer {os.getpid()}"))
        miner.kb = Endpoint(proxy.url, graph)
        transform_to_parquet(miner, PEOPLE, tmp_path / "x.parquet", scheduler=cluster.address, shard_size=2)
    cluster.add_workers(1)
    assert len(names) == 1 and len(set(askers)) == 2 and miner.kb.requests == 0
    assert_frame_equal(pd.read_parquet(tmp_path / "x.parquet"), expected)


def test_folds_take_their_store_and_files_along_and_outlive_a_worker(cluster, kb_of, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kb_of(NAMED).export("pets.ttl")
    KnowledgeBase("pets.kb").load("pets.ttl")
    Path("age.rq").write_text("SELECT ?entity ?age { ?entity :age ?age }")
    Path("dogs.swrl").write_text("owns(?x, ?y) ^ Dog(?y) -> habit(?x, walks)")
    Path("links.csv").write_text(f"name,iri\nThe first,{EX}p0\n")
    Path("relations.csv").write_text("habit,dependsOn,age\n")
    files = {"queries": "age.rq", "rules": Path("dogs.swrl"), "links": "links.csv", "relations": ["relations.csv"]}
    model = SemanticClassifier(KnowledgeBase("pets.kb"), "tree", target="habit", link="who", select=3, **files)
    model.set_params(keep="age")
    X = pd.DataFrame({"who": ["The first", *(f"Person {n}" for n in range(1, 30))]})
    y, options = [EX + "walks", EX + "sits"] * 15, {"steps": ["mining", "rules"], "folds": 3}
    expected = evaluate(model, X, y, **options)

    def kill_midway(activity, done, _):
        if (activity, done) == ("Evaluating", 2):
            cluster.kill_worker()

    with progress.listening(kill_midway):
        found = evaluate(model, X, y, scheduler=cluster.client, **options)
    assert sum(worker.poll() is None for worker in cluster.workers) == 1
    cluster.add_workers(1)
    assert not found.failures and len(found.folds) == 12
    assert_frame_equal(figures(found.folds), figures(expected.folds))


def test_a_parcel_needs_no_folder_holds_no_secret_and_shares_the_rate(kb_of, tmp_path):
    kb_of(pets()).export(tmp_path / "pets.ttl")
    kb = KnowledgeBase(tmp_path / "pets.kb")
    kb.load(tmp_path / "pets.ttl")
    settings = {"headers": {"X-Key": "secret-2"}, "rate": 6, "cache": tmp_path / "answers"}
    endpoint = Endpoint("http://ann:secret-1@example.org/sparql", **settings)
    packed, facts = pack(SemanticClassifier(combine(kb, endpoint), rules=kb.rules()), 3), set(kb.triples().split(b"\n"))
    shutil.rmtree(tmp_path / "pets.kb")
    unpacked = pickle.loads(pickle.dumps(Parcel(packed))).content.kb
    client = unpacked.servers[0].client
    assert b"secret-" not in packed and set(unpacked.local.triples().split(b"\n")) == facts
    assert (client.transport.rate, client.cache.folder, endpoint.servers[0].client.transport.rate) == (2, None, 6)


def test_workers_without_credentials_say_so(cluster, oxigraph, kb_of, tmp_path):
    url, graph = oxigraph(kb_of(pets()).triples())
    model = SemanticClassifier(Endpoint(url, graph, auth="token"), "tree", target=EX + "habit").fit()
    with pytest.raises(EndpointError, match="Set SEMKB_AUTH"):
        predict_to_parquet(model, PEOPLE, tmp_path / "y.parquet", scheduler=cluster.client)
    assert not list(tmp_path.glob("*y.parquet*"))


def test_commands(cluster, semkb, oxigraph, kb_of):
    kb = kb_of(NAMED)
    url, graph = oxigraph(kb.triples())
    kb.export("pets.ttl")
    semkb("load", "pets.kb", "pets.ttl")
    table = pd.DataFrame({"who": [f"Person {n}" for n in range(30)], "town": ["x", "y", None] * 10})
    table.assign(label=["a", "b"] * 15).to_parquet("people.parquet")
    task = ("--table", "people.parquet", "--link", "who", "--target", "label")
    learning, spread = ("--no-rules", "--learner", "tree", "--folds", "2"), ("--scheduler", cluster.address)
    semkb("train", "pets.kb", *task, *learning, "-o", "m.semkb")
    for command in [
        ("mine", url, "--graph", graph, *task),
        ("predict", "m.semkb", url, "--graph", graph, "--table", "people.parquet", "--probabilities"),
        ("predict", "m.semkb", "pets.kb", "--entities", "Person"),
    ]:
        semkb(*command, "-o", "one.parquet")
        assert "Wrote 30 rows" in semkb(*command, *spread, "--shard-size", "4", "-o", "many.parquet").err
        assert_frame_equal(pd.read_parquet("many.parquet"), pd.read_parquet("one.parquet"))
    command = ("evaluate", url, "--graph", graph, *task, *learning, "--step", "mining")
    semkb(*command, "-o", "one.csv")
    semkb(*command, *spread, "-o", "many.csv")
    assert_frame_equal(figures(pd.read_csv("many.csv")), figures(pd.read_csv("one.csv")))
    assert "Name a .parquet file" in semkb("mine", "pets.kb", *task, *spread, status=1).err


def test_a_scheduler_that_is_none_or_silent(cluster, kb_of, tmp_path):
    import dask

    miner = FeatureMiner(kb_of(pets())).fit(PEOPLE, [0, 1] * 15)
    with pytest.raises(InputError, match="is no scheduler"):
        transform_to_parquet(miner, PEOPLE, tmp_path / "x.parquet", scheduler="")
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ClusterError, match="No Dask scheduler answers"):
            transform_to_parquet(miner, PEOPLE, tmp_path / "x.parquet", scheduler="{}:{}".format(*deaf.getsockname()))

"""A query stops at its limit, and a limit changes no answer."""

import math
import os

import pandas as pd
import pytest

from semkb import InputError, SemanticClassifier, SemkbWarning, SPARQLFeatures, TimeLimitError, progress, time_limit
from semkb.errors import SemkbError, warn
from semkb.store.time_limits import in_time

FACTS = " ".join(f":e{n} :size {n % 10} ." for n in range(100))
PRODUCT = " ".join(f"?s{n} :size ?o{n} ." for n in range(6))
ENDLESS = f"SELECT ?entity (SUM(?o0 + ?o5) AS ?n) {{ ?entity :size ?size . {PRODUCT} }} GROUP BY ?entity"
ENTITIES = [f":e{n}" for n in range(20)]


@pytest.mark.parametrize(
    "query", ["SELECT * { ?s :size ?n } ORDER BY ?n", "CONSTRUCT { ?s :n 1 } { ?s :size 3 }", "SELECT ?s { ?s :no ?n }"]
)
def test_a_limit_changes_no_answer(store, turtle, query):
    store.load(turtle("facts.ttl", FACTS))
    pd.testing.assert_frame_equal(store.query(query, time_limit=600), store.query(query))
    assert store.query("ASK { ?s :size 3 }", time_limit=600) is True
    with pytest.raises(InputError, match="query:1:19"):
        store.query("SELECT * { ?s ?p }", time_limit=600)


def test_a_query_is_stopped_and_the_store_goes_on(store, turtle):
    store.load(turtle("facts.ttl", FACTS))
    with pytest.raises(TimeLimitError, match=r"limit of 0\.2 s"):
        store.query(ENDLESS, time_limit=0.2)
    store.load(turtle("more.ttl", ":a :b :c ."))
    assert len(store) == 101


def test_a_feature_query_is_stopped(kb_of):
    kb = kb_of(FACTS)
    with pytest.raises(TimeLimitError):
        SPARQLFeatures(kb, ENDLESS, time_limit=0.5).fit(ENTITIES)
    with time_limit(0.5), pytest.raises(TimeLimitError):
        SemanticClassifier(kb, queries=[ENDLESS]).fit(ENTITIES, [0, 1] * 10)
    quick = SPARQLFeatures(kb, "SELECT ?entity ?n { ?entity :size ?n }", time_limit=600)
    assert quick.fit(ENTITIES).transform([":e7"])["n"].tolist() == [7]


def test_a_command_stops_it(semkb, turtle):
    file = str(turtle("f.ttl", FACTS))
    assert "--time-limit" in semkb("query", file, ENDLESS, "--time-limit", "0.2", status=1).err


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_the_work_really_ends_when_its_listener_gives_up(kb_of):
    kb, workers = kb_of(FACTS), []

    def work():
        progress.report("started", os.getpid())
        kb.query(ENDLESS)

    def give_up(activity, done, total):
        if activity == "started":
            workers.append(done)
            raise KeyboardInterrupt

    with time_limit(600), progress.listening(give_up), pytest.raises(KeyboardInterrupt):
        in_time(work, "work")
    with pytest.raises(ProcessLookupError):
        os.kill(workers[0], 0)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_warnings_and_a_sudden_end_reach_the_caller():
    with time_limit(600):
        with pytest.warns(SemkbWarning, match="odd"):
            in_time(lambda: warn("odd"), "work")
        with pytest.raises(SemkbError, match="ended by the system"):
            in_time(lambda: os._exit(1), "work")


@pytest.mark.parametrize("seconds", [0, -1, math.nan, "5"])
def test_a_limit_is_a_positive_number(store, seconds):
    with pytest.raises(InputError, match="seconds above 0"):
        store.query("ASK {}", time_limit=seconds)

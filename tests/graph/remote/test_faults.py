"""A cut, partial, late or foreign answer is never taken for a whole one, and secrets go nowhere else."""

import json
import logging
import pickle
import time
import zlib
from contextlib import suppress
from email.utils import formatdate
from itertools import count
from urllib.parse import urlencode

import pytest
from graphs import EX, PEOPLE, pets
from pandas.testing import assert_frame_equal
from servers import free_port
from SPARQLWrapper import SPARQLWrapper

from semkb import Endpoint, EndpointError, FeatureMiner, InputError, SemanticClassifier
from semkb.graph.remote import cache, transport
from semkb.graph.remote.transport import form_encoded

AGES = "SELECT ?p ?age { ?p :age ?age }"
WALKS = [n % 2 for n in range(30)]


def mined(kb):
    return FeatureMiner(kb, max_depth=2, target=EX + "habit").fit_transform(PEOPLE, WALKS)


def some_rows(exchange, limit):
    answer = json.loads(exchange.real())
    answer["results"]["bindings"] = answer["results"]["bindings"][:limit]
    return json.dumps(answer).encode()


def drip(exchange):
    exchange.reply(b"{", length=10**6)
    for _ in range(200):
        exchange.wfile.write(b" ")
        time.sleep(0.02)


FAULTS = {
    "cut body": lambda e: e.reply(e.real()[:-20], length=10**6),
    "cut JSON": lambda e: e.reply(e.real()[:-20]),
    "error after the JSON": lambda e: e.reply(some_rows(e, 1) + b"\n##  Query cancelled due to timeout"),
    "anytime answer": lambda e: e.reply(some_rows(e, 1), headers={"X-SQL-State": "S1TAT"}),
    "partial content": lambda e: e.reply(some_rows(e, 1), 206),
    "server error": lambda e: e.reply(b"java.util.concurrent.TimeoutException", 500),
    "429 for a timeout": lambda e: e.reply(b'{"exception": "Query timed out"}', 429),
    "stall": lambda e: time.sleep(2),
    "drip": drip,
}


@pytest.fixture
def kb(kb_of):
    return kb_of(pets())


@pytest.fixture
def waits(monkeypatch):
    """The seconds that the transport means to wait, on a clock that skips them."""

    class Clock:
        waits = []  # noqa: RUF012
        sleep, time = waits.append, time.time

        def monotonic():
            return time.monotonic() + sum(Clock.waits)

    monkeypatch.setattr(transport, "time", Clock)
    monkeypatch.setattr(transport, "_turns", type(transport._turns)(transport._Turn))
    return Clock.waits


@pytest.mark.parametrize("name", FAULTS)
def test_a_batch_without_a_whole_answer_is_split(kb, proxied, name):
    hits = []

    def fault(exchange):
        if exchange.query.count(f"<{EX}pet") > 20 and len(hits) < 2:
            hits.append(exchange.query)
            FAULTS[name](exchange)

    _, endpoint = proxied(kb, fault, timeout=1)
    assert_frame_equal(mined(endpoint), mined(kb))
    assert hits


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_that_lasts_is_an_error(kb, proxied, name):
    _, endpoint = proxied(kb, FAULTS[name], timeout=0.1, retries=0)
    with pytest.raises(EndpointError, match=r"127\.0\.0\.1.*Smaller batches did not help"):
        mined(endpoint)


@pytest.mark.parametrize("cap", [7, 25, 30])
def test_a_row_cap_that_the_server_keeps_quiet_about(kb_of, proxied, cap):
    kb = kb_of("\n".join(line for line in pets().split("\n") if "[" not in line))
    _, endpoint = proxied(kb, lambda exchange: exchange.reply(some_rows(exchange, cap)))
    assert_frame_equal(mined(endpoint), mined(kb))
    assert sorted(endpoint.query(AGES)["age"]) == sorted(kb.query(AGES)["age"])
    with pytest.raises(EndpointError, match=f"cut its answer at {cap} rows"):
        endpoint.query(f"{AGES} ORDER BY ?age")


def test_blank_nodes_under_a_row_cap_fail_clearly(kb, proxied):
    _, endpoint = proxied(kb, lambda exchange: exchange.reply(some_rows(exchange, 3)))
    with pytest.raises(EndpointError, match="blank_nodes=False"):
        mined(endpoint)


def test_fewer_edges_than_were_counted(kb, proxied):
    _, endpoint = proxied(kb, lambda e: e.query.startswith("SELECT DISTINCT ?n") and e.reply(some_rows(e, 0)))
    with pytest.raises(EndpointError, match="but sent 0"):
        mined(endpoint)


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        (b"<html>Sign in</html>", 200, "not SPARQL results in JSON"),
        (b'{"ok": true}', 200, "JSON that is not SPARQL results"),
        (b"", 200, "cut off"),
        (b"<h1>Not found</h1>", 404, "answered 404: Not found. Check the URL"),
        (b"", 401, "Check the credentials"),
    ],
)
def test_answers_that_are_not_results(kb, proxied, body, status, message):
    _, endpoint = proxied(kb, lambda exchange: exchange.reply(body, status))
    with pytest.raises(EndpointError, match=message):
        endpoint.query(AGES)


def test_retries_wait_as_long_as_they_are_told(kb, proxied, waits):
    asks = [(429, {"Retry-After": "7"}), (503, {"Retry-After": formatdate(time.time() + 100, usegmt=True)}), (502, {})]
    _, endpoint = proxied(kb, lambda exchange: asks and exchange.reply(b"", *asks.pop(0)))
    assert len(endpoint.query(AGES)) == 30
    assert waits[1:4] == [pytest.approx(7, abs=1), pytest.approx(100, abs=20), pytest.approx(1, abs=0.9)]


def test_a_wait_past_the_deadline_ends_the_run_and_holds_for_the_next(kb, proxied, waits):
    proxy, endpoint = proxied(kb, lambda exchange: exchange.reply(b"", 429, {"Retry-After": "3600"}))
    for each in (endpoint, Endpoint(proxy.url)):
        with pytest.raises(EndpointError, match="would pass the deadline of 600 s"):
            each.query("ASK {}")
    assert len(proxy.seen) == 1


def test_a_server_that_is_down(waits):
    endpoint = Endpoint(f"http://127.0.0.1:{free_port()}/sparql", retries=2)
    with pytest.raises(EndpointError, match="also after 2 retries"):
        mined(endpoint)
    assert endpoint.requests == 3


def test_the_rate_limit_and_the_agent(kb, proxied, waits):
    proxy, endpoint = proxied(kb, rate=0.01, contact="me@example.org")
    assert all(endpoint.query("ASK {}") for _ in range(3))
    assert sum(waits) == pytest.approx(200, abs=20)
    assert all(h["User-Agent"].startswith("semkb") and "(me@example.org)" in h["User-Agent"] for *_, h in proxy.seen)


@pytest.mark.parametrize(
    ("auth", "header"), [(("ann", "s3cret"), "Basic YW5uOnMzY3JldA=="), ("s3cret", "Bearer s3cret")]
)
def test_credentials_are_sent_and_never_kept(kb, proxied, tmp_path, caplog, monkeypatch, auth, header):
    caplog.set_level(logging.DEBUG)

    def guard(exchange):
        if exchange.headers["Authorization"] != header or "echo" in exchange.query:
            exchange.reply(str(exchange.headers["Authorization"]).encode(), 403)

    proxy, endpoint = proxied(kb, guard, auth=auth, cache=tmp_path / "cache")
    model = SemanticClassifier(endpoint, "tree", target="habit", max_depth=1).fit()
    model.save(tmp_path / "model.semkb")
    with pytest.raises(EndpointError, match=r"\*\*\*") as refusal:
        endpoint.query("ASK { ?echo ?p ?o }")
    kept = [
        pickle.dumps(model),
        (tmp_path / "model.semkb").read_bytes(),
        f"{model!r}{caplog.text}{refusal.value}".encode(),
    ]
    kept += [zlib.decompress(path.read_bytes()) for path in (tmp_path / "cache").iterdir()]
    assert not any(secret in each for each in kept for secret in (b"s3cret", b"YW5uOnMzY3JldA"))

    with pytest.raises(EndpointError, match="403"):
        SemanticClassifier(Endpoint(proxy.url, proxy.graph, cache=tmp_path / "cache"), target="habit").fit()
    with pytest.raises(EndpointError, match="not kept in a pickle"):
        pickle.loads(pickle.dumps(model)).predict(PEOPLE[:3])
    line = "bearer s3cret" if isinstance(auth, str) else "basic ann:s3cret"
    monkeypatch.setenv("SEMKB_AUTH", f"http://127.0.0.1:1 bearer other\n{proxy.url} {line}")
    assert pickle.loads(pickle.dumps(model)).predict(PEOPLE[:3]).tolist() == model.predict(PEOPLE[:3]).tolist()


def test_redirects_keep_the_query_and_stay_on_the_origin(kb, proxied, proxy):
    def moved(location):
        return lambda exchange: exchange.path == "/sparql" and exchange.reply(b"", 301, {"Location": location})

    assert len(proxied(kb, moved("/new"), auth="token")[1].query(AGES)) == 30
    elsewhere = proxy()
    with pytest.raises(EndpointError, match="which you did not name"):
        proxied(kb, moved(elsewhere.url), auth="token")[1].query(AGES)
    assert not elsewhere.seen


def test_a_stopped_run_resumes_from_the_cache_until_it_expires(kb, proxied, tmp_path, monkeypatch):
    sent, limit = count(), [15]
    proxy, endpoint = proxied(kb, lambda e: next(sent) >= limit[0] and e.reply(b"", 404), cache=tmp_path / "cache")
    with suppress(EndpointError):
        mined(endpoint)
    limit[0] = 10**6

    def requests(**options):
        again = Endpoint(proxy.url, proxy.graph, **options)
        assert_frame_equal(mined(again), mined(kb))
        return again.requests

    in_all = requests()
    assert [requests(cache=tmp_path / "cache") for _ in range(2)] == [in_all - 15, 0]
    min((tmp_path / "cache").iterdir()).write_bytes(b"damaged")
    assert requests(cache=tmp_path / "cache") == 1
    now = time.time()
    monkeypatch.setattr(cache, "time", type("Later", (), {"time": lambda: now + 4000}))
    assert requests(cache=tmp_path / "cache") == in_all


def test_a_configured_sparqlwrapper(kb, proxied):
    proxy, _ = proxied(kb)
    wrapper = SPARQLWrapper(proxy.url, defaultGraph=proxy.graph, agent="survey/1.0")
    wrapper.setCredentials("ann", "s3cret")
    wrapper.addCustomHttpHeader("X-Project", "pets")
    assert_frame_equal(mined(wrapper), mined(kb))
    headers = proxy.seen[-1][2]
    assert (headers["Authorization"], headers["X-Project"]) == ("Basic YW5uOnMzY3JldA==", "pets")
    assert "survey/1.0" in headers["User-Agent"]
    assert b"s3cret" not in pickle.dumps(SemanticClassifier(wrapper, target="habit", max_depth=1).fit())


def test_bad_input_is_refused_before_any_request(proxy):
    server = proxy()
    for options in ({"timeout": 0}, {"graph": "my graph"}, {"auth": "a\nb"}, {"auth": 3}, {"batch_size": 1.5}):
        with pytest.raises(InputError):
            Endpoint(server.url, **options)
    with pytest.raises(InputError, match="not a web address") as refusal:
        Endpoint("ftp://ann:s3cret@localhost/x")
    assert "s3cret" not in str(refusal.value) + repr(Endpoint(f"http://ann:s3cret@{server.host}/q?key=s3cret"))
    for query in ("DELETE WHERE { ?s ?p ?o }", f"ASK {{ SERVICE <{server.url}> {{}} }}", "DESCRIBE <urn:a>", "ASK {"):
        with pytest.raises(InputError):
            Endpoint(server.url).query(query)
    assert not server.seen


def test_a_form_is_encoded_as_the_standard_library_does():
    form = {"default-graph-uri": ["urn:a b", "urn:c"], "query": "".join(map(chr, range(300))) + "%25 + 語\U0001f600"}
    assert form_encoded(form) == urlencode(form, doseq=True).encode()

"""Mining, rules, `reason`, feature queries, exports and prediction agree on what each literal is worth."""

import json
import operator
import random
import re
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from semkb import (
    Endpoint,
    FeatureMiner,
    KnowledgeBase,
    SemanticClassifier,
    SemkbWarning,
    SPARQLFeatures,
    load_model,
    parse_rules,
)
from semkb.graph.literals import Literals
from semkb.graph.scales import UNITS, measure_text, moment_text
from semkb.store import snapshot
from semkb.vocabulary import XSD

pytestmark = pytest.mark.filterwarnings("ignore::semkb.SemkbWarning")
EX = "http://example.org/"
CASES = [f"{EX}c{number}" for number in range(40)]
LABELS = ["low", "high"] * 20
BUILT_INS = {"lessThan": operator.lt, "greaterThanOrEqual": operator.ge, "equal": operator.eq, "notEqual": operator.ne}
# Each kind's values in rising order. The spellings of one value stand together, and the first may stand in a rule.
ORDERED = {
    "numbers": [
        ["-123456789012345678901234567891"],
        ["-123456789012345678901234567890"],
        ["0.0000000000000000000012", "1.2e-21"],
        ["0.0089176460410575061", '"0.0089176460410575061"'],
        ["2", "2.0", '"2"^^xsd:double', '"2"', '"2.0"^^xsd:integer', '"2"@en', '"2"^^xsd:byte'],
        ["10", '"10"^^xsd:float'],
        ["9007199254740992"],
        ["9007199254740993"],
        ["999999999999999999999"],
        ["1000000000000000000000"],
    ],
    "dates": [
        ['"-0044-03-15"^^xsd:date'],
        ['"1500-01-01"^^xsd:date', '"1500"^^xsd:gYear', '"1500-01"^^xsd:gYearMonth'],
        ['"2022-03"^^xsd:gYearMonth', '"2022-03-01"^^xsd:date', '"2022-03-01 00:00:00"^^xsd:date'],
        ['"2022-03-01T09:30:00Z"^^xsd:dateTime', '"2022-03-01 09:30"^^xsd:dateTime', '"2022-03-01 10:30:00+01:00"'],
        ['"2022-03-01T10:00:00Z"^^xsd:dateTime', '"2022-03-01 11:00:00+01"^^xsd:dateTime', '"2022-03-01 08:00-02"'],
        ['"2022-03-01T11:00:00Z"^^xsd:dateTime', '"2022-03-01T16:30:00+0530"^^xsd:dateTime', '"2022-03-01T12:00+0100"'],
        ['"2022-03-01T12:00:00Z"^^xsd:dateTime', '"2022-03-01 12:00:00 UTC"^^xsd:dateTime', '"2022-03-01 12:00 UTC"'],
    ],
    "durations": [
        ['"-PT5M"^^xsd:duration'],
        ['"PT1H30M"^^xsd:duration', '"PT90M"^^xsd:dayTimeDuration'],
        ['"P2D"^^xsd:dayTimeDuration', '"P2D"'],
        ['"P30D"^^xsd:duration'],
        ['"P1M"^^xsd:duration'],
        ['"P1Y"^^xsd:duration', '"P12M"^^xsd:yearMonthDuration'],
    ],
    "times": [
        ['"08:00:00Z"^^xsd:time', '"09:00:00+01:00"^^xsd:time'],
        ['"09:00:00"^^xsd:time', '"09:00"'],
        ['"23:59:59.5Z"^^xsd:time'],
    ],
    "days of the year": [['"--01-31"^^xsd:gMonthDay'], ['"--02-01"^^xsd:gMonthDay'], ['"--12-25"^^xsd:gMonthDay']],
}


def members(kb, name):
    return set(kb.query(f"SELECT ?x {{ ?x a :{name} }}")["x"])


def ruled(kb_of, facts, rules):
    """Return the members of each head, after checking that `reason` and `evaluate` find the same."""
    kb, rules = kb_of(facts), parse_rules(f"@prefix : <{EX}> .\n{rules}")
    things = sorted(set(kb.query("SELECT ?x { ?x ?p ?o FILTER(isIRI(?x)) }")["x"]))
    truth = rules.evaluate(things, kb).truth
    found = {head: set(np.array(things)[truth[head].fillna(False).to_numpy(bool)]) for head in truth}
    rules.write(path := Path(kb.sources()[0].name).with_suffix(".rules"))
    kb.load(path)
    assert not kb.reason().problems
    assert found == {head: members(kb, head) for head in found}
    return {head: {iri.removeprefix(EX) for iri in iris} for head, iris in found.items()}


@pytest.mark.parametrize("kind", ORDERED)
def test_rules_compare_a_value_with_a_constant_whatever_its_spelling(kb_of, kind):
    values = {f"v{rank}_{n}": (rank, term) for rank, terms in enumerate(ORDERED[kind]) for n, term in enumerate(terms)}
    facts = " ".join(f":{name} :p {term} ." for name, (_, term) in values.items()) + ' :other :p "abc" .'
    tests = list(product(["lessThan", "greaterThanOrEqual", "equal"], range(len(ORDERED[kind]))))
    rules = (f":p(?x, ?v) ^ swrlb:{name}(?v, {ORDERED[kind][rank][0]}) -> :{name}{rank}(?x)" for name, rank in tests)
    assert ruled(kb_of, facts, "\n".join(rules)) == {
        f"{name}{bound}": {each for each, (rank, _) in values.items() if BUILT_INS[name](rank, bound)}
        for name, bound in tests
    }


@pytest.mark.parametrize("kind", ORDERED)
def test_rules_compare_two_values_whatever_their_spellings(kb_of, kind):
    values = [(rank, term) for rank, terms in enumerate(ORDERED[kind]) for term in terms]
    pairs = {f"pair{n}": pair for n, pair in enumerate(product(values, values))}
    facts = " ".join(f":{name} :p {one[1]} ; :q {other[1]} ." for name, (one, other) in pairs.items())
    rules = (f":p(?x, ?v) ^ :q(?x, ?w) ^ swrlb:{name}(?v, ?w) -> :is_{name}(?x)" for name in BUILT_INS)
    assert ruled(kb_of, facts, "\n".join(rules)) == {
        f"is_{name}": {each for each, (one, other) in pairs.items() if holds(one[0], other[0])}
        for name, holds in BUILT_INS.items()
    }


def test_rules_read_texts_truths_and_codes(kb_of):
    facts = """:a :p "fever" . :b :p "fever"@en . :c :p "fever"^^xsd:token . :d :p "Fever" .
        :e :p true . :f :p "True"^^xsd:boolean . :g :p "TRUE" . :h :p "007" . :i :p "7" . :j :p "7.0" ."""
    rules = """:p(?x, "fever") -> :Fever(?x)
        :p(?x, true) -> :Yes(?x)
        :p(?x, 7) -> :Seven(?x)
        :p(?x, "7") -> :Code(?x)
        :p(?x, ?v) ^ swrlb:multiply(?twice, ?v, 2) ^ swrlb:equal(?twice, 14) -> :Half(?x)"""
    expected = {"Fever": "abc", "Yes": "efg", "Seven": "ij", "Code": "i", "Half": "ij"}
    assert ruled(kb_of, facts, rules) == {head: set(names) for head, names in expected.items()}


@pytest.mark.parametrize(
    ("call", "result"),
    [
        (r'replace(?r, "darted", "^(.*?)d(.*)$", "$1c$2")', '"carted"'),
        (r'replace(?r, "a1", "([0-9])", "\\$$1\\\\")', r'"a$1\\"'),
        ('substring(?r, "12345", 1.5, 2.6)', '"234"'),
        ('substring(?r, "12345", 0, 3)', '"12"'),
        ('substring(?r, "12345", 5, -3)', '""'),
        ('substring(?r, "12345", 3.0)', '"345"'),
        ('substring(?r, "12345", "2", "3")', '"234"'),
        ("add(?r, 9223372036854775807, 2)", "9223372036854775809"),
    ],
)
def test_built_ins_give_the_results_of_xpath(kb_of, call, result):
    rule = f":p(?x, ?v) ^ swrlb:{call} ^ swrlb:equal(?r, ?v) -> :Right(?x)"
    assert ruled(kb_of, f':a :p {result} . :b :p "else" . :c :p 9223372036854775808 .', rule) == {"Right": {"a"}}


def typed(text, datatype):
    return f'"{text}"^^xsd:{datatype}'


# From a number up to 9 and whether the label is high, a value that decides the label; and how the model then reads.
DECIDING = {
    "untyped numbers": (lambda n, high: f'"{36 + n / 10 + (3 if high else 0):.1f}"', "v is above 38"),
    "long decimals": (lambda n, high: f"0.00{7 if high else 1}{n}176460410575061", "v is above 0.004"),
    "floats as integers": (lambda n, high: typed(f"{n + (50 if high else 0)}.0", "integer"), "v is above 30"),
    "truths": (lambda n, high: typed(high, "boolean"), "v is "),
    "timestamps": (
        lambda n, high: typed(f"2022-0{8 if high else 2}-1{n} 10:00:00", "dateTime"),
        "v is after 2022-05-1",
    ),
    "months": (lambda n, high: typed(f"{2000 + n + (20 if high else 0)}-03", "gYearMonth"), "v is after 2014-"),
    "durations": (lambda n, high: typed(f"PT{10 * n + (400 if high else 1)}M", "duration"), "v is above 4 hours"),
    "times": (lambda n, high: typed(f"{n + (14 if high else 0):02}:15:00", "time"), "v is after 12:00:00"),
    "days of the year": (lambda n, high: typed(f"--0{8 if high else 2}-1{n}", "gMonthDay"), "v is after 19 February"),
    "no zero before the point": (lambda n, high: f'"{"3" if high else ""}.{n}1"', "v is above 2"),
    "short zones": (
        lambda n, high: typed(f"2022-0{8 if high else 2}-1{n} 10:00:00+00", "dateTime"),
        "v is after 2022-05-1",
    ),
    "untyped times": (lambda n, high: f'"{n + (14 if high else 0):02}:15"', "v is after 12:00:00"),
    "untyped durations": (lambda n, high: f'"PT{10 * n + (400 if high else 1)}M"', "v is above 4 hours"),
    "spellings": (lambda n, high: ['"fever"', '"Fever "@en', '"FEVER"'][n % 3] if high else f'"other {n}"', "v "),
}


@pytest.fixture(params=DECIDING)
def decided(request, kb_of):
    value, words = DECIDING[request.param]
    kb = kb_of(" ".join(f":c{n} a :Case ; :v {value(n // 2 % 10, n % 2 == 1)} ." for n in range(40)))
    return kb, SemanticClassifier(kb, "tree", keep=":v").fit(CASES, LABELS), words


def test_a_model_reads_the_values_by_their_meaning(decided, tmp_path):
    kb, model, words = decided
    assert len(model.features_) == 1 and words in re.sub("(on|at) or before", "after", str(model)).replace(
        "at most", "above"
    )
    model.save(tmp_path / "m.semkb")
    assert load_model(tmp_path / "m.semkb", kb).predict(CASES).tolist() == LABELS
    assert [model.predict([case])[0] for case in CASES[:4]] == LABELS[:4]
    for suffix in ("rules", "ttl"):
        model.export(tmp_path / f"m.{suffix}")
    again = SemanticClassifier(kb, "rules", rules=tmp_path / "m.rules", keep=":v").fit(CASES, LABELS)
    assert again.predict(CASES).tolist() == LABELS


def test_an_export_reads_the_values_as_they_were_stated(decided, engine_with):
    kb, model, _ = decided
    found = {row["entity"]: row["prediction"] for row in engine_with(kb)(model.to_sparql())}
    assert [found[case] for case in CASES] == LABELS


def test_an_endpoint_gives_the_same_values(decided, oxigraph, tmp_path):
    kb, model, _ = decided
    kb.export(tmp_path / "stated.nt")
    there = SemanticClassifier(
        Endpoint(*oxigraph((tmp_path / "stated.nt").read_bytes()), prefixes={"": EX}), "tree", keep=":v"
    ).fit(CASES, LABELS)
    assert str(there) == str(model)


def test_a_feature_query_orders_what_mining_orders(decided):
    kb, model, _ = decided
    (mined,), queried = (
        model.features_,
        SemanticClassifier(kb, "tree", keep=":v", max_depth=0, queries="SELECT * { ?entity :v ?v }"),
    )
    if mined.aggregate != "exists":
        assert str(queried.fit(CASES, LABELS)) == str(model)


@pytest.mark.parametrize(
    ("seen", "others", "new"),
    [
        ("2", ["1", "3"], ["2.0", '"2"^^xsd:double', '"2"', '"2.0"^^xsd:int']),
        ('"2"', ['"1"', '"3"'], ["2", '"2.0"']),
        ('"flu"', ['"cold"', '"gout"'], ['"flu"@en', '" Flu"', '"flu"^^xsd:token']),
        ("true", ['"no"', '"unsure"'], ['"True"', '"TRUE"^^xsd:boolean']),
    ],
)
def test_a_prediction_does_not_depend_on_spelling(kb_of, seen, others, new):
    facts = [f":c{n} :v {seen if n % 2 else others[n // 2 % 2]} ." for n in range(40)]
    kb = kb_of(" ".join(facts + [f":new{n} :v {term} ." for n, term in enumerate(new)]))
    model = SemanticClassifier(kb, "tree", keep=":v").fit(CASES, LABELS)
    assert set(model.predict([f"{EX}new{n}" for n in range(len(new))])) == {"high"}


@pytest.mark.parametrize("aggregate", ["only", "each"])
def test_a_feature_query_takes_the_spellings_of_a_text_as_one_value(kb_of, engine_with, aggregate):
    values = ['"cold"', '"Flu"', '"gout"', '"Flu"@en', '"Cold "', '"flu"']
    kb = kb_of(" ".join(f":c{n} a :Case ; :v {values[n % 6]} ." for n in range(36)) + ' :new a :Case ; :v "FLU" .')
    query = f"# aggregate: {aggregate}\nSELECT * {{ ?entity :v ?v }}"
    model = SemanticClassifier(kb, "tree", max_depth=0, queries=query).fit(CASES[:36], LABELS[:36])
    assert "v is Flu" in str(model).replace("is not", "is") and len(model.features_) == 1
    assert model.predict([*CASES[:36], EX + "new"]).tolist() == [*LABELS[:36], "high"]
    found = {row["entity"]: row["prediction"] for row in engine_with(kb)(model.to_sparql())}
    assert [found[case] for case in [*CASES[:36], EX + "new"]] == [*LABELS[:36], "high"]


def mined_names(kb_of, values):
    kb = kb_of(" ".join(f":c{n} :v {values[n % len(values)]} ." for n in range(40)))
    return {feature.name for feature in FeatureMiner(kb).fit(CASES).features_}


def test_a_gap_written_as_nan_leaves_the_other_texts_numbers(kb_of):
    assert "v" in mined_names(kb_of, ['"1.5"', '"nan"', '"2.5"', '"NaN"', '"0.5"', '""'])


def test_codes_stay_apart_and_stay_text(kb_of):
    with pytest.warns(SemkbWarning, match="In the property 'v', 'AA', 'Aa'.* count as different values"):
        assert mined_names(kb_of, ['"Aa"', '"aa"', '"AA"']) >= {'v = "Aa"', 'v = "aa"', 'v = "AA"'}
    assert mined_names(kb_of, ['"008"', '"250.1"', '"250.10"']) == {'v = "008"', 'v = "250.1"', 'v = "250.10"'}
    large = ["9007199254740992", "9007199254740993", "9007199254740994"]
    assert mined_names(kb_of, large) >= {f"v = {number}" for number in large}


def test_a_query_sees_mended_values_and_an_export_the_stated_ones(kb_of, tmp_path):
    stated = ["0.0089176460410575061234", typed("True", "boolean"), typed("40.0", "integer")]
    kb = kb_of(f':a :p {", ".join(stated)}, "say \\"True"^^xsd:boolean . :b :p 0.005 .')
    assert kb.query("SELECT (MAX(?v) AS ?most) { ?x :p ?v FILTER(?v < 1) }")["most"][0] == 0.0089176460410575061234
    assert kb.query("ASK { :a :p true, 40, 0.0089176460410575061234 FILTER(0.005 < 0.0050000000000000100001) }")
    assert (
        SPARQLFeatures(kb, "SELECT ?entity ?v { ?entity :p ?v FILTER(?v > 1) }").fit_transform([EX + "a"])["v"].iloc[0]
        == 40
    )
    for name in ("facts.nq", "facts.ttl"):
        kb.export(tmp_path / name)
        text = (tmp_path / name).read_text()
        assert all(part in text for part in ("0.0089176460410575061234", '"True"', '"40.0"', 'say \\"True"'))
        (again := KnowledgeBase()).load(tmp_path / name)
        assert sorted(again.triples().splitlines()) == sorted(kb.triples().splitlines())


def test_a_folder_whose_index_has_no_mended_values_gives_them_too(tmp_path, monkeypatch):
    (tmp_path / "a.ttl").write_text("<urn:a> <urn:p> 0.0089176460410575061, 0.005 .")
    (tmp_path / "b.ttl").write_text("<urn:b> <urn:p> 0.007 .")
    with monkeypatch.context() as patch, KnowledgeBase(tmp_path / "kb") as kb:
        patch.setattr(snapshot, "mended", lambda quads: quads)
        kb.load(tmp_path / "a.ttl")
    (manifest,) = tmp_path.glob("kb/generations/*/manifest.json")
    manifest.write_text(json.dumps({k: v for k, v in json.loads(manifest.read_text()).items() if k != "is_mended"}))
    query = "SELECT ?v { ?x <urn:p> ?v FILTER(?v > 0.001) }"
    with KnowledgeBase(tmp_path / "kb") as kb:
        assert len(kb.query(query)) == 2
        kb.load(tmp_path / "b.ttl")
        assert len(kb.query(query)) == 3


def test_moments_and_durations_are_read_as_python_reads_them():
    draw, epoch = random.Random(13), datetime(1970, 1, 1, tzinfo=UTC)
    moments = [epoch + timedelta(microseconds=draw.randrange(-(6 * 10**16), 2 * 10**17)) for _ in range(300)]
    texts = [f'"{each.isoformat(draw.choice("T "))}"^^<{XSD}dateTime>' for each in moments]
    impossible = [f'"{text}"^^<{XSD}date>' for text in ("2023-02-29", "2023-13-01", "2023-01-01T25:00:00", "soon")]
    seconds = Literals(pa.array(texts + impossible)).dates
    assert seconds[:300] == pytest.approx([each.timestamp() for each in moments], abs=1e-4)
    assert np.isnan(seconds[300:]).all()
    assert moment_text(Literals(pa.array([f'"-0044-03-15"^^<{XSD}date>'])).dates[0], "D") == "-0044-03-15"
    for unit, least, most in (("duration", -(10**8), 10**8), ("time", -50_000, 130_000)):
        places = [draw.randrange(least, most) + draw.choice([0, 0.5]) for _ in range(200)]
        spelt = [f'"{UNITS[unit].spell(place)}"^^<{XSD}{unit}>' for place in places]
        assert Literals(pa.array(spelt)).measures(unit).tolist() == places
    assert measure_text(timedelta(days=1, minutes=5).total_seconds(), "duration") == "1 day 5 minutes"

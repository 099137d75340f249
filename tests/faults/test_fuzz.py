"""Seeded mutations of good files give a result or a semkb error. SEMKB_FUZZ=100 runs a hundred times as many."""

import copy
import json
import os
import random
import re
import warnings
from contextlib import suppress

import pandas as pd
import pytest

from semkb import InputError, SemanticClassifier, load_model, parse_rules
from semkb.errors import SemkbError
from semkb.learners.registry import LEARNERS

pytestmark = pytest.mark.filterwarnings("ignore::semkb.SemkbWarning")
SCALE = int(os.environ.get("SEMKB_FUZZ", "1"))
EX = "http://example.org/"
HORN = """@prefix : <http://example.org/> .
'a name': rich :- 1 <= weight < 600.5, colour in {red, "pale blue"}, not(poor).
poor :- 2 of (colour != red, missing(weight), day > 2024-01-05) ; odd.
@disabled old: rich :- @-2 `YA'.  Y :- red.
"""
SWRL = """@prefix : <http://example.org/> .
big: weight(?x, ?w) ^ swrlb:multiply(?d, ?w, 2) ^ swrlb:greaterThan(?d, "9"^^xsd:integer) -> rich(?x)
colour(?x, ?c) ^ swrlb:matches(?c, "r.d") ^ (weight some xsd:double[>= 2, < 70])(?x) -> poor(?x)
@axiom rich(?x) -> (colour max 1 {red, blue} and not (weight value 3))(?x)
"""
MAPPING = """rows = "Town"
[labels]
rich = "rich"
[columns]
weight.missing = ["0.5"]
code = { positions = "@-2..@1" }
[[columns.colour]]
property = "colour"
values = { red = "red", blue = "" }
[[columns.colour]]
property = "weight"
values = { red = "1..3", blue = ">= 700" }
"""
GRAPH_RULES = """@prefix : <http://example.org/> .
:near(?x, ?y) ^ :size(?x, ?a) ^ :size(?y, ?b) ^ swrlb:greaterThan(?a, ?b) -> :above(?x, ?y)
:above(?x, ?y) ^ :above(?y, ?z) -> :above(?x, ?z)
:above(?x, ?y) ^ :size(?y, ?s) ^ swrlb:lessThan(?s, 100) -> rich(?x)
weight(?x, ?w) ^ swrlb:multiply(?d, ?w, ?w) ^ swrlb:lessThan(?d, 50) ^ colour(?x, "red") -> poor(?x)
(:near some (:size some xsd:integer[> 400]))(?x) ^ :Town(?x) -> poor(?x)
"""
TABLE = pd.DataFrame(
    {
        "iri": [f"{EX}t{n}" for n in range(24)],
        "weight": [n % 7 * 3.5 for n in range(24)],
        "colour": ["red", "blue", None] * 8,
        "day": pd.date_range("2024-01-01", periods=12).repeat(2),
        "odd": [True, False, False, True] * 6,
        "code": ["ACG", "TAA", "CAT"] * 8,
    }
)
LABELS = ["rich" if n % 2 != (n == 5) else "poor" for n in range(24)]
ODD_TEXT = ["", " ", "\n", "\0", "'", '"', "\\", "%", "é²٣", "1e999", "-0", "9" * 5000, "nan", "2024-13-45", "<a:%>"]
ODD_TEXT += ["?", "?x", "[]", "{}", "()", "true", "1.5", "owl:Thing", "0000-01-01", "inf", '"("', "\u2028", "[[a]]"]
ODD_VALUES = [
    None,
    True,
    -1,
    0,
    3,
    10**30,
    1e308,
    0.5,
    "",
    "x",
    "} <",
    "\ud800",
    [],
    [[]],
    [0],
    {},
    {"type": "Feature"},
]


def mutations(text, count):
    words, rng = re.findall(r"\s+|[\w:?.@-]+|.", text), random.Random(0)
    for _ in range(count * SCALE):
        changed = list(words)
        for _ in range(rng.choice([1, 1, 2, 4])):
            at = rng.randrange(len(changed))
            changed[at : at + rng.choice([0, 1, 1, 3])] = [rng.choice(rng.choice([words, ODD_TEXT]))]
        yield "".join(changed)


def survives(action, case):
    try:
        with warnings.catch_warnings(action="ignore"), suppress(SemkbError):
            action()
            return True
    except Exception as error:
        error.add_note(f"On {case!r:.3000}")
        raise
    return False


@pytest.mark.parametrize("text", [HORN, SWRL], ids=["horn", "swrl"])
def test_rule_text(text, tmp_path):
    def use(changed):
        rules = parse_rules(changed)
        try:
            assert len(parse_rules(str(rules))) == len(rules)
        except InputError as error:
            raise AssertionError("What was written cannot be read.") from error
        survives(rules.to_sparql, changed)
        survives(lambda: rules.write(tmp_path / "rules.ttl"), changed)
        rules.evaluate(TABLE)

    use(text)
    assert {survives(lambda: use(changed), changed) for changed in mutations(text, 120)} == {True, False}  # noqa: B023


def test_mappings(kb, tmp_path):
    rules, path = parse_rules(HORN), tmp_path / "mapping.toml"

    def use(changed):
        path.write_text(changed, encoding="utf-8")
        rules.mapped(path).audit(TABLE, LABELS)
        kb.add_dataset(TABLE[:4], name="towns", mapping=path)

    use(MAPPING)
    assert {survives(lambda: use(changed), changed) for changed in mutations(MAPPING, 150)} == {True, False}  # noqa: B023


@pytest.fixture
def kb(kb_of):
    return kb_of("".join(f":t{n} a :Town ; :size {n + n % 2 * 500} ; :near :t{(n + 1) % 24} ." for n in range(24)))


def saved(kb, learner, path):
    query = "SELECT ?entity ?s { ?entity :near/:size ?s }"
    model = SemanticClassifier(kb, learner, rules=parse_rules(GRAPH_RULES), queries=query, max_depth=1)
    with warnings.catch_warnings(action="ignore"):
        model.fit(TABLE, LABELS).save(path)
        assert (load_model(path, kb).predict_proba(TABLE) == model.predict_proba(TABLE)).all()
    # Without its checksum, a changed file gets as far as the checks of its content.
    return {key: value for key, value in json.loads(path.read_text()).items() if key != "checksum"}


def places(value, kind=()):
    """Each container and key, with what kind of place it is."""
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        own = (value.get("type"), key) if isinstance(value, dict) else (*kind, "item")
        yield own, value, key
        yield from places(item, own)


@pytest.mark.parametrize("learner", LEARNERS)
def test_model_files(kb, learner, tmp_path):
    if learner == "kbann":
        pytest.importorskip("torch")
    content, rng, outcomes = saved(kb, learner, path := tmp_path / "model"), random.Random(learner), set()

    def use():
        model = load_model(path, kb)
        assert str(model) and len(model.predict(TABLE[:3])) == 3
        model.conflicts(TABLE[:3])
        str(model.explain(TABLE.iloc[1]))

    for _ in range(30 * SCALE):
        found = list(places(changed := copy.deepcopy(content)))
        kind = rng.choice(list(dict.fromkeys(each[0] for each in found)))
        _, holder, key = rng.choice([each for each in found if each[0] == kind])
        _, other, other_key = rng.choice(found)
        holder[key] = new = copy.deepcopy(rng.choice([*ODD_VALUES, *[other[other_key]] * 4]))
        if rng.random() < 0.15:
            new = "nothing"
            del holder[key]
        path.write_text(json.dumps(changed))
        outcomes.add(survives(use, (kind, new)))
    assert outcomes == {True, False}


def test_cut_and_newer_model_files_are_refused(kb, tmp_path):
    content = saved(kb, "tree", path := tmp_path / "model")
    text = json.dumps(content)
    for size in range(0, len(text), len(text) // 20):
        path.write_text(text[:size])
        with pytest.raises(InputError, match=r"is damaged|is not a semkb model"):
            load_model(path)
    path.write_text(json.dumps({"format": content["format"], "version": 99}))
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        load_model(path)


def test_a_changed_digit_is_refused_and_a_changed_layout_is_not(kb, tmp_path):
    saved(kb, "scorecard", path := tmp_path / "model")
    content, shown = json.loads(path.read_text()), str(load_model(path))
    path.write_text(json.dumps(content, indent=2), newline="\r\n")
    assert str(load_model(path)) == shown
    _, holder, key = next(each for each in places(content) if each[0] == ("Compare", "value"))
    holder[key] += 1
    path.write_text(json.dumps(content))
    with pytest.raises(InputError, match="has changed since it was saved"):
        load_model(path)


def test_sparql_in_a_model_file_neither_calls_out_nor_writes(kb, tmp_path, server):
    content, size = saved(kb, "scorecard", path := tmp_path / "model"), len(kb)
    call = f"SERVICE <{server.url}> {{ ?s ?p ?o }}"
    texts = [call, f"?a ?b ?c.{call}", "} ; DROP ALL ; INSERT {} WHERE {", "} UNION {", f"x> {call} <a:"]
    texts += [f"SELECT ?entity ?s {{ ?entity ?q ?s {call} }}", f"LOAD <{server.url}>"]
    kinds = {("GraphPattern", "pattern"), ("RowPattern", "pattern"), ("Inference", "rest"), ("Step", "property")}
    kinds |= {("Inference", "triples", "item", "item"), ("Inference", "head", "item", "item"), ("IsA", "iri")}
    query = {"type": "QueryColumn", "name": "s", "query": "SELECT ?entity ?s { ?entity ?p ?s }", "variable": "s"}
    _, holder, key = next(each for each in places(content["learner"]["theory"]) if each[0] == ("Compare", "feature"))
    for kind in (*sorted(kinds), None):
        for text in texts:
            if kind is None:
                holder[key] = query | {"query": text}
            changed = copy.deepcopy(content)
            if kind:
                _, inner, at = next(each for each in places(changed) if each[0] == kind)
                inner[at] = text
            path.write_text(json.dumps(changed))
            with pytest.raises(InputError, match="is damaged"):
                load_model(path, kb)
    assert server.requests == [] and len(kb) == size

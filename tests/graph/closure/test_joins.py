"""`Closure` gives the same facts whether `join` or Oxigraph runs a rule."""

import random
from dataclasses import replace

import pytest

from semkb.errors import InputError
from semkb.graph.closure import joins
from semkb.graph.closure.engine import EQUALITY, TWO_NODES, Closure, Inference

NODES = [f"<urn:n{n}>" for n in range(6)]
PREDICATES = [joins.A, *NODES[:2]]
VALUES = [
    *NODES,
    '"a b ."',
    '"é"@fr',
    '"1"^^<http://www.w3.org/2001/XMLSchema#integer>',
    "<<( <urn:a> <urn:b> <urn:c> )>>",
]


def random_rule(rng, name):
    def pattern(variables):
        return tuple(rng.choice(variables if rng.random() < share else terms) for terms, share in places)

    places = ((NODES, 0.8), (PREDICATES, 0.2), (VALUES[:-1], 0.8))
    body = tuple(pattern(["?x", "?y", "?z"]) for _ in range(rng.randint(1, 4)))
    bound = sorted({term for triple in body for term in triple if term[0] == "?"}) or NODES
    head = tuple(pattern(bound) for _ in range(rng.randint(1, 2)))
    return Inference(name, head, body, TWO_NODES if head == ((head[0][0], head[0][1], "?y"),) and "?x" in bound else "")


@pytest.mark.parametrize("seed", range(60))
def test_random_rules(seed, monkeypatch):
    monkeypatch.setattr(joins, "_BATCH", 3)
    rng = random.Random(seed)
    facts = joins.as_lines(tuple(map(rng.choice, (NODES, PREDICATES, VALUES))) for _ in range(30)).encode()
    rules = [random_rule(rng, f"rule {n}") for n in range(4)]
    joined, queried = Closure(facts), Closure(facts)
    joined.extend(rules)
    queried.extend([replace(rule, rest=rule.rest + " FILTER(true)") for rule in rules])
    assert all(rule.is_plain for rule in rules)
    assert {name: set(new) for name, new in joined.derived.items()} == {
        name: set(new) for name, new in queried.derived.items()
    }
    assert set(joined.store) >= {quad for quad in queried.store if str(quad.graph_name) == "DEFAULT"}


@pytest.mark.parametrize("seed", range(40))
def test_the_shortcuts_equal_the_rules_that_they_stand_for(seed):
    """Equalities and steps arrive over several rounds, as a front moves along a chain."""
    rng, nodes = random.Random(seed), [f"<urn:n{n}>" for n in range(12)]
    facts = [(rng.choice(nodes), rng.choice(nodes[:3]), rng.choice([*nodes, '"1"'])) for _ in range(14)]
    facts += [(f"<urn:t{time}>", "<urn:next>", f"<urn:t{time + 1}>") for time in range(4)]
    rules = [
        Inference.parse("time", "?t a <urn:Now>, ?t <urn:next> ?u", "?u a <urn:Now>"),
        Inference.parse("path", "?x <urn:n0> ?y, ?y <urn:n0> ?z", "?x <urn:n0> ?z"),
        *(
            Inference.parse(
                "late", f"<urn:t{rng.randrange(5)}> a <urn:Now>", f"{rng.choice(nodes)} {link} {rng.choice(nodes)}"
            )
            for link in ["owl:sameAs"] * 4 + ["<urn:n0>"] * 3
        ),
    ]
    written_out = [
        Inference.parse("same", "?x owl:sameAs ?y", "?y owl:sameAs ?x"),
        *(
            Inference.parse("same", f"?x owl:sameAs ?y, {fact.format('?x')}", fact.format("?y"))
            for fact in ("{} ?p ?o", "?s {} ?o", "?s ?p {}")
        ),
    ]
    stated = joins.as_lines([*facts, ("<urn:t0>", joins.A, "<urn:Now>")]).encode()
    short, long = Closure(stated), Closure(stated)
    short.extend([*rules, EQUALITY])
    long.extend([replace(rule, rest="FILTER(true)") for rule in (*rules, *written_out)])
    assert short.facts.held == long.facts.held


def test_a_value_that_is_no_literal_is_refused():
    with pytest.raises(InputError, match="not a literal"):
        Closure(b"").extend([Inference("odd", (("?x", joins.A, "<urn:A>"),), (("?x", "<urn:p>", '"a", "b"'),))])

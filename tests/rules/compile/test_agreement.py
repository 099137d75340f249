"""Every evaluator and every written form against plain Python, on random rules and data."""

import operator
import re
from random import Random

import pandas as pd
import pyoxigraph as ox
import pytest

from semkb import KnowledgeBase, parse_rules, read_rules
from semkb.vocabulary import NAMES, TYPE

pytestmark = pytest.mark.filterwarnings("ignore::semkb.errors.SemkbWarning")

EX = "http://example.org/"
SYMBOLS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
NUMBERS, COLOURS = (-1.5, 0, 0.1, 2, 3), ("red", "green", "blue")


def at_least(k, truths):
    return True if truths.count(True) >= k else False if len(truths) - truths.count(False) < k else None


def horn_condition(random, heads, depth):
    """Its text, and a function from a row to True, False or None."""
    choice = random.choice(["number", "range", "colour", "missing"] + ["head"] * 2 * bool(heads) + [*"nkk"] * depth)
    name, value = random.choice(["a", "b"]), random.choice(NUMBERS)
    if choice == "number":
        symbol = random.choice(list(SYMBOLS))
        return f"{name} {symbol} {value}", lambda row: None if row[name] is None else SYMBOLS[symbol](row[name], value)
    if choice == "range":
        return f"{value} <= {name} < 3", lambda row: None if row[name] is None else value <= row[name] < 3
    if choice == "missing":
        return f"missing({name})", lambda row: row[name] is None
    if choice == "colour":
        name, wanted, flip = random.choice(["c", "d"]), random.sample(COLOURS, random.randint(1, 2)), value > 1
        return f"{name} {'not ' * flip}in {{{', '.join(wanted)}}}", lambda row: (row[name] in wanted) != flip
    if choice == "head":
        head = random.choice(heads)
        return head, lambda row: row[head]
    texts, tests = zip(*(horn_condition(random, heads, depth - 1) for _ in range(3)), strict=True)
    if choice == "n":
        return f"not({texts[0]})", lambda row: None if (truth := tests[0](row)) is None else not truth
    k = random.randint(1, 3)
    text = {1: f"({'; '.join(texts)})", 2: f"2 of ({', '.join(texts)})", 3: f"({', '.join(texts)})"}[k]
    return text, lambda row: at_least(k, [test(row) for test in tests])


def horn_case(seed):
    random, lines, heads = Random(seed), [], []
    rows = [
        {name: random.choice([*NUMBERS, None] if name < "c" else COLOURS) for name in "abcd"} | {"id": f"{EX}r{number}"}
        for number in range(25)
    ]
    table = pd.DataFrame(rows)
    for head in ("h0", "h1", "h2", "h3"):
        bodies = [horn_condition(random, heads, 2) for _ in range(random.randint(1, 2))]
        lines += [f"{head} :- {text}." for text, _ in bodies]
        heads = [*heads, head]
        for row in rows:
            row[head] = at_least(1, [test(row) for _, test in bodies])
    return "\n".join(lines), table, {head: [row[head] for row in rows] for head in heads}


def truths(evaluation, heads):
    return {head: [None if pd.isna(each) else bool(each) for each in evaluation.truth[head]] for head in heads}


def fired(found):
    return {head: [each is True for each in values] for head, values in found.items()}


def members(store, namespace, heads, entities):
    def has(entity, head):
        return ox.Quad(ox.NamedNode(entity), ox.NamedNode(TYPE), ox.NamedNode(namespace + head)) in store

    return {head: [has(entity, head) for entity in entities] for head in heads}


def updated(kb, rules):
    store = ox.Store()
    store.extend(kb.oxigraph.quads_for_pattern(None, None, None, ox.DefaultGraph()))
    store.update(rules.to_sparql())
    return store


def reasoned(kb, text, tmp_path):
    (tmp_path / "loaded.rules").write_text(text)
    kb.load(tmp_path / "loaded.rules")
    kb.reason(closed_world=True)
    return kb.oxigraph


@pytest.mark.parametrize("seed", [*range(20), *range(100, 125)])
def test_horn_rules_mean_the_same_on_a_table_a_graph_in_sparql_and_to_the_reasoner(seed, tmp_path):
    text, table, expected = horn_case(seed)
    rules, kb, entities = parse_rules(text), KnowledgeBase(), table["id"].tolist()
    kb.add_dataset(table, "rows", entity="id")
    assert truths(rules.evaluate(table.drop(columns="id")), expected) == expected, text
    assert truths(rules.evaluate(entities, kb), expected) == expected, text
    assert members(updated(kb, rules), NAMES, expected, entities) == fired(expected), text
    assert members(reasoned(kb, text, tmp_path), NAMES, expected, entities) == fired(expected), text
    kb.clear_inferred()
    assert truths(kb.rules().evaluate(entities), expected) == expected, text


@pytest.mark.parametrize("seed", range(20, 30))
@pytest.mark.parametrize("suffix", [".rules", ".swrl", ".ttl", ".owl"])
def test_horn_rules_keep_their_meaning_and_names_when_written(seed, suffix, tmp_path):
    text, table, expected = horn_case(seed)
    rules, path = parse_rules(text), tmp_path / f"out{suffix}"
    rules.write(path, expand=False)
    again = read_rules(path)
    assert [each.name for each in again] == [each.name for each in rules]
    assert truths(again.evaluate(table.drop(columns="id")), expected) == expected, text


@pytest.mark.parametrize("seed", [seed for seed in range(30, 90) if "missing" not in horn_case(seed)[0]][:8])
@pytest.mark.parametrize("suffix", [".swrl", ".owl"])
def test_expanded_rules_derive_the_same_without_negation_or_k_of_n(seed, suffix, tmp_path):
    text, table, expected = horn_case(seed)
    parse_rules(text).write(path := tmp_path / f"out{suffix}")
    assert not any(word in path.read_text() for word in ("unless", "atLeast", " of ("))
    assert fired(truths(read_rules(path).evaluate(table.drop(columns="id")), expected)) == fired(expected), text


def class_expression(random, graph, heads, depth):
    """Its text in Manchester syntax, and its members. Everything is known, since every node has a size."""
    nodes, choice = set(graph["A"] | graph["rest"]), random.choice(["class", "size", "value"] + [*"nkqqq"] * depth)
    role = random.choice(["p", "q", "inverse ex:p"])
    edges = {(o, s) for s, o in graph["p"]} if role[0] == "i" else graph[role]
    role = role if role[0] == "i" else f"ex:{role}"
    if choice == "class":
        name = random.choice(["A", "B", *heads])
        return f"ex:{name}", graph[name]
    if choice == "size":
        symbol, limit = random.choice(list(SYMBOLS)), random.randint(1, 4)
        found = {node for node, size in graph["size"] if SYMBOLS[symbol](size, limit)}
        return f"(ex:size some xsd:integer[{symbol} {limit}])", found
    if choice == "value":
        node = random.choice(sorted(nodes))
        return f"({role} value ex:{node})", {s for s, o in edges if o == node}
    texts, sets = zip(*(class_expression(random, graph, heads, depth - 1) for _ in range(3)), strict=True)
    if choice == "n":
        return f"(not {texts[0]})", nodes - sets[0]
    if choice == "k":
        k = random.randint(1, 3)
        text = {1: " or ".join(texts), 2: f"2 of ({', '.join(texts)})", 3: " and ".join(texts)}[k]
        return f"({text})", {node for node in nodes if sum(node in each for each in sets) >= k}
    quantifiers = {
        "some": lambda inside, total: inside > 0,
        "only": operator.eq,
        "min 2": lambda inside, total: inside >= 2,
        "max 1": lambda inside, total: inside <= 1,
        "exactly 1": lambda inside, total: inside == 1,
    }
    word = random.choice(list(quantifiers))
    ends = {node: {o for s, o in edges if s == node} for node in nodes}
    return f"({role} {word} {texts[0]})", {n for n in nodes if quantifiers[word](len(ends[n] & sets[0]), len(ends[n]))}


def relational_case(seed):
    random, nodes = Random(seed), [f"n{number}" for number in range(12)]
    graph = {name: {(random.choice(nodes), random.choice(nodes)) for _ in range(20)} for name in "pq"}
    graph |= {"size": {(node, random.randint(0, 5)) for node in nodes + nodes[:4]}, "B": set(random.sample(nodes, 4))}
    graph |= {"A": graph["B"] | (stated := set(random.sample(nodes, 4))), "rest": set(nodes)}
    turtle = [":B rdfs:subClassOf :A .", *(f":{s} :{name} :{o} ." for name in "pq" for s, o in sorted(graph[name]))]
    turtle += [f":{node} :size {size} ." for node, size in sorted(graph["size"])]
    turtle += [f":{node} a :{name} ." for name, found in (("A", stated), ("B", graph["B"])) for node in sorted(found)]
    lines, heads = [f"@prefix ex: <{EX}> ."], []
    for head in ("H0", "H1", "H2"):
        text, graph[head] = class_expression(random, graph, heads, 2)
        lines.append(f"{text}(?x) -> ex:{head}(?x)")
        heads.append(head)
    # A body that is no tree has to be matched as a pattern.
    text, found = class_expression(random, graph, heads, 2)
    lines.append(f"ex:p(?x, ?y) ^ ex:size(?x, ?a) ^ ex:size(?y, ?b) ^ swrlb:lessThan(?a, ?b) ^ {text}(?y) -> ex:H3(?x)")
    larger = {(x, y) for x, a in graph["size"] for y, b in graph["size"] if a < b}
    graph["H3"] = {x for x, y in graph["p"] & larger if y in found}
    expected = {head: [node in graph[head] for node in nodes] for head in (*heads, "H3")}
    return "\n".join(lines), "\n".join(turtle), [EX + node for node in nodes], expected


@pytest.mark.parametrize("seed", range(25))
def test_relational_rules_mean_the_same_as_paths_patterns_sparql_and_to_the_reasoner(seed, kb_of, tmp_path):
    text, turtle, entities, expected = relational_case(seed)
    rules, kb = parse_rules(text), kb_of(turtle)
    assert truths(rules.evaluate(entities, kb), expected) == expected, text
    assert members(updated(kb, rules), EX, expected, entities) == expected, text
    for suffix in (".rules", ".swrl", ".ttl"):
        rules.write(path := tmp_path / f"out{suffix}", expand=False)
        assert truths(read_rules(path).evaluate(entities, kb), expected) == expected, path.read_text()
    assert members(reasoned(kb, text, tmp_path), EX, expected, entities) == expected, text


@pytest.mark.parametrize("seed", [*range(25, 35), 82, 121, 123, 465])
def test_with_values_missing_relational_rules_still_fire_alike(seed, kb_of, tmp_path):
    text, turtle, entities, heads = relational_case(seed)
    kb = kb_of(re.sub(r":(n[0-5]) :size \d", r":\1 a :Unmeasured", turtle))
    rules = parse_rules(text)
    found = fired(truths(rules.evaluate(entities, kb), heads))
    assert members(updated(kb, rules), EX, heads, entities) == found, text
    assert members(reasoned(kb, text, tmp_path), EX, heads, entities) == found, text

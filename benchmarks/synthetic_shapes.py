"""Synthetic graphs, tables and rules of awkward shapes, for timing. They back no claim of accuracy.

Every shape has the same core: things with a name, a size, a colour, a few parts and a label. Each then overdoes one
thing, in proportion to the number of entities.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

EX = "http://example.org/shapes#"
SHAPES = {
    "hubs": "every entity points to three of ten hubs, each with ten times as many other members",
    "deep": "a class hierarchy and a transitive property, each a level deeper for every 25 entities",
    "wide": "as many properties as entities, and a column for every five",
    "classes": "two classes in the ontology for each entity, and a label for every 100",
    "texts": "2,000 characters of text for each entity",
    "rules": "a rule for every five entities",
}
_COLOURS = ["red", "green", "blue", "grey", "white"]
_HEADER = f"""@prefix : <{EX}> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:Thing a owl:Class . :Part a owl:Class . :hasPart rdfs:domain :Thing ; rdfs:range :Part ; owl:inverseOf :partOf .
"""
_QUERY = f"""PREFIX : <{EX}>
SELECT ?entity (COUNT(?part) AS ?parts) (MAX(?weight) AS ?heaviest)
WHERE {{ ?entity :hasPart ?part . ?part :weight ?weight }} GROUP BY ?entity
"""


def write_shape(folder: Path, shape: str, n: int) -> None:
    """Writes graph.ttl, table.csv, advice.rules and parts.rq for `n` entities."""
    random = np.random.default_rng(0)
    n_labels = max(2, n // 100) if shape == "classes" else 2
    size, colour = random.uniform(0, 100, n).round(1), random.choice(_COLOURS, n)
    rank = np.where(colour == "red", 100 - size, size) / 100
    labels = np.minimum((np.clip(rank + random.normal(0, 0.1 / n_labels, n), 0, 1) ** 2 * n_labels), n_labels - 1)
    table = pd.DataFrame({"iri": [f"{EX}e{i}" for i in range(n)], "name": _phrases(random, n, 2), "size": size})
    table = table.assign(colour=colour, grade=[f"g{label}" for label in labels.astype(int)])
    columns = {f"x{i}": random.integers(0, 20, n) for i in range(n // 5 if shape == "wide" else 20)}
    if shape == "hubs":
        columns |= {"town": [f"t{i}" for i in random.zipf(1.5, n) % n]}
    if shape == "texts":
        columns |= {"note": _phrases(random, n, 250)}
    table = pd.concat([table, pd.DataFrame(columns)], axis=1)
    table.to_csv(folder / "table.csv", index=False)
    facts = [_HEADER, *_core(table, random), *_overdone(shape, table, random)]
    (folder / "graph.ttl").write_text("\n".join(facts), encoding="utf-8")
    rules = _rules(random, n // 5 if shape == "rules" else 0, n_labels)
    (folder / "advice.rules").write_text("\n".join(rules), encoding="utf-8")
    (folder / "parts.rq").write_text(_QUERY, encoding="utf-8")


def _phrases(random: np.random.Generator, n: int, length: int) -> list[str]:
    words = np.array(["".join(word) for word in random.choice(list("aeioubdklmnprst"), (20_000, 7))])
    chosen = random.integers(0, len(words), (n, length)) if length < 10 else random.zipf(1.2, (n, length)) % len(words)
    return [" ".join(row) for row in words[chosen]]


def _core(table: pd.DataFrame, random: np.random.Generator) -> Iterator[str]:
    for i, row in enumerate(table[["name", "size", "colour", "grade"]].itertuples(index=False)):
        yield f':e{i} a :Thing ; rdfs:label "{row[0]}" ; :size {row[1]} ; :colour "{row[2]}" ; :grade "{row[3]}" .'
        for part in range(random.integers(1, 8)):
            yield f":e{i} :hasPart :e{i}p{part} . :e{i}p{part} a :Part ; :weight {random.integers(1, 500)} ."


def _overdone(shape: str, table: pd.DataFrame, random: np.random.Generator) -> Iterator[str]:
    n = len(table)
    if shape == "hubs":
        yield from (f":e{i} :memberOf :hub{hub} ." for i in range(n) for hub in random.choice(10, 3, replace=False))
        yield from (f":o{i} :memberOf :hub{i % 10} ; :size {i % 97} ." for i in range(30 * n))
    elif shape == "deep":
        depth = n // 25
        yield ":within a owl:TransitiveProperty ."
        yield from (f":L{i + 1} rdfs:subClassOf :L{i} . :area{i + 1} :within :area{i} ." for i in range(depth))
        yield from (f":e{i} a :L{random.integers(depth)} ; :within :area{random.integers(depth)} ." for i in range(n))
    elif shape == "wide":
        yield from (f":p{i} a owl:DatatypeProperty ." for i in range(n))
        yield from (f":e{i} :p{p} {random.integers(9)} ." for i in range(n) for p in random.zipf(1.1, 40) % n)
    elif shape == "classes":
        yield from (f":C{i} a owl:Class ; rdfs:subClassOf :C{(i - 1) // 8} ." for i in range(1, 2 * n))
        yield from (f":e{i} a :C{c} . :e{i}p0 a :C{c // 2} ." for i in range(n) for c in random.integers(0, 2 * n, 5))
    elif shape == "texts":
        yield from (f':e{i} :note "{note}" .' for i, note in enumerate(table["note"]))


def _rules(random: np.random.Generator, n_more: int, n_labels: int) -> Iterator[str]:
    yield f"g{n_labels - 1} :- size > {100 * (1 - 1 / n_labels) ** 0.5:.0f}, colour != red."
    yield f"g0 :- size < {100 * (1 / n_labels) ** 0.5:.0f}, colour != red."
    for i in range(n_more):
        low = random.integers(0, 90)
        band = f"size > {low}, size <= {low + random.integers(2, 10)}, colour = {random.choice(_COLOURS[1:])}"
        yield f"g{int(low > 68)} :- band{i - 1}, not(colour = red)." if i % 2 else f"band{i} :- {band}."

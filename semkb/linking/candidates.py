"""The entities that a row may mean, found by label, by IRI pattern or by keys."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from string import Formatter
from typing import NamedTuple

from semkb.linking.catalog import Catalog, Description
from semkb.linking.label_index import Label
from semkb.linking.spelling import fold, fold_key, iri_spellings, split_qualifier
from semkb.vocabulary import expand

# How strongly each kind of match speaks for an entity.
_RESPELT, _ALTERNATIVE, _UNQUALIFIED, _PART = 0.8, 0.6, 0.5, 0.015
PARTIAL = "part of the name"
# The longer a name, the less likely that one typo turns it into another.
_TYPO_PER_LETTER, _BEST_TYPO = 0.012, 0.2


class Row(NamedTuple):
    """A name, and the row's other cells that are not empty as (column, text) pairs."""

    name: str
    cells: tuple[tuple[str, str], ...] = ()


class Match(NamedTuple):
    iri: str
    label: str
    strength: float
    how: str


@dataclass(frozen=True)
class Candidate:
    match: Match
    about: Description
    aliases: frozenset[str]


def _matches(name: str, labels: Iterable[Label], strength: float, how: str = "") -> list[Match]:
    return [
        Match(
            label.iri,
            label.text,
            strength * (1 if label.is_main else _ALTERNATIVE) * (1 if how or label.text == name else _RESPELT),
            how or ("label" if label.is_main else "alternative label"),
        )
        for label in labels
    ]


def by_label(catalog: Catalog, names: Sequence[str]) -> list[list[Match]]:
    """Match each name to entities by IRI, by label or, failing that, by the name without its qualifier."""
    proper = [split_qualifier(name)[0] for name in names]
    labels = catalog.labels({*names, *proper})
    iris = {name: expand(name, catalog.store.prefixes) for name in names if ":" in name}
    known = catalog.known(iris.values())
    return [
        [Match(iris[name], name, 1, "IRI")]
        if iris.get(name) in known
        else _matches(name, labels[name], 1) or _matches(short, labels[short], _UNQUALIFIED)
        for name, short in zip(names, proper, strict=True)
    ]


def by_near_label(catalog: Catalog, names: Sequence[str]) -> list[list[Match]]:
    """Match each name to the entities whose label is one typo from it, or lacks its first or last word."""
    proper = [split_qualifier(name)[0] for name in names]
    parts = [[" ".join(words[1:]), " ".join(words[:-1])] if len(words := name.split()) > 1 else [] for name in proper]
    labels = catalog.labels({part for each in parts for part in each})
    return [
        [_near_match(name, short, label) for label in near]
        or _matches(name, (label for part in each for label in labels[part]), _PART, PARTIAL)
        for name, short, near, each in zip(names, proper, catalog.near_labels(proper), parts, strict=True)
    ]


def _near_match(name: str, proper: str, label: Label) -> Match:
    if fold(label.text) == fold(proper):
        return _matches(proper, [label], 1 if name == proper else _UNQUALIFIED)[0]
    return _matches(name, [label], _typo(name, label.text), "spelling slip")[0]


def _typo(name: str, label: str) -> float:
    """Return the strength of a match with one typo. It is lower in the first letter, which people seldom get wrong."""
    return min(_BEST_TYPO, _TYPO_PER_LETTER * len(name)) * (1 if fold(name)[:1] == fold(label)[:1] else 0.2)


def pattern_columns(pattern: str) -> list[str]:
    """Return the column names between the braces of an IRI pattern. "" stands for the column of names."""
    return [column for _, column, _, _ in Formatter().parse(pattern) if column is not None]


def by_pattern(catalog: Catalog, rows: Sequence[Row], pattern: str, name_column: str) -> list[list[Match]]:
    """Return the IRIs of the graph that the pattern gives for each row."""
    pieces = list(Formatter().parse(pattern))

    def filled(row: Row) -> set[str]:
        cells = dict(row.cells) | dict.fromkeys(("", name_column), row.name)
        options = [
            [text] if column is None else [text + each for each in iri_spellings(cells.get(column, "")) if each]
            for text, column, _, _ in pieces
        ]
        return set(map("".join, product(*options)))

    guesses = [filled(row) for row in rows]
    known = catalog.known(set().union(*guesses))
    return [
        [Match(iri, row.name, 1 if row.name.replace(" ", "_") in iri else _RESPELT, "pattern") for iri in iris & known]
        for row, iris in zip(rows, guesses, strict=True)
    ]


def by_keys(catalog: Catalog, rows: Sequence[Row], keys: Mapping[str, str], name_column: str) -> list[list[Match]]:
    """Return the entities that agree with each row on every key column. A row with an empty key has none."""
    records = [dict(row.cells) | {name_column: row.name} for row in rows]
    holding = []
    for column, property_ in keys.items():
        holders = catalog.holders(property_, {record[column] for record in records if column in record})
        holding.append([holders.get(fold_key(record[column]), ()) if column in record else () for record in records])
    # The keys may be stated in different sources, under different IRIs.
    aliases = catalog.aliases(iri for column in holding for iris in column for iri in iris)
    found = []
    for row, (first, *others) in zip(rows, zip(*holding, strict=True), strict=True):
        agreeing = (iri for iri in first if not any(aliases.get(iri, {iri}).isdisjoint(each) for each in others))
        found.append([Match(iri, row.name, 1, "keys") for iri in agreeing])
    return found


def described(catalog: Catalog, matches: Sequence[list[Match]], kind: str | None) -> list[list[Candidate]]:
    """Turn the matches into one described candidate per entity, keeping only those of the class `kind`."""
    iris = {match.iri for each in matches for match in each}
    aliases = catalog.aliases(iris)
    groups = {iri: aliases.get(iri) or frozenset([iri]) for iri in iris}
    about = catalog.describe(set(groups.values()))
    found = []
    for each in matches:
        best: dict[frozenset[str], Match] = {}
        for match in sorted(each, key=lambda match: (-match.strength, match)):
            best.setdefault(groups[match.iri], match)
        candidates = (Candidate(match, about[group], group) for group, match in best.items())
        found.append([candidate for candidate in candidates if kind is None or kind in candidate.about.classes])
    return found

"""Compares a row's other cells with what the graph says of its candidates."""

from collections.abc import Sequence
from functools import cache
from math import isclose
from urllib.parse import unquote

from semkb.linking.candidates import PARTIAL, Candidate, Row
from semkb.linking.graph import MAIN_LABELS, OTHER_LABELS, Graph
from semkb.linking.spelling import fold, initials, split_qualifier
from semkb.vocabulary import local_name

QUALIFIER = ""
"""Stands for what follows the name in its own cell, as in "Portland, Maine"."""

_LABELS = {*MAIN_LABELS, *OTHER_LABELS}
# Smaller whole numbers, such as flags and codes, agree with something by chance.
_TELLING_NUMBER = 100
_TOLERANCE = 0.01


def agreements(graph: Graph, rows: Sequence[Row], candidates: Sequence[list[Candidate]]) -> list[list[set[str]]]:
    """For each candidate of each row, the columns whose cell is one of its values or names one of its neighbours."""
    asked = [[(_given(row, each), each) for each in own] for row, own in zip(rows, candidates, strict=True)]
    compared = (candidate for row in asked for given, candidate in row if given)
    labels = graph.texts({iri for candidate in compared for _, iri in candidate.about.neighbours}, _LABELS)
    folded = cache(fold)

    def agreeing(given: Sequence[tuple[str, str]], candidate: Candidate) -> set[str]:
        if not given:
            return set()
        about = candidate.about
        texts = [text for property_, text in about.texts if property_ not in _LABELS]
        texts += [*candidate.aliases, *split_qualifier(candidate.match.label)[1]]
        for _, iri in about.neighbours:
            texts += [iri, iri.removeprefix("mailto:"), unquote(local_name(iri)), *labels.get(iri, ())]
        known = set(map(folded, texts)) - {""}
        found = {column for column, text in given if _agrees(text, folded(text) in known, about.numbers)}
        if qualifiers := {folded(text) for column, text in given if column == QUALIFIER} - {""}:
            names = (name for _, iri in about.neighbours for name in labels.get(iri, ()))
            found.update(() if qualifiers.isdisjoint(map(initials, names)) else [QUALIFIER])
        return found

    return [[agreeing(*pair) for pair in row] for row in asked]


def _given(row: Row, candidate: Candidate) -> Sequence[tuple[str, str]]:
    """The cells and qualifiers. A last word that the label lacks may be one without its comma: "Portland Maine"."""
    qualifiers = split_qualifier(row.name)[1]
    if not qualifiers and candidate.match.how == PARTIAL:
        start, last = row.name.rsplit(maxsplit=1)
        qualifiers = [last] if fold(last).isalpha() and fold(start) == fold(candidate.match.label) else []
    return (*row.cells, *((QUALIFIER, part) for part in qualifiers)) if qualifiers else row.cells


def _agrees(text: str, as_text: bool, numbers: list[tuple[str, float]]) -> bool:
    try:
        number = float(text)
    except ValueError:
        return as_text and text.lower() not in ("true", "false")
    if number.is_integer() and abs(number) < _TELLING_NUMBER:
        return False
    # A year or a postcode is right or wrong, but a measurement may be rounded.
    tolerance = 0 if number.is_integer() and abs(number) < 100_000 else _TOLERANCE
    return as_text or any(isclose(number, value, rel_tol=tolerance) for _, value in numbers)

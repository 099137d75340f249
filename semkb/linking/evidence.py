"""Compares a row's other cells with what the graph says of its candidates."""

from collections.abc import Sequence
from functools import cache
from math import isclose
from urllib.parse import unquote

from semkb.linking.candidates import Candidate, Row
from semkb.linking.graph import MAIN_LABELS, OTHER_LABELS, Graph
from semkb.linking.spelling import fold, split_qualifier
from semkb.vocabulary import local_name

QUALIFIER = ""
"""Stands for what follows the name in its own cell, as in "Portland, Maine"."""

_LABELS = {*MAIN_LABELS, *OTHER_LABELS}
# Smaller whole numbers, such as flags and codes, agree with something by chance.
_TELLING_NUMBER = 100
_TOLERANCE = 0.01


def agreements(graph: Graph, rows: Sequence[Row], candidates: Sequence[list[Candidate]]) -> list[list[set[str]]]:
    """For each candidate of each row, the columns whose cell is one of its values or names one of its neighbours."""
    cells = [[*row.cells, *((QUALIFIER, part) for part in split_qualifier(row.name)[1])] for row in rows]
    asked = (candidate for row, each in zip(cells, candidates, strict=True) if row for candidate in each)
    labels = graph.texts({iri for candidate in asked for _, iri in candidate.about.neighbours}, _LABELS)
    folded = cache(fold)

    def agreeing(given: list[tuple[str, str]], candidate: Candidate) -> set[str]:
        if not given:
            return set()
        about = candidate.about
        texts = [text for property_, text in about.texts if property_ not in _LABELS]
        texts += [*candidate.aliases, *split_qualifier(candidate.match.label)[1]]
        for _, iri in about.neighbours:
            texts += [iri, iri.removeprefix("mailto:"), unquote(local_name(iri)), *labels.get(iri, ())]
        known = set(map(folded, texts)) - {""}
        return {column for column, text in given if _agrees(text, folded(text) in known, about.numbers)}

    return [[agreeing(given, candidate) for candidate in each] for given, each in zip(cells, candidates, strict=True)]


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

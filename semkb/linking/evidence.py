"""Compares a row's other cells with what the graph says of its candidates."""

from collections.abc import Sequence
from functools import cache
from math import isclose
from urllib.parse import unquote

from semkb.linking.candidates import PARTIAL, Candidate, Row
from semkb.linking.catalog import MAIN_LABELS, OTHER_LABELS, Catalog
from semkb.linking.spelling import fold, initials, split_qualifier
from semkb.vocabulary import local_name

QUALIFIER = ""
"""Stands for what follows the name in its own cell, as in "Portland, Maine"."""

_LABELS = {*MAIN_LABELS, *OTHER_LABELS}
# Smaller whole numbers, such as flags and codes, agree with something by chance.
_TELLING_NUMBER = 100
_TOLERANCE = 0.01


def agreements(catalog: Catalog, rows: Sequence[Row], candidates: Sequence[list[Candidate]]) -> list[list[set[str]]]:
    """Return, for each candidate of each row, the columns whose cell is one of its values or names a neighbour."""
    asked, is_telling = [], cache(_is_telling)
    for row, own in zip(rows, candidates, strict=True):
        cells = [cell for cell in row.cells if is_telling(cell[1])]
        qualifiers = ([(QUALIFIER, part) for part in _qualifiers(row.name, each) if is_telling(part)] for each in own)
        asked.append([(cells + more, each) for more, each in zip(qualifiers, own, strict=True)])
    compared = (candidate for row in asked for given, candidate in row if given)
    labels = catalog.texts({iri for candidate in compared for _, iri in candidate.about.neighbours}, _LABELS)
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
            if not qualifiers.isdisjoint(map(initials, names)):
                found.add(QUALIFIER)
        return found

    return [[agreeing(*pair) for pair in row] for row in asked]


def _qualifiers(name: str, candidate: Candidate) -> list[str]:
    """Return the name's qualifiers. A last word that the label lacks counts as one, as in "Portland Maine"."""
    if (qualifiers := split_qualifier(name)[1]) or candidate.match.how != PARTIAL:
        return qualifiers
    start, last = name.rsplit(maxsplit=1)
    return [last] if fold(last).isalpha() and fold(start) == fold(candidate.match.label) else []


def _is_telling(text: str) -> bool:
    try:
        number = float(text)
    except ValueError:
        return text.lower() not in ("true", "false")
    return not number.is_integer() or abs(number) >= _TELLING_NUMBER


def _agrees(text: str, as_text: bool, numbers: list[tuple[str, float]]) -> bool:
    try:
        number = float(text)
    except ValueError:
        return as_text
    # A year or a postcode is right or wrong, but a measurement may be rounded.
    tolerance = 0 if number.is_integer() and abs(number) < 100_000 else _TOLERANCE
    return as_text or any(isclose(number, value, rel_tol=tolerance) for _, value in numbers)

"""Gives the labels or categories of a table one spelling for each value, and finds that value in later rows."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from semkb.errors import some_of, warn
from semkb.spellings import caseless, usual_spellings
from semkb.tables.cells import TRUTHS

_IRI_STARTS = ("http://", "https://", "urn:")  # IRIs are compared letter by letter
_WHOLE_NUMBER = re.compile(r"\s*(-?[1-9][0-9]*|0)\.0+\s*")


def commonest_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """Return for each text the commonest text of the same value, as it is written.

    >>> commonest_spellings({"2": 1, "2.0": 1, " Flu": 3, "flu": 1})
    {'2': '2', '2.0': '2', ' Flu': ' Flu', 'flu': ' Flu'}
    """
    same = {text: text for text in counts}
    counts = {text: count for text, count in counts.items() if not text.startswith(_IRI_STARTS)}
    if len({caseless(_plain(text)) for text in counts}) == len(counts):
        return same
    plain = Counter[str]()
    for text, count in counts.items():
        plain[_plain(text)] += count
    usual, written = usual_spellings(plain)[0], dict[str, str]()
    for text in sorted(counts, key=lambda text: (-counts[text], len(text), text != usual[_plain(text)], text)):
        written.setdefault(usual[_plain(text)], text)
    return same | {text: written[usual[_plain(text)]] for text in counts}


def spelt_alike(texts: Sequence[str | None] | np.ndarray) -> np.ndarray:
    """Return the texts with each value in its commonest spelling. None stays."""
    counts = Counter(texts)
    spelling = commonest_spellings({text: count for text, count in counts.items() if text is not None})
    return np.array(list(map(spelling.get, texts)), dtype=object)  # type: ignore[arg-type]


def note_values_apart(values: Iterable[object], holder: str | None = None) -> None:
    """Say which labels, or values of a column or another `holder`, look alike though they were not merged."""
    groups = _by_key(value for value in values if isinstance(value, str)).values()
    if alike := [text for texts in groups if len(texts) > 1 for text in texts]:
        start, kinds = ("The labels", "classes") if holder is None else (f"In {holder},", "values")
        warn(
            f"{start} {some_of(map(repr, alike), 6)} count as different {kinds}, since the case of a short code or "
            "a full stop may have a meaning. If they mean the same, spell them alike."
        )


def respelt(texts: Iterable[str], known: Iterable[str]) -> list[str]:
    """Replace each text by the known text that means the same, if there is exactly one.

    >>> respelt([" FLU", "2.0", "true", "AA", " aa"], ["flu", "2", "yes", "Aa", "aa"])
    ['flu', '2', 'yes', 'AA', 'aa']
    >>> respelt(["true", "no"], ["Y", "N", "U"]), respelt(["no"], ["N", "S", "E"])
    (['Y', 'N'], ['no'])
    """
    known = set(known)
    by_key, by_case = _by_key(known), {_plain(text).strip(): text for text in known}
    # Beside other values, F may be female and N north. One more, such as U for unknown, leaves Y and N answers.
    are_truths = by_key.keys() <= TRUTHS.keys() and len(by_key) > 1
    are_truths |= len(by_key) == 3 and (by_key.keys() >= {"y", "n"} or by_key.keys() >= {"t", "f"})
    truths = {TRUTHS[key]: by_key[key][0] for key in by_key if key in TRUTHS and (are_truths or len(key) > 1)}

    def meant(text: str) -> str:
        if alike := by_key.get(key := _key(text)):
            return alike[0] if len(alike) == 1 else by_case.get(_plain(text).strip(), text)
        return truths.get(TRUTHS[key], text) if key in TRUTHS else text

    return [text if text in known else meant(text) for text in texts]


def _plain(text: str) -> str:
    return whole[1] if ".0" in text and (whole := _WHOLE_NUMBER.fullmatch(text)) else text


def _key(text: str) -> str:
    if text.startswith(_IRI_STARTS):
        return text.strip()
    return caseless(unicodedata.normalize("NFKC", _plain(text))).rstrip(". ")


def _by_key(texts: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for text in sorted(set(texts)):
        groups[_key(text)].append(text)
    return groups

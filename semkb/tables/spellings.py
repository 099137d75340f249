"""Finds labels and categories that differ only in their spelling."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from semkb.errors import some_of, warn


def warn_of_alike_labels(labels: Iterable[object], column: str | None = None) -> None:
    """Warn of labels, or a `column`'s values, that are spelt alike. They are not merged: `aa` and `Aa` may differ."""
    if alike := [text for texts in _spellings(labels).values() if len(texts) > 1 for text in texts]:
        start, kinds = ("The labels", "classes") if column is None else (f"In the column {column!r},", "values")
        warn(
            f"{start} {some_of(map(repr, alike), 6)} differ only in case or spaces, or by a full stop, and count "
            f"as different {kinds}. If they mean the same, spell them alike."
        )


def respelt(texts: Iterable[str], known: Iterable[str]) -> list[str]:
    """Replace each text by the known text that it is a spelling of, if there is exactly one."""
    spellings = _spellings(known)
    return [alike[0] if len(alike := spellings.get(_key(text), [])) == 1 else text for text in texts]


def _key(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().rstrip(". ").split())


def _spellings(values: Iterable[object]) -> dict[str, list[str]]:
    spellings = defaultdict(list)
    for text in sorted(value for value in set(values) if isinstance(value, str)):
        spellings[_key(text)].append(text)
    return spellings

"""Notices one label under several spellings."""

import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterable

from semkb.errors import SemkbWarning, some_of


def warn_of_alike_labels(labels: Iterable[object]) -> None:
    """They are not merged, since `aa` and `Aa` may well be two classes."""
    spellings = defaultdict[str, list[str]](list)
    for text in sorted(label for label in set(labels) if isinstance(label, str)):
        spellings[" ".join(unicodedata.normalize("NFKC", text).casefold().rstrip(". ").split())].append(text)
    if alike := [text for texts in spellings.values() if len(texts) > 1 for text in texts]:
        warnings.warn(
            f"The labels {some_of(map(repr, alike), 6)} differ only in case or spaces, or by a full stop, and count "
            "as different classes. If they mean the same, spell them alike.",
            SemkbWarning,
            stacklevel=4,
        )

"""Recognises values that must not become features: copies of the label, and identifiers."""

import re

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import gammaln

COPY = "its values are a copy of the label"
IDENTIFIER = "it is an identifier"

# An index or a row is often a measure, such as a heat index, unless it is said to be that of a record.
_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|identifier|uuid|guid|key|nr|no)\.?$|^id[\W_]|^unnamed"
    r"|^[\W_]*((row|record|case|sample|subject|patient|source|original)[\W_]*)?(index|row)$)|[a-z]I([Dd]|dentifier)$"
)
# Values that match the labels less often than this are a good predictor, as real data sometimes has.
MOST_WRONG, _MOST_WRONG_OF_A_LABEL = 0.02, 0.1
_MOSTLY = 0.8
_BEYOND_CHANCE = 1e-6
_FEWEST_ROWS = 10


def copies_label(values: np.ndarray, labels: np.ndarray) -> bool:
    """Return whether the values, where known, map one-to-one onto the labels, but for a few wrong cells.

    Values that few rows have may do so by chance, so they count only if chance cannot explain it.
    """
    known = ~pd.isna(values)
    value_codes, distinct = pd.factorize(values[known])
    label_codes, classes = pd.factorize(labels[known])
    if len(classes) < 2 or not 0 <= len(distinct) - len(classes) <= MOST_WRONG * len(label_codes):
        return False
    if not np.array_equal(value_codes, label_codes):
        return _nearly_copies(value_codes, label_codes)
    if len(classes) == len(label_codes):
        # Any two columns without repeats map one-to-one; a copy of a number also keeps its order.
        numeric = values.dtype.kind == labels.dtype.kind == "f" and len(classes) >= _FEWEST_ROWS
        return numeric and np.array_equal(np.argsort(values[known]), np.argsort(labels[known]))
    log_chance = gammaln(np.bincount(label_codes) + 1).sum() - gammaln(len(label_codes) + 1)
    return bool(known.mean() >= _MOSTLY or log_chance < np.log(_BEYOND_CHANCE))


def _nearly_copies(value_codes: np.ndarray, label_codes: np.ndarray) -> bool:
    """Return whether each label has a value of its own, which nearly all its rows have."""
    if len(label_codes) * MOST_WRONG < 1:
        return False
    counts = csr_array((np.ones(len(label_codes), dtype=int), (label_codes, value_codes)))
    sizes, usual = np.bincount(label_codes), counts.argmax(axis=1)
    wrong = sizes - counts.max(axis=1).toarray()
    are_few = wrong.sum() <= MOST_WRONG * sizes.sum() and (wrong <= _MOST_WRONG_OF_A_LABEL * sizes).all()
    return bool(are_few and len(set(usual)) == len(usual) and len(sizes) < len(label_codes) / 2)


def is_named_identifier(name: str, values: np.ndarray) -> bool:
    """Return whether the values have few repeats, under a name such as `id`."""
    return bool(_IDENTIFIER_NAME.search(name)) and len(pd.unique(values)) > max(2, len(values) / 2)


def text_among_numbers(values: np.ndarray) -> str | None:
    """Return the first cell that is no number, in a text column that mostly holds numbers."""
    texts = pd.Series(values).dropna()
    stray = pd.to_numeric(texts, errors="coerce").isna()
    return str(texts[stray].iloc[0]) if 0 < stray.mean() <= 1 - _MOSTLY else None


def is_identifier(name: str, values: np.ndarray) -> bool:
    """Return whether the values name rows instead of describing them.

    That is text that (nearly) never repeats, whole numbers that count the rows off, or text or whole numbers
    with few repeats under a name such as `id`.
    """
    values = values[~pd.isna(values)]
    is_text = values.dtype == object
    if len(values) < 2 or not (is_text or np.array_equal(values, np.round(values))):
        return False
    distinct = len(pd.unique(values))
    if is_named_identifier(name, values):
        return True
    if is_text:
        return distinct == len(values) > 2 or (len(values) >= _FEWEST_ROWS and distinct >= 0.9 * len(values))
    return distinct == len(values) >= 2 * _FEWEST_ROWS and np.ptp(values) < 1.5 * len(values)

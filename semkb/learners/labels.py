"""Numbers the labels, and adds those that only rules give."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from semkb.errors import InputError
from semkb.tables.cells import TRUTHS, as_text


def encode_labels(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes, and each row's position among them."""
    if y is None:
        raise InputError("A classifier requires y to be passed, but the target y is None.")
    labels = column_or_1d(y, warn=True)
    if pd.isna(labels).any():
        raise InputError(f"Row {pd.isna(labels).argmax() + 1} has no label (NaN). Leave such rows out of `fit`.")
    if labels.dtype == object and not all(isinstance(label, str) for label in labels):
        is_mixed = any(isinstance(label, str) for label in labels)
        labels = np.array([as_text(label) for label in labels], dtype=object) if is_mixed else np.array(labels.tolist())
    check_classification_targets(labels)
    return np.unique(labels, return_inverse=True)


def as_texts(labels: Iterable[Any]) -> np.ndarray:
    return np.array([as_text(label) for label in labels])


def with_classes(classes: np.ndarray, texts: Sequence[str]) -> np.ndarray:
    """Add the classes that the texts name, and sort. The result keeps the classes' type if the new ones fit it."""
    known = [as_text(label) for label in classes]
    if not (new := [text for text in dict.fromkeys(texts) if text not in known]):
        return classes
    if classes.dtype.kind == "b" and set(new) <= {"true", "false"}:
        return np.unique([*classes, *(TRUTHS[text] for text in new)])
    if len(classes) and classes.dtype.kind in "iuf" and all(text.removeprefix("-").isdecimal() for text in new):
        return np.unique([*classes, *map(int, new)])
    return np.array(sorted(known + new), dtype=object)

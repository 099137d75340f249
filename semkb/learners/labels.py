"""Numbers the labels, and adds those that only rules give."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from semkb.errors import InputError
from semkb.tables.categories import respelt, spelt_alike
from semkb.tables.cells import TRUTHS, as_text


def encode_labels(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes, and each row's position among them. A class has its commonest spelling.

    Each step of a model calls this, so the note on classes that look alike is left to the method that the user calls.
    """
    if y is None:
        raise InputError("A classifier requires y to be passed, but the target y is None.")
    if isinstance(y, pd.Series) and y.dtype.kind in "iu":
        y = y.to_numpy()  # scikit-learn would round pandas' own integers to floats
    labels = column_or_1d(np.array(y, dtype=object) if _mixes_numbers(y) else y, warn=True)
    if pd.isna(labels).any():
        raise InputError(f"Row {pd.isna(labels).argmax() + 1} has no label (NaN). Leave such rows out of `fit`.")
    if labels.dtype == object and not all(isinstance(label, str) for label in labels):
        plain = np.array(labels.tolist())
        is_mixed = any(isinstance(label, str) for label in labels)
        is_rounded = plain.dtype.kind == "f" and len(set(plain.tolist())) < len(set(labels))
        is_huge = plain.dtype == object and all(isinstance(label, int) for label in labels)
        labels = as_texts(labels).astype(object) if is_mixed or is_rounded or is_huge else plain
    check_classification_targets(labels)
    if labels.dtype.kind in "OU":
        labels = spelt_alike(labels.tolist()).astype(labels.dtype)
    return np.unique(labels, return_inverse=True)


def _mixes_numbers(y: Any) -> bool:
    return isinstance(y, list | tuple) and {int, float} <= set(map(type, y))


class ScoresByMeaning:
    """Gives a classifier a `score` under which a label is right in any spelling."""

    def score(self: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows that get their label."""
        predicted = as_texts(self.predict(X))
        truth = respelt(map(as_text, column_or_1d(np.asarray(y, dtype=object))), map(as_text, self.classes_))
        return float(accuracy_score(truth, predicted, sample_weight=sample_weight))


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

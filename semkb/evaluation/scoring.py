"""Scores a classifier on rows that it has not seen, beside always guessing the commonest class."""

import warnings
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from semkb import progress
from semkb.errors import InputError, SemkbWarning, some_of, warn
from semkb.estimators.classifier import SemanticClassifier
from semkb.estimators.linked import owners
from semkb.evaluation.groups import row_groups
from semkb.learners.folds import stratified_folds
from semkb.learners.labels import encode_labels
from semkb.rules.truth import Evaluator
from semkb.tables.cells import as_text
from semkb.tables.spellings import respelt


@dataclass(frozen=True)
class Score:
    """`baseline` is the accuracy of the training rows' commonest class; `recall` is per class: right, of how many."""

    method: str
    rows: int
    accuracy: float
    balanced_accuracy: float
    baseline: float
    recall: dict[str, tuple[int, int]]
    rules_alone: float | None
    confusion: dict[str, dict[str, int]]
    """For each true label, how often each label was predicted."""


def cross_validated(
    model: SemanticClassifier, X: Any, y: np.ndarray, folds: int, seed: int, groups: Any = None
) -> Score:
    """Mines and learns afresh inside each stratified fold. `row_groups` says which rows stay together."""
    classes, codes = encode_labels(y)
    y = classes[codes]
    splits = list(stratified_folds(codes, row_groups(model, X, folds, groups), folds, seed))
    folds = len(splits)

    predicted, guessed, ruled = (y.astype(object) for _ in range(3))
    has_rules = False
    for fold, (train, test) in enumerate(splits):
        progress.report("Cross-validating", fold, folds)
        predicted[test] = guessed[test] = ruled[test] = (
            classes[np.bincount(codes[train]).argmax()] if len(train) else classes[0]
        )
        if len(np.unique(codes[train])) > 1:
            # The fit on all rows has given these warnings already.
            with warnings.catch_warnings(action="ignore", category=SemkbWarning), progress.listening(None):
                fitted = clone(model).fit(_safe_indexing(X, train), y[train])
                predicted[test] = fitted.predict(_safe_indexing(X, test))
                ruled[test] = by_rules_alone(fitted, _safe_indexing(X, test), y[train])
                has_rules |= bool(fitted.theory_.rules)
    return _score(f"{folds}-fold cross-validation", y, predicted, guessed, ruled if has_rules else None)


def by_rules_alone(model: SemanticClassifier, X: Any, training_labels: np.ndarray) -> np.ndarray:
    """The labels that a fitted model's rules give, as they are written. The training labels only break ties."""
    labels, texts = [as_text(label) for label in model.classes_], [as_text(label) for label in training_labels]
    shares = pd.Series(texts).value_counts(normalize=True).reindex(labels, fill_value=0).to_numpy()
    evaluator = Evaluator(*model.feature_values(X, model.theory_.features))
    return model.classes_[model.theory_.predict(evaluator, labels, shares)]


def held_out(model: SemanticClassifier, training: tuple[Any, np.ndarray], test: tuple[Any, np.ndarray]) -> Score:
    """Scores a fitted model on test rows, which must not share entities with the training rows."""
    seen, new = (owners(model, X) or () for X, _ in (training, test))
    if shared := sorted({*seen} & {*new} - {None}, key=str):
        raise InputError(
            f"{len(shared):,} test entities are also training entities ({some_of(shared, 2)}), which would flatter "
            "the score. Remove them from one of the two, or leave out the test set to cross-validate."
        )
    if not new and (repeats := _repeated_rows(training[0], test[0])):
        warn(
            f"{repeats:,} of {len(test[1]):,} test rows equal a training row in every column. If they are the same "
            "cases, the score is too high."
        )
    known = list(map(as_text, model.classes_))
    given = list(map(as_text, test[1]))
    truth = respelt(given, known)
    if changed := sorted({f"{old!r} as {new!r}" for old, new in zip(given, truth, strict=True) if old != new}):
        warn(f"Test labels that differ from a class only in case or spaces count as that class: {some_of(changed)}.")
    if unseen := sorted({*truth} - {*known}):
        warn(f"The test rows have labels that no training row has: {some_of(unseen)}.")
    seen_labels, codes = encode_labels(training[1])
    commonest = seen_labels[np.bincount(codes).argmax()]
    ruled = by_rules_alone(model, test[0], training[1]) if model.theory_.rules else None
    return _score("held-out test set", truth, model.predict(test[0]), [commonest] * len(test[1]), ruled)


def _repeated_rows(training: pd.DataFrame, test: pd.DataFrame) -> int:
    columns = training.columns.intersection(test.columns)
    seen, new = (pd.util.hash_pandas_object(table[columns].map(as_text), index=False) for table in (training, test))
    return int(new.isin(seen).sum())


def _score(method: str, *columns: Any) -> Score:
    truth, predicted, guessed, *ruled = (np.array(list(map(as_text, each))) for each in columns if each is not None)
    right = truth == predicted
    recall = {str(label): (int(right[truth == label].sum()), int(np.sum(truth == label))) for label in np.unique(truth)}
    balanced = float(np.mean([hits / total for hits, total in recall.values()]))
    baseline, alone = float(np.mean(truth == guessed)), float(np.mean(truth == ruled[0])) if ruled else None
    confusion = {label: dict(Counter(predicted[truth == label].tolist())) for label in recall}
    return Score(method, len(truth), float(right.mean()), balanced, baseline, recall, alone, confusion)

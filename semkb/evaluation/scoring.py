"""Scores a classifier on rows that it has not seen, beside always guessing the commonest class."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.base import clone

from semkb.errors import InputError, some_of, warn
from semkb.estimators.classifier import SemanticClassifier
from semkb.estimators.graph_labels import one_iri_each
from semkb.estimators.groups import given_groups, identifier_columns, identities
from semkb.estimators.linked import owners
from semkb.evaluation.cross_validation import FittedFold, run_folds
from semkb.learners.folds import stratified_folds
from semkb.learners.labels import as_texts, encode_labels
from semkb.rules.truth import Evaluator
from semkb.tables.categories import respelt
from semkb.tables.cells import as_text


@dataclass(frozen=True)
class Score:
    """A model's scores on test rows. `baseline` is the accuracy of guessing the commonest training class."""

    method: str
    rows: int
    accuracy: float
    balanced_accuracy: float
    baseline: float
    recall: dict[str, tuple[int, int]]
    """For each class, the number of its rows that were predicted right, and the number of its rows."""
    rules_alone: float | None
    confusion: dict[str, dict[str, int]]
    """For each true label, how often each label was predicted."""
    grouping: str = ""
    """Which rows were kept in one fold, if any."""


def cross_validated(
    model: SemanticClassifier, X: Any, y: np.ndarray, folds: int, seed: int, groups: Any = None
) -> Score:
    """Score the pooled predictions of all folds. Mining and learning start afresh in each fold."""
    classes, codes = encode_labels(one_iri_each(model.kb, y))
    y, given = classes[codes], given_groups(X, groups)
    fitted = model if hasattr(model, "sameness_") else clone(model).fit_in_groups(X, y, given)
    together, grouping = fitted.sameness_.grouping(folds, given)
    splits = list(stratified_folds(codes, together, folds, seed))
    predicted, commonest, by_rules = (y.astype(object) for _ in range(3))
    has_rules = False
    results = run_folds("Cross-validating", _predict_fold, [(model, X, y, together, *split) for split in splits])
    for (train, test), (of_model, of_rules) in zip(splits, results, strict=True):
        commonest[test] = guess = classes[np.bincount(codes[train], minlength=1).argmax()]
        predicted[test] = guess if of_model is None else of_model
        by_rules[test] = guess if of_rules is None else of_rules
        has_rules |= of_rules is not None
    score = _score(f"{len(splits)}-fold cross-validation", y, predicted, commonest, by_rules if has_rules else None)
    return replace(score, grouping=grouping)


def _predict_fold(
    model: SemanticClassifier, X: Any, y: np.ndarray, groups: np.ndarray, train: np.ndarray, test: np.ndarray
) -> tuple:
    """Return the labels that the model and the rules alone give the test rows. Without two classes, neither can."""
    if len(pd.unique(y[train])) < 2:
        return None, None
    fold = FittedFold(model, X, y, groups, train, test)
    return fold.predict()[0], by_rules_alone(fold.model, fold.rows, y[train])


def by_rules_alone(model: SemanticClassifier, X: Any, training_labels: np.ndarray) -> np.ndarray | None:
    """Return the labels that a fitted model's rules give, if it has any. The training labels only break ties."""
    if not model.theory_.rules:
        return None
    labels, texts = [as_text(label) for label in model.classes_], as_texts(training_labels)
    shares = pd.Series(respelt(texts, labels)).value_counts(normalize=True).reindex(labels, fill_value=0).to_numpy()
    evaluator = Evaluator(*model.feature_values(X, model.theory_.features))
    return model.classes_[model.theory_.predict(evaluator, labels, shares)]


def held_out(model: SemanticClassifier, training: tuple[Any, np.ndarray], test: tuple[Any, np.ndarray]) -> Score:
    """Score a fitted model on test rows, which must not share entities with the training rows."""
    seen, new = (owners(model, X) or [] for X, _ in (training, test))
    _refuse_shared_entities(model, seen, new)
    _warn_of_shared_identifiers(model, training[0], test[0])
    if not new and (repeats := _repeated_rows(training[0], test[0])):
        warn(
            f"{repeats:,} of {len(test[1]):,} test rows equal a training row in every column. If they are the same "
            "cases, the score is too high."
        )
    known = list(map(as_text, model.classes_))
    given = list(map(as_text, one_iri_each(model.kb, test[1], known)))
    truth = respelt(given, known)
    if unseen := sorted({*truth} - {*known}):
        warn(f"The test rows have labels that no training row has: {some_of(unseen)}.")
    seen_labels, codes = encode_labels(one_iri_each(model.kb, training[1]))
    commonest = seen_labels[np.bincount(codes).argmax()]
    by_rules = by_rules_alone(model, test[0], training[1])
    return _score("held-out test set", truth, model.predict(test[0]), [commonest] * len(test[1]), by_rules)


def _refuse_shared_entities(model: SemanticClassifier, seen: list[Any], new: list[Any]) -> None:
    same = identities(model.kb, [*seen, *new], model.hidden_terms_)
    trained = set(same[: len(seen)]) - {None}
    if shared := {name for name, identity in zip(new, same[len(seen) :], strict=True) if identity in trained}:
        how = "" if shared <= set(seen) else " through owl:sameAs"
        raise InputError(
            f"{len(shared):,} test entities are also training entities{how} ({some_of(sorted(shared, key=str), 2)}), "
            "which would flatter the score. Remove them from one of the two, or leave out the test set to "
            "cross-validate."
        )


def _warn_of_shared_identifiers(model: SemanticClassifier, training: Any, test: Any) -> None:
    """Warn, but do not refuse, since two files may each number their own cases."""
    if not isinstance(training, pd.DataFrame) or not isinstance(test, pd.DataFrame):
        return
    for name, values in identifier_columns(training, model.hidden_).items():
        seen = pd.Series(values).dropna()
        only_counts_rows = values.dtype != object and seen.is_unique
        if name in test and not only_counts_rows and (n := test[name].map(as_text).isin(seen.map(as_text)).sum()):
            warn(
                f"{n:,} of {len(test):,} test rows have the {name} of a training row. If they are the same cases, "
                "the score is too high."
            )


def _repeated_rows(training: pd.DataFrame, test: pd.DataFrame) -> int:
    columns = training.columns.intersection(test.columns)
    seen, new = (pd.util.hash_pandas_object(table[columns].map(as_text), index=False) for table in (training, test))
    return int(new.isin(seen).sum())


def _score(method: str, truth: Any, predicted: Any, commonest: Any, by_rules: Any) -> Score:
    truth, predicted = as_texts(truth), as_texts(predicted)
    confusion = {label: dict(Counter(predicted[truth == label].tolist())) for label in np.unique(truth).tolist()}
    return Score(
        method,
        rows=len(truth),
        accuracy=metrics.accuracy_score(truth, predicted),
        balanced_accuracy=metrics.recall_score(truth, predicted, labels=list(confusion), average="macro"),
        baseline=metrics.accuracy_score(truth, as_texts(commonest)),
        recall={label: (counts.get(label, 0), sum(counts.values())) for label, counts in confusion.items()},
        rules_alone=None if by_rules is None else metrics.accuracy_score(truth, as_texts(by_rules)),
        confusion=confusion,
    )

"""The cross-validation loop of both `semkb train` and `evaluate`, and the measures of one fold."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn import metrics
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from semkb import progress
from semkb.cluster.workers import spread
from semkb.errors import SemkbError, SemkbWarning
from semkb.estimators.classifier import SemanticClassifier
from semkb.learners.labels import as_texts
from semkb.models.fitted import Outcome, RuleList, Split, Tree, learned_part
from semkb.rules.conditions import atomic_tests

SCORES = ("accuracy", "balanced_accuracy", "precision", "recall", "f1", "auc", "kappa")


class FittedFold:
    """A copy of a model fitted on a fold's training rows, with the test `rows` and their labels as text."""

    def __init__(
        self, model: SemanticClassifier, X: Any, y: Any, groups: np.ndarray, train: np.ndarray, test: np.ndarray
    ) -> None:
        self.model = clone(model).fit_in_groups(_safe_indexing(X, train), _safe_indexing(y, train), groups[train])
        self.rows, self.truth = _safe_indexing(X, test), as_texts(_safe_indexing(y, test))

    def predict(self, *, probabilities: bool = False) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the test rows' predicted labels as text, and their probabilities if wanted and available."""
        if probabilities and hasattr(self.model, "predict_proba"):
            chances = self.model.predict_proba(self.rows)
            return as_texts(self.model.classes_)[chances.argmax(axis=1)], chances
        return as_texts(self.model.predict(self.rows)), None


def run_folds[T](
    activity: str, score: Callable[..., T], jobs: Sequence[tuple], n_jobs: int | None = 1, scheduler: Any = None
) -> Iterator[T]:
    """Yield `score(*job)` for each job in order, computed here, in `n_jobs` processes, or on a Dask cluster."""
    progress.report(activity, 0, len(jobs))
    if scheduler is None:
        results = Parallel(n_jobs, return_as="generator")(delayed(_run_job)(score, [job], 0) for job in jobs)
    else:  # the jobs travel together, so that the data they share is sent once
        results = spread(partial(_run_job, score, jobs), range(len(jobs)), scheduler)
    for done, result in enumerate(results, 1):
        progress.report(activity, done, len(jobs))
        yield result


def _run_job[T](score: Callable[..., T], jobs: Sequence[tuple], position: int) -> T:
    """Run a job without progress reports and semkb's warnings, which the fit on all rows has given already."""
    with warnings.catch_warnings(action="ignore", category=SemkbWarning), progress.listening(None):
        return score(*jobs[position])


@dataclass(frozen=True)
class Measured:
    """One fold's scores. `confusion` has a row for each true class. After a `failure` all else is empty."""

    overall: dict[str, float] = field(default_factory=dict)
    by_class: list[dict[str, Any]] = field(default_factory=list)
    confusion: np.ndarray | None = None
    failure: str = ""


def measure(
    model: SemanticClassifier, X: Any, y: Any, groups: np.ndarray, train: np.ndarray, test: np.ndarray
) -> Measured:
    labels = as_texts(np.unique(y)).tolist()
    with warnings.catch_warnings():
        # These warnings are about classes that a fold lacks.
        warnings.filterwarnings("ignore", module="sklearn|imblearn")
        try:
            fold = FittedFold(model, X, y, groups, train, test)
        except SemkbError as error:
            return Measured(failure=str(error))
        truth, start = fold.truth, perf_counter()
        predicted, chances = fold.predict(probabilities=True)
        seconds = fold.model.timings_ | {"prediction": perf_counter() - start}
        precision, recall, f1, support = metrics.precision_recall_fscore_support(
            truth, predicted, labels=labels, zero_division=0
        )
        accuracy, kappa = metrics.accuracy_score(truth, predicted), metrics.cohen_kappa_score(truth, predicted)

    def auc(label: str) -> float:
        if chances is None or len(set(truth == label)) < 2:
            return np.nan
        return metrics.roc_auc_score(truth == label, chances[:, as_texts(fold.model.classes_) == label].sum(axis=1))

    scores = {"precision": precision, "recall": recall, "f1": f1, "auc": [auc(label) for label in labels]}
    by_class = pd.DataFrame({"class": labels, **scores, "rows": support})[support > 0]
    means = {name: float(np.mean(by_class[name].to_numpy())) for name in scores}
    overall = {"accuracy": accuracy, "balanced_accuracy": means["recall"], **means, "kappa": kappa}
    overall |= _size(fold.model) | {f"seconds_{step}": value for step, value in seconds.items()}
    return Measured(overall, by_class.to_dict("records"), metrics.confusion_matrix(truth, predicted, labels=labels))


def _size(fitted: SemanticClassifier) -> dict[str, float]:
    """Measure a model's size. A rule list counts as a tree with a node for each rule, as deep as its longest rule."""
    if not hasattr(fitted, "model_"):
        tree = getattr(fitted.learner_.pipeline[-1], "tree_", None)
        return {} if tree is None else {"depth": tree.max_depth, "nodes": tree.node_count, "leaves": tree.n_leaves}
    size: dict[str, float] = {"tests": fitted.n_tests_}
    model = learned_part(fitted.model_)
    if isinstance(model, Tree | RuleList):
        n_splits = len(model.conditions())
        longest = max((len(list(atomic_tests(body))) for body in model.conditions()), default=0)
        size["depth"] = _depth(model.root) if isinstance(model, Tree) else longest
        size |= {"nodes": 2 * n_splits + 1, "leaves": n_splits + 1}
    return size


def _depth(node: Split | Outcome) -> int:
    return 0 if isinstance(node, Outcome) else 1 + max(_depth(node.then), _depth(node.otherwise))

"""The cross-validation loop of both `semkb train` and `evaluate`."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from semkb import progress
from semkb.cluster.workers import spread
from semkb.errors import SemkbWarning
from semkb.estimators.classifier import SemanticClassifier
from semkb.learners.labels import as_texts

T = TypeVar("T")


class FittedFold:
    """A copy of a model fitted on a fold's training rows, with the test `rows` and their labels as text."""

    def __init__(self, model: SemanticClassifier, X: Any, y: Any, train: np.ndarray, test: np.ndarray) -> None:
        self.model = clone(model).fit(_safe_indexing(X, train), _safe_indexing(y, train))
        self.rows, self.truth = _safe_indexing(X, test), as_texts(_safe_indexing(y, test))

    def predict(self, *, probabilities: bool = False) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the test rows' predicted labels as text, and their probabilities if wanted and available."""
        if probabilities and hasattr(self.model, "predict_proba"):
            chances = self.model.predict_proba(self.rows)
            return as_texts(self.model.classes_)[chances.argmax(axis=1)], chances
        return as_texts(self.model.predict(self.rows)), None


def run_folds(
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


def _run_job(score: Callable[..., T], jobs: Sequence[tuple], position: int) -> T:
    """Run a job without progress reports and semkb's warnings, which the fit on all rows has given already."""
    with warnings.catch_warnings(action="ignore", category=SemkbWarning), progress.listening(None):
        return score(*jobs[position])

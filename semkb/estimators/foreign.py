"""Lets scikit-learn's classifiers and selectors, and imbalanced-learn's samplers, work on semkb's features."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import get_tags

from semkb.errors import InputError, counted
from semkb.features.feature import Feature, to_frame, with_unique_names
from semkb.learners.labels import encode_labels
from semkb.learners.training import Training
from semkb.models.explaining.decisions import black_box_decision
from semkb.models.explaining.explain import Case, explain
from semkb.models.explaining.explanation import Explanation
from semkb.rules.conditions import Values
from semkb.rules.theory import Theory
from semkb.rules.truth import Evaluator
from semkb.tables.cells import as_text


class ForeignLearner:
    """One-hot encodes categories and, unless the classifier takes missing values, fills and flags them."""

    def __init__(self, classifier: Any) -> None:
        imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
        encoder = make_column_transformer(
            (OneHotEncoder(handle_unknown="ignore", sparse_output=False), make_column_selector(dtype_exclude="number")),
            remainder="passthrough" if get_tags(classifier).input_tags.allow_nan else imputer,
        )
        self.pipeline = make_pipeline(encoder, clone(classifier))

    def fit_values(self, values: Values, y: Any, theory: Theory, n_virtual: int = 0, groups: Any = None) -> Self:
        """Fit the classifier on the values, with the rules' graded matches as further features."""
        if not values:
            raise InputError(
                "No feature was found for this classifier to learn from. Check the entities and `exclude`."
            )
        seen, classes = encode_labels(y)
        labels = [as_text(label) for label in seen]
        rules = [rule for rule in theory.rules if rule.head in labels]
        offered = Training(values, classes, np.ones(len(classes)), labels, rules, n_virtual).offered
        self._inputs = with_unique_names(offered)
        self.features = list(values)
        self.classes_ = self.pipeline.fit(self.table(offered, len(classes)), y).classes_
        return self

    def table(self, values: Values, n_rows: int) -> pd.DataFrame:
        table = to_frame(self._inputs, list(map(Evaluator(values, n_rows).values, self._inputs)), None)
        return table.astype({f.name: object if f.kind == "category" else float for f in self._inputs})

    def explain(self, case: Case) -> Explanation:
        values, pipeline = case.values(self.features), self.pipeline
        best = self.classes_.tolist().index(pipeline.predict(self.table(values, 1))[0])

        def score(trials: Values, n_rows: int) -> np.ndarray:
            table = self.table(trials, n_rows)
            if hasattr(pipeline, "predict_proba"):
                return pipeline.predict_proba(table)[:, best]
            if not hasattr(pipeline, "decision_function"):
                return (pipeline.predict(table) == self.classes_[best]).astype(float)
            scores = pipeline.decision_function(table)
            return scores[:, best] if scores.ndim == 2 else scores if best else -scores

        chances = pipeline.predict_proba(self.table(values, 1))[0] if hasattr(pipeline, "predict_proba") else None
        return explain(case, values, chances, best, lambda row: black_box_decision(score, self.features, row))


def _numeric(values: Values) -> tuple[np.ndarray, list[tuple[Feature, Any]]]:
    """Encode each category as a column of 0 and 1, and scale each number to 0..1, with the median in its gaps.

    Also return each column's feature, with its category or with the low end and width of its range.
    """
    columns, sources = [], list[tuple[Feature, Any]]()
    for feature, column in values.items():
        if feature.kind == "category":
            codes, names = pd.factorize(column, use_na_sentinel=False)
            columns += [codes == code for code in range(len(names))]
            sources += [(feature, None if pd.isna(name) else name) for name in names]
        else:
            known = column[np.isfinite(column)] if np.isfinite(column).any() else np.zeros(1)
            low, width = known.min(), np.ptp(known) or 1
            columns.append((np.where(np.isfinite(column), column, np.median(known)) - low) / width)
            sources.append((feature, (low, width)))
    return np.array(columns, dtype=float).T, sources


class ForeignSelector:
    """Keeps the features of which the selector keeps a column. A number to keep counts features, not columns."""

    def __init__(self, selector: Any, values: Values, y: np.ndarray) -> None:
        matrix, sources = _numeric(values)
        selector, wanted = clone(selector), None
        for name in {"k", "n_features_to_select"} & selector.get_params().keys():
            if isinstance(wanted := getattr(selector, name), int):
                setattr(selector, name, min(wanted, matrix.shape[1]))
        self.selector, columns = selector.fit(matrix, y), selector.get_support(indices=True)
        order: Any = -selector.scores_ if hasattr(selector, "scores_") else getattr(selector, "ranking_", None)
        is_counted = isinstance(wanted, int) and order is not None
        columns = np.argsort(order, kind="stable") if is_counted else columns
        kept = list(dict.fromkeys(sources[at][0] for at in columns))[: wanted if is_counted else None]
        self.support_ = np.array([feature in kept for feature in values])

    def summary(self, beside: str = "") -> str:
        kept = f"{self.support_.sum():,} of {counted(len(self.support_), 'feature')}"
        return f"Selected {kept} by {type(self.selector).__name__}{beside}."


class ForeignSampler:
    """Runs an oversampler, and turns its new rows back into values: a category is the one with the largest column."""

    def __init__(self, sampler: Any) -> None:
        self.sampler = clone(sampler)

    def resample_values(self, values: Values, y: np.ndarray, *_: object) -> tuple[Values, np.ndarray]:
        matrix, sources = _numeric(values)
        if isinstance(wanted := getattr(self.sampler, "k_neighbors", getattr(self.sampler, "n_neighbors", None)), int):
            name = "k_neighbors" if hasattr(self.sampler, "k_neighbors") else "n_neighbors"
            setattr(self.sampler, name, max(1, min(wanted, np.unique(y, return_counts=True)[1].min() - 1)))
        try:
            rows, labels = self.sampler.fit_resample(matrix, y)
        except (ValueError, RuntimeError) as error:
            raise InputError(f"{type(self.sampler).__name__} cannot resample these rows: {error}") from None
        if not np.array_equal(rows[: len(y)], matrix):
            raise InputError(f"{type(self.sampler).__name__} removes rows. Give a sampler that only adds some.")
        self.virtual_, made = pd.DataFrame({"label": labels[len(y) :]}), {}
        for feature, column in values.items():
            own = [at for at, (source, _) in enumerate(sources) if source == feature]
            if feature.kind == "category":
                new = np.array([sources[at][1] for at in own], dtype=object)[rows[len(y) :, own].argmax(axis=1)]
            else:
                low, width = sources[own[0]][1]
                new = rows[len(y) :, own[0]] * width + low
            made[feature] = np.concatenate([column, new.round() if feature.kind in ("boolean", "count") else new])
        return made, labels

    def summary(self) -> str:
        return f"Added {counted(len(self.virtual_), 'virtual row')} by {type(self.sampler).__name__}."

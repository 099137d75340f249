"""Lets any scikit-learn classifier learn from semkb's features."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import get_tags

from semkb.errors import InputError
from semkb.features.feature import to_frame, with_unique_names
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

    def fit_values(self, values: Values, y: Any, theory: Theory, n_virtual: int = 0) -> Self:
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

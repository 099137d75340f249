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
from semkb.rules.conditions import Values
from semkb.rules.theory import Theory
from semkb.rules.truth import Evaluator
from semkb.tables.cells import as_text


class ForeignLearner:
    """One-hot encodes categories and, unless the classifier takes missing values, fills and flags them."""

    def __init__(self, classifier: Any) -> None:
        takes_gaps = get_tags(classifier).input_tags.allow_nan
        numbers = (
            "passthrough"
            if takes_gaps
            else SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
        )
        encoder = make_column_transformer(
            (
                OneHotEncoder(handle_unknown="ignore", sparse_output=False),
                make_column_selector(dtype_exclude="number"),
            ),
            remainder=numbers,
        )
        self.pipeline = make_pipeline(encoder, clone(classifier))

    def fit_values(self, values: Values, y: Any, theory: Theory, n_virtual: int = 0) -> Self:
        """The rules' graded matches are further features."""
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

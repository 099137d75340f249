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
from semkb.features.feature import to_frame
from semkb.rules.conditions import Values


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

    def fit_values(self, values: Values, y: np.ndarray) -> Self:
        if not values:
            raise InputError(
                "No feature was found for this classifier to learn from. Check the entities and `exclude`."
            )
        self.features = list(values)
        self.classes_ = self.pipeline.fit(self.table(values), y).classes_
        return self

    def table(self, values: Values) -> pd.DataFrame:
        table = to_frame(self.features, [values[feature] for feature in self.features], None)
        return table.astype({f.name: object if f.kind == "category" else float for f in self.features})

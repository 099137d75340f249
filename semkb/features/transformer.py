"""What the transformers from entities to columns share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from semkb.features.feature import Feature


class EntityTransformer(TransformerMixin, BaseEstimator):
    """Takes a list of IRIs, and gives a column for each of `features_`."""

    features_: Sequence[Feature]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns."""
        check_is_fitted(self)
        return np.array([feature.name for feature in self.features_], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        return tags

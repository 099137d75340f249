"""What the readable classifiers share: input, fitting, prediction, printing and saving."""

from collections.abc import Sequence
from numbers import Integral
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from semkb.errors import InputError
from semkb.features.columns import Column, column_values, read_columns
from semkb.learners.training import Grow, Training, fit_best
from semkb.rules.conditions import Rule, Values
from semkb.rules.models import Model, Scorecard, Tree, features_of, tests_of
from semkb.rules.text import model_text
from semkb.tables.cells import as_text


def encode_labels(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's position among them."""
    if y is None:
        raise InputError("A classifier requires y to be passed, but the target y is None.")
    labels = column_or_1d(y, warn=True)
    if pd.isna(labels).any():
        raise InputError(f"Row {pd.isna(labels).argmax() + 1} has no label (NaN). Leave such rows out of `fit`.")
    if labels.dtype == object and not all(isinstance(label, str) for label in labels):
        is_mixed = any(isinstance(label, str) for label in labels)
        labels = np.array([as_text(label) for label in labels], dtype=object) if is_mixed else np.array(labels.tolist())
    check_classification_targets(labels)
    return np.unique(labels, return_inverse=True)


class ReadableClassifier(ClassifierMixin, BaseEstimator):
    """A classifier whose fitted form is a rule list, a tree or a scorecard, whichever predicts best.

    It takes a DataFrame with text, numbers, dates and missing values as it is. The model's size is chosen
    by cross-validation on the training rows.

    Parameters
    ----------
    max_tests : int
        The most atomic tests in the model.
    class_weight : dict, "balanced" or None
        As in scikit-learn.
    random_state : int, RandomState or None
        Draws the folds.

    Attributes
    ----------
    model_ : RuleList, Tree or Scorecard
    classes_ : ndarray
    n_tests_ : int
        The atomic tests in the model.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "max_tests": [Interval(Integral, 0, None, closed="left")],
        "class_weight": [dict, StrOptions({"balanced"}), None],
        "random_state": ["random_state"],
    }
    _growers: ClassVar[Sequence[Grow]]
    model_: Model

    def __init__(self, *, max_tests: int = 40, class_weight: Any = None, random_state: Any = 0) -> None:
        self.max_tests = max_tests
        self.class_weight = class_weight
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from the table `X` and the labels `y`."""
        table = self._as_table(X, reset=True)
        values = read_columns(table)
        check_consistent_length(table, None if y is None else np.asarray(y))
        return self.fit_values(values, y)  # type: ignore[arg-type]

    def fit_values(self, values: Values, y: Any) -> Self:
        """`fit` on the values of any features, which the model then refers to."""
        self._validate_params()
        self.classes_, classes = encode_labels(y)
        weights = compute_sample_weight(self.class_weight, self.classes_[classes])
        training = Training(values, classes, weights / weights.mean(), [as_text(c) for c in self.classes_])
        random = check_random_state(self.random_state)
        self.model_ = fit_best(training, self._growers, self.max_tests, random)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`, for each row. A DataFrame's columns are found by name."""
        check_is_fitted(self)
        table = self._as_table(X, reset=False)
        used = features_of(self.model_)
        columns = [feature for feature in used if isinstance(feature, Column)]
        if len(columns) < len(used):
            raise InputError("This model reads a graph. Predict through the SemanticClassifier that holds it.")
        return self.model_.probabilities(dict(zip(used, column_values(table, columns), strict=True)), len(table))

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class for each row; on a tie, the first of `classes_`."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    @property
    def n_tests_(self) -> int:
        return len(tests_of(self.model_))

    @property
    def rules_(self) -> tuple[Rule, ...]:
        """A tree or rule list as ordered rules."""
        if isinstance(self.model_, Scorecard):
            raise AttributeError("A scorecard has no rules; its conditions and points are in `model_.items`.")
        return (self.model_.as_rule_list() if isinstance(self.model_, Tree) else self.model_).rules

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model as JSON, for `semkb.load_model`."""
        from semkb.learners.model_file import learner_state, write_model

        check_is_fitted(self)
        write_model(path, {"learner": learner_state(self)})

    def __str__(self) -> str:
        if not hasattr(self, "model_"):
            return repr(self)
        return model_text(self.model_, [as_text(label) for label in self.classes_])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _as_table(self, X: Any, reset: bool) -> pd.DataFrame:
        if isinstance(X, pd.DataFrame) and not reset and hasattr(self, "feature_names_in_"):
            return X
        if isinstance(X, pd.DataFrame) and not X.empty:
            validate_data(self, X, reset=reset, skip_check_array=True)
            table = X
        else:
            cells = np.array(X, dtype=object) if isinstance(X, list) else X
            cells = validate_data(self, cells, reset=reset, dtype=None, ensure_all_finite=False)
            table = pd.DataFrame(cells).infer_objects()
        names = getattr(self, "feature_names_in_", [f"x{position}" for position in range(table.shape[1])])
        return table.set_axis(names, axis=1)

"""What all learners share: rules and input, fitting, prediction, printing and saving."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from semkb.codec import decode, encode
from semkb.errors import InputError, warn
from semkb.features.columns import read_columns
from semkb.features.feature import Feature, compute, reads_graph
from semkb.features.patterns.on_rows import columns_read
from semkb.features.rows import Rows
from semkb.graph.hidden import Hidden
from semkb.learners.labels import ScoresByMeaning, encode_labels, with_classes
from semkb.learners.model_file import plain_parameters, restored_parameters, write_model
from semkb.learners.sameness import Sameness
from semkb.learners.training import INNER_FOLDS, Training
from semkb.models.explaining.explain import Case, explain_model, one_row
from semkb.models.explaining.explanation import Explanation
from semkb.models.exporting.exportable import Exportable
from semkb.models.fitted import Model, Outcome, Preceded, RuleList, features_of, size_of
from semkb.models.wording.shown import ShowsModel
from semkb.rules.conditions import Holds, Rule, Values
from semkb.rules.theory import Theory
from semkb.rules.truth import Evaluator
from semkb.tables.categories import note_values_apart, respelt
from semkb.tables.cells import as_text
from semkb.tables.reading import Reading

OTHER = "other"
POSITIVE = Interval(Real, 0, None, closed="neither")


@dataclass(eq=False, repr=False)
class Learner(ShowsModel, Exportable, ScoresByMeaning, ClassifierMixin, BaseEstimator):
    """A classifier that learns from rows and from experts' rules, and trusts the rules as far as the rows allow.

    It takes a DataFrame with text, numbers, dates and missing values as it is. For rules about a graph, name the
    learner to `SemanticClassifier`.

    Parameters
    ----------
    rules : RuleSet, path, KnowledgeBase or a list of them, optional
    class_weight : dict, "balanced" or None
        As in scikit-learn.
    random_state : int, RandomState or None

    Attributes
    ----------
    model_ : the fitted model, which `print` shows.
    classes_ : ndarray
        The labels of the training rows, and any that only rules give.
    class_names_ : list of str
        The classes as the rules' mapping names them.
    theory_ : Theory
        The rules that were used, and why the others were not.
    trust_ : dict
        For each rule's name, from 0 to 1, how far the training rows bear it out.
    n_tests_ : int
        The printed lines that hold a condition, over all classes. A band or an expert's rule counts as one.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "rules": "no_validation",
        "class_weight": [dict, StrOptions({"balanced"}), None],
        "random_state": ["random_state"],
    }
    short_name: ClassVar[str]

    rules: Any = None
    _: KW_ONLY
    class_weight: Any = None
    random_state: Any = 0

    def _learn(self, training: Training, random: np.random.RandomState) -> Model:
        """Fit a model to training rows that have at least two classes."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from the table `X` and the labels `y`. Without labels, the rules alone predict."""
        table = self._as_table(X, reset=True)
        check_consistent_length(table, None if y is None else np.asarray(y))
        labels = [] if y is None else [as_text(label) for label in encode_labels(y)[0]]
        note_values_apart(labels)
        if self.rules is None:
            return self.fit_values(read_columns(table), y)  # type: ignore[arg-type]
        from semkb.rules.class_names import mapped_names
        from semkb.rules.compile.data import mapping_for
        from semkb.rules.for_learners import table_theory
        from semkb.rules.reading import read_rules

        rules = read_rules(self.rules)
        values, theory = table_theory(rules, X, table, labels, y)
        for note in theory.notes:
            warn(note)
        texts = [as_text(label) for label in self.fit_values(values, y, theory).classes_]
        mapping = mapping_for(X, rules.ontology, rules.mapping)
        self.class_names_: list[str] = mapped_names(texts, texts, mapping, rules)
        return self

    def fit_values(
        self, values: Values, y: Any, theory: Theory | None = None, n_virtual: int = 0, groups: np.ndarray | None = None
    ) -> Self:
        """Fit on the values of any features, instead of on a table. The last `n_virtual` rows are made up.

        `groups` numbers the other rows, so that those with one number stay in one fold. By default repeats do.
        """
        self._validate_params()
        self.theory_, self.trust_ = theory or Theory(), dict[str, float]()
        if self.theory_.rules and (y is None or not len(y)):
            seen, classes = np.array(self.theory_.defaults or [OTHER], dtype=object), np.zeros(0, dtype=int)
        else:
            seen, classes = encode_labels(y)
        labels = [as_text(label) for label in seen]
        self.classes_ = with_classes(seen, self.theory_.labels)
        if len(seen) < 2 or not len(classes):
            support = tuple(np.bincount(classes, minlength=len(seen)).tolist())
            model: Any = RuleList((), (Outcome(labels[0], (1 / len(seen),) * len(seen), support),))
        else:
            weights = compute_sample_weight(self._weights_of(seen), seen[classes])
            rules = [rule for rule in self.theory_.rules if rule.head in labels]
            if groups is None:
                groups = Sameness.of(len(classes) - n_virtual, {}, values).grouping(INNER_FOLDS).numbers
            training = Training(values, classes, weights / weights.mean(), labels, rules, n_virtual, groups=groups)
            model = self._learn(training, check_random_state(self.random_state))
            self.trust_ = {rule.name: round(trust, 3) for rule, trust in training.advice.rules.items()}
        names = [as_text(label) for label in self.classes_]
        unseen = [rule for rule in self.theory_.rules if not rule.necessary and rule.head not in labels]
        if names != labels:
            first = tuple(Rule(rule.head, Holds(rule.name, rule.body), rule.name) for rule in unseen)
            positions = tuple(names.index(rule.head) for rule in unseen)
            model = Preceded(first, positions, model, tuple(map(names.index, labels)), len(names))
        self.model_: Model = model
        self.class_names_ = names
        return self

    def _weights_of(self, seen: np.ndarray) -> Any:
        if not isinstance(self.class_weight, dict):
            return self.class_weight
        only_in_rules = set(self.theory_.labels) - set(map(as_text, seen))
        classes = {as_text(label): label for label in seen}
        given = zip(respelt(map(as_text, self.class_weight), classes), self.class_weight.items(), strict=True)
        return {classes.get(text, label): weight for text, (label, weight) in given if text not in only_in_rules}

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`, for each row. A DataFrame's columns are found by name."""
        check_is_fitted(self)
        return self.model_.probabilities(*self._values(X, features_of(self.model_)))

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class for each row; on a tie, the first of `classes_`."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def explain(self, x: Any) -> Explanation:
        """Why one row, as a dict, a Series or a table of one row, gets its label."""
        check_is_fitted(self)
        row = one_row(x, is_table=True)
        case = Case(lambda features: self._values(row, features)[0], self.classes_, self.class_names_, self.theory_)
        return explain_model(self.model_, case)

    def conflicts(self, X: Any) -> np.ndarray:
        """For each row, whether the rules give it two labels, or give it one and rule that out."""
        check_is_fitted(self)
        return self.theory_.conflicts(Evaluator(*self._values(X, self.theory_.features)), self.theory_.labels)

    def _values(self, X: Any, features: Sequence[Feature]) -> tuple[Values, int]:
        if reads_graph(features):
            raise InputError("This model reads a graph. Predict through the SemanticClassifier that holds it.")
        table = self._as_table(X, reset=False)
        return compute(None, Rows(None, table), features, Hidden()), len(table)

    @property
    def readings_(self) -> dict[str, Reading]:
        """How the training file's columns were read, for `read_table(like=)`."""
        return {each.column: each.reading for each in columns_read([*features_of(self.model_), *self.theory_.features])}

    @property
    def n_tests_(self) -> int:
        return size_of(self.model_)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model as JSON, for `semkb.load_model`."""
        check_is_fitted(self)
        write_model(path, {"learner": self.to_state()})

    def to_state(self) -> dict[str, Any]:
        """Return the fitted learner as the JSON values of a model file."""
        return {
            "name": self.short_name,
            "parameters": plain_parameters(self.get_params(deep=False) | {"rules": None}),
            "classes": self.classes_.tolist(),
            "class_names": self.class_names_,
            "n_columns": getattr(self, "n_features_in_", None),
            "columns": list(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None,
            "theory": encode(self.theory_),
            "trust": encode(tuple(self.trust_.items())),
            "model": encode(self.model_),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Rebuild a learner from what `to_state` gave, and check that it works."""
        learner = cls(**restored_parameters(state["parameters"]))
        classes = decode(state["classes"], tuple[str | bool | int | float, ...])
        learner.classes_ = np.array(classes, dtype=object if isinstance(classes[0], str) else None)
        names = state.get("class_names") or [as_text(label) for label in learner.classes_]
        learner.class_names_ = list(decode(names, tuple[str, ...]))
        if state["n_columns"] is not None:
            learner.n_features_in_ = decode(state["n_columns"], int)
        if state["columns"] is not None:
            learner.feature_names_in_ = np.array(decode(state["columns"], tuple[str, ...]), dtype=object)
        learner.model_ = decode(state["model"], Model)
        learner.theory_ = decode(state["theory"], Theory)
        learner.trust_ = dict(decode(state["trust"], tuple[tuple[str, float], ...]))
        features = features_of(learner.model_)
        for feature in dict.fromkeys([*features, *learner.theory_.features]):
            feature.check()
        # Printing, and predicting a row without values, touch every part of the model.
        str(learner)
        nothing = {feature: np.array([None if feature.kind == "category" else np.nan]) for feature in features}
        if learner.model_.probabilities(nothing, 1).shape != (1, len(classes)):
            raise ValueError("its classes and its rules disagree")
        return learner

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

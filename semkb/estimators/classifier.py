"""`SemanticClassifier`: from entities and labels to a readable model."""

from dataclasses import dataclass
from os import PathLike
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_classifier
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from semkb.codec import decode
from semkb.errors import InputError, warn
from semkb.estimators.base import SemanticEstimator, rules_of
from semkb.estimators.decisive import Decisive, find_decisive, warn_of_decisive
from semkb.estimators.examples import Examples, check_classes, check_graph, check_labels
from semkb.estimators.feature_set import FeatureSet
from semkb.estimators.foreign import ForeignLearner, ForeignSampler
from semkb.estimators.graph_labels import class_names
from semkb.estimators.linked import describe_unlinked
from semkb.features.feature import Feature, compute, reads_graph
from semkb.features.rows import ENTITY
from semkb.graph.hidden import Hidden
from semkb.learners.base import Learner
from semkb.learners.labels import ScoresByMeaning, encode_labels
from semkb.learners.model_file import reading_model, restored_parameters
from semkb.learners.registry import LEARNERS
from semkb.learners.training import INNER_FOLDS
from semkb.linking.linker import Linking
from semkb.models.explaining.evidence import Evidence
from semkb.models.explaining.explain import Case, explain_model, one_row
from semkb.models.explaining.explanation import Explanation
from semkb.models.wording.shown import ShowsModel
from semkb.rules.compile.ranges import range_limits
from semkb.rules.conditions import Values
from semkb.rules.rule_set import RuleSet
from semkb.rules.truth import Evaluator
from semkb.store import Store
from semkb.tables.categories import note_values_apart
from semkb.tables.datasets.mapping import TableMapping

# The fitted attributes that a model file holds beside the learner, with their types in the file.
SAVED_ATTRIBUTES: dict[str, Any] = {
    "class_names_": tuple[str, ...],
    "entity_column_": str | None,
    "entity_class_": str | None,
    "hidden_terms_": Hidden,
    "decisive_": Decisive | None,
    "mapping_": TableMapping,
    "linking_": Linking | None,
}


def _gives_probabilities(model: SemanticClassifier) -> bool:
    return isinstance(model.learner, str) or hasattr(model.learner, "predict_proba")


@dataclass(eq=False, repr=False, kw_only=True)
class SemanticClassifier(ShowsModel, ScoresByMeaning, ClassifierMixin, SemanticEstimator):
    """Learns a readable classifier of entities from a knowledge graph, a table, or both.

    `X` is a list of IRIs or a table. A table's other columns are features beside those mined from the graph
    and those of the `queries`. Identifiers, the target, and copies of the label are hidden from all of them.

    Parameters
    ----------
    kb : KnowledgeBase, Endpoint or SPARQLWrapper, optional
        Without one, only the table's columns are used.
    learner : {"auto", "tree", "rules", "scorecard", "kbann", "ksvm", "easvm"} or a scikit-learn classifier
        `"auto"` picks one of the three readable ones by cross-validation on the training rows.
        Another library's classifier cannot be saved.
    target : str or list of str, optional
        The column, the property, or the classes that hold the label. They are hidden, and give the labels
        when `fit` gets no `y`.
    entity : str, optional
        The table's column of IRIs. By default it is the one whose values the graph knows. Without a graph, the
        column that says whose row each is.
    link : str, optional
        In place of `entity`: the table's column of names, which `EntityLinker` finds in the graph. With True,
        `X` is a list of names, or `linking` names the columns. Rows that stay unlinked keep their own columns.
    link_type, links, linking : optional
        The linker's `type`, its `links`, and a dict with its `pattern`, `keys`, `min_score` or `lookup`.
    concept : str, optional
        What the labels are about, as an IRI or in words. Branches of the graph unrelated to it are not mined.
    rules : RuleSet, path, a list of them, or False, optional
        By default those in `kb` that reach a label. With False, none.
    learn_from_rules : bool
        With False only `select` and `sampler` use the rules, and the learner does not.
    mapping : path or dict, optional
        What the table's columns, cells and labels mean, as `semkb map` drafts it.
    inferred_labels : bool
        Whether labels from the graph include those that `kb.reason()` has added.
    select : int, FeatureRankSelector or a scikit-learn selector, optional
        Keep only so many features, ranked by their relations and the rows' evidence, beside those that rules read.
    relations : table, path or list, optional
        Relations between features for `select`, beside those in `kb`.
    sampler : True, KnowledgeSampler or an imbalanced-learn oversampler, optional
        Balance the classes with virtual rows that obey the rules.
    queries : str, path or list of them, optional
        SPARQL feature queries, as `SPARQLFeatures` takes them.
    exclude, keep : str or list of str, optional
        Columns, properties and classes to leave out, and to use whatever the leak rules say.
    max_depth : int
        The most steps in a mined path. With 0, nothing is mined.
    mining : dict, optional
        More parameters for the `FeatureMiner`.
    max_tests : int, optional
        The most printed lines that hold a condition. By default 40, or 8 for each class if that is more.
    class_weight : dict, "balanced" or None
        As in scikit-learn.
    language : str
        The language of the ontology's labels in the printed model.
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_ : ndarray
    class_names_ : list of str
        The classes in the words of the mapping or the ontology.
    model_ : the fitted model, which `print` shows.
    theory_ : Theory
        The rules that were used, and why the others were not.
    selector_, sampler_ : the fitted steps, or None. A model file keeps what they led to, not these.
    timings_ : dict
        The seconds that each step of `fit` took.
    n_tests_ : int
    features_ : list of Feature
        The features that the model uses. Prediction computes only these.
    hidden_ : dict
        Each column and term that was hidden, with the reason.
    decisive_ : Decisive or None
        One or two features that all but decide the label. `fit` warns of them.
    mining_summary_ : MiningSummary or None
    links_ : DataFrame or None
        The training rows' links. A model file keeps the context that made them, not these.
    """

    sampler: Any = None
    max_tests: int | None = None
    class_weight: Any = None

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Learn from `X` and its labels `y`.

        Without `y` the labels come from `target`, and without `X` too the entities are all that have one.
        With neither labels nor a target, the rules alone predict.
        """
        self.fit_in_groups(X, y, None)
        warn_of_decisive(self.decisive_)
        return self

    def fit_in_groups(self, X: Any, y: Any, groups: np.ndarray | None) -> Self:
        """Fit for semkb's own scoring, which reports `decisive_` itself. `groups` has a group for each row, if any."""
        check_graph(self.kb)
        learner, self.timings_ = self._new_learner(), {}
        X = self._link(X, y)
        rules = rules_of(self.kb, self.rules, getattr(learner, "rules", None), getattr(self.sampler, "rules", None))
        examples = self._read_examples(X, y, rules)
        with self._timed("features"):
            found, codes = self._find_features(examples), examples.codes
            self.sameness_ = self._find_sameness(examples.rows, found)
            alike, together = (self.sameness_.grouping(INNER_FOLDS, given).numbers for given in (None, groups))
            self.decisive_ = None if codes is None else find_decisive(found.values, codes, alike)
        with self._timed("rules"):
            values = self._add_rules(rules, found, examples)
        check_classes(examples, self.theory_, values)
        selected = self._select(values, rules, examples)
        kept, without_rules = self._with_rule_features(values, selected), selected.intersection(found.values)
        kept, labels, n_virtual = self._balance(kept, without_rules, rules, found, examples)
        self._learn(learner, kept, labels, without_rules, n_virtual, together)
        if not values:
            warn("No feature was found, so the model is a constant. Check the entities, the depth and what is hidden.")
        self.classes_ = self.learner_.classes_
        self.class_names_ = class_names(self.kb, self.classes_, examples.targets, self.language, self.mapping_, rules)
        self._record_inputs(found, examples.rows)
        return self

    def _encode_labels(self, y: Any) -> tuple[np.ndarray, np.ndarray]:
        check_labels(y)
        classes, codes = encode_labels(y)
        note_values_apart(classes.tolist())
        return classes, codes

    def _balance(
        self, values: Values, without_rules: set[Feature], rules: RuleSet, found: FeatureSet, examples: Examples
    ) -> tuple[Values, np.ndarray | None, int]:
        """Append the sampler's virtual rows. Return all rows' values and labels, and the number of virtual rows."""
        self.sampler_: Any = None
        # A learner that is left with no feature would only lose the classes' real shares.
        has_features = bool(values if self.learn_from_rules else without_rules)
        if self.sampler in (None, False) or examples.labels is None or not has_features:
            return values, examples.labels, 0
        with self._timed("balancing"):
            self.sampler_, data = self._new_sampler(), self._rule_data(values, found, examples)
            limits = range_limits(rules.ontology, data) if data.columns else []
            values, labels = self.sampler_.resample_values(values, examples.labels, self.theory_, limits)
        return values, labels, len(self.sampler_.virtual_)

    @available_if(_gives_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`, for each entity or row."""
        return self._apply("predict_proba", X)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class for each entity or row; on a tie, the first of `classes_`."""
        result = self._apply("predict", X)
        return result if isinstance(self.learner_, ForeignLearner) else self.classes_[result.argmax(axis=1)]

    def explain(self, x: Any) -> Explanation:
        """Why one entity or row gets its label: the deciding conditions, the experts' rules, and the facts.

        `x` is an IRI, a CURIE, a name to link, or a row as a dict, a Series or a table of one row.
        """
        check_is_fitted(self)
        X = one_row(x, is_table=self.kb is None)
        is_stored = not self.linking_ and getattr(getattr(X, "index", None), "name", "") == ENTITY
        in_graph = self.kb is not None and (is_stored or reads_graph(self.theory_.features))
        rows = self.rows_for(X, in_graph or reads_graph(self.features_))
        entity = rows.entities[0] if rows.entities else None
        name = str(X[self.entity_column_].iloc[0]) if self.entity_column_ in getattr(X, "columns", ()) else "The row"
        notes: tuple[str, ...] = ()
        if self.linking_ and rows.entities is not None and not entity:
            name, notes = describe_unlinked(self, self.linking_, X)
        case = Case(
            lambda features: compute(self.kb, rows, features, self.hidden_terms_),
            self.classes_,
            self.class_names_,
            self.theory_,
            Evidence(self.kb, entity, self.hidden_terms_, self.language) if entity and self.kb is not None else None,
            name,
            notes,
        )
        if isinstance(self.learner_, ForeignLearner):
            return self.learner_.explain(case)
        return explain_model(self.model_, case)

    def conflicts(self, X: Any) -> np.ndarray:
        """For each entity or row, whether the rules give it two labels, or give it one and rule that out."""
        return self.theory_.conflicts(Evaluator(*self.feature_values(X, self.theory_.features)), self.theory_.labels)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model, with its features and queries, as JSON for `semkb.load_model`."""
        self._save(path, SAVED_ATTRIBUTES)

    def _apply(self, method: str, X: Any) -> np.ndarray:
        check_is_fitted(self)
        values, n_rows = self.feature_values(X, self.features_)
        if isinstance(self.learner_, ForeignLearner):
            return getattr(self.learner_.pipeline, method)(self.learner_.table(values, n_rows))
        return self.model_.probabilities(values, n_rows)

    def _new_learner(self) -> Learner | ForeignLearner:
        if self.class_weight is not None and not isinstance(self.learner, str):
            raise InputError("`class_weight` is for a learner given by name. Set it on the learner itself.")
        if isinstance(self.learner, Learner):
            return clone(self.learner)
        if isinstance(self.learner, str) and self.learner in LEARNERS:
            learner = LEARNERS[self.learner]().set_params(
                class_weight=self.class_weight, random_state=self.random_state
            )
            return learner.set_params(max_tests=self.max_tests) if hasattr(learner, "max_tests") else learner
        if isinstance(self.learner, BaseEstimator) and is_classifier(self.learner):
            return ForeignLearner(self.learner)
        raise InputError(
            f"{self.learner!r} is not a learner. Choose from {', '.join(LEARNERS)}, or pass a scikit-learn classifier."
        )

    def _new_sampler(self) -> Any:
        from semkb.sampling.sampler import KnowledgeSampler

        if self.sampler is True:
            return KnowledgeSampler(random_state=self.random_state)
        if not hasattr(self.sampler, "fit_resample"):
            raise InputError(f"`sampler` is True or a sampler, not {self.sampler!r}.")
        return clone(self.sampler) if isinstance(self.sampler, KnowledgeSampler) else ForeignSampler(self.sampler)


def load_model(path: str | PathLike[str], kb: Store | None = None) -> SemanticClassifier | Learner:
    """Read a model that `save` or `semkb train` wrote. The file is data: nothing in it is run as code.

    Parameters
    ----------
    path : str or path
    kb : KnowledgeBase, optional
        The graph to read features from. It need not be the one that the model was trained on.
    """
    with reading_model(path) as content:
        learner = LEARNERS[content["learner"]["name"]].from_state(content["learner"])
        if "semantic" not in content:
            return learner
        semantic = content["semantic"]
        model = SemanticClassifier(kb, **restored_parameters(semantic["parameters"]))
        decode([model.language, model.entity], tuple[str, str | int | None])
        for name, annotation in SAVED_ATTRIBUTES.items():
            setattr(model, name, decode(semantic[name.rstrip("_")], annotation))
        model.learner_, model.classes_, model.mining_summary_ = learner, learner.classes_, None
        model.selector_ = model.sampler_ = None
        model.links_, model.theory_, model.timings_ = None, learner.theory_, {}
        model.class_names_ = [name for name, _ in zip(model.class_names_, model.classes_, strict=True)]
        model.hidden_ = dict(decode(semantic["hidden"], tuple[tuple[str, str], ...]))
        return model

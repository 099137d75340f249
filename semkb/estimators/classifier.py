"""`SemanticClassifier`: from entities and labels to a readable model."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from os import PathLike
from time import perf_counter
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_classifier
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from semkb.arguments import Names, as_names
from semkb.errors import InputError, warn
from semkb.estimators.checks import check_classes, check_examples, check_target, warn_of_idle_graph
from semkb.estimators.class_names import class_names
from semkb.estimators.decisive import find_decisive
from semkb.estimators.examples import check_labels, with_labels
from semkb.estimators.explained import explain_row
from semkb.estimators.feature_set import Naming, gather
from semkb.estimators.foreign import ForeignLearner
from semkb.estimators.graph_labels import refuse_several_labels
from semkb.estimators.guidance import add_rules, rules_of
from semkb.estimators.linked import fit_linking, linked
from semkb.estimators.preparation import balanced, selected
from semkb.features.columns import Column
from semkb.features.compute import compute, reads_graph
from semkb.features.feature import Feature
from semkb.features.mining.miner import FeatureMiner
from semkb.features.rows import Rows, read_rows
from semkb.graph.remote.endpoint import GraphParameter
from semkb.learners.base import Learner
from semkb.learners.labels import encode_labels, with_classes
from semkb.learners.registry import LEARNERS
from semkb.models.explaining.explanation import Explanation
from semkb.models.exporting.exportable import Exportable, Setting
from semkb.models.exporting.population import common_class
from semkb.models.fitted import Model, features_of
from semkb.models.wording import model_text
from semkb.rules.compile.data import Data, mapping_for
from semkb.rules.conditions import Values
from semkb.rules.theory import Theory
from semkb.rules.truth import Evaluator
from semkb.store import Store
from semkb.tables.cells import as_text


def _gives_probabilities(model: "SemanticClassifier") -> bool:
    return isinstance(model.learner, str) or hasattr(model.learner, "predict_proba")


class SemanticClassifier(Exportable, ClassifierMixin, BaseEstimator):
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
    max_tests : int
        The most atomic tests in the model.
    class_weight : dict, "balanced" or None
        As in scikit-learn.
    language : str
        The language of the ontology's labels in the printed model.
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_ : ndarray
    class_names_ : list of str
        The classes in the ontology's words.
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
        A single feature that all but decides the label.
    mining_summary_ : MiningSummary or None
    links_ : DataFrame or None
        The training rows' links. A model file keeps the context that made them, not these.
    """

    kb: Any = GraphParameter()

    def __init__(
        self,
        kb: Store | None = None,
        learner: Any = "auto",
        *,
        target: Names = None,
        entity: str | None = None,
        link: str | bool | None = None,
        link_type: str | None = None,
        links: Any = None,
        linking: dict[str, Any] | None = None,
        concept: str | None = None,
        rules: Any = None,
        learn_from_rules: bool = True,
        mapping: Any = None,
        inferred_labels: bool = False,
        select: Any = None,
        relations: Any = None,
        sampler: Any = None,
        queries: Any = None,
        exclude: Names = None,
        keep: Names = None,
        max_depth: int = 3,
        mining: dict[str, Any] | None = None,
        max_tests: int = 40,
        class_weight: Any = None,
        language: str = "en",
        random_state: Any = 0,
    ) -> None:
        self.kb = kb
        self.learner = learner
        self.target = target
        self.entity = entity
        self.link = link
        self.link_type = link_type
        self.links = links
        self.linking = linking
        self.concept = concept
        self.rules = rules
        self.learn_from_rules = learn_from_rules
        self.mapping = mapping
        self.inferred_labels = inferred_labels
        self.select = select
        self.relations = relations
        self.sampler = sampler
        self.queries = queries
        self.exclude = exclude
        self.keep = keep
        self.max_depth = max_depth
        self.mining = mining
        self.max_tests = max_tests
        self.class_weight = class_weight
        self.language = language
        self.random_state = random_state

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Learn from `X` and its labels `y`.

        Without `y` the labels come from `target`, and without `X` too the entities are all that have one.
        With neither labels nor a target, the rules alone predict.
        """
        if not isinstance(self.kb, Store | None):
            raise InputError(f"`kb` must be a KnowledgeBase, an Endpoint or None, not {type(self.kb).__name__}.")
        learner, targets = self._new_learner(), as_names(self.target)
        self.linking_, self.links_, entity = fit_linking(self, X, y), None, self.entity
        if self.linking_:
            (X, self.links_), entity = linked(self, self.linking_, X, required=True), self.linking_.column
        given = (self.rules, getattr(learner, "rules", None), getattr(self.sampler, "rules", None))
        rules = rules_of(self.kb, next((each for each in given if each is not None), None))
        self.mapping_ = mapping_for(X, self.kb, self.mapping, rules.mapping)
        if y is None and (targets or X is None or not len(rules)):
            X, y = with_labels(self.kb, X, targets, entity, self.inferred_labels)
        elif X is None:
            raise InputError("There are labels but no `X`. Pass the entities or the table that they belong to.")
        elif isinstance(y, pd.Series) and isinstance(y.name, str) and not targets:
            targets = [y.name]
        rows = replace(read_rows(self.kb, X, entity), is_linked=bool(self.linking_))
        labels, classes, texts = None, None, list[str]()
        if y is not None:
            check_target(self.kb, as_names(self.target), rows, y)
            check_labels(y)
            seen, classes = encode_labels(y)
            labels, texts = seen[classes], [as_text(label) for label in seen]
            check_examples(self.kb, rows, labels, bool(self._queries()))

        self.timings_, clock = dict[str, float](), perf_counter()

        def timed(step: str) -> None:
            self.timings_[step] = perf_counter() - clock - sum(self.timings_.values())

        miner = self._new_miner() if rows.entities is not None and len(texts) > 1 else None
        naming = Naming(targets, as_names(self.exclude), as_names(self.keep))
        found = gather(self.kb, rows, labels, classes, naming, self._queries(), miner, self.language, self.mapping_)
        self.decisive_ = None if classes is None else find_decisive(found.values, classes, rows.names)
        timed("features")
        data = Data({}, self.mapping_, self.kb, rows.entities, found.hidden, found.dropped, self.language)
        plain = set(found.values)
        self.theory_ = add_rules(found, rules, data, rows, labels, texts, targets)
        timed("rules")
        if not self.theory_.rules and not self.mapping_.columns and self.select is None:
            warn_of_idle_graph(self.kb, rows)
        if labels is not None:
            check_classes(with_classes(seen, self.theory_.labels), len(labels))
            if rows.entities is not None and not any(isinstance(feature, Column) for feature in found.values):
                refuse_several_labels(rows.entities, labels)
        values: Values = found.values
        self.selector_: Any = None
        self.sampler_: Any = None
        if self.select is not None and labels is not None and values:
            values, self.selector_ = selected(self, values, labels, rules, targets)
            plain &= set(compress(found.values, self.selector_.support_))
            timed("selection")
        # A learner that is left with no feature would only lose the classes' real shares.
        if self.sampler not in (None, False) and labels is not None and (values if self.learn_from_rules else plain):
            values, labels, self.sampler_ = balanced(self, values, labels, rules, data)
            timed("balancing")
        n_virtual = len(self.sampler_.virtual_) if self.sampler_ else 0
        if not self.learn_from_rules:
            values, self.theory_ = {f: column for f, column in values.items() if f in plain}, Theory()
        self.learner_ = learner.fit_values(values, labels, self.theory_, n_virtual)
        timed("learning")
        if not found.values:
            warn("No feature was found, so the model is a constant. Check the entities, the depth and what is hidden.")
        self.classes_ = self.learner_.classes_
        self.class_names_ = class_names(self.kb, self.classes_, targets, self.language)
        self.n_features_in_ = rows.width or 1
        self.entity_column_ = rows.entity_column
        self.entity_class_ = common_class(self.kb, rows.entities, found.hidden)
        self.hidden_terms_ = found.hidden
        self.hidden_ = dict(found.hidden.reasons) | found.dropped
        self.mining_summary_ = miner.summary_ if miner else None
        return self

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
        return explain_row(self, x)

    def conflicts(self, X: Any) -> np.ndarray:
        """For each entity or row, whether the rules give it two labels, or give it one and rule that out."""
        return self.theory_.conflicts(Evaluator(*self.feature_values(X, self.theory_.features)), self.theory_.labels)

    @property
    def model_(self) -> Model:
        return self.learner_.model_  # type: ignore[union-attr]

    @property
    def n_tests_(self) -> int:
        return self.learner_.n_tests_  # type: ignore[union-attr]

    @property
    def features_(self) -> list[Feature]:
        return self.learner_.features if isinstance(self.learner_, ForeignLearner) else features_of(self.model_)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model, with its features and queries, as JSON for `semkb.load_model`."""
        from semkb.estimators.loading import save_classifier

        check_is_fitted(self)
        save_classifier(self, path)

    def __str__(self) -> str:
        return model_text(self.model_, self.class_names_, self.theory_.rules) if hasattr(self, "model_") else repr(self)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "learner_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.input_tags.one_d_array = self.kb is not None
        return tags

    def _setting(self) -> Setting:
        return Setting(self.kb, self.hidden_terms_, self.entity_class_)

    def _apply(self, method: str, X: Any) -> np.ndarray:
        check_is_fitted(self)
        values, n_rows = self.feature_values(X, self.features_)
        if isinstance(self.learner_, ForeignLearner):
            return getattr(self.learner_.pipeline, method)(self.learner_.table(values, n_rows))
        return self.model_.probabilities(values, n_rows)

    def feature_values(self, X: Any, features: Sequence[Feature]) -> tuple[Values, int]:
        """The values of fitted features for these entities or rows, and how many there are."""
        rows = self.rows_for(X, reads_graph(features))
        return compute(self.kb, rows, features, self.hidden_terms_), len(rows.table)

    def rows_for(self, X: Any, in_graph: bool) -> Rows:
        """`X` as the fitted model reads it. With `in_graph`, a table's entities are found or linked."""
        is_table = getattr(X, "ndim", 1) == 2
        entity = self.entity_column_ if self.entity_column_ in getattr(X, "columns", ()) else self.entity
        if self.linking_ and in_graph and self.kb is not None:
            X, entity = linked(self, self.linking_, X)[0], self.linking_.column
        rows = read_rows(self.kb if in_graph or not is_table else None, X, entity if in_graph else None)
        rows = replace(rows, is_linked=bool(self.linking_))
        # An array's columns have only their position to go by.
        expected = getattr(self, "n_features_in_", rows.width)
        if not isinstance(X, pd.DataFrame) and rows.table.shape[1] and rows.width != expected:
            raise InputError(
                f"X has {rows.width} features, but SemanticClassifier is expecting {expected} features as input."
            )
        return rows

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

    def _new_miner(self) -> FeatureMiner | None:
        if self.kb is None or self.max_depth == 0:
            return None
        if leak_rules := {"target", "exclude", "keep"} & set(self.mining or ()):
            raise InputError(f"Give {min(leak_rules)!r} to SemanticClassifier itself, not in `mining`.")
        miner = FeatureMiner(self.kb, max_depth=self.max_depth, language=self.language, random_state=self.random_state)
        return miner.set_params(**{"concept": self.concept} | (self.mining or {}))

    def _queries(self) -> list[Any]:
        return [self.queries] if isinstance(self.queries, str | PathLike) else list(self.queries or ())

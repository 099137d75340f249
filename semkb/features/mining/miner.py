"""`FeatureMiner`: the search as a scikit-learn transformer."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from semkb import progress
from semkb.arguments import Names
from semkb.errors import InputError
from semkb.features.feature import FeatureContext, to_frame
from semkb.features.leaks.hiding import find_hidden
from semkb.features.mining.categories import Background
from semkb.features.mining.relatedness import Pruner
from semkb.features.mining.search import Settings, search
from semkb.features.mining.target import target_classes
from semkb.features.paths.feature import PathFeature, path_values
from semkb.features.paths.naming import named
from semkb.features.paths.value import note_codes_apart
from semkb.features.rows import Rows, as_entities, row_index, warn_unknown
from semkb.features.transformer import EntityTransformer
from semkb.graph.hidden import Hidden
from semkb.graph.local import graph_of
from semkb.graph.remote.endpoint import GraphParameter
from semkb.graph.terms import term_label
from semkb.store import Store

Evaluate = Callable[[Sequence[PathFeature]], list[np.ndarray]]


class FeatureMiner(EntityTransformer):
    """Finds features of entities by searching the graph around them, breadth-first.

    `fit` fixes the columns; `transform` computes the same columns for any entities. The search follows
    Vandewiele, *Enhancing white-box machine learning processes by incorporating semantic background
    knowledge*, section 5.1.

    Parameters
    ----------
    kb : KnowledgeBase, Endpoint or SPARQLWrapper
    max_depth : int
        The most steps in a path. A test of a node's class is not a step.
    target : str or list of str, optional
        The property or classes that the labels come from. They are hidden from the search, as is any copy
        of the label that `fit` finds.
    exclude, keep : str or list of str, optional
        Properties and classes to hide as well, and to leave in sight whatever the leak rules say. A name is
        an IRI, a CURIE, a local name or a label.
    concept : str, optional
        What the labels are about, as an IRI or in words. Branches of the graph unrelated to it are skipped.
    max_features : int, "auto" or None
        The most columns to keep. "auto" is 500, or 40 a class if that is more.
    max_paths : int or None
        The most paths to extend at each level; the most informative go first.
    min_support : float or int
        The share of the entities (at least 2 of them, at most 20), or from 1 up their number, that a path
        must lead somewhere from and that a feature must hold for. With many classes, a fifth of an average class is
        enough.
    max_missing : float
        The largest share of the entities for which a number or date may be unknown.
    significance : float
        A candidate is dropped if an unrelated one would look as good with more than this probability,
        divided by the square of its depth. With 1, none is.
    patience : int or None
        Stop after this many levels in a row without a useful feature.
    tolerance : float
        The share of the target's entropy that is not worth a larger sample. With 0, all entities are scored.
    memory_mb : float
        The working memory that one step of the search may take. A larger one is dropped and reported.
    language : str
        The language of the labels that name the features.
    dates : {"days", "datetime"}
        Date columns hold days since 1970, which any estimator takes, or dates, which semkb's learners print.
    random_state : int, RandomState or None
        Draws the sample, and seeds the clustering when there is no `y`.

    Attributes
    ----------
    features_ : list of PathFeature
        In column order, best first. Each has a `name` and its `sparql`.
    summary_ : MiningSummary
        What was explored, kept, pruned and hidden, and why.

    Examples
    --------
    >>> from semkb import FeatureMiner, KnowledgeBase
    >>> from rdflib import Graph
    >>> kb = KnowledgeBase()
    >>> _ = kb.load(Graph().parse(format="turtle", data='''@prefix : <http://example.org/> .
    ...     :a :owns [ a :Dog ] . :b :owns [ a :Dog ] . :c :owns [ a :Cat ] . :d :owns [ a :Fish ] .'''))
    >>> FeatureMiner(kb).fit_transform([":a", ":b", ":c", ":d"], [1, 1, 0, 0]).columns.tolist()
    ['owns some Dog']
    """

    kb: Any = GraphParameter()
    features_: list[PathFeature]
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "kb": [Store],
        "max_depth": [Interval(Integral, 1, None, closed="left")],
        "concept": [str, None],
        "max_features": [Interval(Integral, 1, None, closed="left"), StrOptions({"auto"}), None],
        "max_paths": [Interval(Integral, 1, None, closed="left"), None],
        "min_support": [Interval(Real, 0, None, closed="left")],
        "max_missing": [Interval(Real, 0, 1, closed="both")],
        "significance": [Interval(Real, 0, 1, closed="right")],
        "patience": [Interval(Integral, 1, None, closed="left"), None],
        "tolerance": [Interval(Real, 0, 1, closed="both")],
        "memory_mb": [Interval(Real, 0, None, closed="neither")],
        "language": [str],
        "dates": [StrOptions({"days", "datetime"})],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        kb: Store,
        *,
        max_depth: int = 3,
        target: Names = None,
        exclude: Names = None,
        keep: Names = None,
        concept: str | None = None,
        max_features: int | Literal["auto"] | None = "auto",
        max_paths: int | None = 50,
        min_support: float = 0.02,
        max_missing: float = 0.9,
        significance: float = 0.5,
        patience: int | None = 3,
        tolerance: float = 0.03,
        memory_mb: float = 512,
        language: str = "en",
        dates: str = "days",
        random_state: Any = 0,
    ) -> None:
        self.kb = kb
        self.max_depth = max_depth
        self.target = target
        self.exclude = exclude
        self.keep = keep
        self.concept = concept
        self.max_features = max_features
        self.max_paths = max_paths
        self.min_support = min_support
        self.max_missing = max_missing
        self.significance = significance
        self.patience = patience
        self.tolerance = tolerance
        self.memory_mb = memory_mb
        self.language = language
        self.dates = dates
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Search from the entities `X` for features related to `y`, or without `y` to their clusters."""
        self._fit(X, y)
        return self

    def _fit(self, X: Any, y: Any) -> tuple[list[str | None], Evaluate]:
        self._validate_params()
        entities = as_entities(X, self.kb.prefixes)
        if not entities:
            raise InputError("There are no entities to mine features for.")
        classes = None if y is None else target_classes(y, len(entities))
        unknown = warn_unknown(self.kb, entities, required=True)
        hidden = find_hidden(self.kb, entities, y, target=self.target, exclude=self.exclude, keep=self.keep)
        evaluate = self.search(entities, classes, hidden)
        self.summary_.unknown_entities = unknown
        return entities, evaluate

    def search(self, entities: list[str | None], classes: np.ndarray | None, hidden: Hidden) -> Evaluate:
        """`fit` for a caller that has checked the entities, numbered the classes and decided what is hidden.

        Gives a function that computes features on these entities, reusing what the search has walked.
        """
        self._validate_params()
        graph = graph_of(hidden.source_in(self.kb))
        settings = Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})
        merging = graph.merging(hidden)
        view_of = partial(graph.view, merging=merging)
        pruner = None if self.concept is None else Pruner(self.kb, self.concept, entities, hidden)
        found = search(view_of, entities, classes, hidden, settings, check_random_state(self.random_state), pruner)
        background, reached = Background(found.around.walk), found.around.classes_reached(found.features)
        features = [
            replace(feature.merged(merging), mined=True, needs=tuple(background.needs(feature.steps)))
            for feature in found.features
        ]
        self.features_, self._hidden = named(features, self.kb, self.language, merging, reached), hidden
        note_codes_apart(features, partial(term_label, self.kb, language=self.language, is_property=True))
        self.summary_ = found.summary
        self.summary_.pruning = pruner.account() if pruner else ""
        self.summary_.hidden = dict(hidden.reasons)
        dropped = named([PathFeature(path) for path in found.too_large], self.kb, self.language)
        self.summary_.too_large = [feature.name.removesuffix(" exists") for feature in dropped]
        return found.around.values if found.summary.sample == len(entities) else partial(path_values, graph, entities)

    def transform(self, X: Any) -> pd.DataFrame:
        """The fitted features of the entities `X`, a row for each."""
        check_is_fitted(self)
        entities = as_entities(X, self.kb.prefixes)
        warn_unknown(self.kb, entities)
        rows, context = Rows(entities, pd.DataFrame()), FeatureContext(self.kb, self._hidden)
        return self._table(X, entities, partial(PathFeature.compute, rows=rows, context=context))

    def fit_transform(self, X: Any, y: Any = None) -> pd.DataFrame:
        """`fit`, then `transform`, with one warning about unknown entities instead of two."""
        return self._table(X, *self._fit(X, y))

    def _table(self, X: Any, entities: list[str | None], evaluate: Evaluate) -> pd.DataFrame:
        progress.report("Computing features")
        return to_frame(self.features_, evaluate(self.features_), row_index(X, entities), self.dates)

"""`SPARQLFeatures`: a user's feature query as a scikit-learn transformer."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import pandas as pd
from sklearn.utils import check_consistent_length
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_is_fitted

from semkb.arguments import Names
from semkb.errors import InputError
from semkb.features.feature import FeatureContext, to_frame
from semkb.features.leaks.hiding import find_hidden
from semkb.features.queries.feature import Aggregation, QueryColumn, fit_query
from semkb.features.queries.feature_query import QuerySource
from semkb.features.rows import Rows, as_entities, row_index, warn_unknown
from semkb.features.transformer import EntityTransformer
from semkb.graph.remote.endpoint import GraphParameter
from semkb.store import Store, time_limits


class SPARQLFeatures(EntityTransformer):
    """Describes entities by the columns of a SPARQL query, with one row for each input row.

    `fit` fixes the columns and what is hidden from the query; `transform` computes the same columns for
    any entities. An entity without a value gets unknown, or 0 for a COUNT.

    Parameters
    ----------
    kb : KnowledgeBase, Endpoint or SPARQLWrapper
    query : str or path
        A SELECT of `?entity` and a variable for each column: its text, a `.rq` file, or the name of a query
        that ships with semkb, such as `"degree"`. It may use the prefixes of the loaded files.
    aggregate : str or dict, optional
        How several values for one entity become one: a name for every variable that it suits, or a name
        for each variable. It overrides `# aggregate:` comments in the query. The defaults are `"mean"` for
        numbers, `"max"` for counts, `"latest"` for dates and `"any"` for booleans. Text and IRIs become a
        column for each value (`"each"`) if a training entity has several, and else one column (`"only"`).
        The others are `"min"`, `"sum"`, `"median"`, `"earliest"`, `"all"` and `"count"`.
    target : str or list of str, optional
        The property or classes that the labels come from. Neither their facts nor a copy of the label that
        `fit` finds can be seen by the query, even through a variable predicate.
    exclude, keep : str or list of str, optional
        More properties and classes to hide, and those that the query may see after all.
    language : str
        The language of the labels in the names of the columns that `"each"` makes.
    dates : {"days", "datetime"}
        Whether date columns hold days since 1970 or dates.
    time_limit : float, optional
        The seconds after which a run of the query is stopped, with a `TimeLimitError`.

    Attributes
    ----------
    features_ : list of QueryColumn
        In column order.
    hidden_ : Hidden
        The properties and classes that the query cannot see, and why.

    Examples
    --------
    >>> from rdflib import Graph
    >>> from semkb import KnowledgeBase, SPARQLFeatures
    >>> kb = KnowledgeBase()
    >>> _ = kb.load(Graph().parse(data="@prefix : <urn:pets:> . :ann :walks 2, 5 . :bob :walks 1 ."))
    >>> query = "SELECT ?entity ?km WHERE { ?entity :walks ?km }"
    >>> SPARQLFeatures(kb, query, aggregate="sum").fit_transform([":bob", ":ann"])["km"].tolist()
    [1.0, 7.0]
    """

    kb: Any = GraphParameter()
    features_: list[QueryColumn]
    time_limit: float | None = None  # for a pickle that has none
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "kb": [Store],
        "aggregate": [str, Mapping, None],
        "language": [str],
        "dates": [StrOptions({"days", "datetime"})],
    }

    def __init__(
        self,
        kb: Store,
        query: QuerySource,
        *,
        aggregate: Aggregation = None,
        target: Names = None,
        exclude: Names = None,
        keep: Names = None,
        language: str = "en",
        dates: str = "days",
        time_limit: float | None = None,
    ) -> None:
        self.kb, self.query, self.aggregate = kb, query, aggregate
        self.target, self.exclude, self.keep = target, exclude, keep
        self.language, self.dates, self.time_limit = language, dates, time_limit

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fix the columns for the entities `X`. The labels `y` only serve to find copies of them to hide."""
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> pd.DataFrame:
        """`fit` and `transform` with one run of the query."""
        self._validate_params()
        entities = as_entities(X, self.kb.prefixes)
        if not entities:
            raise InputError("There are no entities to run the feature query for.")
        check_consistent_length(entities, y)
        warn_unknown(self.kb, entities, required=True)
        hidden = find_hidden(self.kb, entities, y, target=self.target, exclude=self.exclude, keep=self.keep)
        with time_limits.time_limit(self.time_limit):
            self.features_, values = fit_query(self.kb, self.query, entities, hidden, self.aggregate, self.language)
        self.hidden_ = hidden
        return to_frame(self.features_, values, row_index(X, entities), self.dates)

    def transform(self, X: Any) -> pd.DataFrame:
        """The fitted columns for the entities `X`, in their order and with their repeats."""
        check_is_fitted(self)
        entities = as_entities(X, self.kb.prefixes)
        warn_unknown(self.kb, entities)
        rows, context = Rows(entities, pd.DataFrame()), FeatureContext(self.kb, self.hidden_)
        with time_limits.time_limit(self.time_limit):
            values = QueryColumn.compute(self.features_, rows, context)
        return to_frame(self.features_, values, row_index(X, entities), self.dates)

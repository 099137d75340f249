"""`FeatureRankSelector`: keeps the features that rank highest in the graph of their relations."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from semkb.arguments import Names
from semkb.errors import InputError, counted, warn
from semkb.features.columns import read_columns
from semkb.features.feature import Feature
from semkb.features.rows import Rows
from semkb.learners.labels import encode_labels
from semkb.models.wording.quantities import feature_text
from semkb.rules.compile.binding import bind
from semkb.rules.compile.data import Data, mapping_for, target_names
from semkb.rules.compile.lexicon import Lexicon
from semkb.rules.conditions import Values
from semkb.rules.for_learners import checked_theory
from semkb.rules.reading import read_rules
from semkb.rules.rule_set import RuleSet
from semkb.rules.theory import Theory
from semkb.selection.graph import feature_graph
from semkb.selection.ranking import evidence, rank
from semkb.selection.relations import Relation, stored_relations, table_relations
from semkb.store import Store
from semkb.store.files import is_table
from semkb.tables.categories import note_values_apart
from semkb.tables.cells import as_text
from semkb.tables.datasets.mapping import TableMapping

# Rules are compiled against this many rows, so that the time does not depend on how many there are.
_ROWS_READ = 1000


def read_relations(given: Any) -> tuple[list[Relation], RuleSet]:
    """Read the relations in tables, tuples, ontologies and stores. Return them, and the rules found beside them."""
    is_one = not isinstance(given, list | tuple) or (
        isinstance(given, tuple) and all(isinstance(x, str) for x in given[:3]) and len(given) > 2
    )
    relations, others = list[Relation](), []
    for item in [given] if is_one else given:
        if isinstance(item, Relation | tuple | list):
            if not isinstance(item, Relation) and not 3 <= len(item) <= 4:
                raise InputError(f"A relation is (feature, relation, feature) and perhaps a weight, not {item!r}.")
            relations.append(item if isinstance(item, Relation) else Relation.checked(*item, place=repr(item)))
        elif isinstance(item, pd.DataFrame) or (isinstance(item, str | os.PathLike) and is_table(Path(item))):
            relations += table_relations(item)
        elif item is not None:
            others.append(item)
    rules = read_rules(others)
    return [*(stored_relations(rules.ontology) if rules.ontology is not None else ()), *relations], rules


@dataclass(eq=False, repr=False)
class FeatureRankSelector(SelectorMixin, BaseEstimator):
    """Keeps the `k` features with the most PageRank from the target. It follows Vandewiele, section 5.3.

    Rank flows along `dependsOn`, and never along `independentOf`. A feature that is redundant with a better one
    loses rank. Features outside the graph come after all others, and only fill the places that are left.

    Parameters
    ----------
    relations : table, list of tuples, path, KnowledgeBase, RuleSet, or a list of these
        A relation is (feature, "dependsOn" | "independentOf" | "redundantWith", feature), and perhaps a weight.
        Rules and an ontology's hierarchy, domains and ranges give relations too.
    k : int
    target : str, optional
        What the relations call the target. By default the name of `y`, "target", or the one concept that
        nothing depends on.
    blend : bool
        Add the rows' evidence, which overtakes a wrong graph as they grow. Only then are all rows read.
    damping : float
        The share of its rank that a node passes on.

    Attributes
    ----------
    ranking_ : DataFrame
        Every feature, best first, with its `score`, `pagerank`, `evidence`, and the `reason` for its rank.
    graph_ : FeatureGraph

    Examples
    --------
    >>> import pandas as pd
    >>> relations = [("target", "dependsOn", "bmi"), ("bmi", "dependsOn", "weight")]
    >>> table = pd.DataFrame({"shoe": [38, 44], "weight": [60, 95], "bmi": [21, 31]})
    >>> FeatureRankSelector(relations, k=2).fit(table).ranking_["reason"].tolist()
    ['target -> bmi', 'target -> bmi -> weight', 'not connected to target']
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "k": [Interval(Integral, 1, None, closed="left")],
        "blend": ["boolean"],
        "damping": [Interval(Real, 0, 1, closed="neither")],
    }

    relations: Any = None
    k: int = 10
    _: KW_ONLY
    target: Names = None
    blend: bool = False
    damping: float = 0.85

    def fit(self, X: Any, y: Any = None) -> Self:
        """Rank the columns of `X`. The labels tell which rules count, and with `blend` give the evidence."""
        if not isinstance(X, pd.DataFrame):
            X = validate_data(self, X, dtype=None, ensure_all_finite=False)
            table = pd.DataFrame(X).infer_objects().add_prefix("x")
        else:
            table = validate_data(self, X, skip_check_array=True)
        check_consistent_length(table, None if y is None else np.asarray(y) if not hasattr(y, "shape") else y)
        relations, rules = read_relations(self.relations)
        targets = target_names(self.target, y)
        some = slice(None, None, 1 if self.blend else len(table) // _ROWS_READ + 1)
        # Take the labels from all rows, or a rare class's rules might be left out.
        labels = [] if y is None else [as_text(label) for label in encode_labels(y)[0]]
        note_values_apart(labels)
        mapping = mapping_for(X, rules.ontology, rules.mapping)
        values: Any = read_columns(table.iloc[some], mapping)
        if any(column.position for column in values):
            raise InputError(
                "A column of sequences is kept or dropped whole. Split it, or select in SemanticClassifier."
            )
        given = replace(rules, is_strict=bool(len(rules)) and not relations and rules.is_strict)
        data, rows = Data(values, mapping), Rows(None, table.iloc[some])
        _, theory = checked_theory(
            given, data, rows, None if y is None else np.asarray(y)[some], labels, targets, values
        )
        for note in theory.notes:
            warn(note)
        return self.fit_values(values, y, theory, rules, None, targets, mapping, relations)

    def fit_values(
        self,
        values: Values,
        y: Any,
        theory: Theory,
        rules: RuleSet,
        store: Store | None,
        targets: Sequence[str],
        mapping: TableMapping,
        relations: Sequence[Relation],
    ) -> Self:
        """Rank any features, given their values and the rules and relations about them."""
        self._validate_params()
        if self.blend and y is None:
            raise InputError("The blend requires y to be passed, but the target y is None.")
        self.features_: list[Feature] = list(values)
        lexicon = Lexicon([store, rules.ontology])
        self.graph_ = feature_graph(
            self.features_, targets, relations, theory.rules, bind(rules.clauses, lexicon), lexicon, mapping
        )
        classes = encode_labels(y)[1] if self.blend else None
        gains = None if classes is None else np.array([evidence(column, classes) for column in values.values()])
        ranking = rank(self.graph_, self.features_, self.damping, gains)
        if not self.blend and not ranking["pagerank"].any():
            raise InputError(
                " ".join(["No relation or rule leads from the target to a feature.", *self.graph_.notes[:3]])
                + " Add one, as in (target, dependsOn, FEATURE); name the target with `target`; or use `blend=True`."
            )
        for note in self.graph_.notes:
            warn(note)
        self.support_ = np.isin(np.arange(len(self.features_)), ranking["position"][: self.k])
        self.ranking_ = ranking.drop(columns="position")
        return self

    def summary(self, beside: str = "", n_shown: int = 5) -> str:
        """Describe the best features, each with the first step of its reason."""
        kept = self.ranking_.head(self.k)
        lines = [f"Selected {len(kept):,} of {counted(len(self.ranking_), 'feature')}{beside}:"]
        texts = {feature.name: feature_text(feature) for feature in self.features_}
        for row in kept.head(n_shown).itertuples():
            route, *remarks = row.reason.split("; ")
            steps = route.split(" -> ")
            if len(steps) > 1:
                route = f"through {steps[1]}" if len(steps) > 2 else f"{steps[0]} depends on it"
            lines.append(f"  {texts[row.feature]} ({'; '.join([route, *remarks])})")
        return "\n".join([*lines, "  ..."] if len(kept) > n_shown else lines)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def transform(self, X: Any) -> Any:
        """Return the kept columns, in their own order. A DataFrame stays one."""
        if not isinstance(X, pd.DataFrame):
            return super().transform(X)
        return validate_data(self, X, reset=False, skip_check_array=True).loc[:, self._get_support_mask()]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.target_tags.required = self.blend
        return tags

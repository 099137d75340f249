"""`KnowledgeSampler`: oversampling that obeys the experts' rules."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from imblearn.base import BaseSampler
from imblearn.utils import check_sampling_strategy
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_consistent_length, validate_data

from semkb.errors import InputError, counted, did_you_mean, warn
from semkb.features.feature import Feature
from semkb.learners.labels import encode_labels, with_classes
from semkb.rules.compile.data import Data, mapping_for
from semkb.rules.compile.ranges import range_limits
from semkb.rules.conditions import ALWAYS, Condition, Rule, Values, all_of
from semkb.rules.for_learners import table_theory
from semkb.rules.reading import read_rules
from semkb.rules.theory import Theory
from semkb.rules.truth import Evaluator
from semkb.sampling.boxes import Unsatisfiable
from semkb.sampling.consistency import Consistency, consistent_rules, without_contradictions
from semkb.sampling.tables import labels_like, one_hot_conditions, with_virtual_rows
from semkb.sampling.virtual import NO_PARENT, RowMaker, Virtual, joined
from semkb.tables.categories import note_values_apart
from semkb.tables.cells import as_text

_STRATEGIES = {"auto", "minority", "not minority", "not majority", "all"}


@dataclass(eq=False, repr=False)
class KnowledgeSampler(BaseSampler):
    """Adds virtual rows to the rarer classes. It follows Vandewiele, section 5.2.

    The features that a class's rules cover are drawn to satisfy them. The others lie between the two real rows
    of the class that are nearest in the covered ones. The input is never changed.

    Parameters
    ----------
    rules : RuleSet, path or KnowledgeBase, optional
    sampling_strategy : "auto", float, dict or str
        "auto" fills every class up to the largest, also one that only rules give. A float is a share of the
        largest, a dict gives each label's total, and other names are imbalanced-learn's.
    on_conflict : {"rules", "either", "rows", "both"}
        What to set aside when rows of a class break a condition of its rules. "rules": the condition, if more
        than `tolerance` of the rows break it, and no row. "either": the same, and otherwise those rows.
        "rows": always the rows. "both": the condition and the rows.
    tolerance : float
    neighbours : bool
        With False, the class's rows play no part, and what the rules leave open is drawn from all rows.
    random_state : int, RandomState or None

    Attributes
    ----------
    virtual_ : DataFrame
        For each virtual row, under its position in the result: its `label`, its `rule`, and the positions in `X`
        of its `parent` and `other_parent`.
    set_aside_ : Consistency
        The `rules` and `rows` that were set aside, with the reasons.
    sample_indices_ : ndarray
        The positions in `X` of the real rows, which come first in the result.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"glucose": [80, 95, 100, 110, 180], "age": [22, 35, 24, 36, 50]})
    >>> X, y = KnowledgeSampler("diabetic :- glucose >= 140.").fit_resample(table, ["healthy"] * 4 + ["diabetic"])
    >>> len(X), bool((X["glucose"][5:] >= 140).all())
    (8, True)
    """

    _sampling_type = "bypass"
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "rules": "no_validation",
        "sampling_strategy": [Interval(Real, 0, 1, closed="right"), StrOptions(_STRATEGIES), Mapping, callable],
        "on_conflict": [StrOptions({"rules", "either", "rows", "both"})],
        "tolerance": [Interval(Real, 0, 1, closed="both")],
        "neighbours": ["boolean"],
        "random_state": ["random_state"],
    }

    rules: Any = None
    _: KW_ONLY
    sampling_strategy: Any = "auto"
    on_conflict: str = "rules"
    tolerance: float = 0.5
    neighbours: bool = True
    random_state: Any = 0

    def fit(self, X: Any, y: Any) -> Self:
        """Run `fit_resample`, and keep only the fitted attributes."""
        self.fit_resample(X, y)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Return the real rows and then the virtual ones, with their labels, in the kinds of container that came in."""
        if isinstance(X, pd.DataFrame):
            table = validate_data(self, X, skip_check_array=True)
        else:
            cells = np.array(X, dtype=object) if isinstance(X, list) else X
            cells = validate_data(self, cells, dtype=None, ensure_all_finite=False)
            table = pd.DataFrame(cells).infer_objects().add_prefix("x")
        seen, classes = encode_labels(y)
        note_values_apart(seen.tolist())
        check_consistent_length(table, classes)
        rules = read_rules([] if self.rules is None else self.rules)
        asked = self.sampling_strategy if isinstance(self.sampling_strategy, Mapping) else ()
        named = list(dict.fromkeys(map(as_text, [*seen, *asked])))
        values, theory = table_theory(rules, X, table, named, y)
        columns: Any = {feature: cells for feature, cells in values.items() if hasattr(feature, "column")}
        limits = range_limits(rules.ontology, Data(columns, mapping_for(X, rules.ontology, rules.mapping)))
        made, labels = self._fit_resample(values, seen[classes], theory, limits)
        for remark in (*theory.notes, *filter(None, [str(self.set_aside_)])):
            warn(remark)
        result = with_virtual_rows(table.iloc[self.sample_indices_], made)
        if not isinstance(X, pd.DataFrame):
            result = result.to_numpy(object).tolist() if isinstance(X, list) else result.to_numpy()
        return result, labels_like(y, labels)

    def resample_values(
        self, values: Values, y: np.ndarray, theory: Theory, limits: Sequence[Condition]
    ) -> tuple[Values, np.ndarray]:
        """Resample the values of any features, instead of a table."""
        made, labels = self._fit_resample(values, y, theory, limits)
        return {f: np.concatenate([column[self.sample_indices_], made[f]]) for f, column in values.items()}, labels

    def _fit_resample(
        self, values: Values, y: np.ndarray, theory: Theory, limits: Sequence[Condition]
    ) -> tuple[dict[Feature, np.ndarray], np.ndarray]:
        self._validate_params()
        random, evaluator = check_random_state(self.random_state), Evaluator(values, len(y))
        classes = with_classes(np.unique(y), theory.labels)
        labels, texts = list(map(as_text, classes)), np.array(list(map(as_text, y)), dtype=object)
        totals = self._totals(y, {label: int(np.sum(texts == label)) for label in labels})
        limits, self.set_aside_ = [*limits, *one_hot_conditions(values)], Consistency()
        parts = [Virtual({feature: column[:0] for feature, column in values.items()}, np.zeros((0, 2), dtype=int))]
        made_for: list[tuple[int, str]] = []
        for label in totals:
            own, rules = texts == label, [rule for rule in theory.rules if rule.head == label]
            rules = without_contradictions(rules, evaluator, self.set_aside_)
            if self.neighbours and own.any():
                rules = consistent_rules(rules, evaluator, own, self.on_conflict, self.tolerance, self.set_aside_)
            own[list(self.set_aside_.rows)] = False
            if not rules and not own.any():
                raise InputError(
                    f"The class {label} has no row and no rule left to make rows from. Try `on_conflict='rules'`."
                )
            maker = RowMaker(values, own, limits, self.neighbours or not rules, random)
            recipes = _recipes(rules)
            shares = np.array([np.sum(evaluator.fires(rule.body) & own) + 1 for rule in recipes])
            counts = random.multinomial(totals[label] - own.sum(), shares / shares.sum())
            for rule, n_rows in zip(recipes, counts, strict=True):
                try:
                    parts.append(maker.make(rule.body, max(n_rows, 1)))
                except Unsatisfiable as error:
                    raise InputError(
                        f"No row can be made from the rule {rule.name!r}, with what its class requires and the columns "
                        f"allow: {error}. Correct the rule, or disable it."
                    ) from None
                parts[-1] = joined(parts[-1:], n_rows)
                made_for += [(labels.index(label), rule.name)] * n_rows
        self.sample_indices_ = np.setdiff1d(np.arange(len(y)), list(self.set_aside_.rows))
        virtual, new = joined(parts), [position for position, _ in made_for]
        parents = pd.DataFrame(virtual.parents, columns=["parent", "other_parent"]).astype("Int64")
        self.virtual_ = pd.DataFrame({"label": classes[new], "rule": [name or None for _, name in made_for]})
        self.virtual_ = self.virtual_.join(parents.mask(parents == NO_PARENT))
        self.virtual_.index += len(self.sample_indices_)
        self.sampling_strategy_ = self.virtual_["label"].value_counts(sort=False).to_dict()
        real = pd.Index(labels).get_indexer(texts[self.sample_indices_])
        return virtual.values, classes[np.append(real, new).astype(int)]

    def _totals(self, y: np.ndarray, sizes: dict[str, int]) -> dict[str, int]:
        """Return the number of rows that each class should end with, for those that get more."""
        strategy = self.sampling_strategy(y) if callable(self.sampling_strategy) else self.sampling_strategy
        if isinstance(strategy, Mapping):
            totals = {as_text(label): int(total) for label, total in strategy.items()}
            for label in (label for label, total in totals.items() if total < sizes.get(label, 0)):
                raise InputError(
                    f"`sampling_strategy` asks for {totals[label]:,} rows of {label}, which has {sizes[label]:,}. "
                    "Give the total with the real rows: none is removed."
                )
        elif len(sizes) < 2:
            raise InputError(
                "There is only one class, so nothing to balance. For a class that has a rule but no row, "
                "give its size: `sampling_strategy={LABEL: ROWS}`."
            )
        elif isinstance(strategy, str) and strategy != "auto":
            more = check_sampling_strategy(strategy, y, "over-sampling")
            totals = {as_text(label): sizes[as_text(label)] + n for label, n in more.items()}
        else:
            totals = dict.fromkeys(sizes, round(max(sizes.values()) * (1 if strategy == "auto" else strategy)))
        for label in sorted(totals.keys() - sizes.keys()):
            raise InputError(
                f"`sampling_strategy` names {label!r}, which no row or rule has.{did_you_mean(label, sizes)}"
            )
        return {label: total for label, total in totals.items() if total > sizes[label]}

    def summary(self) -> str:
        """Describe what the last run made and set aside."""
        made = self.virtual_.groupby(["label", "rule"], sort=False, dropna=False).size()
        sources = ", ".join(
            f"{n:,} between real rows of {label}" if pd.isna(rule) else f"{n:,} from the rule {rule}"
            for (label, rule), n in made.items()
        )
        added = f"Added {counted(len(self.virtual_), 'virtual row')}{sources and ': ' + sources}."
        return "\n".join(filter(None, [added, str(self.set_aside_)])).replace("\n", "\n  ")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.sampler_tags.sample_indices = True
        tags.input_tags.sparse = False
        return tags


def _recipes(rules: list[Rule]) -> list[Rule]:
    """Return each sufficient rule joined with all necessary ones, or the necessary ones alone if none suffices."""
    required = [rule for rule in rules if rule.necessary]
    always = Rule("", ALWAYS, ", ".join(rule.name for rule in required))
    sufficient = [rule for rule in rules if not rule.necessary] or [always]
    return [Rule(rule.head, all_of([rule.body, *(each.body for each in required)]), rule.name) for rule in sufficient]

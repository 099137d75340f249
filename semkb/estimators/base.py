"""The steps of fitting and predicting that do not depend on whether the labels are classes."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import compress
from numbers import Integral
from os import PathLike
from time import perf_counter
from typing import Any, cast

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from semkb.arguments import Names, as_names
from semkb.codec import encode
from semkb.errors import InputError, warn
from semkb.estimators.examples import Examples, check_examples, check_target, warn_of_idle_graph, with_labels
from semkb.estimators.feature_set import FeatureSet, Naming, gather
from semkb.estimators.foreign import ForeignLearner, ForeignSelector
from semkb.estimators.graph_labels import one_iri_each
from semkb.estimators.groups import find_sameness
from semkb.estimators.linked import LinkParameters, fit_linking, linked, linked_owners
from semkb.features.columns import Column
from semkb.features.feature import Feature, compute, reads_graph
from semkb.features.mining.miner import FeatureMiner
from semkb.features.paths.combinations import near_misses
from semkb.features.patterns.on_rows import columns_read
from semkb.features.rows import Rows, read_rows
from semkb.graph.remote.endpoint import GraphParameter
from semkb.learners.base import Learner
from semkb.learners.model_file import plain_parameters, write_model
from semkb.learners.sameness import Sameness
from semkb.models.exporting.exportable import Exportable, Setting
from semkb.models.exporting.population import common_class
from semkb.models.fitted import Model, features_of
from semkb.rules.compile.data import Data, mapping_for
from semkb.rules.conditions import Values
from semkb.rules.for_learners import checked_theory
from semkb.rules.reading import read_rules, stored_rules
from semkb.rules.rule_set import RuleSet
from semkb.rules.theory import Theory
from semkb.store import Store
from semkb.tables.cells import as_text
from semkb.tables.reading import Reading


def rules_of(kb: Store | None, *choices: Any) -> RuleSet:
    """Read the first choice that is not None. By default take the store's rules, which need not be about the labels."""
    given = next((each for each in choices if each is not None), None)
    if given is None or given is True:
        return RuleSet(is_strict=False) if kb is None else stored_rules(kb, by_index=True)
    rules = read_rules([] if given is False else given)
    return replace(rules, is_strict=bool(len(rules) or rules.problems))


@dataclass(eq=False, repr=False)
class SemanticEstimator(Exportable, LinkParameters):
    """The steps from which a subclass builds its `fit`. `SemanticClassifier` documents the parameters."""

    kb = cast(Any, GraphParameter())  # without an annotation, so that the inherited parameter keeps its default
    learner: Any = "auto"
    _: KW_ONLY
    concept: str | None = None
    rules: Any = None
    learn_from_rules: bool = True
    mapping: Any = None
    inferred_labels: bool = False
    select: Any = None
    relations: Any = None
    queries: Any = None
    keep: Names = None
    max_depth: int = 3
    mining: dict[str, Any] | None = None
    random_state: Any = 0

    timings_: dict[str, float] = field(init=False)

    def _encode_labels(self, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """Check the labels. Return the distinct ones, sorted, and each row's position among them."""
        raise NotImplementedError

    @contextmanager
    def _timed(self, step: str) -> Iterator[None]:
        start = perf_counter()
        yield
        self.timings_[step] = perf_counter() - start

    def _link(self, X: Any, y: Any) -> Any:
        """Return `X` with IRIs in place of its names, if the model links any."""
        self.linking_, self.links_ = fit_linking(self, X, y), None
        if self.linking_:
            X, self.links_ = linked(self, self.linking_, X, required=True)
        return X

    def _read_examples(self, X: Any, y: Any, rules: RuleSet) -> Examples:
        """Read the rows and their labels, which come from `y` or from the target. Rules alone need no labels."""
        targets, entity = as_names(self.target), self.linking_.column if self.linking_ else self.entity
        self.mapping_ = mapping_for(X, self.kb, self.mapping, rules.mapping)
        if y is None and (targets or X is None or not len(rules)):
            X, y = with_labels(self.kb, X, targets, entity, self.inferred_labels)
        elif X is None:
            raise InputError("There are labels but no `X`. Pass the entities or the table that they belong to.")
        elif isinstance(y, pd.Series) and isinstance(y.name, str) and not targets:
            targets = [y.name]
        rows = replace(read_rows(self.kb, X, entity), is_linked=bool(self.linking_))
        if y is None:
            return Examples(rows, targets, None, None, np.zeros(0))
        check_target(self.kb, as_names(self.target), rows, y)
        distinct, codes = self._encode_labels(one_iri_each(self.kb, y))
        check_examples(rows, codes, bool(self._queries()))
        return Examples(rows, targets, distinct[codes], codes, distinct)

    def _find_features(self, examples: Examples) -> FeatureSet:
        """Gather the table's columns, the queries' answers and the mined features, without those that leak."""
        rows, labels, codes = examples.rows, examples.labels, examples.codes
        miner = self._new_miner() if rows.entities is not None and len(examples.distinct) > 1 else None
        naming = Naming(examples.targets, as_names(self.exclude), as_names(self.keep))
        found = gather(self.kb, rows, labels, codes, naming, self._queries(), miner, self.language, self.mapping_)
        self.mining_summary_ = miner.summary_ if miner else None
        return found

    def _find_sameness(self, rows: Rows, found: FeatureSet) -> Sameness:
        owners = rows.names if self.links_ is None else linked_owners(self.links_)
        return find_sameness(self.kb, rows, owners, found)

    def _add_rules(self, rules: RuleSet, found: FeatureSet, examples: Examples) -> Values:
        """Compile the rules against what is not hidden. Return the values found, with those that the rules need."""
        data, heads = self._rule_data(found.values, found, examples), [as_text(label) for label in examples.distinct]
        values, self.theory_ = checked_theory(
            rules, data, examples.rows, examples.labels, heads, examples.targets, found.values
        )
        for note in self.theory_.notes:
            warn(note)
        if not self.theory_.rules and not self.mapping_.columns and self.select is None:
            warn_of_idle_graph(self.kb, examples.rows)
        return values

    def _rule_data(self, values: Values, found: FeatureSet, examples: Examples) -> Data:
        columns = {feature: cells for feature, cells in values.items() if isinstance(feature, Column)}
        return Data(columns, self.mapping_, self.kb, examples.rows.entities, found.hidden, found.dropped, self.language)

    def _select(self, values: Values, rules: RuleSet, examples: Examples) -> set[Feature]:
        """Return the features that the selector keeps, or all of them if there is no selector."""
        self.selector_: Any = None
        if self.select is None or examples.labels is None or not values:
            return set(values)
        with self._timed("selection"):
            self.selector_ = self._fit_selector(values, examples.labels, rules, examples.targets)
        return set(compress(values, self.selector_.support_))

    def _fit_selector(self, values: Values, y: np.ndarray, rules: RuleSet, targets: list[str]) -> Any:
        from semkb.selection.relations import stored_relations
        from semkb.selection.selector import FeatureRankSelector, read_relations

        if isinstance(self.select, Integral) and not isinstance(self.select, bool):
            selector = FeatureRankSelector(k=int(self.select), blend=True)
        elif isinstance(self.select, FeatureRankSelector):
            selector = clone(self.select)
        elif hasattr(self.select, "get_support"):
            return ForeignSelector(self.select, values, y)
        else:
            raise InputError(f"`select` is a number of features or a selector, not {self.select!r}.")
        given = [read_relations(each) for each in (self.relations, selector.relations)]
        relations = [*(() if self.kb is None else stored_relations(self.kb)), *(r for each, _ in given for r in each)]
        rules, targets = sum((each for _, each in given), rules), [*targets, *as_names(selector.target)]
        return selector.fit_values(values, y, self.theory_, rules, self.kb, targets, self.mapping_, relations)

    def _with_rule_features(self, values: Values, selected: set[Feature]) -> Values:
        """Return the values of the selected features and of those that the rules read."""
        needed = {each for feature in self.theory_.features for each in (feature, *near_misses(feature))}
        needed |= {each.column for feature in needed for each in getattr(feature, "cells", ())}
        return {feature: column for feature, column in values.items() if feature in selected or feature in needed}

    def _learn(
        self, learner: Any, values: Values, y: Any, without_rules: set[Feature], n_virtual: int, groups: np.ndarray
    ) -> None:
        """Fit the learner. If it must not learn from rules, it gets only the features `without_rules`."""
        if not self.learn_from_rules:
            values, self.theory_ = {f: column for f, column in values.items() if f in without_rules}, Theory()
        with self._timed("learning"):
            self.learner_: Learner | ForeignLearner = learner.fit_values(values, y, self.theory_, n_virtual, groups)

    def _record_inputs(self, found: FeatureSet, rows: Rows) -> None:
        """Keep what prediction and exports need to know about the training input."""
        self.n_features_in_ = rows.width or 1
        self.entity_column_ = rows.entity_column
        self.entity_class_ = common_class(self.kb, rows.entities, found.hidden)
        self.hidden_terms_ = found.hidden
        self.hidden_ = dict(found.hidden.reasons) | found.dropped

    def _save(self, path: str | PathLike[str], attributes: Iterable[str]) -> None:
        check_is_fitted(self)
        if not isinstance(self.learner_, Learner):
            raise InputError(
                f"A {type(self.learner).__name__} cannot be saved without pickle. Use one of semkb's learners, "
                "or pickle the model yourself if you trust those who will load it."
            )
        state, own = self.learner_.to_state(), self.get_params(deep=False)
        parameters = own | {"learner": state["name"]} | self.learner_.get_params(deep=False)
        # What the rules, the mapping and the links said is in the fitted model.
        kept = own.keys() - {"kb", "links", "rules", "mapping", "relations", "select", "sampler"}
        semantic = {
            "parameters": plain_parameters({name: value for name, value in parameters.items() if name in kept}),
            "hidden": encode(tuple(self.hidden_.items())),
            **{name.rstrip("_"): encode(getattr(self, name)) for name in attributes},
        }
        write_model(path, {"learner": state, "semantic": semantic})

    @property
    def model_(self) -> Model:
        return self.learner_.model_  # type: ignore[union-attr]

    @property
    def n_tests_(self) -> int:
        return self.learner_.n_tests_  # type: ignore[union-attr]

    @property
    def features_(self) -> list[Feature]:
        return self.learner_.features if isinstance(self.learner_, ForeignLearner) else features_of(self.model_)

    @property
    def readings_(self) -> dict[str, Reading]:
        """How the training file's columns were read, for `read_table(like=)`."""
        columns, linking = columns_read([*self.features_, *self.theory_.features]), self.linking_
        evidence = dict.fromkeys([*linking.others, *dict(linking.keys)] if linking else [], Reading())
        return evidence | {each.column: each.reading for each in columns}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "learner_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.input_tags.one_d_array = self.kb is not None
        return tags

    def _setting(self) -> Setting:
        return Setting(self.kb, self.hidden_terms_, self.entity_class_)

    def feature_values(self, X: Any, features: Sequence[Feature]) -> tuple[Values, int]:
        """Return the values of fitted features for these entities or rows, and the number of rows."""
        rows = self.rows_for(X, reads_graph(features))
        return compute(self.kb, rows, features, self.hidden_terms_), len(rows.table)

    def rows_for(self, X: Any, in_graph: bool) -> Rows:
        """Read `X` as the fitted model does. With `in_graph`, a table's entities are found or linked."""
        is_table = getattr(X, "ndim", 1) == 2
        entity = self.entity_column_ if self.entity_column_ in getattr(X, "columns", ()) else self.entity
        if self.linking_ and in_graph and self.kb is not None:
            X, entity = linked(self, self.linking_, X)[0], self.linking_.column
        rows = read_rows(self.kb if in_graph or not is_table else None, X, entity if in_graph else None)
        rows = replace(rows, is_linked=bool(self.linking_))
        # An array's columns are known only by their position.
        expected = getattr(self, "n_features_in_", rows.width)
        if not isinstance(X, pd.DataFrame) and rows.table.shape[1] and rows.width != expected:
            raise InputError(
                f"X has {rows.width} features, but {type(self).__name__} is expecting {expected} features as input."
            )
        return rows

    def _new_miner(self) -> FeatureMiner | None:
        if self.kb is None or self.max_depth == 0:
            return None
        if leak_rules := {"target", "exclude", "keep"} & set(self.mining or ()):
            raise InputError(f"Give {min(leak_rules)!r} to {type(self).__name__} itself, not in `mining`.")
        miner = FeatureMiner(self.kb, max_depth=self.max_depth, language=self.language, random_state=self.random_state)
        return miner.set_params(**{"concept": self.concept} | (self.mining or {}))

    def _queries(self) -> list[Any]:
        return [self.queries] if isinstance(self.queries, str | PathLike) else list(self.queries or ())

"""Brings the experts' rules, and the features that they need, into training."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from semkb.errors import warn
from semkb.estimators.feature_set import FeatureSet
from semkb.features.columns import Column
from semkb.features.rows import Rows
from semkb.rules.compile.data import Data
from semkb.rules.for_learners import checked_theory
from semkb.rules.reading import read_rules, stored_rules
from semkb.rules.rule_set import RuleSet
from semkb.rules.theory import Theory
from semkb.store import Store


def rules_of(kb: Store | None, given: Any) -> RuleSet:
    """The rules given, or by default the store's, of which any may have no bearing on the labels."""
    if given is None or given is True:
        return RuleSet(is_strict=False) if kb is None else stored_rules(kb, by_index=True)
    rules = read_rules([] if given is False else given)
    return replace(rules, is_strict=bool(len(rules) or rules.problems))


def add_rules(
    found: FeatureSet, rules: RuleSet, data: Data, rows: Rows, y: Any, labels: Sequence[str], targets: Sequence[str]
) -> Theory:
    """Compiles the rules against what is not hidden, and adds their features to those `found`."""
    columns = {feature: values for feature, values in found.values.items() if isinstance(feature, Column)}
    data = replace(data, columns=columns)
    found.values, theory = checked_theory(rules, data, rows, y, labels, targets, found.values)
    for note in theory.notes:
        warn(note)
    return theory

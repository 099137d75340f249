"""Brings the experts' rules, and the features that they need, into training."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from semkb.errors import SemkbWarning
from semkb.features.columns import Column
from semkb.features.compute import compute
from semkb.features.near_misses import near_misses
from semkb.features.rows import Rows
from semkb.knowledge.data import Data
from semkb.knowledge.for_learners import theory_for, without_refuted
from semkb.knowledge.reading import read_rules, stored_rules
from semkb.knowledge.rule_set import RuleSet
from semkb.rules.theory import Theory
from semkb.store import Store
from semkb.workflow.feature_set import FeatureSet


def rules_of(kb: Store | None, given: Any) -> RuleSet:
    """The rules given, or by default the store's, of which any may have no bearing on the labels."""
    if given is None or given is True:
        return RuleSet(is_strict=False) if kb is None else stored_rules(kb)
    rules = read_rules([] if given is False else given)
    return replace(rules, is_strict=bool(len(rules) or rules.problems))


def add_rules(
    found: FeatureSet, rules: RuleSet, data: Data, rows: Rows, y: Any, labels: Sequence[str], targets: Sequence[str]
) -> Theory:
    """Compiles the rules against what is not hidden, and adds their features to those `found`."""
    columns = {feature: values for feature, values in found.values.items() if isinstance(feature, Column)}
    theory = theory_for(rules, replace(data, columns=columns), labels, targets, rules.is_strict)
    needed = [*theory.features, *(each for feature in theory.features for each in near_misses(feature))]
    new = [feature for feature in dict.fromkeys(needed) if feature not in found.values]
    found.values |= compute(data.store, rows, new, found.hidden, warn=False)
    checked = without_refuted(theory, found.values, y, labels)
    for note in checked.notes if theory.rules else ():
        warnings.warn(note, SemkbWarning, stacklevel=3)
    return checked

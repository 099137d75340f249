"""Compiles rules against a bare table, as the learners and samplers take it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from semkb.features.columns import read_columns
from semkb.features.compute import compute
from semkb.features.feature import Feature
from semkb.features.rows import Rows
from semkb.knowledge.data import Data, mapping_for
from semkb.knowledge.for_learners import theory_for, without_refuted
from semkb.knowledge.reading import RulesLike, read_rules
from semkb.rules.theory import Theory


def table_theory(
    given: RulesLike, X: Any, table: pd.DataFrame, labels: Sequence[str], y: Any
) -> tuple[dict[Feature, np.ndarray], Theory]:
    """The values of the table's features and of those that the rules compute from them, and the theory."""
    rules = read_rules(given)
    mapping = mapping_for(X, rules.ontology, rules.mapping)
    target = getattr(y, "name", None)
    data, targets = Data(read_columns(table, mapping), mapping), [target] if isinstance(target, str) else []
    theory = theory_for(rules, data, labels, targets, strict=bool(len(rules)))
    values = dict[Feature, np.ndarray](data.columns.items())
    others = [feature for feature in theory.features if feature not in values]
    values |= compute(None, Rows(None, table), others, data.hidden)
    return values, without_refuted(theory, values, y, labels)

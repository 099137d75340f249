"""Compiles rules against a bare table, as the learners and samplers take it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from semkb.features.columns import read_columns
from semkb.features.feature import Feature
from semkb.features.rows import Rows
from semkb.rules.compile.data import Data, mapping_for, target_names
from semkb.rules.for_learners import checked_theory
from semkb.rules.reading import RulesLike, read_rules
from semkb.rules.theory import Theory


def table_theory(
    given: RulesLike, X: Any, table: pd.DataFrame, labels: Sequence[str], y: Any
) -> tuple[dict[Feature, np.ndarray], Theory]:
    """Return the values of the table's columns and of the features that the rules derive from them, and the theory."""
    rules = read_rules(given)
    mapping = mapping_for(X, rules.ontology, rules.mapping)
    columns: Any = read_columns(table, mapping)
    rules, targets = replace(rules, is_strict=bool(len(rules))), target_names(None, y)
    return checked_theory(rules, Data(columns, mapping), Rows(None, table), y, labels, targets, columns)

"""Evaluates conditions on many rows at once. Truth has three values, as in Kleene's logic."""

import numpy as np
import pandas as pd

from semkb.features.feature import OPERATORS, Feature
from semkb.rules import conditions
from semkb.rules.conditions import Among, Compare, Condition, Holds, Missing, Not, RuleFeature, Unknown, Values, needed

FALSE, UNKNOWN, TRUE = np.int8(0), np.int8(1), np.int8(2)


class Evaluator:
    """Evaluates conditions on the rows in `values`. It caches the truth of heads, which many rules share."""

    def __init__(self, values: Values, n_rows: int) -> None:
        self._values, self.n_rows = values, n_rows
        self._heads: dict[Holds, np.ndarray] = {}
        self._derived: dict[Feature, np.ndarray] = {}
        self._codes: dict[Feature, tuple[np.ndarray, dict[str, int]]] = {}

    def values(self, feature: Feature) -> np.ndarray:
        if not isinstance(feature, RuleFeature) or feature in self._values:
            return self._values[feature]
        if feature not in self._derived:
            is_exact = feature.kind == "boolean"
            found = np.array([0, np.nan, 1])[self.truth(feature.body)] if is_exact else self.match(feature.body)
            self._derived[feature] = found
        return self._derived[feature]

    def truth(self, condition: Condition) -> np.ndarray:
        """Return `FALSE`, `UNKNOWN` or `TRUE` for each row."""
        match condition:
            case Compare(feature, symbol, value):
                column = self.values(feature)
                return np.where(pd.isna(column), UNKNOWN, OPERATORS[symbol](column, value) * TRUE)
            case Among(feature, values, others):
                codes, names = self._categories(feature)
                verdicts = np.full(len(names) + 1, FALSE if others is None else UNKNOWN)
                verdicts[[names[name] for name in others or () if name in names]] = FALSE
                verdicts[[names[name] for name in values if name in names]] = TRUE
                verdicts[-1] = UNKNOWN
                return verdicts[codes]
            case Missing(feature):
                return pd.isna(self.values(feature)) * TRUE
            case Unknown():
                return np.full(self.n_rows, UNKNOWN)
            case Holds(_, body):
                if condition not in self._heads:
                    self._heads[condition] = self.truth(body)
                return self._heads[condition]
            case Not(part):
                return TRUE - self.truth(part)
        surely, possibly = np.zeros((2, self.n_rows), dtype=np.int32)
        for part in condition.parts:
            result = self.truth(part)
            surely += result == TRUE
            possibly += result != FALSE
        return (surely >= needed(condition)).astype(np.int8) + (possibly >= needed(condition))

    def fires(self, condition: Condition) -> np.ndarray:
        if type(condition) is Compare and condition.operator != "!=" and not isinstance(condition.value, str):
            # NaN fails these comparisons by itself.
            return OPERATORS[condition.operator](self.values(condition.feature), condition.value)
        return self.truth(condition) == TRUE

    def match(self, condition: Condition) -> np.ndarray:
        """Return the share of the parts that are true, in the best alternative."""
        best = np.zeros(self.n_rows)
        for parts in conditions.alternatives(condition):
            held = np.zeros(self.n_rows, dtype=np.int32)
            for part in parts:
                held += self.fires(part)
            np.maximum(best, held / len(parts) if parts else 1, out=best)
        return best

    def _categories(self, feature: Feature) -> tuple[np.ndarray, dict[str, int]]:
        if feature not in self._codes:
            codes, names = pd.factorize(self._values[feature])
            self._codes[feature] = codes, {name: code for code, name in enumerate(names.tolist())}
        return self._codes[feature]

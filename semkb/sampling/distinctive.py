"""Finds the features in which a class's rows, however few, stand out from the others."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import bdtrc, ndtr

from semkb.features.feature import Feature
from semkb.rules.conditions import Condition, Values, features_in
from semkb.sampling.domains import is_discrete

_BY_CHANCE = 0.05


def distinctive_features(values: Values, own: np.ndarray, limits: Sequence[Condition]) -> set[Feature]:
    """Return the features in which the rows `own` differ beyond chance, with those that a limit ties to them."""
    found = {f for f, column in values.items() if _chance(f, column, own) * len(values) < _BY_CHANCE}
    tied = [features_in([limit]) for limit in limits]
    return found.union(*(features for features in tied if found.intersection(features)))


def _chance(feature: Feature, column: np.ndarray, own: np.ndarray) -> float:
    if is_discrete(feature, column):
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        everywhere = np.bincount(codes)
        counts = np.bincount(codes[own], minlength=len(everywhere))
        return float(bdtrc(counts - 1, own.sum(), everywhere / len(column)).min() * len(everywhere))
    ranks = pd.Series(column).rank(pct=True).fillna(0.5).to_numpy()
    return float(2 * ndtr(-abs(ranks[own].mean() - ranks.mean()) * np.sqrt(own.sum()) / (ranks.std() or 1)))

"""Turns any target into classes to score candidates against, and draws the growing sample."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from semkb.errors import InputError
from semkb.features.paths.aggregates import Measures
from semkb.features.paths.frontier import Counts
from semkb.graph.sparse import binary
from semkb.tables.categories import spelt_alike
from semkb.tables.cells import as_text

_QUANTILES = 4
_MOST_NUMBERED_CLASSES = 20
_MOST_CLUSTERS = 8
_DIMENSIONS = 8


def target_classes(y: Any, n_rows: int) -> np.ndarray:
    """Return a class number for each row. Numbers with many values are cut at their quartiles."""
    labels = np.asarray(y)
    if labels.size != n_rows:
        raise InputError(f"There are {n_rows:,} entities but {labels.size:,} labels. Give one label per entity.")
    labels = pd.Series(labels.ravel()).infer_objects()
    if labels.isna().any():
        raise InputError(f"Row {labels.isna().argmax() + 1} has no label. Leave unlabelled rows out of `fit`.")
    if labels.dtype.kind in "iuf" and labels.nunique() > min(_MOST_NUMBERED_CLASSES, max(n_rows / 2, _QUANTILES)):
        return np.searchsorted(labels.quantile(np.arange(1, _QUANTILES) / _QUANTILES), labels)
    return pd.factorize(spelt_alike([as_text(label) for label in labels]), sort=True)[0]


def sample_order(classes: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    """Return the rows in a random order that takes the classes in turn, so that every sample holds the rare ones."""
    shuffled = random.permutation(len(classes))
    turn = pd.Series(classes[shuffled]).groupby(classes[shuffled]).cumcount()
    return shuffled[np.argsort(turn.to_numpy(), kind="stable")]


class Clusters:
    """Stands in for a missing target: the clusters that the candidates seen so far form."""

    def __init__(self, n_entities: int, min_support: int, seed: int) -> None:
        self._similarity = np.zeros((n_entities, n_entities))
        self._min_support, self._seed = min_support, seed
        self.classes = np.zeros(n_entities, dtype=int)
        self.quality = -1.0

    def improve(self, candidates: Iterable[Counts | Measures]) -> bool:
        """Cluster again with one more level of candidates, and adopt the result if its silhouette is higher."""
        from sklearn.cluster import KMeans
        from sklearn.metrics import silhouette_score

        level = sum((self._products(block.values) for block in candidates), np.zeros_like(self._similarity))
        level += level.mean() - level.mean(axis=0) - level.mean(axis=1, keepdims=True)
        if np.trace(level) < 1e-9:
            return False
        # Each level weighs the same, however many candidates it has.
        self._similarity += level / np.trace(level)
        sizes, axes = np.linalg.eigh(np.round(self._similarity, 12))
        points = np.round(axes[:, -_DIMENSIONS:] * np.sqrt(np.maximum(sizes[-_DIMENSIONS:], 0)), 6)
        most = min(_MOST_CLUSTERS, len(np.unique(points, axis=0)), len(points) - 1)
        before = self.quality
        for count in range(2, most + 1):
            classes = KMeans(count, n_init=3, random_state=self._seed).fit_predict(points)
            quality = float(silhouette_score(points, classes))
            if quality > self.quality + 1e-6:
                self.classes, self.quality = classes, quality
        return self.quality > before

    def _products(self, values: csr_array | np.ndarray) -> np.ndarray:
        """Return how many candidates each two entities have in common; for a number, being above its median."""
        if isinstance(values, np.ndarray):
            values = csr_array(values > pd.DataFrame(values).median().to_numpy())
        present = binary(values)
        present = present[:, present.sum(axis=0) >= self._min_support]
        return (present @ present.T).toarray()

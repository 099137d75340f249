"""Splits rows into folds, both for scoring a model and for choosing its size."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.utils import check_random_state


def stratified_folds(
    classes: np.ndarray, groups: np.ndarray | None, n_folds: int, random_state: Any, max_groups: int | None = None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the training rows and the test rows of each fold. Rows that share a group stay in one fold.

    `classes` holds class numbers, and a class may have a single row. Without `groups`, each row is its own group.
    Beyond `max_groups`, a random sample of the groups is used. With few groups there are fewer folds than asked.
    """
    groups = np.arange(len(classes)) if groups is None else groups
    _, first_rows, group_of_row, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    order = check_random_state(random_state).permutation(len(sizes))[:max_groups]
    order = order[np.lexsort((classes[first_rows[order]], -sizes[order]))]
    fold_of_group = np.full(len(sizes), -1)
    fold_of_group[order] = _assign_folds(classes[first_rows[order]], sizes[order], n_folds)
    folds = fold_of_group[group_of_row]
    for fold in range(folds.max() + 1):
        yield np.flatnonzero((folds != fold) & (folds >= 0)), np.flatnonzero(folds == fold)


def _assign_folds(classes: np.ndarray, sizes: np.ndarray, n_folds: int) -> np.ndarray:
    """Give each group in turn to the fold with the fewest rows of its class, and on a tie to the smallest fold."""
    if sizes.max() == 1:  # single rows come sorted by class, so the loop would deal them round
        return np.arange(len(sizes)) % n_folds
    counts, n_rows, folds = np.zeros((classes.max() + 1, n_folds)), sizes.sum(), []
    for label, size in zip(classes.tolist(), sizes.tolist(), strict=True):
        folds.append(np.argmin(counts[label] * n_rows + counts.sum(axis=0)))
        counts[label, folds[-1]] += size
    return np.array(folds)

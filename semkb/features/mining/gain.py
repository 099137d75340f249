"""How much a candidate feature tells about the target: the information gain of its best split."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import xlogy

from semkb.graph.sparse import rows_of

_CUTS = 15
# Counts are told apart exactly while they are small, and by ratio after that.
_COUNT_EDGES = np.unique(np.round(1.25 ** np.arange(64)))


class Gain:
    """Scores candidates against the classes of a sample. A gain is in nats, summed over the entities."""

    def __init__(self, classes: np.ndarray) -> None:
        self.classes = np.unique(classes, return_inverse=True)[1]
        self.totals = np.bincount(self.classes)
        sizes = np.arange(len(classes) + 1)
        self._x_log_x = xlogy(sizes, sizes)
        self.entropy = float(self._spread(self.totals))

    def of_counts(self, counts: csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return for each column the gain of "any", that of the best "at least k" above 1, and the number of k."""
        n_columns, n_classes = counts.shape[1], len(self.totals)
        classes = self.classes[rows_of(counts)]
        present = np.bincount(counts.indices * n_classes + classes, minlength=n_columns * n_classes)
        exists = self._of_split(present.reshape(n_columns, n_classes), self.totals)

        several = np.flatnonzero(counts.data > 1)
        bins = np.searchsorted(_COUNT_EDGES, counts.data[several], side="right")
        # A row for each (column, bin) in use, from the highest bin down, so that running sums give "at least".
        keys, rows = np.unique(counts.indices[several] * 64 + 63 - bins, return_inverse=True)
        histogram = np.bincount(rows * n_classes + classes[several], minlength=len(keys) * n_classes)
        running = np.cumsum(np.vstack([np.zeros(n_classes, dtype=int), histogram.reshape(-1, n_classes)]), axis=0)
        columns = keys // 64
        at_least = running[1:] - running[np.searchsorted(columns, columns)]
        best = np.zeros(n_columns)
        np.maximum.at(best, columns, self._of_split(at_least, self.totals))
        return exists, best, np.bincount(columns, minlength=n_columns)

    def of_measures(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return for each column the gain of the best threshold among the known values, and how many were tried."""
        n_columns, n_classes = values.shape[1], len(self.totals)
        known = ~np.isnan(values)
        ranks = (np.arange(1, _CUTS + 1)[:, None] * (known.sum(axis=0) - 1)) // (_CUTS + 1)
        cuts = np.take_along_axis(np.sort(values, axis=0), np.maximum(ranks, 0), axis=0)
        bins = np.zeros(values.shape, dtype=np.int8)
        for cut in cuts:
            bins += values > cut
        cells = (np.arange(n_columns) * (_CUTS + 1) + bins) * n_classes + self.classes[:, None]
        histogram = np.bincount(cells[known], minlength=n_columns * (_CUTS + 1) * n_classes)
        histogram = histogram.reshape(n_columns, _CUTS + 1, n_classes)
        below = np.cumsum(histogram, axis=1)
        return self._of_split(below, below[:, -1:]).max(axis=1), histogram.any(axis=2).sum(axis=1) - 1

    def _of_split(self, inside: np.ndarray, totals: np.ndarray) -> np.ndarray:
        gain = self._spread(totals) - self._spread(inside) - self._spread(totals - inside)
        return np.round(gain, 8)

    def _spread(self, counts: np.ndarray) -> np.ndarray:
        return self._x_log_x[counts.sum(axis=-1)] - self._x_log_x[counts].sum(axis=-1)

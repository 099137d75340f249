"""Array idioms that the graph traversal is made of."""

import numpy as np
from scipy.sparse import csr_array


class OverBudget(Exception):
    """A step would produce more pairs than the memory budget allows."""


def ranges(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return `arange(start, start + size)` for each start and size, joined."""
    ends = np.cumsum(sizes)
    return np.repeat(starts - ends + sizes, sizes) + np.arange(ends[-1] if len(ends) else 0)


def distinct(numbers: np.ndarray) -> np.ndarray:
    """Return the distinct numbers in order. `np.unique` hashes them, which takes many times as long."""
    ordered = np.sort(numbers)
    return ordered[np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)]]


def compact(keys: np.ndarray, bound: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct keys in order, and each key's position among them. Keys lie in `range(bound)`."""
    if bound > 20 * len(keys):
        return np.unique(keys, return_inverse=True)
    seen = np.zeros(bound, dtype=bool)
    seen[keys] = True
    used = np.flatnonzero(seen)
    position = np.empty(bound, dtype=np.int32)
    position[used] = np.arange(len(used))
    return used, position[keys]


def relation(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> csr_array:
    """Return a 0/1 matrix from distinct (row, column) pairs whose rows are in order."""
    starts = np.zeros(shape[0] + 1, dtype=np.int32)
    np.cumsum(np.bincount(rows, minlength=shape[0]), out=starts[1:])
    ones = np.ones(len(rows), dtype=np.int32)
    return csr_array((ones, columns.astype(np.int32, copy=False), starts), shape=shape)


def rows_of(matrix: csr_array) -> np.ndarray:
    """Return the row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def binary(matrix: csr_array) -> csr_array:
    return csr_array((np.ones(matrix.nnz, dtype=np.int32), matrix.indices, matrix.indptr), shape=matrix.shape)


def product_size(left: csr_array, right: csr_array) -> int:
    """Return an upper bound on the entries of `left @ right`, and the work that it takes."""
    return int(np.diff(right.indptr)[left.indices].sum(dtype=np.int64))


def compose(left: csr_array, right: csr_array, limit: float = np.inf) -> csr_array:
    """Return the 0/1 matrix of the pairs that `left` and then `right` join."""
    if limit < np.inf and product_size(left, right) > limit:
        raise OverBudget
    return binary(left @ right)


def reduce_rows(operation: np.ufunc, matrix: csr_array, values: np.ndarray) -> np.ndarray:
    """Reduce, for each row, the values of the columns that it holds. An empty row gives NaN."""
    result = np.full(matrix.shape[0], np.nan)
    filled = np.flatnonzero(np.diff(matrix.indptr))
    result[filled] = operation.reduceat(values[matrix.indices], matrix.indptr[filled])
    return result


def scrambled(numbers: np.ndarray) -> np.ndarray:
    """Return well-mixed 64-bit values, for fingerprints that do not depend on the order of summing."""
    mixed = (numbers.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return (mixed ^ (mixed >> np.uint64(31))).view(np.int64)

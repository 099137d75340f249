"""Groups the rows that are the same thing. They must stay in one fold, or one would give another's label away."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from semkb.errors import counted
from semkb.rules.conditions import Values

# With fewer distinct rows than this for each fold, repeats are normal and no sign of a copy.
_DISTINCT_PER_FOLD = 10
# Nor are they if the pairs of equal rows are at most so many times those that independent columns would give.
_AS_BY_CHANCE = 1.2
# Whatever their cause, repeats stay together if that leaves this share of the groups, since it then costs nothing.
_MOST_GROUPS = 0.9


class Key(NamedTuple):
    """Pairs of a row and a numbered value. Rows that share a value are the same thing."""

    rows: np.ndarray
    codes: np.ndarray

    @classmethod
    def of(cls, cells: Any, rows: np.ndarray | None = None) -> Key:
        """Make the key from a cell for each row, or for each of `rows`. An empty cell joins nothing."""
        codes = pd.factorize(cells if isinstance(cells, np.ndarray) else np.array(list(cells), dtype=object))[0]
        rows = np.arange(len(codes)) if rows is None else rows
        return cls(rows[codes >= 0], codes[codes >= 0])


class Grouping(NamedTuple):
    """A group number for each row, and a note on how rows were grouped; "" if no two are alike."""

    numbers: np.ndarray
    note: str


@dataclass(frozen=True)
class Sameness:
    """What makes rows the same. Each key is listed under words for its rows, such as "rows of one entity"."""

    n_rows: int
    keys: Mapping[str, Key] = field(default_factory=dict)
    repeats: np.ndarray | None = None
    """If some rows are equal, a number for each row that its repeats share."""
    repeats_by_chance: bool = False
    doubtful: Mapping[str, Key] = field(default_factory=dict)
    """The columns, by name, that the model sees but that may say whose row each is."""

    @classmethod
    def of(cls, n_rows: int, keys: Mapping[str, Key], values: Values) -> Sameness:
        """Return the keys that some rows share, and the rows that are equal in all `values`."""
        shared = {words: key for words, key in keys.items() if np.bincount(key.codes, minlength=1).max() > 1}
        if (repeats := _repeats(values, n_rows)) is None:
            return cls(n_rows, shared)
        by_chance = np.prod([_share_of_equal_pairs(_codes(column)) for column in values.values()])
        return cls(n_rows, shared, repeats, bool(_share_of_equal_pairs(repeats) <= _AS_BY_CHANCE * by_chance))

    def grouping(self, n_folds: int, given: np.ndarray | None = None) -> Grouping:
        """Group the rows for so many folds. `given` has a further group for each row."""
        keys, split = dict(self.keys), ""
        if given is not None:
            keys["rows of one of your groups"] = Key.of(given)
        numbers = self._joined(list(keys.values()))
        if self.repeats is not None:
            with_repeats, n_distinct = self._joined([Key.of(numbers), Key.of(self.repeats)]), self.repeats.max() + 1
            n_before, n_after = numbers.max() + 1, with_repeats.max() + 1
            are_few = n_after >= max(_MOST_GROUPS * n_before, n_folds)
            if n_after == n_before:
                pass  # the keys hold all repeats together already
            elif not are_few and (self.repeats_by_chance or n_distinct < _DISTINCT_PER_FOLD * n_folds):
                split = (
                    f"The table has only {counted(n_distinct, 'distinct row')} among {self.n_rows:,}, so repeated rows "
                    "are taken as separate cases and split across folds. If they are copies, the score is too high: "
                    "remove them."
                )
            else:
                numbers, keys["repeated rows"] = with_repeats, Key.of(self.repeats)
        sizes = f"{self.n_rows:,} examples in {counted(numbers.max() + 1, 'group')}"
        kept = f"Kept in one fold: {'; '.join(keys)} ({sizes})." if keys else ""
        hints = [
            f"Rows with the same {name} are split across folds. If they are about one thing, the score is too high: "
            "name that column as `entity` (--entity) or `groups` (--groups)."
            for name, key in self.doubtful.items()
            if (pd.Series(numbers[key.rows]).groupby(key.codes).nunique() > 1).any()
        ]
        return Grouping(numbers, "\n".join(filter(None, [kept, split, *hints])))

    def _joined(self, keys: list[Key]) -> np.ndarray:
        """Number the groups of rows that any chain of shared values joins, in the order of their first rows."""
        if not keys:
            return np.arange(self.n_rows)
        starts = np.cumsum([self.n_rows, *(key.codes.max(initial=0) + 1 for key in keys)])
        rows = np.concatenate([key.rows for key in keys])
        nodes = np.concatenate([key.codes + start for key, start in zip(keys, starts, strict=False)])
        links = coo_array((np.ones(len(rows)), (rows, nodes)), shape=(starts[-1], starts[-1]))
        return pd.factorize(connected_components(links, directed=False)[1][: self.n_rows])[0]


def _repeats(values: Values, n_rows: int) -> np.ndarray | None:
    """Return a number for each row that its repeats share, or None if no row is repeated."""
    rows, kinds = np.arange(n_rows), np.zeros(n_rows, dtype=np.int64)
    for column in values.values():
        kinds = _codes(kinds * n_rows + _codes(column[rows]))
        has_twin = np.bincount(kinds)[kinds] > 1
        rows, kinds = rows[has_twin], kinds[has_twin]
        if not len(rows):
            return None
    numbers = np.arange(n_rows)
    numbers[rows] = n_rows + kinds
    return _codes(numbers) if values else None


def _codes(column: np.ndarray) -> np.ndarray:
    return pd.factorize(column, use_na_sentinel=False)[0]


def _share_of_equal_pairs(codes: np.ndarray) -> float:
    sizes = np.bincount(codes).astype(float)
    return float(sizes @ (sizes - 1)) / (len(codes) * (len(codes) - 1))

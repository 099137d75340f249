"""Indexes all the labels of a graph by their folded spelling."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from semkb.linking.spelling import fold, split_qualifier
from semkb.linking.typos import TypoIndex


class Label(NamedTuple):
    iri: str
    text: str
    is_main: bool


class LabelIndex:
    """Finds labels by a folded name. "Mercury (planet)" is also found as "Mercury", like an alternative label."""

    def __init__(self, iris: Iterable[str], texts: Iterable[str], is_main: Iterable[bool]) -> None:
        self._iris, self._texts, self._is_main = list(iris), list(texts), list(is_main)
        keys = [fold(text) for text in self._texts]
        for row in [row for row, text in enumerate(self._texts) if ", " in text or text.endswith(")")]:
            keys.append(fold(split_qualifier(self._texts[row])[0]))
            self._iris.append(self._iris[row])
            self._texts.append(self._texts[row])
            self._is_main.append(False)
        codes, distinct = pd.factorize(np.array(keys, dtype=object))
        self._codes = {key: code for code, key in enumerate(distinct.tolist())}
        self._rows = np.argsort(codes, kind="stable")
        self._starts = np.append(0, np.cumsum(np.bincount(codes)))

    def __getitem__(self, key: str) -> list[Label]:
        if not key or (code := self._codes.get(key)) is None:
            return []
        rows = self._rows[self._starts[code] : self._starts[code + 1]].tolist()
        return [Label(self._iris[row], self._texts[row], self._is_main[row]) for row in rows]

    @cached_property
    def typos(self) -> TypoIndex:
        return TypoIndex(list(self._codes))

    def near(self, keys: Sequence[str]) -> list[list[Label]]:
        """Return, for each folded name, the labels one typo away."""
        return [[label for key in found for label in self[key]] for found in self.typos.near(keys)] if keys else []

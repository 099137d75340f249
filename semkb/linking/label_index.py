"""Indexes all the labels of a graph by their folded spelling, and finds those that are one typo from a name."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from rapidfuzz.distance import OSA

from semkb.graph.sparse import ranges, scrambled
from semkb.linking.spelling import SHORTEST, fold, split_qualifier

_LONGEST = 64
_WEIGHTS = scrambled(np.arange(_LONGEST)).view(np.uint64)
_BLOCK = 50_000
_NUMBERING = re.compile(r"\d+")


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


def is_typo(name: str, text: str) -> bool:
    """Return whether one typo turns the name into the text. A different number is never a typo."""
    is_near = min(len(name), len(text)) >= SHORTEST and OSA.distance(name, text, score_cutoff=1) == 1
    return is_near and _NUMBERING.findall(name) == _NUMBERING.findall(text)


class TypoIndex:
    """Finds the texts that are one typo from a name, without comparing all pairs.

    Two texts are within one insertion, deletion, substitution or swap only if deleting at most one character from
    each makes them equal. So the index holds a hash of every such deletion, and a lookup is a binary search.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts
        self._mask = np.uint64(2 ** len(texts).bit_length() - 1)
        hashes, owners = _deletions(texts)
        # With the owner in the low bits, one sort in place orders both.
        self._entries = hashes & ~self._mask | owners
        self._entries.sort()
        self.compared = 0

    def near(self, names: Sequence[str]) -> list[list[str]]:
        """Return, for each name, the texts one typo away."""
        hashes, askers = _deletions(names)
        order = np.argsort(hashes)
        hashes, askers = hashes[order], askers[order]
        first = np.searchsorted(self._entries, hashes & ~self._mask)
        sizes = np.searchsorted(self._entries, hashes | self._mask, side="right") - first
        owners = self._entries[ranges(first, sizes)] & self._mask
        pairs = np.unique(np.repeat(askers, sizes).astype(np.int64) * len(self.texts) + owners.astype(np.int64))
        self.compared += len(pairs)
        found: list[list[str]] = [[] for _ in names]
        for asker, owner in (divmod(pair, len(self.texts)) for pair in pairs.tolist()):
            name, text = names[asker], self.texts[owner]
            if is_typo(name, text):
                found[asker].append(text)
        return found


def _deletions(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the hash of each text and of each text less one character, with the text's position."""
    lengths = np.fromiter(map(len, texts), int, len(texts))
    array = np.array(texts, dtype=object)
    hashes, owners = [np.zeros(0, np.uint64)], [np.zeros(0, np.uint32)]
    for length in range(SHORTEST, _LONGEST + 1):
        rows = np.flatnonzero(lengths == length)
        for start in range(0, len(rows), _BLOCK):
            block = rows[start : start + _BLOCK]
            codes = array[block].astype(f"U{length}").view(np.uint32).reshape(-1, length).astype(np.uint64)
            sums = np.zeros((len(block), length + 1), np.uint64)
            # Characters before the deleted one keep their place, and those after it move up by one.
            sums[:, 1:] = np.cumsum(codes * _WEIGHTS[:length], axis=1)
            sums[:, : length - 1] += np.cumsum((codes[:, 1:] * _WEIGHTS[: length - 1])[:, ::-1], axis=1)[:, ::-1]
            hashes.append(sums.ravel())
            owners.append(block.astype(np.uint32).repeat(length + 1))
    return np.concatenate(hashes), np.concatenate(owners)

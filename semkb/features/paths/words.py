"""Proposes the words of text literals as features."""

import re
from collections import defaultdict
from itertools import chain, count, islice
from threading import Lock

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from semkb.graph.index import GraphIndex
from semkb.graph.sparse import compact, ranges

_WORD = re.compile(r"[^\W\d_]{3,}")
_NOT_WORDS = ENGLISH_STOP_WORDS | {"http", "https", "www"}


class Words:
    """The distinct words of each text literal, split on first use."""

    def __init__(self, index: GraphIndex) -> None:
        self._index = index
        self._lock = Lock()
        self._numbers: defaultdict[str, int] = defaultdict(count().__next__)
        self._words = pa.array([], pa.string())
        self._found = np.zeros(0, dtype=np.int32)
        self._starts = np.full(index.n_literals, -1)
        self._sizes = np.zeros(index.n_literals, dtype=np.int32)

    def of(self, texts: np.ndarray) -> tuple[np.ndarray, np.ndarray, pa.Array]:
        """Per word of each text, the text's position and the word's rank; and the words by rank."""
        with self._lock:
            self._split(np.unique(texts[self._starts[texts] < 0]))
            sizes = self._sizes[texts]
            numbers = self._found[ranges(self._starts[texts], sizes)]
            used, positions = compact(numbers, len(self._words))
            words = self._words.take(used)
        order = pc.sort_indices(words).to_numpy()
        return np.repeat(np.arange(len(texts)), sizes), np.argsort(order)[positions], words.take(order)

    def _split(self, texts: np.ndarray) -> None:
        if not len(texts):
            return
        split = [set(_WORD.findall(text)) - _NOT_WORDS for text in self._index.literals.lowered(texts)]
        sizes = np.fromiter(map(len, split), np.int32, len(split))
        self._sizes[texts] = sizes
        self._starts[texts] = len(self._found) + np.cumsum(sizes) - sizes
        found = np.fromiter(map(self._numbers.__getitem__, chain.from_iterable(split)), np.int32, sizes.sum())
        self._found = np.concatenate([self._found, found])
        new = pa.array(islice(self._numbers, len(self._words), None), pa.string())
        self._words = pa.concat_arrays([self._words, new])

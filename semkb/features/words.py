"""Proposes the words of text literals as features."""

import re
from threading import Lock

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from semkb.features.index import GraphIndex
from semkb.features.literals import lexical_form
from semkb.features.sparse import compact, ranges

_WORD = re.compile(r"[^\W\d_]{3,}")
_NOT_WORDS = ENGLISH_STOP_WORDS | {"http", "https", "www"}


class Words:
    """The distinct words of each text literal, split on first use."""

    def __init__(self, index: GraphIndex) -> None:
        self._index = index
        self._lock = Lock()
        self._numbers: dict[str, int] = {}
        self._words: list[str] = []
        self._alphabetical = np.zeros(0, dtype=np.int64)
        self._found = np.zeros(0, dtype=np.int32)
        self._starts = np.full(index.n_literals, -1)
        self._sizes = np.zeros(index.n_literals, dtype=np.int32)

    def of(self, texts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Per word of each text, the text's position and the word's rank; and the words by rank."""
        with self._lock:
            self._split(np.unique(texts[self._starts[texts] < 0]))
            sizes = self._sizes[texts]
            numbers = self._found[ranges(self._starts[texts], sizes)]
            used, ranks = compact(self._alphabetical[numbers], len(self._words))
            return np.repeat(np.arange(len(texts)), sizes), ranks, self._sorted[used]

    def _split(self, texts: np.ndarray) -> None:
        found: list[int] = []
        sizes = []
        for term in self._index.spell(texts):
            words = set(_WORD.findall(lexical_form(term).lower())) - _NOT_WORDS
            found += [self._numbers.setdefault(word, len(self._numbers)) for word in words]
            sizes.append(len(words))
        self._sizes[texts] = sizes
        self._starts[texts] = len(self._found) + np.cumsum(sizes) - sizes
        self._found = np.concatenate([self._found, np.array(found, dtype=np.int32)]) if found else self._found
        if len(self._numbers) > len(self._words) or not self._words:
            self._words = sorted(self._numbers)
            self._sorted = np.array(self._words, dtype=object)
            self._alphabetical = np.argsort(np.array([self._numbers[word] for word in self._words], dtype=int))

"""Finds the terms whose names are like a column's or a cell's."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from functools import cache

from rapidfuzz import fuzz, process

_ALIKE = 0.8
_FILLERS = {"has", "is", "of", "in", "by", "the", "a"}


def _words(name: str) -> tuple[str, ...]:
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return tuple(word for word in words if word not in _FILLERS)


class Likeness:
    """An index of each term's names."""

    def __init__(self, names: Mapping[str, Iterable[str]]) -> None:
        self._terms = defaultdict[tuple[str, ...] | str, set[str]](set)
        for term in names:
            for name in names[term]:
                self._terms[_words(name) or name].add(term)
        self._names = [words for words in self._terms if isinstance(words, tuple)]
        self._joined = list(map("".join, self._names))
        self._with_word = defaultdict[str, set[tuple[str, ...]]](set)
        for words in self._names:
            for word in words:
                self._with_word[word].add(words)
        self._scores, self._starting = cache(self._scores_of), cache(self._starting_like)

    def candidates(self, name: str, context: str = "") -> set[str]:
        """Return all the terms that `best` can give for this name."""
        return self._scores(name, context).keys() | self._starting(name)

    def best(self, name: str, terms: Container[str], context: str = "") -> tuple[float, str]:
        """Return the score and term most like the name, alone or after its column's name `context`; (0, "") if none."""
        if found := [(-score, term) for term, score in self._scores(name, context).items() if term in terms]:
            return -min(found)[0], min(found)[1]
        near = [term for term in self._starting(name) if term in terms]
        return (_ALIKE, near[0]) if len(near) == 1 else (0.0, "")

    def _scores_of(self, name: str, context: str) -> dict[str, float]:
        """Score the terms: 1 for the same words, a little less for a typo or for one name within the other."""
        words = _words(name)
        found: list[tuple[float, tuple[str, ...] | str]] = [(1.0, words or name)]
        if context:
            found.append((1.0, _words(f"{context} {name}")))
        if joined := "".join(words):
            typos = process.extract(joined, self._joined, scorer=fuzz.ratio, limit=None, score_cutoff=100 * _ALIKE)
            found += [(score / 100, self._names[at]) for _, score, at in typos]
        if len(joined) > 2:
            around = set.intersection(*(self._with_word[word] for word in words))
            found += [(_ALIKE + 0.1 * len(words) / len(other), other) for other in around]
        ascending = sorted(found, key=lambda pair: pair[0])
        return {term: score for score, other in ascending for term in self._terms.get(other, ())}

    def _starting_like(self, name: str) -> set[str]:
        """Return the terms that start with the first word of a two-word name, such as "glucose level"."""
        if len(words := _words(name)) != 2 or len(words[0]) <= 2:
            return set()
        return {term for other in self._with_word[words[0]] if other[0] == words[0] for term in self._terms[other]}

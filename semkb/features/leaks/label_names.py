"""Finds the names of the labels in texts, and decides whether such mentions restate each entity's own label."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd
from scipy.stats import binom

from semkb.features.leaks.suspects import MOST_WRONG
from semkb.tables.cells import TRUTHS, as_text
from semkb.vocabulary import local_name, looks_like_iri

Words = tuple[str, ...]
NAMES_LABEL = "it names the label"
NEARLY_ALL = 0.92

_WORD = re.compile(r"[^\W_]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
# Any question may have these answers, so they do not say that a fact is about the label.
_ANSWERS = frozenset(
    {"yes", "true", "false", "pos", "neg", "positive", "negative", "present", "absent", "none", "other", "unknown"}
    | {"low", "medium", "high", "small", "large", "good", "bad", "normal", "abnormal", "mild", "moderate", "severe"}
)
_NEGATIONS = (("not",), ("no",), ("non",), ("never",))
_SHORTEST_NAME, _SHORTEST_NUMBER = 3, 5
_SHORTEST_SENTENCE = 3
_MOST_ROWS = 2000
_BY_CHANCE = 0.01
# The most of a guess's errors that a restatement makes. This matters where nearly all have the same label.
_OF_A_GUESS = 0.25
# Fewer mentions than this are not worth the loss of all the other texts.
_FEWEST_TEXTS = 0.05


def words_of(text: str) -> Words:
    """Return the words of a text, or of the end of an IRI, in lower case."""
    is_iri = " " not in text and looks_like_iri(text)
    return tuple(_WORD.findall(_HUMP.sub(" ", unquote(local_name(text)) if is_iri else text).lower()))


class LabelNames:
    """The rows' labels, numbered in `codes`, and what they are called.

    `others` has more names for some labels, and `target` those of the property that holds them.
    """

    def __init__(
        self, labels: np.ndarray, others: Mapping[Any, Iterable[str]] | None = None, target: Sequence[str] = ()
    ) -> None:
        self.codes, self.labels = pd.factorize(labels, use_na_sentinel=False)
        owners: dict[Words, set[int]] = {}
        for code, label in enumerate(self.labels):
            for name in (*([label] if isinstance(label, str) else []), *(others or {}).get(label, ())):
                owners.setdefault(words_of(name), set()).add(code)
        unique = {name: min(own) for name, own in owners.items() if len(own) == 1}
        self._codes = {name: code for name, code in unique.items() if _is_telling(name)}
        plurals = {(*name[:-1], name[-1] + "s"): code for name, code in self._codes.items() if name[-1].isalpha()}
        self._codes |= {name: code for name, code in plurals.items() if name not in owners}
        # With no better name, an answer counts inside a sentence, if it is as often right as a copy.
        self._answers = {} if self._codes else {name: code for name, code in unique.items() if _is_answer(name)}
        self._codes = self._codes or self._answers | dict(_names_by_target(self.labels, target))
        self._lengths = sorted({len(name) for name in self._codes}, reverse=True)
        self._first_words = {name[0] for name in self._codes}

    def __bool__(self) -> bool:
        return bool(self._codes)

    def called(self, name: str) -> set[int]:
        """Return the label that has just this name, if there is one."""
        return (
            {self._codes[words]} if (words := words_of(name)) in self._codes and words not in self._answers else set()
        )

    def within(self, text: str) -> set[int]:
        """Return the labels that a text names. The longer name wins, as "non-smoker" does over "smoker"."""
        words, found, at = words_of(text), set[int](), 0
        while at < len(words) and (at or not self._first_words.isdisjoint(words)):
            names = (words[at : at + length] for length in self._lengths)
            name = next((name for name in names if name in self._codes), ())
            if name and (name not in self._answers or len(words) >= _SHORTEST_SENTENCE):
                found.add(self._codes[name])
            at += len(name) or 1
        return found

    def are_own(self, rows: np.ndarray, named: np.ndarray) -> bool:
        """Return whether the rows nearly always name their own label, and more often than chance explains."""
        if not len(rows):
            return False
        rows, named = np.unique([rows, named], axis=1)
        wrong = np.count_nonzero(self.codes[rows] != named)
        guess = 1 - np.mean(np.bincount(self.codes)[named]) / len(self.codes)
        allowed = MOST_WRONG if self._answers else 1 - NEARLY_ALL
        is_close = wrong <= len(rows) * min(allowed, _OF_A_GUESS * guess) + 1e-9
        return bool(is_close and binom.cdf(wrong, len(rows), guess) < _BY_CHANCE)

    def are_restated_by(self, texts: np.ndarray) -> bool:
        """Return whether a column's texts, which have a gap or a string for each row, name the row's own label."""
        if not self or texts.dtype != object:
            return False
        rows = sampled(len(texts))
        positions, distinct = pd.factorize(texts[rows])
        named = [*(self.within(str(text)) for text in distinct), set()]
        pairs = np.array(
            [(row, code) for row, at in zip(rows, positions, strict=True) for code in named[at]], dtype=int
        )
        return are_many(len(pairs), int(np.sum(positions >= 0))) and self.are_own(*pairs.reshape(-1, 2).T)


def sampled(n_rows: int) -> np.ndarray:
    """Return the rows to look at. They are drawn at random, since a table may list its classes in turn."""
    return np.sort(np.random.default_rng(0).choice(n_rows, min(n_rows, _MOST_ROWS), replace=False))


def are_many(mentions: int, texts: int) -> bool:
    return mentions >= _FEWEST_TEXTS * texts


def _names_by_target(labels: Iterable[Any], target: Sequence[str]) -> Iterator[tuple[Words, int]]:
    """Yield what the target's name makes of labels that say little alone, as in "stage 2" or "not readmitted"."""
    texts = [as_text(label) for label in labels]
    truths = [TRUTHS.get(text.lower()) for text in texts]
    are_truths = len(truths) == 2 and set(truths) == {True, False}
    for words in filter(_is_telling, map(words_of, target)):
        name = words[1:] if words[0] in ("is", "has", "was") and len(words) > 1 else words
        for code, text in enumerate(texts):
            yield (*name, *words_of(text)), code
            if are_truths:
                yield from (((*start, *name), code) for start in ([()] if truths[code] else _NEGATIONS))


def _is_answer(name: Words) -> bool:
    return " ".join(name) in _ANSWERS


def _is_telling(name: Words) -> bool:
    """Return whether a name means just one thing. A number does if it is as long as a terminology's codes are."""
    text = "".join(name)
    is_short = text.isascii() and len(text) < (_SHORTEST_NUMBER if text.isdigit() else _SHORTEST_NAME)
    return not is_short and text not in _ANSWERS

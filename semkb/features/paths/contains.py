"""The test that a text contains a word."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, count, islice
from threading import Lock

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from semkb import sparql
from semkb.features.paths.frontier import Counts, Frontier
from semkb.features.paths.grammar import Clause
from semkb.features.paths.steps import NodeTest, PatternWriter, TermNames, Vocabulary
from semkb.graph.comparisons import is_text
from semkb.graph.index import GraphIndex, Nodes
from semkb.graph.sparse import binary, compact, distinct, ranges

_WORD = re.compile(r"[^\W\d_]{3,}")
_NOT_WORDS = ENGLISH_STOP_WORDS | {"http", "https", "www"}


@dataclass(frozen=True)
class Contains(NodeTest):
    """The node is text that, in lower case, contains this word."""

    word: str
    is_of_value = True

    def passing(self, nodes: Nodes) -> np.ndarray:
        passed, (positions, texts) = np.zeros(len(nodes.ids), dtype=bool), nodes.texts
        passed[positions] = [self.word in text for text in texts]
        return passed

    def patterns(self, node: sparql.Variable, writer: PatternWriter) -> sparql.Patterns:
        template = "FILTER(CONTAINS(LCASE(STR($node)), $word) && $is_text)"
        return sparql.patterns(template, is_text=is_text(node), node=node, word=sparql.Literal(self.word))

    def words(self, names: TermNames) -> str:
        return f'contains "{self.word}"'

    def clause(self, vocabulary: Vocabulary) -> Clause:
        return Clause("contains", f'"{self.word}"')


def propose(frontier: Frontier) -> Iterator[Counts]:
    """Find, for each step, the words of the texts that it reaches."""
    texts = np.flatnonzero(frontier.index.is_text(frontier.end_terms))
    positions, ranks, words = frontier.view.cached(Words).of(frontier.end_terms[texts])
    ends, visitors = texts[positions], np.bincount(frontier.reached.indices, minlength=len(frontier.end_terms))
    cost = np.bincount(frontier.end_steps[ends], visitors[ends], len(frontier.steps))
    # Long texts that many entities share would take as much memory as a hub.
    kept = cost[frontier.end_steps[ends]] <= frontier.nodes.limit
    counts = frontier.counts_by_test(ends[kept], ranks[kept], len(words), lambda rank: Contains(words[rank].as_py()))
    yield replace(counts, values=binary(counts.values))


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
        """Return, for each word of each text, the text's position and the word's rank; and the words by rank."""
        with self._lock:
            self._split(distinct(texts[self._starts[texts] < 0]))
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

"""The test of a text that spells a path in a hierarchy, such as `heart|rhythm|fibrillation`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from semkb import sparql
from semkb.features.paths.frontier import Counts, Frontier
from semkb.features.paths.grammar import OR_A_KIND, Clause
from semkb.features.paths.steps import NodeTest, PatternWriter, TermNames, Vocabulary
from semkb.graph.comparisons import is_text
from semkb.graph.index import Nodes
from semkb.graph.labels import shortened
from semkb.sparql.portable import portable_text

_SEPARATORS = (" | ", "|", " > ", ">", " » ", "::", " / ", "/", "\\")
# In a list such as "Action|Comedy" a name turns up at any place. In a hierarchy, most keep to one level.
_AT_ONE_LEVEL = 0.8
_TEXTS_CHECKED = 200


@dataclass(frozen=True)
class Under(NodeTest):
    """The node is text that, in any case, is this path or goes on from it after the separator."""

    path: str
    separator: str
    is_kind = is_of_value = True

    def passing(self, nodes: Nodes) -> np.ndarray:
        passed, (positions, texts) = np.zeros(len(nodes.ids), dtype=bool), nodes.texts
        start = self.path.lower() + self.separator
        passed[positions] = [(text + self.separator).startswith(start) for text in texts]
        return passed

    def patterns(self, node: sparql.Variable, writer: PatternWriter) -> sparql.Patterns:
        template = "FILTER(STRSTARTS(CONCAT(LCASE(STR($node)), $separator), $start) && $is_text)"
        start, separator = portable_text(self.path.lower() + self.separator), sparql.Literal(self.separator)
        return sparql.patterns(template, node=node, separator=separator, start=start, is_text=is_text(node))

    def words(self, names: TermNames) -> str:
        return f'= "{self.path}" or a kind of it'

    def clause(self, vocabulary: Vocabulary) -> Clause:
        return Clause("is", self.as_object(vocabulary))

    def as_object(self, vocabulary: Vocabulary) -> str:
        *above, last = self.path.split(self.separator)
        return f'"{"".join(shortened(name, 30) + self.separator for name in above)}{shortened(last)}"{OR_A_KIND}'


def separator_of(texts: Sequence[str]) -> str:
    """Return the separator with which these distinct texts spell paths in a hierarchy, or "" if they do not."""
    for separator in _SEPARATORS:
        paths = [text.split(separator) for text in texts if separator in text]
        if 2 * len(paths) < len(texts) or any("://" in text for text in texts):
            continue
        levels, roots = defaultdict[str, set[int]](set), Counter(path[0] for path in paths)
        for path in paths:
            for level, name in enumerate(path):
                levels[name].add(level)
        is_tree = np.mean([len(each) == 1 for each in levels.values()]) >= _AT_ONE_LEVEL and len(roots) < len(paths)
        if is_tree and any(letter.isalpha() for root in roots for letter in root):
            return separator
    return ""


def propose(frontier: Frontier) -> Iterator[Counts]:
    """Count, for each step to texts that spell paths, those that start with each path."""
    literals, texts = frontier.index.literals, np.flatnonzero(frontier.index.is_text(frontier.end_terms))
    ends, ranks, tests = list[int](), list[int](), dict[tuple[str, str], tuple[int, Under]]()
    for own in np.split(texts, np.flatnonzero(np.diff(frontier.end_steps[texts])) + 1):
        sample = frontier.end_terms[own[:: len(own) // _TEXTS_CHECKED + 1]]
        if len(own) < 2 or not (separator := separator_of(literals.lowered(sample))):
            continue
        for end, text in zip(own.tolist(), literals.texts(frontier.end_terms[own]), strict=True):
            names = text.split(separator)
            for path in (separator.join(names[:n]) for n in range(len(names), 0, -1)):
                ends.append(end)
                ranks.append(tests.setdefault((path.lower(), separator), (len(tests), Under(path, separator)))[0])
    if found := [test for _, test in tests.values()]:
        yield frontier.counts_by_test(np.array(ends), np.array(ranks), len(found), found.__getitem__, of_holders=True)

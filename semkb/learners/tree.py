"""Decision trees, grown best split first."""

from dataclasses import dataclass

import numpy as np

from semkb.learners.readable import ReadableClassifier
from semkb.learners.training import Training, sizes_up_to
from semkb.models.fitted import Model, Outcome, Split, Tree

_SMALLEST_LEAF = 2


@dataclass
class _Node:
    rows: np.ndarray
    sums: np.ndarray | None
    outcome: Outcome
    test: int = -1
    gain: float = 0.0
    order: float = np.inf
    children: tuple[_Node, _Node] | None = None


def grow_tree(training: Training, rows: np.ndarray, max_tests: int) -> list[Model]:
    candidates, sizes = training.candidates, sizes_up_to(max_tests)
    if not len(candidates):
        return [Tree(training.outcome(rows))] * len(sizes)
    tests = np.flatnonzero(candidates.primary)
    costs = (candidates.cost + candidates.handicap)[tests]
    smallest = min(_SMALLEST_LEAF, len(rows) // 4) * training.weights.min()

    def sums_of(rows: np.ndarray) -> np.ndarray:
        return candidates.on(rows).sums(training.masses[rows]).take(tests, axis=1)

    def leaf(rows: np.ndarray, sums: np.ndarray, expected: np.ndarray | None) -> _Node:
        node = _Node(rows, sums, training.outcome(rows, expected))
        totals = training.masses[rows].sum(axis=0)[:, None]
        # Deep in the tree a node holds few of the classes.
        present = np.flatnonzero(totals)
        if len(present) < 2:
            return node
        sums, totals = sums[present], totals[present]
        inside = sums.sum(axis=0)
        possible = np.flatnonzero(np.minimum(inside, totals.sum() - inside) > max(smallest - 1e-6, 1e-6))
        if len(possible):
            sums = sums.take(possible, axis=1)
            gains = _spread(totals) - _spread(sums) - _spread(totals - sums)
            best = np.argmax(np.round(gains - costs[possible], 7))
            node.test, node.gain = tests[possible[best]], float(gains[best])
        return node

    root = leaf(rows, sums_of(rows), None)
    leaves = [root]
    for order in range(max_tests):
        node = leaves.pop(int(np.argmax([leaf.gain for leaf in leaves])))
        if node.gain < 1e-7 or node.sums is None:
            break
        passes = candidates.passes(node.test, node.rows)
        inside, outside = node.rows[passes], node.rows[~passes]
        # Only the smaller side is counted; the other is what remains.
        counted = sums_of(min(inside, outside, key=len))
        sums = (counted, node.sums - counted) if len(inside) <= len(outside) else (node.sums - counted, counted)
        expected = np.array(node.outcome.probabilities)
        node.children = leaf(inside, sums[0], expected), leaf(outside, sums[1], expected)
        node.order, node.sums = order, None
        leaves += node.children
    return [Tree(_pruned(root, size, training)) for size in sizes]


def _spread(masses: np.ndarray) -> np.ndarray:
    """The entropy of each column's classes, times its mass."""
    masses = np.maximum(masses, 1e-300)
    total = masses.sum(axis=0)
    return total * np.log(total) - (masses * np.log(masses)).sum(axis=0)


def _pruned(node: _Node, size: int, training: Training) -> Split | Outcome:
    if node.children is None or node.order >= size:
        return node.outcome
    then, otherwise = (_pruned(child, size, training) for child in node.children)
    if isinstance(then, Outcome) and isinstance(otherwise, Outcome) and then.label == otherwise.label:
        return node.outcome
    return Split(training.candidates.condition(node.test), then, otherwise)


class KnowledgeTreeClassifier(ReadableClassifier):
    """A decision tree. See `ReadableClassifier` for the parameters and attributes.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"hours": [1, 2, 8, 12, None, 30], "side": list("llrlrr")})
    >>> print(KnowledgeTreeClassifier().fit(table, ["cluster"] * 2 + ["migraine"] * 4))
    Decision tree with 1 test. In brackets: the training rows that it gets right there.
    if hours is at most 5 -> cluster (2 of 2)
    else -> migraine (4 of 4)
    A test of a missing value does not hold.
    """

    short_name = "tree"
    _growers = (grow_tree,)

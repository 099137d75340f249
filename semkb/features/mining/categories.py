"""Finds the nodes on a path that many entities share, such as a symptom or a country.

A path must not turn there and come back to other examples. What lies beyond them is background knowledge.
"""

from collections.abc import Iterator

import numpy as np

from semkb.features.paths.has import flattened
from semkb.features.paths.steps import Need, Path, Step
from semkb.features.paths.value import Is
from semkb.features.paths.walk import Walk

# A paper has a few authors, and a household a few members. What has more is a category.
_MOST_IN_A_RELATION = 10
# In a small graph, so is what has a few members if those are this share of the entities.
_FEW, _LARGE_SHARE = 3, 0.2


def _typical(values: np.ndarray, visitors: np.ndarray) -> float:
    """Return the median, over all visits of an entity to a node, of a value of the node."""
    return float(np.quantile(values, 0.5, weights=visitors, method="inverted_cdf")) if visitors.any() else 0


def _visitors(walk: Walk, path: Path) -> np.ndarray:
    """Return how many entities reach each node at the end of the path; 0 for all if most are examples themselves."""
    pairs, nodes = walk.reach(path)
    visitors = np.bincount(pairs.indices, minlength=len(nodes.ids))
    are_examples = 2 * visitors[np.isin(nodes.ids, walk.entity_ids)].sum() > pairs.nnz
    return np.zeros_like(visitors) if are_examples else visitors


def fan_out(walk: Walk, path: Path, sizes: np.ndarray) -> bool:
    """Return whether the nodes at the end of a path are categories, if a step leads from each to so many others."""
    if sizes.max(initial=0) < _FEW:
        return False
    visitors = np.where(sizes > 0, _visitors(walk, path), 0)
    shared, size = _typical(visitors, visitors), _typical(sizes, visitors)
    is_large_share = shared >= max(_LARGE_SHARE * len(walk.entity_ids), _FEW)
    return (shared > 1 and size > _MOST_IN_A_RELATION) or (size >= _FEW and is_large_share)


def comes_back(walk: Walk, path: Path, step: Step) -> bool:
    """Return whether the step leads to most of the nodes at which the path has been before its end."""
    reached = walk.reach(path)[1].hop(step.hop())[1].ids
    earlier = (walk.reach(path[:length])[1].ids for length in range(len(path)))
    return any(2 * np.isin(ids, reached, assume_unique=True).sum() > len(ids) for ids in earlier)


class Background:
    """Finds what features need beyond the facts of the entities themselves."""

    def __init__(self, walk: Walk) -> None:
        self._walk, self._is_shared = walk, dict[Path, bool]()

    def needs(self, steps: Path) -> Iterator[Need]:
        """Yield the properties and named nodes that a path reads beyond the first nodes that entities share."""
        path = flattened(steps) if steps else ()
        for length in range(1, len(path)):
            if self._ends_shared(tuple(step.bare() for step in path[:length])):
                for step in path[length:]:
                    if all(step.property != own.property for own in path[:length]):
                        edge = Step(step.property, step.inverse)
                        named = [test.term for test in step.where if isinstance(test, Is) and not test.is_of_literal]
                        yield Need((edge,), named[0][1:-1] if named and not step.members else "")
                return

    def _ends_shared(self, path: Path) -> bool:
        if path not in self._is_shared:
            visitors = _visitors(self._walk, path)
            self._is_shared[path] = _typical(visitors, visitors) >= _FEW
        return self._is_shared[path]

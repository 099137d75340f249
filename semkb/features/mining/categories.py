"""Finds the nodes on a path that many entities share, such as a symptom or a country.

A path must not turn there and come back to other examples. What lies beyond them is background knowledge.
"""

from collections.abc import Iterator
from functools import cache
from typing import Literal

import numpy as np

from semkb.features.mining.terms import are_terms
from semkb.features.paths.frontier import has_any
from semkb.features.paths.has import flattened
from semkb.features.paths.property_names import names_category
from semkb.features.paths.steps import Need, Path, Step
from semkb.features.paths.value import Is
from semkb.features.paths.walk import Walk

# A paper has a few authors, and a household a few members. What has more is a category.
_MOST_IN_A_RELATION = 10
# In a small graph, so is what has a few members if those are this share of the entities.
_FEW, _LARGE_SHARE = 3, 0.2
_NEARLY_ALL = 0.98
_Sharing = Literal["own", "relation", "category"]


def _typical(values: np.ndarray, visitors: np.ndarray) -> float:
    """Return the median, over all visits of an entity to a node, of a value of the node."""
    order = np.argsort(values)
    visits = np.cumsum(visitors[order])
    return float(values[order[np.searchsorted(visits, visits[-1] / 2)]]) if visitors.any() else 0


def _visitors(walk: Walk, path: Path) -> np.ndarray:
    """Return how many entities reach each node at the end of the path; 0 for all if most are examples themselves."""
    pairs, nodes = walk.reach(path)
    visitors = np.bincount(pairs.indices, minlength=len(nodes.ids))
    are_examples = 2 * visitors[np.isin(nodes.ids, walk.entity_ids)].sum() > pairs.nnz
    return np.zeros_like(visitors) if are_examples else visitors


def _is_large_share(walk: Walk, n_entities: float) -> bool:
    return n_entities >= max(_LARGE_SHARE * len(walk.entity_ids), _FEW)


def fan_out(walk: Walk, path: Path, sizes: np.ndarray) -> bool:
    """Return whether the nodes at the end of a path are categories, if a step leads from each to so many others."""
    if path and names_category(path[-1]) and sizes.max(initial=0) > 1:
        return True
    if sizes.max(initial=0) < _FEW:
        return False
    visitors = np.where(sizes > 0, _visitors(walk, path), 0)
    shared, size = _typical(visitors, visitors), _typical(sizes, visitors)
    return (shared > 1 and size > _MOST_IN_A_RELATION) or (size >= _FEW and _is_large_share(walk, shared))


def comes_back(walk: Walk, path: Path, step: Step) -> bool:
    """Return whether the step leads to most of the nodes at which the path has been before its end."""
    reached = walk.reach(path)[1].hop(step.hop())[1].ids
    earlier = (walk.reach(path[:length])[1].ids for length in range(len(path)))
    return any(2 * np.isin(ids, reached, assume_unique=True).sum() > len(ids) for ids in earlier)


class Background:
    """Finds what features need beyond the facts of the entities themselves."""

    def __init__(self, walk: Walk) -> None:
        self._walk, self._sharings = walk, dict[Path, _Sharing]()
        self._all_have = cache(self._find_if_all_have)

    def needs(self, steps: Path) -> Iterator[Need]:
        """Yield the properties and named nodes that a path reads beyond the first nodes that entities share.

        A new case may bring its own household or paper. So of such nodes only what all of them have is needed.
        """
        path = flattened(steps) if steps else ()
        bare, shared = tuple(step.bare() for step in path), list[_Sharing]()
        for at, step in enumerate(path[1:], 1):
            shared.append(self._sharing(bare[:at]))
            if any(step.property == own.property for own in path[:at]):
                continue
            edge = Step(step.property, step.inverse)
            if "category" in shared:
                named = [test.term for test in step.where if isinstance(test, Is) and not test.is_of_literal]
                yield Need((edge,), named[0][1:-1] if named and not step.members else "")
            elif "relation" in shared and self._all_have(bare[:at], edge):
                yield Need((edge,), after=path[at - 1].property)

    def _sharing(self, path: Path) -> _Sharing:
        if path not in self._sharings:
            visitors = _visitors(self._walk, path)
            shared = _typical(visitors, visitors)
            is_category = shared > _MOST_IN_A_RELATION or _is_large_share(self._walk, shared)
            is_category |= shared > 1 and (names_category(path[-1]) or are_terms(self._walk.reach(path)[1]))
            self._sharings[path] = "category" if is_category else "relation" if shared > 1 else "own"
        return self._sharings[path]

    def _find_if_all_have(self, path: Path, step: Step) -> bool:
        nodes = self._walk.reach(path)[1]
        return bool(has_any(nodes.index, nodes.ids, (step.hop(),)).mean() >= _NEARLY_ALL)

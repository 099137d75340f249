"""Finds the codes of the nodes along a path, such as what an observation measures, however deeply they are wrapped."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from semkb.features.paths.frontier import Frontier
from semkb.features.paths.groups import Groups, by_class, by_code, may_be_code
from semkb.features.paths.property_names import WRAPPERS, name_of
from semkb.features.paths.steps import Path, Step
from semkb.features.paths.walk import Walk

# FHIR has code / coding / code / v.
_MOST_WRAPPERS = 3


class Codes:
    """`frontier` surveys steps from a path. `further` fetches and returns those of its steps that a test accepts."""

    def __init__(
        self,
        frontier: Callable[[Path, Sequence[Step]], Frontier],
        further: Callable[[Path, Callable[[Step], bool]], list[Step]],
    ) -> None:
        self._frontier, self._further = frontier, further
        # For each path, the steps that may lead to its codes, listed under the steps that wrap them.
        self._steps = defaultdict[Path, dict[Path, list[Step]]](dict)

    def note(self, path: Path, steps: Sequence[Step]) -> None:
        """Take note of fetched steps. Where one is called "code", fetch what it wraps."""
        steps = [step for step in steps if path and not step.inverse and not step.transitive]
        self._steps[path].setdefault((), []).extend(steps)
        pending: list[Path] = [(step,) for step in steps if name_of(step) == "code"]
        for wrapping in pending:
            if len(wrapping) <= _MOST_WRAPPERS and (inner := self._further((*path, *wrapping), _unwraps)):
                self._steps[path][wrapping] = inner
                pending += [(*wrapping, step) for step in inner]

    def groups(self, frontier: Frontier) -> list[Groups]:
        """Return the ways to group the nodes at the end of the frontier's path.

        A node that only holds another's value, as a quantity does for an observation, has that one's code.
        """
        if not (path := frontier.path):
            return []
        found = [by_class(frontier), *self._own(path, frontier.walk)]
        edges = None
        for length in range(len(path) - 1, 0, -1):
            matrix = frontier.walk.reach(path[:length])[1].hop(path[length].hop())[0]
            if path[length].inverse or np.diff(matrix.indptr).max() > 1 or np.bincount(matrix.indices).max() > 1:
                break
            edges = matrix if edges is None else matrix @ edges
            earlier = self._own(path[:length], frontier.walk)
            found += [way.carried(edges, path[length:]) for way in earlier if way.by[0] != path[length]]
        return found

    def _own(self, path: Path, walk: Walk) -> Iterator[Groups]:
        for wrapping, inner in self._steps[path].items():
            *starts, nodes = (walk.reach((*path, *wrapping[:at]))[1] for at in range(len(wrapping) + 1))
            if steps := [step for step in inner if may_be_code(nodes, (*wrapping, step))]:
                matrices = [start.hop(step.hop())[0] for start, step in zip(starts, wrapping, strict=True)]
                yield from by_code(self._frontier((*path, *wrapping), steps), wrapping, matrices)


def _unwraps(step: Step) -> bool:
    return not step.inverse and name_of(step) in WRAPPERS

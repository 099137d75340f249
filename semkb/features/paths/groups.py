"""Groups the nodes at the end of a path by their class or their code, so that each group gets its own aggregates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from semkb.features.paths.frontier import Frontier
from semkb.features.paths.has import leading_on
from semkb.features.paths.is_a import class_test
from semkb.features.paths.property_names import names_code, names_what_is_measured
from semkb.features.paths.same_values import Values
from semkb.features.paths.steps import NodeTest, Path, narrowed
from semkb.features.paths.value import value_tests
from semkb.graph.index import Nodes
from semkb.graph.sparse import binary, relation
from semkb.vocabulary import TYPE

# A step gives codes if about each node has one, and the average entity has nodes with several different ones.
_CODES_PER_NODE, _CODES_PER_ENTITY = (0.5, 1.2), 1.5


@dataclass(frozen=True)
class Groups:
    """`members` is the matrix from nodes to groups, and `path` gives the path to the nodes of a group.

    `by` is the way from a node to its code, if the groups are by code.
    """

    members: csr_array
    path: Callable[[int], Path]
    by: Path = ()

    @property
    def says_what_is_measured(self) -> bool:
        return bool(self.by) and names_what_is_measured(self.by[0])

    def commonest(self, pairs: csr_array, most: int, min_support: int, limit: float) -> Groups:
        """Keep the groups that the most entities reach, as far as `limit` pairs allow."""
        reaching, (n_nodes, n_groups) = pairs @ self.members, self.members.shape
        support = np.bincount(reaching.indices, minlength=n_groups)
        support[np.bincount(self.members.indices, minlength=n_groups) == n_nodes] = 0
        chosen = np.argsort(-support, kind="stable")[:most]
        chosen = chosen[support[chosen] >= min_support]
        chosen = np.sort(chosen[np.cumsum(np.bincount(reaching.indices, reaching.data, n_groups)[chosen]) <= limit])
        path = self.path
        return replace(self, members=self.members[:, chosen], path=lambda group: path(chosen[group]))

    def carried(self, edges: csr_array, onward: Path) -> Groups:
        """Return the groups of the nodes that further steps reach. `edges` leads to those from the present ones."""
        path = self.path
        return replace(self, members=binary((edges.T @ self.members).tocsr()), path=lambda at: (*path(at), *onward))


def by_class(frontier: Frontier) -> Groups:
    index, path, (owners, ranks, classes) = frontier.index, frontier.path, frontier.visible_classes(frontier.nodes.ids)
    members = relation(owners, ranks, (len(frontier.nodes.ids), len(classes)))
    return Groups(members, lambda rank: narrowed(path, class_test(index, classes[rank])))


def may_be_code(nodes: Nodes, by: Path) -> bool:
    """Return whether the last step gives about each of the nodes one value, which others have too."""
    (edges, ends), (fewest, most) = nodes.hop(by[-1].hop()), _CODES_PER_NODE
    is_single = fewest * len(nodes.ids) <= edges.nnz <= most * np.count_nonzero(np.diff(edges.indptr))
    is_measure = (nodes.index.measures(ends.ids, "number") % 1 > 0).any() and not names_code(by)
    repeats = by[-1].property != TYPE and 1 < len(ends.ids) < edges.nnz
    return repeats and not is_measure and (is_single or names_what_is_measured(by[0]))


def by_code(frontier: Frontier, wrapping: Path = (), unwrapping: Sequence[csr_array] = ()) -> list[Groups]:
    """Return the groups that each of the frontier's steps makes, if its values are codes.

    The frontier's path may end in steps that only wrap the codes. The groups are then those of the nodes before
    these steps, and `unwrapping` holds the steps' matrices.
    """
    is_quantity = frontier.ordered_on("number") & ~frontier.is_code[frontier.end_steps]
    path, values = frontier.path[: len(frontier.path) - len(wrapping)], Values(frontier, is_quantity)
    holders, positions = values.holders(), frontier.end_steps[values.firsts]
    n_entities, test, found = np.count_nonzero(np.diff(frontier.pairs.indptr)), value_tests(frontier, values), []
    for position, step in enumerate(frontier.steps):
        by, columns = (*wrapping, step), np.flatnonzero(positions == position)
        members = holders[:, columns]
        are_several = (frontier.pairs @ members).nnz >= _CODES_PER_ENTITY * n_entities
        if 1 < len(columns) <= members.nnz / 2 and (are_several or names_what_is_measured(by[0])):
            for matrix in reversed(unwrapping):
                members = binary(matrix @ members)
            found.append(Groups(members, _paths(path, by, columns, test), by))
    return found


def _paths(path: Path, by: Path, columns: np.ndarray, test: Callable[[int], NodeTest]) -> Callable[[int], Path]:
    return lambda group: narrowed(path, leading_on(narrowed(by, test(columns[group]))))

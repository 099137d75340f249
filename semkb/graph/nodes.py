"""Sets of nodes in an index, and the hops between them."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array

from semkb.graph.index import GraphIndex


class Hop(NamedTuple):
    """A property, followed forward or backward, once or (if `transitive`) any number of times."""

    property: str
    inverse: bool = False
    transitive: bool = False


Route = tuple[Hop, ...]


class Nodes:
    """A sorted set of nodes that remembers where hops lead from it. A hop of over `limit` pairs raises `OverBudget`."""

    def __init__(self, index: GraphIndex, ids: np.ndarray, limit: float) -> None:
        self.index, self.ids, self.limit = index, ids, limit
        self._hops: dict[Hop, tuple[csr_array, Nodes]] = {}

    def hop(self, hop: Hop) -> tuple[csr_array, "Nodes"]:
        """Return the matrix from these nodes to those that the hop reaches, and those nodes."""
        if hop not in self._hops:
            move = self.index.move(hop.property, hop.inverse)
            matrix, reached = (
                self.index.closure(self.ids, move, self.limit) if hop.transitive else self.index.hop(self.ids, move)
            )
            self._hops[hop] = matrix, Nodes(self.index, reached, self.limit)
        return self._hops[hop]

    @cached_property
    def memberships(self) -> tuple[csc_array, np.ndarray]:
        """The matrix from these nodes to their classes, and the classes."""
        members, classes = self.index.classes(self.ids)
        return members.tocsc(), classes

    @cached_property
    def texts(self) -> tuple[np.ndarray, list[str]]:
        """The positions of the nodes that are text, and that text in lower case."""
        positions = np.flatnonzero(self.index.is_text(self.ids))
        return positions, self.index.literals.lowered(self.ids[positions])

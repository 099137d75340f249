"""The facts of a store as sorted integer arrays, and the hops between sets of their nodes."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyoxigraph as ox
from scipy.sparse import csc_array, csr_array, eye_array

from semkb import progress
from semkb.graph.literals import Literals
from semkb.graph.scales import Scale
from semkb.graph.sparse import OverBudget, binary, compact, compose, distinct, ranges, relation
from semkb.vocabulary import FIRST, REST, SUBCLASS_OF, TYPE

NOWHERE = -1
_BLOCK_BYTES = 1 << 24


class GraphIndex:
    """Every term has a number, and every node its edges grouped by move.

    Terms are numbered in the order of their N-Triples spelling: literals, IRIs, blank nodes. So nothing that
    depends on the numbers depends on the load order. Move `2p` follows property `p` forward and `2p + 1`
    backward; there is no move back from a literal.
    """

    def __init__(self, facts: ox.Store) -> None:
        progress.report("Indexing the graph")
        nodes, predicates = _read_columns(facts)
        self.terms, node_ids = _numbered(nodes)
        property_terms, property_ids = _numbered(predicates)
        self.properties: list[str] = [term[1:-1] for term in property_terms.to_pylist()]
        self._property_ids = {iri: number for number, iri in enumerate(self.properties)}
        self.n_terms, self.n_moves = len(self.terms), 2 * len(self.properties) + 1
        self.n_literals = self._position("<")
        self.iri_range = (self._position("<="), self._position("_"))
        self.literals = Literals(self.terms[: self.n_literals])

        subjects, objects = np.split(node_ids, 2)
        self._group_edges(subjects, property_ids, objects)

    def _group_edges(self, subjects: np.ndarray, property_ids: np.ndarray, objects: np.ndarray) -> None:
        is_node = objects >= self.n_literals
        # The forward edges come first, and then the backward ones.
        keys = np.concatenate([subjects, objects[is_node]], dtype=np.int64) * self.n_moves
        keys += np.concatenate([2 * property_ids, 2 * property_ids[is_node] + 1])
        order = np.argsort(keys)
        keys = keys[order]
        self._targets = np.concatenate([objects, subjects[is_node]])[order]
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        # A closing key lets every search land on a group.
        self._group_keys = np.append(keys[starts], np.iinfo(np.int64).max)
        self._group_starts = np.append(starts, len(keys))

    def move(self, iri: str, inverse: bool = False) -> int:
        """Return the number of a move. An unknown property gets one that has no edges."""
        number = self._property_ids.get(iri)
        return self.n_moves - 1 if number is None else 2 * number + inverse

    def same(self, ids: np.ndarray) -> np.ndarray:
        """Return the number that each term's edges are kept under. It is its own, unless the index merges terms."""
        return ids

    def term_id(self, term: str) -> int:
        position = self._position(term)
        return position if position < self.n_terms and self.terms[position].as_py() == term else NOWHERE

    def iri_ids(self, iris: Sequence[str | None]) -> np.ndarray:
        """Return the number of each IRI, or `NOWHERE`."""
        if len(iris) == 1 or len(iris) * 300 < self.n_terms:
            return np.array([self.term_id(f"<{iri}>") if iri else NOWHERE for iri in iris], dtype=np.int64)
        first, end = self.iri_range
        wanted = pa.array([f"<{iri}>" if iri else None for iri in iris], pa.large_string())
        found = pc.add(pc.index_in(wanted, value_set=self.terms[first:end]), first)
        return found.fill_null(NOWHERE).to_numpy().astype(np.int64)

    def spell(self, ids: np.ndarray) -> list[str]:
        return self.terms.take(np.asarray(ids, dtype=np.int64)).to_pylist()

    def iris(self, ids: np.ndarray) -> list[str]:
        """Return the IRIs among these terms."""
        return [term[1:-1] for term in self.spell(ids[self.is_iri(ids)])]

    def is_iri(self, ids: np.ndarray) -> np.ndarray:
        return (ids >= self.iri_range[0]) & (ids < self.iri_range[1])

    def measures(self, ids: np.ndarray, scale: Scale) -> np.ndarray:
        """Return each term's place on the scale, NaN where it has none."""
        values, is_literal = np.full(len(ids), np.nan), ids < self.n_literals
        values[is_literal] = self.literals.measures(scale)[ids[is_literal]]
        return values

    def is_text(self, ids: np.ndarray) -> np.ndarray:
        found = ids < self.n_literals
        found[found] = self.literals.is_text[ids[found]]
        return found

    def groups(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return, for each (node, move) that has edges, the node's position, the move, and the number of edges."""
        keys = nodes.astype(np.int64) * self.n_moves
        first = np.searchsorted(self._group_keys, keys)
        sizes = np.searchsorted(self._group_keys, keys + self.n_moves) - first
        groups = ranges(first, sizes)
        edges = self._group_starts[groups + 1] - self._group_starts[groups]
        return np.repeat(np.arange(len(nodes)), sizes), self._group_keys[groups] % self.n_moves, edges

    def edges(self, nodes: np.ndarray, move: int | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the node's position and the target of each edge of the move (one for all nodes, or one for each)."""
        keys = nodes.astype(np.int64) * self.n_moves + move
        groups = np.searchsorted(self._group_keys, keys)
        owners = np.flatnonzero(self._group_keys[groups] == keys)
        starts = self._group_starts[groups[owners]]
        sizes = self._group_starts[groups[owners] + 1] - starts
        return np.repeat(owners, sizes), self._targets[ranges(starts, sizes)]

    def targets(self, nodes: np.ndarray, move: int) -> np.ndarray:
        """Return the targets of the move from each distinct node. This is faster than `edges` for a single node."""
        if len(nodes) > 1:
            return self.edges(np.array(list(set(nodes.tolist()))), move)[1]
        key = int(nodes[0]) * self.n_moves + move
        group = self._group_keys.searchsorted(key)
        end = group + (self._group_keys[group] == key)
        return self._targets[self._group_starts[group] : self._group_starts[end]]

    def facts(self, iri: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the subjects and objects of all facts with this property."""
        if iri not in self._property_ids:
            return np.zeros(0, dtype=np.int64), np.zeros(0, dtype=np.int64)
        keys = self._group_keys[:-1]
        subjects = keys[keys % self.n_moves == self.move(iri)] // self.n_moves
        owners, objects = self.edges(subjects, self.move(iri))
        return subjects[owners], objects

    def hop(self, nodes: np.ndarray, move: int) -> tuple[csr_array, np.ndarray]:
        """Return the matrix from `nodes` to the nodes one move away, and those nodes."""
        owners, targets = self.edges(nodes, move)
        reached, columns = compact(targets, self.n_terms)
        return relation(owners, columns, (len(nodes), len(reached))), reached

    def closure(
        self, nodes: np.ndarray, *moves: int, limit: float = np.inf, reflexive: bool = False
    ) -> tuple[csr_array, np.ndarray]:
        """Return what `hop` does, for one or more of any of the moves (none or more, if `reflexive`)."""

        def edges(nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            if len(moves) == 1:
                return self.edges(nodes, moves[0])
            owners, targets = np.unique(np.hstack([self.edges(nodes, move) for move in moves]), axis=1)
            return owners, targets

        if reflexive:
            first, starts = eye_array(len(nodes), dtype=np.int32, format="csr"), nodes
        else:
            owners, targets = edges(nodes)
            starts, columns = compact(targets, self.n_terms)
            first = relation(owners, columns, (len(nodes), len(starts)))
        is_seen, layers = np.zeros(self.n_terms, dtype=bool), [distinct(starts)]
        while len(layers[-1]):
            is_seen[layers[-1]] = True
            targets = edges(layers[-1])[1]
            layers.append(distinct(targets[~is_seen[targets]]))
        seen = np.sort(np.concatenate(layers))
        if len(seen) > limit:
            raise OverBudget
        owners, targets = edges(seen)
        onward = relation(owners, np.searchsorted(seen, targets), (len(seen), len(seen)))
        total = relation(np.arange(len(starts)), np.searchsorted(seen, starts), (len(starts), len(seen)))
        # Many nodes often start at the same few places of a hierarchy, which are then walked once.
        is_shared = len(starts) < len(nodes)
        new = total = total if is_shared else first @ total
        while new.nnz:
            new = binary(compose(new, onward, limit) > total)
            total = total + new
            if total.nnz > limit:
                raise OverBudget
        return compose(first, total, limit) if is_shared else total, seen

    def classes(self, nodes: np.ndarray) -> tuple[csr_array, np.ndarray]:
        """Return the matrix from `nodes` to their classes, superclasses included, and all classes."""
        types, ancestors, classes = self._hierarchy
        owners, targets = self.edges(nodes, self.move(TYPE))
        direct = relation(owners, np.searchsorted(types, targets), (len(nodes), len(types)))
        return compose(direct, ancestors), classes

    @property
    def used_classes(self) -> np.ndarray:
        return self._hierarchy[2]

    def superclasses(self, iri: str) -> set[str]:
        """Return the named classes above this one, at any distance."""
        found: set[int] = set()
        frontier = self.iri_ids([iri])
        while len(frontier):
            above = set(self.edges(frontier, self.move(SUBCLASS_OF))[1].tolist()) - found
            found |= above
            frontier = np.array(list(above), dtype=np.int64)
        return set(self.iris(np.array(list(found), dtype=np.int64)))

    @cached_property
    def class_depths(self) -> np.ndarray:
        """For each class of `classes`, how many named ones lie at or above it: fewer for a more general class."""
        above, classes = self.closure(self._hierarchy[2], self.move(SUBCLASS_OF), reflexive=True)
        return above @ self.is_iri(classes)

    @cached_property
    def _hierarchy(self) -> tuple[np.ndarray, csr_array, np.ndarray]:
        types = compact(self.facts(TYPE)[1], self.n_terms)[0]
        if SUBCLASS_OF not in self._property_ids:
            return types, eye_array(len(types), dtype=np.int32, format="csr"), types
        return types, *self.closure(types, self.move(SUBCLASS_OF), reflexive=True)

    def _position(self, term: str) -> int:
        return bisect_left(self.terms, term, key=pa.LargeStringScalar.as_py)


class Hop(NamedTuple):
    """A property, followed forward or backward, once or (if `transitive`) any number of times.

    With `members`, its object is an RDF collection, and the hop joins its subject to each member.
    """

    property: str
    inverse: bool = False
    transitive: bool = False
    members: bool = False

    def legs(self) -> tuple[Hop, Hop, Hop]:
        """Return the parts of a hop to or from members. The second is taken any number of times, or not at all."""
        ends = Hop(self.property, self.inverse), Hop(FIRST, self.inverse)
        return ends[self.inverse], Hop(REST, self.inverse), ends[not self.inverse]


Route = tuple[Hop, ...]


class Nodes:
    """A sorted set of nodes that remembers where hops lead from it. A hop of over `limit` pairs raises `OverBudget`."""

    def __init__(self, index: GraphIndex, ids: np.ndarray, limit: float) -> None:
        self.index, self.ids, self.limit = index, ids, limit
        self._hops: dict[Hop | Route, tuple[csr_array, Nodes]] = {}
        self._below: dict[Route, csc_array] = {}

    def hop(self, hop: Hop) -> tuple[csr_array, Nodes]:
        """Return the matrix from these nodes to those that the hop reaches, and those nodes."""
        if hop not in self._hops:
            index, move = self.index, self.index.move(hop.property, hop.inverse)
            if hop.members:
                into, along, out = hop.legs()
                first, cells = self.hop(into)
                second, cells = cells.above((along,))
                third, reached = cells.hop(out)
                self._hops[hop] = compose(compose(first, second, self.limit), third, self.limit), reached
            elif hop.transitive:
                self._keep(hop, *index.closure(self.ids, move, limit=self.limit))
            else:
                self._keep(hop, *index.hop(self.ids, move))
        return self._hops[hop]

    def above(self, upward: Route) -> tuple[csr_array, Nodes]:
        """Return what `hop` does, for these nodes themselves and all that any chain of the hops reaches."""
        if upward not in self._hops:
            moves = dict.fromkeys(self.index.move(hop.property, hop.inverse) for hop in upward)
            self._keep(upward, *self.index.closure(self.ids, *moves, limit=self.limit, reflexive=True))
        return self._hops[upward]

    def at_or_below(self, term: int, upward: Route) -> np.ndarray:
        """Mark the nodes that are the term, or from which a chain of the hops leads to it."""
        if upward not in self._below:
            self._below[upward] = self.above(upward)[0].tocsc()
        return _column(self._below[upward], self.above(upward)[1].ids, term)

    def of_class(self, term: int) -> np.ndarray:
        """Mark the members of a class and of its subclasses."""
        return _column(*self._memberships, term)

    def _keep(self, way: Hop | Route, matrix: csr_array, reached: np.ndarray) -> None:
        self._hops[way] = matrix, Nodes(self.index, reached, self.limit)

    @cached_property
    def _memberships(self) -> tuple[csc_array, np.ndarray]:
        """The matrix from these nodes to their classes, and the classes."""
        members, classes = self.index.classes(self.ids)
        return members.tocsc(), classes

    @cached_property
    def texts(self) -> tuple[np.ndarray, list[str]]:
        """The positions of the nodes that are text, and that text in lower case."""
        positions = np.flatnonzero(self.index.is_text(self.ids))
        return positions, self.index.literals.lowered(self.ids[positions])


def _column(matrix: csc_array, terms: np.ndarray, term: int) -> np.ndarray:
    """Mark the rows that have an entry in a term's column. `terms` is sorted, and names the columns."""
    marks, at = np.zeros(matrix.shape[0], dtype=bool), np.searchsorted(terms, term)
    if at < len(terms) and terms[at] == term:
        marks[matrix.indices[matrix.indptr[at] : matrix.indptr[at + 1]]] = True
    return marks


def _read_columns(facts: ox.Store) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
    """Return all subjects followed by all objects, and the predicates. A dump is the quickest way out of Oxigraph."""
    dump = facts.dump(format=ox.RdfFormat.N_TRIPLES, from_graph=ox.DefaultGraph()) or b""
    columns: tuple[list[pa.Array], ...] = ([], [], [])
    start = 0
    while start < len(dump):
        end = dump.find(b"\n", start + _BLOCK_BYTES) + 1 or len(dump)
        block = np.frombuffer(dump, np.uint8, end - start, start)
        # A line is `subject predicate object .`, and only its object can hold a space.
        line_ends, spaces = np.flatnonzero(block == ord("\n")), np.flatnonzero(block == ord(" "))
        line_starts = np.append(0, line_ends[:-1] + 1)
        gap = np.searchsorted(spaces, line_starts)
        first, second = spaces[gap], spaces[gap + 1]
        cuts = [line_starts, first, first + 1, second, second + 1, line_ends - 2]
        offsets = np.column_stack(cuts).ravel()
        pieces = pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(block))
        for position, column in enumerate(columns):
            column.append(pieces.take(np.arange(2 * position, len(pieces), 6)))
        start = end
    subjects, predicates, objects = columns
    return pa.chunked_array(subjects + objects, pa.large_string()), pa.chunked_array(predicates, pa.large_string())


def _numbered(terms: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """Return the distinct terms in order, and the number of each given one."""
    if not len(terms):
        return pa.array([], pa.large_string()), np.zeros(0, dtype=np.int32)
    chunks = terms.dictionary_encode().chunks
    distinct = chunks[-1].dictionary
    order = pc.sort_indices(distinct).to_numpy()
    rank = np.empty(len(order), dtype=np.int32)
    rank[order] = np.arange(len(order))
    return distinct.take(order), np.concatenate([rank[chunk.indices.to_numpy()] for chunk in chunks])

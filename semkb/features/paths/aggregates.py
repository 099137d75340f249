"""Proposes the aggregates of the numbers, dates and other ordered values that a step reaches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from semkb.features.paths.feature import PathFeature
from semkb.features.paths.frontier import Frontier
from semkb.features.paths.is_a import class_test
from semkb.features.paths.steps import Path, Step, narrowed
from semkb.features.paths.walk import Aggregate, aggregate
from semkb.graph.scales import Scale, Unit, unit_of
from semkb.graph.sparse import ranges, relation, rows_of

_AGGREGATES: dict[Scale, tuple[Aggregate, ...]] = {
    "number": ("mean", "min", "max", "sum"),
    "date": ("earliest", "latest"),
    "duration": ("mean", "min", "max", "sum"),
    **dict.fromkeys(("time", "gMonthDay", "gMonth", "gDay"), ("min", "max")),
}
# Numbers are aggregated by class of the neighbour for this many of its commonest classes.
_MOST_CLASSES = 48


@dataclass(frozen=True)
class Measures:
    """Candidates that aggregate numbers or dates, one per column, with NaN for unknown."""

    values: np.ndarray
    steps: np.ndarray
    feature: Callable[[int], PathFeature]


def propose_aggregates(frontier: Frontier, min_support: int) -> Iterator[Measures]:
    n_entities, n_nodes = frontier.pairs.shape
    for scale, aggregates in _AGGREGATES.items():
        if not (is_measure := frontier.ordered_on(scale)).any():
            continue
        per_edge = frontier.index.measures(frontier.end_terms, scale)[frontier.edge_ends]
        measured = np.flatnonzero(is_measure[frontier.edge_ends])
        cells, classes = _by_class(frontier, min_support)
        # All the nodes at the end of the path come first, and then those of each class.
        paths = [frontier.path, *(narrowed(frontier.path, class_test(frontier.index, each)) for each in classes)]
        for position in np.unique(frontier.edge_steps[measured]).tolist():
            edges = measured[frontier.edge_steps[measured] == position]
            owners = frontier.owners[edges]
            single = (cells @ np.bincount(owners, minlength=n_nodes)).reshape(n_entities, -1).max(axis=0) <= 1
            used = aggregates[:1] if single.all() else aggregates
            values = np.stack([aggregate(cells, owners, per_edge[edges], how) for how in used], axis=1)
            values = values.reshape(n_entities, -1)
            feature = partial(_feature, paths, frontier.steps[position], used, single, unit_of(scale))
            yield Measures(values, np.full(values.shape[1], position), feature)


def _feature(
    paths: Sequence[Path], step: Step, used: Sequence[Aggregate], single: np.ndarray, unit: Unit, at: int
) -> PathFeature:
    """Make the feature of a column. Each of the paths has a column for every aggregate that is used."""
    group, how = divmod(at, len(used))
    return PathFeature((*paths[group], step), used[how], single=bool(single[group]), unit=unit)


def _by_class(frontier: Frontier, min_support: int) -> tuple[csr_array, np.ndarray]:
    """Split each entity's row of `pairs` into one for all its nodes and one per class of them."""
    pairs, (n_entities, n_nodes) = frontier.pairs, frontier.pairs.shape
    if not frontier.path:
        return pairs, np.zeros(0, dtype=int)
    owners, ranks, classes = frontier.visible_classes(frontier.nodes.ids)
    reaching = pairs @ relation(owners, ranks, (n_nodes, len(classes)))
    support = np.bincount(reaching.indices, minlength=len(classes))
    support[np.bincount(ranks, minlength=len(classes)) == n_nodes] = 0
    chosen = np.argsort(-support, kind="stable")[:_MOST_CLASSES]
    chosen = chosen[support[chosen] >= min_support]
    cost = np.cumsum(np.bincount(reaching.indices, reaching.data, len(classes))[chosen])
    chosen = np.sort(chosen[cost <= frontier.nodes.limit])
    if not len(chosen):
        return pairs, chosen
    kept = np.isin(ranks, chosen)
    members = relation(owners[kept], np.searchsorted(chosen, ranks[kept]) + 1, (n_nodes, len(chosen) + 1))
    sizes = np.diff(members.indptr)[pairs.indices]
    groups = members.indices[ranges(members.indptr[pairs.indices], sizes)]
    rows = rows_of(pairs) * (len(chosen) + 1)
    rows = np.concatenate([rows, np.repeat(rows, sizes) + groups])
    columns = np.concatenate([pairs.indices, np.repeat(pairs.indices, sizes)])
    order = np.argsort(rows, kind="stable")
    return relation(rows[order], columns[order], (n_entities * (len(chosen) + 1), n_nodes)), classes[chosen]

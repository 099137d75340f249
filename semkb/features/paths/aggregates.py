"""Proposes the aggregates of the ordered values that a step reaches, for all nodes and for groups, and shares."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from scipy.sparse import csr_array
from scipy.stats import rankdata

from semkb.features.paths.feature import PathFeature
from semkb.features.paths.frontier import Counts, Frontier, counting
from semkb.features.paths.groups import Groups
from semkb.features.paths.property_names import is_additive, name_of, names_code, names_result
from semkb.features.paths.same_values import Values
from semkb.features.paths.steps import NodeTest, Path, Step
from semkb.features.paths.value import value_tests
from semkb.features.paths.walk import Aggregate, aggregate
from semkb.graph.scales import Scale, Unit, unit_of
from semkb.graph.sparse import ranges, relation, rows_of

_AGGREGATES: dict[Scale, tuple[Aggregate, ...]] = {
    "number": ("mean", "min", "max", "sum"),
    "date": ("earliest", "latest"),
    "duration": ("mean", "min", "max", "sum"),
    **dict.fromkeys(("time", "gMonthDay", "gMonth", "gDay"), ("min", "max")),
}
# The commonest groups get aggregates of their own: more of them if each measures something else.
_MOST_GROUPS, _MOST_KINDS_OF_MEASURE = 48, 256
# If codes explain this share of the spread of the values' ranks, they are different quantities, and are never pooled.
_DIFFERENT_QUANTITIES = 0.6
_MOST_SHARES, _FEWEST_IN_A_WHOLE = 16, 4
_YEARS = (1800, 2100)
_Split = tuple[csr_array, Callable[[int], Path]]
"""The nodes of each entity and group, in a row for each such pair, and the path to a group's nodes."""


@dataclass(frozen=True)
class Measures:
    """Candidates that aggregate numbers or dates, one per column, with NaN for unknown."""

    values: np.ndarray
    steps: np.ndarray
    feature: Callable[[int], PathFeature]


def propose_aggregates(frontier: Frontier, groups: Callable[[], list[Groups]], min_support: int) -> Iterator[Measures]:
    """Aggregate each step's values. `groups` gives the ways to split the nodes from which the steps start."""
    pairs, n_nodes = frontier.pairs, len(frontier.nodes.ids)

    @cache
    def split(at: int, most: int) -> _Split:
        common = groups()[at].commonest(pairs, most, min_support, frontier.nodes.limit)
        return _cells(pairs, common.members), common.path

    for scale, aggregates in _AGGREGATES.items():
        if not (is_measure := frontier.ordered_on(scale)).any():
            continue
        if scale == "number":
            is_measure &= ~frontier.is_code[frontier.end_steps]
        per_edge = frontier.index.measures(frontier.end_terms, scale)[frontier.edge_ends]
        measured = np.flatnonzero(is_measure[frontier.edge_ends])
        for position in np.unique(frontier.edge_steps[measured]).tolist():
            step, edges = frontier.steps[position], measured[frontier.edge_steps[measured] == position]
            owners, measures = frontier.owners[edges], per_edge[edges]
            apart, others = _groupings(groups(), step, owners, measures if scale == "number" else None)
            pooled: list[_Split] = [(pairs, partial(_same, frontier.path))]
            pooled += [split(at, _MOST_GROUPS) for at in others]
            senseful = _senseful(aggregates, step, measures, is_measured=apart is not None)
            for cells, path in pooled if apart is None else [split(apart, _MOST_KINDS_OF_MEASURE)]:
                if cells.shape[0]:
                    sizes = (cells @ np.bincount(owners, minlength=n_nodes)).reshape(pairs.shape[0], -1)
                    used = aggregates[:1] if (single := sizes.max(axis=0) <= 1).all() else senseful
                    values = np.stack([aggregate(cells, owners, measures, how) for how in used], axis=1)
                    values = values.reshape(pairs.shape[0], -1)
                    feature = partial(_feature, path, step, used, single, unit_of(scale))
                    yield Measures(values, np.full(values.shape[1], position), feature)


def _groupings(
    groups: Sequence[Groups], step: Step, owners: np.ndarray, numbers: np.ndarray | None
) -> tuple[int | None, list[int]]:
    """Return the position of the groups whose numbers are different quantities, or else of all that are of interest."""
    ways = {at: way for at, way in enumerate(groups) if way.by[:1] != (step,)}
    if numbers is not None and (apart := [at for at, way in ways.items() if _are_apart(way, step, owners, numbers)]):
        # The code with the most values says best what is measured: a unit may be that of several things.
        return max(apart, key=lambda at: (ways[at].says_what_is_measured, ways[at].members.shape[1])), []
    is_amount = names_result(step) or name_of(step).endswith("amount")
    return None, [at for at, way in ways.items() if is_amount or not way.by or names_code(way.by)]


def _senseful(aggregates: Sequence[Aggregate], step: Step, values: np.ndarray, is_measured: bool) -> list[Aggregate]:
    """Leave out the total of what does not add up: years, levels, and the readings of an instrument."""
    are_years = ((values >= _YEARS[0]) & (values <= _YEARS[1]) & (values % 1 == 0)).all()
    adds_up = is_additive(step) and not are_years and not (is_measured and names_result(step))
    return [how for how in aggregates if how != "sum" or adds_up]


def _same(path: Path, _: int) -> Path:
    return path


def _feature(
    path: Callable[[int], Path], step: Step, used: Sequence[Aggregate], single: np.ndarray, unit: Unit, at: int
) -> PathFeature:
    """Make the feature of a column. Each group has a column for every aggregate that is used."""
    group, how = divmod(at, len(used))
    return PathFeature((*path(group), step), used[how], single=bool(single[group]), unit=unit)


def _are_apart(groups: Groups, step: Step, owners: np.ndarray, measures: np.ndarray) -> bool:
    """Return whether the groups' values are different quantities, such as glucose and pulse."""
    if not groups.by or not (members := groups.members[owners]).nnz:
        return False
    if groups.says_what_is_measured and names_result(step):
        return True
    ranks = rankdata(measures[rows_of(members)])
    ranks, sizes = ranks - ranks.mean(), np.bincount(members.indices)
    between = (np.bincount(members.indices, ranks) ** 2 / np.maximum(sizes, 1)).sum()
    return bool(between > _DIFFERENT_QUANTITIES * (ranks @ ranks)) and len(ranks) >= 5 * np.count_nonzero(sizes)


def _cells(pairs: csr_array, members: csr_array) -> csr_array:
    """Split each entity's row of `pairs` into one for each group of its nodes."""
    (n_entities, n_nodes), n_groups = pairs.shape, members.shape[1]
    sizes = np.diff(members.indptr)[pairs.indices]
    rows = np.repeat(rows_of(pairs) * n_groups, sizes) + members.indices[ranges(members.indptr[pairs.indices], sizes)]
    order = np.argsort(rows, kind="stable")
    return relation(rows[order], np.repeat(pairs.indices, sizes)[order], (n_entities * n_groups, n_nodes))


def propose_results(frontier: Frontier, groups: Callable[[], list[Groups]]) -> Iterator[Counts]:
    """Count the observations with each code and each result that is no quantity, such as "smoker" and "yes"."""
    is_result = np.array([names_result(step) for step in frontier.steps])
    for way in (way for way in (groups() if is_result.any() else ()) if way.says_what_is_measured):
        is_measure = frontier.ordered_on("number")
        values = Values(frontier, ~is_result[frontier.end_steps] | is_measure)
        holders, n_values = values.holders(), len(values.firsts)
        codes = way.members[rows_of(holders)]
        keys, columns = np.unique(codes.indices * n_values + holders.indices[rows_of(codes)], return_inverse=True)
        if len(keys):
            counts = frontier.pairs @ relation(rows_of(holders)[rows_of(codes)], columns, (holders.shape[0], len(keys)))
            positions = frontier.end_steps[values.firsts][keys % n_values]
            steps = [frontier.steps[position] for position in positions]
            test = value_tests(frontier, values)
            yield Counts(counts, positions, partial(_result, way.path, steps, test, np.divmod(keys, n_values)))


def _result(
    path: Callable[[int], Path],
    steps: Sequence[Step],
    test: Callable[[int], NodeTest],
    columns: tuple[np.ndarray, np.ndarray],
    at: int,
    counted: bool,
) -> PathFeature:
    return counting(path(columns[0][at]), steps[at].requiring(test(columns[1][at])), counted, of_holders=True)


def propose_shares(frontier: Frontier, wholes: Counts, parts: Counts) -> Iterator[Measures]:
    """Offer the commonest counts of an entity's own neighbours as shares of them all, if most have several."""
    if frontier.path[1:]:
        return
    counts, n_nodes = parts.values, np.diff(frontier.pairs.indptr)
    repeats = np.bincount(counts.indices, counts.data > 1, counts.shape[1])
    columns = np.argsort(-repeats, kind="stable")[:_MOST_SHARES]
    columns = columns[repeats[columns] > counts.shape[0] / 10]
    counted = {column: parts.feature(column, True) for column in columns.tolist()}
    columns = np.array([column for column, feature in counted.items() if len(feature.steps) == 1], dtype=int)
    features = [replace(counted[column], aggregate="share") for column in columns.tolist()]
    totals = wholes.values[:, parts.steps[columns]].toarray().astype(float)
    if frontier.path:
        totals[:] = n_nodes[:, None]
    totals[totals == 0] = np.nan
    # Where all have the same number, a share says no more than the count.
    varies = np.fmin.reduce(totals, axis=0) < np.fmax.reduce(totals, axis=0)
    kept = np.flatnonzero(varies & (2 * (totals >= _FEWEST_IN_A_WHOLE).sum(axis=0) > (totals > 0).sum(axis=0)))
    if len(kept):
        shares = counts[:, columns[kept]].toarray() / totals[:, kept]
        yield Measures(shares, parts.steps[columns[kept]], [features[at] for at in kept].__getitem__)

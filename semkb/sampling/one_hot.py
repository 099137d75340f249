"""Finds the columns of 0 and 1 that together spell one category."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from semkb.features.columns import Column
from semkb.rules.conditions import Compare, Condition, Values, all_of, any_of, at_least, negated


def one_hot_conditions(values: Values) -> Iterator[Condition]:
    """Yield for each group the condition that at most one column is on, or exactly one if that holds in every row.

    A group is a run of columns of which every row has exactly one, or that share the start of their name, as
    `pandas.get_dummies` gives it, and of which no row has two.
    """
    columns = [f for f in values if isinstance(f, Column) and len(values[f])]
    is_binary = {f: f.kind != "category" and bool(np.isin(values[f], (0, 1)).all()) for f in columns}
    groups = [list(run) for stem, run in groupby(columns, lambda f: is_binary[f] and f.name.rpartition("_")[0]) if stem]
    start = 0
    while start < len(columns):
        total, end = np.zeros(len(values[columns[start]])), start
        while end < len(columns) and is_binary[columns[end]] and total.min() == 0 and total.max() <= 1:
            total, end = total + values[columns[end]], end + 1
        is_group = end - start > 1 and bool((total == 1).all())
        if is_group:
            groups.append(columns[start:end])
        start = end if is_group else start + 1
    for group in groups:
        total = np.sum([values[column] for column in group], axis=0)
        if len(group) > 1 and total.max() == 1:
            tests = [Compare(column, "=", 1.0) for column in group]
            at_most_one = negated(at_least(2, tests))
            yield all_of([at_most_one, any_of(tests)] if total.min() else [at_most_one])

"""Keeps virtual rows true to a table's form: the types of its columns, and its one-hot groups."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from semkb.features.columns import Column
from semkb.graph.scales import to_datetimes
from semkb.rules.conditions import Compare, Condition, Values, all_of, any_of, at_least, negated
from semkb.tables.cells import as_text


def with_virtual_rows(table: pd.DataFrame, made: Values) -> pd.DataFrame:
    columns, features = {}, defaultdict[str, list[Column]](list)
    for feature in (each for each in made if isinstance(each, Column)):
        features[feature.column].append(feature)
    for name, cells in table.items():
        columns[name] = pd.concat([cells, _typed(features[str(name)], made, cells)], ignore_index=True)
    result = pd.DataFrame(columns)
    result.attrs = table.attrs
    return result


def _typed(own: list[Column], made: Values, cells: pd.Series) -> pd.Series:
    column, values = own[0], made[own[0]]
    if column.position:
        gap = column.gaps[0] if column.gaps else ""
        letters = zip(*(made[each] for each in own), strict=True)
        sequences = ["".join(each or gap for each in row) if gap or all(row) else None for row in letters]
        new = pd.Series(sequences, dtype=object)
    elif column.kind == "category":
        spelt = {as_text(cell): cell for cell in cells.dropna().drop_duplicates()} if cells.dtype != "str" else {}
        new = pd.Series([spelt.get(text, text) for text in values], dtype=object)
    elif column.kind == "date":
        new = pd.Series(to_datetimes(values))
        zone = getattr(cells.dtype, "tz", None)
        new = new.dt.tz_localize("UTC").dt.tz_convert(zone) if zone else new
        new = new.dt.date if pd.api.types.infer_dtype(cells) == "date" else new
    elif cells.dtype.kind == "m":
        new = pd.Series(pd.to_timedelta(values, unit="D"))
    else:
        new = pd.Series(values).astype("boolean" if column.kind == "boolean" else float)
        if cells.dtype.kind in "iu" and not _fits(values[~np.isnan(values)], cells.dtype):
            return new
    if isinstance(cells.dtype, pd.CategoricalDtype) and not new.dropna().isin(cells.cat.categories).all():
        return new
    holds_gaps = not isinstance(cells.dtype, np.dtype) or cells.dtype.kind not in "biu"
    return new.astype(cells.dtype) if holds_gaps or new.notna().all() else new


def _fits(values: np.ndarray, integers: Any) -> bool:
    limits = np.iinfo(getattr(integers, "numpy_dtype", integers.type))
    return bool(np.all((values % 1 == 0) & (limits.min <= values) & (values <= limits.max)))


def labels_like(y: Any, labels: np.ndarray) -> Any:
    """Return the labels in the kind of container that `y` is."""
    if isinstance(y, pd.DataFrame):
        return labels_like(y.iloc[:, 0], labels).to_frame()
    if isinstance(y, pd.Series):
        is_listed = isinstance(y.dtype, pd.CategoricalDtype) and set(labels) <= set(y.cat.categories)
        return pd.Series(labels, name=y.name, dtype=y.dtype if is_listed else None)
    return labels.tolist() if isinstance(y, list) else labels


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

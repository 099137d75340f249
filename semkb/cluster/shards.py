"""Cuts rows into shards, and writes the shards' results to one Parquet file in order."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from functools import partial
from itertools import islice
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from semkb import progress
from semkb.arguments import refuse_unordered
from semkb.cluster.workers import spread
from semkb.errors import InputError, SemkbWarning, counted, warn
from semkb.features.feature import Feature
from semkb.store.atomic import check_output, replacing
from semkb.store.files import require_file, user_path
from semkb.tables import read_table
from semkb.tables.read import without_index

SHARD_SIZE = 10_000
_MOST_WARNINGS = 5
# In memory, these kinds are floats in a shard with an unknown value, and not in the others.
_TYPES = {"boolean": pa.bool_(), "count": pa.int64()}

PathLike = str | os.PathLike[str]


class Shard(NamedTuple):
    """Some rows, and how many come before them."""

    start: int
    rows: Any


def cut(X: Any, size: int, like: Any = None) -> Iterator[Shard]:
    """Yield the shards of a table, a table's file, or an iterable of entities or of tables. Read one at a time."""
    if not isinstance(size, Integral) or size < 1:
        raise InputError(f"`shard_size` must be a whole number above 0, not {size!r}.")
    start = 0
    for piece in _pieces(X, int(size), like):
        for first in range(0, len(piece), size):
            rows = getattr(piece, "iloc", piece)[first : first + size]
            yield Shard(start, rows)
            start += len(rows)


def _pieces(X: Any, size: int, like: Any) -> Iterator[Any]:
    refuse_unordered(X)
    if isinstance(X, str | os.PathLike):
        is_parquet = Path(X).suffix.lower() == ".parquet"
        yield from _parquet_pieces(Path(X), size) if is_parquet else [read_table(X, like=like)]
    elif hasattr(X, "shape"):
        yield X
    elif isinstance(X, Mapping) or not np.iterable(X):
        raise InputError(f"`X` is a table, its file, or an iterable of entities or tables; not a {type(X).__name__}.")
    else:
        items = iter(X)
        for first in items:
            is_table = isinstance(first, pd.DataFrame | pd.Series | np.ndarray)
            yield first if is_table else np.array([first, *islice(items, size - 1)], dtype=object)


def _parquet_pieces(path: Path, size: int) -> Iterator[pd.DataFrame]:
    try:
        with pq.ParquetFile(require_file(path)) as file:
            yield from (without_index(batch.to_pandas()) for batch in file.iter_batches(size))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: cannot be read as Parquet ({error}). Export it again.") from error


def check_parquet(output: PathLike | None, *inputs: Any, form: str | None = None) -> Path:
    """Refuse, before the work starts, an output that sharded work cannot be written to."""
    if output is None or Path(output).suffix.lower() != ".parquet" or form not in (None, "parquet"):
        raise InputError("Sharded work is written to Parquet. Name a .parquet file as the output, and no format.")
    path = user_path(output)
    check_output(path, *(Path(each) for each in inputs if isinstance(each, str | os.PathLike)))
    return path


def write_shards(
    work: Callable[[Shard], pd.DataFrame],
    shards: Iterable[Shard],
    output: Path,
    scheduler: Any,
    features: Iterable[Feature] = (),
) -> int:
    """Write each shard's table as a row group, and return the number of rows. A failure leaves no file."""
    types = {feature.name: _TYPES[feature.kind] for feature in features if feature.kind in _TYPES}
    writer, written, shown, n_unshown = None, 0, set[str](), 0
    with replacing(output) as file, ExitStack() as stack:
        results: Any = spread(partial(_computed, work, types), shards, scheduler)
        for table, notes in stack.enter_context(closing(results)):
            place = f"Rows {written + 1:,} to {written + len(table):,}" if len(table) > 1 else f"Row {written + 1:,}"
            writer = writer or stack.enter_context(pq.ParquetWriter(file, table.schema))
            try:
                writer.write_table(table.cast(writer.schema))
            except (pa.ArrowException, ValueError) as error:
                raise InputError(f"{place}: the columns differ from those before ({error}). Make them alike.") from None
            for note in (note for note in notes if note not in shown):
                if len(shown) < _MOST_WARNINGS:
                    shown.add(note)
                    warn(f"{place}: {note}")
                else:
                    n_unshown += 1
            written += len(table)
            progress.report("Rows written", written)
        if not written:
            raise InputError("There are no rows to work on. Check the table or the entities.")
    if n_unshown:
        warn(f"Later rows gave {counted(n_unshown, 'more warning')}.")
    return written


def _computed(
    work: Callable[[Shard], pd.DataFrame], types: Mapping[str, pa.DataType], shard: Shard
) -> tuple[pa.Table, list[str]]:
    with warnings.catch_warnings(record=True) as caught, progress.listening(None):
        warnings.simplefilter("always", SemkbWarning)
        frame = work(shard)
    columns = {str(name): _column(cells, types.get(str(name))) for name, cells in frame.items()}
    return pa.table(columns), list(dict.fromkeys(str(each.message) for each in caught))


def _column(cells: pd.Series, kind: pa.DataType | None) -> pa.Array:
    """Convert a column to Arrow, with a type that does not depend on the cells that this shard happens to have."""
    if cells.dtype.kind == "O":
        return pa.array(cells.astype("str"), pa.large_string())
    return pa.array(cells).cast(kind) if kind else pa.array(cells)

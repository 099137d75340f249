"""Turns SPARQL results in TSV into a typed DataFrame, working on whole columns."""

import re
from collections.abc import Iterator
from contextlib import suppress
from string import ascii_letters, digits

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from semkb.errors import some_of, warn
from semkb.vocabulary import XSD

_TEXT = pa.large_string()
_TIME, _UTC_TIME = pa.timestamp("us"), pa.timestamp("us", "UTC")
_ESCAPES = {"t": "\t", "n": "\n", "r": "\r", "b": "\b", "f": "\f"}
_BLOCK_BYTES = 2**18
_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}

# The positions of some cells of a column, and their values, all of one type. Integers over 64 bits are in a list.
Chunk = tuple[np.ndarray, pa.Array | list[int]]


def typed_frame(tsv: bytes, names: list[str]) -> pd.DataFrame:
    """Turn SPARQL results in TSV, with the variables `names`, into a DataFrame of typed columns."""
    if not names or tsv.index(b"\n") + 1 == len(tsv):
        return pd.DataFrame(index=range(tsv.count(b"\n") - 1), columns=names, dtype=object)
    data, width = np.frombuffer(tsv, np.uint8), len(names)
    ends = _cell_ends(data)
    columns = {
        name: _column(data, ends[width + position - 1 : -1 : width] + 1, ends[width + position :: width])
        for position, name in enumerate(names)
    }
    return pd.DataFrame(columns, copy=False)


def _cell_ends(data: np.ndarray) -> np.ndarray:
    """Return the offsets of the tabs and line ends. Within a term both are escaped, so each ends a cell."""
    blocks = ((start, data[start : start + _BLOCK_BYTES]) for start in range(0, len(data), _BLOCK_BYTES))
    return np.concatenate([start + np.flatnonzero((each == ord("\t")) | (each == ord("\n"))) for start, each in blocks])


def _texts(data: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> pa.Array:
    """Copy these slices of the data at once, by taking every other item of an array that also has the gaps."""
    offsets = np.column_stack([starts, stops]).ravel()
    with_gaps = pa.Array.from_buffers(_TEXT, len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])
    # Arrow's own pool is slower than the system's to hand out memory for the first time.
    return pc.take(with_gaps, np.arange(0, len(offsets), 2), memory_pool=pa.system_memory_pool())


def _column(data: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> pd.Series:
    chunks = _with_one_number_type(list(_chunks(data, starts, stops)))
    arrays = [values for _, values in chunks if isinstance(values, pa.Array)]
    if len(arrays) == len(chunks) and len({values.type for values in arrays}) == 1:
        values = pa.concat_arrays(arrays) if len(arrays) > 1 else arrays[0]
        if len(arrays) > 1 or len(values) < len(starts):
            order = np.full(len(starts), -1)
            order[np.concatenate([rows for rows, _ in chunks])] = np.arange(len(values))
            values = values.take(pa.array(order, mask=order < 0))
        return values.to_pandas(types_mapper=_NULLABLE.get if values.null_count else None)
    mixed = np.full(len(starts), None, dtype=object)
    for rows, values in chunks:
        if isinstance(values, list):
            mixed[rows] = np.array(values, dtype=object)
        elif pa.types.is_timestamp(values.type):  # a Timestamp is slow to make, and dates recur
            coded = values.dictionary_encode()
            mixed[rows] = coded.dictionary.to_pandas().to_numpy(object)[coded.indices.to_numpy()]
        else:
            mixed[rows] = values.to_numpy(zero_copy_only=False)
    return pd.Series(mixed, dtype=object, copy=False)


def _with_one_number_type(chunks: list[Chunk]) -> list[Chunk]:
    """Convert the integers to floats, if the rest of the column is floats and no digit is lost."""
    if {getattr(values, "type", None) for _, values in chunks} == {pa.int64(), pa.float64()}:
        with suppress(pa.ArrowInvalid):
            return [(rows, pc.cast(values, pa.float64())) for rows, values in chunks]
    return chunks


def _split(rows: np.ndarray, cells: pa.Array, chosen: np.ndarray) -> tuple[np.ndarray, pa.Array]:
    return (rows, cells) if chosen.all() else (rows[chosen], cells.filter(chosen))


def _inside(cells: pa.Array, start: int, stop: int) -> pa.Array:
    return pc.binary_slice(cells.view(pa.large_binary()), start, stop).view(_TEXT)


def _chunks(data: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> Iterator[Chunk]:
    """Parse the cells, which are Turtle terms, in groups of one type, told by their first and last characters."""
    bound = stops > starts
    first, last = data[starts], data[stops - 1]
    quoted, bracketed = first == ord('"'), first == ord("<")
    triple = bracketed & (data.take(starts + 1, mode="clip") == ord("<"))
    verbatim, boolean = triple | (first == ord("_")), (first == ord("t")) | (first == ord("f"))
    typed = quoted & (last == ord(">"))
    if len(rows := np.flatnonzero(bracketed & ~triple)):
        yield rows, _texts(data, starts[rows] + 1, stops[rows] - 1)
    readers = (
        (verbatim, lambda rows, some: [(rows, some)]),
        (boolean, lambda rows, some: [(rows, pc.equal(some, "true"))]),
        (bound & ~(quoted | bracketed | verbatim | boolean), _numbers),
        (quoted & ~typed, _strings),
        (typed, _typed_literals),
    )
    for chosen, read in readers:
        if len(rows := np.flatnonzero(chosen)):
            yield from read(rows, _texts(data, starts[rows], stops[rows]))


def _where(mask: pa.Array) -> np.ndarray:
    return mask.to_numpy(zero_copy_only=False)


def _numbers(rows: np.ndarray, cells: pa.Array) -> Iterator[Chunk]:
    whole = _where(pc.ascii_is_decimal(pc.ascii_ltrim(cells, "+-")))
    if not whole.all():
        yield rows[~whole], cells.filter(~whole).cast(pa.float64())
    if whole.any():
        rows, cells = _split(rows, cells, whole)
        try:
            yield rows, cells.cast(pa.int64())
        except pa.ArrowInvalid:
            yield rows, [int(text) if len(text) < 4000 else text for text in cells.to_pylist()]


def _unescaped(texts: pa.Array) -> pa.Array:
    if not (np.frombuffer(texts.buffers()[2] or b"", np.uint8) == ord("\\")).any():
        return texts
    escaped = pc.match_substring(texts, "\\")
    plain = [
        re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), text)
        for text in texts.filter(escaped).to_pylist()
    ]
    return pc.replace_with_mask(texts, escaped, pa.array(plain, _TEXT))


def _strings(rows: np.ndarray, cells: pa.Array) -> Iterator[Chunk]:
    untagged = pc.ascii_rtrim(cells, ascii_letters + digits + "@-")
    yield rows, _unescaped(_inside(untagged, 1, -1))


def _typed_literals(rows: np.ndarray, cells: pa.Array) -> Iterator[Chunk]:
    while len(rows):
        datatype = cells[0].as_py().rpartition('"')[2]
        alike = _where(pc.ends_with(cells, '"' + datatype))
        some_rows, some = _split(rows, cells, alike)
        texts = _inside(some, 1, -1 - len(datatype.encode()))
        yield from _converted(some_rows, texts, datatype.removeprefix(f"^^<{XSD}")[:-1])
        rows, cells = rows[~alike], cells.filter(~alike)


def _converted(rows: np.ndarray, texts: pa.Array, datatype: str) -> Iterator[Chunk]:
    """Convert the texts to the datatype's Python type. What does not fit it, and any other datatype, stays text."""
    if datatype in ("double", "float", "decimal"):
        yield from _cast(rows, texts, pa.float64())
    elif datatype == "date":
        yield from _cast(rows, texts, _TIME, r"(Z|[+-]\d\d:\d\d)$", "")
    elif datatype == "dateTime":
        zoned = _where(pc.match_substring_regex(texts, r"(Z|[+-]\d\d:\d\d)$"))
        for chosen, target in ((zoned, _UTC_TIME), (~zoned, _TIME)):
            if chosen.any():
                yield from _cast(*_split(rows, texts, chosen), target, r"(\.\d{6})\d+", r"\1")
    else:
        yield rows, _unescaped(texts)


def _cast(rows: np.ndarray, texts: pa.Array, target: pa.DataType, *tidy: str) -> Iterator[Chunk]:
    """Cast the texts, if need be after the replacement `tidy`. Those that do not fit stay text."""
    with suppress(pa.ArrowInvalid):
        yield rows, texts.cast(target)
        return
    tidied = pc.replace_substring_regex(texts, *tidy) if tidy else texts
    bad = _where(pc.is_in(tidied, pa.array(_unfit(tidied.unique(), target), _TEXT)))
    if bad.any():
        kind = "numbers" if target == pa.float64() else "dates (YYYY-MM-DD)"
        unfit = some_of([repr(text) for text in texts.filter(bad).unique().to_pylist()])
        warn(f"Some values are typed as {kind} but cannot be read so, and stay text: {unfit}.")
        yield rows[bad], _unescaped(texts.filter(bad))
    if not bad.all():
        yield rows[~bad], tidied.filter(~bad).cast(target)


def _unfit(texts: pa.Array, target: pa.DataType) -> list[str]:
    """Return the texts that cannot be cast, found by halving."""
    with suppress(pa.ArrowInvalid):
        texts.cast(target)
        return []
    half = len(texts) // 2
    return _unfit(texts[:half], target) + _unfit(texts[half:], target) if half else texts.to_pylist()

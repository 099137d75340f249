"""Writes a column as JSON and reads it back exactly.

The facts cannot serve for this: the store respells literals, merges equal ones and has no order.
"""

import base64
import datetime
import json
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

_READERS: dict[str, Callable[[Any], Any]] = {
    "NA": lambda _: pd.NA,
    "NaT": lambda _: pd.NaT,
    "float": float,
    "decimal": Decimal,
    "bytes": bytes.fromhex,
    "timestamp": pd.Timestamp,
    "datetime": datetime.datetime.fromisoformat,
    "date": datetime.date.fromisoformat,
    "time": datetime.time.fromisoformat,
    "duration": pd.Timedelta,
}


def encode_cells(column: pd.Series | pd.Index) -> str:
    """Return the column as JSON. Raises TypeError or ValueError for cells that are not plain data."""
    return json.dumps(_encode(pd.Series(column, dtype=column.dtype)), allow_nan=False)


def decode_cells(text: str) -> pd.Series:
    """Return the column that `encode_cells` was given, indexed from 0."""
    return _decode(json.loads(text))


def _encode(column: pd.Series) -> dict[str, Any]:
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        categories = _encode(pd.Series(dtype.categories, dtype=dtype.categories.dtype))
        return {"categories": categories, "ordered": bool(dtype.ordered), "codes": _encode(column.cat.codes)}
    if isinstance(dtype, pd.SparseDtype):
        return {"dense": _encode(column.sparse.to_dense()), "fill": _tagged(dtype.fill_value)}
    if pd.api.types.is_object_dtype(dtype):
        return {"objects": [_tagged(cell) for cell in column.tolist()]}
    table = pa.Table.from_pandas(column.to_frame("cells"), preserve_index=False)
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write_table(table)
    encoded: dict[str, Any] = {"arrow": base64.b64encode(sink.getvalue()).decode()}
    if isinstance(dtype, pd.StringDtype):
        encoded["storage"] = dtype.storage
    elif isinstance(dtype, pd.ArrowDtype):
        encoded["storage"] = "arrow"
    return encoded


def _decode(encoded: dict[str, Any]) -> pd.Series:
    if "categories" in encoded:
        categories = _decode(encoded["categories"])
        dtype = pd.CategoricalDtype(pd.Index(categories, dtype=categories.dtype), encoded["ordered"])
        return pd.Series(pd.Categorical.from_codes(_decode(encoded["codes"]), dtype=dtype))
    if "dense" in encoded:
        dense = _decode(encoded["dense"])
        return dense.astype(pd.SparseDtype(dense.dtype, _untagged(encoded["fill"])))
    if "objects" in encoded:
        return pd.Series([_untagged(cell) for cell in encoded["objects"]], dtype=object)
    table = pa.ipc.open_stream(base64.b64decode(encoded["arrow"])).read_all()
    storage = encoded.get("storage")
    column = table.to_pandas(types_mapper=pd.ArrowDtype if storage == "arrow" else None)["cells"].rename(None)
    if isinstance(column.dtype, pd.StringDtype) and column.dtype.storage != storage:
        gap = {} if column.dtype.na_value is pd.NA else {"na_value": np.nan}
        return column.astype(pd.StringDtype(storage, **gap))
    return column


def _tagged(cell: Any) -> Any:
    """Return a cell as JSON. A type that JSON lacks becomes a dict of one item, whose key names the type."""
    match cell:
        case None | bool() | int() | str():
            return cell
        case _ if cell is pd.NA or cell is pd.NaT:
            return {"NA" if cell is pd.NA else "NaT": None}
        case float() | np.floating():
            return {"float": repr(float(cell))}
        case Decimal():
            return {"decimal": str(cell)}
        case bytes():
            return {"bytes": cell.hex()}
        case pd.Timestamp() | np.datetime64():
            return {"timestamp": pd.Timestamp(cell).isoformat()}
        case datetime.datetime():
            return {"datetime": cell.isoformat()}
        case datetime.date() | datetime.time():
            return {"date" if isinstance(cell, datetime.date) else "time": cell.isoformat()}
        case datetime.timedelta() | np.timedelta64():
            return {"duration": str(pd.Timedelta(cell))}
        case np.integer() | np.bool_():
            return cell.item()
        case list() | tuple() | np.ndarray():
            return [_tagged(item) for item in cell]
    raise TypeError(f"it holds a {type(cell).__name__}")


def _untagged(cell: Any) -> Any:
    if isinstance(cell, dict):
        ((tag, text),) = cell.items()
        return _READERS[tag](text)
    return [_untagged(item) for item in cell] if isinstance(cell, list) else cell

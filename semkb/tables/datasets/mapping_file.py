"""Reads and writes a table's mapping as TOML, which people edit."""

import json
import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from semkb.errors import InputError, did_you_mean
from semkb.store.files import require_file
from semkb.tables.cells import as_text
from semkb.tables.datasets.mapping import ColumnMapping, Pairs, TableMapping
from semkb.tables.text import decode, read_bytes

MappingLike = TableMapping | Mapping[str, Any] | str | os.PathLike[str]


def read_mapping(source: MappingLike) -> TableMapping:
    """Read the mapping in a TOML file such as `semkb map` drafts, or in a dict of the same shape."""
    if isinstance(source, TableMapping):
        return source
    if isinstance(source, Mapping):
        return _mapping(source, "The mapping")
    path = require_file(os.fspath(source))
    text = decode(read_bytes(path), path, None)
    try:
        content = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        advice = "Retype its no-break spaces" if "\xa0" in text else 'Put names and values in "straight quotes"'
        raise InputError(f"{path} is not valid TOML: {error}. {advice}.") from None
    return _mapping(content, str(path))


def _mapping(content: Mapping[str, Any], place: str) -> TableMapping:
    def section(value: Any, what: str, kind: type | None = None) -> Mapping[Any, Any]:
        if not isinstance(value, Mapping):
            raise InputError(f"{place}: {what} must hold lines of `name = value`, not {value!r}.")
        allowed = [each.name for each in fields(kind) if each.name != "column"] if kind else value
        for key in value:
            if key not in allowed:
                hint = did_you_mean(str(key), allowed) or f" It takes {', '.join(allowed)}."
                raise InputError(f"{place}: {what} has no setting {key!r}.{hint}")
        return value

    def text(value: Any, what: str) -> str:
        if isinstance(value, Mapping | list | tuple):
            raise InputError(f"{place}: {what} must be one name or number. A key with a dot in it needs quotes.")
        return "" if value is None else as_text(value).strip()

    def pairs(value: Any, what: str) -> Pairs:
        return tuple((as_text(key), text(item, f"{key!r} in {what}")) for key, item in section(value, what).items())

    def column(name: str, entry: Any) -> ColumnMapping:
        what = f"[columns.{name}]"
        entry = section({"property": entry} if isinstance(entry, str) else entry, what, ColumnMapping)
        missing = entry.get("missing", [])
        mapped = ColumnMapping(
            str(name),
            text(entry.get("property"), f"the property of {what}"),
            pairs(entry.get("values", {}), f"the values of {what}"),
            text(entry.get("positions"), f"the positions of {what}"),
            tuple(text(gap, f"`missing` in {what}") for gap in (missing if isinstance(missing, list) else [missing])),
        )
        if mapped.position_names() and mapped.property:
            raise InputError(f"{place}: {what} has positions, which are its properties. Remove `property`.")
        return mapped

    def entries(name: str, given: Any) -> list[ColumnMapping]:
        found = [column(name, entry) for entry in (given if isinstance(given, list) else [given])]
        if len(found) > 1 and not all(each.property for each in found):
            raise InputError(f"{place}: column {name!r} has several entries, so each needs a `property`.")
        gaps = tuple(dict.fromkeys(gap for each in found for gap in each.missing))
        return [replace(each, missing=gaps) for each in found]

    section(content, "a mapping", TableMapping)
    listed = section(content.get("columns", {}), "[columns]")
    columns = tuple(each for name, given in listed.items() for each in entries(name, given))
    return TableMapping(text(content.get("rows"), "rows"), pairs(content.get("labels", {}), "[labels]"), columns)


def mapping_text(mapping: TableMapping, remarks: Mapping[tuple[str, ...], str] | None = None) -> str:
    """Write the mapping as TOML. `remarks`, keyed by `(column,)` or `(column, cell)`, become comments."""

    def line(key: str, value: Any, *about: str) -> str:
        remark = " ".join((remarks or {}).get(about, "").split())
        return f"{key} = {_quoted(value)}" + (f"  # {_quoted(remark)[1:-1]}" if remark else "")

    lines = [line("rows", mapping.rows)] if mapping.rows else []
    if mapping.labels:
        lines += ["", "[labels]", *(line(_key(label), meaning, "", label) for label, meaning in mapping.labels)]
    for each in mapping.columns:
        setting = ("positions", each.positions) if each.positions else ("property", each.property)
        heading = f"[columns.{_key(each.column)}]"
        lines += ["", f"[{heading}]" if len(mapping.entries(each.column)) > 1 else heading, line(*setting, each.column)]
        if each.missing:
            lines.append(line("missing", list(each.missing)))
        lines += [line(f"values.{_key(cell)}", meaning, each.column, cell) for cell, meaning in each.values]
    return "\n".join(lines).lstrip() + "\n"


def _quoted(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _key(text: str) -> str:
    return text if re.fullmatch(r"[A-Za-z0-9_-]+", text) else _quoted(text)

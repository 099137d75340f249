"""Frozen dataclasses to JSON values and back. Decoding builds only the types that the annotations allow."""

from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass
from functools import cache
from math import isfinite
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from semkb.features import kinds  # noqa: F401  # a file may name only the subclasses that are imported

_hints: Callable[[Any], dict[str, Any]] = cache(get_type_hints)


def encode(value: Any) -> Any:
    if is_dataclass(value):
        parts = {field.name: encode(getattr(value, field.name)) for field in fields(value) if field.init}
        return {"type": type(value).__name__, **parts}
    if isinstance(value, frozenset):
        return encode(sorted(value))
    return [encode(item) for item in value] if isinstance(value, tuple | list) else value


def decode(data: Any, annotation: Any) -> Any:
    """Return the value of this type that `data` encodes. Raises `ValueError` or `TypeError` if it encodes none."""
    for option in _options(annotation):
        origin, arguments = get_origin(option), get_args(option)
        if is_dataclass(option):
            if isinstance(data, dict) and data.get("type") == option.__name__:  # type: ignore[union-attr]
                hints = _hints(option)
                parts = {name: decode(part, hints.get(name)) for name, part in data.items() if name != "type"}
                return option(**parts)  # type: ignore[operator]
        elif origin in (tuple, frozenset):
            if isinstance(data, list):
                item_types = arguments if origin is tuple and ... not in arguments else arguments[:1] * len(data)
                return origin(decode(item, kind) for item, kind in zip(data, item_types, strict=True))
        elif origin is Literal:
            if data in arguments:
                return data
        elif option is float:
            if type(data) in (int, float) and isfinite(data):
                return float(data)
        elif type(data) is option:
            return data
    raise ValueError(f"unexpected value {str(data)[:60]!r}")


def _options(annotation: Any) -> Iterator[Any]:
    if get_origin(annotation) is Union:
        for member in get_args(annotation):
            yield from _options(member)
    else:
        yield annotation
        if isinstance(annotation, type) and is_dataclass(annotation):
            for subclass in annotation.__subclasses__():
                yield from _options(subclass)

"""The model file: versioned JSON, which holds data and never code."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha256
from os import PathLike
from typing import Any

import numpy as np

from semkb.codec import decode
from semkb.errors import InputError
from semkb.store.atomic import replacing
from semkb.store.files import user_path
from semkb.vocabulary import MODEL_FORMAT

VERSION = 2


def write_model(path: str | PathLike[str], content: Mapping[str, Any]) -> None:
    whole = {"format": MODEL_FORMAT, "version": VERSION, **content}
    text = json.dumps(whole | {"checksum": _checksum(whole)}, allow_nan=False)
    with replacing(user_path(path)) as file:
        file.write(text.encode())


@contextmanager
def reading_model(path: str | PathLike[str]) -> Iterator[dict[str, Any]]:
    """Yield the file's content. Anything in it that the block cannot use is reported as damage."""
    file = user_path(path)
    if not file.is_file():
        raise InputError(f"{file}: there is no such model file. `semkb train -o FILE` or `model.save` writes one.")
    with file.open("rb") as opened:
        if MODEL_FORMAT.encode() not in opened.read(200):
            raise InputError(f"{file} is not a semkb model. `semkb train -o FILE` or `model.save` writes one.")
    try:
        content = json.loads(file.read_bytes())
        if (version := decode(content["version"], int)) <= VERSION:
            if "checksum" in content and content.pop("checksum") != _checksum(content):
                raise ValueError("it has changed since it was saved")
            yield content
            return
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise InputError(f"{file} is damaged ({error}). Restore it from a copy, or train the model again.") from error
    raise InputError(f"{file} has model format {version}, and this semkb reads up to {VERSION}. Upgrade semkb.")


def _checksum(content: Mapping[str, Any]) -> str:
    """Hash the values, not the bytes, so that indenting the file or changing its line ends does no harm."""
    return sha256(json.dumps(content).encode()).hexdigest()


def plain_parameters(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Return an estimator's parameters as JSON values. A generator of random numbers is not kept."""

    def plain(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, Mapping):
            return {"items": [[plain(key), plain(item)] for key, item in value.items()]}
        if isinstance(value, list | tuple | set | frozenset | np.ndarray):
            return [plain(item) for item in value]
        if isinstance(value, np.random.RandomState):
            return None
        return value if isinstance(value, str | int | float | None) else str(value)

    return {name: plain(value) for name, value in parameters.items()}


def restored_parameters(plain: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: restored_parameters(dict(value["items"])) if isinstance(value, dict) else value
        for name, value in plain.items()
    }

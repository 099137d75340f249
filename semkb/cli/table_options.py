"""Passes `--read NAME=VALUE` on to `read_table`."""

import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from semkb.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_TRUTH = {"true": True, "yes": True, "false": False, "no": False}
_OPTIONS: dict[str, Callable[[str], Any]] = {
    "sheet": str,
    "header": lambda text: _TRUTH[text.lower()] if text.lower() in _TRUTH else text.split(","),
    "skip": int,
    "separator": lambda text: "\t" if text in ("tab", "\\t") else text,
    "decimal": str,
    "day_first": lambda text: _TRUTH[text.lower()],
    "missing": lambda text: [marker for marker in text.split(",") if marker],
    "encoding": str,
}


def read_table_with(path: Path, settings: list[str] | None, like: Any = None) -> pd.DataFrame:
    from semkb.tables import read_table

    options = {}
    for setting in settings or ():
        name, _, value = setting.partition("=")
        name = name.replace("-", "_")
        try:
            options[name] = _OPTIONS[name](value)
        except KeyError, ValueError:
            raise InputError(
                f"--read {setting} is not understood. Give NAME=VALUE with one of {', '.join(_OPTIONS)}, "
                "as in `--read day_first=true`."
            ) from None
    try:
        with warnings.catch_warnings(record=True) as caught:
            table = read_table(path, like=like, **options)
    except InputError as error:
        raise InputError(_in_command_words(str(error))) from error
    for warning in caught:
        warnings.warn(_in_command_words(str(warning.message)), warning.category, stacklevel=2)
    return table


def _in_command_words(message: str) -> str:
    option = rf"`({'|'.join(_OPTIONS)})=([^`]*)`"
    return re.sub(option, lambda found: f"`--read {found[1]}={found[2].lower() or '...'}`", message)

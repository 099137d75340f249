"""Checks and normalises the arguments that many estimators share."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from semkb.errors import InputError

Names = str | Iterable[str] | None


def as_names(names: Names) -> list[str]:
    if names is None:
        return []
    return [str(name) for name in names] if np.iterable(names) and not isinstance(names, str) else [str(names)]


def refuse_unordered(X: Any) -> None:
    if isinstance(X, set | frozenset):
        raise InputError("A set has no order, so labels and results cannot be matched to it. Pass a list.")

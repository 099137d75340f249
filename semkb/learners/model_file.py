"""The model file: versioned JSON, which holds data and never code."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha256
from os import PathLike
from typing import Any

import numpy as np

from semkb.codec import decode, encode
from semkb.errors import InputError
from semkb.learners.base import Learner
from semkb.learners.feature_checks import check_feature
from semkb.learners.registry import LEARNERS
from semkb.models.fitted import Model, features_of
from semkb.rules.theory import Theory
from semkb.store.atomic import replacing
from semkb.store.files import user_path
from semkb.vocabulary import MODEL_FORMAT

VERSION = 1


def write_model(path: str | PathLike[str], content: Mapping[str, Any]) -> None:
    whole = {"format": MODEL_FORMAT, "version": VERSION, **content}
    text = json.dumps(whole | {"checksum": _checksum(whole)}, allow_nan=False)
    with replacing(user_path(path)) as file:
        file.write(text.encode())


@contextmanager
def reading_model(path: str | PathLike[str]) -> Iterator[dict[str, Any]]:
    """The file's content. Anything in it that the block cannot use is reported as damage."""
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
    """Of the values, not the bytes, so that indenting the file or changing its line ends does no harm."""
    return sha256(json.dumps(content).encode()).hexdigest()


def plain_parameters(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """An estimator's parameters as JSON values. A generator of random numbers is not kept."""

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


def learner_state(learner: Learner) -> dict[str, Any]:
    return {
        "name": next(name for name, kind in LEARNERS.items() if isinstance(learner, kind)),
        "parameters": plain_parameters(learner.get_params(deep=False) | {"rules": None}),
        "classes": learner.classes_.tolist(),
        "n_columns": getattr(learner, "n_features_in_", None),
        "columns": list(learner.feature_names_in_) if hasattr(learner, "feature_names_in_") else None,
        "theory": encode(learner.theory_),
        "trust": encode(tuple(learner.trust_.items())),
        "model": encode(learner.model_),
    }


def restore_learner(state: Mapping[str, Any]) -> Learner:
    learner = LEARNERS[state["name"]](**restored_parameters(state["parameters"]))
    classes = decode(state["classes"], tuple[str | bool | int | float, ...])
    learner.classes_ = np.array(classes, dtype=object if isinstance(classes[0], str) else None)
    if state["n_columns"] is not None:
        learner.n_features_in_ = decode(state["n_columns"], int)
    if state["columns"] is not None:
        learner.feature_names_in_ = np.array(decode(state["columns"], tuple[str, ...]), dtype=object)
    learner.model_ = decode(state["model"], Model)
    learner.theory_ = decode(state["theory"], Theory)
    learner.trust_ = dict(decode(state["trust"], tuple[tuple[str, float], ...]))
    for feature in dict.fromkeys([*features_of(learner.model_), *learner.theory_.features]):
        check_feature(feature)
    # Printing, and predicting a row without values, touch every part of the model.
    str(learner)
    nothing = {
        feature: np.array([None if feature.kind == "category" else np.nan]) for feature in features_of(learner.model_)
    }
    if learner.model_.probabilities(nothing, 1).shape != (1, len(classes)):
        raise ValueError("its classes and its rules disagree")
    return learner

"""Saves a `SemanticClassifier`, and loads any saved model."""

from os import PathLike
from typing import Any

from semkb.codec import decode, encode
from semkb.errors import InputError
from semkb.estimators.classifier import SemanticClassifier
from semkb.estimators.decisive import Decisive
from semkb.graph.hidden import Hidden
from semkb.learners.base import Learner
from semkb.learners.model_file import (
    learner_state,
    plain_parameters,
    reading_model,
    restore_learner,
    restored_parameters,
    write_model,
)
from semkb.linking.linker import Linking
from semkb.store import Store
from semkb.tables.datasets.mapping import TableMapping

# The fitted attributes beside the learner, with their types in the file.
_FITTED: dict[str, Any] = {
    "class_names_": tuple[str, ...],
    "entity_column_": str | None,
    "entity_class_": str | None,
    "hidden_terms_": Hidden,
    "decisive_": Decisive | None,
    "mapping_": TableMapping,
    "linking_": Linking | None,
}


def save_classifier(model: SemanticClassifier, path: str | PathLike[str]) -> None:
    if not isinstance(model.learner_, Learner):
        raise InputError(
            f"A {type(model.learner).__name__} cannot be saved without pickle. Use one of semkb's learners, "
            "or pickle the model yourself if you trust those who will load it."
        )
    state = learner_state(model.learner_)
    parameters = model.get_params(deep=False) | {"learner": state["name"]} | model.learner_.get_params(deep=False)
    # What the rules, the mapping and the links said is in the fitted model.
    kept = model.get_params(deep=False).keys() - {"kb", "links", "rules", "mapping", "relations", "select", "sampler"}
    parameters = {name: value for name, value in parameters.items() if name in kept}
    semantic = {
        "parameters": plain_parameters(parameters),
        "hidden": encode(tuple(model.hidden_.items())),
        **{name.rstrip("_"): encode(getattr(model, name)) for name in _FITTED},
    }
    write_model(path, {"learner": state, "semantic": semantic})


def load_model(path: str | PathLike[str], kb: Store | None = None) -> SemanticClassifier | Learner:
    """Read a model that `save` or `semkb train` wrote. The file is data: nothing in it is run as code.

    Parameters
    ----------
    path : str or path
    kb : KnowledgeBase, optional
        The graph to read features from. It need not be the one that the model was trained on.
    """
    with reading_model(path) as content:
        learner = restore_learner(content["learner"])
        if "semantic" not in content:
            return learner
        semantic = content["semantic"]
        model = SemanticClassifier(kb, **restored_parameters(semantic["parameters"]))
        decode([model.language, model.entity], tuple[str, str | int | None])
        for name, annotation in _FITTED.items():
            setattr(model, name, decode(semantic[name.rstrip("_")], annotation))
        model.learner_, model.classes_, model.mining_summary_ = learner, learner.classes_, None
        model.selector_ = model.sampler_ = None
        model.links_, model.theory_, model.timings_ = None, learner.theory_, {}
        model.class_names_ = [name for name, _ in zip(model.class_names_, model.classes_, strict=True)]
        model.hidden_ = dict(decode(semantic["hidden"], tuple[tuple[str, str], ...]))
        return model

"""Loads any saved model."""

from os import PathLike

from semkb.codec import decode
from semkb.estimators.classifier import SAVED_ATTRIBUTES, SemanticClassifier
from semkb.learners.base import Learner
from semkb.learners.model_file import reading_model, restored_parameters
from semkb.learners.registry import LEARNERS
from semkb.store import Store


def load_model(path: str | PathLike[str], kb: Store | None = None) -> SemanticClassifier | Learner:
    """Read a model that `save` or `semkb train` wrote. The file is data: nothing in it is run as code.

    Parameters
    ----------
    path : str or path
    kb : KnowledgeBase, optional
        The graph to read features from. It need not be the one that the model was trained on.
    """
    with reading_model(path) as content:
        learner = LEARNERS[content["learner"]["name"]].from_state(content["learner"])
        if "semantic" not in content:
            return learner
        semantic = content["semantic"]
        model = SemanticClassifier(kb, **restored_parameters(semantic["parameters"]))
        decode([model.language, model.entity], tuple[str, str | int | None])
        for name, annotation in SAVED_ATTRIBUTES.items():
            setattr(model, name, decode(semantic[name.rstrip("_")], annotation))
        model.learner_, model.classes_, model.mining_summary_ = learner, learner.classes_, None
        model.selector_ = model.sampler_ = None
        model.links_, model.theory_, model.timings_ = None, learner.theory_, {}
        model.class_names_ = [name for name, _ in zip(model.class_names_, model.classes_, strict=True)]
        model.hidden_ = dict(decode(semantic["hidden"], tuple[tuple[str, str], ...]))
        return model

"""The forms of a model that an evaluation compares: with each subset of its steps, and with other methods."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from numbers import Integral
from typing import Any

from sklearn.base import clone

from semkb.errors import InputError, did_you_mean
from semkb.estimators.classifier import SemanticClassifier

STEPS = ("mining", "rules", "selection", "balancing")
NO_STEP = "none"
DEFAULT_SELECTION = 20


@dataclass(frozen=True)
class Variant:
    """A form of the model. `steps` is None where another method takes the place of a step."""

    name: str
    model: SemanticClassifier
    steps: frozenset[str] | None = None


def usable_steps(fitted: SemanticClassifier, asked: Sequence[str] | None) -> list[str]:
    """Check the steps that were asked for. By default, return all that the data allows."""
    lacking = {
        "mining": "" if fitted.mining_summary_ else "there is no graph to mine",
        "rules": "" if fitted.theory_.rules else "no rule reaches a label",
    }
    for step in asked or ():
        if step not in STEPS:
            raise InputError(f"{step!r} is no step. Choose from {', '.join(STEPS)}.{did_you_mean(step, STEPS)}")
        if lacking.get(step):
            raise InputError(f"The step {step!r} cannot be evaluated: {lacking[step]}.")
    return [step for step in STEPS if not lacking.get(step) and (asked is None or step in asked)]


def subsets(model: SemanticClassifier, steps: Sequence[str]) -> list[Variant]:
    """Return a variant for each subset of the steps. Without "rules", only the learner loses the rules."""
    select = DEFAULT_SELECTION if model.select is None else model.select
    parameters = {"mining": "max_depth", "rules": "learn_from_rules", "selection": "select", "balancing": "sampler"}
    on = {"mining": model.max_depth, "rules": True, "selection": select, "balancing": model.sampler or True}
    off = {"mining": 0, "rules": False, "selection": None, "balancing": None}
    return [
        Variant(
            " + ".join(chosen) or NO_STEP,
            clone(model).set_params(**{parameters[step]: on[step] if step in chosen else off[step] for step in steps}),
            frozenset(chosen),
        )
        for size in range(len(steps) + 1)
        for chosen in combinations(steps, size)
    ]


def _mutual_information(X: Any, y: Any, random_state: Any) -> Any:
    from sklearn.feature_selection import mutual_info_classif

    return mutual_info_classif(X, y, discrete_features=((X == 0) | (X == 1)).all(axis=0), random_state=random_state)


def other_methods(variants: Sequence[Variant], steps: Sequence[str]) -> list[Variant]:
    """Return variants that use the usual methods for balancing and selection, with no other step than mining."""
    from imblearn.over_sampling import ADASYN, SMOTE, SVMSMOTE, BorderlineSMOTE, RandomOverSampler
    from sklearn.feature_selection import RFE, SelectKBest, chi2
    from sklearn.linear_model import LogisticRegression

    from semkb.sampling.sampler import KnowledgeSampler

    base = next(each for each in variants if each.steps == {"mining"}.intersection(steps))
    seed, changes = {"random_state": base.model.random_state}, dict[str, dict[str, Any]]()
    if "balancing" in steps:
        is_named = isinstance(base.model.learner, str)
        if is_named or hasattr(base.model.learner, "class_weight"):
            changes["class weights"] = {"class_weight" if is_named else "learner__class_weight": "balanced"}
        for sampler in (RandomOverSampler, SMOTE, BorderlineSMOTE, SVMSMOTE, ADASYN):
            changes[sampler.__name__] = {"sampler": sampler(**seed)}
        if "rules" in steps:
            changes["knowledge-only sampling"] = {"sampler": KnowledgeSampler(neighbours=False, **seed)}
    if "selection" in steps:
        select = variants[-1].model.select
        k = select if isinstance(select, Integral) else getattr(select, "k", DEFAULT_SELECTION)
        changes["mutual information"] = {"select": SelectKBest(partial(_mutual_information, **seed), k=k)}
        changes["chi-squared"] = {"select": SelectKBest(chi2, k=k)}
        elimination = RFE(LogisticRegression(max_iter=300), n_features_to_select=k, step=0.1)
        changes["recursive elimination"] = {"select": elimination}
    prefix = "mining + " if "mining" in steps else ""
    return [Variant(prefix + name, clone(base.model).set_params(**change)) for name, change in changes.items()]

"""The steps between the features and the learner: selection, and then balancing."""

from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone

from semkb.arguments import as_names
from semkb.errors import InputError
from semkb.estimators.foreign_steps import ForeignSampler, ForeignSelector
from semkb.features.columns import Column
from semkb.features.paths.near_misses import near_misses
from semkb.rules.compile.data import Data
from semkb.rules.compile.ranges import range_limits
from semkb.rules.conditions import Values
from semkb.rules.rule_set import RuleSet

if TYPE_CHECKING:
    from semkb.estimators.classifier import SemanticClassifier


def selected(
    model: "SemanticClassifier", values: Values, y: np.ndarray, rules: RuleSet, targets: list[str]
) -> tuple[Values, Any]:
    """The features that the selector keeps and those that the rules read; and the fitted selector."""
    from semkb.selection.relations import stored_relations
    from semkb.selection.selector import FeatureRankSelector, read_relations

    if isinstance(model.select, Integral) and not isinstance(model.select, bool):
        selector: Any = FeatureRankSelector(k=int(model.select), blend=True)
    elif hasattr(model.select, "get_support"):
        selector = clone(model.select)
    else:
        raise InputError(f"`select` is a number of features or a selector, not {model.select!r}.")
    if isinstance(selector, FeatureRankSelector):
        given = [read_relations(each) for each in (model.relations, selector.relations)]
        relations = [*(() if model.kb is None else stored_relations(model.kb)), *(r for each, _ in given for r in each)]
        known, names = sum((each for _, each in given), rules), [*targets, *as_names(selector.target)]
        selector.fit_values(values, y, model.theory_, known, model.kb, names, model.mapping_, relations)
    else:
        selector = ForeignSelector(selector, values, y)
    read = model.theory_.features if model.learn_from_rules or model.sampler else []
    needed = {each for feature in read for each in (feature, *near_misses(feature))}
    needed |= {each.column for feature in needed for each in getattr(feature, "cells", ())}
    return {
        f: values[f] for f, is_kept in zip(values, selector.support_, strict=True) if is_kept or f in needed
    }, selector


def balanced(
    model: "SemanticClassifier", values: Values, y: np.ndarray, rules: RuleSet, data: Data
) -> tuple[Values, np.ndarray, Any]:
    """The real and then the virtual rows, their labels, and the fitted sampler."""
    from semkb.sampling.sampler import KnowledgeSampler

    if model.sampler is True or isinstance(model.sampler, KnowledgeSampler):
        sampler = KnowledgeSampler(random_state=model.random_state) if model.sampler is True else clone(model.sampler)
    elif hasattr(model.sampler, "fit_resample"):
        sampler = ForeignSampler(model.sampler)
    else:
        raise InputError(f"`sampler` is True or a sampler, not {model.sampler!r}.")
    columns = {feature: cells for feature, cells in values.items() if isinstance(feature, Column)}
    limits = range_limits(rules.ontology, replace(data, columns=columns)) if columns else []
    values, y = sampler.resample_values(values, y, model.theory_, limits)
    return values, y, sampler

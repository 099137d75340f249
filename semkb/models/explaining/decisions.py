"""Picks, for each kind of model, the conditions that decided one row."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from semkb.errors import counted
from semkb.features.feature import Feature
from semkb.models.explaining.explanation import Decision, Reason
from semkb.models.explaining.points import card_decision
from semkb.models.explaining.reasons import Reasons
from semkb.models.explaining.ways import list_decision, tree_decision
from semkb.models.fitted import Model, Network, Preceded, RuleList, Scorecard, Tree
from semkb.models.weighted import Machines, Scaled, activations, input_matrix
from semkb.rules.conditions import Values

_INPUTS_SHOWN = 5


def decision(model: Model, row: Reasons, names: Sequence[str]) -> Decision:
    if isinstance(model, Preceded):
        if rule := next((rule for rule in model.rules if row.fires(rule.body)), None):
            return Decision("No training row had this class, so the experts' rule for it decides:", [row.of(rule.body)])
        return decision(model.model, row, [names[position] for position in model.learned])
    if isinstance(model, Tree):
        return tree_decision(model, row, names)
    if isinstance(model, RuleList):
        return list_decision(model, row, names)
    best, second = np.argsort(-model.probabilities(row.values, 1)[0], kind="stable")[:2].tolist()
    if isinstance(model, Scorecard):
        return card_decision(model, row, names, best, second)
    return Decision(*_weighed(model, row, best, second, f"{names[best]} against {names[second]}"), names[second])


def _weighed(model: Machines | Network, row: Reasons, best: int, second: int, duel: str) -> tuple[str, list[Reason]]:
    """Weigh each input by how far the winner's lead drops when it is 0. A linear model's weights add up exactly."""
    inputs = input_matrix(model.inputs, row.evaluator)
    active = np.flatnonzero(inputs[0])
    trials = np.repeat(inputs, len(active) + 2, axis=0)
    trials[np.arange(len(active)), active], trials[-2] = 0, 0
    if isinstance(model, Network):
        scores = model.layers[-1](activations(model.layers[:-1], trials))
        leads = scores[:, best] - scores[:, second]
    else:
        sign_of = {best: 1, second: -1}
        signs = [sign_of.get(m.positive, 0) if m.negative in (None, best, second) else 0 for m in model.machines]
        leads = model.margins(trials) @ signs
    weights = leads[-1] - leads[:-2]
    order = [at for at in np.argsort(-np.abs(weights), kind="stable").tolist() if abs(weights[at]) > 1e-9]
    reasons = []
    for at in order[:_INPUTS_SHOWN]:
        given = model.inputs[active[at]]
        reason = row.of_feature(given.feature) if isinstance(given, Scaled) else row.of(given)
        reasons.append(replace(reason, weight=float(weights[at])))
    if isinstance(model, Network) or model.kernel:
        return f"The lead of {duel} is {leads[-1]:+.3g}. What it would lose without each of its main inputs:", reasons
    if rest := order[_INPUTS_SHOWN:]:
        reasons.append(
            Reason(counted(len(rest), "smaller input"), None, weight=float(weights[rest].sum()), folded=True)
        )
    return f"The score of {duel}: {leads[-2]:+.3g} to start with and {leads[-1]:+.3g} in all.", reasons


def black_box_decision(
    score: Callable[[Values, int], np.ndarray], features: Sequence[Feature], row: Reasons
) -> Decision:
    """Explain another library's classifier by how far its `score` drops when each value alone is changed."""
    trials = {feature: np.repeat(row.values[feature], len(features) + 1) for feature in features}
    for at, (feature, column) in enumerate(trials.items()):
        if feature.kind in ("boolean", "count") and not pd.isna(column[at]):
            column[at] = not column[at]
        else:
            column[at] = None if feature.kind == "category" else np.nan
    scores = score(trials, len(features) + 1)
    weights, reasons = scores[-1] - scores[:-1], []
    for at in np.argsort(-np.abs(weights), kind="stable")[:_INPUTS_SHOWN].tolist():
        feature, value = features[at], row.values[features[at]][0]
        if weights[at]:
            holds = bool(value) if feature.kind == "boolean" and not pd.isna(value) else None
            reasons.append(replace(row.of_feature(feature, holds), weight=float(weights[at])))
    if not reasons:
        return Decision("No single value, reversed or made unknown, changes the classifier's score.", [])
    return Decision("What the prediction's score loses if one value is reversed or unknown:", reasons)

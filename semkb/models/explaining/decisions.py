"""Picks, for each kind of model, the conditions that decided one row."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from semkb.features.feature import Feature
from semkb.models.explaining.explanation import Reason
from semkb.models.explaining.reasons import Reasons
from semkb.models.fitted import Model, Network, Outcome, Preceded, RuleList, Scorecard, Split, Tree
from semkb.models.weighted import Machines, Scaled, activations, input_matrix
from semkb.rules.conditions import Rule, Values

Decision = tuple[str, list[Reason]]
_INPUTS_SHOWN = 10
_CONSTANT = "The model gives every entity this label."


def decision(model: Model, row: Reasons, names: Sequence[str]) -> Decision:
    """Return a sentence on how the model decided this row, and the reasons."""
    if isinstance(model, Preceded):
        tried = _until_one_fires(model.rules, row)
        if tried and tried[-1].holds:
            return "No training row had this class, so the experts' rule for it decides:", tried[-1:]
        return decision(model.model, row, [names[position] for position in model.learned])
    if isinstance(model, Tree):
        node, way = model.root, []
        while isinstance(node, Split):
            way.append(row.of(node.condition))
            node = node.then if way[-1].holds else node.otherwise
        return f"The way through the tree{_support(node)}:" if way else _CONSTANT, way
    if isinstance(model, RuleList):
        tried = _until_one_fires(model.rules, row)
        if tried and tried[-1].holds:
            return f"Rule {len(tried)} is the first that holds{_support(model.outcomes[len(tried) - 1])}:", tried
        return f"No rule holds, so the default decides{_support(model.outcomes[-1])}:" if tried else _CONSTANT, tried
    best, second = np.argsort(-model.probabilities(row.values, 1)[0], kind="stable")[:2].tolist()
    duel = f"{names[best]} against {names[second]}"
    if isinstance(model, Scorecard):
        lines = [(item.condition, item.points[best] - item.points[second]) for item in model.items]
        reasons = [row.of(condition, points if row.fires(condition) else 0) for condition, points in lines if points]
        reasons.sort(key=lambda reason: -abs(reason.weight or 0))
        start = model.base[best] - model.base[second]
        lead = start + sum(reason.weight or 0 for reason in reasons)
        tie = "; a tie goes to the first class" if lead == 0 else ""
        return f"Points for {duel}: {start:+} to start with and {lead:+g} in all{tie}.", reasons
    return _weighed(model, row, best, second, duel)


def _until_one_fires(rules: Sequence[Rule], row: Reasons) -> list[Reason]:
    first = next((at for at, rule in enumerate(rules) if row.fires(rule.body)), len(rules))
    return [row.of(rule.body) for rule in rules[: first + 1]]


def _support(outcome: Outcome) -> str:
    right, rows = outcome.support[int(np.argmax(outcome.probabilities))], sum(outcome.support)
    return f"; that was right for {right:,} of {rows:,} training rows" if rows else ""


def _weighed(model: Machines | Network, row: Reasons, best: int, second: int, duel: str) -> Decision:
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
        reason = row.of_feature(given.feature, given.feature.name) if isinstance(given, Scaled) else row.of(given)
        reasons.append(replace(reason, weight=float(weights[at])))
    if isinstance(model, Network) or model.kernel:
        return f"The lead of {duel} is {leads[-1]:+.3g}. What it would lose without each of its main inputs:", reasons
    if rest := order[_INPUTS_SHOWN:]:
        reasons.append(Reason(f"{len(rest):,} smaller inputs together", None, weight=float(weights[rest].sum())))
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
            reasons.append(replace(row.of_feature(feature, feature.name, holds), weight=float(weights[at])))
    if not reasons:
        return "No single value, reversed or made unknown, changes the classifier's score.", []
    return "What the prediction's score loses if one value is reversed or unknown:", reasons

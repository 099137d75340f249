"""The numeric inputs of the learners that weigh them, and how much each is likely to matter."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.linalg import cho_factor, cho_solve

from semkb.features.feature import Feature
from semkb.learners.training import Training
from semkb.models.weighted import Input, Scaled, input_matrix
from semkb.rules.conditions import Among, Compare, Missing, descendants

PLAIN, MENTIONED, PART, HEAD = range(4)
_FIRST_SHARES = np.array([0.15, 0.25, 0.3, 1])
_MOST_CATEGORIES = 100
_MOST_ROWS = 4000
_ROUNDS = 12
# In fitted parameters: how firmly a feature's variance is held to its group's, and a group's to its first guess.
_FEATURE_FIRMNESS, _GROUP_FIRMNESS = 3.0, 3.0


@dataclass(frozen=True)
class Design:
    """The inputs, their values on the training rows, and for each its feature's position among `features`."""

    inputs: list[Input]
    matrix: np.ndarray
    features: list[Feature]
    owners: np.ndarray

    @cached_property
    def ranges(self) -> np.ndarray:
        """Each input's lowest value, and in a second row its highest."""
        return np.stack([self.matrix.min(axis=0), self.matrix.max(axis=0)])

    @cached_property
    def columns(self) -> dict[Feature, list[int]]:
        """The positions of each feature's inputs."""
        return {feature: np.flatnonzero(self.owners == at).tolist() for at, feature in enumerate(self.features)}


def design_of(training: Training, *, matches: bool) -> Design:
    """Make an input of each category, number and missing value; with `matches`, of the rules' own features too."""
    named: dict[Feature, set[str]] = {}
    for test in descendants(rule.body for rule in training.rules):
        if isinstance(test, Among):
            named.setdefault(test.feature, set()).update(test.values)
    values = training.offered if matches else training.values
    per_feature = [_inputs(feature, column, named.get(feature, set())) for feature, column in values.items()]
    inputs = [each for own in per_feature for each in own]
    owners = np.repeat(np.arange(len(values)), [len(own) for own in per_feature])
    return Design(inputs, input_matrix(inputs, training.evaluator), list(values), owners)


def _inputs(feature: Feature, column: np.ndarray, named: set[str]) -> list[Input]:
    is_gap = pd.isna(column)
    gaps: list[Input] = [Missing(feature)] if is_gap.any() and not is_gap.all() else []
    if feature.kind == "category":
        codes, names = pd.factorize(column, sort=True)
        common = names[np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[:_MOST_CATEGORIES]]
        return [*(Among(feature, (name,)) for name in sorted({*common, *named})), *gaps]
    if feature.kind == "boolean":
        return [Compare(feature, "=", 1.0), *gaps]
    known = np.clip(column[np.isfinite(column)], -1e150, 1e150)
    if not len(known):
        return []
    # Two standard deviations are about the step from no to yes.
    return [Scaled(feature, float(known.mean()), 2 * float(known.std()) if np.ptp(known) else 1.0), *gaps]


@dataclass(frozen=True)
class Relevance:
    """The variance of each input's weight, and of the noise, when labels of -1 and 1 are regressed on the inputs.

    `left_out` is the class that this gives each row when the row is left out of the fit.
    """

    variances: np.ndarray
    noise: float
    left_out: np.ndarray


def relevance(design: Design, training: Training, *, favour: bool = True) -> Relevance:
    """Estimate the variances by maximising the evidence (MacKay's updates). Features are pooled by role in the rules.

    With `favour`, the first guess is that trusted rules and their features matter most; rows can overturn that.
    """
    advice, rows = training.advice, np.unique(np.linspace(0, len(training.classes) - 1, _MOST_ROWS).astype(int))
    kinds = np.zeros(len(design.features), dtype=int)
    for kind, trusts in ((MENTIONED, advice.mentioned), (PART, advice.parts), (HEAD, advice.heads)) if favour else ():
        kinds[[trusts.get(feature, 0) > 0.5 for feature in design.features]] = kind
    weights = training.weights[rows]
    one_hot = training.one_hot[rows]
    inputs, targets = design.matrix[rows], 2 * (one_hot[:, 1:] if len(training.labels) == 2 else one_hot) - 1
    labels, n_rows, root_weights = targets, weights.sum(), np.sqrt(weights)[:, None]
    inputs, targets = ((each - weights @ each / n_rows) * root_weights for each in (inputs, targets))
    owners, groups, n_targets = design.owners, kinds[design.owners], targets.shape[1]
    total = max(float((targets**2).sum() / n_rows / n_targets), 1e-6)
    # Each group starts with its share of the labels' variance, however many inputs it has.
    first = total * _FIRST_SHARES / np.maximum(np.bincount(groups, (inputs**2).sum(axis=0) / n_rows, 4), 0.25)
    variances, noise = first[groups], total / 4
    gram, moments = None if inputs.shape[1] > len(rows) else inputs.T @ inputs, inputs.T @ targets
    residuals, leverage = targets, np.zeros(len(rows))
    for turn in range(_ROUNDS if len(owners) else 0):
        if gram is None:
            solved = cho_solve(cho_factor((inputs * variances) @ inputs.T + noise * np.eye(len(rows))), inputs)
            means, fitted = variances[:, None] * (solved.T @ targets), variances * (inputs * solved).sum(axis=0)
        else:
            root = np.sqrt(variances)[:, None]
            inverse = cho_solve(cho_factor(root * gram * root.T / noise + np.eye(len(gram))), np.eye(len(gram)))
            means, fitted = root * (inverse @ (root * moments)) / noise, 1 - inverse.diagonal()
        if turn == _ROUNDS - 1:
            projected = solved * variances if gram is None else inputs @ (root * inverse * root.T / noise)
            leverage = (inputs * projected).sum(axis=1)
        residuals = targets - inputs @ means
        squares, fitted = (means**2).sum(axis=1), np.maximum(fitted, 0) * n_targets
        pooled = np.bincount(groups, squares, 4) + _GROUP_FIRMNESS * first
        pooled /= np.bincount(groups, fitted, 4) + _GROUP_FIRMNESS
        own = np.bincount(owners, squares, len(kinds)) + _FEATURE_FIRMNESS * pooled[kinds]
        variances = (own / (np.bincount(owners, fitted, len(kinds)) + _FEATURE_FIRMNESS))[owners]
        errors = float((residuals**2).sum())
        noise = (errors + total) / (max(n_rows * n_targets - fitted.sum(), 0) + 4)
    scores = labels - residuals / np.maximum(root_weights * (1 - leverage - weights / n_rows)[:, None], 1e-6)
    return Relevance(variances, noise, scores.argmax(axis=1) if n_targets > 1 else (scores[:, 0] > 0).astype(int))

"""What the experts' rules offer a learner, and how far the training rows bear them out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import rankdata

from semkb.features.feature import Feature
from semkb.features.paths.near_misses import near_misses
from semkb.rules.conditions import (
    Condition,
    Holds,
    Not,
    Rule,
    RuleFeature,
    alternatives,
    any_of,
    features_in,
    parts_of,
)
from semkb.rules.truth import Evaluator
from semkb.vocabulary import local_name

# Before any row is seen: the log odds that a rule is of use, and the least AUC that such a rule has.
_PRIOR, _USEFUL = 1.5, 0.7
# The log odds that rules have not missed the main thing, if the best feature beside them does just as well.
_COMPLETE = 1.0
_MOST_ROWS = 2000


@dataclass(frozen=True)
class Advice:
    """Trust runs from 0 to 1.

    Attributes
    ----------
    rules : each rule with its trust.
    reliance : the same, but low if a feature that no rule mentions tells the rule's label clearly better. The rule
        may then be true, yet is no guide to what matters. The trusts below are of this kind.
    heads : the exact truth and graded match of the rules for labels, each with its trust.
    parts : the graded match of the rules that those rest on.
    mentioned : the features and heads that the rules test, each with the most trust that one of them has.
    """

    rules: dict[Rule, float]
    reliance: dict[Rule, float]
    heads: dict[Feature, float]
    parts: dict[Feature, float]
    mentioned: dict[Feature, float]


def weigh(
    rules: Sequence[Rule], evaluator: Evaluator, classes: np.ndarray, labels: Sequence[str], plain: set[Feature]
) -> Advice:
    advice, mentioned = Advice({}, {}, {}, {}, {}), features_in(rule.body for rule in rules)
    others = plain.difference(mentioned, *map(near_misses, mentioned)) if rules else set()
    rows = np.unique(np.linspace(0, len(classes) - 1, _MOST_ROWS).astype(int))
    members = np.eye(len(labels))[classes[rows]]
    rivals = np.hstack([np.zeros((len(labels), 1)), *(_lifts(evaluator.values(f)[rows], members) for f in others)])
    for position, label in enumerate(labels):
        own = [rule for rule in rules if rule.head == label]
        sufficient = {rule.body: rule for rule in own if not rule.necessary}
        if not own:
            continue
        bodies = [rule.body for rule in own]
        graded = [any_of(sufficient), *bodies, *(head for body in bodies for head in _heads_under(body))]
        loosened = [each for feature in features_in(bodies) for each in near_misses(feature) if each in plain]
        columns = [*map(evaluator.match, dict.fromkeys(graded)), *map(evaluator.values, loosened)]
        lift = max(_lifts(column[rows], members)[position].max(initial=0) for column in columns)
        complete = _complete(lift, rivals[position], members[:, position])
        for rule in own:
            advice.rules[rule] = _trust(evaluator.match(rule.body), classes == position)
            trust = advice.reliance[rule] = advice.rules[rule] * complete
            # A definition gives the same condition as sufficient and as necessary.
            if not rule.necessary or rule.body not in sufficient:
                _raise(advice.heads, _features(rule.name, rule.body), trust)
            for head, is_wanted in _heads_under(rule.body).items():
                *exact, best = _features(head.head, head.body)
                _raise(
                    advice.parts if is_wanted else advice.mentioned, [best] if is_wanted else [*exact, best][:1], trust
                )
                _raise(advice.mentioned, exact, trust)
            _raise(advice.mentioned, features_in([rule.body]), trust)
        if len(sufficient) > 1:
            trust = _trust(evaluator.match(body := any_of(sufficient)), classes == position) * complete
            _raise(advice.heads, _features(local_name(label), body), trust)
    for feature, trust in advice.mentioned.items():
        _raise(advice.heads, (each for each in near_misses(feature) if each in plain), trust)
    return replace(advice, parts={part: trust for part, trust in advice.parts.items() if part not in advice.heads})


def _heads_under(body: Condition) -> dict[Holds, bool]:
    """The heads that a body rests on, and whether it needs each to hold. A near miss of the others means nothing."""
    found, pending = dict[Holds, bool](), [(body, True)]
    for condition, is_wanted in pending:
        if not isinstance(condition, Holds):
            pending += [(part, is_wanted != isinstance(condition, Not)) for part in parts_of(condition)]
        elif condition not in found:
            found[condition] = is_wanted
            pending.append((condition.body, is_wanted))
    return found


def _features(name: str, body: Condition) -> Iterator[Feature]:
    while isinstance(body, Holds):
        body = body.body
    yield RuleFeature(Holds(name, body), name=f"rule {name}", kind="boolean")
    if max(map(len, alternatives(body)), default=0) > 1:
        yield RuleFeature(Holds(name, body), name=f"match of {name}", kind="number")


def _raise(trusts: dict[Feature, float], features: Iterable[Feature], trust: float) -> None:
    for feature in features:
        trusts[feature] = max(trust, trusts.get(feature, 0))


def _trust(match: np.ndarray, has_label: np.ndarray) -> float:
    """The chance that the match tells the label's rows from the others, given how well it does on these."""
    inside, outside = int(has_label.sum()), int((~has_label).sum())
    if not inside or not outside or np.ptp(match) == 0:
        return float(expit(_PRIOR))
    ranks = rankdata(match)
    auc = (ranks[has_label].mean() - (inside + 1) / 2) / outside
    # Ties, as of a rule that seldom fires, narrow both what chance gives and what a useful rule can reach.
    spread = ranks.std() / np.sqrt((len(ranks) ** 2 - 1) / 12)
    lift, error = (auc - 0.5) / spread, _error(inside, outside)
    useful = max(lift, (_USEFUL - 0.5) * spread)
    return float(expit(_PRIOR + (lift**2 - (lift - useful) ** 2) / (2 * error**2)))


def _error(inside: float, outside: float) -> float:
    """The standard error of an AUC that is due to chance."""
    return float(np.sqrt((inside + outside + 1) / (12 * inside * outside)))


def _lifts(column: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Per class (a row of the result), how far from 0.5 the AUC is of a number, or of each category."""
    inside, outside = members.sum(axis=0)[:, None], (1 - members).sum(axis=0)[:, None]
    if column.dtype == object:
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        counts = np.array([np.bincount(codes, each) for each in members.T])
        sums = (counts * outside - (counts.sum(axis=0) - counts) * inside) / 2
    else:
        ranks = rankdata(column, nan_policy="omit")
        sums = members.T @ np.nan_to_num(ranks - (np.isfinite(ranks).sum() + 1) / 2)[:, None]
    return np.abs(sums) / np.maximum(inside * outside, 1)


def _complete(lift: float, rivals: np.ndarray, members: np.ndarray) -> float:
    """The chance that no rival beats the rules' lift, allowing for what the best of so many gets by luck."""
    if not 0 < members.sum() < len(members):
        return 1.0
    error = _error(members.sum(), (1 - members).sum())
    best = np.sqrt(max(rivals.max() ** 2 - 1.5 * np.log(len(rivals)) * error**2, 0))
    return float(expit(_COMPLETE + 2 * (lift - best) / error))

"""What the experts' rules offer a learner, and how far the training rows bear them out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import rankdata

from semkb.features.feature import Feature
from semkb.features.paths.combinations import near_misses
from semkb.rules import conditions
from semkb.rules.conditions import Condition, Holds, Not, Rule, RuleFeature, alternatives, any_of, features_in, parts_of
from semkb.rules.truth import Evaluator
from semkb.vocabulary import local_name

# Before any row is seen: the log odds that a rule is of use, and the least AUC that such a rule has.
_PRIOR, _USEFUL = 1.5, 0.7
# The log odds that the rules miss no important feature, if the best other feature predicts just as well.
_COMPLETE = 1.0
_MOST_ROWS = 2000


@dataclass(frozen=True)
class Advice:
    """How far to trust each rule and the features that come from it, from 0 to 1.

    Attributes
    ----------
    rules : each rule with its trust.
    reliance : each rule's trust, lowered if a feature that no rule mentions predicts its label clearly better. The
        rule may then be true, yet be a poor guide to what matters. The three below hold this lowered trust.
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
    unnamed = np.hstack([np.zeros((len(labels), 1)), *(_lifts(evaluator.values(f)[rows], members) for f in others)])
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
        complete = _complete(lift, unnamed[position], members[:, position])
        for rule in own:
            advice.rules[rule] = _trust(evaluator.match(rule.body), classes == position)
            trust = advice.reliance[rule] = advice.rules[rule] * complete
            # A definition gives the same condition as sufficient and as necessary.
            if not rule.necessary or rule.body not in sufficient:
                _raise(advice.heads, _features(rule.name, rule.body), trust)
            for head, is_wanted in _heads_under(rule.body).items():
                features = list(_features(head.head, head.body))
                if is_wanted:
                    _raise(advice.parts, features[-1:], trust)
                _raise(advice.mentioned, features[:-1] if is_wanted else features[:1], trust)
            _raise(advice.mentioned, features_in([rule.body]), trust)
        if len(sufficient) > 1:
            trust = _trust(evaluator.match(body := any_of(sufficient)), classes == position) * complete
            _raise(advice.heads, _features(local_name(label), body), trust)
    worded = {feature: feature for feature in plain}  # these equal the near misses, and have their phrases too
    for feature, trust in advice.mentioned.items():
        _raise(advice.heads, (worded[each] for each in near_misses(feature) if each in plain), trust)
    return replace(advice, parts={part: trust for part, trust in advice.parts.items() if part not in advice.heads})


def _heads_under(body: Condition) -> dict[Holds, bool]:
    """Return the heads that a body rests on, each with whether the body needs it to hold or to fail."""
    found, pending = dict[Holds, bool](), [(body, True)]
    for condition, is_wanted in pending:
        if not isinstance(condition, Holds):
            pending += [(part, is_wanted != isinstance(condition, Not)) for part in parts_of(condition)]
        elif condition not in found:
            found[condition] = is_wanted
            pending.append((condition.body, is_wanted))
    return found


def _features(name: str, body: Condition) -> Iterator[Feature]:
    """Yield a rule's truth as a feature and, if it has several conditions, its graded match."""
    body = conditions.body_of(body)
    yield RuleFeature(Holds(name, body), name=f"rule {name.removeprefix('rule ')}", kind="boolean")
    if max(map(len, alternatives(body)), default=0) > 1:
        yield RuleFeature(Holds(name, body), name=f"match of {name}", kind="number")


def _raise(trusts: dict[Feature, float], features: Iterable[Feature], trust: float) -> None:
    for feature in features:
        trusts[feature] = max(trust, trusts.get(feature, 0))


def _trust(match: np.ndarray, has_label: np.ndarray) -> float:
    """Estimate from these rows the chance that the match separates the label's rows from the others."""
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
    """Return the distance of the AUC from 0.5: a row per class, and a column for a number or for each category."""
    inside, outside = members.sum(axis=0)[:, None], (1 - members).sum(axis=0)[:, None]
    if column.dtype == object:
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        counts = np.array([np.bincount(codes, each) for each in members.T])
        sums = (counts * outside - (counts.sum(axis=0) - counts) * inside) / 2
    else:
        ranks = rankdata(column, nan_policy="omit")
        sums = members.T @ np.nan_to_num(ranks - (np.isfinite(ranks).sum() + 1) / 2)[:, None]
    return np.abs(sums) / np.maximum(inside * outside, 1)


def _complete(lift: float, other_lifts: np.ndarray, members: np.ndarray) -> float:
    """Return the chance that no other feature beats the rules' lift, allowing for luck among so many features."""
    if not 0 < members.sum() < len(members):
        return 1.0
    error = _error(members.sum(), (1 - members).sum())
    best = np.sqrt(max(other_lifts.max() ** 2 - 1.5 * np.log(len(other_lifts)) * error**2, 0))
    return float(expit(_COMPLETE + 2 * (lift - best) / error))

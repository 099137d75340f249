"""A model as unordered rules, of which exactly one fires for every row."""

from collections.abc import Iterator

from semkb.errors import InputError
from semkb.features.feature import OPERATORS
from semkb.features.paths.feature import PathFeature
from semkb.features.patterns.on_graph import GraphPattern
from semkb.models.fitted import Model, Network, Outcome, Preceded, RuleList, Scorecard, Split, Tree
from semkb.rules import conditions
from semkb.rules.conditions import AllOf, Among, Compare, Condition, Holds, Missing, Not, RuleFeature, Unknown, all_of

Branch = tuple[int, Condition]


def branches(model: Model) -> list[Branch]:
    """Return each way to a class, by the class's position. Graded matches have become k-of-n."""
    if isinstance(model, Preceded):
        first, rest = _in_order([rule.body for rule in model.rules], list(model.positions))
        return first + [(model.learned[at], all_of([rest, body])) for at, body in branches(model.model)]
    if isinstance(model, Tree):
        return list(_leaves(model.root, ()))
    if isinstance(model, RuleList | Network):
        rules = exported_rules(model) if isinstance(model, Network) else model
        *classes, default = map(best_of, rules.outcomes)
        first, rest = _in_order([rule.body for rule in rules.rules], classes)
        return [*first, (default, rest)]
    kind = "A scorecard" if isinstance(model, Scorecard) else "A support vector machine"
    raise InputError(
        f"{kind} adds up weights, which rules cannot do. Export it as SPARQL, or train a tree or a rule list."
    )


def _in_order(bodies: list[Condition], classes: list[int]) -> tuple[list[Branch], Condition]:
    """Return each rule with the need that no earlier one for another class fires, and the test that none fires."""
    found = [
        (own, all_of([plain(body), *(fails(bodies[at]) for at in range(place) if classes[at] != own)]))
        for place, (own, body) in enumerate(zip(classes, bodies, strict=True))
    ]
    return found, all_of(map(fails, bodies))


def _leaves(node: Split | Outcome, met: tuple[Condition, ...]) -> Iterator[Branch]:
    if isinstance(node, Outcome):
        body = all_of(met)
        yield best_of(node), conditions.conjunction(body.parts) if isinstance(body, AllOf) else body
    else:
        yield from _leaves(node.then, (*met, plain(node.condition)))
        yield from _leaves(node.otherwise, (*met, fails(node.condition)))


def plain(condition: Condition, is_exact: bool = False) -> Condition:
    """Return the condition without tests of a `RuleFeature`, other rules' bodies aside.

    A graded match is never unknown, but its parts may be. With `is_exact`, as under a negation, it stays false there.
    """
    match condition:
        case Compare(RuleFeature(body=body, kind="boolean"), symbol, value):
            sides = ((1.0, plain(body)), (0.0, conditions.negated(plain(body))))
            return conditions.any_of(side for truth, side in sides if OPERATORS[symbol](truth, value))
        case Compare(RuleFeature(body=body), "<" | "<=" as symbol, value):
            return fails(Compare(condition.feature, ">=" if symbol == "<" else ">", value))
        case Compare(RuleFeature()) if is_exact:
            return conditions.negated(fails(condition))
        case Compare(RuleFeature(body=body), symbol, value):
            return conditions.any_of(_share(parts, symbol, float(value)) for parts in conditions.alternatives(body))
        case Missing(RuleFeature(body=body, kind=kind)):
            return all_of([fails(body), fails(Not(body))]) if kind == "boolean" else conditions.NEVER
        case Not(part):
            return conditions.negated(plain(part, is_exact=True))
        case Compare() | Missing() | Among() | Unknown() | Holds():
            return condition
    return conditions.at_least(conditions.needed(condition), (plain(part, is_exact) for part in condition.parts))


def _share(parts: tuple[Condition, ...], symbol: str, share: float) -> Condition:
    enough = (k for k in range(len(parts) + 1) if OPERATORS[symbol](k / len(parts) if parts else 1, share))
    return conditions.at_least(next(enough, len(parts) + 1), map(plain, parts))


def fails(condition: Condition, truth: bool = True) -> Condition:
    """Return what is true where the condition does not surely have this truth, and so also where it is unknown."""
    if isinstance(condition, Compare) and isinstance(condition.feature, RuleFeature):
        if condition.feature.kind == "boolean":
            return fails(plain(condition), truth)
        if condition.operator in ("<", "<="):
            above = Compare(condition.feature, ">=" if condition.operator == "<" else ">", condition.value)
            return fails(above, not truth)
        return fails(plain(condition)) if truth else plain(condition)
    other = conditions.negated(condition) if truth else condition
    match condition:
        case Not(part):
            return fails(part, not truth)
        case Unknown():
            return conditions.ALWAYS
        case Missing():
            return plain(other)
        case Holds(head, body):
            if not any(map(_can_be_unknown, conditions.descendants([body]))):
                return other
            return Holds(f"{head} is not {'met' if truth else 'ruled out'}", fails(body, truth))
        case Among(feature, values, others):
            kept = values if truth else tuple(each for each in others or () if each not in values)
            within = Among(feature, values) if others is None and not truth else Not(Among(feature, kept))
            return conditions.any_of([within, Missing(feature)])
        case Compare(feature):
            return conditions.any_of([other, Missing(feature)]) if _can_be_unknown(condition) else other
    parts = [fails(part, truth) for part in condition.parts]
    return conditions.at_least(conditions.needed(condition, not truth), parts)


def _can_be_unknown(condition: Condition) -> bool:
    if not isinstance(condition, Compare):
        return isinstance(condition, Among | Unknown)
    feature = condition.feature
    return not (isinstance(feature, PathFeature | GraphPattern) and feature.kind in ("boolean", "count"))


def exported_rules(model: Network) -> RuleList:
    if model.refined is None:
        raise InputError("This network has no refined rules to export. Train it again.")
    return model.refined.rules


def best_of(outcome: Outcome) -> int:
    return outcome.probabilities.index(max(outcome.probabilities))

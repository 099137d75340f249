"""Conditions and models as text for people."""

from collections.abc import Iterator, Sequence
from math import ceil, floor

import numpy as np

from semkb.errors import counted, some_of
from semkb.features.paths.feature import PathFeature
from semkb.graph.scales import measure_text
from semkb.models.fitted import Model, Network, Outcome, Preceded, RuleList, Scorecard, Split, Tree, tests_of
from semkb.models.weighted import Input, Machines, Scaled
from semkb.rules import conditions
from semkb.rules.conditions import AllOf, Among, AnyOf, Compare, Condition, Holds, Missing, Not, Rule, RuleFeature, Test

_WEIGHTS_SHOWN = 10


def condition_text(condition: Condition) -> str:
    match condition:
        case Missing(feature):
            return f"{feature} is missing"
        case Not(Missing(feature)):
            return f"{feature} is known"
        case Among(feature, (value,)):
            return f"{feature} = {value}"
        case Among(feature, values):
            return f"{feature} in {{{some_of(values, 12)}}}"
        case Holds(name) | conditions.Unknown(name):
            return name
        case Not(part):
            return f"not ({condition_text(part)})"
        case AllOf(parts):
            return " and ".join(map(_nested, parts)) or "always"
        case AnyOf(parts):
            return " or ".join(map(_nested, parts)) or "never"
        case conditions.AtLeast(k, parts):
            return f"at least {k} of ({', '.join(map(_nested, parts))})"
    return _comparison(condition)


def _nested(condition: Condition) -> str:
    text = condition_text(condition)
    return f"({text})" if isinstance(condition, AllOf | AnyOf) else text


def _comparison(test: Compare) -> str:
    feature, symbol, value = test.feature, test.operator, test.value
    if isinstance(value, str):
        return f"{feature} {symbol} {value}"
    if isinstance(feature, RuleFeature) and feature.kind != "boolean":
        return _graded(feature, symbol, value)
    if feature.kind == "boolean" and symbol == "=":
        return str(feature) if value else f"not ({feature})"
    if feature.kind == "count" and symbol in ("<=", ">") and value % 1:
        if symbol == ">":
            return f"{feature} >= {ceil(value)}"
        return f"{feature} <= {floor(value)}" if value > 1 else f"{feature} = 0"
    return f"{feature} {symbol} {measure_text(value, feature.scale)}"


def _graded(feature: RuleFeature, symbol: str, share: float) -> str:
    options = conditions.alternatives(feature.body)
    sizes = sorted({len(parts) for parts in options})
    rule = feature.name.removeprefix("match of ")
    whose = rule if len(options) == 1 else f"a rule for {rule}"
    if len(sizes) > 1:
        return f"{'over' if symbol == '>' else 'at most'} {100 * share:g}% of the conditions of {whose}"
    fewest = floor(share * sizes[0]) + 1
    amount = f"at least {fewest}" if symbol == ">" else f"at most {fewest - 1}"
    return f"{amount} of the {sizes[0]} conditions of {whose}"


def model_text(model: Model, labels: Sequence[str], rules: Sequence[Rule] = ()) -> str:
    """Return the model as text. `labels` name its classes, and `rules` are the experts' rules that it learned from."""
    if isinstance(model, Preceded):
        first = [
            f"  if {condition_text(rule.body)} -> {labels[at]}"
            for rule, at in zip(model.rules, model.positions, strict=True)
        ]
        rest = model_text(model.model, [labels[position] for position in model.learned], rules)
        heading = "Rules for the classes that no training row had:"
        return "\n".join([heading, *first, f"Otherwise: {rest}"]) if first else rest
    if isinstance(model, Machines | Network):
        return "\n".join(_machines(model, labels) if isinstance(model, Machines) else _network(model, labels))
    tests = tests_of(model)
    size = counted(len(tests), "test")
    if isinstance(model, Scorecard):
        lines = list(_scorecard(model, labels, size))
    elif isinstance(model, Tree):
        lines = [f"Decision tree with {size}. In brackets: the training rows that it gets right there."]
        lines += _branches(model.root, labels, "")
    else:
        lines = [f"Rule list with {size}. The first rule that holds decides. In brackets: its training rows."]
        lines += _rules(model, labels)
    if isinstance(model, Tree | RuleList) and rules and tests:
        outcomes = (model.as_rule_list() if isinstance(model, Tree) else model).outcomes
        if not all(any(outcome.support) for outcome in outcomes):
            lines.append("A label without brackets rests on the experts' rules, and on no training row.")
    if any(map(_can_be_unknown, tests)):
        lines.append("A test of a missing value does not hold.")
    return "\n".join([*lines, *_origins(tests, rules)])


def _origins(tests: Sequence[Test], rules: Sequence[Rule]) -> Iterator[str]:
    """Yield lines that name the experts' rules that mention the tested features."""
    tested = dict.fromkeys(test.feature for test in tests if isinstance(test, Compare | Missing))
    mentions = [(rule.name, set(conditions.features_in([rule.body]))) for rule in rules]
    sources: dict[tuple[str, ...], list[str]] = {}
    for feature in tested:
        if names := tuple(dict.fromkeys(name for name, features in mentions if feature in features)):
            sources.setdefault(names, []).append(str(feature))
    for names, features in sources.items():
        yield f"From the {'rules' if len(names) > 1 else 'rule'} {some_of(names)}: {'; '.join(features)}"


def _can_be_unknown(test: Test) -> bool:
    if not isinstance(test, Compare):
        return not isinstance(test, Missing)
    return not (isinstance(test.feature, PathFeature) and test.feature.kind in ("boolean", "count"))


def _verdict(outcome: Outcome, labels: Sequence[str]) -> str:
    best, rows = int(np.argmax(outcome.probabilities)), sum(outcome.support)
    return f"{labels[best]} ({outcome.support[best]:,} of {rows:,})" if rows else labels[best]


def _rules(model: RuleList, labels: Sequence[str]) -> Iterator[str]:
    for position, (rule, outcome) in enumerate(zip(model.rules, model.outcomes, strict=False)):
        parts = rule.body.parts if isinstance(rule.body, AllOf) else (rule.body,)
        body = "\n    and ".join(map(_nested, parts))
        yield f"{'else if' if position else 'if'} {body} -> {_verdict(outcome, labels)}"
    yield f"{'else' if model.rules else 'always'} -> {_verdict(model.outcomes[-1], labels)}"


def _branches(node: Split | Outcome, labels: Sequence[str], indent: str) -> Iterator[str]:
    opening = "if"
    while isinstance(node, Split):
        test = f"{indent}{opening} {condition_text(node.condition)}"
        if isinstance(node.then, Outcome):
            yield f"{test} -> {_verdict(node.then, labels)}"
        else:
            yield f"{test}:"
            yield from _branches(node.then, labels, indent + "    ")
        node, opening = node.otherwise, "else if"
    yield f"{indent}{'always' if opening == 'if' else 'else'} -> {_verdict(node, labels)}"


def _scorecard(model: Scorecard, labels: Sequence[str], size: str) -> Iterator[str]:
    # With two classes the first always scores 0, so only the second's points are shown.
    is_binary = len(labels) == 2 and not any(row[0] for row in (model.base, *(item.points for item in model.items)))
    decision = f"above 0 is {labels[1]}, else {labels[0]}" if is_binary else "the class with the most wins"
    yield f"Scorecard with {size}. Add up the points of the conditions that hold: {decision}."
    yield "In brackets: the training rows of the class, of all where the condition holds."
    for position in [1] if is_binary else range(len(labels)):
        yield f"Points for {labels[position]}:"
        yield f"{model.base[position]:+6}  to start with"
        for item in sorted(model.items, key=lambda item: -item.points[position]):
            if points := item.points[position]:
                support = f"{item.support[position]:,} of {sum(item.support):,}"
                yield f"{points:+6}  {condition_text(item.condition)} ({support})"


def input_text(given: Input) -> str:
    return f"{given.feature} (per {given.scale:.3g})" if isinstance(given, Scaled) else condition_text(given)


def _machines(model: Machines, labels: Sequence[str]) -> Iterator[str]:
    size = f"{counted(len(model.machines), 'support vector machine')} on {counted(len(model.inputs), 'input')}"
    if model.kernel:
        yield f"{size}, with the kernel {model.kernel.name} and {len(model.kernel.landmarks):,} landmarks."
    else:
        yield f"{size}. The largest weights:"
    for machine in () if model.kernel else model.machines:
        rest = "the rest" if machine.negative is None else labels[machine.negative]
        yield f"For {labels[machine.positive]} against {rest}:"
        order = np.argsort(-np.abs(machine.weights), kind="stable")[:_WEIGHTS_SHOWN]
        for at in order:
            if weight := machine.weights[at]:
                yield f"{weight:+8.2f}  {input_text(model.inputs[at])}"
    if model.slacks:
        yield "How far the data overruled each rule (0: not at all; over 1: the model can contradict it):"
        yield from (f"{slack:8.2f}  {name}" for name, slack in model.slacks)


def _network(model: Network, labels: Sequence[str]) -> Iterator[str]:
    units = sum(len(layer.names) for layer in model.layers[:-1])
    yield f"Network of {counted(units, 'unit')} on {counted(len(model.inputs), 'input')}."
    if refined := model.refined:
        yield (
            f"These refined rules give its answer for {refined.fidelity:.1%} of the training rows and "
            f"{refined.fidelity_unseen:.1%} of new mixtures of them:"
        )
        yield from _rules(refined.rules, labels)
        yield "Changes from the expert's rules:" if refined.changes else "The expert's rules are unchanged."
        yield from (f"  {change}" for change in refined.changes)

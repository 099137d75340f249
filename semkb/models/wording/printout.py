"""A whole model as lines: what it is, its conditions, and the notes below them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from semkb.errors import counted
from semkb.features.paths.feature import PathFeature
from semkb.models.fitted import Model, Network, Preceded, RuleList, Scorecard, Tree, learned_part, size_of, tests_of
from semkb.models.weighted import Machines
from semkb.models.wording.branches import amount_text, rule_lines, tree_lines
from semkb.models.wording.card import card_lines
from semkb.models.wording.conditions import condition_text
from semkb.models.wording.layout import Line
from semkb.models.wording.quantities import feature_text
from semkb.models.wording.rule_titles import RuleTitles
from semkb.models.wording.weighted import machine_lines, network_lines
from semkb.rules.conditions import AllOf, AnyOf, AtLeast, Compare, Missing, Test, body_of, features_in

_LONGEST_RULE = 150


def model_lines(model: Model, names: Sequence[str], titles: RuleTitles) -> list[Line]:
    """Return the printed lines. `names` name the model's classes, and `titles` the rules that it learned from."""
    lines, learned = list(_body(model, names, titles)), learned_part(model)
    notes = list(_notes(learned, titles)) if isinstance(learned, Scorecard | Tree | RuleList) else []
    return [*lines, *_spelt_out(titles), *notes]


def _body(model: Model, names: Sequence[str], titles: RuleTitles) -> Iterator[Line]:
    if isinstance(model, Preceded):
        if model.rules:
            yield Line("Rules for the classes that no training row had:")
        for rule, at in zip(model.rules, model.positions, strict=True):
            yield Line(f"if {condition_text(rule.body, titles)} -> {names[at]}", "condition", depth=1)
        first, *rest = _body(model.model, [names[position] for position in model.learned], titles)
        yield from (replace(first, text=f"Otherwise: {first.text}") if model.rules else first, *rest)
    elif isinstance(model, Machines):
        yield from machine_lines(model, names, titles)
    elif isinstance(model, Network):
        yield from network_lines(model, names, titles)
    elif isinstance(model, Scorecard):
        yield from card_lines(model, names, titles)
    elif isinstance(model, Tree):
        size = counted(size_of(model), "test")
        yield Line(f"Decision tree with {size}. In brackets: the training rows that it gets right there.")
        yield from tree_lines(model.root, names, titles)
    else:
        size = counted(size_of(model), "test")
        yield Line(f"Rule list with {size}. The first rule that holds decides. In brackets: its training rows.")
        yield from rule_lines(model, names, titles)


def _spelt_out(titles: RuleTitles) -> Iterator[Line]:
    # Spelling one rule out may refer to another, which lengthens the list.
    for rule in titles.unexplained:
        title, body = titles.of(rule), body_of(rule.body)
        opening, text = f"{title[0].upper()}{title[1:]}", condition_text(body, titles)
        if len(text) <= _LONGEST_RULE or not isinstance(body, AllOf | AnyOf | AtLeast):
            yield Line(f"{opening} is: {text}")
        else:
            yield Line(f"{opening} is {amount_text(body)}:")
            yield from (Line(f"- {condition_text(part, titles)}", depth=1) for part in body.parts)


def _notes(model: Scorecard | Tree | RuleList, titles: RuleTitles) -> Iterator[Line]:
    tests = tests_of(model)
    if isinstance(model, Tree | RuleList) and titles.rules and tests:
        outcomes = (model.as_rule_list() if isinstance(model, Tree) else model).outcomes
        if not all(any(outcome.support) for outcome in outcomes):
            yield Line("A label without brackets rests on the experts' rules, and on no training row.")
    if any(map(_can_be_unknown, tests)):
        yield Line("A test of a missing value does not hold.")
    mentions = [(rule, set(features_in([rule.body]))) for rule in titles.rules]
    sources: dict[str, list[str]] = {}
    for feature in dict.fromkeys(test.feature for test in tests if isinstance(test, Compare | Missing)):
        if rules := [rule for rule, features in mentions if feature in features]:
            sources.setdefault(titles.source(rules), []).append(feature_text(feature))
    yield from (Line(f"From {source}: {'; '.join(features)}") for source, features in sources.items())


def _can_be_unknown(test: Test) -> bool:
    if not isinstance(test, Compare):
        return not isinstance(test, Missing)
    return not (isinstance(test.feature, PathFeature) and test.feature.kind in ("boolean", "count"))

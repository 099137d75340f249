"""Trees and rule lists, with a line for each test."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from semkb.models.fitted import Outcome, RuleList, Split
from semkb.models.wording.conditions import condition_text
from semkb.models.wording.layout import Line
from semkb.models.wording.rule_titles import RuleTitles
from semkb.rules.conditions import AllOf, AnyOf, AtLeast, Condition, Not, needed, parts_of


def verdict(outcome: Outcome, names: Sequence[str]) -> str:
    best, rows = int(np.argmax(outcome.probabilities)), sum(outcome.support)
    return f"{names[best]} ({outcome.support[best]:,} of {rows:,})" if rows else names[best]


def tree_lines(node: Split | Outcome, names: Sequence[str], titles: RuleTitles, depth: int = 0) -> Iterator[Line]:
    opening = "if"
    while isinstance(node, Split):
        test = f"{opening} {condition_text(node.condition, titles)}"
        if isinstance(node.then, Outcome):
            yield Line(f"{test} -> {verdict(node.then, names)}", "condition", depth=depth)
        else:
            yield Line(f"{test}:", "condition", depth=depth)
            yield from tree_lines(node.then, names, titles, depth + 1)
        node, opening = node.otherwise, "else if"
    yield Line(f"{'always' if opening == 'if' else 'else'} -> {verdict(node, names)}", "plain", depth=depth)


def rule_lines(model: RuleList, names: Sequence[str], titles: RuleTitles) -> Iterator[Line]:
    for position, (rule, outcome) in enumerate(zip(model.rules, model.outcomes, strict=False)):
        first, *others = (rule.body.parts if isinstance(rule.body, AllOf) else ()) or (rule.body,)
        lines = list(_outline(first, titles, "else if " if position else "if ", 0))
        lines += [line for part in others for line in _outline(part, titles, "and ", 1)]
        arrow = f"-> {verdict(outcome, names)}"
        if lines[-1].text.startswith("- "):
            yield from (*lines, Line(arrow, "plain", depth=1))
        else:
            yield from (*lines[:-1], replace(lines[-1], text=f"{lines[-1].text} {arrow}"))
    yield Line(f"{'else' if model.rules else 'always'} -> {verdict(model.outcomes[-1], names)}", "plain")


def _outline(condition: Condition, titles: RuleTitles, opening: str, depth: int) -> Iterator[Line]:
    group = condition.part if isinstance(condition, Not) else condition
    if not isinstance(group, AllOf | AnyOf | AtLeast) or not group.parts:
        yield Line(opening + condition_text(condition, titles), "condition", depth=depth)
        return
    yield Line(f"{opening}{amount_text(group, group is condition)}:", "plain", depth=depth)
    for part in parts_of(group):
        yield from _outline(part, titles, "- ", depth + 1)


def amount_text(group: AllOf | AnyOf | AtLeast, holds: bool = True) -> str:
    """Say how many of a group's parts hold where the group does, or where it does not."""
    k, n_parts = needed(group), len(group.parts)
    if holds:
        amount = "all" if k == n_parts else f"at least {k}"
    else:
        amount = "none" if k == 1 else "not all" if k == n_parts else f"fewer than {k}"
    return f"{amount} of these {n_parts}"

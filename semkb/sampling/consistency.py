"""Checks a rare class's rows against its rules, and sets aside the side that looks wrong."""

from dataclasses import dataclass, field, replace

import numpy as np

from semkb.errors import InputError, counted, some_of
from semkb.models.wording.conditions import condition_text
from semkb.rules.conditions import AllOf, Condition, Holds, Rule, all_of
from semkb.rules.truth import FALSE, TRUE, Evaluator
from semkb.sampling.boxes import contradicts_itself

_FEWEST_COUNTER_EXAMPLES = 3


@dataclass(frozen=True)
class SetAside:
    """A rule, or one of its conditions, that the sampler did not use."""

    rule: str
    condition: str
    reason: str

    def __str__(self) -> str:
        return f"{self.condition and self.condition + ', in '}the rule {self.rule} ({self.reason})"


@dataclass
class Consistency:
    """What was set aside: rules and their conditions, and for each anomalous row's position what it breaks."""

    rules: list[SetAside] = field(default_factory=list)
    rows: dict[int, str] = field(default_factory=dict)

    def __str__(self) -> str:
        lines = [f"Set aside: {each}" for each in self.rules]
        if self.rows:
            shown = some_of((f"row {row + 1} ({why})" for row, why in sorted(self.rows.items())), 3)
            lines.append(f"Set aside {counted(len(self.rows), 'row')}: {shown}")
        return "\n".join(lines)


def _conditions(body: Condition) -> list[Condition]:
    if isinstance(body, Holds) and isinstance(body.body, AllOf):
        return _conditions(body.body)
    return [each for part in body.parts for each in _conditions(part)] if isinstance(body, AllOf) else [body]


def without_contradictions(rules: list[Rule], evaluator: Evaluator, report: Consistency) -> list[Rule]:
    """Drop the rules that no values can meet. Trimming `age > 60, age < 6` instead would hide the typo in it."""
    impossible = [rule for rule in rules if not evaluator.fires(rule.body).any() and contradicts_itself(rule.body)]
    if impossible and len(impossible) == len(rules):
        raise InputError(
            f"No row can be made from the rule {impossible[0].name!r}: no values meet it, since it contradicts itself. "
            "Correct the rule, or disable it."
        )
    report.rules += [SetAside(rule.name, "", "it contradicts itself") for rule in impossible]
    return [rule for rule in rules if rule not in impossible]


def consistent_rules(
    rules: list[Rule], evaluator: Evaluator, is_own: np.ndarray, policy: str, tolerance: float, report: Consistency
) -> list[Rule]:
    """Return one class's rules without the rules and conditions that its rows refute.

    Conditions are judged one by one, so that one wrong threshold does not cost a whole rule. Where several rules
    each suffice, a row is held only to those that it comes nearest to.
    """
    matches = {rule: evaluator.match(rule.body) for rule in rules if not rule.necessary}
    nearest = np.max(list(matches.values()), axis=0) if matches else None
    complies = np.any([evaluator.truth(rule.body) != FALSE for rule in matches], axis=0)
    kept, excused, blamed = [], np.zeros(len(is_own), dtype=bool), dict[int, str]()
    for rule in rules:
        fires = evaluator.truth(rule.body) == TRUE
        is_refutable = not rule.necessary and is_own.any() and np.sum(fires & ~is_own) >= _FEWEST_COUNTER_EXAMPLES
        is_refuted = is_refutable and fires[~is_own].mean() > max(fires[is_own].mean(), 1 / (is_own.sum() + 1))
        if is_refuted and policy != "rows":
            report.rules.append(SetAside(rule.name, "", "it holds more often for the other classes"))
            continue
        judged = is_own if rule.necessary else is_own & (matches[rule] == nearest)
        parts, breaks_any = [], np.zeros(len(is_own), dtype=bool)
        conditions = _conditions(rule.body)
        for part in conditions:
            breaks = judged & (evaluator.truth(part) == FALSE) & (rule.necessary | ~complies)
            is_doubted = breaks.any() and (policy == "both" or breaks.sum() > tolerance * judged.sum())
            if is_doubted and policy != "rows":
                reason = f"broken by {breaks.sum():,} of {counted(int(judged.sum()), 'row')}"
                if judged.sum() < is_own.sum():
                    reason += " that no other rule fits better"
                report.rules.append(SetAside(rule.name, condition_text(part) if len(conditions) > 1 else "", reason))
            else:
                parts.append(part)
            if policy in ("rows", "both") or (policy == "either" and not is_doubted):
                breaks_any |= breaks
                found = dict.fromkeys(np.flatnonzero(breaks).tolist(), f"it breaks {rule.name}: {condition_text(part)}")
                (report.rows if rule.necessary else blamed).update(found)
        excused |= judged & ~breaks_any & (not rule.necessary)
        if parts:
            kept.append(replace(rule, body=all_of(parts)))
    report.rows |= {row: why for row, why in blamed.items() if not excused[row]}
    return kept

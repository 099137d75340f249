"""Builds the explanation of one prediction from the model's reasons, the experts' rules and the facts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from semkb.errors import InputError
from semkb.features.feature import Feature
from semkb.graph.closure.joins import Triple
from semkb.models.explaining.decisions import decision
from semkb.models.explaining.evidence import Evidence
from semkb.models.explaining.explanation import Decision, ExpertRule, Explanation, Fact, Reason
from semkb.models.explaining.reasons import Reasons
from semkb.models.fitted import Model, features_of
from semkb.models.wording.conditions import condition_text
from semkb.models.wording.rule_titles import RuleTitles, is_numbered
from semkb.rules.conditions import AnyOf, Condition, Holds, Rule, Values, body_of, descendants
from semkb.rules.theory import Theory
from semkb.tables.cells import as_text


@dataclass(frozen=True)
class Case:
    """One row to explain, with the classifier's classes and rules. `values` computes features for the row."""

    values: Callable[[Sequence[Feature]], Values]
    classes: np.ndarray
    names: Sequence[str]
    theory: Theory
    evidence: Evidence | None = None
    row_name: str = "The row"
    notes: tuple[str, ...] = ()


def one_row(given: Any, is_table: bool) -> Any:
    """Convert an IRI, a name, a dict, a Series, a list of cells or a one-row table to what `predict` takes."""
    if isinstance(given, dict | pd.Series):
        index = pd.Index([name], name="entity") if isinstance(name := getattr(given, "name", None), str) else None
        return pd.DataFrame([dict(given)], index=index)
    if not isinstance(given, pd.DataFrame):
        given = np.array(given if isinstance(given, list | tuple | np.ndarray) else [given], dtype=object)
        given = np.atleast_2d(given) if is_table else given
    if len(given) != 1:
        raise InputError(f"An explanation is of one entity or row, but there are {len(given):,}. Pass one at a time.")
    return given


def explain_model(model: Model, case: Case) -> Explanation:
    values = case.values(features_of(model))
    chances = model.probabilities(values, 1)[0]
    return explain(case, values, chances, int(chances.argmax()), lambda row: decision(model, row, case.names), model)


def explain(
    case: Case,
    values: Values,
    chances: np.ndarray | None,
    best: int,
    decide: Callable[[Reasons], Decision],
    model: Model | None = None,
) -> Explanation:
    rules, notes = case.theory.rules, case.notes
    if lacking := [feature for feature in case.theory.features if feature not in values]:
        try:
            values = {**values, **case.values(lacking)}
        except InputError as error:
            rules, notes = (), (*notes, f"The experts' rules could not be checked. {error}")

    @cache
    def facts_of(feature: Feature) -> tuple[tuple[Fact, ...], int]:
        triples, more = case.evidence.triples(feature) if case.evidence else ([], 0)
        return tuple(Fact(*triple) for triple in triples), more

    titles = RuleTitles(case.theory.rules, dict(zip(map(as_text, case.classes), case.names, strict=True)))
    row = Reasons(values, facts_of, titles)
    summary, reasons, runner_up, missing = decide(row)
    heads = [body_of(each) for each in descendants(model.conditions() if model else ()) if isinstance(each, Holds)]
    experts = [_expert(rule, row, titles, as_text(case.classes[best]), _is_among(rule.body, heads)) for rule in rules]
    experts.sort(key=lambda rule: (("overruled", "agrees", "silent").index(rule.status), rule.necessary, -rule.match))
    if case.evidence:
        facts = case.evidence.facts(_triples([*reasons, *missing, *(rule.reason for rule in experts)]))
        reasons, missing = ([_described(reason, facts) for reason in each] for each in (reasons, missing))
        experts = [replace(rule, reason=_described(rule.reason, facts)) for rule in experts]
    return Explanation(
        case.evidence.entity if case.evidence else None,
        case.evidence.name() if case.evidence else case.row_name,
        case.classes.tolist()[best],
        case.names[best],
        {} if chances is None else dict(zip(case.names, chances.tolist(), strict=True)),
        summary,
        tuple(reasons),
        tuple(experts),
        notes,
        runner_up,
        tuple(missing),
    )


def _is_among(body: Condition, heads: list[Condition]) -> bool:
    """Return whether the body is among `heads` or their alternatives. A model may join a label's rules in one head."""
    return any(body_of(body) in (head, *map(body_of, head.parts if isinstance(head, AnyOf) else ())) for head in heads)


def _expert(rule: Rule, row: Reasons, titles: RuleTitles, predicted: str, in_model: bool) -> ExpertRule:
    spelt = f": {condition_text(body_of(rule.body), titles)}" if is_numbered(rule) else ""
    reason = row.of_rule(rule.body, titles.of(rule) + spelt)
    if rule.necessary:  # it applies where it is broken, and then rules its label out
        applies, agrees = reason.holds is False, rule.head != predicted
    else:
        applies, agrees = reason.holds is True, rule.head == predicted
    status: Any = "silent" if not applies else "agrees" if agrees else "overruled"
    match = float(row.evaluator.match(rule.body)[0])
    return ExpertRule(rule.name, titles.class_of(rule), status, rule.necessary, in_model, match, reason)


def _triples(reasons: Sequence[Reason]) -> Iterator[Triple]:
    for reason in reasons:
        yield from ((fact.subject, fact.predicate, fact.object) for fact in reason.facts)
        yield from _triples(reason.parts)


def _described(reason: Reason, facts: dict[Triple, Fact]) -> Reason:
    own = tuple(facts[fact.subject, fact.predicate, fact.object] for fact in reason.facts)
    return replace(reason, facts=own, parts=tuple(_described(part, facts) for part in reason.parts))

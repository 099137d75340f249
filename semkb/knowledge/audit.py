"""Checks rules against rows: what each covers, how often it is right, and where they disagree."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from semkb.errors import InputError, counted, some_of
from semkb.features.leaks import Names, as_names, find_hidden
from semkb.features.rows import column_named
from semkb.knowledge.compiler import Compiler
from semkb.knowledge.evaluation import data_of, evaluator_for, every_rule
from semkb.knowledge.theory import labelled_rules
from semkb.logic.clauses import Problem
from semkb.rules.conditions import Rule
from semkb.rules.truth import FALSE, TRUE, UNKNOWN
from semkb.store import Store
from semkb.store.names import is_built_in, matching_terms
from semkb.tables.cells import as_text
from semkb.vocabulary import local_name

if TYPE_CHECKING:
    from semkb.knowledge.rule_set import RuleSet

_COLUMNS = ["rule", "kind", "label", "covers", "unknown", "right", "wrong", "precision"]


@dataclass(frozen=True)
class Audit:
    """What some rows say about the rules. A row is named by its entity, or by its number from 1.

    Attributes
    ----------
    rules : DataFrame
        A line per rule. Its `kind` is "sufficient", "necessary", or "other" if it gives no label. A necessary
        condition covers the rows of its label, and is wrong for those that break it.
    conflicts : DataFrame
        Each two rules that disagree, and on how many rows.
    contradictions : DataFrame
        Each row for which a rule is wrong, with the row's label.
    problems : list of Problem
        The rules that cannot be used.
    notes : list of str
    """

    n_rows: int
    rules: pd.DataFrame
    conflicts: pd.DataFrame
    contradictions: pd.DataFrame
    problems: list[Problem]
    notes: list[str]

    @property
    def never_fire(self) -> list[str]:
        return self.rules.loc[(self.rules["covers"] == 0) & (self.rules["kind"] != "necessary"), "rule"].tolist()

    def findings(self) -> Iterator[str]:
        """Everything but the table of rules, as lines of text."""
        if self.never_fire:
            yield f"Never fire: {some_of(self.never_fire, 20)}."
        for one, other, n in self.conflicts.itertuples(index=False):
            yield f"Conflict: {one} and {other} disagree on {counted(n, 'row')}."
        for name, rows in self.contradictions.groupby("rule", sort=False)["row"]:
            shown = (local_name(row) if isinstance(row, str) else row for row in rows)
            yield f"{name} is contradicted by {counted(len(rows), 'row')}: {some_of(shown, 8)}."
        yield from (f"Cannot be used: {problem}" for problem in self.problems)
        yield from self.notes

    def __str__(self) -> str:
        table = self.rules.astype(object).where(self.rules.notna(), "").to_string(index=False)
        return "\n".join(
            [f"{counted(len(self.rules), 'rule')} on {counted(self.n_rows, 'row')}", table, *self.findings()]
        )


def audit(rules: "RuleSet", X: Any, y: Any, kb: Store | None, entity: str | None, target: Names) -> Audit:
    targets = as_names(target) or ([y.name] if isinstance(getattr(y, "name", None), str) else [])
    rows, data = data_of(rules, X, kb, entity)
    named = {str(column_named(rows.table, name)) for name in targets}
    if y is None and (found := [column_named(rows.table, name) for name in targets]) and found[0] is not None:
        y = rows.table[found[0]]
    given = np.array([None if pd.isna(cell) else as_text(cell) for cell in ([] if y is None else y)], dtype=object)
    if y is not None and len(given) != len(rows.table):
        raise InputError(f"There are {len(rows.table):,} rows but {len(given):,} labels. Give one label per row.")
    columns = {column: values for column, values in data.columns.items() if column.column not in named}
    data = replace(data, columns=columns, withheld=dict.fromkeys(named, "it is the target"))
    if data.store is not None and data.entities is not None:
        terms = [iri for name in targets for iri in matching_terms(data.store, name) if not is_built_in(iri)]
        data = replace(data, hidden=find_hidden(data.store, data.entities, target=terms))

    compiler = Compiler(rules.clauses, rules.ontology, data)
    checked = [rule for _, rule in labelled_rules(rules, compiler, sorted(set(given) - {None}), targets)]
    about_labels = {rule.name for rule in checked}
    checked += [Rule("", body, name) for name, body in every_rule(compiler).items() if name not in about_labels]
    evaluator = evaluator_for([rule.body for rule in checked], rows, data)
    names = np.array(rows.names or range(1, len(rows.table) + 1), dtype=object)

    lines, wrongs, verdicts = [], [], []
    for rule in checked:
        truth, is_judged = evaluator.truth(rule.body), bool(rule.head) and y is not None
        has_label = given == rule.head if is_judged else np.ones(len(truth), dtype=bool)
        covered = has_label if rule.necessary else truth == TRUE
        unknown = (truth == UNKNOWN) & (covered if rule.necessary else True)
        line = [rule.name, "necessary" if rule.necessary else "sufficient" if rule.head else "other", rule.head or None]
        line += [int(covered.sum()), int(unknown.sum())]  # type: ignore[list-item]
        if is_judged:
            right = has_label & (truth == TRUE)
            wrong = np.flatnonzero(covered & ~right & ~unknown & ~pd.isna(given))
            n_right, n_wrong = int(right.sum()), len(wrong)
            line += [n_right, n_wrong, round(n_right / (n_right + n_wrong), 3) if n_right + n_wrong else None]  # type: ignore[list-item]
            wrongs += [(rule.name, names[row], given[row]) for row in wrong]
        lines.append(dict(zip(_COLUMNS, line, strict=False)))
        verdicts += [(rule, truth == (FALSE if rule.necessary else TRUE))] if rule.head else []
    conflicts = [
        (one.name, other.name, n)
        for (one, mine), (other, theirs) in combinations([pair for pair in verdicts if pair[1].any()], 2)
        if one.necessary + other.necessary == (one.head == other.head) and (n := int(np.count_nonzero(mine & theirs)))
    ]
    return Audit(
        len(rows.table),
        pd.DataFrame(lines, columns=_COLUMNS).astype({"right": "Int64", "wrong": "Int64", "precision": float}),
        pd.DataFrame(conflicts, columns=["rule", "other", "rows"]),
        pd.DataFrame(wrongs, columns=["rule", "row", "label"]),
        [*rules.problems, *compiler.problems.values()],
        list(compiler.table.notes),
    )

"""Checks rules against rows: what each covers, how often it is right, and where they disagree."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from semkb.arguments import Names
from semkb.errors import InputError, counted, some_of
from semkb.features.columns import note_categories_apart
from semkb.features.leaks.hiding import find_hidden
from semkb.graph.terms import matching_terms
from semkb.rules.compile.compiler import Compiler
from semkb.rules.compile.data import target_names
from semkb.rules.compile.theory import labelled_rules
from semkb.rules.conditions import ALWAYS, NEVER, Condition, Rule, features_in
from semkb.rules.evaluation import data_of, evaluator_for, every_rule
from semkb.rules.syntax.clauses import Clause, Problem
from semkb.rules.syntax.written import WrittenRules
from semkb.rules.truth import FALSE, TRUE, UNKNOWN
from semkb.store import Store
from semkb.tables.categories import note_values_apart, spelt_alike
from semkb.tables.cells import as_text
from semkb.tables.column_names import column_named
from semkb.tables.reading import row_numbers
from semkb.vocabulary import is_built_in, local_name

_MOST_SHOWN = 20
_COLUMNS = ["rule", "kind", "label", "covers", "unknown", "right", "wrong", "precision"]


@dataclass(frozen=True)
class Audit:
    """The result of checking rules against rows. A row is named by its entity, or by its number from 1.

    Attributes
    ----------
    rules : DataFrame
        A line per rule. Its `kind` is "sufficient", "necessary", or "other" if it gives no label. A necessary
        condition covers the rows of its label or class, and is wrong for those that break it.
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

    @property
    def summary(self) -> pd.DataFrame:
        """The table `rules` for display: without empty columns, and with IRI labels cut to their local names."""
        labels = self.rules["label"].map(lambda text: local_name(text) if "://" in text else text, na_action="ignore")
        return self.rules.assign(label=labels).dropna(axis=1, how="all") if len(self.rules) else self.rules

    def findings(self) -> Iterator[str]:
        """Yield everything but the table of rules, as lines of text."""
        if self.never_fire:
            yield f"Never fire: {some_of(self.never_fire, _MOST_SHOWN)}."
        worst = self.conflicts.sort_values("rows", ascending=False, kind="stable")
        for one, other, n in worst.head(_MOST_SHOWN).itertuples(index=False):
            yield f"Conflict: {one} and {other} disagree on {counted(n, 'row')}."
        if len(worst) > _MOST_SHOWN:
            yield f"There are {len(worst) - _MOST_SHOWN:,} smaller conflicts; `conflicts` (--json) lists all."
        for name, rows in self.contradictions.groupby("rule", sort=False)["row"]:
            shown = (local_name(row) if isinstance(row, str) else row for row in rows)
            yield f"{name} is contradicted by {counted(len(rows), 'row')}: {some_of(shown, 8)}."
        yield from (f"Cannot be used: {problem}" for problem in self.problems)
        yield from self.notes

    def __str__(self) -> str:
        table = self.summary.astype(object).where(self.summary.notna(), "").to_string(index=False)
        title = f"{counted(len(self.rules), 'rule')} on {counted(self.n_rows, 'row')}"
        return "\n".join([title, table, *self.findings()])


def audit(rules: WrittenRules, X: Any, y: Any, kb: Store | None, entity: str | None, target: Names) -> Audit:
    if not rules.clauses and not rules.problems:
        raise InputError("There are no rules to audit. Name a rule file, or an ontology with rules or definitions.")
    targets = target_names(target, y)
    rows, data = data_of(rules, X, kb, entity)
    found = [column_named(rows.table, name) for name in targets]
    named = set(map(str, found))
    if y is None and found and found[0] is not None:
        y = rows.table[found[0]]
    given = spelt_alike([None if pd.isna(cell) else as_text(cell) for cell in ([] if y is None else y)])
    if y is not None and len(given) != len(rows.table):
        raise InputError(f"There are {len(rows.table):,} rows but {len(given):,} labels. Give one label per row.")
    note_values_apart(given)
    columns = {column: values for column, values in data.columns.items() if column.column not in named}
    note_categories_apart(columns)
    data = replace(data, columns=columns, withheld=dict.fromkeys(named, "it is the target"))
    if data.store is not None and data.entities is not None:
        terms = [iri for name in targets for iri in matching_terms(data.store, name) if not is_built_in(iri)]
        data = replace(data, hidden=find_hidden(data.store, data.entities, target=terms))

    compiler = Compiler(rules.clauses, rules.ontology, data, rules.prefixes)
    labelled = labelled_rules(rules, compiler, sorted(set(given) - {None}), targets)
    others, notes = _other_rules(compiler, {clause for clause, _ in labelled})
    checked: list[tuple[Rule, Condition | None]] = [(rule, None) for _, rule in labelled]
    checked += others
    bodies = [rule.body for rule, _ in checked] + [members for _, members in others if members]
    evaluator = evaluator_for(bodies, rows, data)
    names = np.array(rows.names or row_numbers(rows.table).tolist(), dtype=object)
    codes, distinct = pd.factorize(given if y is not None else np.full(len(names), None))
    code_of = {label: code for code, label in enumerate(distinct)}

    lines, wrongs, verdicts = [], [], []
    for rule, members in checked:
        truth = evaluator.truth(rule.body)
        belongs = evaluator.fires(members) if members else codes == code_of.get(rule.head, -2)
        if members and not (belongs & (truth == FALSE) if labelled else belongs).any():
            continue
        kind = "necessary" if rule.necessary else "sufficient" if rule.head else "other"
        covered = belongs if rule.necessary else truth == TRUE
        unknown = (truth == UNKNOWN) & (belongs if rule.necessary else True)
        line: list[Any] = [rule.name, kind, rule.head or None, int(covered.sum()), int(unknown.sum())]
        if members or (rule.head and y is not None):
            wrong = np.flatnonzero(belongs & (truth == FALSE) if rule.necessary else covered & ~belongs & (codes >= 0))
            n_right, n_wrong = int((belongs & (truth == TRUE)).sum()), len(wrong)
            line += [n_right, n_wrong, round(n_right / (n_right + n_wrong), 3) if n_right + n_wrong else None]
            wrongs.append((rule.name, wrong))
        lines.append(dict(zip(_COLUMNS, line, strict=False)))
        if rule.head:
            verdicts.append((rule, np.packbits(truth == (FALSE if rule.necessary else TRUE))))
    at = np.concatenate([np.zeros(0, dtype=int), *(wrong for _, wrong in wrongs)])
    contradicted = np.repeat(np.array([name for name, _ in wrongs], dtype=object), [len(each) for _, each in wrongs])
    return Audit(
        len(rows.table),
        pd.DataFrame(lines, columns=_COLUMNS).astype({"right": "Int64", "wrong": "Int64", "precision": float}),
        pd.DataFrame(_conflicts(verdicts), columns=["rule", "other", "rows"]),
        pd.DataFrame({"rule": contradicted, "row": names[at], "label": np.append(distinct, [None])[codes[at]]}),
        list(dict.fromkeys([*rules.problems, *compiler.problems.values()])),
        [*notes, *compiler.table.notes],
    )


def _other_rules(compiler: Compiler, labelled: set[Clause]) -> tuple[list[tuple[Rule, Condition | None]], list[str]]:
    """Return the rules that give no label, each necessary one with its class's members, and a note on any left out."""
    indirect = compiler.supports(labelled) - compiler.used - labelled
    found: list[tuple[Rule, Condition | None]] = []
    left_out = [clause.name for clause in compiler.clauses if clause in indirect]
    for clause, (subject, body) in every_rule(compiler, labelled | indirect).items():
        if clause.is_necessary:
            if members := compiler.rule(clause, subject):
                found.append((Rule("", body, clause.name, necessary=True), members))
        elif body in (ALWAYS, NEVER) or features_in([body]):
            found.append((Rule("", body, clause.name), None))
        else:
            left_out.append(clause.name)
    note = f"Not listed, since they are about other things than these rows: {some_of(left_out, 8)}."
    return found, [note] if left_out else []


def _conflicts(verdicts: list[tuple[Rule, np.ndarray]]) -> list[tuple[str, str, int]]:
    """Count the rows where two rules give different labels, or one gives a label whose necessary condition fails."""
    firing = [(rule, bits) for rule, bits in verdicts if bits.any()]
    rows, found = np.array([bits for _, bits in firing]), []
    heads = pd.factorize(np.array([rule.head for rule, _ in firing], dtype=object))[0]
    necessary = np.array([rule.necessary for rule, _ in firing], dtype=bool)
    for at, (rule, bits) in enumerate(firing):
        is_opposed = np.where(heads == heads[at], necessary != rule.necessary, ~(necessary | rule.necessary))
        others = at + 1 + np.flatnonzero(is_opposed[at + 1 :])
        shared = np.bitwise_count(rows[others] & bits).sum(axis=1)
        found += [(rule.name, firing[others[k]][0].name, int(shared[k])) for k in np.flatnonzero(shared)]
    return found

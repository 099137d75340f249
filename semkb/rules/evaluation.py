"""Applies rules to rows or entities."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from semkb.errors import InputError, counted, some_of, warn
from semkb.features.columns import note_categories_apart, read_columns
from semkb.features.feature import Feature, compute
from semkb.features.rows import Rows, read_rows, row_index, warn_unknown
from semkb.graph.remote.endpoint import as_store
from semkb.rules.compile.compiler import Compiler
from semkb.rules.compile.data import Data, mapping_for
from semkb.rules.compile.theory import refuse_mistakes
from semkb.rules.conditions import Condition, features_in
from semkb.rules.syntax.clauses import Clause, variables_of
from semkb.rules.syntax.rollup import conclusions
from semkb.rules.syntax.terms import Term
from semkb.rules.syntax.written import WrittenRules
from semkb.rules.truth import TRUE, UNKNOWN, Evaluator
from semkb.store import Store


@dataclass(frozen=True)
class Evaluation:
    """Two tables with a row for each row given, and a column for each head or rule.

    Attributes
    ----------
    truth : DataFrame
        True, False, or `<NA>` for unknown.
    match : DataFrame
        The share of the body's parts that are true, in its best alternative.
    """

    truth: pd.DataFrame
    match: pd.DataFrame


def data_of(rules: WrittenRules, X: Any, kb: Store | None, entity: str | None = None) -> tuple[Rows, Data]:
    """Read `X` as rows and data for the compiler. Without `kb`, entities are looked up in the rules' own store."""
    kb = as_store(kb)
    store = rules.ontology if kb is None and not isinstance(X, pd.DataFrame) else kb
    rows, mapping = read_rows(store, X, entity), mapping_for(X, kb or rules.ontology, rules.mapping)
    if store is not None and rows.entities is not None:
        warn_unknown(store, rows.entities, required=True)
    return rows, Data(read_columns(rows.table, mapping, quiet=True), mapping, store, rows.entities)


def evaluator_for(conditions: Sequence[Condition], rows: Rows, data: Data) -> Evaluator:
    values = dict[Feature, np.ndarray](data.columns.items())
    others = [feature for feature in features_in(conditions) if feature not in values]
    return Evaluator(values | compute(data.store, rows, others, data.hidden, warn=False), len(rows.table))


def every_rule(compiler: Compiler, skipped: Container[Clause] = ()) -> dict[Clause, tuple[Term, Condition]]:
    """Return each usable clause's subject and compiled body. The subject is the first variable of its conclusions."""
    for head in compiler.in_order():
        if not all(clause in skipped for _, clause in compiler.definers[head]):
            compiler.head(head)
    found = {}
    for clause in (each for each in compiler.clauses if each not in skipped):
        terms = [term for term, _ in conclusions(clause)] or variables_of(clause.head + clause.body)
        subject = terms[0] if terms else "?x"
        if body := compiler.rule(clause, subject, clause.head if clause.is_necessary else None):
            found[clause] = subject, body
    return found


def evaluate(rules: WrittenRules, X: Any, kb: Store | None, entity: str | None, by: str) -> Evaluation:
    if by not in ("head", "rule"):
        raise InputError(f"`by` is 'head' or 'rule', not {by!r}.")
    rows, data = data_of(rules, X, kb, entity)
    note_categories_apart(data.columns)
    compiler = Compiler(rules.clauses, rules.ontology, data, rules.prefixes).define()
    conditions = {clause.name: body for clause, (_, body) in every_rule(compiler).items()}
    if by == "head":
        conditions = {}
        for head in compiler.definers:
            name = compiler.head_name(head)
            conditions[f"{name} ({len(conditions) + 1})" if name in conditions else name] = compiler.head(head)
    problems = list(compiler.problems.values())
    refuse_mistakes(problems if rules.is_strict else [])
    if problems:
        warn(f"{counted(len(problems), 'rule')} cannot be used: {some_of(problems, 3)}")
    for note in compiler.table.notes:
        warn(note)

    evaluator = evaluator_for(list(conditions.values()), rows, data)
    index = row_index(X, rows.entities or [])
    truths = ((name, evaluator.truth(condition)) for name, condition in conditions.items())
    exact = {name: pd.arrays.BooleanArray(truth == TRUE, truth == UNKNOWN) for name, truth in truths}
    graded = {name: evaluator.match(condition) for name, condition in conditions.items()}
    index = index if len(index) == evaluator.n_rows else pd.RangeIndex(evaluator.n_rows)
    return Evaluation(pd.DataFrame(exact, index=index, copy=False), pd.DataFrame(graded, index=index, copy=False))

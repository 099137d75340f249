"""Compiles a learner's theory, including the rules for classes that no training row has."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from semkb.errors import did_you_mean
from semkb.features.columns import read_columns
from semkb.features.feature import Feature, compute
from semkb.features.paths.combinations import near_misses
from semkb.features.paths.naming import named
from semkb.features.rows import Rows
from semkb.graph.names import loosely
from semkb.rules.compile.data import Data, mapping_for, target_names
from semkb.rules.compile.on_table import are_truths
from semkb.rules.compile.theory import compile_theory
from semkb.rules.conditions import Values
from semkb.rules.reading import RulesLike, read_rules
from semkb.rules.rule_set import RuleSet
from semkb.rules.syntax.clauses import Clause, Named, OneOf, expressions_in
from semkb.rules.syntax.dependencies import reads
from semkb.rules.syntax.rollup import conclusions
from semkb.rules.syntax.terms import is_name, short_name
from semkb.rules.theory import Theory
from semkb.rules.truth import Evaluator
from semkb.tables.categories import respelt
from semkb.tables.cells import as_range, as_text

# A rule for a class without rows is refuted if it fires on more than this number and this share of another class.
_MOST_ROWS_TAKEN, _MOST_SHARE_TAKEN = 1, 0.25


def checked_theory(
    rules: RuleSet, data: Data, rows: Rows, y: Any, labels: Sequence[str], targets: Sequence[str], known: Values
) -> tuple[dict[Feature, np.ndarray], Theory]:
    """Return `known` plus the values that the rules need, and the theory without the rules that `y` refutes."""
    theory = _theory(rules, data, labels, targets)
    if not theory.rules:  # a typo in rules that play no part needs no warning
        return dict(known), replace(theory, notes=())
    loosened = [each for feature in theory.features for each in near_misses(feature)]
    if loosened and data.store is not None:
        worded = zip(loosened, named(loosened, data.store, data.language), strict=True)
        loosened = [replace(each, phrase=other.phrase) for each, other in worded]
    needed = [*theory.features, *loosened]
    new = [feature for feature in dict.fromkeys(needed) if feature not in known]
    values = {**known, **compute(data.store, rows, new, data.hidden, warn=False)}
    return values, _without_refuted(theory, values, y, labels)


def _theory(rules: RuleSet, data: Data, labels: Sequence[str], targets: Sequence[str]) -> Theory:
    """Compile the theory. A head that no other rule uses may become a class of its own.

    It does if there are no labels, if other such heads are labels, or if all rows have one label (the default class).
    """
    if not (strict := rules.is_strict) and not len(rules):
        return Theory()
    clauses = [clause for clause in rules if clause.enabled and not clause.is_necessary]
    known = set(map(loosely, labels))
    used = {iri for clause in clauses if not _is_default(clause, known) for iri, _ in reads(clause.body)}
    used |= {t[1:-1] for c in clauses for each in expressions_in(c.body) if isinstance(each, OneOf) for t in each.terms}
    heads = (head for clause in clauses for _, head in conclusions(clause) if isinstance(head, Named))
    last = {short_name(head.iri): head.iri for head in heads if head.iri not in used}
    tied = {loosely(name) for name in (*rules.ties, *dict(data.mapping.labels).values())}
    new = [name for name in last if loosely(name) not in known | tied]
    if labels:
        # If the only label is a code such as 0 or "no", a head's name is unlikely to be the other label.
        is_default = len(labels) == 1 and not tied and not as_range(labels[0]) and not are_truths(labels)
        by_name = strict and (is_default or any(loosely(name) in known for name in last))
        new = [name for name in new if by_name and is_name(last[name])]
    elif tied or not strict:
        new = []
    theory = compile_theory(rules.predicting(dict(zip(new, new, strict=True))), data, labels, targets, strict=strict)
    return replace(theory, defaults=tuple(label for label, _ in data.mapping.labels if label not in theory.labels))


def _is_default(clause: Clause, known: set[str]) -> bool:
    """Return whether the clause only says "none of these classes", as `other :- not(a), not(b)` does."""
    read = list(reads(clause.body))
    names = {loosely(short_name(iri)) for iri, _ in read}
    return all(is_negated for _, is_negated in read) and (not known or not known.isdisjoint(names))


def _without_refuted(theory: Theory, values: Values, y: Any, labels: Sequence[str]) -> Theory:
    """Drop the rules for classes without rows that fire on many rows of another class, and would overrule the model."""
    if y is None or set(theory.labels) <= set(labels):
        return theory
    texts = respelt(map(as_text, pd.DataFrame(y).iloc[:, 0]), labels)
    evaluator, kept, notes = Evaluator(values, len(texts)), [], []
    for rule in theory.rules:
        if rule.head not in labels and not rule.necessary:
            taken = pd.Series(evaluator.fires(rule.body)).groupby(texts).agg(["sum", "mean"])
            if ((taken["sum"] > _MOST_ROWS_TAKEN) & (taken["mean"] > _MOST_SHARE_TAKEN)).any():
                notes.append(
                    f"The rule {rule.name!r} is set aside: no training row has the label {rule.head}, and it fires on "
                    f"{taken['sum'].sum():,} rows with other labels.{did_you_mean(rule.head, labels)}"
                )
                continue
        kept.append(rule)
    absent = dict.fromkeys(rule.head for rule in kept if rule.head not in labels and not rule.necessary)
    remarks = [f"No training row has the label {label}, so only its rules predict it." for label in absent]
    return replace(
        theory,
        rules=tuple(rule for rule in kept if rule.head in labels or rule.head in absent),
        used=max(theory.used - len(notes), 0),
        unused=(*theory.unused, *notes),
        notes=(*theory.notes, *notes, *remarks),
    )


def table_theory(
    given: RulesLike, X: Any, table: pd.DataFrame, labels: Sequence[str], y: Any
) -> tuple[dict[Feature, np.ndarray], Theory]:
    """Return the values of the table's columns and of the features that the rules derive from them, and the theory."""
    rules = read_rules(given)
    mapping = mapping_for(X, rules.ontology, rules.mapping)
    columns: Any = read_columns(table, mapping)
    rules, targets = replace(rules, is_strict=bool(len(rules))), target_names(None, y)
    return checked_theory(rules, Data(columns, mapping), Rows(None, table), y, labels, targets, columns)

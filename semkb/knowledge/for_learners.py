"""Gives a learner its theory, also for the classes that no training row has."""

from collections.abc import Sequence
from dataclasses import replace

from semkb.knowledge.data import Data
from semkb.knowledge.rule_set import RuleSet
from semkb.knowledge.theory import compile_theory
from semkb.logic.clauses import Named, OneOf, expressions_in
from semkb.logic.dependencies import reads
from semkb.logic.rollup import conclusions
from semkb.logic.terms import is_name, short_name
from semkb.rules.theory import Theory
from semkb.store.names import loosely


def theory_for(rules: RuleSet, data: Data, labels: Sequence[str], targets: Sequence[str], strict: bool) -> Theory:
    """A head that no other rule uses is a class of its own, if there are no labels or other such heads are labels."""
    if not len(rules) and not strict:
        return Theory()
    clauses = [clause for clause in rules if clause.enabled and not clause.is_necessary]
    used = {iri for clause in clauses for iri, _ in reads(clause.body)}
    used |= {t[1:-1] for c in clauses for each in expressions_in(c.body) if isinstance(each, OneOf) for t in each.terms}
    heads = (head for clause in clauses for _, head in conclusions(clause) if isinstance(head, Named))
    last = {short_name(head.iri): head.iri for head in heads if head.iri not in used}
    known, tied = (
        set(map(loosely, labels)),
        {loosely(name) for name in (*rules.ties, *dict(data.mapping.labels).values())},
    )
    new = [name for name in last if loosely(name) not in known | tied]
    if labels:
        by_name = strict and any(loosely(name) in known for name in last)
        new = [name for name in new if by_name and is_name(last[name])]
    elif tied or not strict:
        new = []
    theory = compile_theory(rules.predicting(dict(zip(new, new, strict=True))), data, labels, targets, strict=strict)
    absent = [label for label in theory.labels if labels and label not in labels]
    notes = (f"No training row has the label {label}, so only its rules predict it." for label in absent)
    defaults = tuple(label for label, _ in data.mapping.labels if label not in theory.labels)
    return replace(theory, notes=(*theory.notes, *notes), defaults=defaults)

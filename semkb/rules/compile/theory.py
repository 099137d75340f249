"""Compiles the rules that reach a label into a `Theory`."""

from collections.abc import Sequence

from semkb.errors import InputError, counted, some_of
from semkb.rules.compile.compiler import Compiler
from semkb.rules.compile.data import Data
from semkb.rules.compile.labels import Labels
from semkb.rules.conditions import ALWAYS, Rule, Unknown, atomic_tests
from semkb.rules.syntax.clauses import Clause, Named, Problem, variables_of
from semkb.rules.syntax.dependencies import derives
from semkb.rules.syntax.rollup import as_expression, conclusions
from semkb.rules.syntax.terms import Term, short_name
from semkb.rules.syntax.written import WrittenRules
from semkb.rules.theory import Theory

_SHOWN = 10


def labelled_rules(
    rules: WrittenRules, compiler: Compiler, labels: Sequence[str], targets: Sequence[str], only_labels: bool = False
) -> list[tuple[Clause, Rule]]:
    """Return a rule for each clause that gives a label, or states a necessary condition of one.

    Pass `only_labels` if the compiler is used for nothing else. It then skips its work if no clause is about a label.
    """
    tied = Labels(labels, rules.ties, targets, compiler.table)
    tied.check_ties(rules.ties, list(dict.fromkeys(iri for clause in compiler.clauses for iri in derives(clause))))
    sufficient: list[tuple[Clause, Term, str]] = []
    necessary: dict[Clause, tuple[Term, str]] = {}
    for clause in compiler.clauses:
        heads = {} if clause.is_necessary else {tied.of(head): subject for subject, head in conclusions(clause)}
        sufficient += [(clause, subject, label) for label, subject in heads.items() if label is not None]
        if not any(heads) and len(subjects := variables_of(clause.body)) == 1:
            premise = as_expression(clause.body, subjects[0])
            if premise and (label := tied.of(premise, exactly=True)) is not None:
                necessary[clause] = subjects[0], label
    defining = [clause for clause in compiler.clauses if not clause.is_necessary and clause not in necessary]
    is_needed = sufficient or necessary or not only_labels
    compiler.define(defining if is_needed else [], lambda head: tied.of(head) is not None)
    found = [
        (clause, Rule(label, body, clause.name))
        for clause, subject, label in sufficient
        if (body := compiler.rule(clause, subject))
    ]
    for clause, (subject, label) in necessary.items():
        if (body := compiler.rule(clause, subject, clause.head)) and body != ALWAYS:
            found.append((clause, Rule(label, body, clause.name, necessary=True)))
    return found


def compile_theory(
    rules: WrittenRules, data: Data, labels: Sequence[str], targets: Sequence[str] = (), *, strict: bool = True
) -> Theory:
    """Compile the rules that reach a label. With `strict`, a mistaken name is an error, and so is finding no rule."""
    compiler = Compiler(rules.clauses, rules.ontology, data, rules.prefixes)
    found = [rule for _, rule in labelled_rules(rules, compiler, labels, targets, not strict)]
    problems = [*rules.problems, *compiler.problems.values()]
    if strict:
        refuse_mistakes(problems)
    usable = [
        rule
        for rule in found
        if rule.body == ALWAYS or not all(isinstance(test, Unknown) for test in atomic_tests(rule.body))
    ]
    if strict and not usable:
        heads = sorted({short_name(head.iri) for head in compiler.definers if isinstance(head, Named)})
        advice = (
            f" The labels are {some_of(labels, _SHOWN) or 'not given'}, "
            f"and the heads are {some_of(heads, _SHOWN) or 'none'}. "
            "Tie a head to its label with `--head HEAD=LABEL` or `rules.predicting({head: label})`."
        )
        reasons = "".join(f"\n  {each}" for each in [*problems, *compiler.table.notes][:_SHOWN])
        details = reasons if found or compiler.problems else advice + reasons
        raise InputError(f"No rule can be used to predict a label.{details}")
    n_disabled = sum(not clause.enabled for clause in rules.clauses)
    # Definitions of linked entities are written out inside paths and patterns, without being compiled on their own.
    inlined = compiler.supports(compiler.used)
    n_idle = len(set(compiler.clauses) - compiler.used - inlined - compiler.problems.keys())
    n_used = len(rules.clauses) - n_disabled - n_idle - len(compiler.problems) if usable else 0
    counts = {"disabled": n_disabled, "with no bearing on a label": n_idle}
    unused = [f"{counted(n, 'rule')} {why}." for why, n in counts.items() if n]
    unused += map(str, problems[:_SHOWN])
    if len(problems) > _SHOWN:
        unused.append(f"{len(problems) - _SHOWN:,} more cannot be used; `semkb rules` lists them.")
    return Theory(tuple(usable), len(rules.clauses), n_used, tuple(unused), tuple(compiler.table.notes))


def refuse_mistakes(problems: Sequence[Problem]) -> None:
    if mistakes := list(dict.fromkeys(str(each) for each in problems if each.is_mistake)):
        more = f"\n... and {len(mistakes) - _SHOWN:,} more." if len(mistakes) > _SHOWN else ""
        raise InputError("\n".join(mistakes[:_SHOWN]) + more)

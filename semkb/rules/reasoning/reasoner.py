"""Runs a store's axioms and rules to a fixed point, and reports what follows."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import chain, filterfalse

import pandas as pd
import pyoxigraph as ox

from semkb.errors import counted, some_of
from semkb.graph.closure.engine import Closure, Inference
from semkb.graph.closure.joins import A, Triple
from semkb.graph.literals import lexical_form
from semkb.rules.compile.binding import bind
from semkb.rules.compile.inferences import as_inference, definitions_of, head_triples, recursive_clauses
from semkb.rules.compile.lexicon import Lexicon
from semkb.rules.compile.sparql import SparqlWriter
from semkb.rules.reasoning.inconsistencies import Inconsistency, inconsistencies
from semkb.rules.reasoning.owl_rl import EXCLUDES, exclusions, lists_of, owl_rules
from semkb.rules.reasoning.unused import unused_axioms, unused_memberships
from semkb.rules.syntax import clauses as owl
from semkb.rules.syntax.builtins import is_test
from semkb.rules.syntax.clauses import (
    BuiltIn,
    Clause,
    Expression,
    Link,
    Member,
    Problem,
    Unusable,
    children,
    is_data_range,
)
from semkb.rules.syntax.dependencies import NegationCycle, derives, reads, strata
from semkb.rules.syntax.read_rdf import read_clauses
from semkb.rules.syntax.terms import Term, is_literal, is_name, short_name
from semkb.rules.syntax.write_rdf import RdfWriter
from semkb.store import Store
from semkb.store.blank_nodes import ANONYMOUS, as_blank_nodes, stand_in
from semkb.vocabulary import OWL, RDFS

_ORDERS = {f"<{RDFS}subClassOf>", f"<{RDFS}subPropertyOf>", f"<{OWL}equivalentClass>", f"<{OWL}equivalentProperty>"}
_REFLEXIVE = {*_ORDERS, f"<{OWL}sameAs>"}
_SCHEMA = {*_ORDERS, f"<{RDFS}domain>", f"<{RDFS}range>"}
_UNNAMED = f"<{ANONYMOUS}"
_UNNAMED_OR_ALL = (_UNNAMED, f"<{OWL}Thing>", f"<{RDFS}Resource>")


@dataclass(frozen=True)
class Reasoning:
    """What one run of a reasoner found. `len` counts the new facts.

    Attributes
    ----------
    counts : dict
        For each rule or kind of axiom, how many facts it was the first to give.
    facts : DataFrame
        Those facts: `rule`, `subject`, `predicate` and `object`.
    inconsistencies : list of Inconsistency
    problems : list of Problem
        The rules and axioms that were not used, each with the reason.
    """

    triples: dict[str, bytes] = field(repr=False)
    inconsistencies: list[Inconsistency]
    problems: list[Problem]

    @property
    def counts(self) -> dict[str, int]:
        counts = {name: text.count(b"\n") for name, text in self.triples.items()}
        return dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair)))

    @cached_property
    def facts(self) -> pd.DataFrame:
        rows = [
            (name, *(str(term) if isinstance(term, ox.BlankNode | ox.Triple) else term.value for term in quad.triple))
            for name in self.counts
            for quad in ox.parse(self.triples[name], ox.RdfFormat.N_TRIPLES)
        ]
        return pd.DataFrame(rows, columns=["rule", "subject", "predicate", "object"])

    def __len__(self) -> int:
        return sum(self.counts.values())

    def remarks(self, limit: int | None = 10) -> Iterator[str]:
        """The inconsistencies and the problems, as lines of text."""
        for title, items in (("Inconsistent", self.inconsistencies), ("Not used", self.problems)):
            yield from (f"{title}: {item}" for item in items[:limit])
            if limit and len(items) > limit:
                yield f"{title}: {len(items) - limit:,} more."

    def __str__(self) -> str:
        by_rule = (f"{n:>9,}  {name}" for name, n in self.counts.items())
        return "\n".join([f"Inferred {counted(len(self), 'fact')}.", *by_rule, *self.remarks()])


def derive(store: Store, max_rounds: int, closed_world: bool) -> Reasoning:
    """Run the axioms and rules of a store that holds only asserted facts."""
    clauses, problems = read_clauses(store.oxigraph)
    lexicon, unused = Lexicon([store]), [*unused_axioms(clauses), *sorted(set(unused_memberships(store)), key=str)]
    clauses = [clause for clause in bind(clauses, lexicon) if clause.origin == "rule" or not clause.is_necessary]
    closure = Closure(store.triples(), max_rounds, as_stored=True)
    implied = list(_implied(closure)) if clauses else []

    heads, usable = {iri for clause in clauses for iri in derives(clause)}, []
    for clause in clauses:
        unknown = [short_name(iri) for iri, _ in reads(clause.body) if is_name(iri) and iri not in heads]
        doubts = (each for atom in clause.body if isinstance(atom, Member) for each in _open_questions(atom.expression))
        if unknown:
            what = "is no term of the store and no rule's head"
            reason = lexicon.why_unknown(unknown[0], ("class", "property"), map(short_name, heads), what)
            problems.append(Problem(clause.name, reason, clause.place, True))
        elif not closed_world and (doubt := next(doubts, None)):
            reason = f"OWL cannot prove {doubt} from missing facts; `closed_world` (--closed-world) takes them as false"
            problems.append(Problem(clause.name, reason, clause.place))
        else:
            usable.append(clause)

    writer = SparqlWriter(definitions_of(usable), hierarchy=False, is_only_spelling=_only_spellings(closure, usable))
    nodes, recursive = RdfWriter(), recursive_clauses(usable, implied)

    def inferences(group: list[Clause]) -> Iterator[Inference]:
        for clause in group:
            try:
                yield as_inference(clause, writer, clause in recursive, lambda part: stand_in(nodes.expression(part)))
            except Unusable as error:
                problems.append(error.problem(clause))
            else:
                yield from _differences(clause, writer)

    groups = [list(inferences(group)) for group in _strata(usable, implied)]
    closure.assume(nodes.triples())
    # Axioms tie terms together in more ways than the strata show. A rule that ran too early runs later.
    tried = []
    while undone := _run(closure, groups):
        tried.append(groups)
        postponed = ([rule for rule in group if (rule in undone) == late] for late in (False, True) for group in groups)
        groups = [next(postponed), *filter(None, postponed)]
        if groups in tried or len(tried) > sum(rule.negates for group in groups for rule in group):
            raise _cycle_error(usable, implied, undone)
        closure = Closure(store.triples() + nodes.triples(), max_rounds)
    return Reasoning(new_facts(closure), inconsistencies(closure, store), problems + unused)


def _only_spellings(closure: Closure, clauses: list[Clause]) -> Callable[[Term], bool]:
    """Return the test that no fact has, and no rule gives, a literal's text under another datatype or language."""

    @cache
    def spellings() -> dict[str, set[Term]]:
        heads = (fact for clause in clauses for fact in _stated_by(clause))
        found = defaultdict(set)
        for value in {value for _, _, value in chain(closure.facts.held, heads) if is_literal(value)}:
            found[lexical_form(value).lower()].add(value)
        return found

    # A built-in may compute any plain text, truth or number.
    computes = any(isinstance(atom, BuiltIn) and not is_test(atom) for clause in clauses for atom in clause.body)
    return lambda term: not computes and spellings().get(lexical_form(term).lower(), {term}) == {term}


def _stated_by(clause: Clause) -> Iterator[Triple]:
    with suppress(Unusable):
        yield from head_triples(clause)


def new_facts(closure: Closure) -> dict[str, bytes]:
    """Return, under each rule's name, the derived facts that are worth stating."""
    kept = {name: sorted(map(" ".join, filterfalse(_is_idle, facts))) for name, facts in closure.derived.items()}
    return {name: as_blank_nodes(" .\n".join([*lines, ""]).encode()) for name, lines in kept.items() if lines}


def _is_idle(fact: Triple) -> bool:
    """Return whether a fact is true of anything, or is said of or with a class or property that has no name."""
    subject, predicate, value = fact
    if predicate == A:
        return value.startswith(_UNNAMED_OR_ALL)
    if predicate in _SCHEMA and (subject.startswith(_UNNAMED) or value.startswith(_UNNAMED_OR_ALL)):
        return True
    return predicate.startswith(_UNNAMED) or (subject == value and predicate in _REFLEXIVE)


def _implied(closure: Closure) -> Iterator[tuple[str, str]]:
    """Yield the pairs of terms such that, by some axiom, facts about the first give facts about the second."""
    mutual = {f"<{OWL}{name}>" for name in ("equivalentClass", "equivalentProperty", "inverseOf", "sameAs")}
    pairs = [(one, other) for axiom in sorted(_SCHEMA | mutual) for one, _, other in closure.facts.having(axiom)]
    pairs += [(other, one) for axiom in sorted(mutual) for one, _, other in closure.facts.having(axiom)]
    pairs += [(each, owner) for owner, chain in lists_of(closure, "propertyChainAxiom") for each in chain]
    return ((one[1:-1], other[1:-1]) for one, other in pairs if one != other)


def _run(closure: Closure, groups: list[list[Inference]]) -> list[Inference]:
    """Run the rules, and return those that later facts undid. Axioms come first, so that negations see their facts."""
    certain = [rule for group in groups for rule in group if not rule.negates]
    if any(predicate == EXCLUDES for rule in certain for _, predicate, _ in rule.triples):
        certain += exclusions(closure)
    steps = [[*certain, *owl_rules(closure)], *([rule for rule in group if rule.negates] for group in groups)]
    for step in steps:
        closure.extend(step)
    rules = [rule for step in steps for rule in step]
    return [rules[position] for position in closure.undone()]


def _differences(clause: Clause, writer: SparqlWriter) -> Iterator[Inference]:
    """Yield rules by which members of disjoint classes differ, but only for the pairs that the clause asks about."""
    asked = [atom for atom in clause.body if isinstance(atom, Link) and atom.iri == owl.DIFFERENT]
    body = tuple(atom for atom in clause.body if atom not in asked)
    for atom in asked:
        with suppress(Unusable):  # the other atoms do not give the pair
            rule = as_inference(replace(clause, body=body, head=(atom,)), writer, False)
            kinds = (atom.subject, A, "?_one"), ("?_one", EXCLUDES, "?_other"), (atom.object, A, "?_other")
            if not rule.negates:
                yield replace(rule, name="disjoint classes", triples=rule.triples + kinds)


def _strata(clauses: list[Clause], implied: list[tuple[str, str]]) -> list[list[Clause]]:
    """Order the clauses. A cycle that only the ontology closes is mostly harmless, as when Childless is a Person."""
    try:
        return strata(clauses, implied)
    except NegationCycle:
        return strata(clauses)


def _cycle_error(clauses: list[Clause], implied: list[tuple[str, str]], undone: list[Inference]) -> NegationCycle:
    names = sorted({rule.name for rule in undone})
    try:
        strata([c for c in clauses if c.name in names or not any(negated for _, negated in reads(c.body))], implied)
    except NegationCycle as error:
        return NegationCycle(f"{error} The ontology's hierarchy, domains or ranges close the cycle.")
    return NegationCycle(
        f"The ontology's axioms close a cycle through negation: what {some_of(names)} derives leads to a fact "
        "whose absence it needs. Change or remove the rule."
    )


def _open_questions(expression: Expression) -> Iterator[str]:
    """Yield the parts that hold in OWL only if proved. A value that differs from a named one is taken as another."""
    if isinstance(expression, owl.Unless) or is_data_range(expression):
        return
    if isinstance(expression, owl.Complement) and not any(
        isinstance(each, owl.OneOf) for each in (expression.part, *children(expression.part))
    ):
        yield "a complement"
    elif isinstance(expression, owl.Only):
        yield "`only`"
    elif isinstance(expression, owl.Count) and (
        expression.most is not None or (expression.least > 1 and not is_data_range(expression.filler))
    ):
        yield "a cardinality"
    for child in children(expression):
        yield from _open_questions(child)

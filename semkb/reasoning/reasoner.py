"""Runs a store's axioms and rules to a fixed point."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from semkb.logic.binding import bind
from semkb.logic.clauses import (
    Clause,
    Complement,
    Count,
    Expression,
    Member,
    OneOf,
    Only,
    Problem,
    Unless,
    Unusable,
    children,
    is_data_range,
)
from semkb.logic.dependencies import NegationCycle, derives, reads, strata
from semkb.logic.inferences import INDIVIDUALS, as_inference, definitions_of, recursive_clauses
from semkb.logic.lexicon import Lexicon
from semkb.logic.read_rdf import read_clauses
from semkb.logic.sparql import SparqlWriter
from semkb.logic.terms import is_name, short_name
from semkb.logic.write_rdf import RdfWriter
from semkb.reasoning.inconsistencies import Inconsistency, inconsistencies
from semkb.reasoning.owl_rl import lists_of, owl_rules
from semkb.store import Store
from semkb.store.blank_nodes import ANONYMOUS
from semkb.store.closure import Closure, Inference
from semkb.vocabulary import OWL, RDF, RDFS

_IMPLIED = """SELECT ?from ?to {
  { ?from rdfs:subClassOf|rdfs:subPropertyOf|rdfs:domain|rdfs:range|owl:equivalentClass|^owl:equivalentClass
      |owl:equivalentProperty|^owl:equivalentProperty|owl:inverseOf|^owl:inverseOf ?to }
  FILTER(?from != ?to) }"""
_NODE = re.escape(ANONYMOUS)
# What is true of anything, and what is said of or with a class or property that has no name.
_ORDER = rf"<(?:{RDFS}sub\w+Of|{OWL}equivalent\w+)>"
_SCHEMA = rf"(?:{_ORDER}|<{RDFS}(?:domain|range)>)"
_IDLE = re.compile(
    rf"(\S+) (?:<{OWL}sameAs>|{_ORDER}) \1 |\S+ <{_NODE}|<{_NODE}\S+ {_SCHEMA}"
    rf"|\S+ (?:<{RDF}type>|{_SCHEMA}) <(?:{_NODE}|{OWL}Thing>|{RDFS}Resource>)".encode()
)


@dataclass
class Derived:
    """The new facts as N-Triples under the name of the first rule that gave each, and what went wrong."""

    facts: dict[str, bytes] = field(default_factory=dict)
    inconsistencies: list[Inconsistency] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def derive(store: Store, max_rounds: int, closed_world: bool) -> Derived:
    """`store` holds asserted facts only."""
    clauses, problems = read_clauses(store.oxigraph)
    lexicon = Lexicon([store])
    clauses = [clause for clause in bind(clauses, lexicon) if clause.origin == "rule" or not clause.is_necessary]
    closure = Closure(store.triples(), max_rounds)
    implied = [(one.value, other.value) for one, other in closure.query(_IMPLIED)] if clauses else []
    implied += [(each[1:-1], owner[1:-1]) for owner, chain in lists_of(closure, "propertyChainAxiom") for each in chain]

    heads, usable = {iri for clause in clauses for iri in derives(clause)}, []
    for clause in clauses:
        unknown = [short_name(iri) for iri, _ in reads(clause.body) if is_name(iri) and iri not in heads]
        doubts = (each for atom in clause.body if isinstance(atom, Member) for each in _open_questions(atom.expression))
        if unknown:
            known = map(short_name, heads)
            reason = lexicon.why_unknown(
                unknown[0], ("class", "property"), known, "is no term of the store and no rule's head"
            )
            problems.append(Problem(clause.name, reason, clause.place, True))
        elif not closed_world and (doubt := next(doubts, None)):
            reason = f"OWL cannot prove {doubt} from missing facts; `closed_world` (--closed-world) takes them as false"
            problems.append(Problem(clause.name, reason, clause.place))
        else:
            usable.append(clause)

    writer, nodes = SparqlWriter(definitions_of(usable), INDIVIDUALS, hierarchy=False), RdfWriter()
    recursive = recursive_clauses(usable, implied)

    def inferences(group: list[Clause]) -> Iterator[Inference]:
        for clause in group:
            try:
                yield as_inference(clause, writer, clause in recursive, lambda part: _as_iri(nodes.expression(part)))
            except Unusable as error:
                problems.append(error.problem(clause))

    first, *later = (list(inferences(group)) for group in _strata(usable, implied))
    closure.assume(nodes.triples())
    closure.extend([*first, *owl_rules(closure)])
    for group in later:
        closure.extend(group)
    facts = {
        name: closure.lines(sorted(x for x in lines if not _IDLE.match(x))) for name, lines in closure.derived.items()
    }
    return Derived({name: lines for name, lines in facts.items() if lines}, inconsistencies(closure), problems)


def _strata(clauses: list[Clause], implied: list[tuple[str, str]]) -> list[list[Clause]]:
    try:
        return strata(clauses, implied)
    except NegationCycle as error:
        strata(clauses)
        raise NegationCycle(f"{error} The ontology's hierarchy, domains or ranges close the cycle.") from None


def _as_iri(node: str) -> str:
    return f"<{ANONYMOUS}{node[2:]}>" if node.startswith("_:") else node


def _open_questions(expression: Expression) -> Iterator[str]:
    """The parts that hold in OWL only if proved. A value that differs from a named one is taken as another."""
    if isinstance(expression, Unless) or is_data_range(expression):
        return
    if isinstance(expression, Complement) and not any(
        isinstance(each, OneOf) for each in (expression.part, *children(expression.part))
    ):
        yield "a complement"
    elif isinstance(expression, Only):
        yield "`only`"
    elif isinstance(expression, Count) and (
        expression.most is not None or (expression.least > 1 and not is_data_range(expression.filler))
    ):
        yield "a cardinality"
    for child in children(expression):
        yield from _open_questions(child)

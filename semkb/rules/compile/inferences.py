"""Turns clauses into the SPARQL patterns that a `Closure` runs, or into an Update that inserts what they conclude."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import networkx as nx

from semkb import sparql
from semkb.graph.closure.engine import Inference, as_patterns
from semkb.graph.closure.joins import Triple
from semkb.graph.comparisons import written_out
from semkb.rules.compile.sparql import Body, Definitions, SparqlWriter
from semkb.rules.syntax import clauses as owl
from semkb.rules.syntax.clauses import (
    BuiltIn,
    Clause,
    Expression,
    Link,
    Problem,
    Unusable,
    conjuncts,
    expressions_in,
    link,
    variables_of,
)
from semkb.rules.syntax.dependencies import dependency_graph, derives, negation_cycles, reads, without_false_cycles
from semkb.rules.syntax.rollup import conclusions
from semkb.rules.syntax.terms import Term, is_name, short_name
from semkb.sparql import spelling
from semkb.tables.datasets.minting import column_iri
from semkb.vocabulary import SEMKB, TYPE


def definitions_of(clauses: Sequence[Clause]) -> Definitions:
    found = defaultdict(list)
    for clause in clauses:
        for subject, concluded in () if clause.is_necessary else conclusions(clause):
            if isinstance(concluded, owl.Named):
                found[concluded.iri].append((subject, clause))
    return found


def head_triples(clause: Clause, node_of: Callable[[Expression], Term] | None = None) -> Iterator[Triple]:
    """Yield the facts that the head states. `node_of` gives the class for an expression that states none itself."""
    if not clause.head:
        variables = variables_of(clause.body)
        yield variables[0] if variables else f"<{SEMKB}facts>", f"<{TYPE}>", f"<{owl.NOTHING.iri}>"
    for atom in clause.head:
        if isinstance(atom, BuiltIn):
            raise Unusable(f"its head holds the built-in {short_name(atom.iri)}, which states no fact")
        if isinstance(atom, Link):
            yield atom.subject, f"<{atom.iri}>", atom.object
            continue
        for part in conjuncts(atom.expression):
            match part:
                case owl.Named(iri):
                    yield atom.term, f"<{TYPE}>", f"<{iri}>"
                case owl.Some(role, owl.OneOf((value,))):
                    start, end = owl.terms_of(link(role, atom.term, value))
                    yield start, f"<{role.iri}>", end
                case owl.Reflexive(role):
                    yield atom.term, f"<{role.iri}>", atom.term
                case _ if node_of:
                    yield atom.term, f"<{TYPE}>", node_of(part)


def body_of(clause: Clause, writer: SparqlWriter) -> Body:
    body = writer.body(clause.body, about=variables_of(clause.head))
    if unbound := [term for term in variables_of(clause.head) if term not in body.bound]:
        raise Unusable(f"its head uses {unbound[0]}, to which its body gives no value")
    return body


def as_inference(
    clause: Clause, writer: SparqlWriter, recursive: bool, node_of: Callable[[Expression], Term] | None = None
) -> Inference:
    head, body = tuple(head_triples(clause, node_of)), body_of(clause, writer)
    triples = tuple((spelling(each.subject), spelling(each.predicate), spelling(each.object)) for each in body.triples)
    rest = sparql.Group(tuple(body.rest))
    tested = frozenset(f"<{iri.value}>" for iri in sparql.find(rest, sparql.Iri) if iri.value != TYPE)
    is_endless, negates = recursive and body.computes, any(negated for _, negated in reads(clause.body))
    return Inference(clause.name, head, triples, sparql.text(rest.patterns), 0, tested, is_endless, negates)


def recursive_clauses(clauses: Sequence[Clause], implied: Sequence[tuple[str, str]] = ()) -> set[Clause]:
    """Return the clauses that can feed on their own results."""
    groups = nx.strongly_connected_components(dependency_graph(clauses, implied))
    return {clauses[node] for group in groups if len(group) > 1 for node in group if isinstance(node, int)}


def clauses_sparql(clauses: Sequence[Clause], implied: Sequence[tuple[str, str]]) -> tuple[str, list[Problem]]:
    """Return one INSERT per clause, each after those that it depends on; and the clauses that have none.

    A name that stands for a column becomes the property that `add_dataset` gives that column.
    """
    clauses = [clause for clause in clauses if not clause.is_necessary]
    implied = without_false_cycles(clauses, implied)
    graph = dependency_graph(clauses, implied)
    groups, circular = nx.condensation(graph), negation_cycles(graph)
    members = (groups.nodes[group]["members"] for group in nx.topological_sort(groups))
    order = [position for group in members for position in sorted(node for node in group if isinstance(node, int))]
    writer = SparqlWriter(definitions_of(clauses), hierarchy=True)
    recursive = recursive_clauses(clauses, implied)
    roles = {each.role.iri for clause in clauses for each in expressions_in(clause.body) if hasattr(each, "role")}
    roles |= {atom.iri for clause in clauses for atom in clause.body if isinstance(atom, Link)}
    columns = filter(is_name, roles - {iri for clause in clauses for iri in derives(clause)})
    minted = {sparql.Iri(iri): sparql.Iri(column_iri(short_name(iri))) for iri in columns}
    updates, problems = list[sparql.Construct | sparql.Comment](), []
    for position in order:
        clause = clauses[position]
        try:
            if position in circular:
                raise Unusable("it is in a cycle through negation")
            head, body = as_patterns(head_triples(clause)), body_of(clause, writer).patterns
        except Unusable as error:
            problems.append(error.problem(clause))
            continue
        remark = f"{clause.name} (recursive: repeat until nothing is new)" if clause in recursive else clause.name
        insert = sparql.Construct(sparql.Group(head), sparql.Group(body), "INSERT")
        updates += [sparql.Comment(remark), written_out(sparql.renamed(insert, minted))]
    return sparql.document(*updates), problems

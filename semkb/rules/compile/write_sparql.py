"""Writes clauses as a SPARQL 1.1 Update that inserts what they conclude."""

from collections.abc import Sequence

import networkx as nx

from semkb import sparql
from semkb.graph.closure.engine import as_patterns
from semkb.rules.compile.inferences import body_of, definitions_of, head_triples, recursive_clauses
from semkb.rules.compile.sparql import SparqlWriter
from semkb.rules.syntax.clauses import Clause, Link, Problem, Unusable, expressions_in
from semkb.rules.syntax.dependencies import dependency_graph, derives, negation_cycles, without_false_cycles
from semkb.rules.syntax.terms import is_name, short_name
from semkb.tables.datasets.minting import column_iri


def clauses_sparql(clauses: Sequence[Clause], implied: Sequence[tuple[str, str]]) -> tuple[str, list[Problem]]:
    """One INSERT per clause, each after those that it depends on; and the clauses that have none.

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
        updates += [sparql.Comment(remark), sparql.renamed(insert, minted)]
    return sparql.document(*updates), problems

"""Writes clauses as a SPARQL 1.1 Update that inserts what they conclude."""

import re
from collections.abc import Sequence

import networkx as nx

from semkb.rules.compile.inferences import INDIVIDUALS, as_inference, definitions_of, recursive_clauses
from semkb.rules.compile.sparql import SparqlWriter
from semkb.rules.syntax.clauses import Clause, Link, Problem, Unusable, expressions_in
from semkb.rules.syntax.dependencies import dependency_graph, derives, negation_cycles, without_false_cycles
from semkb.rules.syntax.terms import is_name, short_name
from semkb.tables.datasets.minting import column_iri
from semkb.vocabulary import PREFIXES, prefix_lines


def clauses_sparql(clauses: Sequence[Clause], implied: Sequence[tuple[str, str]]) -> tuple[str, list[Problem]]:
    """One INSERT per clause, each after those that it depends on; and the clauses that have none.

    A name that stands for a column becomes the property that `add_dataset` gives that column.
    """
    clauses = [clause for clause in clauses if not clause.is_necessary]
    implied = without_false_cycles(clauses, implied)
    graph = dependency_graph(clauses, implied)
    groups, circular = nx.condensation(graph), negation_cycles(graph)
    order = (
        sorted(n for n in groups.nodes[group]["members"] if isinstance(n, int)) for group in nx.topological_sort(groups)
    )
    writer = SparqlWriter(definitions_of(clauses), INDIVIDUALS, hierarchy=True)
    recursive = recursive_clauses(clauses, implied)
    updates, problems = [], []
    for position, clause in ((position, clauses[position]) for positions in order for position in positions):
        try:
            if position in circular:
                raise Unusable("it is in a cycle through negation")
            rule = as_inference(clause, writer, False)
        except Unusable as error:
            problems.append(error.problem(clause))
            continue
        head, body = (" ".join(f"{' '.join(triple)} ." for triple in part) for part in (rule.head, rule.triples))
        remark = ascii(clause.name)[1:-1].replace("\\", "/") + " (recursive: repeat until nothing is new)" * (
            clause in recursive
        )
        updates.append(f"# {remark}\nINSERT {{ {head} }}\nWHERE {{ {body} {rule.rest} }}")
    text = " ;\n\n".join(updates)
    roles = {each.role.iri for clause in clauses for each in expressions_in(clause.body) if hasattr(each, "role")}
    roles |= {atom.iri for clause in clauses for atom in clause.body if isinstance(atom, Link)}
    columns = filter(is_name, roles - {iri for clause in clauses for iri in derives(clause)})
    minted = {f"<{iri}>": f"<{column_iri(short_name(iri))}>" for iri in columns}
    text = re.sub(r"<[^<>\s]*>", lambda found: minted.get(found[0], found[0]), text)
    prologue = prefix_lines(PREFIXES, ("rdf", "rdfs", "owl", "xsd"))
    return f"{prologue}\n{text}\n", problems

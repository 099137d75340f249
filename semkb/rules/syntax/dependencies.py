"""Which classes and properties a clause reads and derives, and the order in which clauses must run."""

from collections.abc import Iterable, Iterator, Sequence

import networkx as nx

from semkb.errors import InputError
from semkb.rules.syntax import clauses as owl
from semkb.rules.syntax.clauses import Atom, Clause, Expression, Link, Member, children, conjuncts, is_anything
from semkb.rules.syntax.terms import short_name


class NegationCycle(InputError):
    """A term is derived from its own negation, so the rules have no single meaning."""


def reads(atoms: Iterable[Atom]) -> Iterator[tuple[str, bool]]:
    """Yield each class and property that the atoms read, and whether it is negated: more facts can make them fail."""
    for atom in atoms:
        if isinstance(atom, Link):
            yield atom.iri, False
        elif isinstance(atom, Member):
            yield from _reads(atom.expression, False)


def _reads(expression: Expression, negated: bool) -> Iterator[tuple[str, bool]]:
    if owl.is_data_range(expression) or is_anything(expression):
        return
    negated |= isinstance(expression, owl.Unless | owl.Complement | owl.Only)
    negated |= isinstance(expression, owl.Count) and expression.most is not None
    if isinstance(expression, owl.Named):
        yield expression.iri, negated
    elif isinstance(expression, owl.Some | owl.Only | owl.Count | owl.Reflexive):
        yield expression.role.iri, negated
    for child in children(expression):
        yield from _reads(child, negated)


def derives(clause: Clause) -> Iterator[str]:
    """Yield the classes and properties that the head gives facts to."""
    for atom in clause.head:
        if isinstance(atom, Link):
            yield atom.iri
        elif isinstance(atom, Member):
            yield from _derives(atom.expression)


def _derives(expression: Expression) -> Iterator[str]:
    for part in conjuncts(expression):
        match part:
            case owl.Named(iri):
                yield iri
            case owl.Some(role, owl.OneOf((_,))) | owl.Reflexive(role):
                yield role.iri
            case owl.Only(_, filler):
                yield from _derives(filler)


def strata(clauses: Sequence[Clause], implied: Iterable[tuple[str, str]] = ()) -> list[list[Clause]]:
    """Group the clauses in an order in which whatever a clause negates is complete before its group runs.

    `implied` pairs a term with one that gets facts from it by other means, such as its superclass.
    """
    graph = dependency_graph(clauses, implied)
    components = nx.condensation(graph)
    component_of, levels = components.graph["mapping"], dict.fromkeys(components, 0)
    for component in nx.topological_sort(components):
        for node in components.nodes[component]["members"]:
            for source, _, negated in graph.in_edges(node, data="negated", default=False):
                if component_of[source] != component:
                    levels[component] = max(levels[component], levels[component_of[source]] + (1 if negated else 0))
                elif negated:
                    raise NegationCycle(_cycle_text(nx.shortest_path(graph, node, source), clauses))
    groups: list[list[Clause]] = [[] for _ in range(max(levels.values(), default=0) + 1)]
    for position, clause in enumerate(clauses):
        groups[levels[component_of[position]]].append(clause)
    return groups


def without_false_cycles(clauses: Sequence[Clause], implied: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """Return `implied` without the pairs that close a cycle through negation.

    A cycle through a superclass is harmless if the members are already in it, and only the facts can show that.
    """
    cycle_of = negation_cycles(dependency_graph(clauses, implied))
    return [(iri, above) for iri, above in implied if iri not in cycle_of or cycle_of[iri] != cycle_of.get(above)]


def negation_cycles(graph: nx.DiGraph) -> dict[int | str, int]:
    """Return the nodes of a dependency graph that lie in a cycle through negation, each with its cycle's number."""
    groups = {node: number for number, group in enumerate(nx.strongly_connected_components(graph)) for node in group}
    negating = {groups[a] for a, b, negated in graph.edges(data="negated") if negated and groups[a] == groups[b]}
    return {node: number for node, number in groups.items() if number in negating}


def dependency_graph(clauses: Sequence[Clause], implied: Iterable[tuple[str, str]] = ()) -> nx.DiGraph:
    """Return a graph with edges from terms to the clauses (by position) that read them, and on to what they derive."""
    graph = nx.DiGraph(list(implied))
    for position, clause in enumerate(clauses):
        graph.add_node(position)
        graph.add_edges_from((iri, position, {"negated": negated}) for iri, negated in sorted(set(reads(clause.body))))
        graph.add_edges_from((position, iri) for iri in derives(clause))
    return graph


def _cycle_text(path: list[int | str], clauses: Sequence[Clause]) -> str:
    clause, terms = clauses[int(path[0])], [short_name(node) for node in path if isinstance(node, str)]
    cycle = " -> ".join([f"not({terms[-1]})", *terms])
    return (
        f"{clause.place + ': ' if clause.place else ''}the rule {clause.name!r} is in a cycle through negation: "
        f"{cycle}. Nothing can follow from its own absence, so change or remove one of these rules."
    )

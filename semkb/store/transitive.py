"""The transitive closure of one property, in time that grows with the result. Joins would take its cube."""

from collections.abc import Iterable, Iterator
from itertools import product

from semkb.store.joins import Triple


def transitive_facts(predicate: str, facts: Iterable[Triple]) -> Iterator[Triple]:
    """From the facts of one property: a fact for every pair that a path joins."""
    import networkx as nx

    graph = nx.DiGraph()
    graph.add_edges_from((start, end) for start, _, end in facts)
    groups = nx.condensation(graph)
    order = list(nx.topological_sort(groups))
    rank = {group: at for at, group in enumerate(order)}
    reached: dict[int, set[str]] = {}
    for group in reversed(order):
        members = groups.nodes[group]["members"]
        is_cycle = len(members) > 1 or graph.has_edge(*[*members] * 2)
        ends = reached[group] = set(members) if is_cycle else set()
        for after in sorted(groups[group], key=rank.__getitem__):
            if ends.isdisjoint(groups.nodes[after]["members"]):
                ends.update(reached[after], groups.nodes[after]["members"])
        yield from product(members, [predicate], ends)

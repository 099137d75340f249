"""The transitive closure of one property, in time that grows with the result. Joins would take its cube."""

from collections.abc import Iterator


def transitive_lines(lines: list[bytes]) -> Iterator[bytes]:
    """From the N-Triples lines of one property: a line for every pair that a path joins."""
    import networkx as nx

    if not lines:
        return
    predicate = b" %s " % lines[0].split(b" ", 2)[1]
    graph = nx.DiGraph(line[:-2].split(predicate, 1) for line in lines)
    groups = nx.condensation(graph)
    order = list(nx.topological_sort(groups))
    rank = {group: at for at, group in enumerate(order)}
    reached: dict[int, set[bytes]] = {}
    for group in reversed(order):
        members = groups.nodes[group]["members"]
        is_cycle = len(members) > 1 or graph.has_edge(*[*members] * 2)
        ends = reached[group] = set(members) if is_cycle else set()
        for after in sorted(groups[group], key=rank.__getitem__):
            if ends.isdisjoint(groups.nodes[after]["members"]):
                ends.update(reached[after], groups.nodes[after]["members"])
        yield from (start + predicate + end + b" ." for start in members for end in ends)

"""Fetches the facts that a SPARQL query can touch, starting from its entities, so that it can run locally.

The walk over the query keeps, for each variable that is surely bound, a superset of its values in the
solutions that matter. A triple pattern is then fetched from whichever end has such a set.
"""

from collections.abc import Collection, Iterable, Sequence
from itertools import groupby
from typing import Any

from semkb import sparql
from semkb.graph.index import Hop
from semkb.graph.remote.excerpt import Excerpt
from semkb.graph.remote.providers import ANY

Bounds = dict[sparql.Node, set[str]]


def fetch_for(excerpt: Excerpt, query: sparql.Select, entities: Collection[str] | None = None) -> None:
    """Fetch until the query gives on the excerpt what it gives on the sources, for these values of `?entity`."""
    _Fetcher(excerpt).pattern(query, {} if entities is None else {sparql.ENTITY: set(entities)})


class _Fetcher:
    """Each method takes the bounds that come from outside, and returns those of the variables that it binds."""

    def __init__(self, excerpt: Excerpt) -> None:
        self.excerpt = excerpt

    def pattern(self, pattern: sparql.Pattern, given: Bounds) -> Bounds:
        match pattern:
            case (sparql.Group() as group) | sparql.Block("LATERAL", group):  # LATERAL touches no more than a join
                return self._group(group, given)
            case sparql.Union(groups):
                sides = [self._group(group, given) for group in groups]
                shared = set(sides[0]).intersection(*sides)
                return {variable: set[str]().union(*(side[variable] for side in sides)) for variable in shared}
            case sparql.Select():
                return self._select(pattern, given)
            case sparql.Values(variables, ()):  # stands for the values that are given
                return {variable: given[variable] for variable in variables if variable in given}
            case sparql.Values(variables, rows):
                columns = zip(*(row.cells if isinstance(row, sparql.Row) else (row,) for row in rows), strict=True)
                return {
                    variable: {f"<{cell.value}>" for cell in cells}
                    for variable, cells in zip(variables, columns, strict=True)
                    if all(isinstance(cell, sparql.Iri) for cell in cells)
                }
        return {}

    def _select(self, query: sparql.Select, given: Bounds) -> Bounds:
        passed: Sequence[sparql.Node] = query.columns or sparql.in_scope(query.where)
        given = {} if query.limit or query.offset else {each: given[each] for each in given if each in passed}
        where = sparql.Group((query.where, query.values)) if query.values and not query.group_by else query.where
        inner = self._group(where, given)
        for item in (*query.columns, *query.group_by, *query.having, *query.order_by):
            self._expression(item, inner or (given if _reads_no_fact(query.where.patterns) else {}))
        return {variable: values for variable, values in inner.items() if variable in passed}

    def _group(self, group: sparql.Group, given: Bounds, *, filters_see_given: bool = False) -> Bounds:
        patterns: list[sparql.Pattern] = [each for each in group.patterns if not isinstance(each, sparql.Filter)]
        own = self._sequence(patterns, given)
        if not own and _reads_no_fact(patterns):
            own = given
        for pattern in group.patterns:
            if isinstance(pattern, sparql.Filter):
                self._expression(pattern, given | own if filters_see_given else own)
        return own

    def _sequence(self, patterns: list[sparql.Pattern], given: Bounds) -> Bounds:
        """OPTIONAL, MINUS and BIND apply to all that comes before them. What follows the last of those is a join."""
        cut = max((at + 1 for at, pattern in enumerate(patterns) if _applies_to_earlier(pattern)), default=0)
        if patterns and cut == len(patterns):
            *earlier, last = patterns
            # A bound from outside would change which solutions of the left side find a partner.
            left = self._sequence(earlier, given) or (given if _reads_no_fact(earlier) else {})
            if isinstance(last, sparql.Block):
                self._group(last.group, left, filters_see_given=last.keyword == "OPTIONAL")
            else:
                self._expression(last, left)
            return left
        waiting: list[list[Any]] = [patterns[:cut]] if cut else []
        for is_triple, run in groupby(patterns[cut:], lambda pattern: isinstance(pattern, sparql.Triple)):
            alike = list(run)
            waiting += [alike] if is_triple else [[pattern] for pattern in alike]
        own: Bounds = {}
        while waiting:
            known = given | own
            waiting.remove(side := min(waiting, key=lambda side: not _is_anchored(side, known)))
            if _applies_to_earlier(side[-1]):
                own |= self._sequence(side, known)
            elif isinstance(side[0], sparql.Triple):
                own |= self._triples(side, known)
            else:
                own |= self.pattern(side[0], known)
        return own

    def _expression(self, node: sparql.Node, bounds: Bounds) -> None:
        if isinstance(node, sparql.Exists):
            self._group(node.group, bounds)
        else:
            for child in sparql.children(node):
                self._expression(child, bounds)

    def _triples(self, triples: list[sparql.Triple], given: Bounds) -> Bounds:
        own: Bounds = {}

        def values(term: sparql.Term) -> set[str] | None:
            return {f"<{term.value}>"} if isinstance(term, sparql.Iri) else own.get(term, given.get(term))

        def cost(term: sparql.Term) -> int:
            """Rank a term to start from. A constant, such as a class, is often a hub, so it comes after variables."""
            return 2 if values(term) is None else int(isinstance(term, sparql.Iri))

        while triples:
            ways = [(triple, inverse) for inverse in (False, True) for triple in triples]
            triple, inverse = min(ways, key=lambda way: cost(way[0].object if way[1] else way[0].subject))
            triples.remove(triple)
            start, end = (triple.object, triple.subject) if inverse else (triple.subject, triple.object)
            if (nodes := values(start)) is None:
                nodes = self._everywhere(triple.predicate)
            for term, found in ((start, nodes), (end, self._along(nodes, triple.predicate, inverse))):
                if isinstance(term, sparql.Variable | sparql.Blank):
                    own[term] = found if (before := values(term)) is None else found & before
        return own

    def _everywhere(self, path: sparql.Path) -> set[str]:
        """Return the nodes at which the path can start."""
        stated = [fact for iri in _properties(path) for fact in self.excerpt.facts.stated(iri)]
        self.excerpt.add(stated)
        return {term for fact in stated for term in (fact[::2] if isinstance(path, sparql.PathOperation) else fact[:1])}

    def _along(self, nodes: set[str], path: sparql.Path, inverse: bool) -> set[str]:
        match path:
            case sparql.Iri(iri):
                return self.excerpt.follow(nodes, Hop(iri, inverse))
            case sparql.PathOperation("^", (inner,)):
                return self._along(nodes, inner, not inverse)
            case sparql.PathOperation("|", parts):
                return set().union(*(self._along(nodes, part, inverse) for part in parts))
            case sparql.PathOperation("/", parts):
                for part in reversed(parts) if inverse else parts:
                    nodes = self._along(nodes, part, inverse)
                return nodes
            case sparql.PathOperation("*" | "+" | "?" as repetition, (inner,)):
                return self._repeated(nodes, inner, repetition, inverse)
        goes_back = any(each.operator == "^" for each in sparql.find(path, sparql.PathOperation))
        return set().union(*(self.excerpt.follow_any(nodes, way) for way in {inverse, inverse != goes_back}))

    def _repeated(self, nodes: set[str], path: sparql.Path, repetition: str, inverse: bool) -> set[str]:
        if repetition != "?" and isinstance(path, sparql.Iri):
            reached = self.excerpt.closure(nodes, Hop(path.value, inverse))
        else:
            reached = frontier = self._along(nodes, path, inverse)
            while repetition != "?" and (frontier := self._along(frontier, path, inverse) - reached):
                reached = reached | frontier
        if repetition == "+":
            return reached
        self.excerpt.mention(nodes)
        return reached | nodes


def _properties(path: sparql.Path) -> set[str]:
    match path:
        case sparql.Iri(iri):
            return {iri}
        case sparql.PathOperation("/" | "|" | "^" | "+", parts):
            return set().union(*map(_properties, parts))
    return {ANY}


def _applies_to_earlier(pattern: sparql.Pattern) -> bool:
    return isinstance(pattern, sparql.Bind) or getattr(pattern, "keyword", "") in ("OPTIONAL", "MINUS")


def _reads_no_fact(patterns: Iterable[sparql.Pattern]) -> bool:
    """Return whether the patterns read no fact outside OPTIONAL, so that `?entity` is simply given to them."""
    return all(
        _reads_no_fact(each.patterns)
        if isinstance(each, sparql.Group)
        else isinstance(each, sparql.Bind | sparql.Filter) or getattr(each, "keyword", "") == "OPTIONAL"
        for each in patterns
    )


def _is_anchored(patterns: list[sparql.Pattern], given: Bounds) -> bool:
    variables = sparql.find(sparql.Group(tuple(patterns)), sparql.Variable)
    return isinstance(patterns[0], sparql.Values) or not given.keys().isdisjoint(variables)

"""Fetches the facts that a SPARQL query can touch, starting from its entities, so that it can run locally.

The walk over the query's algebra keeps, for each variable that is surely bound, a superset of its values in
the solutions that matter. A triple pattern is then fetched from whichever end has such a set.
"""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import Any

from pyparsing import ParseBaseException
from rdflib import BNode, URIRef, Variable
from rdflib.paths import AlternativePath, InvPath, MulPath, Path, SequencePath
from rdflib.plugins.sparql.algebra import translateGroupGraphPattern, translatePath, translateQuery, traverse
from rdflib.plugins.sparql.parser import parseQuery
from rdflib.plugins.sparql.parserutils import CompValue

from semkb.errors import InputError
from semkb.graph.remote.excerpt import Excerpt
from semkb.graph.remote.parts import ANY, GIVEN, Move
from semkb.sparql.checks import code_of

Bounds = dict[Any, set[str]]
_LATERAL = re.compile(r"(?<![\w:])lateral(?![\w:])", re.IGNORECASE)


def fetch_for(excerpt: Excerpt, query: str, name: str, entities: Collection[str] | None = None) -> None:
    """After this, the query gives on the excerpt what it gives on the sources, for these values of `?entity`."""
    try:
        algebra = _algebra(query)
    except ParseBaseException as error:
        raise InputError(f"{name}: line {error.lineno}: only SPARQL 1.1 can be run on an endpoint.") from None
    _Walk(excerpt).pattern(algebra.p, {} if entities is None else {Variable("entity"): set(entities)})


@lru_cache(maxsize=256)
def _algebra(query: str) -> CompValue:
    # A LATERAL pattern touches no more than it would in a join.
    for found in _LATERAL.finditer(code_of(query)):
        query = query[: found.start()] + " " * len(found[0]) + query[found.end() :]
    return translateQuery(parseQuery(query)).algebra


class _Walk:
    def __init__(self, excerpt: Excerpt) -> None:
        self.excerpt = excerpt

    def pattern(self, node: Any, given: Bounds) -> Bounds:
        """The bounds of the variables that this pattern itself binds."""
        match node.name:
            case "BGP":
                return self._triples(list(node.triples), given)
            case "Join":
                sides = sorted((node.p1, node.p2), key=lambda side: not _is_anchored(side, given))
                first = self.pattern(sides[0], given)
                return first | self.pattern(sides[1], given | first)
            case "Union":
                left, right = self.pattern(node.p1, given), self.pattern(node.p2, given)
                return {variable: left[variable] | right[variable] for variable in left.keys() & right.keys()}
            case "LeftJoin" | "Minus":
                # A bound from outside would change which solutions of the left side find a partner.
                left = self.pattern(node.p1, given) or (given if _is_empty(node.p1) else {})
                right = self.pattern(node.p2, left)
                self._expressions(node.get("expr", None), left | right)
                return left
            case "Filter" | "Extend" | "OrderBy":
                inner = self.pattern(node.p, given) or (given if _is_empty(node.p) else {})
                self._expressions(node["expr"], inner)
                return inner
            case "Project":
                return _only(self.pattern(node.p, _only(given, node.PV)), node.PV)
            case "AggregateJoin":
                keys = [key for key in node.p.expr or () if isinstance(key, Variable)]
                inner = self.pattern(node.p.p, _only(given, keys))
                self._expressions([node.A, node.p.expr], inner)
                return _only(inner, keys)
            case "Slice":
                return self.pattern(node.p, {})
            case "values" if node.res:
                columns = {variable: [row[variable] for row in node.res] for variable in node.res[0]}
                if [*columns.values()] == [[URIRef(GIVEN[1:-1])]]:
                    return _only(given, columns)
                named = {name: cells for name, cells in columns.items() if all(isinstance(c, URIRef) for c in cells)}
                return {variable: {f"<{cell}>" for cell in cells} for variable, cells in named.items()}
        return self.pattern(node.p, given) if isinstance(node.p, CompValue) and node.name != "Graph" else {}

    def _expressions(self, expression: Any, bounds: Bounds) -> None:
        for group in _exists_groups(expression):
            self.pattern(group, bounds)

    def _triples(self, triples: list[Any], given: Bounds) -> Bounds:
        own: Bounds = {}

        def values(term: Any) -> set[str] | None:
            return {f"<{term}>"} if isinstance(term, URIRef) else own.get(term, given.get(term))

        def cost(triple: Any) -> tuple[int, str]:
            """A constant, such as a class, is often a hub, so it comes after the variables."""
            start, _, end = (values(term) is not None and 1 + isinstance(term, URIRef) for term in triple)
            return [start == 1, end == 1, start == 2, end == 2, True].index(True), str(triple)

        while triples:
            triples.remove(triple := min(triples, key=cost))
            inverse = cost(triple)[0] in (1, 3)
            start, path, end = triple[::-1] if inverse else triple
            if (nodes := values(start)) is None:
                nodes = self._everywhere(path)
            reached = self._along(nodes, path, inverse)
            for term, found in ((start, nodes), (end, reached)):
                if isinstance(term, Variable | BNode):
                    own[term] = found if (before := values(term)) is None else found & before
        return own

    def _everywhere(self, path: Any) -> set[str]:
        """The nodes at which the path can start."""
        facts = self.excerpt.facts
        stated = [fact for iri in _properties(path) for fact in facts.stated(iri)]
        self.excerpt.add(stated)
        return {term for fact in stated for term in (fact[::2] if isinstance(path, Path) else fact[:1])}

    def _along(self, nodes: set[str], path: Any, inverse: bool) -> set[str]:
        if isinstance(path, URIRef):
            return self.excerpt.follow(nodes, Move(str(path), inverse))
        if isinstance(path, InvPath):
            return self._along(nodes, path.arg, not inverse)
        if isinstance(path, AlternativePath):
            return set().union(*(self._along(nodes, each, inverse) for each in path.args))
        if isinstance(path, SequencePath):
            for each in path.args[:: -1 if inverse else 1]:
                nodes = self._along(nodes, each, inverse)
            return nodes
        if isinstance(path, MulPath):
            return self._repeated(nodes, path, inverse)
        both = isinstance(path, Path) and not all(isinstance(each, URIRef) for each in getattr(path, "args", ()))
        return set().union(*(self.excerpt.follow_any(nodes, way) for way in {inverse, inverse != both}))

    def _repeated(self, nodes: set[str], path: MulPath, inverse: bool) -> set[str]:
        if path.more and isinstance(path.path, URIRef):
            reached = self.excerpt.closure(nodes, Move(str(path.path), inverse))
        else:
            reached = frontier = self._along(nodes, path.path, inverse)
            while path.more and (frontier := self._along(frontier, path.path, inverse) - reached):
                reached = reached | frontier
        if path.zero:
            self.excerpt.mention(nodes)
        return reached | nodes if path.zero else reached


def _properties(path: Any) -> set[str]:
    if isinstance(path, URIRef):
        return {str(path)}
    if isinstance(path, SequencePath | AlternativePath):
        return set().union(*map(_properties, path.args))
    if isinstance(path, InvPath):
        return _properties(path.arg)
    return _properties(path.path) if isinstance(path, MulPath) and not path.zero else {ANY}


def _exists_groups(expression: Any) -> Iterator[CompValue]:
    if isinstance(expression, CompValue) and expression.name.endswith("EXISTS"):
        group = expression.graph
        # rdflib leaves the groups of some expressions as they were parsed.
        parsed = group.name in ("GroupGraphPatternSub", "SubSelect")
        yield translateGroupGraphPattern(traverse(group, visitPost=translatePath)) if parsed else group
    elif isinstance(expression, CompValue | list):
        for part in expression.values() if isinstance(expression, CompValue) else expression:
            yield from _exists_groups(part)


def _is_empty(node: Any) -> bool:
    """Whether the pattern reads no fact outside OPTIONAL, so that `?entity` is simply given to it."""
    if node.name in ("Extend", "Filter"):
        return _is_empty(node.p)
    if node.name in ("Join", "LeftJoin"):
        return _is_empty(node.p1) and (node.name == "LeftJoin" or _is_empty(node.p2))
    return node.name == "BGP" and not node.triples


def _is_anchored(node: Any, given: Bounds) -> bool:
    return not given.keys().isdisjoint(node._vars or ()) or (
        node.name == "ToMultiSet" and getattr(node.p, "name", "") == "values"
    )


def _only(bounds: Bounds, variables: Collection[Any]) -> Bounds:
    return {variable: values for variable, values in bounds.items() if variable in variables}

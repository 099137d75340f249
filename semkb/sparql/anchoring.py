"""Narrows a query to a batch of entities without changing what it says about them.

One VALUES clause at the top would change the meaning of an OPTIONAL or MINUS that comes before
`?entity` is bound, and would leave subqueries to run over the whole graph. So the batch is joined
to the triple patterns that bind `?entity`, and only where dropping another entity's solution cannot
add or remove a solution of the batch. Solutions of other entities may remain, and may be wrong.
"""

from collections.abc import Iterable
from dataclasses import replace

from semkb.sparql.templates import ENTITY, patterns
from semkb.sparql.tree import Bind, Block, Filter, Group, Hole, Pattern, Select, Triple, Union, find, in_scope

ANCHOR = Hole("anchor")
"""Stands for a pattern that binds `?entity` to the entities that matter."""


def anchored(query: Select) -> Select:
    """Return the query with `ANCHOR` wherever the batch may go. There may be no such place."""
    if _assigns_entity(query):
        return query
    if _takes_entity_as_given(query.where):
        return replace(query, where=Group((ANCHOR, *_anchored(query.where, bound=True, narrowed=True).patterns)))
    return replace(query, where=_anchored(query.where))


def is_anchored_throughout(query: Select) -> bool:
    """Whether the batch reaches every subquery of an anchored query. One that it misses is repeated for each batch."""
    return all(_has_anchor(select) for select in find(query, Select))


def batch_of(entities: Iterable[str] | Hole) -> Select:
    """Return the pattern that binds `?entity` to these terms."""
    # Oxigraph may scan a bare VALUES once for each solution of a pattern; it hashes a subquery.
    return Select((ENTITY,), Group(patterns("VALUES ?entity { $entities }", entities=entities)))


def passes_entity(query: Select) -> bool:
    """Return whether the `?entity` that a query returns is the `?entity` of its WHERE clause."""
    return (not query.columns or ENTITY in query.columns) and not _assigns_entity(query)


def _anchored(group: Group, *, bound: bool = False, narrowed: bool = False) -> Group:
    """Anchor a group. `bound`: each solution so far has an entity. `narrowed`: Oxigraph will pass the batch down."""
    written: list[Pattern] = []
    block_start = 0  # the batch goes before a whole block of triples, since those share their blank nodes
    for pattern in group.patterns:
        new = pattern
        match pattern:
            case Triple() if not narrowed and _always_binds(pattern):
                written.insert(block_start, ANCHOR)
                narrowed = True
            case Group():
                new = _anchored(pattern, narrowed=narrowed)
            case Union(groups):
                new = Union(tuple(_anchored(each, narrowed=narrowed) for each in groups))
            case Block("OPTIONAL" | "MINUS" as keyword, inner) if bound:
                new = Block(keyword, _anchored(inner, narrowed=narrowed and keyword == "OPTIONAL"))
            case Select(limit=None, offset=None) if passes_entity(pattern):
                new = replace(pattern, where=_anchored(pattern.where))
        written.append(new)
        if not isinstance(pattern, Triple | Filter):
            block_start = len(written)
        if _always_binds(pattern):
            bound, narrowed = True, narrowed or _has_anchor(new)
    return Group(tuple(written))


def _has_anchor(pattern: Pattern) -> bool:
    return ANCHOR in find(pattern, Hole)


def _always_binds(pattern: Pattern) -> bool:
    match pattern:
        case Select():
            return passes_entity(pattern) and _always_binds(pattern.where)
        case Group(inner):
            return any(map(_always_binds, inner))
        case Union(groups):
            return all(map(_always_binds, groups))
    return isinstance(pattern, Triple) and ENTITY in in_scope(pattern)


def _takes_entity_as_given(where: Group) -> bool:
    """Return whether the query only asks about `?entity` (in EXISTS, or in OPTIONALs alone) and never finds it."""
    binders = [pattern for pattern in where.patterns if ENTITY in in_scope(pattern)]
    opening = [pattern for pattern in where.patterns if not isinstance(pattern, Bind | Filter)][:1]
    return not binders or all(isinstance(each, Block) and each.keyword == "OPTIONAL" for each in binders + opening)


def _assigns_entity(query: Select) -> bool:
    return any(isinstance(item, Bind) and item.variable == ENTITY for item in (*query.columns, *query.group_by))

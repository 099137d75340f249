"""Narrows a feature query to a batch of entities without changing what it says about them.

One VALUES clause at the top would change the meaning of an OPTIONAL or MINUS that comes before
`?entity` is bound, and would leave subqueries to run over the whole graph. So the batch is joined
to the triple patterns that bind `?entity`, and only where dropping another entity's solution cannot
add or remove a solution of the batch. Solutions of other entities may remain, and may be wrong.
"""

from collections.abc import Iterable
from itertools import pairwise

import pyoxigraph as ox

from semkb.features.queries.outline import Group, Outline, Part, Select, Token, projected, texts

ENTITY = "?entity"


def anchor_points(outline: Outline) -> list[int]:
    """The positions in the text where the batch goes. There may be none."""
    select = outline.select
    if _assigns_entity(select.head + select.tail):
        return []
    if _takes_entity_as_given(select.where):
        return [select.where.start, *_points(select.where, bound=True, narrowed=True)]
    return _points(select.where)


def is_anchored_throughout(outline: Outline, points: list[int]) -> bool:
    """Whether the batch reaches every subquery. One that it misses would be repeated for each batch."""
    clauses = [select.where for select in outline.selects]
    return all(any(where.start <= point < where.end for point in points) for where in clauses)


def anchored(text: str, points: list[int], entities: Iterable[ox.NamedNode]) -> str:
    """The query with the batch written at each point."""
    # Oxigraph may scan a bare VALUES once for each solution of a pattern; it hashes a subquery.
    batch = f" {{ SELECT {ENTITY} {{ VALUES {ENTITY} {{ {' '.join(map(str, entities))} }} }} }} "
    return batch.join(text[start:end] for start, end in pairwise([0, *points, len(text)]))


def passes_entity(select: Select) -> bool:
    """Whether the `?entity` that a query returns is the `?entity` of its WHERE clause."""
    items = projected(select)
    return ([ENTITY] in items or ["*"] in items) and not _assigns_entity(select.head + select.tail)


def _points(group: Group, *, bound: bool = False, narrowed: bool = False) -> list[int]:
    """`bound`: each solution so far has an entity. `narrowed`: Oxigraph will pass the batch down."""
    points = []
    for part in group.parts:
        found = []
        if part.kind == "triples" and not narrowed and _always_binds(part):
            found = [part.start]
        elif part.kind == "union" or (part.kind == "OPTIONAL" and bound):
            found = [point for inner in part.groups for point in _points(inner, narrowed=narrowed)]
        elif part.kind == "MINUS" and bound:
            found = _points(part.groups[0])
        elif part.select and passes_entity(part.select) and not _is_sliced(part.select):
            found = _points(part.select.where)
        if _always_binds(part):
            bound, narrowed = True, narrowed or bool(found)
        points += found
    return points


def _is_sliced(select: Select) -> bool:
    return not {"LIMIT", "OFFSET"}.isdisjoint(texts(select.tail))


def _always_binds(part: Part) -> bool:
    if part.select:
        return passes_entity(part.select) and any(map(_always_binds, part.select.where.parts))
    if part.kind == "union":
        return all(any(map(_always_binds, group.parts)) for group in part.groups)
    return part.kind == "triples" and ENTITY in texts(part.tokens)


def _may_bind(part: Part) -> bool:
    if part.select:
        items = projected(part.select)
        return any(item == ["*"] or ENTITY in item[-2:] for item in items)
    if part.kind == "BIND":
        return _assigns_entity(part.tokens)
    nested = (inner for group in part.groups for inner in group.parts)
    return part.kind != "MINUS" and (ENTITY in texts(part.tokens) or any(map(_may_bind, nested)))


def _takes_entity_as_given(where: Group) -> bool:
    """Whether the query only asks about `?entity` (in EXISTS, or in OPTIONALs alone) and never finds it."""
    binders = [part.kind for part in where.parts if _may_bind(part)]
    opening = next((part.kind for part in where.parts if part.kind != "BIND"), None)
    return not binders or (set(binders) == {"OPTIONAL"} and opening == "OPTIONAL")


def _assigns_entity(tokens: list[Token]) -> bool:
    return ("AS", ENTITY) in pairwise(texts(tokens))

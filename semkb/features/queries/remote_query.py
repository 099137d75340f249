"""Runs feature queries and rules' patterns on remote sources."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyoxigraph as ox

from semkb.features.lookup import terms_of
from semkb.features.queries.anchoring import anchor_points, anchored
from semkb.features.queries.feature_query import FeatureQuery
from semkb.features.queries.outline import Outline, projected, texts
from semkb.features.queries.visible import may_touch, without
from semkb.graph.hidden import Hidden
from semkb.graph.remote.answers import Answer, iri_term
from semkb.graph.remote.combination import Combination
from semkb.graph.remote.facts import HubError
from semkb.graph.remote.parts import node_of
from semkb.graph.remote.server_part import ServerPart, digits_of, precise


def run_remotely(
    store: Combination, query: FeatureQuery, entities: Sequence[str], hidden: Hidden
) -> dict[str, tuple[np.ndarray, list[str]]]:
    """As `FeatureQuery.run`. A query that passes through a hub is left to the server, if nothing must be hidden."""
    must_hide = may_touch(query.outline, hidden)
    try:
        facts: ox.Store = store.facts_for(query.text, terms_of(entities), name=query.name)
    except HubError:
        if must_hide or not (server := store.only_server) or not can_run(server, query.text):
            raise
        if _may_compute_truth(query.outline) and not server.is_standard:
            raise
        cells = list(cells_from(server, query.text, query.variables, entities))
        return {
            variable: (
                np.array([position for position, row in cells if row[column]], dtype=np.int64),
                [row[column] for _, row in cells if row[column]],
            )
            for column, variable in enumerate(query.variables)
        }
    return query.run(without(facts, hidden) if must_hide else facts, entities)


def can_run(server: ServerPart, query: str) -> bool:
    """Virtuoso gives wrong rows for repeated paths and tests of text, so it is trusted with plain joins alone."""
    outline = Outline(query)
    repeats = any(token.text in ("*", "+", "?") for pattern in outline.patterns for token in pattern)
    tests = any(token.kind == "string" or token.text in ("EXISTS", "MINUS") for token in outline.tokens)
    return not (repeats or tests) or server.is_standard


def _may_compute_truth(outline: Outline) -> bool:
    """Virtuoso would send that as a number."""
    items = (item for select in outline.selects for item in projected(select) if len(item) > 1)
    return "BIND" in texts(outline.tokens) or any(item[1] not in ("COUNT", "SUM", "AVG") for item in items)


def cells_from(
    server: ServerPart, query: str, variables: list[str], entities: Sequence[str | None]
) -> Iterator[tuple[int, Sequence[str]]]:
    """The server's own rows for a feature query, each with the position of its entity."""
    outline, terms = Outline(text := server.translated(query)), sorted(terms_of(entities))
    start, points = outline.tokens[0].start, anchor_points(outline)
    names = " ".join(f"?{name}" for name in ("entity", *variables))
    if server.rounds_doubles:
        names += "".join(digits_of(f"?{name}") for name in variables)

    def for_batch(some: Sequence[str]) -> str:
        body = anchored(text, points, map(node_of, some))[start:]
        return f"SELECT {names} {{ {{ {body}\n}} VALUES ?entity {{ {' '.join(some)} }} }}"

    rows = server.client.batched(terms, for_batch, prologue=text[:start])
    if server.rounds_doubles:
        rows = [(row[0], *map(precise, row[1:], row[1 + len(variables) :])) for row in rows]
    positions: dict[str | None, list[int]] = {}
    for position, entity in enumerate(entities):
        positions.setdefault(iri_term(entity), []).append(position)
    for row in Answer(["entity", *variables], rows).normalised().rows:
        yield from ((position, row[1:]) for position in positions.get(row[0], ()))

"""Finds, checks and runs a user's feature query."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyoxigraph as ox

from semkb import progress
from semkb.errors import InputError, did_you_mean, some_of, warn
from semkb.features.queries.anchoring import ENTITY, anchor_points, anchored, is_anchored_throughout, passes_entity
from semkb.features.queries.outline import Outline, projected, texts
from semkb.resources import shipped
from semkb.sparql.checks import refuse_service
from semkb.store import Store
from semkb.store.query import read_query, run_query
from semkb.vocabulary import SEMKB, prefix_lines

QuerySource = str | os.PathLike[str]

# Oxigraph stops starting from the batch once it has 10,000 entities.
BATCH_SIZE = 5_000
_NOBODY = ox.NamedNode(SEMKB + "nobody")
_SHIPPED_NAME = re.compile(r"(?:queries[/\\])?([\w-]{1,100})(?:\.rq)?")
_DIRECTIVE = re.compile(r"#+\s*aggregate\s*:(.*)")
_SETTING = re.compile(r"(?:[?$]?(\w+)\s*=\s*)?(\w+)")
_RANDOM = "gives another value on every run. Take it out"
_REFUSED = {
    "FROM": "would select no facts, since they all live in the default graph. Take it out",
    "SAMPLE": "picks a value at random. Use MIN or MAX, or select the variable itself and name an aggregate",
    "GROUP_CONCAT": "joins values in no fixed order. Select the variable itself to get a column per value",
    "REDUCED": "drops repeated rows at random. Use DISTINCT",
    "RAND": _RANDOM,
    "UUID": _RANDOM,
    "STRUUID": _RANDOM,
}


def find_query(query: QuerySource) -> tuple[str, str]:
    """The text of a query given as text, a path or a shipped query's name, and a name for messages."""
    if not isinstance(query, str | os.PathLike):
        raise InputError(f"A feature query is SPARQL text, a path or a name, not {type(query).__name__}.")
    given = os.fspath(query)
    if (name := _SHIPPED_NAME.fullmatch(given)) and not Path(given).is_file():
        ready_made = {file.stem: file for file in sorted(shipped("queries").glob("*.rq"))}
        if name[1] not in ready_made:
            raise InputError(
                f"{given}: there is no such query file.{did_you_mean(name[1], ready_made)} "
                f"The queries that ship with semkb are {', '.join(ready_made)}."
            )
        return read_query(ready_made[name[1]])[0], given
    text, file = read_query(query)
    return text, file or "query"


class FeatureQuery:
    """A SELECT of `?entity` and at least one more variable, which gives the same rows on every run.

    Attributes
    ----------
    text : str
        The query, with the PREFIX lines that it needs.
    variables : list of str
        The selected variables other than `entity`, without their `?`.
    """

    def __init__(self, text: str, name: str, prefixes: Mapping[str, str]) -> None:
        self.name = name
        if not text.strip():
            raise InputError(f"{name} is empty. Write a SELECT of ?entity and a variable for each column.")
        # On an empty store this only checks the syntax, and refuses SERVICE and updates.
        run_query(ox.Store(), text, prefixes, name=name)
        as_written = Outline(text, name)
        _refuse_unstable(as_written)
        self._borrowed = sorted(_undeclared_prefixes(as_written) & prefixes.keys())
        self.text = prefix_lines(prefixes, self._borrowed) + text
        self.outline = Outline(self.text, name)
        selected = [variable.value for variable in _select(ox.Store(), self.text).variables]
        self.variables = [variable for variable in selected if variable != "entity"]
        if "entity" not in selected:
            raise InputError(
                f"{name}: a feature query must select ?entity, but this one selects "
                f"{some_of(f'?{variable}' for variable in selected) or 'nothing'}. "
                "Call the variable that stands for the thing to describe ?entity."
            )
        if not self.variables:
            raise InputError(f"{name}: the query selects only ?entity. Select a variable for each column too.")
        select = self.outline.select
        outside = texts(select.head + select.tail).count(ENTITY)
        if passes_entity(select) and texts(self.outline.tokens).count(ENTITY) == outside:
            raise InputError(f"{name}: the query selects ?entity but never uses it in its WHERE clause.")

    def warn_of_surprises(self, store: Store) -> None:
        """Say so if the query looks into named graphs, or uses a prefix on which the loaded files differ."""
        names = " ".join(f"{prefix}:" for prefix in self._borrowed)
        store.query(f"ASK {{ VALUES ?namespace {{ {names} }} }}")  # The store warns of such prefixes.
        if "GRAPH" in texts(self.outline.tokens):
            warn(f"{self.name}: GRAPH matches nothing, since all facts live in the default graph.")

    def counted(self) -> set[str]:
        """The variables that are a COUNT for each entity, so that no row means 0."""
        counts = {
            item[-2]
            for select in self.outline.selects
            if select is self.outline.select or passes_entity(select)
            for item in projected(select)
            if _is_count(item)
        }
        assigned = [after for before, after in pairwise(texts(self.outline.tokens)) if before == "AS"]
        return {variable[1:] for variable in counts if assigned.count(variable) == 1}

    def stated_aggregates(self) -> dict[str | None, str]:
        """What the query's `# aggregate:` comments ask for, by variable; None stands for all the others."""
        stated = {}
        for directive in filter(None, map(_DIRECTIVE.match, self.outline.comments)):
            for setting in directive[1].split(","):
                if not (match := _SETTING.fullmatch(setting.strip())):
                    raise InputError(
                        f"{self.name}: cannot read the comment {directive[0]!r}. "
                        "Write `# aggregate: max` or `# aggregate: age=max, city=each`."
                    )
                stated[match[1]] = match[2]
        return stated

    def run(self, facts: ox.Store, entities: Sequence[str | None]) -> dict[str, tuple[np.ndarray, list[str]]]:
        """For each variable: the position of each value's entity, and the value as in N-Triples.

        `entities` are distinct. One that is not an IRI is treated as having no facts.
        """
        positions: dict[ox.NamedNode, list[int]] = {}
        for position, entity in enumerate(entities):
            positions.setdefault(entity_node(entity), []).append(position)
        found: dict[str, tuple[list[int], list[str]]] = {variable: ([], []) for variable in self.variables}
        for text, batch in self._batches(positions):
            for row in _select(facts, text):
                for position in batch.get(row["entity"], ()):
                    for variable, (owners, terms) in found.items():
                        if (term := row[variable]) is not None:
                            owners.append(position)
                            terms.append(str(term))
        return {name: (np.array(owners, dtype=np.int64), terms) for name, (owners, terms) in found.items()}

    def _batches(self, positions: dict[ox.NamedNode, list[int]]) -> Iterator[tuple[str, dict]]:
        points, nodes = anchor_points(self.outline), list(positions)
        size = BATCH_SIZE if is_anchored_throughout(self.outline, points) else len(nodes) + 1
        for start in range(0, len(nodes), size):
            progress.report(f"Running {self.name}", start, len(nodes))
            batch = {node: positions[node] for node in nodes[start : start + size]}
            yield anchored(self.text, points, batch), batch


def _select(facts: ox.Store, text: str) -> ox.QuerySolutions:
    refuse_service(text, {}, "query")
    answer = facts.query(text, default_graph=ox.DefaultGraph(), named_graphs=[])
    assert isinstance(answer, ox.QuerySolutions)
    return answer


def entity_node(entity: str | None) -> ox.NamedNode:
    try:
        return ox.NamedNode(entity or "")
    except ValueError:
        return _NOBODY


def _refuse_unstable(outline: Outline) -> None:
    for token in outline.tokens:
        if token.text in _REFUSED:
            raise InputError(f"{outline.place(token)}: {token.text} {_REFUSED[token.text]}.")
    for select in outline.selects:
        for token in select.tail:
            if token.text not in {"LIMIT", "OFFSET"}:
                continue
            if select is outline.select:
                raise InputError(
                    f"{outline.place(token)}: with {token.text}, an entity's values would depend on the "
                    "other entities. Take it out; to keep one of several values, name an aggregate."
                )
            if "ORDER" not in texts(select.tail):
                raise InputError(f"{outline.place(token)}: {token.text} picks rows at random. Add ORDER BY.")


def _undeclared_prefixes(outline: Outline) -> set[str]:
    used, declared = (
        {token.text.partition(":")[0] for token in tokens if token.kind == "name"}
        for tokens in (outline.tokens, outline.prologue)
    )
    return used - declared


def _is_count(item: list[str]) -> bool:
    """Whether a SELECT item is `(COUNT(...) AS ?name)` and nothing more."""
    depths = np.cumsum([(text == "(") - (text == ")") for text in item[2:-3]])
    return item[:2] == ["(", "COUNT"] and bool(depths[:-1].all())

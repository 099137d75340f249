"""Finds, checks and runs a user's feature query."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import pyoxigraph as ox

from semkb import progress, sparql
from semkb.errors import HubError, InputError, did_you_mean, some_of, warn
from semkb.features.rows import entity_node
from semkb.graph.hidden import Hidden
from semkb.graph.interface import Graph
from semkb.resources import shipped
from semkb.sparql.anchoring import anchored, batch_of, is_anchored_throughout, passes_entity
from semkb.sparql.checks import undeclared_prefixes
from semkb.sparql.lexer import all_tokens, line_at, query_form, tokens
from semkb.store import Store
from semkb.store.mending import mended_query
from semkb.store.query import read_query, run_query
from semkb.store.time_limits import in_time
from semkb.vocabulary import prefix_lines

QuerySource = str | os.PathLike[str]

# Oxigraph stops starting from the batch once it has 10,000 entities.
BATCH_SIZE = 5_000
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
    """Return the text of a query given as text, a path or a shipped query's name, and a name for messages."""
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

    `text` has the PREFIX lines that the query needs. `variables` are its columns other than `entity`, without `?`.
    """

    def __init__(self, text: str, name: str, prefixes: Mapping[str, str]) -> None:
        self.name = name
        if not text.strip():
            raise InputError(f"{name} is empty. Write a SELECT of ?entity and a variable for each column.")
        _check_syntax(text, name, tuple(prefixes.items()))
        if not (form := query_form(text)) or form.text != "SELECT":
            raise InputError(f"{name}: a feature query is a SELECT, such as SELECT ?entity ?age WHERE {{ ... }}.")
        self.tree = sparql.parse_query(mended_query(text), prefixes, name)
        _refuse_unstable(text, self.tree, name)
        self._borrowed = sorted(undeclared_prefixes(text).keys() & prefixes.keys())
        self.text = prefix_lines(prefixes, self._borrowed) + text
        selected = [variable.value for variable in sparql.run(ox.Store(), self.tree).variables]
        self.variables = [variable for variable in selected if variable != "entity"]
        if "entity" not in selected:
            raise InputError(
                f"{name}: a feature query must select ?entity, but this one selects "
                f"{some_of(f'?{variable}' for variable in selected) or 'nothing'}. "
                "Call the variable that stands for the thing to describe ?entity."
            )
        if not self.variables:
            raise InputError(f"{name}: the query selects only ?entity. Select a variable for each column too.")
        used = {each for group in sparql.find(self.tree, sparql.Group) for each in sparql.find(group, sparql.Variable)}
        if passes_entity(self.tree) and sparql.ENTITY not in used:
            raise InputError(f"{name}: the query selects ?entity but never uses it in its WHERE clause.")

    def warn_of_surprises(self, store: Store, hidden: Hidden) -> None:
        """Warn if the query looks into named graphs, names a hidden term, or uses a prefix on which files differ."""
        store.warn_of_ambiguous(self._borrowed)
        if any(block.keyword == "GRAPH" for block in sparql.find(self.tree, sparql.Block)):
            warn(f"{self.name}: GRAPH matches nothing, since all facts live in the default graph.")
        iris = {iri.value for iri in sparql.find(self.tree, sparql.Iri)}
        if named := sorted(iris & (hidden.properties | hidden.classes)):
            reasons = dict(hidden.reasons)
            terms = some_of(f"{iri} ({reasons[iri]})" if iri in reasons else iri for iri in named)
            warn(
                f"{self.name} names {terms}, but facts with hidden terms are out of every query's sight. "
                "If that is known when a prediction is needed, list it in `keep` (--keep)."
            )

    def counted(self) -> set[str]:
        """Return the variables that are a COUNT for each entity, so that no row means 0."""
        assigned = Counter(bind.variable for bind in sparql.find(self.tree, sparql.Bind))
        selects = (each for each in sparql.find(self.tree, sparql.Select) if each is self.tree or passes_entity(each))
        found = set()
        for column in (column for select in selects for column in select.columns):
            match column:
                case sparql.Bind(sparql.Call("COUNT"), sparql.Variable(name) as variable) if assigned[variable] == 1:
                    found.add(name)
        return found

    def stated_aggregates(self) -> dict[str | None, str]:
        """Return what the query's `# aggregate:` comments ask for, by variable; None stands for all the others."""
        stated = {}
        comments = (token.text for token in all_tokens(self.text) if token.kind == "comment")
        for directive in filter(None, map(_DIRECTIVE.match, comments)):
            for setting in directive[1].split(","):
                if not (match := _SETTING.fullmatch(setting.strip())):
                    raise InputError(
                        f"{self.name}: cannot read the comment {directive[0]!r}. "
                        "Write `# aggregate: max` or `# aggregate: age=max, city=each`."
                    )
                stated[match[1]] = match[2]
        return stated

    def cells(self, graph: Graph, entities: Sequence[str], hidden: Hidden) -> dict[str, tuple[list[int], list[str]]]:
        """Return for each variable the position of each value's entity, and the value as N-Triples spells it.

        `entities` are distinct. A query that passes through a hub is left to the server, if nothing must be hidden.
        """
        try:
            facts = graph.facts_for(self.tree, entities, hidden)
            return in_time(lambda: self._by_variable(self._rows(facts, entities)), self.name)
        except HubError:
            if hidden.may_match(self.tree):
                raise
            columns = tuple(map(sparql.Variable, ("entity", *self.variables)))
            query = sparql.Select(columns, sparql.Group((self.tree,)))
            if (rows := graph.rows_at_source(query, entities, needs_booleans=True)) is None:
                raise
        return self._by_variable(rows)

    def _by_variable(self, rows: Iterable[tuple[int, Sequence[str]]]) -> dict[str, tuple[list[int], list[str]]]:
        found: dict[str, tuple[list[int], list[str]]] = {variable: ([], []) for variable in self.variables}
        for position, row in rows:
            for (owners, terms), term in zip(found.values(), row, strict=True):
                if term:
                    owners.append(position)
                    terms.append(term)
        return found

    def _rows(self, facts: ox.Store, entities: Sequence[str]) -> Iterator[tuple[int, Sequence[str]]]:
        """Yield each row with its entity's position. An entity that is not an IRI is treated as having no facts."""
        positions = defaultdict[ox.NamedNode, list[int]](list)
        for position, entity in enumerate(entities):
            positions[entity_node(entity)].append(position)
        query, nodes = anchored(self.tree), list(positions)
        size = BATCH_SIZE if is_anchored_throughout(query) else len(nodes) + 1
        for start in range(0, len(nodes), size):
            progress.report(f"Running {self.name}", start, len(nodes))
            batch = {node: positions[node] for node in nodes[start : start + size]}
            narrowed = sparql.fill(query, anchor=batch_of(map(str, batch)))
            for row in sparql.run(facts, narrowed, default_graph=ox.DefaultGraph(), named_graphs=[]):
                if owners := batch.get(row["entity"]):
                    terms = ["" if (term := row[variable]) is None else str(term) for variable in self.variables]
                    yield from ((position, terms) for position in owners)


@lru_cache(maxsize=64)  # each fold would check again, and under a time limit that takes a process
def _check_syntax(text: str, name: str, prefixes: tuple[tuple[str, str], ...]) -> None:
    """Refuse bad syntax, SERVICE and updates, by running the query on an empty store."""
    run_query(ox.Store(), text, dict(prefixes), name=name)


def _refuse_unstable(text: str, query: sparql.Select, name: str) -> None:
    for token in tokens(text):
        if token.text in _REFUSED:
            raise InputError(f"{name}: line {line_at(text, token.start)}: {token.text} {_REFUSED[token.text]}.")
    for select in sparql.find(query, sparql.Select):
        if (select.limit or select.offset) and (select is query or not select.order_by):
            place, keyword = f"{name}: line {line_at(text, select.end)}", "LIMIT" if select.limit else "OFFSET"
            raise InputError(
                f"{place}: with {keyword}, an entity's values would depend on the other entities. "
                "Take it out; to keep one of several values, name an aggregate."
                if select is query
                else f"{place}: {keyword} picks rows at random. Add ORDER BY."
            )

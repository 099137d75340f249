"""Finds the triples that a SPARQL query matches for one entity, by filling its solutions into its patterns."""

from collections.abc import Iterator
from typing import Any

import pyoxigraph as ox
from rdflib import BNode, URIRef, Variable
from rdflib.paths import InvPath, MulPath, SequencePath

from semkb.errors import InputError
from semkb.features.paths.feature import Path, Step
from semkb.features.queries.anchoring import ENTITY
from semkb.features.queries.outline import Outline, texts
from semkb.features.queries.triple_patterns import triple_patterns
from semkb.graph.index import NOWHERE, GraphIndex
from semkb.models.explaining.witnesses import MATCHES_SHOWN, Triple, Witness
from semkb.sparql.checks import refuse_service
from semkb.sparql.functions import FUNCTIONS

_MOST_SOLUTIONS = 10_000


def query_triples(
    facts: ox.Store, index: GraphIndex, entity: ox.NamedNode, query: str, variable: str, value: str
) -> tuple[list[Triple], int]:
    """The stated triples of the first few solutions that bind `variable` (to `value`), and how many are left."""
    outline, witness = Outline(query, "query"), Witness(index)
    found, more = list[Triple](), 0
    for select in outline.selects:
        body = query[select.where.start : select.where.end]
        if ENTITY not in body.replace("$", "?"):
            continue
        text = f"{' '.join(texts(outline.prologue))} SELECT * {{ VALUES {ENTITY} {{ {entity} }} {body}\n}}"
        try:
            refuse_service(f"{text} LIMIT {_MOST_SOLUTIONS}", {}, "query")
            answer: Any = facts.query(f"{text} LIMIT {_MOST_SOLUTIONS}", custom_functions=FUNCTIONS)
        except (SyntaxError, InputError):  # the query assigns ?entity itself
            continue
        names = [each.value for each in answer.variables]
        solutions = [{name: row[name] for name in names if row[name] is not None} for row in answer]
        if variable in names:
            solutions = [s for s in solutions if variable in s and value in ("", getattr(s[variable], "value", ""))]
        patterns = triple_patterns(text)
        distinct = {tuple(str(each.get(name)) for name in sorted(names)): each for each in solutions}
        # Filling a solution in is what takes time, so those that are not shown are only counted.
        matches, left = set[tuple[Triple, ...]](), [distinct[key] for key in sorted(distinct, reverse=True)]
        while left and len(matches) < MATCHES_SHOWN:
            solution = left.pop()
            matches |= {tuple(triple for each in patterns for triple in _filled(each, solution, witness))} - {()}
        found += [triple for match in sorted(matches) for triple in match]
        more = max(more, len(left))
    return list(dict.fromkeys(found)), more


def _filled(pattern: Any, solution: dict[str, Any], witness: Witness) -> Iterator[Triple]:
    def number(term: Any) -> int:
        spelt = str(solution.get(str(term), "")) if isinstance(term, Variable) else term.n3()
        return witness.index.term_id(spelt)

    subject, path, value = pattern
    if isinstance(path, Variable) and str(path) in solution:
        path = URIRef(solution[str(path)].value)
    if isinstance(subject, BNode):
        subject, path, value = value, InvPath(path), subject
    start, end = number(subject), None if isinstance(value, BNode) else number(value)
    for steps in _ways(path) if start != NOWHERE else ():
        if route := next((r for r in witness.routes(start, steps) if end in (None, r[-1])), None):
            yield from witness.of_route(route, steps)
            return


def _ways(path: Any) -> list[Path]:
    """The sequences of steps that a property path allows, shortest first. Some paths have none that can be told."""
    if isinstance(path, URIRef):
        return [(Step(str(path)),)]
    if isinstance(path, InvPath):
        return [tuple(Step(s.property, not s.inverse, s.transitive) for s in way[::-1]) for way in _ways(path.arg)]
    if isinstance(path, MulPath):
        steps = [way[0] for way in _ways(path.path) if len(way) == 1]
        return [*[()] * path.zero, *((Step(step.property, step.inverse, path.more),) for step in steps)]
    if isinstance(path, SequencePath):
        ways: list[Path] = [()]
        for part in path.args:
            ways = [way + onward for way in ways for onward in _ways(part)]
        return ways
    return [way for option in getattr(path, "args", ()) for way in _ways(option)]

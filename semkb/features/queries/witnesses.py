"""Finds the triples that a SPARQL query matches for one entity, by filling its solutions into its patterns."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import pyoxigraph as ox

from semkb import sparql
from semkb.features.paths.steps import Path, Step, trail_triples, trails
from semkb.features.rows import entity_node
from semkb.graph.closure.joins import Triple
from semkb.graph.index import NOWHERE, GraphIndex
from semkb.graph.witness import MATCHES_SHOWN, Witness, Witnesses

_MOST_SOLUTIONS = 10_000


def query_witnesses(
    facts: ox.Store, index: GraphIndex, query: sparql.Select, entity: str, variable: str = "", value: str = ""
) -> Witnesses:
    """Return the stated triples of the first few solutions that bind `variable` (to `value`)."""
    witness, found, more = Witness(index), list[Triple](), 0
    for select in reversed(list(sparql.find(query, sparql.Select))):
        assigned = (each.variable for each in select.where.patterns if isinstance(each, sparql.Bind))
        if sparql.ENTITY not in sparql.find(select.where, sparql.Variable) or sparql.ENTITY in assigned:
            continue
        template = "SELECT * { VALUES ?entity { $entity } $where } LIMIT $most"
        own = sparql.query(template, entity=str(entity_node(entity)), where=select.where.patterns, most=_MOST_SOLUTIONS)
        answer = sparql.run(facts, own)
        names = [each.value for each in answer.variables]
        solutions = [{name: row[name] for name in names if row[name] is not None} for row in answer]
        if variable in names:
            solutions = [s for s in solutions if variable in s and value in ("", getattr(s[variable], "value", ""))]
        distinct = {tuple(str(each.get(name)) for name in sorted(names)): each for each in solutions}
        patterns = list(_stated_patterns(select.where))
        # Filling a solution in is what takes time, so those that are not shown are only counted.
        matches, left = set[tuple[Triple, ...]](), [distinct[key] for key in sorted(distinct, reverse=True)]
        while left and len(matches) < MATCHES_SHOWN:
            solution = left.pop()
            matches |= {tuple(triple for each in patterns for triple in _filled(each, solution, witness))} - {()}
        found += [triple for match in sorted(matches) for triple in match]
        more = max(more, len(left))
    return list(dict.fromkeys(found)), more


def _stated_patterns(node: sparql.Node) -> Iterator[sparql.Triple]:
    """Yield the triple patterns, less those that must not match."""
    if isinstance(node, sparql.Triple):
        yield node
    elif not (isinstance(node, sparql.Exists) and node.negated):
        for child in sparql.children(node):
            yield from _stated_patterns(child)


def _filled(pattern: sparql.Triple, solution: dict[str, Any], witness: Witness) -> Iterator[Triple]:
    def number(term: sparql.Term) -> int:
        spelt = str(solution.get(term.name, "")) if isinstance(term, sparql.Variable) else sparql.spelling(term)
        return witness.index.term_id(spelt)

    subject, path, value = pattern.subject, pattern.predicate, pattern.object
    if isinstance(path, sparql.Variable) and path.name in solution:
        path = sparql.Iri(solution[path.name].value)
    if isinstance(subject, sparql.Blank):
        subject, path, value = value, sparql.PathOperation("^", (path,)), subject
    start, end = number(subject), None if isinstance(value, sparql.Blank) else number(value)
    for steps in _ways(path) if start != NOWHERE else ():
        if trail := next((each for each in trails(start, steps, witness) if end in (None, each[-1])), None):
            yield from trail_triples(trail, steps, witness)
            return


def _ways(path: sparql.Path) -> list[Path]:
    """Return the sequences of steps that a property path allows, shortest first. Some paths cannot be spelt so."""
    match path:
        case sparql.Iri(iri):
            return [(Step(iri),)]
        case sparql.PathOperation("^", (inner,)):
            return [tuple(replace(step, inverse=not step.inverse) for step in way[::-1]) for way in _ways(inner)]
        case sparql.PathOperation("*" | "+" | "?" as repetition, (inner,)):
            steps = (way[0] for way in _ways(inner) if len(way) == 1)
            ways: list[Path] = [(replace(step, transitive=repetition != "?"),) for step in steps]
            return ways if repetition == "+" else [(), *ways]
        case sparql.PathOperation("/", parts):
            return [sum(ways, ()) for ways in product(*map(_ways, parts))]
        case sparql.PathOperation("|", parts):
            return [way for part in parts for way in _ways(part)]
    return []

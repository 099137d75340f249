"""A path feature's pattern, arranged so that an engine needs no statistics to run it quickly."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from semkb.exporting.syntax import Lines, select
from semkb.features.paths import Called, Either, Fails, Has, IsA, NodeTest, PathFeature, Step
from semkb.features.sparql import feature_pattern

_EDGE_TO_IRI = re.compile(
    r"^(?P<edge> *\?\w+ <[^<> ]*> \?\w+ \.)\n *FILTER\(sameTerm\((?P<node>\?n\d+), (?P<iri><[^<> ]*>)\)\)$",
    re.MULTILINE,
)
_NODE = re.compile(r"\?n\d+")


def path_pattern(feature: PathFeature, anchor: Sequence[str]) -> tuple[Lines, str]:
    """As `feature_pattern`, with the same aggregates."""
    steps = tuple(_step(step, is_inner=False) for step in feature.steps)
    feature = replace(feature, start=_tests(feature.start, is_inner=False), steps=steps)
    lines, last = feature_pattern(feature, anchor)
    named = _with_iris_in_edges(lines, "" if feature.aggregate == "exists" else last)
    if named != lines or feature.merging or feature.aggregate not in ("exists", "count") or len(steps) < 2:
        return named, last
    # Many ways may lead from an entity to one node in two steps, and what follows is done once for them all.
    first, node = feature_pattern(replace(feature, steps=(steps[0], steps[1].bare())), anchor)
    if rest := lines[len(first) :]:
        return [*select(f"DISTINCT ?entity {node}", first), *rest], last
    return lines, last


def _step(step: Step, *, is_inner: bool) -> Step:
    return replace(step, where=_tests(step.where, is_inner=is_inner))


def _tests(tests: Sequence[NodeTest], *, is_inner: bool) -> tuple[NodeTest, ...]:
    """Inside an EXISTS, each test with a triple pattern gets an EXISTS of its own.

    Oxigraph orders the joins there without knowing which variables come bound, and may scan the graph for each row.
    """
    found: list[NodeTest] = []
    for test in tests:
        match test:
            case Called(_, inner):
                found += _tests(inner, is_inner=is_inner)
            case Either(options, at_least):
                found.append(Either(tuple(map(_alone, options)), at_least))
            case Fails(inner):
                found.append(Fails(_alone(inner)))
            case Has(step, at_least):
                has = Has(_step(step, is_inner=is_inner or at_least != 1), at_least)
                found.append(Either(((has,),)) if is_inner and at_least == 1 else has)
            case _:
                found.append(Either(((test,),)) if is_inner and isinstance(test, IsA) else test)
    return tuple(found)


def _alone(tests: Sequence[NodeTest]) -> tuple[NodeTest, ...]:
    """The tests of one EXISTS. If there is only one, it needs no second around it."""
    found = _tests(tests, is_inner=True)
    match found:
        case (Either((only,), 1),):
            return only
    return found


def _with_iris_in_edges(lines: Lines, kept: str) -> Lines:
    """A node that must be one IRI, and has no other use, is written as that IRI, where an index can find it."""
    text = "\n".join(lines)
    uses = Counter(_NODE.findall(text))

    def named(found: re.Match[str]) -> str:
        node, edge = found["node"], found["edge"]
        is_spare = node != kept and uses[node] == 2 and f"{node} " in edge
        return edge.replace(f"{node} ", f"{found['iri']} ") if is_spare else found[0]

    return _EDGE_TO_IRI.sub(named, text).split("\n") if lines else lines

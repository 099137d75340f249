"""A path feature's pattern, arranged so that an engine needs no statistics to run it quickly."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from semkb.features.paths.feature import PathFeature
from semkb.features.paths.sparql import feature_pattern
from semkb.models.exporting.syntax import Lines, select

_EDGE_TO_IRI = re.compile(
    r"^(?P<edge> *\?\w+ <[^<> ]*>(?P<repeated>\+)? \?\w+ \.)\n"
    r" *FILTER\(sameTerm\((?P<node>\?n\d+), (?P<iri><[^<> ]*>)\)\)$",
    re.MULTILINE,
)
_NODE = re.compile(r"\?n\d+")


def path_pattern(feature: PathFeature, anchor: Sequence[str]) -> tuple[Lines, str]:
    """As `feature_pattern`, with the same aggregates."""
    (lines, last), steps = feature_pattern(feature, anchor), feature.steps
    named = _with_iris_in_edges(lines, "" if feature.aggregate == "exists" else last)
    is_plain = len(steps) > 1 and not (feature.merging or steps[0].transitive or steps[1].transitive)
    if named != lines or not is_plain or feature.aggregate not in ("exists", "count"):
        return named, last
    # Many ways may lead from an entity to one node in two steps, and what follows is done once for them all.
    first, node = feature_pattern(replace(feature, steps=(steps[0], steps[1].bare())), anchor)
    if rest := lines[len(first) :]:
        return [*select(f"DISTINCT ?entity {node}", first), *rest], last
    return lines, last


def _with_iris_in_edges(lines: Lines, kept: str) -> Lines:
    """A node that must be one IRI, and has no other use, is written as that IRI, where an index can find it."""
    text = "\n".join(lines)
    uses = Counter(_NODE.findall(text))

    def named(found: re.Match[str]) -> str:
        node, edge = found["node"], found["edge"]
        # A repeated property mostly leads up a hierarchy, so it is walked in its own direction.
        ends = edge.split()[: 1 if found["repeated"] else 3]
        is_spare = node != kept and uses[node] == 2 and node in ends
        return edge.replace(f"{node} ", f"{found['iri']} ") if is_spare else found[0]

    return _EDGE_TO_IRI.sub(named, text).split("\n") if lines else lines

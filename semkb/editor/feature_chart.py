"""Draws how some features are related to the target, from left to right."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from semkb.editor.feature_board import FeatureBoard
from semkb.editor.wording import shorten
from semkb.selection.relations import DEPENDS, INDEPENDENT, REDUNDANT

COLOURS = {"target": "#0f172a", "concept": "#7c3aed", "feature": "#0369a1", "idle": "#94a3b8", "you": "#ea580c"}
_LINES = {DEPENDS: "solid", INDEPENDENT: "dotted", REDUNDANT: "dashed"}
_NEIGHBOURS = 4
# The most nodes in a column whose labels may take several lines.
_ROOMY = 5
_ABOVE = {"position": "top", "distance": 2, "width": 112, "overflow": "break", "fontSize": 11, "lineHeight": 12}


def chart_options(
    board: FeatureBoard, features: Sequence[str], selected: str | None
) -> tuple[dict[str, Any], list[str]]:
    """Return ECharts' options for the features, their best routes and the expert's relations, and the nodes' names."""
    near = [tie for tie in board.ties if tie.origin == "you" and tie.weight and selected in (tie.one, tie.other)]
    ends = [*features, *filter(None, [selected]), *(end for tie in near[:_NEIGHBOURS] for end in (tie.one, tie.other))]
    routes = [board.routes.get(name) or [*_parts(board, name), name] for name in ends]
    names = list(dict.fromkeys([board.target, *ends, *(name for route in routes for name in route)]))
    leaves = sorted(board.features.keys() & ends, key=board.ranks.__getitem__)
    places, at = _places(board, leaves, routes), {name: position for position, name in enumerate(names)}
    column_sizes = Counter(x for x, _ in places.values())
    best = {pair for route in routes for pair in pairwise(route)}

    def node(name: str) -> dict[str, Any]:
        is_feature = name in board.features
        role = "target" if name == board.target else "concept"
        if is_feature:
            role = "feature" if name in board.routes and name not in board.irrelevant else "idle"
        text = f"{board.ranks[name]}. {board.labels[name]}" if name in leaves else board.labels[name]
        label = {"position": "right", "width": 380} if name in leaves else _ABOVE
        if column_sizes[places[name][0]] > _ROOMY:
            label = label | {"overflow": "truncate"}
        return {
            "name": str(at[name]),
            "text": text,
            "brief": text if name in leaves else shorten(text, 50),
            "value": places[name],
            "symbol": "circle" if is_feature else "diamond" if role == "concept" else "roundRect",
            "symbolSize": 20 if role == "target" or name == selected else 13,
            "itemStyle": {"color": COLOURS[role]},
            "label": label | {"fontWeight": "bold" if name in (selected, board.target) else "normal"},
        }

    def link(tie: Any) -> dict[str, Any]:
        is_own, is_best = tie.origin == "you", (tie.one, tie.other) in best
        (x, y), (other_x, other_y) = places[tie.one], places[tie.other]
        bend = -0.35 if y > other_y else 0.35
        style = {
            "color": COLOURS["you"] if is_own else "#64748b",
            "width": 2.5 if is_own else 1.2,
            "opacity": 0.9 if is_own else 0.6 if is_best else 0.15,
            "type": _LINES[tie.kind],
            "curveness": bend if x == other_x else 0.0,
        }
        arrow = ["none", "arrow" if tie.kind == DEPENDS else "none"]
        return {"source": at[tie.one], "target": at[tie.other], "lineStyle": style, "symbol": arrow}

    series = {
        "type": "graph",
        "coordinateSystem": "cartesian2d",
        "data": list(map(node, names)),
        "links": [link(tie) for tie in board.ties if tie.weight and tie.one in at and tie.other in at],
        "edgeSymbolSize": 7,
        "emphasis": {"focus": "adjacency"},
        "blur": {"label": {"opacity": 0.4}, "itemStyle": {"opacity": 0.4}},
        "label": {
            "show": True,
            "overflow": "truncate",
            "color": "#0f172a",
            "textBorderColor": "#ffffff",
            "textBorderWidth": 3,
            ":formatter": "point => point.data.brief",
        },
    }
    axis = {"show": False, "min": 0, "max": 1}
    return {
        "animation": False,
        "grid": {"left": 55, "right": 400, "top": 24, "bottom": 0, "outerBoundsMode": "none"},
        "xAxis": axis,
        "yAxis": axis | {"inverse": True},
        # As rich text, a tooltip is drawn and never read as HTML.
        "tooltip": {"renderMode": "richText", "confine": True, ":formatter": "point => point.data.text || ''"},
        "series": [series],
    }, names


def _parts(board: FeatureBoard, name: str) -> list[str]:
    """Return the two weightiest terms in a feature's path. Through these the expert can relate many features."""
    ties = [tie for tie in board.ties if tie.other == name and tie.origin == "path" and tie.one != board.target]
    return [tie.one for tie in sorted(ties, key=lambda tie: tie.weight)[-2:]]


def _places(board: FeatureBoard, leaves: list[str], routes: list[list[str]]) -> dict[str, tuple[float, float]]:
    """Lay out the nodes: features in the last column by rank, and each concept near the features that it leads to."""
    places = {name: (1.0, (row + 0.5) / len(leaves)) for row, name in enumerate(leaves)}
    depths, pulls = {}, defaultdict(list)
    for route in routes:
        for depth, name in enumerate((each for each in route if each not in places and each != board.target), 1):
            depths[name] = depth
            pulls[name].append(places.get(route[-1], (0, 0.5))[1])
    deepest = max(depths.values(), default=0)
    for depth in range(1, deepest + 1):
        column = sorted((name for name in depths if depths[name] == depth), key=lambda n: sum(pulls[n]) / len(pulls[n]))
        # Columns are staggered, so that their labels do not meet.
        places |= {
            name: (depth / (deepest + 1), (row + 0.35 + 0.3 * (depth % 2)) / len(column))
            for row, name in enumerate(column)
        }
    return places | {board.target: (0.0, 0.5)}

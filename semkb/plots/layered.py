"""Draws a graph in columns from left to right."""

from collections.abc import Sequence
from typing import Any

import networkx as nx
import numpy as np

from semkb.plots.canvas import PLAIN, box, canvas, wrapped

_COLUMN, _ROW, _LETTERS = 2.5, 0.42, 30


def draw_layers(graph: nx.DiGraph, layers: Sequence[Sequence[Any]], axes: Any) -> Any:
    """Draw nodes by their `label` and optional `colour`, and edges by their `width`, `colour` and optional `style`.

    Each column is sorted by where its neighbours in the earlier ones are, which keeps edges from crossing.
    """
    layers = [layer for layer in layers if layer]
    width, height = _COLUMN * len(layers), _ROW * max(map(len, layers), default=1) + 0.2
    axes, places = canvas(axes, width, height), dict[Any, tuple[float, float]]()

    def level(node: Any) -> float:
        return float(np.mean([places[each][1] for each in nx.all_neighbors(graph, node) if each in places] or [height]))

    for column, layer in enumerate(layers):
        for at, node in enumerate(sorted(layer, key=level)):
            places[node] = (_COLUMN * (column + 0.5), height * (at + 0.5) / len(layer))
    bend = (1 - np.cos(np.linspace(0, np.pi, 20))) / 2
    for one, other, edge in graph.edges(data=True):
        (x0, y0), (x1, y1) = sorted([places[one], places[other]])
        xs = x0 + np.sin(np.linspace(0, np.pi, 20)) * _COLUMN * 0.48 if x0 == x1 else np.linspace(x0, x1, 20)
        ys = y0 + (y1 - y0) * bend
        axes.plot(xs, ys, edge.get("style", "-"), color=edge["colour"], linewidth=edge["width"], alpha=0.6)
    for node, (x, y) in places.items():
        about = graph.nodes[node]
        box(axes, x, y, wrapped(about["label"], _LETTERS, 2), about.get("colour", PLAIN), fontsize=7.5)
    axes.set(xlim=(0, width), ylim=(height, 0))
    return axes

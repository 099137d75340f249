"""What the drawings share: a model's parts, colours, boxes of text, and the layout of a graph in columns."""

import textwrap
from collections.abc import Sequence
from typing import Any

import networkx as nx
import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from sklearn.utils.validation import check_is_fitted

from semkb.errors import InputError
from semkb.models.fitted import Preceded

FOR, AGAINST, PLAIN = "#1f5fa8", "#c2410c", "#f1f3f5"
_COLUMN, _ROW, _LETTERS = 2.5, 0.42, 30


def drawn_model(classifier: Any, kinds: Any, advice: str) -> tuple[Any, list[str]]:
    """Return the fitted model, which must be of one of these kinds, and the names of its classes."""
    check_is_fitted(classifier)
    model = getattr(classifier, "model_", None)
    names = getattr(classifier, "class_names_", [])
    if isinstance(model, Preceded):
        names = [names[position] for position in model.learned]
        model = model.model
    if not isinstance(model, kinds):
        raise InputError(f"This model is a {type(model).__name__}. {advice}")
    return model, names


def canvas(axes: Any, width: float, height: float) -> Any:
    """Return the axes without a frame, or new ones of this size in inches."""
    axes = Figure(figsize=(width, height)).add_axes((0, 0, 1, 1)) if axes is None else axes
    axes.set_axis_off()
    return axes


def class_colour(position: int) -> Any:
    return colormaps["Pastel1"](position % 8)


def wrapped(text: str, width: int, lines: int = 3) -> str:
    return "\n".join(textwrap.wrap(text, width, max_lines=lines, placeholder=" ..."))


def box(axes: Any, x: float, y: float, text: str, colour: Any = PLAIN, **style: Any) -> Any:
    frame = {"boxstyle": "round,pad=0.35", "facecolor": colour, "edgecolor": "#adb5bd", "linewidth": 0.6}
    style = {"ha": "center", "va": "center", "fontsize": 8} | style
    return axes.text(x, y, text, bbox=frame, parse_math=False, zorder=3, **style)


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

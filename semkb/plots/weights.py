"""Draws a scorecard's points or a linear SVM's weights."""

from typing import Any

import numpy as np

from semkb.errors import InputError
from semkb.models.fitted import Scorecard
from semkb.models.weighted import Machines
from semkb.models.wording import condition_text, input_text
from semkb.plots.canvas import AGAINST, FOR, canvas, drawn_model, wrapped

_TEXT_WIDTH, _COLUMN, _ROW = 4.3, 1.35, 0.32


def plot_weights(classifier: Any, axes: Any = None, *, limit: int = 40) -> Any:
    """Draw a row for each of the `limit` conditions with the largest weights, and a column of bars for each class."""
    model, names = drawn_model(classifier, Scorecard | Machines, "Use plot_tree or plot_network for it.")
    if isinstance(model, Scorecard):
        texts = ["to start with", *(condition_text(item.condition) for item in model.items)]
        weights, form = np.array([model.base, *(item.points for item in model.items)]), "{:+d}"
    elif model.kernel:
        raise InputError("A kernel SVM has no weight for each input. Fit it with `kernel='linear'` to draw it.")
    else:
        texts = ["to start with", *map(input_text, model.inputs)]
        weights, form = np.array([(each.bias, *each.weights) for each in model.machines]).T, "{:+.2f}"
        names = [
            names[m.positive] + ("" if m.negative is None else f" over {names[m.negative]}") for m in model.machines
        ]
    largest = np.argsort(-np.abs(weights[1:]).max(axis=1), kind="stable")[:limit] + 1
    rows = [0, *sorted(largest, key=lambda row: (weights[row].argmax(), -weights[row].max()))]
    columns = np.flatnonzero(weights.any(axis=0))
    width, height = _TEXT_WIDTH + _COLUMN * len(columns), 0.55 + _ROW * len(rows)
    axes, unit = canvas(axes, width, height), _COLUMN * 0.45 / (np.abs(weights[rows]).max() or 1)
    style = {"va": "center", "fontsize": 8, "parse_math": False}
    for at, column in enumerate(columns):
        middle = _TEXT_WIDTH + _COLUMN * (at + 0.5)
        axes.text(middle, 0.25, wrapped(names[column], 18, 2), ha="center", fontweight="bold", **style)
        axes.plot([middle] * 2, [0.5, height], color="#adb5bd", linewidth=0.6)
        for line, value in enumerate(weights[rows, column]):
            if value:
                y, is_for = 0.5 + _ROW * (line + 0.5), value > 0
                axes.barh(y, value * unit, _ROW * 0.6, middle, color=FOR if is_for else AGAINST)
                x, side = (middle - 0.05, "right") if is_for else (middle + 0.05, "left")
                axes.text(x, y, form.format(value), ha=side, **style)
    for line, row in enumerate(rows):
        axes.axhspan(0.5 + _ROW * line, 0.5 + _ROW * (line + 1), color="white" if line % 2 else "#f6f7f9", zorder=0)
        axes.text(0.05, 0.5 + _ROW * (line + 0.5), wrapped(texts[row], 72, 2), **style)
    axes.set(xlim=(0, width), ylim=(height, 0))
    return axes

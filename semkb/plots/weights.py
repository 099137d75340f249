"""Draws a scorecard's points or a linear SVM's weights."""

from math import ceil
from typing import Any, NamedTuple

import numpy as np

from semkb.errors import InputError
from semkb.models.fitted import Scorecard
from semkb.models.weighted import Machines
from semkb.models.wording.card import items_for, start_text, threshold_of, threshold_text
from semkb.models.wording.conditions import condition_text, input_text
from semkb.models.wording.rule_titles import RuleTitles
from semkb.models.wording.shown import titles_of
from semkb.models.wording.weighted import duel_text
from semkb.plots.canvas import AGAINST, FOR, canvas, drawn_model, wrapped

_BARS, _WIDTH, _ROW, _LETTERS = 1.5, 6.2, 0.15, 68
# More lists than this stand in two columns.
_FEW = 4


class _List(NamedTuple):
    heading: str
    texts: list[str]
    weights: list[float]


def plot_weights(classifier: Any, axes: Any = None, *, limit: int = 40) -> Any:
    """Draw a list for each class, with a bar for each of its `limit` conditions with the largest weights."""
    model, names = drawn_model(classifier, Scorecard | Machines, "Use plot_tree or plot_network for it.")
    if isinstance(model, Scorecard):
        lists, form = _card_lists(model, names, titles_of(classifier), limit), "{:+d}"
    elif model.kernel:
        raise InputError("A kernel SVM has no weight for each input. Fit it with `kernel='linear'` to draw it.")
    else:
        lists, form = _machine_lists(model, names, titles_of(classifier), limit), "{:+.2f}"
    n_columns = 1 if len(lists) <= _FEW else 2
    per_column = ceil(len(lists) / n_columns)
    rows: list[tuple[float, float, str, float | None]] = []
    height = 0.0
    for column in range(n_columns):
        y = 0.0
        for each in lists[column * per_column : (column + 1) * per_column]:
            y += _ROW
            for text, weight in [(each.heading, None), *zip(each.texts, each.weights, strict=True)]:
                shown = wrapped(text, _LETTERS, 4)
                space = _ROW * (shown.count("\n") + 1.4)
                rows.append((column * _WIDTH, y + space / 2, shown, weight))
                y += space
        height = max(height, y + _ROW)
    axes = canvas(axes, n_columns * _WIDTH, height)
    unit = 0.45 * _BARS / max((abs(weight) for each in lists for weight in each.weights), default=1)
    style = {"va": "center", "fontsize": 8, "parse_math": False}
    for x, y, text, weight in rows:
        if weight is None:
            axes.text(x + 0.05, y, text, fontweight="bold", **style)
            continue
        middle, is_for = x + _BARS / 2, weight > 0
        axes.barh(y, weight * unit, _ROW, middle, color=FOR if is_for else AGAINST)
        axes.text(
            middle + (-0.05 if is_for else 0.05), y, form.format(weight), ha="right" if is_for else "left", **style
        )
        axes.text(x + _BARS + 0.05, y, text, **style)
    axes.set(xlim=(0, n_columns * _WIDTH), ylim=(height, 0))
    return axes


def _card_lists(card: Scorecard, names: list[str], titles: RuleTitles, limit: int) -> list[_List]:
    threshold, lists = threshold_of(card), []
    for at in range(len(names)) if threshold is None else [1]:
        items = items_for(card, at)
        items = [items[each] for each in sorted(_largest([item.points[at] for item in items], limit))]
        heading = start_text(card, at, names) if threshold is None else threshold_text(threshold, names)
        texts = [condition_text(item.condition, titles) for item in items]
        lists.append(_List(heading, texts, [item.points[at] for item in items]))
    return lists


def _machine_lists(model: Machines, names: list[str], titles: RuleTitles, limit: int) -> list[_List]:
    lists = []
    for machine in model.machines:
        shown = _largest(machine.weights, limit)
        texts = [input_text(model.inputs[at], titles) for at in shown]
        heading = f"{duel_text(machine, names)} (start at {machine.bias:+.2f})"
        lists.append(_List(heading, texts, [machine.weights[at] for at in shown]))
    return lists


def _largest(weights: Any, limit: int) -> list[int]:
    return [at for at in np.argsort(-np.abs(weights), kind="stable")[:limit].tolist() if weights[at]]

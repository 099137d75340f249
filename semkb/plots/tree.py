"""Draws a decision tree or a rule list."""

from typing import Any

import numpy as np

from semkb.models.fitted import Outcome, RuleList, Split, Tree
from semkb.models.wording.conditions import condition_text
from semkb.models.wording.shown import titles_of
from semkb.plots.canvas import PLAIN, box, canvas, class_colour, drawn_model, wrapped

_INDENT, _LINE = 0.45, 0.15


def plot_tree(classifier: Any, axes: Any = None) -> Any:
    """Draw a tree or rule list as a flow chart that runs down the page, so that long conditions stay readable."""
    model, names = drawn_model(classifier, Tree | RuleList, "Use plot_weights or plot_network for it.")
    titles = titles_of(classifier)
    root = model.root if isinstance(model, Tree) else model.outcomes[-1]
    if isinstance(model, RuleList):
        for rule, outcome in reversed(list(zip(model.rules, model.outcomes, strict=False))):
            root = Split(rule.body, outcome, root)
    boxes: list[tuple[float, float, str, Any]] = []
    links: list[tuple[float, float, float, float, str]] = []

    def place(node: Split | Outcome, x: float, y: float) -> float:
        """Lay out a node from the height `y` down, and return the height below it."""
        if isinstance(node, Outcome):
            best = int(np.argmax(node.probabilities))
            support = f" ({node.support[best]:,} of {sum(node.support):,})" if any(node.support) else ""
            boxes.append((x, y, wrapped(names[best], 70, 1) + support, class_colour(best)))
            return y + _LINE + 0.2
        text = wrapped(f"{condition_text(node.condition, titles)}?", 80, 6)
        boxes.append((x, y, text, PLAIN))
        bottom = y + _LINE * (text.count("\n") + 1)
        below = place(node.then, x + 1.6 * _INDENT, bottom + 0.2)
        links.append((x + 0.6 * _INDENT, bottom, x + 1.6 * _INDENT, bottom + 0.2 + _LINE / 2, "yes"))
        links.append((x + 0.1, bottom, x + 0.1, below + 0.05, "no"))
        return place(node.otherwise, x, below + 0.05)

    height = place(root, 0.35, 0.15)
    width = max(x + 0.068 * max(map(len, text.split("\n"))) for x, _, text, _ in boxes) + 0.3
    axes = canvas(axes, width, height)
    for x, y, text, colour in boxes:
        box(axes, x, y, text, colour, ha="left", va="top", fontweight="normal" if colour == PLAIN else "bold")
    for x0, y0, x1, y1, word in links:
        axes.plot([x0, x0, x1], [y0, y1, y1], color="#6c757d", linewidth=0.8)
        spot = (x0 + 0.06, y1 - 0.02, "left") if word == "yes" else (x0 - 0.04, y1 - 0.1, "right")
        axes.text(spot[0], spot[1], word, ha=spot[2], va="bottom", fontsize=7, color="#495057")
    axes.set(xlim=(0, width), ylim=(height, 0))
    return axes

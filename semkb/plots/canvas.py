"""What the drawings share: a model's parts, colours, and boxes of text."""

import textwrap
from typing import Any

from matplotlib import colormaps
from matplotlib.figure import Figure
from sklearn.utils.validation import check_is_fitted

from semkb.errors import InputError
from semkb.models.fitted import Preceded
from semkb.tables.cells import as_text

FOR, AGAINST, PLAIN = "#1f5fa8", "#c2410c", "#f1f3f5"


def drawn_model(classifier: Any, kinds: Any, advice: str) -> tuple[Any, list[str]]:
    """Return the fitted model, which must be of one of these kinds, and the names of its classes."""
    check_is_fitted(classifier)
    model = getattr(classifier, "model_", None)
    names = getattr(classifier, "class_names_", None) or [as_text(label) for label in classifier.classes_]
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

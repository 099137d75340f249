"""Draws the scores and learning curves in the results of `evaluate`."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from semkb.errors import InputError

_OURS, _THEIRS = "#1f5fa8", "#8a8a8a"


def _axes(axes: Any, height: float = 4) -> Any:
    axes = Figure(figsize=(7, height), layout="constrained").subplots() if axes is None else axes
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def plot_scores(results: Any, score: str = "accuracy", axes: Any = None) -> Any:
    """Draw each variant's mean and 95% interval. Other methods than semkb's steps are grey."""
    table = results.summary(score)
    axes = _axes(axes, 1 + 0.3 * len(table))
    for position, (name, row) in enumerate(table.iterrows()):
        colour = _OURS if name in results.steps else _THEIRS
        axes.plot([row["low"], row["high"]], [position] * 2, color=colour)
        axes.plot(row[score], position, "o", color=colour)
    axes.set_yticks(range(len(table)), table.index, parse_math=False)
    axes.set(xlabel=f"{score.replace('_', ' ')}, with its 95% interval", ylim=(len(table) - 0.5, -0.5))
    axes.grid(axis="x", alpha=0.3)
    return axes


def plot_learning_curve(results: Any, score: str = "accuracy", axes: Any = None) -> Any:
    """Draw the score by the number of training rows, with its 95% interval."""
    if (curves := results.curve_summary(score)).empty:
        raise InputError("No learning curve was measured. Give `evaluate` some `sizes` (--size).")
    axes = _axes(axes)
    for name, curve in curves.groupby("variant", sort=False):
        (line,) = axes.plot(curve["rows"], curve["mean"], "o-", label=name)
        axes.fill_between(curve["rows"], curve["low"], curve["high"], color=line.get_color(), alpha=0.08, linewidth=0)
    sizes = sorted(curves["rows"].unique())
    axes.set(xscale="log", xlabel="training rows", ylabel=score.replace("_", " "))
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.legend(frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=3, fontsize="small")
    return axes


def plot_results(results: Any, score: str) -> Figure:
    heights = [1 + 0.3 * len(results.summary(score))]
    if not results.curve_summary(score).empty:
        heights.append(4)
    figure = Figure(figsize=(8, sum(heights)), layout="constrained")
    panels: Any = figure.subfigures(len(heights), 1, squeeze=False, height_ratios=heights)
    for panel, plot in zip(panels[:, 0], (plot_scores, plot_learning_curve), strict=False):
        plot(results, score, panel.subplots())
    return figure

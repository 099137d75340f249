"""The lines of a printed model, as text and as HTML."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from html import escape
from itertools import groupby
from typing import Literal

_STYLES = {
    "note": "opacity:.75",
    "columns": "opacity:.75",
    "heading": "font-weight:600;padding-top:.7em",
    "condition": "",
    "plain": "",
}
_CELL = "padding:.1em .6em .1em 0;border:0;vertical-align:top"
_TABLE = '<table style="border-collapse:collapse;margin:.5em 0;font-size:inherit;table-layout:auto">{}</table>'
_MARKED = "background:#fef9c3;color:#212529"


@dataclass(frozen=True)
class Line:
    """One printed line. Its `cells` are numbers, which stand before the text so that no long text moves them.

    A model's size is the number of its lines of the role "condition". `section` is the class that a line is for.
    """

    text: str
    role: Literal["note", "columns", "heading", "condition", "plain"] = "note"
    cells: tuple[str, ...] = ()
    depth: int = 0
    section: str = field(default="", repr=False)


def as_text(lines: Sequence[Line]) -> str:
    written: list[str] = []
    widths = [max(len(line.cells[at]) for line in lines if len(line.cells) > at) for at in range(_n_cells(lines))]
    for before, line in zip([None, *lines], lines, strict=False):
        if before and _starts_paragraph(before, line):
            written.append("")
        cells = "".join(f"  {cell:>{width}}" for cell, width in zip(line.cells, widths, strict=False))
        # A line break in a label would split a line in two.
        text = " ".join(line.text.splitlines())
        written.append(f"{'    ' * line.depth}{cells}{'  ' if cells else ''}{text}".rstrip())
    return "\n".join(written)


def _n_cells(lines: Sequence[Line]) -> int:
    return max((len(line.cells) for line in lines), default=0)


def _starts_paragraph(before: Line, line: Line) -> bool:
    if line.role in ("heading", "columns"):
        return before.role != "columns"
    return line.role == "note" and bool(before.section)


def as_html(lines: Sequence[Line], marked: Container[Line] = ()) -> str:
    """Return the lines as HTML that needs no style sheet, with the `marked` ones highlighted."""
    n_cells = _n_cells(lines)

    def style(line: Line, *more: str) -> str:
        return ";".join(filter(None, [*more, _STYLES[line.role], _MARKED if line in marked else ""]))

    def row(line: Line) -> str:
        numbers = style(line, _CELL, "text-align:right;white-space:nowrap")
        cells = "".join(f'<td style="{numbers}">{escape(cell)}</td>' for cell in line.cells)
        span, words = n_cells + 1 - len(line.cells), style(line, _CELL, "text-align:left;width:100%")
        return f'<tr style="background:none">{cells}<td colspan="{span}" style="{words}">{escape(line.text)}</td></tr>'

    def paragraph(line: Line) -> str:
        indent = f"margin:.15em 0 .15em {2 * line.depth}em;padding-left:1em;text-indent:-1em"
        return f'<div style="{style(line, indent)}">{escape(line.text)}</div>'

    parts = []
    for in_table, run in groupby(lines, lambda line: bool(line.cells) or line.role == "heading"):
        content = "".join(map(row if in_table else paragraph, run))
        parts.append(_TABLE.format(content) if in_table else content)
    return f'<div class="semkb-model" style="overflow-wrap:anywhere">{"".join(parts)}</div>'

"""Widgets that several tabs use. They show text as text, never as HTML."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

from nicegui import ui

Row = dict[str, Any]


def hint(text: str) -> ui.label:
    return ui.label(text).classes("text-slate-600")


def heading(text: str) -> ui.label:
    return ui.label(text).classes("text-base font-medium")


def panel() -> ui.card:
    return ui.card().props("flat bordered").classes("w-full gap-2 min-w-0")


def split() -> ui.element:
    """Return a two-column grid: a wide list on the left, and the `details` of its selected item on the right."""
    return ui.element().classes("w-full grid gap-4 items-start lg:grid-cols-[minmax(0,1fr)_24rem]")


def details() -> ui.card:
    return panel().props("data-testid=details").classes("lg:sticky top-14")


def choose(label: str, options: Any, value: Any = None, **more: Any) -> ui.select:
    return ui.select(options, label=label, value=value, **more).props("dense outlined options-dense")


def toggle(options: dict[Any, str], value: Any, on_change: Callable[[Any], Any] | None = None) -> ui.toggle:
    return ui.toggle(options, value=value, on_change=on_change).props("unelevated color=blue-grey-1 text-color=dark")


def table(columns: dict[str, str], rows: list[Row], on_click: Callable[[Any], Any], numbers: Sequence[str]) -> None:
    """Show a table. A row's `key` goes to `on_click`, its `tone` colours its text, and `shade` marks it as chosen."""
    specified = [
        {"name": key, "field": key, "label": label, "align": "right" if key in numbers else "left"}
        for key, label in columns.items()
    ]
    shown = ui.table(rows=rows, columns=specified, row_key="key").classes("w-full")
    shown.props("dense flat bordered wrap-cells hide-no-data")
    shown.props[":table-row-class-fn"] = "row => [row.tone || '', row.shade ? 'bg-sky-100' : ''].join(' ')"
    shown.on("row-click", lambda event: on_click(event.args), js_handler="(_, row) => emit(row.key)")


@dataclass
class Pager:
    """A search box and one page of rows, so that the browser never gets them all. It remembers its place."""

    size: int
    search: str = ""
    page: int = 1

    def box(self, label: str, redraw: Callable[[], Any]) -> None:
        def searched(event: Any) -> None:
            self.search, self.page = event.value or "", 1
            redraw()

        box = ui.input(label, value=self.search, on_change=searched).props("dense outlined clearable debounce=200")
        box.classes("w-72")

    def cut(self, rows: Sequence[Row], fields: Sequence[str]) -> list[Row]:
        """Return the current page of the rows whose `fields` contain every word searched for."""
        words = self.search.casefold().split()
        if words:
            texts = (" ".join(str(row[field]) for field in fields).casefold() for row in rows)
            rows = [row for row, text in zip(rows, texts, strict=True) if all(word in text for word in words)]
        self.total, self.pages = len(rows), max(1, ceil(len(rows) / self.size))
        self.page = min(self.page, self.pages)
        return list(rows[(self.page - 1) * self.size : self.page * self.size])

    def show(
        self,
        columns: dict[str, str],
        rows: list[Row],
        redraw: Callable[[], Any],
        on_click: Callable[[Any], Any],
        numbers: Sequence[str] = (),
    ) -> None:
        """Show one page of rows as a table, with links to the other pages."""

        def turned(event: Any) -> None:
            self.page = event.value
            redraw()

        table(columns, rows, on_click, numbers)
        with ui.row().classes("w-full items-center justify-between"):
            first = (self.page - 1) * self.size
            hint(f"{first + 1:,} to {first + len(rows):,} of {self.total:,}" if rows else "Nothing to show.")
            if self.pages > 1:
                pages = ui.pagination(1, self.pages, direction_links=True, value=self.page, on_change=turned)
                pages.props("max-pages=7 boundary-numbers")

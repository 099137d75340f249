"""A list of cases, each of which opens its explanation."""

from collections.abc import Callable, Sequence
from typing import Any

from nicegui import ui

from semkb.editor.widgets import Pager, Row, toggle
from semkb.editor.workspace import Run, Workspace

_FILTERS = {"all": "all", "wrong": "model disagrees", "new": "nothing on record"}


class CaseList:
    def __init__(self, workspace: Workspace, on_click: Callable[[int], Any]) -> None:
        self.workspace, self.on_click, self.pager, self.only = workspace, on_click, Pager(15), "all"

    def show(self, positions: Sequence[int], runs: Sequence[Run], filters: bool = False) -> None:
        def filtered(event: Any) -> None:
            self.only, self.pager.page = event.value, 1
            self.body.refresh()

        with ui.row().classes("items-center"):
            self.pager.box("Find a case", self.body.refresh)
            if filters:
                toggle(_FILTERS, self.only, filtered)
        self.body([self._row(at, runs) for at in positions], runs)

    def _row(self, at: int, runs: Sequence[Run]) -> Row:
        case = self.workspace.cases[at]
        said = {f"run{run.number}": run.predictions[at] if at < len(run.predictions) else "" for run in runs}
        state = "new" if case.label is None else "wrong" if runs and [*said.values()][-1] != case.label else "right"
        shown = {"name": case.name, "label": case.label or "", "note": _FILTERS.get(state, ""), **said}
        tone = "text-red-800" if state == "wrong" else ""
        return {"key": at, "entity": case.entity or "", "state": state, "tone": tone, **shown}

    @ui.refreshable_method
    def body(self, rows: list[Row], runs: Sequence[Run]) -> None:
        columns = {"name": "Case", "label": "On record"}
        columns |= {f"run{run.number}": f"Model {run.number} says" for run in runs}
        page = self.pager.cut([row for row in rows if self.only in ("all", row["state"])], [*columns, "entity"])
        self.pager.show(columns | {"note": ""}, page, self.body.refresh, self.on_click)

"""The editor's one page: a bar for undoing and retraining, and a tab for each kind of work."""

from datetime import datetime
from functools import partial
from typing import Any

import pandas as pd
from nicegui import ui

from semkb.editor.case_list import CaseList
from semkb.editor.features_tab import FeaturesTab
from semkb.editor.links_tab import LinksTab
from semkb.editor.models_tab import ModelsTab
from semkb.editor.rules_tab import RulesTab
from semkb.editor.screen import Screen, Worker
from semkb.editor.targets import Choice
from semkb.editor.widgets import heading, hint, panel
from semkb.editor.workspace import Workspace
from semkb.errors import counted

_STYLE = """body { background: #f8fafc; overflow-wrap: break-word }
.q-btn, .q-tab { text-transform: none } .q-table td { overflow-wrap: break-word } .q-card { overflow-wrap: anywhere }
.q-table td.text-right, .q-table th { overflow-wrap: normal } .q-table tbody td { font-size: 13px; max-width: 36rem }"""
_SUGGESTED_KEEP = 30


def show_editor(workspace: Workspace, worker: Worker) -> None:
    ui.colors(primary="#0369a1")
    ui.add_css(_STYLE)
    page = _Page(workspace, worker)
    with ui.header().classes("items-center py-0 px-4 gap-3 min-h-12"):
        page.bar()
    with ui.column().classes("w-full max-w-[100rem] mx-auto gap-3"):
        page.body()
    ui.timer(0, page.start, once=True)


class _Page:
    def __init__(self, workspace: Workspace, worker: Worker) -> None:
        self.workspace, self.screen = workspace, Screen(workspace, worker)
        self.tab, self.is_choosing = "Features", False
        self.has_started = False  # a click before the first redraw would be lost with its button, so none is offered
        self.screen.redraw, self.screen.go_to = self._redraw, partial(setattr, self, "tab")
        self.cases = CaseList(workspace, self.screen.explain)
        self.tabs = {
            "Features": FeaturesTab(self.screen).show,
            "Rules": RulesTab(self.screen).show,
            "Links": LinksTab(self.screen).show,
            "Cases": self._cases,
            "Models": ModelsTab(self.screen).show,
            "History": self._history,
        }

    def _redraw(self) -> None:
        self.bar.refresh()
        self.body.refresh()

    async def start(self) -> None:
        self.has_started = True
        await self.screen.change(self.workspace.refresh)
        if self.workspace.is_chosen and not self.workspace.runs:
            await self.screen.train(again=False)

    @ui.refreshable_method
    def bar(self) -> None:
        workspace, screen = self.workspace, self.screen
        if not self.has_started or not workspace.is_chosen or self.is_choosing:
            ui.label("semkb").classes("text-lg font-medium")
            return

        def opened(event: Any) -> None:
            self.tab = event.value
            self.body.refresh()

        ui.label(f"Predicting {workspace.title}").classes("text-lg font-medium truncate max-w-72")
        if len(workspace.choices) > 1:
            with ui.button(icon="swap_horiz", on_click=self._offer_choices).props(
                'flat dense color=white aria-label="Other targets"'
            ):
                ui.tooltip("Predict something else")
        current: Any = self.tab
        with ui.tabs(value=current, on_change=opened).props("inline-label"):
            for name in self.tabs:
                if name != "Links":
                    ui.tab(name)
                elif workspace.desk:
                    n_open = workspace.desk.n_open(workspace.history)
                    ui.tab(name, f"Links ({n_open:,} open)" if n_open else name)
        ui.space()
        if workspace.runs:
            run = workspace.runs[-1]
            ui.label(f"Model {run.number}: {run.report.score.accuracy:.1%} right")
        for text, past, edits, act in (
            ("Undo", "Undone", workspace.history, workspace.undo),
            ("Redo", "Redone", workspace.undone, workspace.redo),
        ):
            done = f"{past}: {edits[-1].label}" if edits else ""
            button = ui.button(text, icon=text.lower(), on_click=partial(screen.change, act, done))
            button.props("flat dense color=white").set_enabled(bool(edits))
        ui.button("Retrain", icon="refresh", on_click=lambda: screen.train()).props(
            "unelevated color=white text-color=primary"
        )

    @ui.refreshable_method
    def body(self) -> None:
        if not self.has_started:
            ui.spinner(size="lg").classes("self-center")
            return
        if not self.workspace.is_chosen or self.is_choosing:
            self._choices()
            return
        self._notices()
        self.tabs[self.tab]()

    def _notices(self) -> None:
        workspace, screen = self.workspace, self.screen
        if screen.problem:
            ui.label(screen.problem).classes("w-full bg-red-100 p-2 rounded whitespace-pre-wrap").props("role=alert")
        if workspace.runs and workspace.runs[-1].report.model.decisive_ and self.tab != "Models":
            ui.label("One feature all but gives the answer away. See Models.").classes(
                "w-full bg-amber-100 p-2 rounded"
            )
        if screen.warnings and self.tab == "Models":
            with ui.expansion(f"{counted(len(screen.warnings), 'remark')} from training").classes("w-full bg-amber-50"):
                for warning in screen.warnings:
                    ui.label(warning)
        board = workspace.board
        is_idle = board and workspace.settings.keep is None and any(tie.origin == "you" for tie in board.ties)
        if not workspace.is_outdated and not is_idle:
            return
        with ui.row().classes("w-full bg-sky-100 px-2 py-1 rounded items-center gap-2"):
            if workspace.is_outdated:
                ui.label("The model does not reflect your latest changes until you retrain.")
            if board and is_idle:
                keep = min(_SUGGESTED_KEEP, max(len(board.features) // 2, 1))
                ui.label("Relations count only if the model is limited to the best features.")
                limit = partial(screen.change, lambda: workspace.configure(keep=keep))
                ui.button(f"Use the best {keep}", on_click=limit).props("flat dense")

    def _offer_choices(self) -> None:
        self.is_choosing = True
        self._redraw()

    def _choices(self) -> None:
        async def chosen(choice: Choice) -> None:
            self.is_choosing, self.tab = False, "Features"
            if await self.screen.change(lambda: self.workspace.choose(choice)):
                await self.screen.train(again=False)

        ui.label("What should the model predict?").classes("text-xl font-medium")
        hint("These look like labels, the likeliest first. For any other, start the editor with --target.")
        with ui.element().classes("w-full grid gap-3 md:grid-cols-3"):
            for choice in self.workspace.choices:
                with panel().props("data-testid=choice"):
                    heading(choice.title)
                    hint(choice.detail).classes("grow")
                    ui.button("Predict this", on_click=partial(chosen, choice)).props("outline")

    def _cases(self) -> None:
        workspace = self.workspace
        hint(
            "Click a case to see why the model decides as it does. It has learned from those on record, so it agrees "
            "with them more often than it will with new ones."
        )
        self.cases.show(range(len(workspace.cases)), workspace.runs[-1:], filters=True)
        if not isinstance(workspace.task.X, pd.DataFrame):
            with ui.row().classes("items-center"):
                other = ui.input("Any other entity: its name or IRI").props("dense outlined").classes("w-96")
                ui.button("Explain", on_click=lambda: self.screen.explain(other.value)).props("outline")

    def _history(self) -> None:
        history = self.workspace.history
        hint("Every edit is saved in the store at once. The files that you loaded are never changed.")
        if not history:
            hint("There are no edits yet.")
        with ui.grid(columns="auto 1fr auto").classes("items-center gap-y-1"):
            for steps, edit in enumerate(reversed(history), 1):
                hint(f"{datetime.fromisoformat(edit.time).astimezone():%Y-%m-%d %H:%M}")
                ui.label(edit.label)
                done = f"Undid {counted(steps, 'edit')}."
                undo = partial(self.screen.change, partial(self.workspace.undo, steps), done)
                ui.button("Undo this" if steps == 1 else "Undo back to here", on_click=undo).props("flat dense")

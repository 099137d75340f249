"""What the tabs of one open page share, and the jobs that do their work."""

import asyncio
import logging
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import Any

from nicegui import ui

from semkb import progress
from semkb.editor.case_list import CaseList
from semkb.editor.edits import Edit
from semkb.editor.widgets import hint
from semkb.editor.workspace import Run, Workspace
from semkb.errors import SemkbError, SemkbWarning
from semkb.models.explaining.explanation import as_html

_PATIENCE = 0.4


class _Stopped(BaseException):
    pass


@dataclass
class Job:
    """One piece of work. Setting `stop` ends it at its next report of progress."""

    activity: str
    stop: bool = False
    result: Any = None
    error: str = ""
    warnings: list[str] = field(default_factory=list)

    def run(self, work: Callable[[], Any]) -> None:
        with warnings.catch_warnings(record=True) as caught, progress.listening(self._heard):
            warnings.simplefilter("always", SemkbWarning)
            try:
                self.result = work()
            except _Stopped:
                self.error = "Stopped."
            except (SemkbError, OSError) as error:
                self.error = str(error)
            except Exception as error:
                logging.getLogger(__name__).exception("The editor failed")
                self.error = f"This is a fault in semkb; the terminal has the details. {error!r}"
        self.warnings = list(dict.fromkeys(str(each.message) for each in caught if each.category is SemkbWarning))

    def _heard(self, activity: str, done: int | None, total: int | None) -> None:
        if self.stop:
            raise _Stopped
        self.activity = f"{activity}: {done + 1:,} of {total:,}" if done is not None and total else activity


class Worker:
    """Does all the editor's work on one thread, since Oxigraph's iterators must not cross threads."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._context = copy_context()  # holds the command's time limit for queries

    async def run(self, job: Job, work: Callable[[], Any]) -> None:
        await asyncio.wrap_future(self._thread.submit(self._context.run, job.run, work))


class Screen:
    """Runs work behind a dialog of progress, reports how it went, and draws the page again."""

    def __init__(self, workspace: Workspace, worker: Worker) -> None:
        self.workspace, self._worker = workspace, worker
        self.redraw: Callable[[], Any] = lambda: None
        self.go_to: Callable[[str], Any] = lambda tab: None
        self.problem, self.warnings = "", list[str]()
        self._job: Job | None = None
        self.root = ui.element().classes("hidden")
        with ui.dialog().props("persistent") as self._busy, ui.card().classes("items-center w-96"):
            ui.spinner(size="lg")
            self._activity = ui.label().classes("text-center").props("role=status")
            self._stop = ui.button("Stop", on_click=lambda: setattr(self._job, "stop", True)).props("flat")
        ui.timer(_PATIENCE, self._show_progress)

    def _show_progress(self) -> None:
        if self._job:
            self._activity.text = self._job.activity
            self._busy.open()

    async def work(self, activity: str, work: Callable[[], Any], *, stoppable: bool = False) -> Job:
        """Run `work` on the worker's thread. While another job runs, return a job with an error instead."""
        if self._job:
            return Job(activity, error="Wait a moment, until the last step is done.")
        self._job = job = Job(activity)
        self._stop.visible = stoppable
        await self._worker.run(job, work)
        self._job = None
        self._busy.close()
        return job

    def tell(self, message: str, kind: Any = None) -> None:
        with self.root:
            ui.notify(message, type=kind, multi_line=True, position="bottom-right", timeout=9000 if kind else 4000)

    async def change(self, work: Callable[[], Any], done: str = "") -> bool:
        job = await self.work("Saving, and working out what follows", work)
        self.redraw()
        for warning in job.warnings:
            self.tell(warning, "warning")
        if job.error or done:
            self.tell(job.error or done, "negative" if job.error else None)
        return not job.error

    async def save(self, make: Callable[[], Edit]) -> bool:
        if saved := await self.change(lambda: self.workspace.apply(make())):
            self.tell(f"Saved. {self.workspace.history[-1].label}")
        return saved

    async def train(self, again: bool = True) -> None:
        workspace = self.workspace
        job = await self.work(
            "Learning", lambda: workspace.train() if again or not workspace.runs else None, stoppable=True
        )
        self.problem, self.warnings = job.error and f"No model was trained. {job.error}", job.warnings
        if again and not job.error:
            self.go_to("Models")
        self.redraw()

    def dialog(self, title: str) -> tuple[ui.dialog, ui.card]:
        """Open a dialog that survives redrawing the page, and return it with its card."""
        with (
            self.root,
            ui.dialog(value=True) as dialog,
            ui.card().classes("w-[60rem] !max-w-[95vw] flex-nowrap") as card,
        ):
            with ui.row(wrap=False).classes("w-full justify-between items-start"):
                ui.label(title).classes("text-lg font-medium")
                ui.button(icon="close", on_click=dialog.close).props("flat round dense aria-label=Close")
            dialog.on("hide", dialog.delete)
        return dialog, card

    def list_cases(self, title: str, positions: list[int], earlier: Run | None = None) -> None:
        with self.dialog(title)[1]:
            runs = [*filter(None, [earlier]), *self.workspace.runs[-1:]]
            CaseList(self.workspace, self.explain).show(positions, runs)

    async def explain(self, case: int | str) -> None:
        if not self.workspace.runs:
            return self.tell("Train a model first.", "warning")
        run = self.workspace.runs[-1]
        job = await self.work("Explaining", lambda: self.workspace.explain(run, case))
        if job.error:
            return self.tell(job.error, "negative")
        known = self.workspace.cases[case] if isinstance(case, int) else None
        name = known.name if known else job.result.entity_name
        with self.dialog(f"Why model {run.number} says “{job.result.name}” for {name}")[1]:
            if known and known.label:
                agrees = known.label == job.result.name
                verdict = f"On record: {known.label}. The model {'agrees' if agrees else 'disagrees'}."
                ui.label(verdict).classes("text-green-800" if agrees else "text-red-800")
            for warning in job.warnings:
                ui.label(warning).classes("text-amber-900")
            ui.html(as_html(job.result, open_levels=1)).classes("w-full")
            hint("Click a line with a triangle to see the facts behind it.")

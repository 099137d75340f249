"""The settings for training, and the models trained so far, side by side."""

from pathlib import Path
from tempfile import TemporaryDirectory

from nicegui import ui

from semkb.editor.screen import Screen
from semkb.editor.widgets import Row, choose, heading, hint, panel, table
from semkb.editor.workspace import Run
from semkb.errors import counted
from semkb.models.wording.layout import as_html
from semkb.models.wording.shown import printed_lines

_LEARNERS = {
    "auto": "the best readable kind",
    "scorecard": "scorecard",
    "tree": "decision tree",
    "rules": "list of rules",
    "kbann": "neural network (KBANN)",
    "ksvm": "SVM with rules (KSVM)",
    "easvm": "SVM with advice (EASVM)",
}
_SCORES = {
    "accuracy": "Right",
    "change": "Change",
    "balanced": "Right, classes weighed equally",
    "rules": "Rules alone",
}


class ModelsTab:
    def __init__(self, screen: Screen) -> None:
        self.screen, self.workspace = screen, screen.workspace
        self.earlier: int | None = None

    def show(self) -> None:
        workspace, settings = self.workspace, self.workspace.settings
        with ui.row().classes("w-full items-center"):
            learner = choose("Kind of model", _LEARNERS, settings.learner).classes("w-60")
            learner.on_value_change(lambda event: workspace.configure(learner=event.value))
            keep = ui.number("Use only the best … features", value=settings.keep, min=1, placeholder="all")
            keep.on_value_change(
                lambda event: workspace.configure(keep=max(int(event.value), 1) if event.value else None)
            )
            tests = ui.number("At most … lines", value=settings.max_tests, min=1, placeholder="40, or 8 a class")
            tests.on_value_change(
                lambda event: workspace.configure(max_tests=max(int(event.value), 1) if event.value else None)
            )
            for field in (keep, tests):
                field.props("dense outlined stack-label").classes("w-56")
            hint("Set these, then press Retrain.")
        if not (runs := workspace.runs):
            return
        score = runs[-1].report.score
        hint(
            f"Scores come from cases that the model had not seen ({score.method}). Always guessing the commonest "
            f"class is right for {score.baseline:.1%}. Many edits made to raise the score will flatter it."
        )
        for line in score.grouping.splitlines():
            hint(line)
        earlier = runs[min(self.earlier or len(runs) - 1, len(runs) - 1) - 1] if len(runs) > 1 else None
        columns = {"key": "Model", "edits": "What changed", "kind": "Settings", **_SCORES}
        rows = [self._row(run) | {"shade": run in (earlier, runs[-1])} for run in reversed(runs)]
        table(columns, rows, self._compare_with, list(_SCORES))
        if earlier:
            pairs = zip(earlier.predictions, runs[-1].predictions, strict=False)
            differing = [at for at, (one, other) in enumerate(pairs) if one != other]
            with ui.row().classes("items-center"):
                ui.label(f"Models {earlier.number} and {runs[-1].number} differ on {counted(len(differing), 'case')}.")
                title = f"Where models {earlier.number} and {runs[-1].number} differ"
                button = ui.button("List them", on_click=lambda: self.screen.list_cases(title, differing, earlier))
                button.props("flat dense").set_visibility(bool(differing))
                hint("Click a row above to compare that model with the newest.").set_visibility(len(runs) > 2)
        with ui.element().classes("w-full grid gap-4 items-start" + (" lg:grid-cols-2" if earlier else "")):
            for run, other in [(runs[-1], earlier), (earlier, runs[-1])]:
                if run:
                    self._model(run, other)

    def _compare_with(self, number: int) -> None:
        self.earlier = number
        self.screen.redraw()

    def _row(self, run: Run) -> Row:
        score, settings = run.report.score, run.settings
        before = self.workspace.runs[run.number - 2] if run.number > 1 else None
        edits = ["The starting point"]
        if before:
            edits = [f"Undone: {edit.label}" for edit in before.history if edit not in run.history]
            edits += [edit.label for edit in run.history if edit not in before.history]
        if len(edits) > 3:
            edits[3:] = [f"and {len(edits) - 3} more"]
        features = f"best {settings.keep:,} features" if settings.keep else "all features"
        size = "the default size" if settings.max_tests is None else f"at most {counted(settings.max_tests, 'line')}"
        return {
            "key": run.number,
            "edits": "; ".join(edits) or "No edits",
            "kind": f"{_LEARNERS[settings.learner]}, {features}, {size}",
            "accuracy": f"{score.accuracy:.1%}",
            "change": f"{100 * (score.accuracy - before.report.score.accuracy):+.1f} points" if before else "",
            "balanced": f"{score.balanced_accuracy:.1%}",
            "rules": "" if score.rules_alone is None else f"{score.rules_alone:.1%}",
        }

    def _model(self, run: Run, other: Run | None) -> None:
        report = run.report
        with panel().props("data-testid=model"):
            with ui.row().classes("w-full items-center justify-between"):
                heading(f"Model {run.number}")
                ui.button("Download", icon="download", on_click=lambda: self._download(run)).props("flat dense")
            if (decisive := report.model.decisive_) and report.score_without:
                ui.label(
                    f"Check this first: {decisive.claim('“{}”')} {self.workspace.title}. Without "
                    f"it the model is right for {report.score_without.accuracy:.1%}. If it gives the answer away, "
                    f"start the editor with {decisive.options}"
                ).classes("bg-amber-100 p-2 rounded")
            with ui.grid(columns="auto 1fr auto").classes("w-full max-w-xl gap-x-3 gap-y-1 items-center"):
                for label, (hits, total) in report.score.recall.items():
                    ui.label(self.workspace.classes.get(label, label))
                    ui.linear_progress(hits / total, show_value=False, size="8px")
                    hint(f"{hits:,} of {total:,} found")
            ui.separator()
            lines = printed_lines(report.model)
            new = set(lines).difference(printed_lines(other.report.model)) if other else set()
            ui.html(as_html(lines, new)).classes("w-full text-sm")
            if other:
                hint(f"Marked lines are not in model {other.number}.").classes("text-xs")

    async def _download(self, run: Run) -> None:
        def saved() -> bytes:
            with TemporaryDirectory() as folder:
                run.report.model.save(path := Path(folder) / "model.semkb")
                return path.read_bytes()

        job = await self.screen.work("Saving the model", saved)
        if job.error:
            return self.screen.tell(job.error, "negative")
        with self.screen.root:
            ui.download.content(job.result, f"model-{run.number}.semkb")

"""The dialog in which a rule is put together from features, or written as text, and checked before it is saved."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
from nicegui import ui

from semkb.editor.feature_board import FeatureBoard
from semkb.editor.rule_book import Entry, Verdict
from semkb.editor.screen import Screen
from semkb.editor.widgets import choose, hint, toggle
from semkb.errors import InputError
from semkb.graph.literals import to_seconds
from semkb.rules.conditions import Compare, Condition, Not, at_least

_TESTS: dict[str, dict[str, str]] = {
    "boolean": {"yes": "holds", "no": "does not hold"},
    "category": {"=": "is", "!=": "is not"},
    "date": {">=": "is on or after", "<": "is before"},
}
_NUMBER_TESTS = {">=": "is at least", "<=": "is at most", ">": "is above", "<": "is below", "=": "is exactly"}
_EXAMPLES = """cluster :- intensity >= 7, side = left, not(nausea).
migraine :- 2 of (nausea, photophobia, "pain level" in {moderate, severe}).
(ex:hasAttack min 5 ex:MigraineAttack)(?p) -> ex:diagnosis(?p, ex:Migraine)"""


class _ConditionRow:
    def __init__(self, board: FeatureBoard) -> None:
        self.board = board
        with ui.row(wrap=False).classes("w-full gap-2"):
            options = {name: board.labels[name] for name in board.ranks}
            self.feature = choose("Feature", options, with_input=True, clearable=True, on_change=self._offer)
            self.feature.classes("grow min-w-0")
            self.rest = ui.row(wrap=False).classes("gap-2 shrink-0")

    def _offer(self) -> None:
        self.rest.clear()
        if feature := self.board.features.get(self.feature.value):
            tests = _TESTS.get(feature.kind, _NUMBER_TESTS)
            with self.rest:
                self.test = choose("Test", tests, next(iter(tests))).classes("w-40")
                self.value: Any = None
                if feature.kind == "category":
                    options = sorted(pd.Series(self.board.values[feature]).dropna().unique())
                    self.value = choose("Value", options, with_input=True).classes("w-44")
                elif feature.kind == "date":
                    self.value = ui.input("Value").props("type=date stack-label dense outlined").classes("w-44")
                elif feature.kind != "boolean":
                    self.value = ui.number("Value").props("dense outlined").classes("w-44")

    def condition(self) -> Condition:
        feature = self.board.features[self.feature.value]
        if feature.kind == "boolean":
            return Compare(feature, "=", 1.0) if self.test.value == "yes" else Not(Compare(feature, "=", 1.0))
        if (value := self.value.value) in (None, ""):
            raise InputError(f"Give a value for “{self.board.labels[feature.name]}”.")
        if feature.kind == "date":
            value = to_seconds(pd.to_datetime(pd.Series([value])))[0]
        return Compare(feature, self.test.value, value if feature.kind == "category" else float(value))


def _builder(screen: Screen, board: FeatureBoard, entry: Entry | None) -> Callable[[], str]:
    """Show the fields, and return the function that reads the rule's text from them."""
    workspace, rows = screen.workspace, list[_ConditionRow]()
    amounts = {0: "all of these hold", 1: "any of these holds"} | {k: f"at least {k} of these hold" for k in (2, 3, 4)}
    amount = choose("And also" if entry else "If", amounts, 0).classes("w-64")
    lines = ui.column().classes("w-full gap-2")

    def add() -> None:
        with lines:
            rows.append(_ConditionRow(board))

    add()
    ui.button("Another condition", icon="add", on_click=add).props("flat dense")
    label = choose(f"Then {workspace.title} is", workspace.classes).classes("w-80")
    label.visible = entry is None

    def text() -> str:
        parts = tuple(row.condition() for row in rows if row.feature.value)
        if len(parts) < max(amount.value, 1) or (label.visible and label.value is None):
            raise InputError(f"Choose {max(amount.value, 1)} or more conditions, and what follows from them.")
        book, body = workspace.book, at_least(amount.value or len(parts), parts)
        return book.narrowed(entry, body) if entry else book.drafted(body, label.value, board.target)

    return text


def open_rule_form(screen: Screen, entry: Entry | None, show_verdict: Callable[[Verdict], None]) -> None:
    workspace = screen.workspace
    dialog, card = screen.dialog(f"Change the rule “{entry.title}”" if entry else "Add a rule")
    dialog.props("persistent")

    async def check(and_save: bool) -> None:
        def written() -> Any:
            text = built() if built and mode.value == "pick" else area.value
            return text, *workspace.book.writing(entry, name.value, text)

        job = await screen.work("Checking the rule on the cases", written)
        with outcome.clear():
            if job.error:
                ui.label(job.error).classes("text-red-800 whitespace-pre-wrap").props("role=alert")
                return
            area.value, edit, words, verdict = job.result
            ui.label(words).classes("font-medium whitespace-pre-line")
            show_verdict(verdict)
        if and_save and await screen.save(lambda: edit):
            dialog.close()

    with card:
        name = ui.input("Name", value=entry.clause.name if entry else "").props("dense outlined").classes("w-96")
        name.visible = not (entry and entry.clause.origin == "axiom")
        board = workspace.board if not entry or workspace.book.subject_of(entry) else None
        if entry:
            hint(entry.words).classes("whitespace-pre-line")
        modes = {"pick": "Add conditions" if entry else "Pick conditions", "text": "Write text"}
        mode = toggle(modes, "pick" if board else "text")
        mode.set_visibility(bool(board))
        with ui.column().classes("w-full gap-2").bind_visibility_from(mode, "value", value="pick"):
            built = _builder(screen, board, entry) if board else None
        with ui.column().classes("w-full gap-1").bind_visibility_from(mode, "value", value="text"):
            area = ui.textarea("Rule", value=entry.text if entry else "").classes("w-full font-mono")
            area.props("outlined autogrow spellcheck=false")
            hint("Change a number or a name, and press Check. Rules look like these:")
            hint(_EXAMPLES).classes("font-mono text-xs whitespace-pre-wrap")
        outcome = ui.column().classes("w-full gap-1")
        with ui.row():
            ui.button("Check", on_click=partial(check, False)).props("outline")
            ui.button("Save", on_click=partial(check, True))
            ui.button("Cancel", on_click=dialog.close).props("flat")

"""The rules, with the cases that each covers and gets wrong."""

from functools import partial

from nicegui import ui

from semkb.editor.rule_book import Entry, Verdict
from semkb.editor.rule_form import open_rule_form
from semkb.editor.screen import Screen
from semkb.editor.widgets import Pager, Row, details, heading, hint, split
from semkb.editor.wording import shorten
from semkb.errors import counted

_CASES_SHOWN = 8
_COUNTS = {"covers": "Applies to", "right": "Right", "wrong": "Wrong"}


class RulesTab:
    def __init__(self, screen: Screen) -> None:
        self.screen, self.workspace, self.pager = screen, screen.workspace, Pager(10)
        self.selected = ""

    def show(self) -> None:
        book = self.workspace.book
        hint(
            "Rules say what experts know. The model follows a rule as far as the cases bear it out. Click one to see "
            "where it goes wrong, and to change it."
        )
        with ui.row().classes("w-full items-center"):
            self.pager.box("Find a rule", self.body.refresh)
            ui.space()
            ui.button("Add a rule", icon="add", on_click=lambda: self._form(None)).props("outline")
        names = {entry.clause.name for entry in book.entries}
        problems = book.audit.problems if book.audit else ()
        lost = [f"Cannot be used: {each}" for each in problems if each.rule not in names]
        for text in filter(None, [book.error, *lost[:5], f"And {len(lost) - 5:,} more." if len(lost) > 5 else ""]):
            ui.label(text).classes("text-red-800")
        self.body()

    @ui.refreshable_method
    def body(self) -> None:
        book = self.workspace.book
        if not book.entries:
            hint("The store has no rules yet.")
            return
        entries = sorted(
            book.entries, key=lambda e: (not e.number, not book.gives_label(e), e.clause.origin == "axiom")
        )
        by_name = {entry.clause.name: entry for entry in entries}
        self.selected = self.selected if self.selected in by_name else entries[0].clause.name
        rows = [{"key": name, "title": entry.title, "words": entry.words} for name, entry in by_name.items()]
        rows = self.pager.cut(rows, ["key", "title", "words"])
        columns = {"title": "Rule", "words": "Says", **_COUNTS, "state": ""}
        with split():
            with ui.column().classes("min-w-0 gap-2"):
                rows = [row | self._cells(by_name[row["key"]]) for row in rows]
                self.pager.show(columns, rows, self.body.refresh, self._select, list(_COUNTS))
            with details():
                self._details(by_name[self.selected])

    def _cells(self, entry: Entry) -> Row:
        audit, clause = self.workspace.book.audit, entry.clause
        verdict = Verdict.of(clause.name, audit)
        is_broken = bool(audit and any(each.rule == clause.name for each in audit.problems))
        states = {"off": not clause.enabled, "unusable": is_broken, "edited": entry.replaces, "yours": entry.number}
        return {
            "words": shorten(entry.words, 150),
            **{name: getattr(verdict, name) for name in _COUNTS},
            "state": next((state for state, holds in states.items() if holds), ""),
            "shade": clause.name == self.selected,
            "tone": "text-slate-500" if not clause.enabled else "text-red-800" if is_broken else "",
        }

    def _select(self, name: str) -> None:
        self.selected = name
        self.body.refresh()

    def _form(self, entry: Entry | None) -> None:
        open_rule_form(self.screen, entry, self._verdict)

    def _details(self, entry: Entry) -> None:
        book = self.workspace.book
        heading(entry.title)
        ui.label(entry.words).classes("whitespace-pre-line")
        with ui.row().classes("gap-2"):
            ui.button("Change", icon="edit", on_click=lambda: self._form(entry)).props("outline")
            switch = partial(self.screen.save, partial(book.switching, entry))
            ui.button("Switch off" if entry.clause.enabled else "Switch on", on_click=switch).props("outline")
            if entry.number:
                delete = partial(self.screen.save, partial(book.deleting, entry))
                ui.button("Restore the original" if entry.replaces else "Delete", on_click=delete).props("flat")
        ui.separator()
        if entry.clause.enabled:
            self._verdict(Verdict.of(entry.clause.name, book.audit))
        else:
            hint("This rule is switched off.")

    def _verdict(self, verdict: Verdict) -> None:
        workspace, total = self.workspace, counted(len(self.workspace.task.y), "case")
        if verdict.covers is None:
            hint("It says nothing about the cases directly. Other rules may build on it.")
        elif verdict.right is None:
            ui.label(f"It applies to {verdict.covers:,} of {total}, and does not name a value of {workspace.title}.")
        else:
            ui.label(
                f"It applies to {verdict.covers:,} of {total}: {verdict.right:,} right and {verdict.wrong:,} wrong."
            )
        for remark in verdict.remarks:
            hint(remark)
        if wrong := [workspace.positions[row] for row in verdict.contradicting if row and row in workspace.positions]:
            ui.label("Where it is wrong, and what is on record:").classes("font-medium")
            ui.button(
                f"List all {len(wrong):,}", on_click=lambda: self.screen.list_cases("Where the rule is wrong", wrong)
            ).props("flat dense").set_visibility(len(wrong) > _CASES_SHOWN)
            with ui.row().classes("gap-1"):
                for at in wrong[:_CASES_SHOWN]:
                    case = workspace.cases[at]
                    explain = partial(self.screen.explain, at)
                    ui.chip(f"{case.name}: {case.label}", color="red-1", on_click=explain).props("dense").classes("m-0")

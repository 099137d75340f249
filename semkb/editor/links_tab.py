"""The names of a table that could mean several entities, or none."""

from functools import partial

from nicegui import ui

from semkb.editor.edits import standing
from semkb.editor.link_desk import Line, LinkDesk
from semkb.editor.screen import Screen
from semkb.editor.widgets import Pager, Row, heading, hint, panel


class LinksTab:
    def __init__(self, screen: Screen) -> None:
        self.screen, self.workspace, self.pager = screen, screen.workspace, Pager(15)

    def show(self) -> None:
        if desk := self.workspace.desk:
            hint(
                "Each name in the table is linked to an entity of the store, whose facts then describe that row. "
                "The doubtful ones come first. Click a name to say what it means."
            )
            self.pager.box("Find a name", self.body.refresh)
            self.body(desk)

    @ui.refreshable_method
    def body(self, desk: LinkDesk) -> None:
        settled = standing(self.workspace.history, "link")

        def row(at: int, line: Line) -> Row:
            return {
                "key": at,
                "name": line.name,
                "cells": _cells(line),
                "iri": settled.get(line.key, line.iri) or "nothing",
                "status": "settled by you" if line.key in settled else line.status,
                "tone": "text-amber-900 font-medium" if line.is_open(settled) else "",
            }

        rows = self.pager.cut([row(*pair) for pair in enumerate(desk.lines)], ["name", "cells", "status"])
        columns = {"name": "Name", "cells": "In the same row", "status": "Status", "iri": "Linked to"}
        self.pager.show(columns, rows, self.body.refresh, lambda at: self._settle(desk, desk.lines[at]))

    async def _settle(self, desk: LinkDesk, line: Line) -> None:
        dialog, card = self.screen.dialog(f"What does “{line.name}” mean?")
        scores, current = dict(line.candidates), standing(self.workspace.history, "link").get(line.key, line.iri)

        async def save(iri: str, label: str = "") -> None:
            if await self.screen.save(lambda: desk.settling(line, iri, label)):
                dialog.close()

        async def offer(searched: str = "") -> None:
            iris = list(dict.fromkeys(filter(None, [current, *scores])))
            job = await self.screen.work("Looking", lambda: desk.described(desk.search(searched) if searched else iris))
            with candidates.clear():
                if job.error or not job.result:
                    hint(job.error or "Nothing in the store has this name. Search for another spelling.")
                for iri, (label, facts) in (job.result or {}).items():
                    with panel().props("data-testid=candidate"), ui.row(wrap=False).classes("w-full items-center"):
                        with ui.column().classes("gap-0 grow min-w-0"):
                            heading(f"{label} (linked now)" if iri == current else label)
                            ui.label(facts)
                            hint(iri + (f", score {scores[iri]:.2f}" if iri in scores else "")).classes("text-xs")
                        ui.button("This one", on_click=partial(save, iri, label)).classes("shrink-0")

        with card:
            hint(_cells(line))
            candidates = ui.column().classes("w-full gap-2")
            with ui.row().classes("w-full items-center"):
                other = ui.input("Another name, or an IRI").props("dense outlined").classes("grow")
                other.on("keydown.enter", lambda: offer(other.value))
                ui.button("Search", on_click=lambda: offer(other.value)).props("outline")
                ui.button("None of these", on_click=lambda: save("")).props("flat")
        await offer()


def _cells(line: Line) -> str:
    return ", ".join(f"{column}: {text}" for column, text in line.cells.items())

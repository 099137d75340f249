"""The features as a graph and a ranking, and the relations that the expert sets between them."""

from functools import partial

from nicegui import ui

from semkb.editor.feature_board import VERBS, FeatureBoard, Tie
from semkb.editor.feature_chart import COLOURS, chart_options
from semkb.editor.screen import Screen
from semkb.editor.widgets import Pager, Row, choose, details, heading, hint, panel, split, toggle
from semkb.selection.relations import DEPENDS, INDEPENDENT

_ORIGINS = {
    "you": "yours",
    "expert": "stated in the store",
    "rules": "from the rules",
    "ontology": "from the ontology",
    "path": "part of the feature",
}
_TIES_SHOWN = 8


class FeaturesTab:
    def __init__(self, screen: Screen) -> None:
        self.screen, self.workspace, self.pager = screen, screen.workspace, Pager(10)
        self.selected = ""

    def show(self) -> None:
        if not (board := self.workspace.board):
            hint("The features appear once a model has found some.")
            return
        hint(
            f"A feature is one thing that is known about each case. These {len(board.features):,} are ranked by how "
            f"much they bear on {board.target_label}. Click one, and say what you know about it."
        )
        with ui.row().classes("w-full items-center"):
            self.pager.box("Find a feature", self.body.refresh)
            ui.label("Rank by")
            toggle(
                {True: "knowledge and data", False: "knowledge alone"},
                self.workspace.settings.blend,
                lambda event: self.screen.change(lambda: self.workspace.configure(blend=event.value)),
            )
            ui.space()
            ui.button("Add a relation", icon="add", on_click=lambda: self._relate(board)).props("outline")
        if board.blends != self.workspace.settings.blend:
            ui.label("No relation leads to a feature yet, so the data still ranks them.").classes("text-amber-900")
        self.body(board)

    @ui.refreshable_method
    def body(self, board: FeatureBoard) -> None:
        rows = self.pager.cut(self._rows(board), ["feature"])
        if self.selected not in board.labels:
            self.selected = next(iter(board.ranks))
        for row in rows:
            row["shade"] = row["key"] == self.selected
        with split():
            with ui.column().classes("min-w-0 gap-2"):
                with panel().classes("!p-2 !gap-0"):
                    options, names = chart_options(board, [row["key"] for row in rows], self.selected)
                    chart = ui.echart(options, renderer="svg").classes("w-full h-72")
                    chart.on(
                        "componentClick",
                        lambda event: self._select(names[event.args]),
                        js_handler="point => point.dataType == 'node' && emit(point.dataIndex)",
                    )
                    self._legend()
                columns = {"rank": "Rank", "move": "Change", "feature": "Feature", "why": "Related through"}
                if board.blends:
                    columns["evidence"] = "Evidence in the data"
                columns["use"] = "In the model"
                self.pager.show(columns, rows, self.body.refresh, self._select, ["rank", "evidence"])
            with details():
                self._details(board, self.selected)

    def _rows(self, board: FeatureBoard) -> list[Row]:
        keep, rows = self.workspace.settings.keep, []
        for (name, rank), evidence in zip(board.ranks.items(), board.ranking["evidence"], strict=True):
            move, route = board.moves.get(name, 0), board.routes.get(name)
            why = "no relation" if not route else board.labels[route[-2]] if len(route) > 2 else "directly"
            rows.append(
                {
                    "key": name,
                    "rank": rank,
                    "move": f"{'▲' if move > 0 else '▼'}\N{NO-BREAK SPACE}{abs(move):,}" if move else "",
                    "feature": board.labels[name],
                    "why": "marked as irrelevant" if name in board.irrelevant else why,
                    "evidence": f"{evidence:,.0f}",
                    "use": "yes" if name in board.used else "",
                    "tone": "text-slate-500" if keep and rank > keep else "",
                }
            )
        return rows

    def _legend(self) -> None:
        marks = {
            "◆ concept or rule": "concept",
            "● feature": "feature",
            "● unrelated": "idle",
            "━ your relation": "you",
        }
        with ui.row().classes("text-xs px-2"):
            for text, role in marks.items():
                ui.label(text).style(f"color: {COLOURS[role]}")
            hint("→ depends on")
            hint("┄ says the same, or has nothing to do with")

    def _select(self, name: str) -> None:
        self.selected = name
        self.body.refresh()

    def _details(self, board: FeatureBoard, name: str) -> None:
        heading(board.labels[name])
        if name in board.features:
            move = board.moves.get(name, 0)
            was = f" (was {board.ranks[name] + move:,})" if move else ""
            ui.label(f"Rank {board.ranks[name]:,} of {len(board.ranks):,}{was}").classes("font-medium text-sky-800")
            if name in board.irrelevant and board.blends:
                advice = "Strong evidence in the data outweighs “irrelevant”. To overrule it, rank by knowledge alone."
                ui.label(advice).classes("text-amber-900")
            for line in board.descriptions[name]:
                hint(line)
            with ui.grid(columns="auto 1fr").classes("w-full gap-x-3 gap-y-1 items-center"):
                for label, typical, share in list(board.by_class(name))[:_TIES_SHOWN]:
                    ui.label(label).classes("max-w-40")
                    with ui.column().classes("gap-0"):
                        hint(typical).classes("text-xs")
                        if share is not None:
                            ui.linear_progress(share, show_value=False, size="5px")
        if name != board.target:
            ui.separator()
            ui.label(f"For {board.target_label}, this is:")
            with ui.row().classes("gap-2"):
                for text, icon, kind in (("Relevant", "arrow_upward", DEPENDS), ("Irrelevant", "block", INDEPENDENT)):
                    make = partial(board.relating, board.target, kind, name)
                    ui.button(text, icon=icon, on_click=partial(self.screen.save, make)).props("outline")
        ties = [tie for tie in board.ties if name in (tie.one, tie.other)]
        ties.sort(key=lambda tie: (tie.origin != "you", -tie.weight))
        if ties:
            ui.separator()
            ui.label(f"Relations ({len(ties):,})").classes("font-medium")
        for tie in ties[:_TIES_SHOWN]:
            self._tie(board, tie, name)
        if len(ties) > _TIES_SHOWN:
            ui.button("Show all", on_click=lambda: self._all_ties(board, ties, name)).props("flat dense")

    def _tie(self, board: FeatureBoard, tie: Tie, name: str) -> None:
        one, other = ("this" if each == name else f"“{board.labels[each]}”" for each in (tie.one, tie.other))
        with ui.row(wrap=False).classes("w-full items-center justify-between gap-1"):
            with ui.column().classes("gap-0 min-w-0"):
                ui.label(f"{one} {VERBS[tie.kind]} {other}").classes("" if tie.weight else "line-through")
                hint(_ORIGINS[tie.origin] if tie.weight else "removed by you").classes("text-xs")
            remove = partial(self.screen.save, partial(board.removing, tie))
            ui.button("Remove" if tie.weight else "Restore", on_click=remove).props("flat dense").classes("shrink-0")

    def _all_ties(self, board: FeatureBoard, ties: list[Tie], name: str) -> None:
        dialog, card = self.screen.dialog(f"Relations of {board.labels[name]}")
        pager = Pager(15)
        rows = [
            {"key": at, "text": board.sentence(t.one, t.kind, t.other), "from": _ORIGINS[t.origin]}
            for at, t in enumerate(ties)
        ]

        def opened(at: int) -> None:
            dialog.close()
            self._select(ties[at].other if ties[at].one == name else ties[at].one)

        @ui.refreshable
        def listing() -> None:
            pager.show({"text": "Relation", "from": "Source"}, pager.cut(rows, ["text"]), listing.refresh, opened)

        with card:
            pager.box("Find a relation", listing.refresh)
            listing()

    def _relate(self, board: FeatureBoard) -> None:
        dialog, card = self.screen.dialog("Add a relation")
        options = {name: board.labels[name] for name in dict.fromkeys([board.target, *board.ranks, *board.labels])}

        async def save() -> None:
            if await self.screen.save(lambda: board.relating(one.value, kind.value, other.value, weight.value)):
                dialog.close()

        with card:
            hint(
                "Rank flows from a thing to what it depends on. Of two features that say the same, the weaker "
                "loses rank. Type to search."
            )
            one = choose("This", options, self.selected or None, with_input=True).classes("w-full")
            kind = choose("Relation", VERBS, DEPENDS).classes("w-64")
            other = choose("That", options, with_input=True).classes("w-full")
            weight = choose("How surely", {1.0: "certainly", 0.6: "probably", 0.3: "perhaps"}, 1.0).classes("w-64")
            ui.button("Save", on_click=save)

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from semkb.cli import console
from semkb.cli.learning import Learning, with_shared_options
from semkb.cli.sources import limits_queries, opened
from semkb.errors import InputError


@limits_queries
@with_shared_options
def serve(
    learning: Learning,
    port: Annotated[int, typer.Option("--port", min=0, max=65535, help="The port. Default: any free one.")] = 0,
) -> None:
    """Open the editor: a local page to relate features, edit rules, settle links, retrain and explain.

    It takes one store folder, which keeps the edits, and train's options. Without --target the page offers
    the likely ones.

    \b
    semkb serve clinic.kb
    semkb serve clinic.kb --target ex:diagnosis --select 30
    semkb serve world.kb --table cities.csv --link city --target label
    """
    if find_spec("nicegui") is None:
        raise InputError("The editor needs NiceGUI. Install it with: pip install 'semkb[editor]'")
    if len(learning.sources or ()) != 1 or not Path((learning.sources or [""])[0]).is_dir():
        raise InputError("Name one store folder, which keeps the edits. `semkb load STORE FILES` makes one.")
    if learning.rule_files:
        raise InputError("The editor works on the store's rules. Drop --rules, and run `semkb load STORE RULES` first.")

    from semkb.cli.selection import Selection
    from semkb.editor.server import run_editor
    from semkb.editor.targets import Choice, likely_targets
    from semkb.editor.workspace import Task, Workspace

    with opened(learning.sources) as kb:
        assert kb is not None

        def task(choice: Choice) -> Task:
            chosen = replace(learning, **choice.options)
            return Task(*chosen.examples(kb), lambda: chosen.model(kb), chosen.folds, chosen.groups, chosen.dataset)

        if learning.target or learning.dataset or learning.positive:
            choices = [Choice("", "", {})]
        else:
            rows, _ = Selection(learning.table, None, learning.entities, learning.reading).rows(kb)
            choices = likely_targets(kb, rows, learning.language)
        workspace = Workspace(kb, choices, task)
        if len(choices) == 1:
            workspace.choose(choices[0])
        run_editor(workspace, port, lambda url: console.say(f"The editor is at {url}\nCtrl-C ends it."))

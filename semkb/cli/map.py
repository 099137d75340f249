from pathlib import Path
from typing import Annotated

import typer

from semkb.cli import console, options


def map_table(
    sources: Annotated[list[Path], typer.Argument(help="Ontologies, rule files and stores.", show_default=False)],
    table: Annotated[Path, typer.Option("--table", help="The table to map.", show_default=False)],
    target: Annotated[str | None, typer.Option("--target", help="Its column of labels.")] = None,
    reading: options.Reading = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write the draft to a new file.")] = None,
) -> None:
    """Draft what a table's columns, values and labels mean in an ontology or in rules.

    Correct the draft, and pass it to `load`, `rules` and `train` with --mapping.

    
    semkb map headache.ttl ichd.ttl --table migbase.csv --target CLASS -o migbase.toml
    """
    from semkb.cli.table_options import read_table_with
    from semkb.errors import InputError, some_of
    from semkb.rules.mapping_draft import draft_mapping
    from semkb.rules.reading import read_rules
    from semkb.store.atomic import replacing
    from semkb.tables.column_names import required_column

    if output and output.is_file():
        raise InputError(f"{output} exists, and may hold your corrections. Remove it, or choose another name.")
    cells, rules = read_table_with(table, reading), read_rules(sources)
    draft = draft_mapping(cells, rules, required_column(cells, target, "labels") if target else None)
    if names := list(dict.fromkeys(problem.rule for problem in rules.problems)):
        console.note(f"These cannot be used, whatever the mapping: {some_of(names)}. `semkb rules` says why.")
    if not output:
        console.say(draft.rstrip())
        return
    with replacing(output) as file:
        file.write(draft.encode())
    console.note(f"Wrote {output}. Check its guesses, and fill in what it marks TO DO.")

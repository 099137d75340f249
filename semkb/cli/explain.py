from typing import Annotated

import typer

from semkb.cli import console, options
from semkb.cli.sources import opened, reads_endpoints


@reads_endpoints
def explain(
    model_file: options.ModelFile,
    sources: options.Sources = None,
    entities: options.Entities = None,
    table: options.Table = None,
    entity: options.Entity = None,
    dataset: options.Dataset = None,
    row: Annotated[
        list[int] | None, typer.Option("--row", min=1, help="Only this row, counted from 1. Repeatable.")
    ] = None,
    reading: options.Reading = None,
    as_json: options.Json = False,
) -> None:
    """Say why a saved model gives an entity its label: the conditions, the experts' rules and the facts.

    \b
    semkb explain model.semkb clinic.kb --entities ex:patient12
    semkb explain model.semkb --table new.csv --row 3 --json
    """
    from semkb.cli.selection import Selection
    from semkb.errors import InputError, counted
    from semkb.estimators.classifier import SemanticClassifier, load_model
    from semkb.tables.reading import row_numbers

    model = load_model(model_file)
    selection = Selection(table, dataset, entities, reading, like=model)
    with opened(sources) as kb:
        try:
            X, _ = selection.rows(kb)
        except InputError as error:
            if not (entities and kb is not None and (linking := getattr(model, "linking_", None))):
                raise
            raise InputError(
                f"{error} --entities does not link names. Give them with --table, in a column {linking.column!r}."
            ) from None
        if X is None:
            raise InputError("Say what to explain: --entities (IRIs, a class or a query), --table or --dataset.")
        positions = {number: at for at, number in enumerate(row_numbers(X).tolist())}
        if absent := [number for number in row or () if number not in positions]:
            empty = " That row of the file is empty." if absent[0] < max(positions, default=0) else ""
            raise InputError(f"There is no --row {absent[0]} among {counted(len(X), 'row')}.{empty}")
        if isinstance(model, SemanticClassifier):
            selection.attach(model, kb, entity)
        found = [model.explain(X[at : at + 1]) for at in map(positions.__getitem__, row or positions)]
    if as_json:
        console.write_json([explanation.as_dict() for explanation in found])
    else:
        console.say("\n\n".join(map(str, found)))

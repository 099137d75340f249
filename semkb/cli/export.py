from pathlib import Path
from typing import Annotated

import typer

from semkb.cli import console, options
from semkb.cli.sources import opened, reads_endpoints


@reads_endpoints
def export(
    model_file: options.ModelFile,
    sources: options.Sources = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .rq, .rules, .swrl, .owl or .ttl file. Default: SPARQL on stdout."),
    ] = None,
    entities: options.Entities = None,
    dataset: options.Dataset = None,
    definitions: Annotated[
        bool, typer.Option("--definitions", help="Write OWL class definitions in place of SWRL rules.")
    ] = False,
    store: Annotated[
        str | None,
        typer.Option(
            "--store",
            metavar="NAME",
            help="Keep the model in the store folder, and its predictions for --entities or --dataset.",
        ),
    ] = None,
) -> None:
    """Write a saved model as a SPARQL query, as rules or as OWL, or keep it in the store.

    A model that reads a table's columns needs the store that holds the table.

    \b
    semkb export model.semkb -o diagnose.rq
    semkb export model.semkb -o learned.rules
    semkb export model.semkb clinic.kb --store diagnosis --entities ex:Patient
    """
    from semkb.cli.selection import Selection
    from semkb.errors import InputError, counted
    from semkb.estimators.classifier import load_model
    from semkb.graph.terms import matching_terms
    from semkb.store.atomic import check_output
    from semkb.store.files import names_file

    check_output(output, model_file, *(sources or ()), *(entities or ()))
    if store is not None and (output or definitions):
        raise InputError("--store writes to the store, and no file. Run the command once for each.")
    if definitions and not output:
        raise InputError("--definitions needs a file to write, as in `-o classes.owl`.")
    selection, model = Selection(None, dataset, entities, None), load_model(model_file)
    with opened(sources) as kb:
        if store is not None:
            if kb is None or kb.path is None:
                raise InputError("--store needs one store folder after the model. `semkb load` makes one.")
            X, _ = selection.rows(kb)
            with kb.local.transaction():
                kb.add_model(model, store)
                if X is not None:
                    kb.add_predictions(store, X)
            console.note(f"Stored the model {store!r}{'' if X is None else ' and ' + counted(len(X), 'prediction')}.")
            return
        # A class or a query stays open to entities that are added later.
        only = entities[0] if entities and len(entities) == 1 and not names_file(entities[0]) else None
        if only and (kb is None or "?entity" in only or matching_terms(kb, only, ("class",))):
            wanted = only
        else:
            rows = selection.rows(kb)[0]
            wanted = getattr(rows, "index", rows)
        if output:
            model.export(output, wanted, kb=kb, definitions=definitions)
        else:
            console.say(model.to_sparql(wanted, kb=kb).rstrip())

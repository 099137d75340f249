"""The `train` command."""

from pathlib import Path
from typing import Annotated

import typer

from semkb.cli import console, options
from semkb.cli.learning import Learning, learns
from semkb.cli.remote_options import reads_endpoints


@reads_endpoints
@learns
def train(
    learning: Learning,
    test: Annotated[Path | None, typer.Option("--test", help="A table to score on. Default: cross-validation.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Save the model to this file.")] = None,
    page: options.Report = None,
    as_json: options.Json = False,
) -> None:
    """Learn a readable classifier, and score it on examples that it has not seen.

    \b
    semkb train clinic.kb --target ex:diagnosis -o model.semkb
    semkb train people.owl --entities :Person --target :Employee --query degree
    semkb train aifb.nt.gz --table train.tsv --target label_affiliation --test test.tsv
    semkb train world.ttl --table cities.csv --link city --target label
    semkb train graph.owl --positive pos.txt --negative neg.txt
    semkb train --table splice.csv --target class --rules splice.rules --head donor=EI --head acceptor=IE
    """
    from semkb.cli.sources import opened
    from semkb.workflow.training_report import train_and_score

    learning.check_outputs(output, page, also=test)
    with opened(learning.sources) as kb:
        examples, held_out = learning.examples(kb), learning.examples(kb, test) if test else None
        model = learning.model(kb)
        report = train_and_score(model, examples, held_out, learning.folds, learning.groups)
        if as_json:
            console.write_json(report.as_dict())
        else:
            console.say(report)
        if output:
            model.save(output)
            console.note(f"Saved the model to {output}.")
        if page:
            from semkb.report.page import write_page

            write_page(page, report, *examples, None, learning.folds, learning.groups)
            console.note(f"Wrote the report to {page}.")

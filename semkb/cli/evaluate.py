from pathlib import Path
from typing import Annotated

import typer

from semkb.cli import console, options
from semkb.cli.learning import Learning, with_shared_options
from semkb.cli.sources import opened, reads_endpoints


@reads_endpoints
@with_shared_options
def evaluate(
    learning: Learning,
    steps: Annotated[
        list[str] | None,
        typer.Option("--step", help="mining, rules, selection or balancing. Default: all. Repeatable."),
    ] = None,
    compare: Annotated[bool, typer.Option("--compare", help="Also try SMOTE, chi-squared and other methods.")] = False,
    score: Annotated[
        str, typer.Option("--score", help="accuracy, balanced_accuracy, precision, recall, f1, auc or kappa.")
    ] = "accuracy",
    repeats: Annotated[int, typer.Option("--repeats", min=1, help="How many times to draw the folds.")] = 1,
    sizes: Annotated[
        list[int] | None, typer.Option("--size", help="A number of training rows for a learning curve. Repeatable.")
    ] = None,
    jobs: Annotated[int, typer.Option("--jobs", min=1, help="How many processes to use.")] = 1,
    scheduler: options.Scheduler = None,
    plot: Annotated[Path | None, typer.Option("--plot", help="Draw the results in a .png, .svg or .pdf file.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write every fold's figures as a table.")
    ] = None,
    page: options.Report = None,
    as_json: options.Json = False,
) -> None:
    """Measure what mining, rules, selection and balancing each add, on the same folds.

    \b
    semkb evaluate clinic.kb --target ex:diagnosis --plot steps.png
    semkb evaluate --table pima.csv --target class --rules pima.rules --step rules --size 20 --size 100
    """
    from semkb.cli.table_formats import choose_format
    from semkb.cluster.workers import connected
    from semkb.errors import InputError
    from semkb.evaluation.cross_validation import SCORES
    from semkb.evaluation.run import evaluate as run
    from semkb.store.atomic import replacing

    if score not in SCORES:
        raise InputError(f"--score {score} is none of {', '.join(SCORES)}.")
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{plot}: a plot is a .png, .svg or .pdf file.")
    choose_format(output)
    learning.check_outputs(output, plot, page)
    with opened(learning.sources) as kb, connected(scheduler) as client:
        examples = learning.examples(kb)
        results = run(
            learning.model(kb),
            *examples,
            steps=steps,
            compare=compare,
            folds=learning.folds,
            repeats=repeats,
            groups=learning.groups,
            sizes=sizes or (),
            n_jobs=jobs,
            scheduler=client,
            random_state=learning.seed,
        )
        if page:
            from semkb.evaluation.report.page import write_report

            write_report(
                page, learning.model(kb), *examples, results=results, folds=learning.folds, groups=learning.groups
            )
            console.note(f"Wrote the report to {page}.")
    if as_json:
        tables = {"summary": results.summary(score).reset_index(), "effects": results.effects(score).reset_index()}
        tables |= {"by_class": results.by_class, "folds": results.folds, "curve": results.curve}
        rest = {"baseline": results.baseline, "failures": results.failures, "grouping": results.grouping}
        console.write_json({name: table.to_dict("records") for name, table in tables.items()} | rest)
    else:
        console.say(results.text(score))
    if output:
        console.write_table(results.folds, output)
    if plot:
        with replacing(plot) as file:
            results.plot(score).savefig(file, format=plot.suffix[1:].lower(), dpi=150)

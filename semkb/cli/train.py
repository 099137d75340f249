from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from semkb.cli import console, options
from semkb.cli.learning import Learning, with_shared_options
from semkb.cli.sources import opened, reads_endpoints
from semkb.errors import InputError

if TYPE_CHECKING:
    from semkb.estimators.classifier import SemanticClassifier


@reads_endpoints
@with_shared_options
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
    semkb train --table new.csv --rules my.rules -o model.semkb
    """
    from semkb.evaluation.training_report import train_and_score

    if learning.relations and not learning.select:
        raise InputError("--relations ranks features for --select. Say how many to keep, as in `--select 20`.")
    learning.check_outputs(output, page, also=test)
    with opened(learning.sources) as kb:
        examples = learning.examples(kb, needs_labels=not (learning.rule_files or learning.heads))
        table = examples[0] if examples[0].ndim == 2 else None
        held_out, model = learning.examples(kb, test, like=table) if test else None, learning.model(kb)
        if examples[1] is None:
            unusable = {"--report": page, "--select": learning.select, "--oversample": learning.oversample}
            if option := next(filter(unusable.get, unusable), None):
                raise InputError(f"{option} needs labels. Name them with --target.")
            _show_rules_alone(model.fit(examples[0]), as_json)
        else:
            report = train_and_score(model, examples, held_out, learning.folds, learning.groups)
            if as_json:
                console.write_json(report.as_dict())
            else:
                console.say(report)
        if output:
            model.save(output)
            console.note(f"Saved the model to {output}.")
        if page:
            from semkb.evaluation.report.page import write_page

            write_page(page, report, *examples, None, learning.folds, learning.groups)
            console.note(f"Wrote the report to {page}.")


def _show_rules_alone(model: SemanticClassifier, as_json: bool) -> None:
    console.note("There are no labels, so the model is the rules alone and has no score. --target names labels.")
    if as_json:
        rules = {name: getattr(model.theory_, name) for name in ("found", "used", "unused")}
        classes = dict(zip(model.classes_, model.class_names_, strict=True))
        console.write_json({"classes": classes, "rules": rules, "model": str(model), "score": None})
    else:
        console.say(f"{model.theory_}\n\n{model}")

"""The `train` command."""

from pathlib import Path
from typing import Annotated

import typer

from semkb.cli import console, options
from semkb.cli.link import link_parameters
from semkb.cli.remote_options import reads_endpoints


@reads_endpoints
def train(
    sources: options.Sources = None,
    target: options.Target = None,
    entities: options.Entities = None,
    table: options.Table = None,
    entity: options.Entity = None,
    link: options.Link = None,
    link_type: options.LinkType = None,
    links: options.Links = None,
    pattern: options.Pattern = None,
    keys: options.Keys = None,
    concept: options.Concept = None,
    dataset: options.Dataset = None,
    positive: options.Positive = None,
    negative: options.Negative = None,
    test: Annotated[Path | None, typer.Option("--test", help="A table to score on. Default: cross-validation.")] = None,
    folds: Annotated[int, typer.Option("--folds", min=2, help="The folds of the cross-validation.")] = 5,
    learner: Annotated[
        str, typer.Option("--learner", help="auto, tree, rules, scorecard, kbann, ksvm or easvm.")
    ] = "auto",
    max_tests: Annotated[int, typer.Option("--max-tests", min=0, help="The most tests in the model.")] = 40,
    balanced: Annotated[bool, typer.Option("--balanced", help="Weigh all classes equally.")] = False,
    rule_files: Annotated[
        list[Path] | None, typer.Option("--rules", help="A file of rules, or an ontology. Default: the sources' rules.")
    ] = None,
    no_rules: Annotated[bool, typer.Option("--no-rules", help="Use no rules.")] = False,
    heads: options.Heads = None,
    mapping: options.MappingFile = None,
    inferred_labels: options.InferredLabels = False,
    select: Annotated[
        int | None, typer.Option("--select", min=1, help="Keep so many features, ranked by relations and evidence.")
    ] = None,
    relations: Annotated[
        list[Path] | None, typer.Option("--relations", help="A table or ontology of relations between features.")
    ] = None,
    oversample: Annotated[
        bool, typer.Option("--oversample", help="Add virtual rows of the rarer classes that obey the rules.")
    ] = False,
    queries: options.Queries = None,
    depth: options.Depth = 3,
    exclude: options.Exclude = None,
    keep: options.Keep = None,
    language: options.Language = "en",
    seed: options.Seed = 0,
    reading: options.Reading = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Save the model to this file.")] = None,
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
    from semkb.cli.rule_sources import chosen_rules
    from semkb.cli.selection import Selection
    from semkb.cli.sources import opened
    from semkb.errors import InputError
    from semkb.store.atomic import check_output
    from semkb.workflow.classifier import SemanticClassifier
    from semkb.workflow.training_report import train_and_score

    linking = link_parameters(link, link_type, links, pattern, keys)
    selection = Selection(
        table, dataset, entities, reading, positive, negative, inferred_labels=inferred_labels, linking=linking
    )
    check_output(
        output,
        *(sources or ()),
        *(queries or ()),
        *(entities or ()),
        *(rule_files or ()),
        *(relations or ()),
        mapping,
        table,
        links,
        test,
        positive,
        negative,
    )
    with opened(sources) as kb:
        X, y = selection.examples(kb, target or [], entity)
        if y is None:
            raise InputError("Say where the labels are: --target with a column, a property or a class.")
        if test and not target:
            raise InputError("--test needs --target, to name its column or property of labels.")
        held_out = (
            Selection(test, None, None, reading, linking=linking).examples(kb, target or [], entity) if test else None
        )
        model = SemanticClassifier(
            kb,
            learner,
            target=target,
            entity=entity,
            rules=chosen_rules(kb, rule_files, heads, no_rules),
            mapping=mapping,
            select=select,
            relations=relations,
            sampler=oversample,
            queries=queries,
            exclude=exclude,
            keep=keep,
            max_depth=depth,
            max_tests=max_tests,
            class_weight="balanced" if balanced else None,
            language=language,
            random_state=seed,
            concept=concept,
            **linking,
        )
        report = train_and_score(model, (X, y), held_out, folds)
    if as_json:
        console.write_json(report.as_dict())
    else:
        console.say(report)
    if output:
        model.save(output)
        console.note(f"Saved the model to {output}.")

from typing import Annotated, Any

import typer

from semkb.cli import console, options
from semkb.cli.sources import opened, reads_endpoints


@reads_endpoints
def predict(
    model_file: options.ModelFile,
    sources: options.Sources = None,
    entities: options.Entities = None,
    table: options.Table = None,
    entity: options.Entity = None,
    link: options.Link = None,
    link_type: options.LinkType = None,
    links: options.Links = None,
    dataset: options.Dataset = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add a column with each class's probability.")
    ] = False,
    scheduler: options.Scheduler = None,
    shard_size: options.ShardSize = None,
    reading: options.Reading = None,
    output: options.Output = None,
    form: options.Format = None,
    as_json: options.Json = False,
) -> None:
    """Apply a saved model: a label and a confidence for each entity or row.

    \b
    semkb predict model.semkb clinic.kb --entities ex:Patient
    semkb predict model.semkb graph.ttl --table new.csv -o predictions.csv
    """
    from semkb.cli.selection import Selection
    from semkb.cluster.jobs import predict_to_parquet
    from semkb.cluster.shards import SHARD_SIZE, check_parquet, cut
    from semkb.errors import InputError
    from semkb.estimators.classifier import SemanticClassifier, load_model
    from semkb.estimators.linked import relink
    from semkb.estimators.predictions import prediction_table
    from semkb.tables.column_names import required_column

    form = console.checked_format(output, form, as_json, model_file, *(sources or ()), *(entities or ()), table, links)
    sharded = check_parquet(output, form=form) if scheduler is not None or shard_size else None
    streamed = table if sharded and table and table.suffix.lower() == ".parquet" else None
    model = load_model(model_file)
    selection = Selection(table, dataset, entities, reading, like=model)
    with opened(sources) as kb:
        first = next(cut(streamed, SHARD_SIZE), None) if streamed else None
        X = first.rows if first else selection.rows(kb)[0]
        if X is None:
            raise InputError("Say what to predict: --entities (a class, a query or IRIs), --table or --dataset.")
        if entity and table:
            required_column(X, entity, "entities")
        if isinstance(model, SemanticClassifier):
            selection.attach(model, kb, entity)
            relink(model, X, link, link_type, links)
        if sharded:
            how: Any = {"scheduler": scheduler, "shard_size": shard_size or SHARD_SIZE, "probabilities": probabilities}
            console.note(f"Wrote {predict_to_parquet(model, streamed or X, sharded, **how):,} rows to {output}.")
            return
        predictions = prediction_table(model, X, probabilities)
        shown = console.for_reader(predictions, output, form, kb, getattr(model, "language", "en"))
    if shown is not predictions and "name" in shown:
        shown["prediction"] = shown.pop("name")
    console.write_table(shown, output, form=form)

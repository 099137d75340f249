from typing import Annotated

import typer

from semkb.cli import console, options
from semkb.cli.learning import ExampleOptions, with_shared_options
from semkb.cli.sources import opened, reads_endpoints

# Sharded work searches from so many rows, in one process, and then computes the features of all.
_SEARCHED_ROWS = 20_000


@reads_endpoints
@with_shared_options
def mine(
    examples: ExampleOptions,
    queries: options.Queries = None,
    depth: options.Depth = 3,
    max_features: Annotated[
        int | None,
        typer.Option("--max-features", min=1, help="The most features to keep: 500, or 40 a class if that is more."),
    ] = None,
    exclude: options.Exclude = None,
    keep: options.Keep = None,
    describe: Annotated[
        bool, typer.Option("--describe", help="List the features with their SPARQL instead of their values.")
    ] = False,
    language: options.Language = "en",
    seed: options.Seed = 0,
    scheduler: options.Scheduler = None,
    shard_size: options.ShardSize = None,
    reading: options.Reading = None,
    output: options.Output = None,
    form: options.Format = None,
    as_json: options.Json = False,
) -> None:
    """Find features of entities in the graph, and write them as a table.

    With labels, the features are those related to them; without, those that tell clusters apart.
    What the search explored and pruned goes to stderr.

    \b
    semkb mine clinic.kb --target ex:diagnosis -o features.csv
    semkb mine graph.ttl --entities ex:Patient --describe
    """
    import sys
    from dataclasses import replace

    import numpy as np
    import pandas as pd

    from semkb.cluster.jobs import features_to_parquet, rows_at
    from semkb.cluster.shards import SHARD_SIZE, check_parquet
    from semkb.cluster.workers import connected
    from semkb.errors import InputError
    from semkb.estimators.classifier import SemanticClassifier
    from semkb.estimators.feature_set import Naming, gather
    from semkb.estimators.linked import fit_linking, linked
    from semkb.features.feature import Feature, to_frame, with_unique_names
    from semkb.features.mining.miner import FeatureMiner
    from semkb.features.mining.target import sample_order, target_classes
    from semkb.features.rows import read_rows
    from semkb.tables.categories import note_values_apart, spelt_alike

    form = console.checked_format(output, form, as_json, *examples.inputs, *(queries or ()))
    sharded = check_parquet(output, form=form) if scheduler is not None or shard_size else None
    if sharded and describe:
        raise InputError("--describe computes no values, so it takes no --scheduler or --shard-size.")
    target, entity, linking = examples.target, examples.entity, examples.linking
    selection = examples.selection(reading)
    with opened(examples.sources) as kb, connected(scheduler) as client:
        if kb is None:
            raise InputError("Name the store folder or the RDF files to mine.")
        X, y = selection.examples(kb, target or [], entity)
        settings = SemanticClassifier(kb, target=target, entity=entity, exclude=exclude, language=language, **linking)
        names = {}
        if context := fit_linking(settings, X, y):
            (X, found_links), entity = linked(settings, context, X, required=True), context.column
            names["name"] = found_links["name"].to_numpy()
        rows = replace(read_rows(kb, X, entity), is_linked=bool(context))
        if rows.entities is None:
            raise InputError("No column of the table holds IRIs that the graph knows. Name it with --entity.")
        miner = FeatureMiner(
            kb, max_depth=depth, max_features=max_features or "auto", language=language, random_state=seed
        )
        miner.concept = examples.concept
        naming = Naming(target or [], exclude or [], keep or [])
        if y is not None and all(isinstance(label, str) for label in y):
            y = spelt_alike(list(y))
            note_values_apart(y)
        given = pd.DataFrame(names | {"entity": rows.entities} | ({} if y is None else {"label": np.asarray(y)}))
        searched, classes = rows, None if y is None else target_classes(y, len(y))
        if sharded and len(given) > _SEARCHED_ROWS:
            console.note(f"Searching from a sample of {_SEARCHED_ROWS:,} of the {len(given):,} rows.")
            order = sample_order(np.zeros(len(given), int) if classes is None else classes, np.random.RandomState(seed))
            searched = rows_at(rows, sample := np.sort(order[:_SEARCHED_ROWS]))
            if classes is not None:
                y, classes = np.asarray(y)[sample], classes[sample]
        found = gather(kb, searched, y, classes, naming, queries or [], miner if depth else None, language)
        if depth:
            console.note(miner.summary_)
        for column, reason in found.dropped.items():
            console.note(f"Hidden: the column {column} ({reason})")
        features = list(found.values)
        given = console.for_reader(given, output, form, kb, language) if form and not describe else given
        named = with_unique_names([*(Feature(name=name) for name in given), *features])[given.shape[1] :]
        if sharded:
            features_to_parquet(kb, rows, named, found.hidden, given, sharded, client, shard_size or SHARD_SIZE)
            console.note(f"Wrote {len(given):,} rows to {output}.")
            return

    if describe or (not output and not form and sys.stdout.isatty()):
        result = pd.DataFrame({"feature": [f.name for f in features], "kind": [f.kind for f in features]})
        if describe:
            result["sparql"] = [getattr(f, "sparql", getattr(f, "query", "")) for f in features]
        else:
            console.note("These are the features. Write their values with --output FILE.")
    else:
        values = to_frame(named, list(found.values.values()), given.index, dates="datetime")
        result = pd.concat([given, values], axis=1)
    console.write_table(result, output, form=form)

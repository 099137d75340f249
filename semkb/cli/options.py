"""The options that several commands have in common."""

from pathlib import Path
from typing import Annotated

import typer

Sources = Annotated[
    list[str] | None, typer.Argument(help="Store folders, RDF files and endpoint URLs.", show_default=False)
]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A saved model.", show_default=False)]
Table = Annotated[
    Path | None, typer.Option("--table", help="A CSV, TSV, Excel or Parquet file with a row per example.")
]
Dataset = Annotated[str | None, typer.Option("--dataset", help="A table that `semkb load` has put in the store.")]
Entity = Annotated[
    str | None,
    typer.Option("--entity", help="The table's column of IRIs. Default: the one that the graph knows."),
]
Entities = Annotated[
    list[str] | None,
    typer.Option("--entities", help="A class, a SELECT query or .rq file, a file of IRIs, or an IRI. Repeatable."),
]
Target = Annotated[
    list[str] | None,
    typer.Option("--target", help="The column, property or class that holds the label. Repeat for several classes."),
]
Positive = Annotated[Path | None, typer.Option("--positive", help="A file of positive examples, an IRI per line.")]
Negative = Annotated[Path | None, typer.Option("--negative", help="A file of negative examples, an IRI per line.")]
Queries = Annotated[
    list[str] | None,
    typer.Option("--query", help="A SPARQL feature query: a .rq file, or the name of a shipped one. Repeatable."),
]
Exclude = Annotated[
    list[str] | None, typer.Option("--exclude", help="A column, property or class to leave out. Repeatable.")
]
Keep = Annotated[
    list[str] | None,
    typer.Option("--keep", help="A column, property or class to use although it looks like a leak. Repeatable."),
]
Depth = Annotated[int, typer.Option("--depth", min=0, help="The most steps in a mined path; 0 mines nothing.")]
Language = Annotated[str, typer.Option("--lang", help="The language of the ontology's labels.")]
Seed = Annotated[int, typer.Option("--seed", min=0, max=2**32 - 1, help="Seeds samples and folds.")]
Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="Write the table to a .csv, .tsv, .json or .parquet file."),
]
Format = Annotated[
    str | None, typer.Option("--format", help="table, csv, tsv or json. Default: table, or csv in a pipe.")
]
Json = Annotated[bool, typer.Option("--json", help="Give the result as JSON.")]
Reading = Annotated[
    list[str] | None,
    typer.Option(
        "--read",
        metavar="NAME=VALUE",
        help="How to read an ambiguous table: sheet, header, skip, separator, decimal, day_first, missing, encoding.",
    ),
]
MappingFile = Annotated[
    Path | None, typer.Option("--mapping", help="What the table's columns and values mean; `semkb map` drafts it.")
]
Heads = Annotated[
    list[str] | None, typer.Option("--head", metavar="HEAD=LABEL", help="Tie a rule's head to a label. Repeatable.")
]
InferredLabels = Annotated[
    bool, typer.Option("--inferred-labels", help="Also take labels that `semkb reason` has inferred.")
]
Link = Annotated[
    str | None, typer.Option("--link", metavar="COLUMN", help="The table's column of names, to find in the graph.")
]
LinkType = Annotated[str | None, typer.Option("--type", metavar="CLASS", help="The class of the named entities.")]
Links = Annotated[
    str | None,
    typer.Option("--links", metavar="FILE", help="Links to take as given: a file from `semkb link`, or a saved name."),
]
Pattern = Annotated[str | None, typer.Option("--pattern", help="Link by IRI, as in 'http://example.org/city/{}'.")]
Keys = Annotated[
    list[str] | None, typer.Option("--key", metavar="COLUMN=PROPERTY", help="Link by joining on keys. Repeatable.")
]
Concept = Annotated[
    str | None, typer.Option("--concept", help="An IRI or words. Branches of the graph unrelated to it are not mined.")
]
Report = Annotated[Path | None, typer.Option("--report", help="Write a report as one HTML file.")]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Spread the work over a Dask scheduler's workers.")
]
ShardSize = Annotated[
    int | None,
    typer.Option("--shard-size", min=1, help="Write Parquet so many rows at a time. With --scheduler: 10,000."),
]

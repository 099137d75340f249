"""The `link` command, and the linking options of other commands."""

from pathlib import Path
from typing import Annotated, Any

import typer

from semkb.cli import console, options
from semkb.cli.sources import opened, reads_endpoints
from semkb.errors import InputError


def link_parameters(
    column: str | None, kind: str | None, links: str | None, pattern: str | None, keys: list[str] | None
) -> dict[str, Any]:
    """Turn the linking options into parameters of `SemanticClassifier`."""
    if malformed := [key for key in keys or () if not all(key.partition("="))]:
        raise InputError(f"--key {malformed[0]} is not understood. Give COLUMN=PROPERTY, as in `--key mail=foaf:mbox`.")
    more = {"pattern": pattern, "keys": dict(key.split("=", 1) for key in keys or ())}
    linking = {name: value for name, value in more.items() if value}
    return {"link": column or bool(linking) or None, "link_type": kind, "links": links, "linking": linking or None}


@reads_endpoints
def link(
    sources: options.Sources = None,
    table: options.Table = None,
    dataset: options.Dataset = None,
    column: options.Link = None,
    kind: options.LinkType = None,
    links: options.Links = None,
    pattern: options.Pattern = None,
    keys: options.Keys = None,
    target: options.Target = None,
    exclude: options.Exclude = None,
    min_score: Annotated[float, typer.Option("--min-score", min=0, max=1, help="The least score of a link.")] = 0.5,
    save: Annotated[
        str | None, typer.Option("--save", metavar="NAME", help="Keep the links in the store folder, for --links NAME.")
    ] = None,
    language: options.Language = "en",
    reading: options.Reading = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the links to a table, or as RDF to .ttl or .nt.")
    ] = None,
    form: options.Format = None,
    as_json: options.Json = False,
) -> None:
    """Find the entities that a table's names stand for, each with a score and its runners-up.

    The row's other columns help to settle homonyms, so name the labels with --target.
    Correct the column `iri` of the result, and pass it to any command with --links.

    \b
    semkb link world.ttl --table cities.csv --link city --target label -o links.csv
    semkb link crm.kb --table users.csv --key name=foaf:name --key email=foaf:mbox --save users
    """
    import pyoxigraph as ox

    from semkb.cli.selection import Selection
    from semkb.cli.table_formats import choose_format
    from semkb.graph.terms import matching_terms
    from semkb.linking.corrections import RDF_SUFFIXES, distinct_links, link_triples
    from semkb.linking.linker import EntityLinker, link_summary
    from semkb.store.atomic import check_output, replacing
    from semkb.tables.column_names import column_named
    from semkb.vocabulary import PREFIXES

    form, syntax = "json" if as_json else form, RDF_SUFFIXES.get(output.suffix) if output else None
    if not syntax:
        choose_format(output, form)
    check_output(output, *(sources or ()), table, links)
    more = link_parameters(column, kind, links, pattern, keys)["linking"] or {}
    with opened(sources) as kb:
        X, _ = Selection(table, dataset, None, reading).rows(kb)
        if kb is None or X is None:
            raise InputError("Name the graph, and the names to find in it: `semkb link SOURCES --table FILE`.")
        if save and kb.path is None:
            raise InputError("--save needs one store folder as the source. Use `-o links.ttl` for a file of RDF.")
        for name in (*(target or ()), *(exclude or ())):
            if column_named(X, name) is None and not matching_terms(kb, name):
                raise InputError(f"{name!r} is no column, property or class. Check --target and --exclude.")
        linker = EntityLinker(kb, column, type=kind, links=links, target=target, exclude=exclude, **more)
        found = linker.set_params(min_score=min_score, language=language).link(X)
        if save:
            linker.store(found, save)
    console.note(link_summary(found))
    if output and syntax:
        with replacing(output) as file:
            file.write(ox.serialize(link_triples(found, output.stem), format=syntax, prefixes=PREFIXES) or b"")
    else:
        console.write_table(distinct_links(found), output, form=form)

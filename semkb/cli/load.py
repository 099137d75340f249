from collections.abc import Container
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from semkb.cli import console, options
from semkb.errors import InputError, counted
from semkb.vocabulary import INFERRED

if TYPE_CHECKING:
    from semkb.store import Source


def load(
    store: Annotated[Path, typer.Argument(help="The store's folder, which is created if need be.")],
    files: Annotated[
        list[Path] | None, typer.Argument(help="RDF, OWL and rule files, and tables.", show_default=False)
    ] = None,
    remove: Annotated[
        list[str] | None, typer.Option("--remove", help="A file or dataset to take out. Repeatable.")
    ] = None,
    skip_bad_lines: Annotated[
        bool, typer.Option("--skip-bad-lines", help="Skip and report bad lines of N-Triples and N-Quads.")
    ] = False,
    name: Annotated[str | None, typer.Option("--name", help="A table's name. Default: its file's.")] = None,
    entity: Annotated[str | None, typer.Option("--entity", help="A table's column of IRIs or keys.")] = None,
    target: Annotated[str | None, typer.Option("--target", help="A table's column of labels.")] = None,
    mapping: options.MappingFile = None,
    reading: options.Reading = None,
    as_json: options.Json = False,
) -> None:
    """Put RDF, OWL and tables in a store, or take them out.

    Everything in one command happens, or nothing does. Loading a file again changes nothing, and an
    edited file replaces what it brought.

    \b
    semkb load clinic.kb headache.owl records.ttl.gz
    semkb load clinic.kb patients.csv --entity id --target diagnosis
    semkb load clinic.kb --remove records.ttl.gz
    """
    from semkb.cli.table_options import read_table_with
    from semkb.estimators.knowledge_base import KnowledgeBase
    from semkb.store.files import RDF_SUFFIXES, RULE_SUFFIXES, inner_suffix, is_table

    files = files or []
    if not store.is_dir() and (inner_suffix(store) in (*RDF_SUFFIXES, *RULE_SUFFIXES) or is_table(store)):
        raise InputError(f"Name the store's folder before the files, as in `semkb load my.kb {store}`.")
    if not files and not remove:
        raise typer.BadParameter("name a file to load, or a source to --remove.")
    if not files and not store.exists():
        raise InputError(f"There is no store {store} to remove anything from.")
    tables = _named_tables(files, name, expected=bool(name or entity or target or mapping or reading))
    with KnowledgeBase(store) as kb:
        with kb.transaction():
            before = {source.name: source.digest for source in kb.sources() if source.name != INFERRED}
            kb.remove(*remove or [])
            report = kb.load([path for path in files if path not in tables.values()], skip_bad_lines=skip_bad_lines)
            for dataset, path in tables.items():
                kb.add_dataset(read_table_with(path, reading), dataset, entity=entity, target=target, mapping=mapping)
        sources, facts, inferred = {source.name: source for source in kb.sources()}, len(kb), kb.n_inferred

    outcomes: dict[str, list[str]] = {"added": [], "replaced": [], "unchanged": []}
    for each in (*report.added, *report.replaced, *report.unchanged, *tables):
        same = before.get(each) == sources[each].digest
        outcomes["unchanged" if same else "replaced" if each in before else "added"].append(each)
    outcomes["removed"] = [each for each in before if each not in sources]
    if as_json:
        left_out = {"missing_imports": report.missing_imports, "bad_lines": list(map(vars, report.bad_lines))}
        console.write_json({"facts": facts, **outcomes, **left_out})
        return
    for outcome, names in outcomes.items():
        for each in names:
            console.say(f"{outcome:<9}  {describe(sources[each], tables) if each in sources else short_path(each)}")
    console.say(f"{store} holds {counted(facts, 'fact')}" + ("." if inferred is None else f", {inferred:,} inferred."))


def _named_tables(files: list[Path], name: str | None, *, expected: bool) -> dict[str, Path]:
    """Return the files that are tables, by the names of their datasets."""
    from semkb.store.files import RDF_SUFFIXES, RULE_SUFFIXES, inner_suffix, is_table

    # With a table's options, a file such as iris.data is a table too.
    others = {*RDF_SUFFIXES, *RULE_SUFFIXES}
    paths = [path for path in files if is_table(path) or (expected and inner_suffix(path) not in others)]
    if expected and not paths:
        raise typer.BadParameter("--name, --entity, --target, --mapping and --read are for tables, and no file is one.")
    tables = {name or path.name[: path.name.lower().rfind(inner_suffix(path))]: path for path in paths}
    if len(tables) < len(set(paths)):
        raise InputError("Two tables would get the same name. Load them one at a time, each with a --name.")
    return tables


def short_path(name: str) -> str:
    """Return the path relative to the working directory if the file is below it, else unchanged."""
    path = Path(name)
    return str(path.relative_to(Path.cwd())) if path.is_relative_to(Path.cwd()) else name


def describe(source: Source, datasets: Container[str]) -> str:
    if source.name == INFERRED:
        return f"{counted(source.statements // 2, 'inferred fact')} (`semkb reason --clear` removes them)"
    if source.kind == "generated":
        return f"{source.name} ({'dataset' if source.name in datasets else 'written by semkb'})"
    details = [source.syntax, counted(source.statements, "statement")]
    if not source.requested:
        details.append("imported")
    if source.skipped:
        details.append(f"bad lines skipped: {source.skipped:,}")
    return f"{short_path(source.name)} ({', '.join(details)})"

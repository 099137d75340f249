from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from semkb.cli import console, options
from semkb.cli.load import describe
from semkb.cli.sources import is_url

if TYPE_CHECKING:
    from semkb.estimators.knowledge_base import KnowledgeBase

_SHOWN = 15


def info(
    sources: Annotated[list[str], typer.Argument(help="Store folders and RDF files, or a model.", show_default=False)],
    show_all: Annotated[bool, typer.Option("--all", help="List every class and property.")] = False,
    as_json: options.Json = False,
) -> None:
    """Show what a store or file holds, or print a saved model."""
    from semkb.errors import InputError
    from semkb.estimators.knowledge_base import KnowledgeBase
    from semkb.graph.overview import overview

    if any(map(is_url, sources)):
        raise InputError("`info` counts all facts, so it reads no endpoint. Ask the server with `semkb query URL`.")
    if len(sources) == 1 and _is_model(Path(sources[0])):
        _show_model(Path(sources[0]), as_json)
        return
    with KnowledgeBase.from_sources(sources) as kb:
        summary = {**overview(kb), "datasets": [_dataset(kb, name) for name in kb.datasets()]}
        if as_json:
            console.write_json(summary)
        else:
            _print(summary, [describe(source, kb.datasets()) for source in kb.sources()], None if show_all else _SHOWN)


def _is_model(path: Path) -> bool:
    from semkb.store.files import read_start
    from semkb.vocabulary import MODEL_FORMAT

    return path.is_file() and (
        path.suffix == ".semkb" or f'"format": "{MODEL_FORMAT}"'.encode() in read_start(path, 40)
    )


def _show_model(path: Path, as_json: bool) -> None:
    from semkb.estimators.classifier import load_model
    from semkb.models.fitted import features_of

    model = load_model(path)
    if as_json:
        features = [{"name": f.name, "sparql": getattr(f, "sparql", None)} for f in features_of(model.model_)]
        console.write_json({"model": str(model), "classes": model.classes_.tolist(), "features": features})
    else:
        console.say(model)


def _dataset(kb: KnowledgeBase, name: str) -> dict[str, Any]:
    features, labels = kb.dataset(name)
    target = None if labels is None else labels.name
    return {"name": name, "rows": len(features), "columns": list(features.columns), "target": target}


def _section(title: str, lines: list[str], limit: int | None = None) -> None:
    if lines:
        console.say(f"\n{title}")
        for line in lines[:limit]:
            console.say("  " + line.replace("\n", r"\n"))
        if limit and len(lines) > limit:
            console.say(f"  and {len(lines) - limit:,} more (--all lists them)")


def _counted(terms: list[dict[str, Any]]) -> list[str]:
    width = max((len(f"{term['count']:,}") for term in terms), default=0)
    return [f"{term['count']:>{width},}  {term['name']}" for term in terms]


def _print(summary: dict[str, Any], sources: list[str], limit: int | None) -> None:
    totals = [f"Facts: {summary['facts']:,}", f"Classes: {len(summary['classes']):,}"]
    totals += [f"Properties: {len(summary['properties']):,}", f"Rules: {summary['rules']:,}"]
    console.say("   ".join(totals))
    _section("Sources", sources)
    _section("Imports that are not loaded", summary["missing_imports"], limit)
    datasets = [
        f"{each['name']}: {each['rows']:,} rows, {len(each['columns']):,} columns"
        + ("" if each["target"] is None else f" and the target {each['target']}")
        for each in summary["datasets"]
    ]
    _section("Datasets", datasets)
    _section("Classes, with their stated members", _counted(summary["classes"]), limit)
    _section("Properties, with their facts", _counted(summary["properties"]), limit)
    _section("Prefixes", [f"{prefix}: <{iri}>" for prefix, iri in summary["prefixes"].items()])

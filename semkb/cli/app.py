"""Registers the commands. Each imports its libraries when it runs, so that help is instant."""

from collections.abc import Sequence
from typing import Annotated

import typer

import semkb
from semkb.cli import console
from semkb.cli.demo import demo
from semkb.cli.evaluate import evaluate
from semkb.cli.explain import explain
from semkb.cli.export import export
from semkb.cli.info import info
from semkb.cli.link import link
from semkb.cli.load import load
from semkb.cli.map import map_table
from semkb.cli.mine import mine
from semkb.cli.predict import predict
from semkb.cli.query import query
from semkb.cli.reason import reason
from semkb.cli.rules import rules
from semkb.cli.serve import serve
from semkb.cli.train import train

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    load,
    info,
    query,
    map_table,
    link,
    mine,
    reason,
    rules,
    train,
    evaluate,
    predict,
    explain,
    export,
    serve,
    demo,
):
    app.command(command.__name__.removesuffix("_table"))(command)


def _show_version(asked: bool) -> None:
    if asked:
        console.say(f"semkb {semkb.__version__}")
        raise typer.Exit


@app.callback(epilog=console.EXIT_CODES)
def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", is_eager=True, callback=_show_version)
    ] = False,
) -> None:
    """Readable classifiers from ontologies and knowledge graphs."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command, and exit with its status."""
    with console.running():
        app(args=arguments, prog_name="semkb")

"""Opens a command's sources, with the options for endpoints that every command that reads a graph takes."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from semkb.cli import console
from semkb.errors import InputError

if TYPE_CHECKING:
    from semkb.estimators.knowledge_base import KnowledgeBase

_OPTIONS: dict[str, Any] = {
    "graph": Annotated[list[str] | None, typer.Option("--graph", help="An endpoint's named graph. Repeatable.")],
    "cache": Annotated[Path | None, typer.Option("--cache", help="A folder that keeps an endpoint's answers.")],
    "contact": Annotated[str | None, typer.Option("--contact", help="Your e-mail address or URL, for endpoints.")],
    "dereference": Annotated[
        list[str] | None, typer.Option("--dereference", metavar="HOST", help="Look up this host's IRIs. Repeatable.")
    ],
    "remote": Annotated[
        list[str] | None,
        typer.Option(
            "--remote",
            metavar="NAME=VALUE",
            help="How to read endpoints: timeout, deadline, retries, rate, expiry, batch_size, max_rows, max_degree, "
            "blank_nodes, or a prefix as in ex:=IRI.",
        ),
    ],
}
_TIME_LIMIT = Annotated[
    float, typer.Option("--time-limit", metavar="SECONDS", help="When to stop a local query; inf for never.")
]
_NUMBERS: dict[str, type] = dict.fromkeys(("timeout", "deadline", "rate", "expiry"), float)
_NUMBERS |= dict.fromkeys(("retries", "batch_size", "max_rows", "max_degree"), int)
_given: ContextVar[dict[str, Any] | None] = ContextVar("semkb_remote_options", default=None)


@contextmanager
def opened(sources: Sequence[str | Path] | None) -> Iterator[KnowledgeBase | None]:
    """Open the sources as one graph, or None if there are none. With URLs it only acts like a `KnowledgeBase`."""
    from semkb.estimators.knowledge_base import KnowledgeBase

    urls = [str(source) for source in sources or () if is_url(source)]
    with KnowledgeBase.from_sources(source for source in sources or () if not is_url(source)) as kb:
        if kb.n_inferred is not None:
            console.note(f"Using the stated facts and {kb.n_inferred:,} inferred ones.")
        yield _with_remote(kb, urls) or (kb if sources else None)


def reads_endpoints(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options for endpoints to a command, and the time limit. `opened` uses their values."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        token = _given.set({name: value for name in _OPTIONS if (value := arguments.pop(name))})
        try:
            command(**arguments)
        finally:
            _given.reset(token)

    added = [Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind) for name, kind in _OPTIONS.items()]
    return limits_queries(with_parameters(run, [*signature(command).parameters.values(), *added]))


def limits_queries(command: Callable[..., None]) -> Callable[..., None]:
    """Add a time limit for local queries to a command."""

    @wraps(command)
    def run(time_limit: float, **arguments: Any) -> None:
        from semkb.store import time_limits

        with time_limits.time_limit(time_limit):
            command(**arguments)

    limit = Parameter("time_limit", Parameter.KEYWORD_ONLY, default=600, annotation=_TIME_LIMIT)
    return with_parameters(run, [*signature(command).parameters.values(), limit])


def with_parameters(command: Any, parameters: list[Parameter]) -> Callable[..., None]:
    """Make Typer see these parameters in place of the command's own."""
    command.__signature__ = Signature(parameters)
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command


def is_url(source: object) -> bool:
    return isinstance(source, str) and re.match(r"https?://", source, re.IGNORECASE) is not None


def _with_remote(kb: Any, urls: list[str]) -> Any:
    """Return the knowledge base combined with the endpoints and the hosts to dereference; None if there are none."""
    given = dict(_given.get() or {})
    hosts = given.pop("dereference", ())
    if not urls and (idle := given.keys() - ({"cache", "contact"} if hosts else set())):
        raise InputError(f"--{min(idle)} is for an endpoint, but no source is a URL.")
    if not (urls or hosts):
        return None
    from semkb.graph.remote.endpoint import combine, endpoint_at

    settings = _settings(given.pop("remote", ())) | given
    endpoints = [endpoint_at(url, **settings) for url in dict.fromkeys(urls)]
    return combine(kb, *endpoints, dereference=hosts, cache=given.get("cache"), contact=given.get("contact"))


def _settings(pairs: list[str]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for pair in pairs:
        name, _, value = (part.strip() for part in pair.partition("="))
        try:
            if name.endswith(":"):
                settings.setdefault("prefixes", {})[name[:-1]] = value
            elif (name := name.replace("-", "_")) == "blank_nodes":
                settings[name] = {"true": True, "false": False}[value.lower()]
            else:
                settings[name] = _NUMBERS[name](value)
        except KeyError, ValueError:
            raise InputError(
                f"--remote {pair}: give a number for {', '.join(_NUMBERS)}; blank_nodes=false; or a prefix, ex:=IRI."
            ) from None
    return settings

"""Runs read-only SPARQL and gives the answer as Python values."""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
import pyoxigraph as ox

from semkb import progress
from semkb.errors import InputError, StoreError
from semkb.sparql.checks import explained, in_written_order, refuse_service
from semkb.store.files import decode, require_file
from semkb.store.frames import typed_frame
from semkb.store.nesting import check_query_nesting

Functions = dict[ox.NamedNode, Callable[..., Any]]


def query_text(content: bytes, place: str) -> str:
    """The text of a query file."""
    try:
        return decode(content, place).decode()
    except UnicodeError:
        raise InputError(f"{place} is not a text file. Give a SPARQL query, saved as UTF-8.") from None


def read_query(query: str | os.PathLike[str]) -> tuple[str, str | None]:
    """The text of a query given as text or as a file, and the file's name if it was one."""
    if isinstance(query, str) and re.search(r"[{\n]|\A\s*\Z|\A\s*[A-Za-z]+\s(?!.*\.(rq|sparql)\Z)", query):
        return query.removeprefix("\ufeff"), None
    path = require_file(os.fspath(query))
    return query_text(path.read_bytes(), str(path)), str(path)


def evaluate(
    store: ox.Store,
    text: str,
    prefixes: Mapping[str, str],
    *,
    name: str | None = None,
    functions: Functions | None = None,
) -> ox.QuerySolutions | ox.QueryBoolean | ox.QueryTriples:
    """Oxigraph's own answer to a query that neither writes nor contacts a server."""
    name = name or "query"
    check_query_nesting(text, name)
    refuse_service(text, prefixes, name)
    try:
        return store.query(text, prefixes=dict(prefixes), custom_functions=functions)
    except SyntaxError as error:
        raise explained(error, text, prefixes, name) from None


def frame_of(answer: ox.QuerySolutions) -> pd.DataFrame:
    names = [variable.value for variable in answer.variables]
    return typed_frame(answer.serialize(format=ox.QueryResultsFormat.TSV) or b"", names)


def run_query(
    store: ox.Store,
    text: str,
    prefixes: Mapping[str, str],
    *,
    name: str | None = None,
    functions: Functions | None = None,
) -> pd.DataFrame | bool:
    """Answer a query; updates and `SERVICE` are refused.

    Parameters
    ----------
    store : pyoxigraph.Store
    text : str
    prefixes : mapping
        Those that the query may use without declaring them.
    name : str, optional
        What to call the query in messages.
    functions : dict, optional
        More SPARQL functions, by their IRIs.

    Returns
    -------
    DataFrame or bool
        A bool for ASK. CONSTRUCT and DESCRIBE give columns `subject`, `predicate` and `object`.
    """
    progress.report(f"Running {name or 'the query'}")
    try:
        answer = evaluate(store, text, prefixes, name=name, functions=functions)
        if isinstance(answer, ox.QueryBoolean):
            return bool(answer)
        if isinstance(answer, ox.QueryTriples):
            graph = ox.Store()
            graph.extend(ox.Quad(*triple) for triple in answer)
            return run_query(graph, "SELECT ?subject ?predicate ?object { ?subject ?predicate ?object }", {})
        frame = frame_of(answer)
        return frame if (order := in_written_order(list(frame), text)) == list(frame) else frame[order]
    except (RuntimeError, OSError) as error:
        if re.search("corrupt|checksum|sst", str(error), re.IGNORECASE):
            raise StoreError(f"The store is damaged ({error}). Load your files into a new folder.") from None
        raise InputError(f"{name or 'query'}: {error}.") from None

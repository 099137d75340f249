"""Runs read-only SPARQL and gives the answer as Python values."""

import os
import re
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import pandas as pd
import pyoxigraph as ox

from semkb import progress
from semkb.errors import InputError, StoreError
from semkb.sparql.checks import explained, in_written_order, refuse_service
from semkb.sparql.lexer import query_form
from semkb.store.files import decode, require_file
from semkb.store.frames import typed_frame
from semkb.store.mending import mended_query
from semkb.store.nesting import check_query_nesting
from semkb.store.time_limits import in_time

Functions = dict[ox.NamedNode, Callable[..., Any]]


def query_text(content: bytes, place: str) -> str:
    try:
        return decode(content, place).decode()
    except UnicodeError:
        raise InputError(f"{place} is not a text file. Give a SPARQL query, saved as UTF-8.") from None


def read_query(query: str | os.PathLike[str]) -> tuple[str, str | None]:
    """Take a query as text or as a file's path. Return its text, and the file's name if there is one."""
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
    """Return Oxigraph's answer to a query. Refuse one that writes or contacts a server."""
    name = name or "query"
    check_query_nesting(text, name)
    refuse_service(text, prefixes, name)
    try:
        return store.query(mended_query(text), prefixes=dict(prefixes), custom_functions=functions)
    except SyntaxError as error:
        raise explained(error, text, prefixes, name) from None
    except UnicodeEncodeError as error:
        near = ascii(error.object[max(error.start - 20, 0) : error.end + 20])
        raise InputError(f"{name}: {near} is not valid text. Write the query in UTF-8.") from None


def _table(answer: Any) -> bytes:
    return answer.serialize(format=ox.QueryResultsFormat.TSV) or b""


def frame_of(answer: ox.QuerySolutions) -> pd.DataFrame:
    names = [variable.value for variable in answer.variables]
    return typed_frame(_table(answer), names)


def run_query(
    store: ox.Store,
    text: str,
    prefixes: Mapping[str, str],
    *,
    name: str | None = None,
    functions: Callable[[], AbstractContextManager[Functions | None]] = nullcontext,
) -> pd.DataFrame | bool:
    """Answer a query as `Store.query` does. It may use `prefixes` undeclared, and messages call it `name`."""

    def answer() -> tuple[bytes, list[str]] | bool:
        with functions() as callable_by_query:
            found = evaluate(store, text, prefixes, name=name, functions=callable_by_query)
            if isinstance(found, ox.QueryBoolean):
                return bool(found)
            if isinstance(found, ox.QueryTriples):
                graph = ox.Store()
                graph.extend(ox.Quad(*triple) for triple in found)
                return _table(graph.query("SELECT ?s ?p ?o { ?s ?p ?o }")), ["subject", "predicate", "object"]
            names = [variable.value for variable in found.variables]
            return _table(found), names

    progress.report(f"Running {name or 'the query'}")
    try:
        result = in_time(answer, name or "the query")
    except (RuntimeError, OSError) as error:
        if re.search("corrupt|checksum|sst", str(error), re.IGNORECASE):
            raise StoreError(f"The store is damaged ({error}). Load your files into a new folder.") from None
        raise InputError(f"{name or 'query'}: {error}.") from None
    if isinstance(result, bool):
        return result
    frame = typed_frame(*result)
    order = in_written_order(list(frame), text) if (form := query_form(text)) and form.text == "SELECT" else list(frame)
    return frame if order == list(frame) else frame[order]

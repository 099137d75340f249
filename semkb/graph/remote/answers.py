"""Reads SPARQL results in JSON, the one format that shows when it is cut, into terms spelt as in N-Triples."""

import gc
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from json.encoder import encode_basestring
from typing import Any, NamedTuple
from urllib.parse import quote

import pandas as pd
import pyoxigraph as ox

from semkb.errors import EndpointError, warn
from semkb.graph.remote.transport import IncompleteError, Reply, shown
from semkb.store.frames import typed_frame
from semkb.store.mending import mended
from semkb.vocabulary import XSD

Row = Sequence[str]
VIRTUOSO_NODE = "nodeID://"
_FORBIDDEN = re.compile(r'[\x00-\x20<>"{}|^`\\]')
_LANGUAGE = re.compile(r"[a-zA-Z]+(-[a-zA-Z0-9]+)*").fullmatch


class Answer(NamedTuple):
    """An unbound cell is "". An ASK has no variables, and one empty row if it holds."""

    variables: list[str]
    rows: list[Row]

    def normalised(self) -> Answer:
        """Return the answer with each value spelt as a store spells it, such as "true" for the boolean "1"."""
        typed = list({term for row in self.rows for term in row if f'"^^<{XSD}' in term and term[0] == '"'})
        store = store_of((f"<urn:{number}>", "<urn:is>", term) for number, term in enumerate(typed))
        spelt = {typed[int(str(fact.subject)[5:-1])]: str(fact.object) for fact in store}
        return Answer(self.variables, [tuple(spelt.get(term, term) for term in row) for row in self.rows])

    def frame(self) -> pd.DataFrame:
        """Return the answer as a table, typed as a local store's answer is."""
        lines = ["\t".join(f"?{name}" for name in self.variables), *map("\t".join, self.normalised().rows), ""]
        solutions: Any = ox.parse_query_results("\n".join(lines), ox.QueryResultsFormat.TSV)
        try:
            return typed_frame(solutions.serialize(format=ox.QueryResultsFormat.TSV), self.variables)
        except SyntaxError as error:
            raise EndpointError(f"The answer is not valid RDF ({error.msg}). Filter that term out.") from None


def store_of(facts: Iterable[Row], store: ox.Store | None = None) -> ox.Store:
    """Return a store with these facts added, their terms spelt as in N-Triples. Blank nodes keep their labels."""
    store = ox.Store() if store is None else store
    text = "\n".join([f"{subject} {property_} {value} ." for subject, property_, value in facts])
    store.bulk_extend(ox.parse(mended(text.encode(errors="replace")), ox.RdfFormat.N_TRIPLES, lenient=True))
    return store


@contextmanager
def _without_collection() -> Iterator[None]:
    """Pause the garbage collector. An answer's many dicts would keep starting it, though they hold no cycles."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_without_collection()
def read_answer(reply: Reply, scope: str) -> Answer:
    """Read a server's reply. `scope` starts the labels of blank nodes, to keep those of different servers apart."""
    if not reply.body.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{") and reply.body.strip():
        raise EndpointError(
            f"{shown(reply.url)} answered with {reply.media_type}, not SPARQL results in JSON. Check that it is the "
            "URL for queries, which often ends in /sparql or /query, and that no login page is in the way."
        )
    try:
        content = json.loads(reply.body, strict=False)
    except ValueError:
        raise IncompleteError(f"{shown(reply.url)} sent an answer that is cut off, or has an error in it.") from None
    try:
        if "boolean" in content:
            return Answer([], [()] if content["boolean"] is True else [])
        names, bindings = content["head"]["vars"], content["results"]["bindings"]
        columns = [_column([row.get(name) for row in bindings], scope) for name in names]
        return Answer(names, list(zip(*columns, strict=True)) if names else [()] * len(bindings))
    except KeyError, TypeError, AttributeError, ValueError:
        raise EndpointError(f"{shown(reply.url)} answered with JSON that is not SPARQL results.") from None


def _column(cells: list[Any], scope: str) -> list[str]:
    iris = [cell["value"] for cell in cells if cell and cell["type"] == "uri"]
    if len(iris) == len(cells) and not _FORBIDDEN.search(joined := "".join(iris)) and VIRTUOSO_NODE not in joined:
        return [f"<{iri}>" for iri in iris]
    return [_term(cell, scope) if cell else "" for cell in cells]


def _term(cell: dict[str, Any], scope: str) -> str:
    kind, value = cell["type"], cell["value"]
    if kind in ("literal", "typed-literal"):
        if tag := cell.get("xml:lang"):
            return f"{encode_basestring(value)}@{tag.lower() if _LANGUAGE(tag) else 'und'}"
        datatype = cell.get("datatype", XSD + "string")
        return encode_basestring(value) + ("" if datatype == XSD + "string" else f"^^{_bracketed(datatype)}")
    if kind == "triple":
        return f"<<( {' '.join(_term(value[part], scope) for part in ('subject', 'predicate', 'object'))} )>>"
    if kind == "bnode" or value.startswith(VIRTUOSO_NODE):
        return f"_:{scope}{value.encode().hex()}"
    if kind != "uri":
        raise ValueError(kind)
    return _bracketed(value)


def _bracketed(iri: str) -> str:
    if _FORBIDDEN.search(iri):
        warn(
            "The endpoint holds IRIs with spaces or other forbidden characters. They are percent-encoded, and no "
            "path leads on from them."
        )
        iri = _FORBIDDEN.sub(lambda found: quote(found[0]), iri)
    return f"<{iri}>"

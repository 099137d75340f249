"""Prepares a user's query for a server: it only reads, and declares its prefixes."""

import re
from collections.abc import Mapping

import pandas as pd
import pyoxigraph as ox

from semkb.errors import InputError
from semkb.graph.remote.parts import PLACEHOLDER
from semkb.graph.remote.server_part import ServerPart
from semkb.sparql.checks import code_of, undeclared_prefixes
from semkb.store.query import evaluate
from semkb.vocabulary import prefix_lines

_PROLOGUE = re.compile(r"\s*((prefix\s*[^\s:]*:|base)\s*~+\s*)*", re.IGNORECASE)


def checked(text: str, prefixes: Mapping[str, str], name: str, *, each: bool = False) -> tuple[str, str]:
    """All the declarations that the query needs, and the rest of it."""
    answer = evaluate(ox.Store(), text.replace(PLACEHOLDER, "") if each else text, prefixes, name=name)
    if isinstance(answer, ox.QueryTriples):
        raise InputError(
            f"{name}: a graph that a server has cut short looks like a whole one, so CONSTRUCT and DESCRIBE are not "
            "run on endpoints. Use SELECT."
        )
    if each and re.search(r"select\s*(distinct\s*)?\*", code_of(text), re.IGNORECASE):
        raise InputError(f"{name}: name the variables instead of `*`, so that all sources give the same columns.")
    used = sorted(undeclared_prefixes(text).keys() & prefixes.keys())
    declared = _PROLOGUE.match(code_of(text))
    end = declared.end() if declared else 0
    return prefix_lines(prefixes, used) + text[:end], text[end:]


def run_on_server(server: ServerPart, prologue: str, body: str) -> pd.DataFrame | bool:
    code = code_of(body)
    if re.match(r"ask\b", code, re.IGNORECASE):
        # An old Virtuoso answers ASK with a table.
        return bool(server.client.ordered(prologue + body).rows)
    # Pages come in an order of their own, and from a subquery, which takes no FROM.
    if re.search(r"(?<![\w:])(order\s+by|from|limit|offset)(?![\w:])", code, re.IGNORECASE):
        return server.client.ordered(prologue + body).frame()
    return server.client.select(body, prologue).frame()

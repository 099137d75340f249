"""Runs a user's own query on a server."""

from collections.abc import Mapping

import pandas as pd
import pyoxigraph as ox

from semkb import sparql
from semkb.errors import EndpointError, InputError
from semkb.graph.remote.client import CappedError, Client
from semkb.sparql.checks import undeclared_prefixes
from semkb.sparql.lexer import keywords
from semkb.store.query import evaluate
from semkb.vocabulary import prefix_lines

_PLACEHOLDER = "$VALUES"


def checked(text: str, prefixes: Mapping[str, str], name: str) -> str:
    """Return the query with every prefix declared, if it only reads and gives a table or a truth."""
    if isinstance(evaluate(ox.Store(), text.replace(_PLACEHOLDER, ""), prefixes, name=name), ox.QueryTriples):
        raise InputError(
            f"{name}: a graph that a server has cut short looks like a whole one, so CONSTRUCT and DESCRIBE are not "
            "run on endpoints. Use SELECT."
        )
    return prefix_lines(prefixes, sorted(undeclared_prefixes(text).keys() & prefixes.keys())) + text


def run_on_server(client: Client, text: str) -> pd.DataFrame | bool:
    try:
        answer = client.insisting(text)
    except CappedError as error:
        # Pages come in an order of their own, and from a subquery, which takes no FROM.
        if keywords(text) & {"ORDER", "FROM", "LIMIT", "OFFSET"}:
            raise EndpointError(
                f"{error} Ask for fewer rows, or take out ORDER BY, FROM and LIMIT for it to be paged."
            ) from None
        answer = client.paged(sparql.parse_query(text, {}), error.variables)
    # An old Virtuoso answers ASK with a table.
    return bool(answer.rows) if "ASK" in keywords(text) else answer.frame()

"""Runs read-only SPARQL and gives the answer as Python values."""

from collections.abc import Mapping

import pandas as pd
import pyoxigraph as ox

from semkb.errors import InputError
from semkb.vocabulary import XSD


def _value(term: object) -> object:
    if not isinstance(term, ox.Literal):
        return term.value if isinstance(term, ox.NamedNode) else term and str(term)
    kind = term.datatype.value.removeprefix(XSD)
    convert = {"integer": int, "decimal": float, "double": float, "float": float, "boolean": "true".__eq__}
    return convert.get(kind, str)(term.value)


def run_query(
    store: ox.Store, text: str, prefixes: Mapping[str, str], *, name: str | None = None
) -> pd.DataFrame | bool:
    """Answer a SELECT, ASK, CONSTRUCT or DESCRIBE query."""
    try:
        answer = store.query(text, prefixes=dict(prefixes))
    except SyntaxError as error:
        raise InputError(f"{name or 'query'}: {error}") from None
    if isinstance(answer, ox.QueryBoolean):
        return bool(answer)
    columns = ["subject", "predicate", "object"]
    if isinstance(answer, ox.QuerySolutions):
        columns = [variable.value for variable in answer.variables]
    return pd.DataFrame([[_value(term) for term in row] for row in answer], columns=columns)

"""rdflib's query results as a typed DataFrame: `graph.query(text, result="dataframe")`."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import pyoxigraph as ox
from rdflib import BNode, Literal
from rdflib.plugins.sparql.processor import SPARQLResult
from rdflib.query import Result

from semkb import sparql
from semkb.store.frames import typed_frame


def to_dataframe(result: Result | Mapping[str, Any]) -> pd.DataFrame | bool:
    """Convert an answer to what `kb.query` gives: a typed DataFrame, or a bool for ASK."""
    answer = result if isinstance(result, Result) else SPARQLResult(result)
    if answer.type == "ASK":
        return bool(answer.askAnswer)
    if answer.type == "SELECT":
        names = [str(variable) for variable in answer.vars or ()]
        rows: Any = ([solution.get(variable) for variable in answer.vars or ()] for solution in answer.bindings)
    else:
        names, rows = ["subject", "predicate", "object"], sorted(answer.graph or ())
    return typed_frame(_tsv(names, rows), names)


def _tsv(names: list[str], rows: Any) -> bytes:
    """Write the rows as SPARQL TSV through Oxigraph, so that numbers and dates are spelt as a store spells them."""
    store, cells = ox.Store(), ox.NamedNode("urn:row")
    for number, row in enumerate(rows):
        subject = ox.NamedNode(f"urn:row:{number}")
        store.add(ox.Quad(subject, cells, ox.Literal(number)))
        store.extend(
            ox.Quad(subject, ox.NamedNode(f"urn:cell:{at}"), _term(cell))
            for at, cell in enumerate(row)
            if cell is not None
        )
    columns = [f"?c{at}" for at in range(len(names))]
    where = [sparql.patterns("OPTIONAL { ?row $p $c }", p=f"<urn:cell:{at}>", c=c)[0] for at, c in enumerate(columns)]
    template = "SELECT $columns { ?row <urn:row> ?number . $where } ORDER BY ?number"
    return sparql.run(store, sparql.query(template, columns=columns or ["?number"], where=where)).serialize(
        format=ox.QueryResultsFormat.TSV
    )


def _term(cell: Any) -> Any:
    if isinstance(cell, Literal):
        datatype = ox.NamedNode(str(cell.datatype)) if cell.datatype else None
        return ox.Literal(str(cell), language=cell.language, datatype=datatype)
    try:
        return ox.BlankNode(str(cell)) if isinstance(cell, BNode) else ox.NamedNode(str(cell))
    except ValueError:  # rdflib allows any text there, and the frame holds it as text anyway
        return ox.Literal(str(cell))

"""The triple patterns of a query, as rdflib's terms and paths."""

from typing import Any

from rdflib.plugins.sparql.algebra import translateQuery, traverse
from rdflib.plugins.sparql.parser import parseQuery


def triple_patterns(query: str) -> list[Any]:
    found: list[Any] = []

    def visit(node: Any) -> None:
        if getattr(node, "name", None) == "BGP":
            found.extend(node.triples)

    traverse(translateQuery(parseQuery(query)).algebra, visitPost=visit)
    return found

"""Keeps a dataset's mapping among its records, as RDF."""

from collections.abc import Iterator
from typing import Any

from pyoxigraph import Literal, NamedNode, Quad

from semkb.store import Store
from semkb.tables.datasets.mapping import ColumnMapping, Pairs, TableMapping
from semkb.tables.datasets.minting import dataset_iri
from semkb.vocabulary import SEMKB, TYPE


def mapping_quads(mapping: TableMapping, dataset: str) -> Iterator[Quad]:
    graph = NamedNode(dataset_iri(dataset))

    def part(owner: NamedNode, key: str, position: int, **texts: Any) -> tuple[NamedNode, list[Quad]]:
        node = NamedNode(f"{owner.value}/{key}/{position}")
        stated = [Quad(owner, _term(key), node, graph), Quad(node, _term("position"), Literal(position), graph)]
        return node, stated + [Quad(node, _term(name), Literal(text), graph) for name, text in texts.items()]

    def pairs(owner: NamedNode, key: str, items: Pairs) -> Iterator[Quad]:
        for position, (cell, meaning) in enumerate(items):
            yield from part(owner, key, position, cell=cell, means=meaning)[1]

    root, stated = part(graph, "mapping", 0, means=mapping.rows)
    yield from (*stated, Quad(root, NamedNode(TYPE), _term("Mapping"), graph))
    yield from pairs(root, "mapsLabel", mapping.labels)
    for position, each in enumerate(mapping.columns):
        node, stated = part(root, "mapsColumn", position, cell=each.column, means=each.property, spans=each.positions)
        yield from stated
        yield from pairs(node, "mapsValue", each.values)
        yield from pairs(node, "mapsGap", tuple((gap, "") for gap in each.missing))


def stored_mapping(store: Store, dataset: str) -> TableMapping | None:
    """The mapping that the dataset was added with."""
    graph = NamedNode(dataset_iri(dataset))

    def objects(node: Any, key: str) -> list[Any]:
        return [quad.object for quad in store.local.oxigraph.quads_for_pattern(node, _term(key), None, graph)]

    def text(node: Any, key: str) -> str:
        return "".join(each.value for each in objects(node, key)[:1])

    def parts(node: Any, key: str) -> list[Any]:
        return sorted(objects(node, key), key=lambda each: text(each, "position").zfill(12))

    def pairs(node: Any, key: str) -> Pairs:
        return tuple((text(each, "cell"), text(each, "means")) for each in parts(node, key))

    def column(node: Any) -> ColumnMapping:
        gaps = tuple(gap for gap, _ in pairs(node, "mapsGap"))
        return ColumnMapping(
            text(node, "cell"), text(node, "means"), pairs(node, "mapsValue"), text(node, "spans"), gaps
        )

    for root in parts(graph, "mapping"):
        return TableMapping(
            text(root, "means"), pairs(root, "mapsLabel"), tuple(map(column, parts(root, "mapsColumn")))
        )
    return None


def _term(name: str) -> NamedNode:
    return NamedNode(SEMKB + name)

"""Converts rdflib graphs and owlready2 ontologies to sources, and back. Both libraries are imported on use."""

import io
import sys
from collections.abc import Iterator
from typing import Any

import pyoxigraph as ox

from semkb.errors import InputError
from semkb.store.blank_nodes import relabelled, shape_digest
from semkb.store.parsing import usable_prefixes, with_graphs_as_facts, write_quads
from semkb.store.snapshot import Snapshot
from semkb.store.source import Source
from semkb.vocabulary import OWL, TYPE, XSD

# owlready2 would download the first and import the second as Python code.
_ACTED_ON_BY_OWLREADY = (
    OWL + "imports",
    "http://www.lesfleursdunormal.fr/static/_downloads/owlready_ontology.owl#python_module",
)
_FLOATING = (XSD + "double", XSD + "float")


def _is(value: object, module: str, *classes: str) -> bool:
    return module in sys.modules and isinstance(value, tuple(getattr(sys.modules[module], c) for c in classes))


def source_of(value: Any) -> Source:
    """Convert an rdflib graph or dataset, or an owlready2 ontology or world, to a source."""
    if _is(value, "rdflib", "Graph"):
        label, rows, prefixes = "rdflib graph", _rdflib_rows(value), dict(value.namespaces())
    elif _is(value, "owlready2", "World"):
        label, rows, prefixes = "owlready2 world", _owlready_rows(value, [value]), {}
    elif _is(value, "owlready2", "Ontology"):
        parts = list(dict.fromkeys([value, *value.indirectly_imported_ontologies()]))
        label, rows, prefixes = "owlready2 ontology", _owlready_rows(value.world, parts), {"": value.base_iri}
    else:
        raise InputError(
            f"Cannot load a {type(value).__name__}. Give a path, an rdflib graph, or an owlready2 ontology "
            "or world; a table goes in with add_dataset."
        )
    try:
        statements = list(rows)
        quads = write_quads(ox.Quad(*row) for row in statements)
    except (ValueError, TypeError) as error:
        raise InputError(f"The {label} holds something that is not valid RDF: {error}.") from None
    fingerprint = shape_digest([[str(term) for term in row] for row in statements])
    quads = relabelled(quads)
    if any(len(row) == 4 for row in statements):
        quads = with_graphs_as_facts(quads)
    # rdflib binds dozens of prefixes by itself, which would shadow those of files loaded later.
    used = {key: iri for key, iri in usable_prefixes(prefixes).items() if f"<{iri}".encode() in quads}
    name = f"{label} {fingerprint[:12]}"
    return Source.of(quads, name=name, kind="object", syntax=label, fingerprint=fingerprint, prefixes=used)


def _named(iri: str) -> ox.NamedNode:
    try:
        return ox.NamedNode(iri)
    except ValueError as error:
        raise ValueError(f"<{iri}> ({error})") from None


def _rdflib_rows(graph: Any) -> Iterator[list[Any]]:
    import rdflib

    def term(node: Any) -> Any:
        if isinstance(node, rdflib.Literal):
            datatype = _named(str(node.datatype)) if node.datatype else None
            return ox.Literal(str(node), datatype=datatype, language=node.language)
        return ox.BlankNode("b" + node.encode().hex()) if isinstance(node, rdflib.BNode) else _named(str(node))

    if not isinstance(graph, rdflib.ConjunctiveGraph):
        yield from ([term(node) for node in triple] for triple in graph)
        return
    for *triple, context in graph.quads((None, None, None, None)):
        name = getattr(context, "identifier", context)
        named = isinstance(name, rdflib.URIRef) and name != rdflib.graph.DATASET_DEFAULT_GRAPH_ID
        yield [term(node) for node in ([*triple, name] if named else triple)]


def _owlready_rows(world: Any, parts: list[Any]) -> Iterator[list[Any]]:
    """Read owlready2's own tables, since what it saves is not always valid N-Triples."""

    def node(number: int) -> Any:
        return ox.BlankNode(f"b{-number}") if number < 0 else _named(world._unabbreviate(number))

    def literal(value: Any, kind: Any) -> ox.Literal:
        if not kind:
            return ox.Literal(value)
        if isinstance(kind, str):
            return ox.Literal(str(value), language=kind[1:])
        datatype, text = node(kind), str(value)
        if isinstance(value, float):
            # owlready2 types every float as a decimal, which in Oxigraph has no exponent and only 18 places.
            fits = text.replace(".", "").lstrip("-").isdigit() and len(text.partition(".")[2]) <= 18
            datatype = datatype if fits or datatype.value in _FLOATING else ox.NamedNode(XSD + "double")
            text = text.replace("inf", "INF")
        return ox.Literal(text, datatype=datatype)

    for part in parts:
        for subject, predicate, value, kind in part.graph._iter_triples():
            row = [node(subject), node(predicate), node(value) if kind is None else literal(value, kind)]
            if row[0].value != "http://anonymous":  # every world has this empty ontology
                yield row


def _facts(snapshot: Snapshot) -> Iterator[ox.Triple]:
    for quad in snapshot.as_stated().quads_for_pattern(None, None, None, ox.DefaultGraph()):
        if isinstance(quad.object, ox.Triple):
            raise InputError(f"{quad.triple} has a triple as its object, which that library cannot hold.")
        yield quad.triple


def to_rdflib(snapshot: Snapshot) -> Any:
    """Return the facts and prefixes as an `rdflib.Graph`."""
    import rdflib

    def term(node: Any) -> Any:
        if isinstance(node, ox.Literal):
            plain = node.language or node.datatype.value == XSD + "string"
            return rdflib.Literal(node.value, node.language, None if plain else node.datatype.value)
        return rdflib.BNode(node.value) if isinstance(node, ox.BlankNode) else rdflib.URIRef(node.value)

    graph = rdflib.Graph(bind_namespaces="core")
    for prefix, namespace in snapshot.prefixes.items():
        graph.bind(prefix, namespace)
    for subject, predicate, value in _facts(snapshot):
        graph.add((term(subject), term(predicate), term(value)))
    return graph


def to_owlready(snapshot: Snapshot) -> Any:
    """Return the facts as one `owlready2.Ontology` in a world of its own."""
    try:
        import owlready2
    except ImportError:
        raise InputError("to_owlready needs owlready2: pip install 'semkb[owlready]'.") from None

    facts = [fact for fact in _facts(snapshot) if fact.predicate.value not in _ACTED_ON_BY_OWLREADY]
    # owlready2 takes its name from the first ontology that it meets.
    declared = [iri for source in snapshot.sources.values() if source.requested for iri in source.declares]
    header = ox.NamedNode(TYPE), ox.NamedNode(OWL + "Ontology")
    headers = [fact for fact in facts if (fact.predicate, fact.object) == header]
    first = [f for iri in declared for f in headers if f.subject == ox.NamedNode(iri)][:1]
    ontology = owlready2.World().get_ontology("urn:semkb:ontology#")
    try:
        return ontology.load(fileobj=io.BytesIO(write_quads([*first, *facts])), format="ntriples")
    except owlready2.OwlReadyError as error:
        raise InputError(f"owlready2 cannot hold these facts: {error.__cause__ or error}") from None

"""Models and predictions as records of the store, with PROV-O provenance. Features never see records."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from pyoxigraph import Literal, NamedNode

from semkb.errors import InputError, did_you_mean, some_of
from semkb.models.exporting.expressions import label_node
from semkb.store import Store
from semkb.store.parsing import Statement, write_statements
from semkb.store.source import digest_of
from semkb.vocabulary import LABEL, PROV, RDF, RDFS, SEMKB, TYPE, XSD

MODELS, PREDICTIONS = SEMKB + "model/", SEMKB + "predictions/"
_FILE, _DIGEST = SEMKB + "modelFile", SEMKB + "digest"


def write_model(store: Store, name: str, content: str, text: str) -> None:
    """Replace the model of that name. `content` is its file, and `text` its printed form."""
    graph = _graph(MODELS, name)
    statements: list[Statement] = [
        *_provenance(store, graph, name, "Model"),
        (graph, RDFS + "comment", Literal(text)),
        (graph, _DIGEST, Literal(digest_of(content.encode()))),
        (graph, _FILE, Literal(content, datatype=NamedNode(RDF + "JSON"))),
    ]
    _put(store, graph, statements)


def write_predictions(store: Store, name: str, model: str, rows: Iterable[tuple[NamedNode, Any, float]]) -> None:
    """Replace the predictions of that name with these rows: an entity, its label and the label's probability."""
    graph = _graph(PREDICTIONS, name)
    statements: list[Statement] = [
        *_provenance(store, graph, name, "Predictions"),
        (graph, PROV + "wasDerivedFrom", _graph(MODELS, model)),
        (_activity(graph), PROV + "used", _graph(MODELS, model)),
        (graph, SEMKB + "modelDigest", Literal(digest_of(read_model(store, model).encode()))),
    ]
    for entity, label, chance in rows:
        statements.append((entity, SEMKB + "prediction", label_node(label)))
        statements.append((entity, SEMKB + "probability", Literal(chance)))
    _put(store, graph, statements)


def model_names(store: Store) -> list[str]:
    rows = store.local_rows("SELECT ?name { GRAPH ?g { ?g a semkb:Model ; rdfs:label ?name } }")
    return sorted({row[0].value for row in rows})


def read_model(store: Store, name: str) -> str:
    graph = _graph(MODELS, name)
    found: list[Any] = list(store.local.oxigraph.quads_for_pattern(graph, NamedNode(_FILE), None, graph))
    if len(found) > 1:
        raise InputError(f"Two sources of the store have different models called {name!r}. Remove one of them.")
    if not found:
        names = model_names(store)
        way_out = " Add one with `kb.add_model` or `semkb export --store`."
        known = f" It has {some_of(map(repr, names))}." if names else way_out
        raise InputError(f"The store has no model called {name!r}.{did_you_mean(name, names) or known}")
    return found[0].object.value


def _graph(stem: str, name: str) -> NamedNode:
    if not isinstance(name, str) or not name.strip():
        raise InputError('A stored model or set of predictions needs a name, such as "diagnosis".')
    return NamedNode(stem + quote(name, safe=""))


def _activity(graph: NamedNode) -> NamedNode:
    return NamedNode(f"{graph.value}/activity")


def _provenance(store: Store, graph: NamedNode, name: str, kind: str) -> Iterator[Statement]:
    activity, agent = _activity(graph), NamedNode(f"{SEMKB}version/{version('semkb')}")
    now = Literal(datetime.now(UTC).isoformat(timespec="seconds"), datatype=NamedNode(XSD + "dateTime"))
    yield from ((graph, TYPE, NamedNode(iri)) for iri in (SEMKB + kind, PROV + "Entity"))
    yield graph, LABEL, Literal(name)
    yield graph, PROV + "generatedAtTime", now
    yield graph, PROV + "wasGeneratedBy", activity
    yield activity, TYPE, NamedNode(PROV + "Activity")
    yield activity, PROV + "wasAssociatedWith", agent
    yield agent, TYPE, NamedNode(PROV + "SoftwareAgent")
    yield agent, LABEL, Literal(f"semkb {version('semkb')}")
    for source in store.sources():
        if not source.name.startswith((MODELS, PREDICTIONS)):
            used = NamedNode(f"{SEMKB}content/{source.digest}")
            yield activity, PROV + "used", used
            yield used, TYPE, NamedNode(PROV + "Entity")
            yield used, LABEL, Literal(source.name)


def _put(store: Store, graph: NamedNode, statements: Sequence[Statement]) -> None:
    store.put(graph.value, b"", write_statements(statements, graph))

"""Exports a store, and takes a whole-store export apart again.

N-Quads holds the whole store: every quad and, in one more graph, the prefixes and the lines of each
generated source. So a restored dataset is again a source that can be replaced or removed.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote, unquote

import pyoxigraph as ox

from semkb.errors import InputError
from semkb.store.atomic import replacing
from semkb.store.files import COMPRESSIONS, inner_suffix
from semkb.store.parsing import N_QUADS, Parsed, usable_prefixes, write_quads
from semkb.store.snapshot import Snapshot
from semkb.store.source import Source
from semkb.vocabulary import SEMKB

_GRAPH = ox.NamedNode(SEMKB + "export")
_IN_GRAPH = f" {_GRAPH} .\n".encode()
_GENERATED = SEMKB + "source:"
_PREFIX, _STATES = ox.NamedNode(SEMKB + "prefix"), ox.NamedNode(SEMKB + "states")
FORMATS = {
    ".nq": N_QUADS,
    ".nt": ox.RdfFormat.N_TRIPLES,
    ".ttl": ox.RdfFormat.TURTLE,
    ".trig": ox.RdfFormat.TRIG,
    ".rdf": ox.RdfFormat.RDF_XML,
    ".owl": ox.RdfFormat.RDF_XML,
    ".xml": ox.RdfFormat.RDF_XML,
    ".jsonld": ox.RdfFormat.JSON_LD,
}


def export(snapshot: Snapshot, path: Path) -> None:
    """Write the store in the syntax, and with the compression, that the suffix names."""
    form = FORMATS.get(inner_suffix(path))
    if form is None or path.suffix.lower() == ".zip":
        raise InputError(
            f"{path}: the suffix must be one of {', '.join(FORMATS)}, "
            f"with {', '.join(COMPRESSIONS)} after it to compress."
        )
    _, codec = COMPRESSIONS.get(path.suffix.lower(), (b"", None))
    with replacing(path) as file, codec.open(file, "wb") if codec else nullcontext(file) as output:
        _write(snapshot, form, output)


def _write(snapshot: Snapshot, form: ox.RdfFormat, output: BinaryIO) -> None:
    store = snapshot.as_stated()
    if form == N_QUADS:
        store.dump(output, form)
        ox.serialize(_description(snapshot), output, form)
    elif form == ox.RdfFormat.TRIG:
        quads = (quad for quad in store if not str(quad.graph_name).startswith(f"<{SEMKB}"))
        ox.serialize(quads, output, form, prefixes=snapshot.prefixes)
    else:
        # A JSON-LD context has no default prefix.
        prefixes = {k: v for k, v in snapshot.prefixes.items() if k or form != ox.RdfFormat.JSON_LD}
        store.dump(output, form, from_graph=ox.DefaultGraph(), prefixes=prefixes)


def _held(sources: Iterable[Source]) -> ox.Store:
    """Load the sources into a temporary store, which compares literals by value as the real one does."""
    store = ox.Store()
    for source in sources:
        store.extend(ox.parse(source.quads(), N_QUADS))
    return store


def _description(snapshot: Snapshot) -> Iterator[ox.Quad]:
    def described(owner: ox.NamedNode, lines: bytes, prefixes: Mapping[str, str]) -> Iterator[ox.Quad]:
        for prefix, namespace in usable_prefixes(dict(prefixes)).items():
            yield ox.Quad(owner, _PREFIX, ox.Literal(f"{prefix}:{namespace}"), _GRAPH)
        for line in lines.splitlines():
            yield ox.Quad(owner, _STATES, ox.Literal(line.decode()), _GRAPH)

    generated = [source for source in snapshot.sources.values() if source.kind == "generated"]
    for source in generated:
        owner = ox.NamedNode(_GENERATED + quote(source.name, safe=""))
        yield from described(owner, source.quads(), source.prefixes)
    # All other sources are restored as one, the export file. Only the lines that they share with generated ones are
    # listed, since `unpack` would otherwise give those to the generated sources alone.
    held = _held(generated)
    others = [source for source in snapshot.sources.values() if generated and source.kind != "generated"]
    shared = (quad for source in others for quad in ox.parse(source.quads(), N_QUADS) if quad in held)
    yield from described(_GRAPH, write_quads(shared), snapshot.prefixes)


def unpack(parsed: Parsed) -> tuple[Parsed, list[Source]]:
    """Split an exported store into the document's own statements and the generated sources that it contains."""
    if parsed.syntax != "N-Quads" or _IN_GRAPH not in parsed.quads:
        return parsed, []
    lines: dict[str, list[str]] = defaultdict(list)
    prefixes: dict[str, dict[str, str]] = defaultdict(dict)
    all_lines = parsed.quads.splitlines(keepends=True)
    for owner, predicate, value, _ in ox.parse(b"".join(x for x in all_lines if x.endswith(_IN_GRAPH)), N_QUADS):
        if predicate == _STATES:
            lines[owner.value].append(value.value + "\n")
        elif predicate == _PREFIX:
            prefix, _, namespace = value.value.partition(":")
            prefixes[owner.value][prefix] = namespace
    shared = write_quads(ox.parse("".join(lines.pop(_GRAPH.value, [])), N_QUADS))
    generated = [
        Source.of(
            "".join(stated).encode(),
            name=unquote(owner.removeprefix(_GENERATED)),
            kind="generated",
            syntax="N-Quads",
            prefixes=usable_prefixes(prefixes[owner]),
            requested=False,
        )
        for owner, stated in lines.items()
    ]
    theirs = set((_held(generated).dump(format=N_QUADS) or b"").splitlines(keepends=True))
    rest = b"".join(line for line in all_lines if line not in theirs and not line.endswith(_IN_GRAPH))
    return replace(parsed, quads=rest + shared, prefixes=usable_prefixes(prefixes[_GRAPH.value])), generated

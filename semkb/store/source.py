"""A source: what one file, graph or dataset brought to the store."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

import pyoxigraph as ox

from semkb.errors import StoreError
from semkb.store.scanning import count
from semkb.vocabulary import OWL, TYPE


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


@dataclass(frozen=True)
class Source:
    """One source's statements, kept so that the store can be rebuilt without the original.

    Attributes
    ----------
    name : str
        A file's absolute path, or the name of an object or a generated source.
    digest : str
        Identifies the statements. Sources with one digest share one copy of them.
    content : bytes or Path
        The statements as Zstandard-compressed N-Quads, or the file that holds those.
    fingerprint : str
        Identifies what was read, so that it is not parsed twice.
    declares, imports, missing : tuple of str
        The IRIs of the ontologies that it is, that it imports, and of those for which no file was found.
    brings : tuple of str
        The names of the sources that were loaded on its behalf.
    requested : bool
        False if it was only brought by another source, and so leaves with it.
    beside_store : str
        A file's path from the store's folder, which still holds after both have moved.
    """

    name: str
    kind: Literal["file", "object", "generated"]
    syntax: str
    digest: str
    statements: int
    content: bytes | Path = field(repr=False, compare=False)
    prefixes: Mapping[str, str] = field(default_factory=dict)
    fingerprint: str = ""
    skipped: int = 0
    declares: tuple[str, ...] = ()
    imports: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    brings: tuple[str, ...] = ()
    requested: bool = True
    beside_store: str = ""

    @classmethod
    def of(cls, quads: bytes, **described: Any) -> Source:
        import pyarrow as pa

        named = [subject for subject, _ in _ends(quads, OWL + "Ontology")]
        versions = [version for _, version in _ends(quads, OWL + "versionIRI")]
        return cls(
            digest=digest_of(quads),
            statements=count(quads, b"\n"),
            content=pa.compress(quads, "zstd", asbytes=True),
            declares=_distinct(named + versions),
            imports=_distinct(imported for _, imported in _ends(quads, OWL + "imports")),
            **described,
        )

    @classmethod
    def from_json(cls, entry: Mapping[str, Any], content: Path) -> Source:
        """Return the source that `to_json` described."""
        values: Any = {key: tuple(item) if isinstance(item, list) else item for key, item in entry.items()}
        return cls(content=content, **values)

    def to_json(self) -> dict[str, Any]:
        """Return every field but the statements, for a manifest."""
        return {each.name: getattr(self, each.name) for each in fields(self) if each.name != "content"}

    def packed(self) -> bytes:
        """Return the compressed statements."""
        return self.content.read_bytes() if isinstance(self.content, Path) else self.content

    def quads(self) -> bytes:
        """Return the statements as N-Quads."""
        import pyarrow as pa

        try:
            quads = pa.input_stream(pa.py_buffer(self.packed()), compression="zstd").read()
            if digest_of(quads) == self.digest:
                return quads
        except OSError:
            pass
        raise StoreError(f"The store's copy of {self.name} is damaged. Remove that source, and load it again.")


def _ends(quads: bytes, iri: str) -> list[tuple[str, str]]:
    """Return the subject and object of each statement that has `iri` as its property, or as its `rdf:type`."""
    ends, needle = [], f"<{iri}>".encode()
    position = quads.find(needle)
    while position >= 0:
        stop = quads.find(b"\n", position) + 1
        try:
            found = list(ox.parse(quads[quads.rfind(b"\n", 0, position) + 1 : stop], ox.RdfFormat.N_QUADS))
        except SyntaxError:  # reported with its line number when the source is indexed
            found = []
        for subject, predicate, value, _ in found:
            if isinstance(value, ox.NamedNode) and iri == (value.value if predicate.value == TYPE else predicate.value):
                ends.append((subject.value if isinstance(subject, ox.NamedNode) else "", value.value))
        position = quads.find(needle, stop)
    return ends


def _distinct(iris: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(iris) - {""}))

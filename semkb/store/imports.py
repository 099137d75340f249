"""Finds the local files that an `owl:imports` may mean. Nothing is downloaded."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit
from xml.etree import ElementTree

from semkb.errors import InputError, warn
from semkb.store.files import RDF_SUFFIXES, decode, inner_suffix, read_start
from semkb.store.xml_documents import read_xml

CATALOG = "catalog-v001.xml"
# An ontology names itself in its header, so only this much of each neighbour is searched.
_HEADER_BYTES = 2**16


def bare(iri: str) -> str:
    """Return an ontology's IRI without the final `#` or `/`, on which importers and ontologies often differ."""
    return iri.rstrip("#/")


def _local_file(iri: str) -> Path | None:
    from urllib.request import url2pathname

    parts = urlsplit(iri)
    path = Path(url2pathname(parts.path))
    return path if parts.scheme == "file" and not parts.netloc and path.is_file() else None


def _catalog_targets(element: ElementTree.Element, base: str, iri: str) -> Iterator[str]:
    base = urljoin(base, element.get("{http://www.w3.org/XML/1998/namespace}base", ""))
    # Protégé lists an IRI that two files declare as "duplicate:IRI".
    if bare(element.get("name", "").removeprefix("duplicate:")) == bare(iri):
        yield urljoin(base, element.get("uri", ""))
    if (start := element.get("uriStartString")) and iri.startswith(start):
        yield urljoin(base, element.get("rewritePrefix", "") + iri.removeprefix(start))
    for child in element:
        yield from _catalog_targets(child, base, iri)


def stated_file(iri: str, folders: list[Path]) -> Path | None:
    """Return the file that a catalog in one of `folders` gives for `iri`, or that `iri` itself names."""
    targets: list[str] = []
    for catalog in (folder / CATALOG for folder in folders):
        if catalog.is_file():
            try:
                text = read_xml(decode(catalog.read_bytes(), str(catalog)), str(catalog)).text
                targets += _catalog_targets(ElementTree.fromstring(text), catalog.as_uri(), iri)
            except (InputError, ValueError) as error:
                warn(f"{error} The catalog was not used.")
    if iri.startswith("file:") and inner_suffix(iri) in RDF_SUFFIXES:
        targets.append(iri)
    return next(filter(None, map(_local_file, targets)), None)


def last_segment(iri: str) -> str:
    """Return the IRI's last path segment, which is probably the name of the ontology's file."""
    return unquote(bare(iri).rpartition("/")[2])


def _mentions(header: bytes, iri: str) -> bool:
    """Return whether the text has the IRI in full, or its last part after a prefix or an XML entity."""
    whole = bare(iri).encode()
    name = re.split(rb"[/#:]", whole)[-1]
    abbreviated = whole.removesuffix(name) in header and (b":" + name in header or b";" + name in header)
    return abbreviated or whole in header


def likely_neighbours(iri: str, folders: list[Path]) -> Iterator[Path]:
    """Yield the files that may declare `iri`: those named like it, then those that mention it near the top."""
    name = last_segment(iri)
    files = [
        path
        for folder in folders
        for path in sorted(folder.iterdir())
        if inner_suffix(path) in RDF_SUFFIXES and path.name != CATALOG and path.is_file()
    ]
    alike = [path for path in files if path.name.split(".")[0].lower() == name.split(".")[0].lower()]
    yield from sorted(alike, key=lambda path: path.name != name)
    for path in files:
        if path not in alike and _mentions(read_start(path, _HEADER_BYTES).replace(b"\0", b""), iri):
            yield path

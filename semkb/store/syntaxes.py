"""Recognises a document's syntax by how it starts, and converts OWL's own syntaxes to RDF/XML."""

import re

import pyoxigraph as ox

from semkb.errors import InputError
from semkb.store.files import Document
from semkb.store.owl_syntaxes import with_named_individuals, with_standard_names

RDF_SYNTAXES = {
    "N-Triples": ox.RdfFormat.N_TRIPLES,
    "N-Quads": ox.RdfFormat.N_QUADS,
    "Turtle": ox.RdfFormat.TURTLE,
    "TriG": ox.RdfFormat.TRIG,
    "RDF/XML": ox.RdfFormat.RDF_XML,
    "JSON-LD": ox.RdfFormat.JSON_LD,
}
XML = "XML"

_COMMENTS = re.compile(rb"(?:\s++|#[^\r\n]*+)*+")
_NODE = rb"(?:<[^>\s]*>|_:\S+)"
_LITERAL = rb'"(?:[^"\\\n]|\\.)*+"(?:@[\w-]+|\^\^<[^>\s]*>)?'
_TRIPLE = rb"%s[ \t]*<[^>\s]*>[ \t]*(?:%s|%s)[ \t]*" % (_NODE, _NODE, _LITERAL)
_STARTS = {
    XML: rb"<\?xml|<!|<[\w:.-]+\s+[\w:.-]+\s*=|<html>",
    "JSON-LD": rb'\{\s*["}]|\[\s*\{|\[\s*\]\s*\Z',
    "OWL functional syntax": rb"(Prefix|Ontology)\s*\(",
    "Manchester syntax": rb"(Prefix|Ontology|Class|ObjectProperty|DataProperty|Individual):\s",
    "N-Quads": _TRIPLE + _NODE + rb"[ \t]*\.",
}
_BY_SUFFIX = {".nt": "N-Triples", ".nq": "N-Quads", ".jsonld": "JSON-LD", ".json": "JSON-LD"}
_DIRECTIVE = re.compile(rb"@?(prefix|base)\s", re.IGNORECASE)
OWL_SYNTAXES = {"OWL/XML": "owx", "OWL functional syntax": "ofn", "Manchester syntax": "omn"}


def _start(document: Document) -> int:
    comments = _COMMENTS.match(document.text)
    return comments.end() if comments else 0


def syntax_of(document: Document) -> str:
    """Return the syntax, going by the suffix only if the start is ambiguous. `XML` is RDF/XML or OWL/XML."""
    start = _start(document)
    for syntax, pattern in _STARTS.items():
        if re.compile(pattern).match(document.text, start):
            return syntax
    if document.suffix in _BY_SUFFIX and not _DIRECTIVE.match(document.text, start):
        return _BY_SUFFIX[document.suffix]
    return "TriG" if document.suffix == ".trig" else "Turtle"


def starts_as_lines(document: Document) -> bool:
    """Return whether the first statement is one of N-Triples, as in dumps that are named `.ttl`."""
    return bool(re.compile(_TRIPLE + rb"\.").match(document.text, _start(document)))


def to_rdf_xml(text: bytes, syntax: str, place: str) -> tuple[bytes, dict[str, str]]:
    """Return the ontology as RDF/XML, with its rules, and its prefixes."""
    import pyhornedowl

    text = with_standard_names(text) if syntax == "Manchester syntax" else text
    text = with_named_individuals(text, syntax)
    try:
        ontology = pyhornedowl.open_ontology_from_string(text.decode(), OWL_SYNTAXES[syntax])  # type: ignore[arg-type]
        return ontology.save_to_string("rdf").encode(), dict(ontology.prefix_mapping)
    except BaseException as error:
        # A Rust panic arrives as a BaseException of a class that cannot be imported.
        if not isinstance(error, ValueError) and type(error).__name__ != "PanicException":
            raise
        raise InputError(_explained(str(error), text, syntax, place)) from None


def _explained(debug: str, text: bytes, syntax: str, place: str) -> str:
    """Extract the line and the cause from the library's message, which is a printed Rust value."""
    if offset := re.search(r"(?:BytePosition\(|ByteSpan\(|in position )(\d+)", debug):
        line = text.count(b"\n", 0, int(offset[1])) + 1
        place = f"{place}:{line}"
    if expected := re.search(r"positives: \[([^\]]+)\]", debug):
        debug = "expected " + " or ".join(expected[1].split(", ")[:6])
    elif stated := re.search(r'ValidityError\("(.*)",', debug):
        debug = stated[1]
    return f"{place}: not valid {syntax}: {debug[:300]}."

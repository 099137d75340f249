"""Recognises a document's syntax by how it starts. The suffix decides only where the start is ambiguous."""

import re

import pyoxigraph as ox

from semkb.store.files import Document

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


def _start(document: Document) -> int:
    comments = _COMMENTS.match(document.text)
    return comments.end() if comments else 0


def syntax_of(document: Document) -> str:
    """Return the name of the syntax; `XML` stands for both RDF/XML and OWL/XML."""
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

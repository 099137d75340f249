"""Turns a document of any syntax into N-Quads."""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

import pyoxigraph as ox

from semkb import progress
from semkb.errors import InputError, some_of, warn
from semkb.store.blank_nodes import is_plainly_spaced, relabelled
from semkb.store.files import Document
from semkb.store.nesting import check_nesting
from semkb.store.owl_syntaxes import restored
from semkb.store.scanning import count
from semkb.store.syntaxes import OWL_SYNTAXES, RDF_SYNTAXES, XML, starts_as_lines, syntax_of, to_rdf_xml
from semkb.store.xml_documents import read_xml
from semkb.vocabulary import OWL, PREFIXES, RDF, SEMKB

N_QUADS = ox.RdfFormat.N_QUADS
Statement = tuple[ox.NamedNode, str, ox.NamedNode | ox.Literal]
"""A subject, the IRI of a property, and a value."""
MAX_TERM_BYTES = 2**24  # the buffer of Oxigraph's parser
_LINE_SYNTAXES = ("N-Triples", "N-Quads")
_LINES_PER_BLOCK = 500
_UNMAPPED_KEY = re.compile(rb"^\S+ <([^:\n]*?)> .*\n", re.MULTILINE)


@dataclass(frozen=True)
class BadLine:
    """A line that was skipped."""

    file: str
    line: int
    cause: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.cause}"


@dataclass
class Parsed:
    """A document's statements, one a line, with every fact in the default graph."""

    quads: bytes
    syntax: str
    prefixes: dict[str, str] = field(default_factory=dict)
    bad_lines: list[BadLine] = field(default_factory=list)


def parse(document: Document, *, skip_bad_lines: bool = False) -> Parsed:
    """Read a document. Plain N-Triples passes unchecked, to be parsed only once, when it is indexed."""
    syntax = syntax_of(document)
    check_nesting(document.text, syntax, document.place)
    if skip_bad_lines and syntax in _LINE_SYNTAXES:
        parsed = _good_lines(document, syntax)
    elif syntax == "N-Triples" and is_plainly_spaced(text := _trimmed(document.text)) and not _has_spare_lines(text):
        parsed = Parsed(text, syntax)
    elif syntax == XML:
        parsed = _parse_xml(document)
    elif syntax in OWL_SYNTAXES:
        parsed = _parse_owl(document, syntax)
    elif syntax == "Turtle":
        parsed = _parse_turtle(document, skip_bad_lines)
    else:
        parsed = _parse_rdf(document, syntax)
    parsed.quads = relabelled(parsed.quads)
    if parsed.syntax in ("N-Quads", "TriG", "JSON-LD"):
        parsed.quads = with_graphs_as_facts(parsed.quads)
    parsed.prefixes = usable_prefixes(parsed.prefixes)
    return parsed


def _trimmed(text: bytes) -> bytes:
    return text.rstrip() + b"\n" if text.endswith(b"\n\n") else text


def _has_spare_lines(text: bytes) -> bool:
    """Return whether the text may have lines that are not statements, such as comments."""
    return count(text, b"\n") != count(text, b".\n") or not text.endswith(b"\n") or text.startswith(b"#")


def usable_prefixes(prefixes: dict[str, str]) -> dict[str, str]:
    """Return the prefixes that SPARQL accepts and that are not built in."""
    usable = {}
    for prefix, namespace in prefixes.items():
        if prefix not in PREFIXES and prefix != "xml" and (prefix or namespace not in PREFIXES.values()):
            with suppress(ValueError):
                usable[prefix] = ox.NamedNode(str(namespace)).value
    return usable


def write_quads(quads: object) -> bytes:
    """Serialise quads or triples as N-Quads."""
    return ox.serialize(quads, format=N_QUADS) or b""  # type: ignore[arg-type]


def write_statements(statements: Iterable[Statement], graph: ox.NamedNode) -> bytes:
    return write_quads(ox.Quad(subject, ox.NamedNode(iri), value, graph) for subject, iri, value in statements)


def checked_quads(facts: bytes, records: bytes, name: str) -> bytes:
    """Validate `facts` (N-Triples) and `records` (N-Quads in semkb's graphs), and return both as N-Quads."""
    with reporting_errors(name, "RDF"):
        notes = list(ox.parse(records, N_QUADS))
        quads = write_quads(ox.parse(facts, ox.RdfFormat.N_TRIPLES)) + write_quads(notes)
    if not all(str(graph).startswith(f"<{SEMKB}") for graph in {note.graph_name for note in notes}):
        raise InputError(f"{name}: records must be in graphs whose names start with {SEMKB}")
    return quads


def with_graphs_as_facts(quads: bytes) -> bytes:
    """Return the quads, plus a copy in the default graph of each that is in one of the user's named graphs."""
    named = (
        quad.triple
        for quad in ox.parse(quads, N_QUADS)
        if not isinstance(graph := quad.graph_name, ox.DefaultGraph) and not graph.value.startswith(SEMKB)
    )
    return b"".join(dict.fromkeys((quads + write_quads(named)).splitlines(keepends=True)))


def _cause(error: SyntaxError) -> str:
    cause = re.sub(r"^Parser error (at|between) line[^:]*: ", "", error.msg)
    if "LoadDocumentCallback" in cause:
        return "its @context is in another document, which semkb does not fetch. Paste the context in"
    return cause[:300].rstrip(".")


@contextmanager
def reporting_errors(place: str, syntax: str) -> Iterator[None]:
    """Turn the errors of Oxigraph's parser into messages with place, cause and way out."""
    try:
        yield
    except SyntaxError as error:
        position = "".join(f":{number}" for number in (error.lineno, error.offset) if number)
        message = f"{place}{position}: not valid {syntax}: {_cause(error)}."
        advice = " Correct it, or load the other lines with --skip-bad-lines (skip_bad_lines=True)."
        raise InputError(message + advice if syntax in _LINE_SYNTAXES else message) from None
    except MemoryError:
        raise InputError(f"{place} has a term over 16 MiB, or an unclosed quote.") from None


class _LineByLine(io.BytesIO):
    """Hands a parser no more than a line at a time, so that its position is that of an error."""

    def read(self, size: int | None = -1) -> bytes:
        return self.readline(size)


def _parse_rdf(document: Document, syntax: str, *, lenient: bool = False) -> Parsed:
    form = RDF_SYNTAXES[syntax]
    with reporting_errors(document.place, syntax):
        try:
            # Strict JSON-LD drops a statement with a bad IRI without a word; this way the next step reports it.
            parser = ox.parse(document.text, form, base_iri=document.base, lenient=lenient or syntax == "JSON-LD")
            parsed = Parsed(write_quads(parser), syntax, parser.prefixes)
        except SyntaxError as error:
            # RDF/XML forbids a repeated rdf:ID, but editors write it, and it can mean only the same thing again.
            if "already been used as rdf:ID" in error.msg and not lenient:
                return _parse_rdf(document, syntax, lenient=True)
            if not error.lineno:
                lines = _LineByLine(document.text)
                with suppress(SyntaxError):
                    write_quads(ox.parse(lines, form, base_iri=document.base, lenient=lenient))
                error.lineno = document.text.count(b"\n", 0, max(lines.tell() - 1, 0)) + 1
            raise
    if syntax == "JSON-LD":
        parsed.quads = _checked_json_ld(parsed.quads, document)
    elif lenient:
        _check_statements(parsed.quads, document.place, syntax)
    return parsed


def _check_statements(quads: bytes, place: str, syntax: str) -> None:
    """Refuse the bad IRIs that a lenient parser has let through."""
    try:
        write_quads(ox.parse(quads, N_QUADS))
    except SyntaxError as error:
        statement = quads.split(b"\n")[(error.lineno or 1) - 1].decode()[:200]
        raise InputError(f"{place}: not valid {syntax}: {_cause(error)}, in {statement}") from None


def _checked_json_ld(quads: bytes, document: Document) -> bytes:
    """Check the lenient parser's quads for bad IRIs, and drop with a warning the keys that the context does not map."""
    keys = list(dict.fromkeys(key.decode() for key in _UNMAPPED_KEY.findall(quads)))
    mapped = _UNMAPPED_KEY.sub(b"", quads)
    if not mapped and b'"@' not in document.text and document.text.strip() != b"[]":
        raise InputError(f"{document.place} is JSON but not JSON-LD. Give it a @context.")
    _check_statements(mapped, document.place, "JSON-LD")
    if keys:
        with reporting_errors(
            document.place, "JSON-LD"
        ):  # the strict parser also leaves out what is nested under such a key
            quads = write_quads(ox.parse(document.text, ox.RdfFormat.JSON_LD, base_iri=document.base))
        warn(f"{document.place}: keys with no IRI were left out: {some_of(keys)}. Add them to its @context.")
    return quads


def _parse_turtle(document: Document, skip_bad_lines: bool) -> Parsed:
    try:
        return _parse_rdf(document, "Turtle")
    except InputError as error:
        for syntax in ("TriG", "N-Quads"):  # these start as Turtle does
            with suppress(InputError):
                return _parse_rdf(document, syntax)
        if not skip_bad_lines:
            raise
        if starts_as_lines(document):
            return _good_lines(document, "N-Quads")
        raise InputError(f"{error} Lines can be skipped only in N-Triples and N-Quads.") from None


def _parse_xml(document: Document) -> Parsed:
    xml = read_xml(document.text, document.place)
    document = replace(document, text=xml.text)
    if xml.root == f"{OWL} Ontology" and not re.search(rb"\brdf:about\s*=", xml.text[:4096]):
        check_nesting(document.text, "OWL/XML", document.place)
        return _parse_owl(document, "OWL/XML")
    if xml.root.lower().endswith("html") or RDF not in xml.prefixes.values():
        kind = "a web page" if xml.root.lower().endswith("html") else f"XML of <{xml.root.split(' ')[-1]}>"
        raise InputError(f"{document.place} is {kind}, not RDF/XML or OWL/XML. Check where it came from.")
    return replace(_parse_rdf(document, "RDF/XML"), prefixes=xml.prefixes)


def _parse_owl(document: Document, syntax: str) -> Parsed:
    text, prefixes = to_rdf_xml(document.text, syntax, document.place)
    with reporting_errors(document.place, syntax):
        quads = restored(write_quads(ox.parse(text, ox.RdfFormat.RDF_XML, base_iri=document.base)))
    return Parsed(b"".join(dict.fromkeys(quads.splitlines(keepends=True))), syntax, prefixes)


def _good_lines(document: Document, syntax: str) -> Parsed:
    """Parse by blocks, and a failing block line by line, so that a bad line cannot take a good one along."""
    lines, good, bad = document.text.splitlines(keepends=True), [], []
    form = RDF_SYNTAXES[syntax]
    for start in range(0, len(lines), _LINES_PER_BLOCK):
        progress.report(f"Checking the lines of {document.place}", start, len(lines))
        block = lines[start : start + _LINES_PER_BLOCK]
        try:
            good.append(write_quads(ox.parse(b"".join(block), form)))
        except SyntaxError, MemoryError:
            for number, line in enumerate(block, start + 1):
                try:
                    good.append(write_quads(ox.parse(line, form)))
                except SyntaxError as error:
                    bad.append(BadLine(document.place, number, _cause(error)))
                except MemoryError:
                    bad.append(BadLine(document.place, number, "a term is over 16 MiB"))
    if bad and not any(good):
        raise InputError(f"{bad[0]}. No line of the file is valid {syntax}.")
    return Parsed(b"".join(good), syntax, bad_lines=bad)

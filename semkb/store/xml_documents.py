"""Checks an XML document and expands its entities, which the RDF and OWL parsers do partly or unboundedly."""

import re
from collections import Counter
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from xml.parsers import expat

from semkb.errors import InputError

# Entities may make a document this many times longer, plus the allowance.
MAX_ENTITY_GROWTH = 10
ENTITY_ALLOWANCE = 2**20

_REFERENCE = re.compile(rb"<!\[CDATA\[.*?\]\]>|<!--.*?-->|&([^\s&;#<]+);", re.DOTALL)
_DECLARATION = re.compile(rb"\A(\s*)<\?xml\s[^>]*\?>")


@dataclass
class XmlDocument:
    """Well-formed UTF-8 XML without a DOCTYPE, on the same lines as the original."""

    text: bytes
    root: str
    prefixes: dict[str, str]


class _PrologEnd(Exception):
    pass


def _doctype(text: bytes) -> tuple[int, dict[bytes, bytes | None]]:
    """Return where the DOCTYPE ends (0 without one), and its entities. An external entity has the value None."""
    parser = expat.ParserCreate("utf-8")
    entities: dict[bytes, bytes | None] = {}

    def declare(name: str, is_parameter: bool, value: str | None, *_: object) -> None:
        if not is_parameter and name not in ("amp", "lt", "gt", "quot", "apos"):
            if value is not None and "<" not in value:  # it may land inside an attribute's quotes
                value = value.replace('"', "&quot;").replace("'", "&apos;")
            entities.setdefault(name.encode(), None if value is None else value.encode())

    def stop(*element: object) -> None:
        raise _PrologEnd(0 if element else text.index(b">", parser.CurrentByteIndex) + 1)

    parser.EntityDeclHandler = declare
    parser.EndDoctypeDeclHandler = parser.StartElementHandler = stop
    try:
        for start in range(0, len(text), 2**16):
            parser.Parse(text[start : start + 2**16])
    except _PrologEnd as end:
        return end.args[0], entities
    return 0, {}


def _expanded(body: bytes, entities: dict[bytes, bytes | None], place: str) -> bytes:
    def uses(text: bytes) -> Counter[bytes]:
        return Counter(name for name in _REFERENCE.findall(text) if name in entities)

    # The body counts as one more entity, and sizes are known before anything is expanded.
    texts, needs, pending = {b"": body}, {}, [b""]
    while pending:
        name = pending.pop()
        needs[name] = uses(texts[name])
        for used in needs[name].keys() - texts.keys():
            if (value := entities[used]) is None:
                raise InputError(
                    f"{place}: the entity &{used.decode()}; names another file, which semkb does not open. "
                    "Write its text in place."
                )
            texts[used] = value
            pending.append(used)
    try:
        order = list(TopologicalSorter(needs).static_order())
    except CycleError as error:
        raise InputError(f"{place}: the entity &{error.args[1][0].decode()}; contains itself.") from None
    sizes: dict[bytes, int] = {}
    limit = MAX_ENTITY_GROWTH * (len(body) + sum(len(v or b"") for v in entities.values())) + ENTITY_ALLOWANCE
    for name in order:
        sizes[name] = len(texts[name]) + sum(sizes[used] * times for used, times in needs[name].items())
        if sizes[name] > limit:
            raise InputError(
                f"{place}: its XML entities would make it over {MAX_ENTITY_GROWTH} times as long, which is "
                "the limit. Save it without entities."
            )
    for name in order:
        texts[name] = _REFERENCE.sub(lambda found: texts.get(found[1], found[0]), texts[name])
    return texts[b""]


def read_xml(text: bytes, place: str) -> XmlDocument:
    """Prepare UTF-8 XML for a parser, or say at which line it is not well-formed."""
    text = _DECLARATION.sub(lambda found: b"\n" * found[0].count(b"\n"), text.replace(b"\r\n", b"\n"))
    document = XmlDocument(text, "", {})
    parser = expat.ParserCreate("utf-8", " ")

    def note_root(name: str, _: object) -> None:
        document.root = name
        parser.StartElementHandler = None

    parser.StartElementHandler = note_root
    parser.StartNamespaceDeclHandler = lambda prefix, iri: document.prefixes.setdefault(prefix or "", iri or "")
    try:
        end, entities = _doctype(text)
        if end:
            document.text = b"\n" * text.count(b"\n", 0, end) + _expanded(text[end:], entities, place)
        parser.Parse(document.text, True)
    except expat.ExpatError as error:
        if document.root.lower().endswith("html"):  # seldom well-formed, and refused by name instead
            return document
        cause = expat.ErrorString(error.code).replace("no element found", "the file ends too early")
        raise InputError(f"{place}:{error.lineno}:{error.offset + 1}: not well-formed XML: {cause}.") from None
    return document

"""Converts OWL/XML, functional and Manchester syntax to RDF/XML."""

import re

from semkb.errors import InputError

OWL_SYNTAXES = {"OWL/XML": "owx", "OWL functional syntax": "ofn", "Manchester syntax": "omn"}


def to_rdf_xml(text: bytes, syntax: str, place: str) -> tuple[bytes, dict[str, str]]:
    """Return the ontology as RDF/XML, with its rules, and its prefixes."""
    import pyhornedowl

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

"""Mends what the converter of OWL/XML, functional and Manchester syntax would get wrong, before and after it runs."""

import re
from xml.dom import minidom

from semkb.store.blank_nodes import ANONYMOUS, as_blank_nodes
from semkb.store.nesting import OWL_TEXT
from semkb.vocabulary import OWL, RULE_PREFIXES, SWRLB, TYPE, XSD

_WORDS = re.compile(OWL_TEXT + rb"|(?P<word>->|(?:[\w.:?%\x80-\xff]|-(?!>))++)(?=(?P<call>\s*\()?)")
# The built-ins of the SWRL submission, section 8.
_BUILT_IN = re.compile(
    rb"equal|notEqual|(less|greater)Than(OrEqual)?|add|subtract|multiply|divide|integerDivide|mod|pow|unary(Plus|Minus)"
    rb"|abs|ceiling|floor|round(HalfToEven)?|sin|cos|tan|booleanNot|string(EqualIgnoreCase|Concat|Length)|translate"
    rb"|substring(Before|After)?|normalizeSpace|(upper|lower)Case|contains(IgnoreCase)?|(starts|ends)With|matches"
    rb"|replace|tokenize|(yearMonth|dayTime)Duration|dateTime|date|time|subtract(Dates|Times)|resolveURI|anyURI"
    rb"|(add|subtract|multiply|divide)\w*(YearMonth|DayTime)Duration\w*|list(Concat|Intersection|Subtraction)|sublist"
).fullmatch
_FLOAT_MARK = re.compile(rb'(?<=[0-9.])[fF](?="\^\^<%sfloat>)' % XSD.encode())
_DECLARED = re.compile(
    rb"^<%s\w+> <%s> <%sNamedIndividual> \.\n" % tuple(map(str.encode, (ANONYMOUS, TYPE, OWL))), re.M
)


def _stand_in(label: bytes) -> str:
    return f"{ANONYMOUS}i{label.removeprefix(b'_:').hex()}"


def with_named_individuals(text: bytes, syntax: str) -> bytes:
    """Give each anonymous individual an IRI, since the converter never returns from a cycle of them."""
    if syntax == "OWL/XML":
        return _named_in_xml(text) if b"AnonymousIndividual" in text else text

    def named(found: re.Match[bytes]) -> bytes:
        return f"<{_stand_in(found[0])}>".encode() if found[0].startswith(b"_:") else found[0]

    return _WORDS.sub(named, text) if b"_:" in text else text


def _named_in_xml(text: bytes) -> bytes:
    document = minidom.parseString(text)
    for node in document.getElementsByTagNameNS("*", "AnonymousIndividual"):
        iri, prefix = _stand_in(node.getAttribute("nodeID").encode()), node.tagName.removesuffix("AnonymousIndividual")
        for child in list(node.childNodes):
            node.removeChild(child)
        if getattr(node.parentNode, "localName", "") in ("Annotation", "AnnotationAssertion"):
            node.tagName = prefix + "IRI"
            node.appendChild(document.createTextNode(iri))
        else:
            node.tagName = prefix + "NamedIndividual"
            node.setAttribute("IRI", iri)
    return document.toxml().encode()


def with_standard_names(manchester: bytes) -> bytes:
    """Declare the standard prefixes, and write out the built-ins that have none. Each line keeps its number."""
    calls, others, in_head = set[bytes](), set[bytes](), False
    for found in _WORDS.finditer(manchester):
        word = found["word"] or b""
        in_head = word == b"->" or (in_head and not word.endswith(b":"))
        (calls if found["call"] and not in_head else others).add(word)
    # A name that the file declares, states or derives is its own property.
    bare = {word for word in calls - {other.removeprefix(b":") for other in others} if _BUILT_IN(word)}
    used = {word.partition(b":")[0].decode() for word in calls | others if b":" in word[:-1]}
    missing = (each for each in sorted(used & RULE_PREFIXES.keys()) if f"{each}:".encode() not in others)
    declarations = "".join(f"Prefix: {prefix}: <{RULE_PREFIXES[prefix]}> " for prefix in missing)
    written_out = _WORDS.sub(lambda m: b"<%s%s>" % (SWRLB.encode(), m[0]) if m[0] in bare else m[0], manchester)
    return declarations.encode() + written_out


def restored(triples: bytes) -> bytes:
    """Make the individuals anonymous again, and take the `f` of `17.5f` out of the number."""
    return _FLOAT_MARK.sub(b"", as_blank_nodes(_DECLARED.sub(b"", triples)))

"""The namespaces that semkb knows."""

from collections.abc import Iterable, Mapping

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
OWL = "http://www.w3.org/2002/07/owl#"
XSD = "http://www.w3.org/2001/XMLSchema#"
SKOS = "http://www.w3.org/2004/02/skos/core#"
SWRL = "http://www.w3.org/2003/11/swrl#"
SWRLB = "http://www.w3.org/2003/11/swrlb#"
SWRLA = "http://swrl.stanford.edu/ontologies/3.3/swrla.owl#"
PROV = "http://www.w3.org/ns/prov#"
SEMKB = "urn:semkb:"
NAMES = SEMKB + "name/"
INFERRED = SEMKB + "inferred"
PREDICT, PROBABILITY = SEMKB + "predict", SEMKB + "predictProbability"
MODEL_FORMAT = "semkb-model"

PREFIXES = {"rdf": RDF, "rdfs": RDFS, "owl": OWL, "xsd": XSD, "skos": SKOS, "swrl": SWRL, "semkb": SEMKB}
RULE_PREFIXES = PREFIXES | {
    "swrlb": SWRLB,
    "swrla": SWRLA,
    "swrlx": "http://swrl.stanford.edu/ontologies/built-ins/3.3/swrlx.owl#",
    "swrlm": "http://swrl.stanford.edu/ontologies/built-ins/3.4/swrlm.owl#",
    "temporal": "http://swrl.stanford.edu/ontologies/built-ins/3.3/temporal.owl#",
    "sqwrl": "http://sqwrl.stanford.edu/ontologies/built-ins/3.4/sqwrl.owl#",
}

TYPE = RDF + "type"
LABEL = RDFS + "label"
SUBCLASS_OF = RDFS + "subClassOf"
SAME_AS = OWL + "sameAs"


def local_name(iri: str) -> str:
    """The part of an IRI after its last `#`, `/` or `:`."""
    stem = iri.rstrip("/#")
    return stem[max(stem.rfind("#"), stem.rfind("/")) + 1 :] if "/" in stem or "#" in stem else stem.split(":")[-1]


def prefix_lines(prefixes: Mapping[str, str], only: Iterable[str] | None = None) -> str:
    """SPARQL's declarations of all these prefixes, or of some."""
    return "".join(f"PREFIX {prefix}: <{prefixes[prefix]}>\n" for prefix in (prefixes if only is None else only))


def looks_like_iri(text: str) -> bool:
    """Whether a label or name is meant as a full IRI. A CURIE or a time would pass a parser's test too."""
    return "://" in text or text.startswith("urn:")


_BUILT_IN = (RDF, RDFS, OWL, XSD, SKOS, SWRL)


def expand(text: str, prefixes: Mapping[str, str]) -> str:
    """The IRI for a CURIE with a known prefix; any other text without spaces and angle brackets around it.

    Examples
    --------
    >>> expand("ex:age", {"ex": "https://example.org/"}), expand(" <urn:a> ", {}), expand("age", {})
    ('https://example.org/age', 'urn:a', 'age')
    """
    text = text.strip()
    if text.startswith("<") and text.endswith(">"):
        return text[1:-1].strip()
    prefix, colon, rest = text.partition(":")
    return prefixes[prefix] + rest if colon and prefix in prefixes and not rest.startswith("//") else text


def is_built_in(iri: str) -> bool:
    """Whether the term belongs to RDF, OWL or another of the languages that ontologies are written in."""
    return iri.startswith(_BUILT_IN)

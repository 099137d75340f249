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
WDT = "http://www.wikidata.org/prop/direct/"
OBO = "http://purl.obolibrary.org/obo/"
FHIR = "http://hl7.org/fhir/"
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
FIRST, REST = RDF + "first", RDF + "rest"


def local_name(iri: str) -> str:
    """Return the part of an IRI after its last `#`, `/` or `:`."""
    stem = iri.rstrip("/#")
    return stem[max(stem.rfind("#"), stem.rfind("/")) + 1 :] if "/" in stem or "#" in stem else stem.split(":")[-1]


def prefix_lines(prefixes: Mapping[str, str], only: Iterable[str] | None = None) -> str:
    """Return SPARQL's declarations of the prefixes in `only`, by default of all."""
    return "".join(f"PREFIX {prefix}: <{prefixes[prefix]}>\n" for prefix in (prefixes if only is None else only))


def looks_like_iri(text: str) -> bool:
    """Return whether the text is meant as a full IRI. A parser would also take a CURIE or a time for one."""
    return "://" in text or text.startswith("urn:")


def expand(text: str, prefixes: Mapping[str, str]) -> str:
    """Return the IRI of a CURIE with a known prefix. Strip any other text of spaces and angle brackets.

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
    """Return whether the term belongs to RDF, OWL or another language that ontologies are written in."""
    return iri.startswith((RDF, RDFS, OWL, XSD, SKOS, SWRL))

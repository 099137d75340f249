"""Finds where reification and Wikibase's data model state a hidden fact a second time."""

import re
from collections.abc import Iterator

from semkb.graph.interface import Graph
from semkb.vocabulary import OWL, RDF

INSTANCE_OF = ("http://www.wikidata.org/prop/direct/P31", "http://www.wikidata.org/prop/statement/P31")
"""The properties by which Wikidata gives an item's class."""

# The two ways to describe a fact: the property that names its predicate, and those that name its ends.
_REIFICATIONS = {
    RDF + "predicate": (RDF + "subject", RDF + "object"),
    OWL + "annotatedProperty": (OWL + "annotatedSource", OWL + "annotatedTarget"),
}
# Every Wikibase spells the forms of a property in these ways. Qualifiers and references are about other things.
_FORMS = ("", "direct/", "direct-normalized/", "statement/", "statement/value/", "statement/value-normalized/")
_WIKIBASE = re.compile(rf"(.+/prop/)(?:{'|'.join(_FORMS)})(P\d+)")


def reifying(graph: Graph, terms: set[str]) -> Iterator[tuple[str, str]]:
    """Yield the properties through which reified statements repeat facts of these terms, each with such a term."""
    for predicate, (subject, object_) in _REIFICATIONS.items():
        for described in sorted(graph.objects_among(predicate, terms) | graph.objects_among(object_, terms))[:1]:
            yield from ((subject, described), (object_, described))


def other_forms(graph: Graph, iri: str) -> set[str]:
    """Return the properties that hold the same facts as this one, although no axiom says so."""
    forms = {iri, *graph.synonyms(iri)}
    matches = filter(None, map(_WIKIBASE.fullmatch, forms))
    return forms | {match[1] + form + match[2] for match in matches for form in _FORMS}

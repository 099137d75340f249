"""The properties with which ontologies state that one term is a kind of another."""

from typing import Literal

from semkb.graph.index import Hop, Route
from semkb.vocabulary import OBO, OWL, RDFS, SKOS, SUBCLASS_OF, TYPE, WDT

Taxonomy = Literal["rdfs", "skos", "wikidata"]
CLASSES: Route = (Hop(SUBCLASS_OF),)
TAXONOMIES: dict[Taxonomy, Route] = {
    "rdfs": CLASSES,
    "skos": (
        *(Hop(SKOS + name) for name in ("broader", "broaderTransitive")),
        *(Hop(SKOS + name, inverse=True) for name in ("narrower", "narrowerTransitive")),
    ),
    "wikidata": (Hop(WDT + "P279"),),
}
"""For each usual form of hierarchy, the hops that lead up in it."""
KINDS_OF_TERM = (OWL + "Class", RDFS + "Class", SKOS + "Concept")
INSTANCE_OF = (TYPE, WDT + "P31")
FILLER, RESTRICTED = Hop(OWL + "someValuesFrom"), Hop(OWL + "onProperty")
THROUGH_RESTRICTIONS: Route = (*CLASSES, FILLER, RESTRICTED)
# These are worth following to any distance, although few files declare them transitive.
TRANSITIVE = frozenset({SUBCLASS_OF, SKOS + "broader", SKOS + "broaderTransitive", OBO + "BFO_0000050"})

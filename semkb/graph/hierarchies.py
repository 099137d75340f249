"""The properties with which ontologies state that one term is a kind of another."""

from semkb.graph.index import Hop, Route
from semkb.vocabulary import OBO, OWL, SKOS, SUBCLASS_OF, TYPE, WDT

CLASSES: Route = (Hop(SUBCLASS_OF),)
TAXONOMIES: tuple[Route, ...] = (
    CLASSES,
    (
        *(Hop(SKOS + name) for name in ("broader", "broaderTransitive")),
        *(Hop(SKOS + name, inverse=True) for name in ("narrower", "narrowerTransitive")),
    ),
    (Hop(WDT + "P279"),),
)
"""For each usual form of hierarchy, the hops that lead up in it."""
KIND_OF = frozenset(hop.property for taxonomy in TAXONOMIES for hop in taxonomy)
INSTANCE_OF = (TYPE, WDT + "P31")
FILLER, RESTRICTED = Hop(OWL + "someValuesFrom"), Hop(OWL + "onProperty")
THROUGH_RESTRICTIONS: Route = (*CLASSES, FILLER, RESTRICTED)
# These are worth following to any distance, although few files declare them transitive.
TRANSITIVE = frozenset({SUBCLASS_OF, SKOS + "broader", SKOS + "broaderTransitive", OBO + "BFO_0000050"})

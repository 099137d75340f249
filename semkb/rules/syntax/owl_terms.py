"""The vocabulary of OWL 2, to tell it from terms that only look like it."""

from rdflib.namespace import OWL as _RDFLIB_OWL
from rdflib.namespace import RDFS as _RDFLIB_RDFS

from semkb.vocabulary import OWL, RDF, XSD

OWL_TERMS = frozenset(map(str, dir(_RDFLIB_OWL))) | {OWL + "real", OWL + "rational"}
RDFS_TERMS = frozenset(map(str, dir(_RDFLIB_RDFS)))
FACETS = {
    XSD + "minInclusive": ">=",
    XSD + "minExclusive": ">",
    XSD + "maxInclusive": "<=",
    XSD + "maxExclusive": "<",
    **{XSD + name: name for name in ("length", "minLength", "maxLength", "pattern")},
    RDF + "langRange": "langRange",
}

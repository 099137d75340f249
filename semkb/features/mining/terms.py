"""Tells a vocabulary's terms from other nodes, and its own prose and bookkeeping from data."""

import numpy as np

from semkb.features.paths.frontier import has_any
from semkb.graph.hierarchies import KINDS_OF_TERM, TAXONOMIES
from semkb.graph.index import Hop, Nodes
from semkb.vocabulary import OBO, PROV, RDFS, SKOS, TYPE

_DUBLIN_CORE = ("http://purl.org/dc/terms/", "http://purl.org/dc/elements/1.1/")
_BOOKKEEPING = (
    *(RDFS, SKOS, PROV, OBO + "IAO_", OBO + "OMO_", *_DUBLIN_CORE),
    *("http://www.w3.org/2008/05/skos-xl#", "http://www.geneontology.org/formats/oboInOwl#", "http://wikiba.se/"),
    *(f"{scheme}://schema.org/{name}" for scheme in ("http", "https") for name in ("name", "description", "about")),
)
_RELATIONS = {SKOS + "related", *(_DUBLIN_CORE[0] + name for name in ("subject", "isPartOf", "hasPart"))}
_UPWARD = tuple(hop for upward in TAXONOMIES.values() for hop in upward)


def are_terms(nodes: Nodes) -> bool:
    """Return whether most of the nodes are classes or concepts."""
    index, (types, classes) = nodes.index, nodes.hop(Hop(TYPE))
    is_declared = types @ np.isin(classes.ids, index.iri_ids(KINDS_OF_TERM)) > 0
    return 2 * np.count_nonzero(is_declared | has_any(index, nodes.ids, _UPWARD)) > len(nodes.ids)


def is_bookkeeping(property: str) -> bool:
    """Return whether a well-known vocabulary has the property for naming, defining and cross-referencing terms."""
    return property.startswith(_BOOKKEEPING) and property not in _RELATIONS


def is_prose(terms: Nodes, hop: Hop) -> bool:
    """Return whether the hop leads to texts that few terms share, as any vocabulary's definitions and synonyms are."""
    matrix, reached = terms.hop(hop)
    return 2 * np.count_nonzero(terms.index.is_text(reached.ids)) > matrix.nnz

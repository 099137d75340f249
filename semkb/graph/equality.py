"""Which IRIs name the same thing."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyoxigraph as ox

from semkb.graph.index import NOWHERE
from semkb.graph.local import graph_of
from semkb.graph.merging import with_aliases
from semkb.sparql.terms import is_iri
from semkb.store import Store
from semkb.vocabulary import INFERRED, OWL, SAME_AS

_EQUALITIES = (SAME_AS, OWL + "equivalentClass", OWL + "equivalentProperty")


def aliases_of(store: Store, entities: Iterable[Any], inferred: bool = True) -> dict[str, list[str]]:
    """Return for each entity that `owl:sameAs` joins to others all its IRIs, sorted."""
    graph = graph_of(store)
    if not graph.used_properties([SAME_AS]):
        return {}
    iris = sorted({entity for entity in entities if isinstance(entity, str) and is_iri(entity)})
    index = with_aliases(graph.same_as_index(iris, inferred))[-1]
    ids, named = index.iri_ids(iris), np.arange(*index.iri_range)
    named = named[np.isin(index.same(named), ids[ids != NOWHERE])]
    groups = defaultdict(list)
    for first, iri in zip(index.same(named).tolist(), index.iris(named), strict=True):
        groups[first].append(iri)
    return {iri: sorted(groups[first]) for iri, first in zip(iris, ids.tolist(), strict=True) if len(groups[first]) > 1}


def first_aliases(store: Store, entities: Sequence[Any], inferred: bool = True) -> list[Any]:
    """Replace each entity by the first of its IRIs."""
    aliases = aliases_of(store, entities, inferred)
    return [aliases[entity][0] if entity in aliases else entity for entity in entities]


def equivalents(store: Store, iri: str) -> set[str]:
    """Return the term, with every class, property or individual that is stated to be the same."""
    graph, found = graph_of(store), [ox.NamedNode(iri)]
    for node in found if graph.used_properties(_EQUALITIES) else ():
        ends = {end for inverse in (False, True) for end in graph.neighbours(node, _EQUALITIES, inverse, _EQUALITIES)}
        found += [end for end in ends - {*found} if isinstance(end, ox.NamedNode) and _is_stated(store, node, end)]
    return {node.value for node in found}


def _is_stated(store: Store, one: ox.NamedNode, other: ox.NamedNode) -> bool:
    """Return False for two values that are the same only because some entity has both for a functional property."""
    links = (ox.Quad(a, ox.NamedNode(SAME_AS), b, ox.NamedNode(INFERRED)) for a, b in ((one, other), (other, one)))
    return not all(link in store.local.oxigraph for link in links)

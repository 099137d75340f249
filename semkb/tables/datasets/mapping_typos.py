"""Finds the names in a mapping that look like typos of an ontology's terms."""

from collections.abc import Iterator, Sequence

from semkb.errors import did_you_mean
from semkb.graph.local import graph_of
from semkb.graph.terms import matching_terms
from semkb.store import Store
from semkb.tables.datasets.mapping import TableMapping
from semkb.vocabulary import expand, local_name

_KINDS = ("property", "class", "individual")


def mapping_typos(mapping: TableMapping, stores: Sequence[Store]) -> Iterator[str]:
    """Yield a sentence for each IRI or CURIE that no store has, though one has other terms of its namespace."""
    prefixes = {prefix: iri for store in stores[::-1] for prefix, iri in store.prefixes.items()}
    names = [mapping.rows, *(meaning for _, meaning in mapping.labels)]
    names += [name for each in mapping.columns for name in (each.property, *dict(each.values).values())]
    for name in dict.fromkeys(name for name in names if ":" in name):
        iri = expand(name, prefixes)
        if any(matching_terms(store, iri, _KINDS) for store in stores):
            continue
        namespace = iri.removesuffix(local_name(iri))
        known = (each for store in stores for kind in _KINDS for each in graph_of(store).name_index(kind).keys)
        if siblings := [local_name(each) for each in known if namespace and each.startswith(namespace)]:
            yield f"The mapping names {name}, which the ontology lacks.{did_you_mean(local_name(iri), siblings)}"

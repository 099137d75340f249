"""Counts what a store holds."""

from typing import Any

from semkb import sparql
from semkb.graph.labels import curies
from semkb.graph.local import graph_of
from semkb.store.imports import bare
from semkb.store.store import Store
from semkb.vocabulary import OWL, RDF, RDFS, SWRL, is_built_in

_CLASS_TYPES = (OWL + "Class", RDFS + "Class")
_PROPERTY_TYPES = (OWL + "ObjectProperty", OWL + "DatatypeProperty", RDF + "Property")


def _counts(store: Store, use: str, declared_as: tuple[str, ...]) -> list[dict[str, Any]]:
    """Count the terms that are used or declared. The user's own come first, and then the most used."""
    counts = {iri: 0 for kind in declared_as for iri in graph_of(store).iris("?term a $kind", kind=sparql.Iri(kind))}
    template = "SELECT ?term (COUNT(*) AS ?n) { $use } GROUP BY ?term HAVING isIRI(?term)"
    rows = sparql.run(store.oxigraph, sparql.query(template, use=sparql.patterns(use)))
    counts |= {term.value: int(count.value) for term, count in rows}
    order, prefixes = sorted(counts, key=lambda iri: (is_built_in(iri), -counts[iri], iri)), store.prefixes
    plain = {iri: [form for form in curies(iri, prefixes) if not {"/", "#"} & set(form)] for iri in order}
    return [{"iri": iri, "name": min(plain[iri], key=len, default=iri), "count": counts[iri]} for iri in order]


def overview(store: Store) -> dict[str, Any]:
    """Return the store's facts, sources, classes, properties, rules and prefixes, as plain data."""
    sources = store.sources()
    classes = _counts(store, "?s a ?term", _CLASS_TYPES)
    declared = {bare(iri) for source in sources for iri in source.declares}
    return {
        "facts": len(store),
        "inferred": store.n_inferred,
        "sources": [
            {key: getattr(source, key) for key in ("name", "kind", "syntax", "statements", "skipped", "requested")}
            for source in sources
        ],
        "missing_imports": sorted({iri for each in sources for iri in each.missing if bare(iri) not in declared}),
        "classes": classes,
        "properties": _counts(store, "?s ?term ?o", _PROPERTY_TYPES),
        "rules": sum(each["count"] for each in classes if each["iri"] == SWRL + "Imp"),
        "prefixes": store.prefixes,
    }

"""Says which entities an exported query predicts."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

from pyoxigraph import NamedNode
from pyoxigraph import Store as OxigraphStore

from semkb.errors import InputError
from semkb.features.columns import Column
from semkb.features.entities import as_entities
from semkb.features.feature import Feature
from semkb.features.lookup import are_known
from semkb.features.paths.feature import IsA, PathFeature
from semkb.features.queries.outline import Outline
from semkb.features.sources import source_of
from semkb.graph.hidden import Hidden
from semkb.graph.names import matching_terms, resolve_term
from semkb.models.exporting.portable import portable
from semkb.models.exporting.syntax import Population
from semkb.store import Store
from semkb.store.query import run_query
from semkb.tables.datasets import column_properties
from semkb.vocabulary import PREFIXES, TYPE, expand, is_built_in, prefix_lines

_EVERYTHING = "{ ?entity ?any_link ?any_node } UNION { ?any_node ?any_link ?entity } FILTER(isIRI(?entity))"


def common_class(store: Store | None, entities: Sequence[str | None] | None, hidden: Hidden) -> str | None:
    """The most general class that holds all these entities; a hidden one only if there is no other."""
    if store is None or entities is None:
        return None
    known = [entity for entity, is_known in zip(entities, are_known(store, entities), strict=True) if is_known]
    if not known:
        return None
    source = source_of(store)
    types: Any = store.query(f"SELECT ?type {{ <{known[0]}> <{TYPE}> ?type FILTER(isIRI(?type)) }}")
    classes = {iri for own in types["type"] for iri in (own, *source.superclasses(own)) if not is_built_in(iri)}
    ordered = sorted(classes, key=lambda iri: (iri in hidden.classes, len(source.superclasses(iri)), iri))
    members = source.values(known, [PathFeature((), start=(IsA(iri),)) for iri in ordered])
    return next((iri for iri, holds in zip(ordered, members, strict=True) if holds.all()), None)


def population_of(given: Any, store: Store | None, default: str | None, features: Sequence[Feature]) -> Population:
    """`given` is a class, IRIs or a graph pattern. Without it: the `default` class, a dataset's rows, or every IRI."""
    prefixes = PREFIXES if store is None else store.prefixes
    if isinstance(given, str) and "?entity" in given:
        return Population(_without_prefixes(given, prefixes))
    if isinstance(given, PathLike):
        raise InputError("`entities` is a class, a list of IRIs or a graph pattern with ?entity, not a file.")
    if isinstance(given, str):
        is_class = store is not None and (matching_terms(store, given, ("class",)) or ":" not in given)
        if store is not None and not is_class and are_known(store, [expand(given, prefixes)])[0]:
            return population_of([given], store, None, ())
        default = expand(given, prefixes) if store is None else resolve_term(store, given, ("class",))
    elif given is not None:
        iris = dict.fromkeys(as_entities(given, prefixes))
        if not iris:
            raise InputError("`entities` is empty. Give a class or some IRIs, or leave it out.")
        return Population(f"VALUES ?entity {{ {' '.join(map(_iri, iris))} }}")
    if default:
        return Population(" ".join(portable([f"?entity rdf:type/rdfs:subClassOf* {_iri(default)} ."], "?class")))
    stored = [] if store is None else column_properties(store)
    columns = {feature.column for feature in features if isinstance(feature, Column)}
    datasets = {each.dataset for each in stored if each.column in columns}
    if properties := dict.fromkeys(f"<{each.property}>" for each in stored if each.dataset in datasets):
        return Population(f"VALUES ?any_link {{ {' '.join(properties)} }} ?entity ?any_link ?any_node", narrows=False)
    return Population(_EVERYTHING, narrows=False)


def _iri(text: str | None) -> str:
    try:
        return str(NamedNode(text or ""))
    except ValueError:
        raise InputError(f"{text!r} in `entities` is not an IRI. Give full IRIs, or CURIEs of the store.") from None


def _without_prefixes(pattern: str, prefixes: dict[str, str]) -> str:
    from semkb.models.exporting.subqueries import standalone

    is_query = pattern.lstrip().upper().startswith(("SELECT", "PREFIX", "BASE", "#"))
    query = pattern if is_query else f"SELECT ?entity {{ {pattern}\n}}"
    # On an empty store this only checks the syntax, and refuses SERVICE and updates.
    run_query(OxigraphStore(), query, prefixes, name="entities")
    text = prefix_lines(prefixes) + query
    return f"{{ {standalone(text, Outline(text, 'entities'), [])}\n}}"

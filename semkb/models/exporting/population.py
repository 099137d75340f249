"""Says which entities an exported query predicts."""

from collections.abc import Sequence
from itertools import compress, filterfalse
from os import PathLike
from typing import Any

import numpy as np
from pyoxigraph import Store as OxigraphStore

from semkb import sparql
from semkb.errors import InputError
from semkb.features.columns import Column
from semkb.features.export import Population
from semkb.features.feature import Feature
from semkb.features.rows import as_entities
from semkb.graph.hidden import Hidden
from semkb.graph.local import graph_of
from semkb.graph.terms import matching_terms, resolve_term
from semkb.sparql.lexer import tokens
from semkb.sparql.portable import MEMBER_OF, for_virtuoso
from semkb.store import Store
from semkb.store.query import run_query
from semkb.tables.datasets import column_properties
from semkb.tables.datasets.minting import event_link
from semkb.vocabulary import PREFIXES, expand, is_built_in

_EVERYTHING = "{ ?entity ?any_link ?any_node } UNION { ?any_node ?any_link ?entity } FILTER(isIRI(?entity))"


def common_class(store: Store | None, entities: Sequence[str | None] | None, hidden: Hidden) -> str | None:
    """Return the most general class that holds all these entities; a hidden one only if there is no other."""
    if store is None or not (known := list(compress(entities or (), graph_of(store).known(entities or ())))):
        return None
    view = graph_of(store).view(known)
    view.classify(())
    members, classes = view.index.classes(view.index.iri_ids(known))
    shared = view.index.iris(classes[np.bincount(members.indices, minlength=len(classes)) == len(known)])
    return min(
        filterfalse(is_built_in, shared),
        key=lambda iri: (iri in hidden.classes, len(view.index.superclasses(iri)), iri),
        default=None,
    )


def population_of(given: Any, store: Store | None, default: str | None, features: Sequence[Feature]) -> Population:
    """Read `given` as a class, IRIs or a pattern. Without it, take the `default` class, a dataset's rows, or all."""
    prefixes = PREFIXES if store is None else store.prefixes
    if isinstance(given, str) and "?entity" in given:
        return Population((_users_pattern(given, prefixes),))
    if isinstance(given, PathLike):
        raise InputError("`entities` is a class, a list of IRIs or a graph pattern with ?entity, not a file.")
    if isinstance(given, str):
        is_class = store is not None and (matching_terms(store, given, ("class",)) or ":" not in given)
        if store is not None and not is_class and graph_of(store).known([expand(given, prefixes)])[0]:
            return population_of([given], store, None, ())
        default = expand(given, prefixes) if store is None else resolve_term(store, given, ("class",))
    elif given is not None:
        iris = dict.fromkeys(as_entities(given, prefixes))
        if not iris:
            raise InputError("`entities` is empty. Give a class or some IRIs, or leave it out.")
        return Population(sparql.patterns("VALUES ?entity { $iris }", iris=map(_iri, iris)))
    if default:
        return Population(for_virtuoso((sparql.Triple(sparql.ENTITY, MEMBER_OF, _iri(default)),), "class"))
    stored = [] if store is None else column_properties(store)
    columns = {feature.column for feature in features if isinstance(feature, Column)}
    datasets = {each.dataset for each in stored if each.column in columns}
    if properties := dict.fromkeys(f"<{each.property}>" for each in stored if each.dataset in datasets):
        template = "VALUES ?any_link { $properties } ?entity ?any_link ?any_node"
        where = sparql.patterns(template, properties=properties)
        for link in sorted(graph_of(store).used_properties(map(event_link, datasets))) if store is not None else ():
            where += sparql.patterns("MINUS { ?any_owner $link ?entity }", link=sparql.Iri(link))
        return Population(where, narrows=False)
    return Population(sparql.patterns(_EVERYTHING), narrows=False)


def _iri(text: str | None) -> sparql.Iri:
    try:
        return sparql.Iri(text or "")
    except ValueError:
        raise InputError(f"{text!r} in `entities` is not an IRI. Give full IRIs, or CURIEs of the store.") from None


def _users_pattern(pattern: str, prefixes: dict[str, str]) -> sparql.Select:
    is_query = tokens(pattern)[0].text in ("SELECT", "PREFIX", "BASE")
    query = pattern if is_query else f"SELECT ?entity {{ {pattern}\n}}"
    # On an empty store this only checks the syntax, and refuses SERVICE and updates.
    run_query(OxigraphStore(), query, prefixes, name="entities")
    return sparql.parse_query(query, prefixes, "entities")

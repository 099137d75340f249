"""Finds the term of a graph that a user names, and the names under which terms are shown."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from semkb.errors import InputError, did_you_mean, some_of
from semkb.graph.labels import shown_name, told_apart
from semkb.graph.local import LocalGraph, graph_of
from semkb.graph.merging import Merging
from semkb.store import Store
from semkb.vocabulary import NAMES, expand, is_built_in, local_name


def matching_terms(store: Store, name: str, kinds: Sequence[str] = ("property", "class")) -> list[str]:
    """Return the IRIs that `name` may mean, sorted: none, one, or several if it is ambiguous.

    An IRI or CURIE wins over a local name or label, a term of the user's own over one of RDF or OWL (so that
    "label" finds `ex:Label` before `rdfs:label`), and an exact spelling over one that differs in case,
    spaces, underscores or hyphens.
    """
    iri = expand(name, store.prefixes)
    if "property" in kinds and LocalGraph(store.local).has_property(iri):  # spares reading all names
        return [iri]
    indexes = [graph_of(store).name_index(kind, name) for kind in kinds]
    if any(iri in index.keys for index in indexes):
        return [iri]
    spellings = [index.spellings(name) for index in indexes]
    exact, loose = ({iri for found in spellings for iri in found[tier]} for tier in (0, 1))
    own_exact, own_loose = ({iri for iri in found if not is_built_in(iri)} for found in (exact, loose))
    # A name in rule text is a term of its own only if it stands for no other.
    unnamed = ({iri for iri in found if not iri.startswith(NAMES)} for found in (own_exact, own_loose))
    return sorted(next(filter(None, (*unnamed, own_exact, own_loose, exact)), loose))


def resolve_term(store: Store, name: str, kinds: Sequence[str] = ("property", "class")) -> str:
    """Return the IRI of the one term of these kinds that an IRI, a CURIE, a local name or a label means.

    Raise `InputError` with the nearest names if nothing matches, or with the candidates if several do.
    """
    found = matching_terms(store, name, kinds)
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"{name!r} could be {some_of(found)}. Give the IRI or CURIE of the one you mean.")
    end = local_name(expand(name, store.prefixes))
    indexes = [graph_of(store).name_index(kind, end) for kind in kinds]
    elsewhere = matching_terms(store, end, kinds) if end != name else []
    hint = did_you_mean(end, (known for index in indexes for known in index.exact))
    if elsewhere:
        hint = f" Did you mean {some_of(elsewhere, 3)}?"
    raise InputError(
        f"The store has no {' or '.join(kinds)} called {name!r}." + (hint or " Check that its file is loaded.")
    )


def own_matching_terms(store: Store, name: str) -> list[str]:
    """Return `matching_terms` for a name that may be a column's: one called "label" or "type" means no RDF term."""
    return [iri for iri in matching_terms(store, name) if not is_built_in(iri) or ":" in name]


def any_matching_terms(store: Store, name: str) -> list[str]:
    return matching_terms(store, name, _likely_kinds(store, name))


def resolve_any_term(store: Store, name: str) -> str:
    return resolve_term(store, name, _likely_kinds(store, name))


def _likely_kinds(store: Store, name: str) -> tuple[str, ...]:
    """Prefer properties and classes, unless an individual's name fits better. There may be millions of those."""
    graph, kinds = graph_of(store), ("property", "class")
    if not (found := matching_terms(store, name)):
        return ("individual",) if matching_terms(store, name, ("individual",)) else kinds
    if found == [expand(name, store.prefixes)] or any(graph.name_index(k, name).spellings(name)[0] for k in kinds):
        return kinds
    return ("individual",) if graph.name_index("individual", name).spellings(name)[0] else kinds


def term_labels(
    store: Store, terms: Iterable[tuple[str, bool]], language: str, merging: Merging | None = None
) -> dict[str, str]:
    """Return a distinct name for each (IRI, whether it is a property). `matching_terms` finds the IRI by it."""
    terms, sharing = sorted(set(terms)), defaultdict(list)
    labels = graph_of(store).labels((iri for iri, _ in terms), language, merging)
    for iri, is_property in terms:
        sharing[shown_name(iri, labels.get(iri, ()), language, is_property), is_property].append(iri)
    return {iri: name for (shared, _), iris in sharing.items() for iri, name in told_apart(shared, iris).items()}


def term_label(store: Store, iri: str, language: str, is_property: bool = False) -> str:
    return term_labels(store, [(iri, is_property)], language)[iri]

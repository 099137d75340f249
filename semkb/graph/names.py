"""Finds the IRIs that users mean when they write a CURIE, a local name or a label."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING
from urllib.parse import unquote

from pyoxigraph import DefaultGraph, Literal, NamedNode

from semkb.errors import InputError, did_you_mean, some_of
from semkb.vocabulary import LABEL, NAMES, OWL, RDF, RDFS, SKOS, expand, is_built_in, local_name

if TYPE_CHECKING:
    from semkb.store import Store

OBJECT_PROPERTY_TYPES = [
    f"{OWL}{kind}Property" for kind in ("Object", "Transitive", "Symmetric", "Asymmetric", "InverseFunctional")
]
_PROPERTY_TYPES = [
    RDF + "Property",
    *OBJECT_PROPERTY_TYPES,
    *(f"{OWL}{kind}Property" for kind in ("Datatype", "Annotation", "Functional")),
]
TERM_PATTERNS = {
    "property": [
        "?s ?term ?o",
        *(f"?term a <{kind}>" for kind in _PROPERTY_TYPES),
        *(f"?term <{RDFS}{axiom}> ?o" for axiom in ("domain", "range", "subPropertyOf")),
        *(f"?s <{axiom}> ?term" for axiom in (RDFS + "subPropertyOf", OWL + "inverseOf", OWL + "onProperty")),
    ],
    "class": [
        "?s a ?term",
        *(f"?term a <{namespace}Class>" for namespace in (OWL, RDFS)),
        *(f"?term <{axiom}> ?o" for axiom in (RDFS + "subClassOf", OWL + "equivalentClass")),
        *(f"?s <{axiom}> ?term" for axiom in (RDFS + "subClassOf", OWL + "equivalentClass", RDFS + "domain")),
    ],
    "individual": ["?term ?p ?o", "?s ?p ?term"],
}
_LABELS = (NamedNode(LABEL), NamedNode(SKOS + "prefLabel"))
_IGNORED = re.compile(r"[\s_-]+(?<!^-)")


def loosely(name: str) -> str:
    """The name without case, spaces, underscores and hyphens."""
    return _IGNORED.sub("", unicodedata.normalize("NFKC", name)).casefold()


class NameIndex:
    """Some IRIs of a store, by their local names and their labels in any language."""

    def __init__(self, labels: Mapping[str, Iterable[str]]) -> None:
        self.iris = set(labels)
        self.exact: dict[str, set[str]] = defaultdict(set)
        self._loose: dict[str, set[str]] = defaultdict(set)
        for iri in self.iris:
            for name in (unquote(local_name(iri)), *labels[iri]):
                self.exact[name].add(iri)
                self._loose[loosely(name)].add(iri)

    def spellings(self, name: str) -> tuple[set[str], set[str]]:
        """The IRIs with exactly this name, and those that have it when case and spacing are ignored."""
        return self.exact.get(name.strip(), set()), self._loose.get(loosely(name) or " ", set())


def labels_of(store: Store, iri: str) -> list[str]:
    """The IRI's labels in all languages."""
    facts = store.facts_for(f"ASK {{ <{iri}> {'|'.join(map(str, _LABELS))} ?label }}")
    return [
        quad.object.value
        for label in _LABELS
        for quad in facts.quads_for_pattern(NamedNode(iri), label, None, DefaultGraph())
        if isinstance(quad.object, Literal)
    ]


def select_iris(store: Store, pattern: str) -> set[str]:
    """The IRIs that `?term` takes in a graph pattern."""
    query = f"SELECT DISTINCT ?term {{ {pattern} }}"
    solutions = store.facts_for(query).query(query)
    return {row[0].value for row in solutions if isinstance(row[0], NamedNode)}  # type: ignore[union-attr]


def has_facts(store: Store, iri: str) -> bool:
    """Whether the text is the IRI of a property that some fact has."""
    try:
        return next(store.oxigraph.quads_for_pattern(None, NamedNode(iri), None, DefaultGraph()), None) is not None
    except ValueError:
        return False


def name_index(store: Store, kind: str, name: str = "") -> NameIndex:
    """The names of each "property", "class" or "individual" (any IRI but a property) in the store.

    Of a remote graph it may hold only the terms that `name` can mean.
    """

    def build() -> NameIndex:
        iris = set().union(*(select_iris(store, pattern) for pattern in TERM_PATTERNS[kind]))
        if kind == "individual":
            iris -= name_index(store, "property").iris
        return NameIndex({iri: labels_of(store, iri) for iri in iris})

    return store.names_for(kind, name) or store.cached(("names", kind), build)


def matching_terms(store: Store, name: str, kinds: Sequence[str] = ("property", "class")) -> list[str]:
    """The IRIs that `name` may mean, sorted: none, one, or several if it is ambiguous.

    An IRI or CURIE wins over a local name or label, a term of the user's own over one of RDF or OWL (so that
    "label" finds `ex:Label` before `rdfs:label`), and an exact spelling over one that differs in case,
    spaces, underscores or hyphens.
    """
    iri = expand(name, store.prefixes)
    if "property" in kinds and has_facts(store, iri):
        return [iri]
    indexes = [name_index(store, kind, name) for kind in kinds]
    if any(iri in index.iris for index in indexes):
        return [iri]
    spellings = [index.spellings(name) for index in indexes]
    exact, loose = ({iri for found in spellings for iri in found[tier]} for tier in (0, 1))
    own_exact, own_loose = ({iri for iri in found if not is_built_in(iri)} for found in (exact, loose))
    # A name in rule text is a term of its own only if it stands for no other.
    unnamed = ({iri for iri in found if not iri.startswith(NAMES)} for found in (own_exact, own_loose))
    return sorted(next(filter(None, (*unnamed, own_exact, own_loose, exact)), loose))


def resolve_term(store: Store, name: str, kinds: Sequence[str] = ("property", "class")) -> str:
    """The IRI of the one term that `name` means.

    Parameters
    ----------
    store : Store
        Its declared and used terms are the candidates.
    name : str
        An IRI, a CURIE, a local name or a label.
    kinds : sequence of {"property", "class", "individual"}
        What to look among.

    Raises
    ------
    InputError
        With the nearest names if nothing matches, or the candidates if several do.
    """
    found = matching_terms(store, name, kinds)
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"{name!r} could be {some_of(found)}. Give the IRI or CURIE of the one you mean.")
    end = local_name(expand(name, store.prefixes))
    indexes = [name_index(store, kind, end) for kind in kinds]
    elsewhere = matching_terms(store, end, kinds) if end != name else []
    hint = did_you_mean(end, (known for index in indexes for known in index.exact))
    if elsewhere:
        hint = f" Did you mean {some_of(elsewhere, 3)}?"
    raise InputError(
        f"The store has no {' or '.join(kinds)} called {name!r}." + (hint or " Check that its file is loaded.")
    )


def is_iri(text: str) -> bool:
    try:
        return bool(NamedNode(text))
    except ValueError:
        return False

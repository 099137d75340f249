"""What the ontologies at hand call their terms, and how they order them."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cache

from semkb import sparql
from semkb.errors import did_you_mean, some_of
from semkb.graph.labels import TermLabel, all_names, shown_name
from semkb.graph.local import graph_of
from semkb.graph.names import NameIndex
from semkb.graph.terms import matching_terms
from semkb.rules.syntax.terms import Term, is_name, short_name, term_text
from semkb.sparql.terms import is_iri
from semkb.store import Store
from semkb.tables.datasets.minting import is_minted
from semkb.vocabulary import PREFIXES, expand, is_built_in, looks_like_iri

_UP = sparql.path("rdfs:subClassOf|owl:equivalentClass|^owl:equivalentClass")
_MOST_VALUES = 10_000


class Lexicon:
    """Answers questions about terms from all of some stores, of which there may be none, and remembers the answers."""

    def __init__(self, stores: Iterable[Store | None] = (), prefixes: Mapping[str, str] | None = None) -> None:
        self.stores = [store for store in stores if store is not None]
        # Of stores with the same local facts the first stays, since it may have remote ones too.
        self.stores = [*{id(store.local.oxigraph): store for store in self.stores[::-1]}.values()][::-1]
        self.prefixes = {**PREFIXES, **(prefixes or {})}
        self.prefixes |= {key: iri for store in self.stores[::-1] for key, iri in store.prefixes.items()}
        self.select, self.meanings, self.names = cache(self._select), cache(self._meanings), cache(self._names)
        self.values_by_name = cache(self._values_by_name)

    def _select(self, template: str, **holes: Hashable) -> frozenset[str]:
        """Return the IRIs that `?term` takes in a pattern, which is given as for `sparql.patterns`."""
        return frozenset(iri for store in self.stores for iri in graph_of(store).iris(template, **holes))

    def _labels(self, iri: str) -> list[TermLabel]:
        return [label for store in self.stores for label in graph_of(store).labels([iri]).get(iri, ())]

    def _meanings(self, name: str, kind: str) -> list[str]:
        """Return the IRIs of the kind ("property", "class" or "individual") that a name may mean."""
        if is_iri(iri := expand(name, self.prefixes)) and (iri != name.strip() or looks_like_iri(name)):
            return [iri]
        found = {iri for store in self.stores for iri in matching_terms(store, name, (kind,))}
        found = {iri for iri in found if not is_name(iri) and not is_built_in(iri)}
        return sorted({iri for iri in found if not is_minted(iri)} or found)

    def resolve(self, name: str, kind: str) -> str | None:
        return found[0] if len(found := self.meanings(name, kind)) == 1 else None

    def _names(self, iri: str) -> list[str]:
        """Return all that a term may be called, with its IRI's end first."""
        return [short_name(iri)] if is_name(iri) else all_names(iri, self._labels(iri))

    def is_called(self, iri: str, name: str) -> bool:
        return expand(name, self.prefixes) == iri or bool(NameIndex({iri: self.names(iri)}).find(name))

    def label(self, iri: str, language: str, is_property: bool = False) -> str:
        return short_name(iri) if is_name(iri) else shown_name(iri, self._labels(iri), language, is_property)

    def _values_by_name(self, iri: str) -> dict[str, list[Term]]:
        """Return the values that a property has, under each of their names."""
        found = defaultdict[str, list[Term]](list)
        for graph in map(graph_of, self.stores):
            terms = sorted(graph.values_of(iri, _MOST_VALUES))
            graph.labels(term[1:-1] for term in terms if term[0] == "<")  # one request for all spares one for each
            for term in terms:
                for name in self.names(term[1:-1]) if term[0] == "<" else [term_text(term)]:
                    found[name].append(term)
        return found

    def superclasses(self, iri: str) -> frozenset[str]:
        """Return the class and those above it."""
        return self.select("$iri $up+ ?term", iri=f"<{iri}>", up=_UP) | {iri}

    def subclasses(self, iri: str) -> frozenset[str]:
        return self.select("?term $up+ $iri", iri=f"<{iri}>", up=_UP) | {iri}

    def narrower(self, iri: str) -> frozenset[str]:
        """Return the value and the classes and SKOS concepts under it."""
        return self.select("?term (rdfs:subClassOf|skos:broader|^skos:narrower)+ $iri", iri=f"<{iri}>") | {iri}

    def members(self, iri: str) -> frozenset[str]:
        return self.select("?class $up* $iri LATERAL { ?term a ?class }", iri=f"<{iri}>", up=_UP)

    def is_class(self, iri: str) -> bool:
        return any(iri in graph_of(store).name_index("class", iri).keys for store in self.stores)

    def is_functional(self, iri: str) -> bool:
        """Return whether it has one value at most: by declaration, or as a table's column."""
        return is_name(iri) or is_minted(iri) or iri in self.select("?term a owl:FunctionalProperty")

    def why_unknown(self, name: str, kinds: Sequence[str], known: Iterable[str], nothing: str) -> str:
        """Say why a name stands for no one term, with the nearest of the terms' names and of those `known`."""
        for kind in kinds:
            if len(found := self.meanings(name, kind)) > 1:
                return f"{name!r} could be {some_of(found)}. Write the IRI or CURIE of the one you mean."
        terms = (
            each
            for store in self.stores
            for kind in kinds
            for each, iris in graph_of(store).name_index(kind).exact.items()
            if not all(map(is_name, iris))
        )
        return f"{name!r} {nothing}.{did_you_mean(name, [*known, *terms])}"

"""What the ontologies at hand call their terms, and how they order them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import pyoxigraph as ox

from semkb.errors import did_you_mean, some_of
from semkb.graph.names import is_iri, labels_of, loosely, matching_terms, name_index, select_iris
from semkb.graph.remote.combination import Combination
from semkb.graph.remote.parts import Move
from semkb.rules.syntax.terms import Term, is_name, short_name, term_text
from semkb.store import Store
from semkb.tables.datasets.minting import is_minted
from semkb.vocabulary import LABEL, OWL, PREFIXES, SKOS, SUBCLASS_OF, expand, is_built_in, looks_like_iri

_EQUIVALENT = f"<{OWL}equivalentClass>|^<{OWL}equivalentClass>"
_UP = f"(<{SUBCLASS_OF}>|{_EQUIVALENT})"
_BROADER = f"(<{SUBCLASS_OF}>|<{SKOS}broader>|^<{SKOS}narrower>)"
_MOST_VALUES = 10_000


class Lexicon:
    """Looks in all of some stores, of which there may be none. Answers are remembered."""

    def __init__(self, stores: Iterable[Store | None] = (), prefixes: Mapping[str, str] | None = None) -> None:
        self.stores = [store for store in stores if store is not None]
        # Of stores with the same local facts the first stays, since it may have remote ones too.
        self.stores = [*{id(store.oxigraph): store for store in self.stores[::-1]}.values()][::-1]
        self.prefixes = {**PREFIXES, **(prefixes or {})}
        self.prefixes |= {key: iri for store in self.stores[::-1] for key, iri in store.prefixes.items()}
        self.select, self.meanings, self.names = cache(self._select), cache(self._meanings), cache(self._names)
        self.values_by_name = cache(self._values_by_name)

    def _select(self, pattern: str) -> frozenset[str]:
        return frozenset(iri for store in self.stores for iri in select_iris(store, pattern))

    def _meanings(self, name: str, kind: str) -> list[str]:
        """The IRIs of the kind ("property", "class" or "individual") that a name may mean."""
        if (iri := expand(name, self.prefixes)) != name.strip() or looks_like_iri(name):
            return [iri] if is_iri(iri) else []
        found = {iri for store in self.stores for iri in matching_terms(store, name, (kind,))}
        found = {iri for iri in found if not is_name(iri) and not is_built_in(iri)}
        return sorted({iri for iri in found if not is_minted(iri)} or found)

    def resolve(self, name: str, kind: str) -> str | None:
        return found[0] if len(found := self.meanings(name, kind)) == 1 else None

    def _names(self, iri: str) -> list[str]:
        """All that a term may be called, its labels last."""
        labels = () if is_name(iri) else (label for store in self.stores for label in labels_of(store, iri))
        return list(dict.fromkeys([short_name(iri), *sorted(labels)]))

    def is_called(self, iri: str, name: str) -> bool:
        return expand(name, self.prefixes) == iri or loosely(name) in map(loosely, self.names(iri))

    def label(self, iri: str, language: str) -> str:
        labels = [
            ((quad.object.language or language).split("-")[0] != language.split("-")[0], quad.object.value)
            for store in self.stores
            for facts in [store.facts_for(f"ASK {{ <{iri}> {_LABEL} ?label }}")]
            for quad in facts.quads_for_pattern(ox.NamedNode(iri), _LABEL, None, ox.DefaultGraph())
            if isinstance(quad.object, ox.Literal)
        ]
        return min(labels)[1] if labels else short_name(iri)

    def _values_by_name(self, iri: str) -> dict[str, list[Term]]:
        """The values that a property has, under each of their names."""
        found = defaultdict[str, list[Term]](list)
        for store in self.stores:
            query = f"SELECT DISTINCT ?o {{ ?s <{iri}> ?o FILTER(!isBlank(?o)) }} LIMIT {_MOST_VALUES}"
            if isinstance(store, Combination):
                terms = [term for (term,) in store.terms_each(query).rows if not term.startswith("<<")]
                # One request for all labels spares one for each.
                store.facts.edges({Move(label): terms for label in (LABEL, SKOS + "prefLabel")})
            else:
                rows: Any = store.oxigraph.query(query)
                terms = [str(row[0]) for row in rows if not isinstance(row[0], ox.Triple)]
            for term in sorted(terms):
                for name in self.names(term[1:-1]) if term[0] == "<" else [term_text(term)]:
                    found[name].append(term)
        return found

    def superclasses(self, iri: str) -> frozenset[str]:
        """The class and those above it."""
        return self.select(f"<{iri}> {_UP}+ ?term") | {iri}

    def subclasses(self, iri: str) -> frozenset[str]:
        return self.select(f"?term {_UP}+ <{iri}>") | {iri}

    def narrower(self, iri: str) -> frozenset[str]:
        """The value and the classes and SKOS concepts under it."""
        return self.select(f"?term {_BROADER}+ <{iri}>") | {iri}

    def members(self, iri: str) -> frozenset[str]:
        return self.select(f"?class {_UP}* <{iri}> LATERAL {{ ?term a ?class }}")

    def is_class(self, iri: str) -> bool:
        return any(iri in name_index(store, "class", iri).iris for store in self.stores)

    def is_functional(self, iri: str) -> bool:
        """Whether it has one value at most: by declaration, or as a table's column."""
        return is_name(iri) or is_minted(iri) or iri in self.select(f"?term a <{OWL}FunctionalProperty>")

    def why_unknown(self, name: str, kinds: Sequence[str], known: Iterable[str], nothing: str) -> str:
        """Why a name stands for no one term, with the nearest of the terms' names and of those `known`."""
        for kind in kinds:
            if len(found := self.meanings(name, kind)) > 1:
                return f"{name!r} could be {some_of(found)}. Write the IRI or CURIE of the one you mean."
        terms = (
            each
            for store in self.stores
            for kind in kinds
            for each, iris in name_index(store, kind).exact.items()
            if not all(map(is_name, iris))
        )
        return f"{name!r} {nothing}.{did_you_mean(name, [*known, *terms])}"


_LABEL = ox.NamedNode(PREFIXES["rdfs"] + "label")

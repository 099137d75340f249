"""Matches columns to the ontology's properties, and cells to its individuals."""

from functools import cached_property

from semkb.errors import InputError, some_of
from semkb.graph.local import graph_of
from semkb.graph.names import OBJECT_PROPERTY_TYPES
from semkb.store import Store
from semkb.tables.datasets.individuals import valid_iri
from semkb.tables.datasets.minting import column_iri, is_minted
from semkb.vocabulary import NAMES, OWL, TYPE, XSD, is_built_in


def _users_own(iris: set[str]) -> set[str]:
    # A column called "label" or "type" does not mean rdfs:label or rdf:type.
    return {iri for iri in iris if not is_built_in(iri) and not is_minted(iri) and not iri.startswith(NAMES)}


def matching_properties(store: Store, column: str) -> list[str]:
    """Return the properties that a column's name may mean."""
    if iri := valid_iri(column, store.prefixes):
        return [iri]
    exact, loose = graph_of(store).name_index("property").spellings(column)
    return sorted(_users_own(exact) or _users_own(loose))


def column_property(store: Store, column: str) -> str:
    """Return the ontology's property with the column's name, or else a new one."""
    found = matching_properties(store, column)
    if len(found) > 1:
        raise InputError(
            f"Column {column!r} could be the property {some_of(found)}."
            " Rename the column to the IRI or CURIE of the one you mean, or to a name that matches none."
        )
    return found[0] if found else column_iri(column)


class PropertyValues:
    """What the store says about the values of one property."""

    def __init__(self, store: Store, iri: str) -> None:
        self.store, self.iri = store, iri
        self._ranges = graph_of(store).iris("$iri rdfs:range ?term", iri=f"<{iri}>")

    @cached_property
    def datatype(self) -> str | None:
        """The local name of the one XSD type that is declared as its range."""
        datatypes = [iri.removeprefix(XSD) for iri in self._ranges if iri.startswith(XSD)]
        return datatypes[0] if len(datatypes) == 1 else None

    @cached_property
    def are_individuals(self) -> bool:
        """Whether the values are individuals, by the property's declaration or, without one, by its facts."""
        types = graph_of(self.store).iris("$iri a ?term", iri=f"<{self.iri}>")
        if is_minted(self.iri) or self.datatype or OWL + "DatatypeProperty" in types:
            return False
        if self.iri == TYPE or types.intersection(OBJECT_PROPERTY_TYPES) or _users_own(self._ranges):
            return True
        return bool(list(self.store.local_rows("ASK { ?s $iri ?o FILTER(isIRI(?o)) }", iri=f"<{self.iri}>")))

    @property
    def has_domain(self) -> bool:
        return bool(graph_of(self.store).iris("$iri rdfs:domain ?term", iri=f"<{self.iri}>"))

    @cached_property
    def _in_range(self) -> set[str]:
        pattern = "$iri rdfs:range ?range . ?class rdfs:subClassOf* ?range . ?term a ?class"
        return graph_of(self.store).iris(pattern, iri=f"<{self.iri}>")

    def individuals_named(self, name: str) -> list[str]:
        """Return the individuals that a cell may mean. Those in the property's range win over their namesakes."""
        if iri := valid_iri(name, self.store.prefixes):
            return [iri]
        exact, loose = map(_users_own, graph_of(self.store).name_index("individual").spellings(name))
        if len(loose) > 1:
            return sorted(exact & self._in_range or loose & self._in_range or exact or loose)
        return sorted(exact or loose)

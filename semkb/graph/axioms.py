"""Which terms of an ontology say the same as a given term, or follow from it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyoxigraph as ox

from semkb.graph.local import graph_of
from semkb.graph.terms import matching_terms
from semkb.store import Store
from semkb.vocabulary import NAMES, OWL, RDF, RDFS, SEMKB, SKOS, SUBCLASS_OF, SWRL, TYPE

_SUBPROPERTY_OF = RDFS + "subPropertyOf"
_KIND_OF = (SUBCLASS_OF, "http://www.wikidata.org/prop/direct/P279")
_SYMMETRIC = (
    *(OWL + name for name in ("equivalentClass", "equivalentProperty", "inverseOf", "sameAs")),
    SKOS + "exactMatch",
)
_SAME_CLASS = (OWL + "equivalentClass", OWL + "sameAs")
_PREDICATES_OF_ATOMS = (SWRL + "classPredicate", SWRL + "propertyPredicate")
# The subject of each of these is built from its object: an expression, a list, an atom or a rule.
_BUILT_FROM = (
    *(OWL + name for name in ("onProperty", "someValuesFrom", "allValuesFrom", "onClass", "complementOf")),
    *(OWL + name for name in ("intersectionOf", "unionOf", "disjointUnionOf", "propertyChainAxiom")),
    *(RDF + "first", RDF + "rest", SWRL + "body"),
    *(SEMKB + "unless", SEMKB + "of"),
    *_PREDICATES_OF_ATOMS,
)
_EITHER_WAY = (*_KIND_OF, _SUBPROPERTY_OF, *_SYMMETRIC, *_BUILT_FROM)
_FORWARD = (*_EITHER_WAY, RDFS + "domain", RDFS + "range", SWRL + "head", OWL + "hasValue", OWL + "hasSelf")
_FILLERS = tuple(OWL + name for name in ("someValuesFrom", "allValuesFrom", "onClass"))
_EQUATING = {OWL + "InverseFunctionalProperty", SWRL + "SameIndividualAtom"}


class Value(NamedTuple):
    """A property's facts with one value, which is spelt as in N-Triples."""

    property: str
    term: str


class Consequences(NamedTuple):
    terms: set[str]
    values: list[tuple[str | None, Value]]
    """The values that `hasValue` axioms give, each with the named class whose members get it, if there is one."""
    concluded: list[Value]
    """The constants that the heads of rules give."""


class Axioms:
    """Walks the axioms and SWRL rules of a store, outward from a few terms."""

    def __init__(self, store: Store) -> None:
        self._graph = graph_of(store)
        self._aliases = store.cached("names in rule text", lambda: _aliases(store))

    def restatements(self, iri: str, sub_properties: bool = True) -> set[str]:
        """Return the term with its inverses, equivalents, subclasses and, unless told not to, sub-properties."""
        below = (*_KIND_OF, _SUBPROPERTY_OF) if sub_properties else _KIND_OF

        def neighbours(node: Any) -> Iterator[Any]:
            yield from self._subjects(node, *below, *_SYMMETRIC)
            yield from self._objects(node, *_SYMMETRIC)

        return _iris(_spread([ox.NamedNode(iri)], neighbours))

    def narrower(self, iri: str) -> set[str]:
        """Return a SKOS concept with all that lie below it."""

        def neighbours(node: Any) -> Iterator[Any]:
            yield from self._subjects(node, SKOS + "broader", SKOS + "broaderTransitive")
            yield from self._objects(node, SKOS + "narrower", SKOS + "narrowerTransitive")

        return _iris(_spread([ox.NamedNode(iri)], neighbours))

    def classes_implying(self, iris: Iterable[str], is_telling: Callable[[str], bool]) -> set[str]:
        """Return the classes whose members have certain values of these properties, or those of a telling class.

        A class with a definition of its own is left out, with all below it: it is a rule that concludes the value.
        """

        def narrows(restriction: Any) -> bool:
            fillers = self._objects(restriction, *_FILLERS)
            is_narrow = any(isinstance(each, ox.BlankNode) or is_telling(each.value) for each in fillers)
            return is_narrow or bool(self._terms(restriction, OWL + "hasValue"))

        def below(node: Any) -> Iterator[Any]:
            if isinstance(node, ox.BlankNode):
                yield from self._subjects(node, RDF + "first", RDF + "rest", OWL + "intersectionOf")
            same = (*self._subjects(node, *_SAME_CLASS), *self._objects(node, *_SAME_CLASS))
            # The class that an expression defines is among the consequences, but its subclasses are not.
            if isinstance(node, ox.NamedNode):
                yield from (each for each in same if isinstance(each, ox.NamedNode))
            for each in (kind for above in (node, *same) for kind in self._subjects(above, SUBCLASS_OF)):
                definitions = self._objects(each, OWL + "equivalentClass")
                if isinstance(each, ox.NamedNode) and not any(isinstance(d, ox.BlankNode) for d in definitions):
                    yield each

        on_them = (each for iri in iris for each in self._subjects(ox.NamedNode(iri), OWL + "onProperty"))
        return _iris(_spread(filter(narrows, on_them), below))

    def _value_of(self, restriction: Any) -> Value | None:
        """Return the named property and the named or literal value of a `hasValue` restriction."""
        match self._objects(restriction, OWL + "onProperty"), self._terms(restriction, OWL + "hasValue"):
            case [ox.NamedNode() as role], [ox.NamedNode() | ox.Literal() as value]:
                return Value(role.value, str(value))
        return None

    def _values_given_by(self, atom: Any) -> list[Value]:
        """Return the facts that a rule's atom states, if its value is a literal or the IRI of an individual."""
        match self._objects(atom, SWRL + "propertyPredicate"), self._neighbours(atom, SWRL + "argument2", False):
            case [ox.NamedNode() as role], [value] if isinstance(value, ox.Literal) or self._is_individual(value):
                return [Value(each.value, str(value)) for each in (role, *self._aliases.get(role, ()))]
        return []

    def _is_individual(self, argument: Any) -> bool:
        """Return False for a variable, and for a name in rule text, which may stand for any of several values."""
        is_named = isinstance(argument, ox.NamedNode) and not argument.value.startswith(("urn:swrl", NAMES))
        return is_named and ox.NamedNode(SWRL + "Variable") not in self._neighbours(argument, TYPE, False)

    def concludes_equality(self, iris: Iterable[str]) -> bool:
        """Return whether a key, an inverse functional property or a rule makes things equal by one of these terms."""
        terms = [ox.NamedNode(iri) for iri in sorted(iris)]
        for node in _spread(terms, lambda node: [*self._aliases.get(node, ()), *self._subjects(node, *_BUILT_FROM)]):
            atoms = [atom for head in self._objects(node, SWRL + "head") for atom in self._members(head)]
            kinds = {kind.value for each in (node, *atoms) for kind in self._neighbours(each, TYPE, False)}
            inverses = (*self._objects(node, OWL + "inverseOf"), *self._subjects(node, OWL + "inverseOf"))
            is_key = any(self._neighbours(node, OWL + "hasKey", inverse) for inverse in (False, True))
            if is_key or kinds & _EQUATING or (inverses and OWL + "FunctionalProperty" in kinds):
                return True
        return False

    def consequences(self, iris: Iterable[str], is_uninformative: Callable[[str], bool]) -> Consequences:
        """Return every term that an axiom or rule derives from these, directly or not.

        A class that is uninformative (every entity has it) and these terms' own domains and ranges are derived too,
        but tell nothing more than that a label exists. Only their superclasses are taken to follow from them.
        """
        start = {ox.NamedNode(iri) for iri in iris}
        seen: set[Any] = set()
        weak: list[Any] = []
        values: set[tuple[str | None, Value]] = set()
        concluded: set[Value] = set()

        def asserted_by(expression: Any, owner: Any = None) -> set[Any]:
            terms = self._asserted_by(expression)
            given = {term for term in terms if isinstance(term, Value)}
            values.update((owner.value if isinstance(owner, ox.NamedNode) else None, value) for value in given)
            return terms - given

        def neighbours(node: Any) -> Iterator[Any]:
            seen.add(node)
            yield from self._aliases.get(node, ())
            for end in self._objects(node, RDFS + "domain", RDFS + "range"):
                for term in asserted_by(end):
                    if node in start or is_uninformative(term.value):
                        weak.append(term)
                    else:
                        yield term
            yield from self._subjects(node, *_BUILT_FROM, OWL + "inverseOf")
            yield from self._objects(node, _SUBPROPERTY_OF, OWL + "inverseOf")
            for head in self._objects(node, SWRL + "head"):
                for atom in self._members(head):
                    if given := self._values_given_by(atom):
                        concluded.update(given)
                        continue
                    for predicate in self._objects(atom, *_PREDICATES_OF_ATOMS):
                        yield from asserted_by(predicate)
            equivalent = (OWL + "equivalentClass", OWL + "equivalentProperty")
            for implied in (*self._objects(node, SUBCLASS_OF, *equivalent), *self._subjects(node, *equivalent)):
                if implied not in seen:
                    for term in asserted_by(implied, node):
                        if isinstance(term, ox.NamedNode) and is_uninformative(term.value):
                            weak.append(term)
                        else:
                            yield term

        strong = _spread(sorted(start, key=str), neighbours)
        terms = _iris(strong | _spread(weak, lambda node: self._objects(node, SUBCLASS_OF)))
        return Consequences(terms, sorted(values, key=str), sorted(concluded))

    def _asserted_by(self, expression: Any) -> set[Any]:
        """Return the named terms, values and restrictions that get facts when something belongs to the expression."""

        def parts(node: Any) -> Iterator[Any]:
            if isinstance(node, ox.BlankNode):
                for members in self._objects(node, OWL + "intersectionOf"):
                    yield from self._members(members)
                yield from self._objects(node, OWL + "allValuesFrom", OWL + "inverseOf")
                if self._terms(node, OWL + "hasValue", OWL + "hasSelf") and not self._value_of(node):
                    yield from self._objects(node, OWL + "onProperty")

        found = _spread([expression], parts)
        values = filter(None, (self._value_of(node) for node in found if isinstance(node, ox.BlankNode)))
        return {node for node in found if isinstance(node, ox.NamedNode)}.union(values, *map(self._looser, found))

    def _looser(self, restriction: Any) -> set[Any]:
        """Return the other `some` restrictions that hold wherever this one does."""
        fillers = self._objects(restriction, OWL + "someValuesFrom")
        if not fillers:
            return set()

        def above(node: Any) -> list[Any]:
            return [*self._aliases.get(node, ()), *self._objects(node, SUBCLASS_OF, _SUBPROPERTY_OF)]

        classes = _spread([*fillers, ox.NamedNode(OWL + "Thing")], above)
        roles = _spread(self._objects(restriction, OWL + "onProperty"), above)
        others = {other for role in roles for other in self._subjects(role, OWL + "onProperty")} - {restriction}
        return {other for other in others if classes.intersection(self._objects(other, OWL + "someValuesFrom"))}

    def _neighbours(self, node: Any, property: str, inverse: bool) -> list[Any]:
        """Follow a property that is seldom asked for, and so is not fetched along with the others."""
        return self._graph.neighbours(node, (property,), inverse, (property,))

    def _terms(self, node: Any, *properties: str) -> list[Any]:
        return self._graph.neighbours(node, properties, False, _FORWARD)

    def _objects(self, node: Any, *properties: str) -> list[Any]:
        return [term for term in self._terms(node, *properties) if isinstance(term, ox.NamedNode | ox.BlankNode)]

    def _subjects(self, node: Any, *properties: str) -> list[Any]:
        return self._graph.neighbours(node, properties, True, _EITHER_WAY)

    def _members(self, head: Any) -> list[Any]:
        cells = _spread([head], lambda cell: self._objects(cell, RDF + "rest"))
        return [member for cell in cells for member in self._objects(cell, RDF + "first")]


def _aliases(store: Store) -> dict[Any, list[Any]]:
    """Return each name in rule text and the terms that it may stand for, under each other."""
    found = defaultdict(list)
    for name in graph_of(store.local).iris("?term a semkb:Name"):
        for iri in matching_terms(store, unquote(name.removeprefix(NAMES))):
            found[ox.NamedNode(name)].append(ox.NamedNode(iri))
            found[ox.NamedNode(iri)].append(ox.NamedNode(name))
    return found


def _spread(start: Iterable[Any], neighbours: Callable[[Any], Iterable[Any]]) -> set[Any]:
    queue = list(dict.fromkeys(start))
    found = set(queue)
    for node in queue:
        new = sorted(set(neighbours(node)) - found, key=str)
        found.update(new)
        queue += new
    return found


def _iris(nodes: Iterable[Any]) -> set[str]:
    return {node.value for node in nodes if isinstance(node, ox.NamedNode)}

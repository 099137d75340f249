"""Reads class expressions and data ranges out of RDF, and says what is wrong with malformed ones."""

from collections import defaultdict
from typing import Any

import pyoxigraph as ox

from semkb.errors import nearest
from semkb.rules.syntax import clauses as owl
from semkb.rules.syntax.clauses import Expression, Unusable
from semkb.rules.syntax.owl_terms import FACETS, OWL_TERMS, RDFS_TERMS
from semkb.rules.syntax.terms import Term, measure, short_name
from semkb.rules.syntax.tokens import MAX_NESTING
from semkb.vocabulary import OWL, RDF, RDFS, SEMKB, TYPE

MAX_SIZE = 100_000
_DEFAULT = ox.DefaultGraph()
_NIL = ox.NamedNode(RDF + "nil")
_CARDINALITIES = {
    OWL + "minCardinality": "min",
    OWL + "minQualifiedCardinality": "min",
    OWL + "maxCardinality": "max",
    OWL + "maxQualifiedCardinality": "max",
    OWL + "cardinality": "exactly",
    OWL + "qualifiedCardinality": "exactly",
}
_RESTRICTIONS = (*(OWL + name for name in ("someValuesFrom", "allValuesFrom", "hasValue", "hasSelf")), *_CARDINALITIES)
_COMBINATIONS = {"intersectionOf": owl.all_of, "unionOf": owl.any_of, "disjointUnionOf": owl.any_of}
CONSTRUCTORS = tuple(OWL + name for name in (*_COMBINATIONS, "complementOf", "oneOf", "onProperty"))

Description = dict[str, list[Any]]


class OwlReader:
    """Reads OWL expressions from RDF. Its methods collect the faults that they meet, and `checked` raises them."""

    def __init__(self, facts: ox.Store) -> None:
        self.facts = facts
        self._faults: list[str] = []
        self._depth = self._size = 0

    def fault(self, message: str) -> owl.Named:
        self._faults.append(message)
        return owl.NOTHING

    def checked(self) -> None:
        faults, self._faults, self._size = list(dict.fromkeys(self._faults)), [], 0
        if faults:
            raise Unusable("; ".join(sorted(faults)))

    def about(self, node: Any) -> Description:
        found: Description = defaultdict(list)
        if not isinstance(node, ox.Literal | ox.Triple):
            for quad in self.facts.quads_for_pattern(node, None, None, _DEFAULT):
                found[quad.predicate.value].append(quad.object)
        return found

    def one(self, about: Description, iri: str) -> Any:
        if len(about[iri]) != 1:
            self.fault(f"{_curie(iri)} is {'given more than once' if about[iri] else 'missing'}")
        return about[iri][0] if about[iri] else _NIL

    def members(self, about: Description, iri: str) -> list[Any]:
        """Return the items of the list that is the value of the property."""
        if len(about[iri]) > 1:
            self.fault(f"{_curie(iri)} is repeated, and should have one list")
            return about[iri]
        cell, items, seen = self.one(about, iri), [], set()
        while cell != _NIL:
            links = self.about(cell)
            if len(links[RDF + "first"]) != 1 or len(links[RDF + "rest"]) != 1 or cell in seen:
                broken = "does not end in rdf:nil" if links[RDF + "first"] else "is not a list"
                self.fault(f"the value of {_curie(iri)} {broken}")
                break
            seen.add(cell)
            items.append(links[RDF + "first"][0])
            cell = links[RDF + "rest"][0]
        return items

    def term(self, node: Any) -> Term:
        if not isinstance(node, ox.NamedNode | ox.Literal):
            self.fault("it names an individual that has no IRI")
        return str(node)

    def role(self, node: Any) -> owl.Role:
        inverse = not isinstance(node, ox.NamedNode)
        named = self.one(self.about(node), OWL + "inverseOf") if inverse else node
        if not isinstance(named, ox.NamedNode):
            return owl.Role(self.fault("a property has no IRI").iri)
        return owl.Role(named.value, inverse)

    def expression(self, node: Any) -> Expression:
        if isinstance(node, ox.NamedNode):
            return self._datatype(node) or owl.Named(node.value)
        if not isinstance(node, ox.BlankNode):
            return self.fault(f"{node} stands where a class should")
        return self.described(self.about(node))

    def described(self, about: Description) -> Expression:
        self._size += 1
        if self._depth >= MAX_NESTING or self._size > MAX_SIZE:
            return self.fault(f"a class expression holds itself, or is over {MAX_NESTING} deep or {MAX_SIZE:,} parts")
        self._depth += 1
        try:
            return self._construct(about)
        finally:
            self._depth -= 1

    def _datatype(self, node: ox.NamedNode) -> Expression | None:
        """Return the definition of a datatype that the ontology defines, or None for any other node."""
        if ox.Quad(node, ox.NamedNode(TYPE), ox.NamedNode(RDFS + "Datatype")) not in self.facts:
            return None
        about = self.about(node)
        defined = [each for each in about[OWL + "equivalentClass"] if isinstance(each, ox.BlankNode)]
        return self.expression(defined[0]) if defined else self.described(about) if about[OWL + "onDatatype"] else None

    def _construct(self, about: Description) -> Expression:
        if invented := [iri for iri in about if iri.startswith(OWL) and iri not in OWL_TERMS]:
            return self.fault(invented_term(invented[0]))
        if about[OWL + "onProperty"] or any(about[iri] for iri in _RESTRICTIONS):
            return self._restriction(about)
        for name, combine in _COMBINATIONS.items():
            if about[OWL + name]:
                return combine(map(self.expression, self.members(about, OWL + name)))
        for iri, negate in (
            (OWL + "complementOf", owl.Complement),
            (OWL + "datatypeComplementOf", owl.Complement),
            (SEMKB + "unless", owl.Unless),
        ):
            if about[iri]:
                return negate(self.expression(self.one(about, iri)))
        if about[OWL + "oneOf"]:
            return owl.OneOf(tuple(map(self.term, self.members(about, OWL + "oneOf"))))
        if about[OWL + "onDatatype"]:
            facets = map(self._facet, self.members(about, OWL + "withRestrictions"))
            return owl.all_of([self.expression(self.one(about, OWL + "onDatatype")), *facets])
        if about[SEMKB + "atLeast"]:
            parts = tuple(map(self.expression, self.members(about, SEMKB + "of")))
            return owl.KOf(self._whole_number(about, SEMKB + "atLeast"), parts)
        return self.fault("a list stands where a class should" if about[RDF + "first"] else "a class has no definition")

    def _restriction(self, about: Description) -> Expression:
        role, parts = self.role(self.one(about, OWL + "onProperty")), list[Expression]()
        qualifiers = about[OWL + "onClass"] + about[OWL + "onDataRange"]
        for iri in filter(about.__getitem__, _RESTRICTIONS):
            if iri in _CARDINALITIES:
                if "qualified" in iri.lower() and not qualifiers:
                    self.fault(f"{_curie(iri)} has no owl:onClass")
                number, bound = self._whole_number(about, iri), _CARDINALITIES[iri]
                filler = self.expression(qualifiers[0]) if qualifiers else owl.THING
                parts.append(
                    owl.Count(role, filler, 0 if bound == "max" else number, None if bound == "min" else number)
                )
            elif iri == OWL + "hasValue":
                parts.append(owl.Some(role, owl.OneOf((self.term(self.one(about, iri)),))))
            elif iri == OWL + "hasSelf":
                parts.append(owl.Reflexive(role))
            else:
                parts.append((owl.Some if "some" in iri else owl.Only)(role, self.expression(self.one(about, iri))))
        return (
            owl.all_of(parts) if parts else self.fault(f"the restriction on {short_name(role.iri)} restricts nothing")
        )

    def _facet(self, node: Any) -> Expression:
        stated = [(iri, value) for iri, values in self.about(node).items() for value in values if iri != TYPE]
        if unknown := [short_name(iri) for iri, _ in stated if iri not in FACETS]:
            return self.fault(f"the facet {unknown[0]} is not supported")
        return owl.all_of(owl.Bound(FACETS[iri], self.term(value)) for iri, value in sorted(stated, key=str))

    def _whole_number(self, about: Description, iri: str) -> int:
        number = measure(str(self.one(about, iri)))
        if number is None or number[0] != "number" or number[1] < 0 or number[1] % 1:
            self.fault(f"{_curie(iri)} is not a whole number")
            return 0
        return int(number[1])


def invented_term(iri: str) -> str:
    curies = {short_name(each): f"rdfs:{short_name(each)}" for each in RDFS_TERMS}
    curies |= {short_name(each): _curie(each) for each in OWL_TERMS}
    near = [short_name(iri)] if short_name(iri) in curies else nearest(short_name(iri), curies, 2)
    hint = f" (did you mean {' or '.join(curies[name] for name in near)}?)" if near else ""
    return f"{_curie(iri)} is not an OWL term{hint}"


def _curie(iri: str) -> str:
    return f"owl:{short_name(iri)}" if iri.startswith(OWL) else short_name(iri)

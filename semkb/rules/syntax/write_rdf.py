"""Writes clauses as SWRL and OWL in RDF. `unless` and `k of` take semkb's vocabulary."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count

from semkb.rules.syntax import clauses as owl
from semkb.rules.syntax.builtins import as_built_in
from semkb.rules.syntax.clauses import Atom, BuiltIn, Clause, Expression, Link, Member, has_facets, is_data_range, link
from semkb.rules.syntax.owl_terms import FACETS
from semkb.rules.syntax.terms import Term, is_literal, is_name, is_variable, literal
from semkb.vocabulary import LABEL, OWL, RDF, RDFS, SEMKB, SUBCLASS_OF, SWRL, SWRLA, TYPE, XSD, is_built_in

_FACET_IRIS = {facet: iri for iri, facet in FACETS.items()}
_EQUALITIES = {owl.SAME: "SameIndividualAtom", owl.DIFFERENT: "DifferentIndividualsAtom"}
_TRUE, _FALSE = (literal(text, XSD + "boolean") for text in ("true", "false"))


def plain_atoms(atoms: Sequence[Atom]) -> list[Atom]:
    """Return the same body with as few class expressions as possible, since few tools take those as atoms."""
    taken = set(owl.variables_of(atoms))
    fresh = (name for number in count(1) if (name := f"?v{number}") not in taken)

    def plain(expression: Expression, term: Term) -> Iterator[Atom]:
        for part in (expression,) if has_facets(expression) else owl.conjuncts(expression):
            if isinstance(part, owl.Some) and isinstance(part.filler, owl.OneOf) and len(part.filler.terms) == 1:
                yield link(part.role, term, part.filler.terms[0])
            elif isinstance(part, owl.Some):
                yield link(part.role, term, value := next(fresh))
                yield from plain(part.filler, value)
            else:
                yield as_built_in(part, term) or Member(part, term)

    result: list[Atom] = []
    for atom in atoms:
        parts = list(plain(atom.expression, atom.term)) if isinstance(atom, Member) else []
        result += parts or [atom]
    return result


class RdfWriter:
    """Collects N-Triples. With `declare`, each term gets the OWL declaration that other tools need."""

    def __init__(self, *, declare: bool = False, data_properties: Iterable[str] = ()) -> None:
        self._lines: dict[str, None] = {}
        self._numbers = count()
        self._declare, self._data_properties, self._properties = declare, set(data_properties), set[str]()
        self._links: list[tuple[str, str]] = []

    def triples(self) -> bytes:
        for node, iri in self._links:
            kind = "Datavalued" if iri in self._data_properties else "Individual"
            self.add(node, TYPE, f"<{SWRL}{kind}PropertyAtom>")
        for iri in sorted(self._properties):
            self._term(iri, "DatatypeProperty" if iri in self._data_properties else "ObjectProperty")
        return "".join(self._lines).encode()

    def add(self, subject: str, iri: str, value: str) -> None:
        self._lines[f"{subject} <{iri}> {value} .\n"] = None

    def node(self, kind: str | None, *statements: tuple[str, str]) -> str:
        node = f"_:n{next(self._numbers)}"
        for iri, value in ([(TYPE, f"<{kind}>")] if kind else []) + list(statements):
            self.add(node, iri, value)
        return node

    def clauses(self, clauses: Sequence[Clause], *, places: bool = False) -> None:
        axioms = {(clause.body, clause.head) for clause in clauses if clause.origin == "axiom" and clause.enabled}
        for position, clause in enumerate(clauses):
            if clause.origin == "axiom":
                if clause.enabled:  # OWL cannot mark an axiom as switched off
                    self._axiom(clause, both=(clause.head, clause.body) in axioms)
                continue
            node = self._rule(clause)
            self.add(node, SEMKB + "position", literal(str(position), XSD + "integer"))
            if places and clause.place:
                self.add(node, SEMKB + "place", literal(clause.place))

    def _axiom(self, clause: Clause, both: bool) -> None:
        sub, sup = (atom.expression for atom in (*clause.body, *clause.head))  # type: ignore[union-attr]
        if not both or (not isinstance(sub, owl.Named), repr(sub)) < (not isinstance(sup, owl.Named), repr(sup)):
            self.add(self.expression(sub), OWL + "equivalentClass" if both else SUBCLASS_OF, self.expression(sup))

    def _rule(self, clause: Clause) -> str:
        body = plain_atoms(clause.body)
        values = {term for atom in body if isinstance(atom, BuiltIn) for term in atom.arguments if is_variable(term)}
        values -= {atom.subject for atom in body if isinstance(atom, Link)}
        values |= {atom.term for atom in body if isinstance(atom, Member) and is_data_range(atom.expression)}
        lists = (self._list([self._atom(a, values) for a in atoms], SWRL + "AtomList") for atoms in (body, clause.head))
        return self.node(
            SWRL + "Imp",
            (LABEL, literal(clause.name)),
            (SWRLA + "isRuleEnabled", _TRUE if clause.enabled else _FALSE),
            *zip((SWRL + "body", SWRL + "head"), lists, strict=True),
        )

    def _atom(self, atom: Atom, values: set[Term]) -> str:
        if isinstance(atom, BuiltIn):
            arguments = (SWRL + "arguments", self._list([self._argument(term) for term in atom.arguments]))
            return self.node(SWRL + "BuiltinAtom", (SWRL + "builtin", f"<{atom.iri}>"), arguments)
        if isinstance(atom, Member):
            kind = ("DataRangeAtom", "dataRange") if is_data_range(atom.expression) else ("ClassAtom", "classPredicate")
            predicate = (SWRL + kind[1], self.expression(atom.expression))
            return self.node(SWRL + kind[0], predicate, (SWRL + "argument1", self._argument(atom.term)))
        ends = (SWRL + "argument1", self._argument(atom.subject)), (SWRL + "argument2", self._argument(atom.object))
        if atom.iri in _EQUALITIES:
            return self.node(SWRL + _EQUALITIES[atom.iri], *ends)
        role = self._role(owl.Role(atom.iri), is_literal(atom.object) or atom.object in values)
        self._links.append((node := self.node(None, (SWRL + "propertyPredicate", role), *ends), atom.iri))
        return node

    def _argument(self, term: Term) -> str:
        if is_variable(term):
            self.add(node := f"<urn:swrl:var#{term[1:]}>", TYPE, f"<{SWRL}Variable>")
            return node
        return term if is_literal(term) else self._term(term[1:-1], "NamedIndividual")

    def _term(self, iri: str, kind: str) -> str:
        if self._declare and not is_built_in(iri):
            self.add(f"<{iri}>", TYPE, f"<{OWL}{kind}>")
        elif is_name(iri):
            self.add(f"<{iri}>", TYPE, f"<{SEMKB}Name>")
        return f"<{iri}>"

    def _role(self, role: owl.Role, has_literals: bool) -> str:
        self._properties.add(role.iri)
        if has_literals:
            self._data_properties.add(role.iri)
        return self.node(None, (OWL + "inverseOf", f"<{role.iri}>")) if role.inverse else f"<{role.iri}>"

    def _list(self, items: Sequence[str], kind: str | None = None) -> str:
        rest = f"<{RDF}nil>"
        for item in reversed(items):
            rest = self.node(kind, (RDF + "first", item), (RDF + "rest", rest))
        return rest

    def expression(self, expression: Expression) -> str:
        kind = RDFS + "Datatype" if is_data_range(expression) else OWL + "Class"
        match expression:
            case owl.Named(iri):
                return self._term(iri, "Class")
            case owl.OneOf(terms):
                return self.node(kind, (OWL + "oneOf", self._list([self._argument(term) for term in terms])))
            case owl.Bound():
                return self._facets(RDFS + "Literal", [expression])
            case owl.And((owl.Named(iri), *rest)) if has_facets(expression):
                return self._facets(iri, rest)  # type: ignore[arg-type]
            case owl.And(parts) | owl.Or(parts):
                name = "intersectionOf" if isinstance(expression, owl.And) else "unionOf"
                return self.node(kind, (OWL + name, self._list([self.expression(part) for part in parts])))
            case owl.KOf(k, parts):
                members = (SEMKB + "of", self._list([self.expression(part) for part in parts]))
                return self.node(kind, (SEMKB + "atLeast", literal(str(k), XSD + "integer")), members)
            case owl.Complement(part):
                name = "datatypeComplementOf" if is_data_range(part) else "complementOf"
                return self.node(kind, (OWL + name, self.expression(part)))
            case owl.Unless(part):
                return self.node(kind, (SEMKB + "unless", self.expression(part)))
        has_literals = not isinstance(expression, owl.Reflexive) and is_data_range(expression.filler)
        role = (OWL + "onProperty", self._role(expression.role, has_literals))
        return self.node(OWL + "Restriction", role, *self._restriction(expression, has_literals))

    def _restriction(
        self, expression: owl.Some | owl.Only | owl.Count | owl.Reflexive, has_literals: bool
    ) -> list[tuple[str, str]]:
        match expression:
            case owl.Reflexive():
                return [(OWL + "hasSelf", _TRUE)]
            case owl.Some(_, owl.OneOf((term,))):
                return [(OWL + "hasValue", self._argument(term))]
            case owl.Some(_, filler) | owl.Only(_, filler):
                name = "someValuesFrom" if isinstance(expression, owl.Some) else "allValuesFrom"
                return [(OWL + name, self.expression(filler))]
        qualified = not owl.is_anything(expression.filler)
        least, most = expression.least, expression.most
        bound = "min" if most is None else "" if least == most else "max"
        name = bound + ("QualifiedCardinality" if qualified else "Cardinality")
        number = (OWL + name[0].lower() + name[1:], f'"{least if most is None else most}"^^<{XSD}nonNegativeInteger>')
        on = OWL + ("onDataRange" if has_literals else "onClass")
        return [number, (on, self.expression(expression.filler))] if qualified else [number]

    def _facets(self, datatype: str, bounds: Sequence[owl.Bound]) -> str:
        facets = self._list([self.node(None, (_FACET_IRIS[bound.facet], bound.value)) for bound in bounds])
        return self.node(RDFS + "Datatype", (OWL + "onDatatype", f"<{datatype}>"), (OWL + "withRestrictions", facets))

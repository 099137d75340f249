"""Gives the names in rule text the meaning that an ontology has for them, and brings conditions to one form.

A name that means nothing there, or two things, stays a name: it may be a rule's head or a table's column.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import comb

import networkx as nx

from semkb.graph.names import loosely
from semkb.rules.compile.lexicon import Lexicon
from semkb.rules.syntax import clauses as owl
from semkb.rules.syntax.builtins import as_data_range, limits_of
from semkb.rules.syntax.clauses import SAME, Atom, BuiltIn, Clause, Expression, Link, Member, conjuncts, expressions_in
from semkb.rules.syntax.terms import (
    ORDERED_TYPES,
    Term,
    is_name,
    is_variable,
    literal,
    measure,
    short_name,
)
from semkb.tables.cells import TRUTHS
from semkb.vocabulary import NAMES, XSD

TRUE, FALSE = (literal(text, XSD + "boolean") for text in ("true", "false"))


def bind(
    clauses: Sequence[Clause], lexicon: Lexicon, is_column: Callable[[str], bool] = lambda _: False
) -> list[Clause]:
    """Return the enabled clauses, less those that only define classes of values, such as `R :- A`."""
    clauses = [clause for clause in clauses if clause.enabled]
    value_classes, absorbed = _value_classes(clauses)
    heads = {each.iri for clause in clauses for each in expressions_in(clause.head) if isinstance(each, owl.Named)}
    binder = _Binder(lexicon, is_column, value_classes, heads)
    return [binder.clause(clause) for position, clause in enumerate(clauses) if position not in absorbed]


def _value_classes(clauses: Sequence[Clause]) -> tuple[nx.DiGraph, set[int]]:
    """Return a graph from each name that is used as a value to its members, and the clauses that say so."""
    edges: dict[int, list[tuple[str, str]]] = {}
    values, conditions = set[str](), set[str]()
    for position, clause in enumerate(clauses):
        match clause.body, clause.head:
            case (Member(body),), (Member(owl.Named(head)),) if is_name(head):
                options = body.parts if isinstance(body, owl.Or) else (body,)
                if all(isinstance(each, owl.Named) and is_name(each.iri) for each in options):
                    edges[position] = [(head, each.iri) for each in options]  # type: ignore[union-attr]
                    continue
        values.update(atom.object[1:-1] for atom in clause.body if isinstance(atom, Link))
        for each in expressions_in(clause.body):
            values.update(term[1:-1] for term in (each.terms if isinstance(each, owl.OneOf) else ()))
            conditions.update([each.iri] if isinstance(each, owl.Named) else [])
    graph = nx.DiGraph([edge for pairs in edges.values() for edge in pairs])
    # Classes that share a member with one in use are of the same family, though no rule uses them.
    families = (group for group in nx.weakly_connected_components(graph) if group & values)
    of_values = set().union(*families) - conditions
    return graph, {position for position, pairs in edges.items() if pairs[0][0] in of_values}


class _Binder:
    def __init__(self, lexicon: Lexicon, is_column: Callable[[str], bool], values: nx.DiGraph, heads: set[str]) -> None:
        self.lexicon, self.is_column, self.value_classes, self.heads = lexicon, is_column, values, heads

    def clause(self, clause: Clause) -> Clause:
        body, head = (tuple(self._atom(a, part is clause.head) for a in part) for part in (clause.body, clause.head))
        for each in body:
            if isinstance(each, Link) and is_variable(each.object) and self.lexicon.is_functional(each.iri):
                body = body if each.object in owl.variables_of(head) else _split_range(body, each)
        return replace(clause, body=body, head=head)

    def _iri(self, iri: str, kind: str) -> str:
        if not is_name(iri) or (kind != "individual" and self.is_column(short_name(iri))):
            return iri
        return self.lexicon.resolve(short_name(iri), kind) or iri

    def _atom(self, atom: Atom, is_head: bool) -> Atom:
        if isinstance(atom, BuiltIn):
            return owl.with_terms(atom, lambda term: self._values(term, "")[0])
        if isinstance(atom, Member):
            return Member(self._expression(atom.expression, ""), self._individual(atom.term))
        if atom.iri in (SAME, owl.DIFFERENT):
            return owl.with_terms(atom, self._individual)
        iri, subject = self._iri(atom.iri, "property"), self._individual(atom.subject)
        if is_head or not atom.object.startswith(f"<{NAMES}"):
            return Link(iri, subject, self._values(atom.object, iri)[0])
        return Member(owl.Some(owl.Role(iri), self._one_of((atom.object,), iri)), subject)

    def _individual(self, term: Term) -> Term:
        return f"<{self._iri(term[1:-1], 'individual')}>" if term[0] == "<" else term

    def _expression(self, expression: Expression, of: str) -> Expression:
        """Bind the names in an expression that describes the values of the property `of`, if it is given."""
        match expression:
            case owl.Named(iri):
                found = self._iri(iri, "class")
                if is_name(found) and iri not in self.heads and not is_name(flag := self._iri(iri, "property")):
                    return owl.Some(owl.Role(flag), self._one_of((f"<{NAMES}yes>",), flag))
                return owl.Named(found)
            case owl.OneOf(terms):
                return self._one_of(terms, of)
            case owl.Reflexive(role):
                return owl.Reflexive(replace(role, iri=self._iri(role.iri, "property")))
            case owl.Some(role, filler) | owl.Only(role, filler) | owl.Count(role, filler):
                role = replace(role, iri=self._iri(role.iri, "property"))
                filler = self._expression(filler, "" if role.inverse else role.iri)
                parts = conjuncts(filler)
                if isinstance(expression, owl.Some) and parts and all(map(_is_threshold, parts)):
                    # One value lies between two bounds if it meets each, and each can be unknown or nearly met.
                    fillers = parts if self.lexicon.is_functional(role.iri) else [filler]
                    return owl.all_of(owl.Some(role, each) for each in fillers)
                return replace(expression, role=role, filler=filler)
        bound = owl.with_children(expression, lambda part: self._expression(part, of))
        if isinstance(bound, owl.And):
            return _untyped(bound)
        return _as_k_of(bound) if isinstance(bound, owl.Or) else bound

    def _one_of(self, terms: Sequence[Term], of: str) -> Expression:
        """Bind listed values. A class adds its members and subclasses, and a named SKOS concept the narrower ones."""
        values, classes = list[Term](), list[Expression]()
        for term in terms:
            iri = term[1:-1]
            under = sorted(nx.descendants(self.value_classes, iri)) if iri in self.value_classes else []
            for value in (each for name in [*(f"<{each}>" for each in under), term] for each in self._values(name, of)):
                is_class = value[0] == "<" and self.lexicon.is_class(value[1:-1])
                classes += [owl.Named(value[1:-1])] if is_class else []
                widened = is_class or (value[0] == "<" and is_name(iri))
                values += [f"<{each}>" for each in sorted(self.lexicon.narrower(value[1:-1]))] if widened else [value]
        return owl.any_of([owl.OneOf(tuple(dict.fromkeys(values))), *classes])

    def _values(self, term: Term, of: str) -> list[Term]:
        """Return what a name means as a value: one that the property has, else an individual, else text."""
        if not term.startswith(f"<{NAMES}"):
            return [term]
        name = short_name(term[1:-1])
        seen = self.lexicon.values_by_name(of) if of and not is_name(of) else {}
        found = seen.get(name) or [each for key in seen if loosely(key) == loosely(name) for each in seen[key]]
        if not found and name.lower() in TRUTHS:
            truth = TRUTHS[name.lower()]
            found = [each for key in seen if TRUTHS.get(key.lower()) is truth for each in seen[key]]
            if not found and name.lower() in ("yes", "no") and of and not is_name(of):
                found = [TRUE if truth else FALSE]
        if found:
            return list(dict.fromkeys(found))
        iri = self.lexicon.resolve(name, "individual")
        return [f"<{iri}>" if iri else literal(name)]


def _is_threshold(part: Expression) -> bool:
    return isinstance(part, owl.Bound) and part.facet in owl.COMPARISONS and measure(part.value) is not None


def _split_range(body: tuple[Atom, ...], single: Link) -> tuple[Atom, ...]:
    """Rewrite SWRL's `p(?x, ?v)` with several thresholds on `?v` as one test for each, like `p some [> 1, < 5]`."""
    tests = [atom for atom in body if atom is not single and single.object in owl.terms_of(atom)]
    bounds = list[Expression]()
    for atom in tests:
        found = as_data_range(atom) if isinstance(atom, BuiltIn) else None
        bounds += conjuncts(atom.expression) if isinstance(atom, Member) else [found[1] if found else owl.NOTHING]
    if len(bounds) < 2 or not all(map(_is_threshold, bounds)) or single.subject == single.object:
        return body
    whole = Member(owl.all_of(owl.Some(owl.Role(single.iri), bound) for bound in bounds), single.subject)
    return tuple(whole if atom is single else atom for atom in body if atom not in tests)


def _untyped(expression: owl.And) -> Expression:
    """Read `xsd:integer[>= 5]` as a threshold on any number, since data seldom has the type that a rule names."""
    if not any(map(_is_threshold, expression.parts)):
        return expression
    parts = list[Expression]()
    for part in expression.parts:
        if isinstance(part, owl.Named) and part.iri in ORDERED_TYPES:
            parts += limits_of(part.iri)
        else:
            parts.append(part)
    return owl.all_of(parts)


def _as_k_of(expression: owl.Or) -> Expression:
    """Recognise "two of these four", which OWL has to spell as a union of six pairs."""
    options = {frozenset(conjuncts(part)) for part in expression.parts}
    parts = tuple(dict.fromkeys(each for part in expression.parts for each in conjuncts(part)))
    k = len(next(iter(options)))
    is_complete = all(len(option) == k for option in options) and len(options) == comb(len(parts), k)
    return owl.KOf(k, parts) if is_complete and 1 < k < len(parts) else expression

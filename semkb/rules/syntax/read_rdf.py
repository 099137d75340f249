"""Finds the SWRL rules and the OWL definitions among a store's facts."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import pyoxigraph as ox

from semkb import sparql
from semkb.errors import counted, warn
from semkb.rules.syntax import clauses as owl
from semkb.rules.syntax.amendments import amended
from semkb.rules.syntax.builtins import is_built_in_iri
from semkb.rules.syntax.clauses import DIFFERENT, Atom, BuiltIn, Clause, Expression, Link, Member, Problem, Unusable
from semkb.rules.syntax.owl_terms import OWL_TERMS
from semkb.rules.syntax.parse_text import with_names
from semkb.rules.syntax.read_owl import CONSTRUCTORS, Description, OwlReader, invented_term
from semkb.rules.syntax.terms import Term, short_name, variable
from semkb.vocabulary import LABEL, OWL, SEMKB, SWRL, SWRLA, SWRLB, TYPE

_RULES = "SELECT DISTINCT ?rule { { ?rule a swrl:Imp } UNION { ?rule swrl:head ?head } }"
_AXIOMS = """SELECT ?left ?right ?both {
  { ?left rdfs:subClassOf ?right BIND(false AS ?both) } UNION { ?left owl:equivalentClass ?right BIND(true AS ?both) }
  FILTER(isBlank(?left) || isBlank(?right)) }"""
# OWL 1 lets a named class be described directly.
_DESCRIBED = "SELECT DISTINCT ?class { VALUES ?p { $constructors } ?class ?p ?o FILTER(isIRI(?class)) }"
_IN_USE = """SELECT DISTINCT ?term { { SELECT DISTINCT ?term { { ?s ?term ?o } UNION { ?s a ?term } } }
  FILTER(STRSTARTS(STR(?term), STR(owl:))) }"""
_OTHER_RULES = """SELECT ?owner ?language (COUNT(DISTINCT ?rule) AS ?n) {
  VALUES (?p ?language) { (<http://www.w3.org/ns/shacl#rule> "SHACL") (<http://www.w3.org/ns/shacl#values> "SHACL")
    (<http://spinrdf.org/spin#rule> "SPIN") (<http://spinrdf.org/spin#constructor> "SPIN") }
  LATERAL { ?owner ?p ?rule } } GROUP BY ?owner ?language"""
# The built-ins to which Protégé's SWRLAPI gives another meaning than the standard.
_OTHERWISE_IN_PROTEGE = {
    SWRLB + "substring": "counts from 1 and takes a length, where Protégé counts from 0 and takes the end",
    SWRLB
    + "matches": "holds if any part of the text matches, where Protégé needs all of it to; write ^ and $ for that",
}
_EQUALITIES = {"SameIndividualAtom": owl.SAME, "DifferentIndividualsAtom": DIFFERENT}


def read_clauses(facts: ox.Store, in_use: Iterable[str] | None = None) -> tuple[list[Clause], list[Problem]]:
    """Return the rules and then the definitions, in an order that depends on the facts alone; and the problems.

    `in_use` lists the facts' properties and classes, which spares a pass over all of them.
    """
    reader = _RuleReader(facts)
    rules = sorted(reader.rules(), key=lambda pair: (pair[0], pair[1].name, repr(pair[1])))
    axioms = sorted(set(reader.axioms()), key=lambda clause: (clause.is_necessary, repr(clause)))
    problems = [*set(reader.problems), *foreign_rules(facts)]
    for iri in (term.value for (term,) in reader.select(_IN_USE)) if in_use is None else in_use:
        reason = invented_term(iri) if iri.startswith(OWL) and iri not in OWL_TERMS else ""
        if reason and not any(reason in problem.reason for problem in problems):
            problems.append(Problem("the ontology", reason))
    clauses = amended([*dict.fromkeys(clause for _, clause in rules), *axioms], facts)
    return with_names(clauses), sorted(problems, key=str)


def foreign_rules(facts: ox.Store) -> Iterator[Problem]:
    """Yield a problem for each shape or class with rules in a language that semkb does not run."""
    for owner, language, number in sparql.run(facts, sparql.query(_OTHER_RULES)):
        name = short_name(owner.value) if isinstance(owner, ox.NamedNode) else "an unnamed shape"
        rules = counted(int(number.value), f"{language.value} rule")
        yield Problem(name, f"it has {rules}, and semkb runs only SWRL and rule text")


def _warn_of_other_meanings(clause: Clause) -> None:
    for atom in clause.body:
        if isinstance(atom, BuiltIn) and (meaning := _OTHERWISE_IN_PROTEGE.get(atom.iri)):
            is_anchored = any(term.startswith('"^') and term.endswith('$"') for term in atom.arguments[1:2])
            if not is_anchored:
                warn(f"The rule {clause.name!r} may act otherwise in Protégé. SWRL's {short_name(atom.iri)} {meaning}.")


class _RuleReader(OwlReader):
    def __init__(self, facts: ox.Store) -> None:
        super().__init__(facts)
        self.problems: list[Problem] = []
        self._declared = {node for (node,) in self.select("SELECT ?v { ?v a swrl:Variable }")}
        self._variables: dict[Any, Term] = {}

    def select(self, template: str, **holes: Any) -> Any:
        return sparql.run(self.facts, sparql.query(template, **holes))

    def rules(self) -> Iterator[tuple[tuple[str, float], Clause]]:
        """Yield each rule, after its file and its position there if it came from text."""
        for (node,) in self.select(_RULES):
            about, self._variables = self.about(node), {}
            # OWL/XML and functional syntax put a rule's annotations on a node of their own.
            for quad in self.facts.quads_for_pattern(None, ox.NamedNode(OWL + "annotatedSource"), node):
                for iri, values in self.about(quad.subject).items():
                    about[iri] += values
            labels = sorted(filter(None, (label.value.strip() for label in about[LABEL])))
            name = labels[0] if labels else short_name(node.value) if isinstance(node, ox.NamedNode) else ""
            enabled = not any(flag.value.lower() in ("false", "0") for flag in about[SWRLA + "isRuleEnabled"])
            body, head = (tuple(map(self._atom, self.members(about, SWRL + part))) for part in ("body", "head"))
            clause = Clause(body, head, name, enabled)
            try:
                self.checked()
            except Unusable as error:
                if enabled:
                    self.problems.append(error.problem(with_names([clause])[0]))
                continue
            # Protégé annotates its rules, and has a namespace for variables that semkb's rule text also gets.
            is_annotated = any(iri.startswith(SWRLA) and values for iri, values in about.items())
            has_variables = any(str(each).startswith("<urn:swrl") for each in self._variables)
            if enabled and (is_annotated or has_variables) and not about[SEMKB + "place"]:
                _warn_of_other_meanings(with_names([clause])[0])
            file, _, line = min((each.value for each in about[SEMKB + "place"]), default="").rpartition(":")
            positions = (float(each.value) for each in about[SEMKB + "position"] if each.value.isdecimal())
            yield (file, min(positions, default=0)), replace(clause, place=f"{file}:{line}" if file else "")

    def _atom(self, node: Any) -> Atom:
        about = self.about(node)
        if about[SWRL + "builtin"]:
            arguments = tuple(map(self._argument, self.members(about, SWRL + "arguments")))
            return BuiltIn(self.role(self.one(about, SWRL + "builtin")).iri, arguments)
        first = self._argument(self.one(about, SWRL + "argument1"))
        for iri in (SWRL + "classPredicate", SWRL + "dataRange"):
            if about[iri]:
                return Member(self.expression(self.one(about, iri)), first)
        second = self._argument(self.one(about, SWRL + "argument2"))
        for kind in about[TYPE]:
            if short_name(kind.value) in _EQUALITIES:
                return Link(_EQUALITIES[short_name(kind.value)], first, second)
        role = self.role(self.one(about, SWRL + "propertyPredicate"))
        # From Manchester syntax, a built-in with two arguments arrives as a property.
        return BuiltIn(role.iri, (first, second)) if is_built_in_iri(role.iri) else owl.link(role, first, second)

    def _argument(self, node: Any) -> Term:
        if node not in self._declared and not str(node).startswith("<urn:swrl"):
            return self.term(node)
        if node not in self._variables:
            name = variable(node.value if isinstance(node, ox.NamedNode) else "v")
            while name in self._variables.values():
                name += "_"
            self._variables[node] = name
        return self._variables[node]

    def axioms(self) -> Iterator[Clause]:
        for left, right, both in self.select(_AXIOMS):
            yield from self._axiom(self.expression(left), self.expression(right), both.value == "true", [left, right])
        for (node,) in self.select(_DESCRIBED, constructors=map(sparql.Iri, CONSTRUCTORS)):
            about: Description = self.about(node)
            yield from self._axiom(owl.Named(node.value), self.described(about), True, [node])

    def _axiom(self, left: Expression, right: Expression, both: bool, nodes: list[Any]) -> Iterator[Clause]:
        try:
            self.checked()
        except Unusable as error:
            named = [short_name(node.value) for node in nodes if isinstance(node, ox.NamedNode)]
            self.problems.append(Problem(named[0] if named else "a class axiom", str(error)))
            return
        for body, head in [(left, right), (right, left)] if both else [(left, right)]:
            is_plain = isinstance(body, owl.Named) and isinstance(head, owl.Named)
            if not is_plain and not owl.is_data_range(body) and body != owl.NOTHING:
                yield replace(owl.implication(body, head), origin="axiom")

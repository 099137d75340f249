"""Lists the class axioms of which the reasoner cannot draw the conclusions."""

from collections.abc import Iterable, Iterator, Sequence

import pyoxigraph as ox

from semkb import sparql
from semkb.rules.syntax import clauses as owl
from semkb.rules.syntax.clauses import Clause, Expression, Member, Problem, Unusable, is_data_range
from semkb.rules.syntax.read_owl import CONSTRUCTORS, OwlReader
from semkb.rules.syntax.terms import short_name
from semkb.store import Store

_MEMBERSHIPS = """SELECT DISTINCT ?owner ?how ?class {
  VALUES ?p { $constructors } LATERAL { ?class ?p ?o } FILTER(isBlank(?class))
  LATERAL { ?owner ?how ?class } FILTER(?how IN (rdfs:domain, rdfs:range, rdf:type)) }"""


def unused_axioms(clauses: Sequence[Clause]) -> Iterator[Problem]:
    """Yield a problem for each such axiom. One half of a definition is not listed, since the other half is used."""
    axioms = [clause for clause in clauses if clause.origin == "axiom" and clause.enabled]
    both_ways = {(clause.head, clause.body) for clause in axioms}
    for clause in axioms:
        heads = (atom.expression for atom in clause.head if isinstance(atom, Member))
        parts = dict.fromkeys(part for head in heads for part in _beyond_reach(head))
        if parts and (clause.body, clause.head) not in both_ways:
            yield Problem(clause.name, _needs_java(parts), clause.place)


def unused_memberships(store: Store) -> Iterator[Problem]:
    """Yield a problem for each domain, range or individual's type that is a class of that kind."""
    reader = OwlReader(store.oxigraph)
    for owner, how, node in store.local_rows(_MEMBERSHIPS, constructors=map(sparql.Iri, CONSTRUCTORS)):
        named = short_name(owner.value) if isinstance(owner, ox.NamedNode) else "an unnamed term"
        name, required = f"the {short_name(how.value)} of {named}", reader.expression(node)
        try:
            reader.checked()
        except Unusable as error:
            yield Problem(name, str(error))
        else:
            if parts := dict.fromkeys(_beyond_reach(required)):
                yield Problem(name, _needs_java(parts))


def _needs_java(parts: Iterable[str]) -> str:
    return f"it takes HermiT or Pellet to reason about {' and '.join(parts)}"


def _beyond_reach(required: Expression) -> Iterator[str]:
    match required:
        case _ if is_data_range(required):
            return
        case owl.And(parts):
            yield from (each for part in parts for each in _beyond_reach(part))
        case owl.Only(_, filler):
            yield from _beyond_reach(filler)
        case owl.Some(_, owl.OneOf((_,))):
            return
        case owl.Some(role) | owl.Count(role, _, _, None) if getattr(required, "least", 1):
            yield f"a value of {short_name(role.iri)} that must exist but is not stated"
        case owl.Count(role, filler, _, int(most)) if most > 1 and not is_data_range(filler):
            yield f"at most {most} individuals as {short_name(role.iri)}"
        case owl.Or() | owl.OneOf((_, _, *_)):
            yield "alternatives of which one must hold"

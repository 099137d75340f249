"""The limits that an ontology's `rdfs:range` puts on a table's columns."""

from contextlib import suppress

from semkb.rules.compile.compiler import Compiler
from semkb.rules.compile.data import Data
from semkb.rules.conditions import Among, Compare, Condition, atomic_tests
from semkb.rules.syntax import clauses as owl
from semkb.rules.syntax.clauses import ENTITY, Unusable, implication, subexpressions
from semkb.rules.syntax.read_owl import OwlReader
from semkb.rules.syntax.terms import NUMBER_TYPES, literal
from semkb.store import Store
from semkb.vocabulary import XSD


def range_limits(ontology: Store | None, data: Data) -> list[Condition]:
    """A condition for each column whose property has a range with bounds, or one that lists its values."""
    clauses = []
    for store in {id(each): each for each in (ontology, data.store) if each is not None}.values():
        reader = OwlReader(store.local.oxigraph)
        for iri, node in store.local_rows("SELECT ?p ?range { ?p rdfs:range ?range FILTER(isIRI(?p)) }"):
            with suppress(Unusable):
                values = reader.expression(node)
                reader.checked()
                if isinstance(values, owl.Named):
                    ends = zip((">=", "<="), NUMBER_TYPES.get(values.iri, ()), strict=False)
                    values = owl.all_of(
                        owl.Bound(facet, literal(str(end), XSD + "integer")) for facet, end in ends if end is not None
                    )
                if any(isinstance(each, owl.Bound | owl.OneOf) for each in subexpressions(values)):
                    clauses.append(implication(owl.Some(owl.Role(iri.value), values), owl.THING))
    compiler = Compiler(sorted(clauses, key=repr), ontology or data.store, Data(data.columns, data.mapping)).define()
    found = filter(None, (compiler.rule(clause, ENTITY) for clause in compiler.clauses))
    return [
        each
        for each in found
        if (tests := list(atomic_tests(each))) and all(isinstance(t, Compare | Among) for t in tests)
    ]

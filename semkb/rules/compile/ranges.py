"""The limits that an ontology's `rdfs:range` puts on a table's columns."""

from contextlib import suppress

from semkb.rules.compile.compiler import Compiler
from semkb.rules.compile.data import Data
from semkb.rules.conditions import Among, Compare, Condition, atomic_tests
from semkb.rules.syntax import clauses as owl
from semkb.rules.syntax.builtins import limits_of
from semkb.rules.syntax.clauses import ENTITY, Unusable, implication, subexpressions
from semkb.rules.syntax.read_owl import OwlReader
from semkb.store import Store


def range_limits(ontology: Store | None, data: Data) -> list[Condition]:
    """Return a condition for each column whose property has a range with bounds, or one that lists its values."""
    clauses = []
    for store in {id(each): each for each in (ontology, data.store) if each is not None}.values():
        reader = OwlReader(store.local.oxigraph)
        for iri, node in store.local_rows("SELECT ?p ?range { ?p rdfs:range ?range FILTER(isIRI(?p)) }"):
            with suppress(Unusable):
                values = reader.expression(node)
                reader.checked()
                if isinstance(values, owl.Named):
                    values = owl.all_of(limits_of(values.iri))
                if any(isinstance(each, owl.Bound | owl.OneOf) for each in subexpressions(values)):
                    clauses.append(implication(owl.Some(owl.Role(iri.value), values), owl.THING))
    compiler = Compiler(sorted(clauses, key=repr), ontology or data.store, Data(data.columns, data.mapping)).define()
    found = filter(None, (compiler.rule(clause, ENTITY) for clause in compiler.clauses))
    tests = ((condition, list(atomic_tests(condition))) for condition in found)
    return [condition for condition, own in tests if own and all(isinstance(test, Compare | Among) for test in own)]

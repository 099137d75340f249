"""What the two kinds of pattern share. They are the last resort for a condition that is no column and no path."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import batched, chain

import numpy as np
import pyoxigraph as ox

from semkb import sparql
from semkb.errors import InputError
from semkb.features.export import NotExportable, Slot, Value, any_match
from semkb.features.feature import Feature, FeatureContext, Kind
from semkb.features.queries.feature_query import BATCH_SIZE
from semkb.graph.closure.engine import SUBCLASS_RULES, Closure, Inference, as_patterns
from semkb.graph.comparisons import written_out
from semkb.sparql.functions import FUNCTIONS
from semkb.sparql.portable import for_virtuoso

Strata = tuple[tuple[Inference, ...], ...]


@dataclass(frozen=True)
class PatternFeature(Feature, ABC):
    """Whether a pattern over `?entity` matches, once the rules in `supports` have derived the facts that it reads.

    The pattern is SPARQL text, as model files keep it.
    """

    pattern: str
    supports: Strata = ()
    kind: Kind = field(init=False, default="boolean", compare=False)

    @abstractmethod
    def exported(self, slot: Slot, context: FeatureContext) -> Value: ...

    @property
    def where(self) -> sparql.Patterns:
        return sparql.parse_patterns(self.pattern)

    def all_patterns(self) -> sparql.Group:
        """Return its own patterns and those of its rules. Reading them checks them."""
        rules = (as_patterns(r.head + r.triples) + sparql.parse_patterns(r.rest) for r in chain(*self.supports))
        return sparql.Group(tuple(chain(self.where, *rules)))

    def check(self) -> None:
        self.all_patterns()

    def matching(self, facts: ox.Store, nodes: list[str]) -> np.ndarray:
        """Return 1 for each of these terms for which the pattern matches, and else 0."""
        found = set[str]()
        for batch in batched(dict.fromkeys(nodes), BATCH_SIZE, strict=False):
            try:
                found.update(str(row[0]) for row in sparql.run(facts, written_out(self.query_for(batch))))
            except (SyntaxError, RuntimeError) as error:
                raise InputError(f"The condition `{self}` cannot be run: {str(error)[:200]}") from None
        return np.array([node in found for node in nodes], dtype=float)

    def query_for(self, nodes: Iterable[str]) -> sparql.Select:
        template = "SELECT DISTINCT ?entity { VALUES ?entity { $nodes } $where }"
        return sparql.query(template, nodes=nodes, where=self.where)

    def any_match(self, where: sparql.Patterns, slot: Slot) -> Value:
        for call in sparql.find(sparql.Group(where), sparql.Call):
            if isinstance(call.function, sparql.Iri) and ox.NamedNode(iri := call.function.value) in FUNCTIONS:
                raise NotExportable(self.name, f"it calls {iri}, which SPARQL 1.1 lacks. Leave that rule out.")
        where = written_out(sparql.Group(where)).patterns
        return any_match((slot.population.select, *for_virtuoso(where, slot.variable.name)), slot.variable)


def derived_facts(triples: bytes, supports: Strata) -> ox.Store:
    """Return the triples with all that the rules derive from them."""
    try:
        closure = Closure(triples)
    except SyntaxError as error:
        raise InputError(f"A rule's value is not valid RDF ({error.msg}).") from None
    # The hierarchy comes first, since a rule may negate a class whose members are stated through a subclass.
    for stratum in (SUBCLASS_RULES, *supports) if supports else ():
        closure.extend(list(stratum))
    for position in closure.undone():
        rule = [*SUBCLASS_RULES, *(rule for stratum in supports for rule in stratum)][position]
        raise InputError(
            f"The rule {rule.name!r} is in a cycle through negation: what it concludes makes a member of a "
            "superclass, which undoes it. Let its body ask for that superclass."
        )
    return closure.store

"""The kind of feature that matches a rule's pattern against the graph."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pyoxigraph as ox

from semkb import sparql
from semkb.features.export import NotExportable, Population, Slot, Value
from semkb.features.feature import FeatureContext
from semkb.features.patterns.equality import merged_patterns, merging_rules
from semkb.features.patterns.pattern import PatternFeature, derived_facts
from semkb.features.queries.witnesses import query_witnesses
from semkb.features.rows import Rows, entity_node
from semkb.graph.comparisons import written_out
from semkb.graph.witness import Witnesses


@dataclass(frozen=True)
class GraphPattern(PatternFeature):
    @classmethod
    def compute(cls, features: Sequence[Self], rows: Rows, context: FeatureContext) -> list[np.ndarray]:
        return [feature.values(context, rows.iris) for feature in features]

    def values(self, context: FeatureContext, entities: Sequence[str | None]) -> np.ndarray:
        return self._as_run_in(context).matching(
            self._facts(context, entities), [str(entity_node(each)) for each in entities]
        )

    def _as_run_in(self, context: FeatureContext) -> Self:
        """Return the feature with a pattern that follows the graph's `owl:sameAs` and equivalent properties."""
        merging = context.graph.merging(context.hidden) if context.store is not None else None
        return replace(self, pattern=sparql.text(merged_patterns(self.where, merging))) if merging else self

    def _facts(self, context: FeatureContext, entities: Sequence[str | None]) -> ox.Store:
        """Return the facts that the pattern reads about these entities, with those that its rules derive."""
        if not self.supports:
            return context.graph.facts_for(self._as_run_in(context).query_for([]), entities)
        stated = partial(context.graph.all_facts, f"The condition `{self}` reads facts that other rules derive")
        merging = context.graph.merging(context.hidden)
        supports = (merging_rules(merging), *self.supports) if merging else self.supports
        source = context.hidden.source_in(context.kb)
        return source.cached(("derived", supports), lambda: derived_facts(stated(), supports))

    def terms_read(self) -> list[str]:
        return [iri.value for iri in sparql.find(self.all_patterns(), sparql.Iri)]

    def witnesses(self, entity: str, context: FeatureContext) -> Witnesses:
        facts = self._facts(context, [entity])
        return query_witnesses(facts, context.graph.index_of(facts), self._as_run_in(context).query(), entity)

    def exported(self, slot: Slot, context: FeatureContext) -> Value:
        if self.supports and not self._is_stated(slot.population, context):
            raise NotExportable(
                self.name,
                "it reads facts that other rules derive, and the store lacks them. Load the rules into the store and "
                "run `kb.reason()` (`semkb reason`) first.",
            )
        return self.any_match(self._as_run_in(context).where, slot)

    def _is_stated(self, population: Population, context: FeatureContext) -> bool:
        """Return whether the store holds what the rules derive, since a query cannot run rules to their end."""
        if context.store is None or context.store.n_inferred is None:
            return False
        entities = [row[0].value for row in sparql.run(context.store.local.oxigraph, population.select)]
        return np.array_equal(self.values(context, entities), replace(self, supports=()).values(context, entities))

    def query(self) -> sparql.Select:
        return written_out(sparql.query("SELECT DISTINCT ?entity (true AS ?value) { $where }", where=self.where))

    @property
    def sparql(self) -> str:
        """A SELECT with a row for each entity for which the pattern matches."""
        return sparql.document(self.query())

"""A model's rules in SWRL or OWL. Those know no absent fact, so only the rules that need none are written."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from semkb.errors import InputError, counted, some_of, warn
from semkb.features.columns import Column
from semkb.features.feature import OPERATORS, OPPOSITE, FeatureContext
from semkb.features.paths.feature import PathFeature
from semkb.features.stored_column import stored_tables
from semkb.models.exporting.branches import branches, plain
from semkb.models.exporting.expressions import Unsayable, k_of, label_node, named, reaches, values_that
from semkb.models.exporting.rule_text import Heads
from semkb.models.fitted import Model
from semkb.models.wording.conditions import condition_text
from semkb.rules.conditions import Among, Compare, Condition, Holds, Missing, Not, Unknown, needed
from semkb.rules.rule_set import RuleSet
from semkb.rules.syntax import clauses as owl
from semkb.rules.syntax.clauses import Expression, Role, implication
from semkb.rules.syntax.parse_text import with_names
from semkb.rules.syntax.terms import name_iri, short_name
from semkb.store import Store
from semkb.tables.cells import as_text

_ABSENT = "it needs to know that no further fact exists"
_REACHED_FROM = {"max": ">", "latest": ">", "min": "<", "earliest": "<"}


def open_world_rules(model: Model, classes: Sequence[Any], store: Store | None, *, definitions: bool) -> RuleSet:
    """Return rules that put in a label's class only those whom the model gives it. Warn of what is left unsaid."""
    names = [as_text(label) if str(label_node(label))[0] == '"' else short_name(label) for label in classes]
    names = names if len(set(names)) == len(names) else list(map(as_text, classes))
    heads = [owl.Named(name_iri(name)) for name in names]
    writer = _OpenWorld(heads, FeatureContext(store))
    ways = [(at, writer.expression(body)) for at, body in branches(model)]
    clauses = [implication(body, heads[at]) for at, body in ways if body not in (owl.NOTHING, owl.THING)]
    reasons = "".join(f"\n  {test}: {why}" for test, why in list(writer.unsaid.items())[:10])
    way_out = "\nSPARQL (.rq) and rule text (.rules) say all of the model."
    if not clauses:
        raise InputError(f"SWRL and OWL have an open world, and can say none of this model's rules.{reasons}{way_out}")
    if writer.unsaid:
        warn(
            f"{len(clauses)} of {counted(len(ways), 'rule')} can be said in an open world, wholly or in part. "
            f"An entity that needs one of these tests gets no class:{reasons}{way_out}"
        )
    if writer.taken_as_single:
        single = some_of(writer.taken_as_single)
        warn(f"The rules agree with the model only while these have one value: {single}.")
    used = {each for clause in clauses for each in owl.expressions_in(clause.body)}
    for helper in reversed(writer.helpers):
        if set(owl.expressions_in(helper.head)) & used:
            clauses.append(helper)
            used |= set(owl.expressions_in(helper.body))
    origin: Any = "axiom" if definitions else "rule"
    named_clauses = with_names([replace(clause, origin=origin) for clause in dict.fromkeys(clauses)])
    return RuleSet(tuple(named_clauses), prefixes={} if store is None else store.prefixes)


class _OpenWorld(Heads):
    """What cannot be said becomes `owl:Nothing`, so an expression never holds where its condition does not."""

    def __init__(self, labels: Sequence[owl.Named], context: FeatureContext) -> None:
        super().__init__(labels)
        self.context = context
        self.unsaid: dict[str, str] = {}
        self.taken_as_single: dict[str, None] = {}
        self._heads: dict[tuple[Holds, bool], Expression] = {}

    def expression(self, condition: Condition, truth: bool = True) -> Expression:
        if isinstance(condition, Not):
            return self.expression(condition.part, not truth)
        if isinstance(condition, Holds):
            if (condition, truth) not in self._heads:
                body = self.expression(plain(condition.body), truth)
                name = condition.head if truth else f"not {condition.head}"
                self._heads[condition, truth] = body if isinstance(body, owl.Named) else self.define(name, body)
            return self._heads[condition, truth]
        if isinstance(condition, Unknown):
            return owl.NOTHING
        if isinstance(condition, Compare | Among | Missing):
            try:
                return self._test(condition, truth)
            except Unsayable as error:
                self.unsaid[condition_text(condition if truth else Not(condition))] = str(error)
                return owl.NOTHING
        k = needed(condition, truth)
        parts = [each for part in condition.parts if (each := self.expression(part, truth)) != owl.NOTHING]
        if k > len(parts):
            return owl.NOTHING
        return k_of(k, parts)

    def _test(self, test: Compare | Among | Missing, truth: bool) -> Expression:
        feature = test.feature
        if not isinstance(feature, Column | PathFeature):
            raise Unsayable("it is computed by a SPARQL query")
        if isinstance(test, Missing):
            raise Unsayable(_ABSENT if truth else "it asks for a value of a certain kind")
        if isinstance(test, Among):
            assert isinstance(feature, Column)
            rest = feature.categories if test.others is None else test.others
            return self._among(feature, list(test.values) if truth else [c for c in rest if c not in test.values])
        symbol = test.operator if truth else OPPOSITE[test.operator]
        if isinstance(feature, PathFeature):
            return self._path(feature, symbol, float(test.value))
        if feature.kind in ("category", "boolean"):
            known: Sequence[Any] = (1.0, 0.0) if feature.kind == "boolean" else (test.value, *feature.categories)
            return self._among(feature, [each for each in dict.fromkeys(known) if OPERATORS[symbol](each, test.value)])
        return owl.Some(self._role(feature), values_that(symbol, float(test.value), feature.scale))

    def _path(self, feature: PathFeature, symbol: str, value: float) -> Expression:
        if feature.kind in ("boolean", "count"):
            compare = OPERATORS[symbol]
            if compare(0, value) or (feature.kind == "count" and symbol[0] != ">"):
                raise Unsayable(_ABSENT)
            if not compare(1, value):
                raise Unsayable("it counts, and two names may be one individual")
            return reaches(feature)
        if _REACHED_FROM.get(feature.aggregate) != symbol[0]:
            if not feature.single:
                raise Unsayable(_ABSENT)
            self.taken_as_single[feature.name] = None
        return reaches(feature, values_that(symbol, value, feature.scale))

    def _among(self, column: Column, values: list[Any]) -> Expression:
        if stored_tables(self.context, column.column):
            stored = column.stored(self.context)
            if stored.letter is not None or stored.properties[1:]:
                raise Unsayable("the store has no property for just this value")
            terms = [str(term) for value in values for term in stored.terms.get(value, ())]
        else:
            terms = [named(as_text(bool(value)) if column.kind == "boolean" else value) for value in values]
        return owl.Some(self._role(column), owl.OneOf(tuple(terms))) if terms else owl.NOTHING

    def _role(self, column: Column) -> Role:
        if stored_tables(self.context, column.column):
            return Role(column.stored(self.context).properties[0])
        return Role(name_iri(column.name if column.position else column.column))

"""The kind of feature that follows a path from an entity, and tests or aggregates what it reaches."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from semkb import sparql
from semkb.errors import HubError, some_of, warn
from semkb.features.export import AGGREGATORS, Slot, Value, aggregated, any_match, distinct_count, per_entity
from semkb.features.feature import Feature, FeatureContext, Kind
from semkb.features.paths.has import Has
from semkb.features.paths.needs import require
from semkb.features.paths.steps import (
    Need,
    NodeTest,
    Path,
    PatternWriter,
    Step,
    TermNames,
    TermRole,
    Tests,
    not_literal,
    passing,
    path_words,
    patterns_of,
    route_of,
    statement_words,
    trail_triples,
    trails,
    whole_of,
    witnesses_of,
)
from semkb.features.paths.walk import DIGITS_OF_A_SUM, KINDS, Aggregate, Request, SingleWalk, Walk, walked_values
from semkb.features.rows import Rows
from semkb.graph.comparisons import MEASURE, measured
from semkb.graph.index import NOWHERE
from semkb.graph.interface import Graph, View
from semkb.graph.literals import Literals
from semkb.graph.merging import Merging
from semkb.graph.witness import MATCHES_SHOWN, Witness, Witnesses
from semkb.sparql.anchoring import ANCHOR
from semkb.sparql.portable import for_virtuoso, with_iris_in_edges, without_exists

_PAIRS_PER_BATCH = 10_000_000
_MAGNITUDES = range(-6, 12)


@dataclass(frozen=True)
class PathFeature(Feature):
    """A test or an aggregate over what a path reaches from an entity.

    `exists` and `count` look at the distinct nodes at the end of the path, and are never unknown. The
    other aggregates run over distinct (last node, value) pairs, and are unknown where there is none. A
    `share` is the count over that without the last test. `needs` lists the background knowledge that a graph must have.
    `start` holds tests on the entity itself. `single` says that no training entity had two values, so
    the name leaves the aggregate out. With `merging`, the path runs through the merged graph. A `mined`
    feature, as those of rules are too, also follows what a later graph asks to be merged.
    """

    steps: Path
    aggregate: Aggregate = "exists"
    start: Tests = ()
    single: bool = field(default=False, compare=False)
    merging: Merging | None = None
    mined: bool = field(default=False, compare=False)
    needs: tuple[Need, ...] = field(default=(), compare=False, repr=False)
    kind: Kind = field(init=False, default="number", compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "kind", KINDS.get(self.aggregate, "number"))

    @property
    def complexity(self) -> float:
        way = sum(1 + len(step.where) for step in self.steps[:-1])
        nested = sum(isinstance(test, Has) for step in self.steps[-1:] for test in step.where)
        return way + nested + {"count": 0.5, "share": 1}.get(self.aggregate, 0)

    @property
    def is_share(self) -> bool:
        return self.aggregate == "share"

    def _part_and_whole(self) -> tuple[Self, Self]:
        return replace(self, aggregate="count"), replace(self, aggregate="count", steps=whole_of(self.steps))

    @property
    def request(self) -> Request:
        return self.start, self.steps, self.aggregate, self.scale

    def terms(self) -> list[tuple[str, TermRole]]:
        parts: tuple[Step | NodeTest, ...] = (*self.steps, *self.start)
        return [term for part in parts for term in part.terms()]

    def terms_read(self) -> list[str]:
        return [iri for iri, role in self.terms() if role != "value"]

    def words(self, names: TermNames) -> str:
        parts = [f"is a {test.words(names)}" if test.binds_node else test.words(names) for test in self.start]
        if self.steps and self.aggregate == "exists":
            parts.append(statement_words(self.steps, names))
        elif self.steps:
            way = path_words(self.steps, names)
            parts.append(way if self.single else f"{self.aggregate}({way})")
        return " and ".join(parts)

    def check(self) -> None:
        if not self.steps and self.aggregate != "exists":
            raise ValueError(f"{self.name!r} has no path")
        self.query()  # building it checks every term

    def merged(self, merging: Merging | None) -> Self:
        """Return the feature with this merging added to its own, if that can change its values."""
        if merging is None or merging == self.merging:
            return self
        own, merged = self.merging or Merging(), {iri for group in merging.properties for iri in group}
        if not merging.same_as and merged.isdisjoint(self.terms_read()):
            return self
        groups = sorted((*merging.properties, *(group for group in own.properties if merged.isdisjoint(group))))
        return replace(self, merging=Merging(own.same_as or merging.same_as, tuple(groups)))

    def _as_run_in(self, context: FeatureContext) -> Self:
        """Return the feature with the graph's `owl:sameAs` and equivalences, which may have come after the mining."""
        return self.merged(context.graph.merging(context.hidden)) if self.mined and context.store is not None else self

    def fetch(self, view: View) -> None:
        for test in self.start:
            test.fetch((), view)
        if self.start:  # a test such as "has no ..." holds for an entity that the graph knows, whatever its facts
            view.confirm_entities()
        for at, step in enumerate(self.steps):
            step.fetch(route_of(self.steps[:at]), view)

    @classmethod
    def compute(cls, features: Sequence[Self], rows: Rows, context: FeatureContext) -> list[np.ndarray]:
        graph = context.graph
        if any(feature.mined for feature in features) and (merging := graph.merging(context.hidden)):
            features = [feature.merged(merging) if feature.mined else feature for feature in features]
        if needs := frozenset(need for feature in features for need in feature.needs):
            context.kb.cached((needs, context.hidden), lambda: require(context, needs))
        if context.warns:
            _warn_of_absent_properties(graph, features)
        return path_values(graph, rows.iris, features)

    def witnesses(self, entity: str, context: FeatureContext) -> Witnesses:
        feature = self._as_run_in(context)
        view = context.cached(("view", entity, feature.merging), lambda: context.graph.view([entity], feature.merging))
        view.prepare(feature.fetch)
        witness = context.cached((view.stated, feature.merging), lambda: Witness(view.stated, feature.merging))
        start = witness.index.term_id(f"<{entity}>")
        if start == NOWHERE or not passing(witness.at(start), self.start)[0]:
            return [], 0
        path, found = self.steps, trails(start, self.steps, witness)
        if not found and path and path[-1].where:  # show the values that are there instead
            path = (*path[:-1], replace(path[-1], where=tuple(t for t in path[-1].where if not t.is_of_value)))
            found = trails(start, path, witness)
        if self.aggregate in ("exists", "count", "share"):
            found = list({trail[-1]: trail for trail in found}.values())
        else:
            measures = witness.index.measures(np.array([trail[-1] for trail in found], dtype=np.int64), self.scale)
            order = np.argsort(-measures if self.aggregate in ("max", "latest") else measures, kind="stable")
            found = [found[at] for at in order if not np.isnan(measures[at])]
        shown = found[: MATCHES_SHOWN if self.aggregate in ("exists", "count", "share", "mean", "sum") else 1]
        triples = witnesses_of(self.start, start, witness)
        triples += (triple for trail in shown for triple in trail_triples(trail, path, witness))
        return list(dict.fromkeys(triples)), len(found) - len(shown)

    def patterns(self, anchor: sparql.Patterns = ()) -> tuple[sparql.Patterns, sparql.Variable]:
        """Return the patterns whose solutions are aggregated, and the variable to count. Measures are in `?measure`.

        `anchor` is a pattern that narrows `?entity`.
        """
        writer, nodes = PatternWriter(self.merging), [sparql.ENTITY]
        where = anchor + patterns_of(self.start, sparql.ENTITY, writer)
        for at, step in enumerate(self.steps):
            if step.inverse and at and not self.steps[at - 1].inverse:
                where += not_literal(nodes[-1])
            nodes.append(next(writer.fresh))
            where += step.patterns(nodes[-2], nodes[-1], writer)
        if self.aggregate == "exists":
            return where, nodes[-1]
        if self.aggregate == "count":
            return writer.once_per_entity(where, nodes[-1], [sparql.ENTITY])
        where, holder = writer.once_per_entity(where, nodes[-2], [sparql.ENTITY, nodes[-1]])
        columns = tuple(dict.fromkeys([sparql.ENTITY, holder, nodes[-1], MEASURE]))
        where += measured(nodes[-1], self.scale)
        return (sparql.Select(columns, sparql.Group(where), distinct=True),), nodes[-1]

    def query(self) -> sparql.Select:
        if self.is_share:
            part, whole = (
                sparql.renamed(each.query(), {sparql.Variable("value"): sparql.Variable(name)})
                for each, name in zip(self._part_and_whole(), ("part", "whole"), strict=True)
            )
            template = "SELECT ?entity (1e0 * COALESCE(?part, 0) / ?whole AS ?value) { $whole OPTIONAL { $part } }"
            return sparql.query(template, part=(part,), whole=(whole,))
        where, last = self.patterns()
        if self.aggregate == "exists":
            return sparql.query("SELECT DISTINCT ?entity (true AS ?value) { $where }", where=where)
        function, argument = ("COUNT", last) if self.aggregate == "count" else (AGGREGATORS[self.aggregate], MEASURE)
        value = sparql.Call(function, (argument,), distinct=function == "COUNT")
        return sparql.query("SELECT ?entity ($value AS ?value) { $where } GROUP BY ?entity", value=value, where=where)

    def exported(self, slot: Slot, context: FeatureContext) -> Value:
        if self.is_share:
            part, whole = (
                each.exported(replace(slot, variable=slot.helper(name)), context)
                for each, name in zip(self._part_and_whole(), ("part", "whole"), strict=True)
            )
            holes = {"part": part.term, "whole": whole.term}
            # Virtuoso gives up the whole query at a division by 0.
            share = sparql.expression("IF($whole > 0, 1e0 * $part / IF($whole > 0, $whole, 1), ?none)", **holes)
            patterns = (*part.patterns, *whole.patterns, sparql.Bind(share, slot.variable))
            return Value(patterns, slot.variable, sparql.expression("$whole > 0", whole=whole.term))
        feature, name = self._as_run_in(context), slot.variable
        binds_entity = all(test.binds_node for test in self.start) and not feature.merging
        # The entities' pattern may be the user's, which no pass may change, so it comes in last.
        where, last = feature._quick_patterns((ANCHOR,) if slot.population.narrows or not binds_entity else ())
        where = for_virtuoso(without_exists(where, name.name), name.name)
        where = sparql.fill(sparql.Group(where), anchor=slot.population.select).patterns
        if self.aggregate in ("exists", "count"):
            return any_match(where, name) if self.aggregate == "exists" else distinct_count(where, last, name)
        if slot.is_compared and self.aggregate in ("sum", "mean"):
            return _rounded_sum(where, self.aggregate == "mean", slot)
        return aggregated(where, self.aggregate, name)

    def _quick_patterns(self, anchor: sparql.Patterns) -> tuple[sparql.Patterns, sparql.Variable]:
        """Return `patterns`, arranged so that an engine needs no statistics to run them quickly."""
        (where, last), steps = self.patterns(anchor), self.steps
        named = with_iris_in_edges(where, None if self.aggregate == "exists" else last) if not self.merging else where
        is_plain = len(steps) > 1 and not (self.merging or steps[0].transitive or steps[1].transitive)
        if named != where or not is_plain or self.aggregate not in ("exists", "count"):
            return named, last
        # Many ways may lead from an entity to one node in two steps, and what follows is done once for them all.
        first, node = replace(self, steps=(steps[0], steps[1].bare())).patterns(anchor)
        once = sparql.Select((sparql.ENTITY, node), sparql.Group(first), distinct=True)
        return (once, *where[len(first) :]) if len(where) > len(first) else where, last

    @property
    def sparql(self) -> str:
        """A SELECT of `?entity` and `?value`. An entity without a row is false, 0 or unknown."""
        return sparql.document(self.query())


def path_values(graph: Graph, entities: Sequence[str | None], features: Sequence[PathFeature]) -> list[np.ndarray]:
    """Return each feature's value for each entity. No value is cut short, whatever it costs."""
    if len(entities) > graph.entities_at_once:
        starts = range(0, len(entities), graph.entities_at_once)
        blocks = (path_values(graph, entities[at : at + graph.entities_at_once], features) for at in starts)
        return list(map(np.concatenate, zip(*blocks, strict=True)))
    by_merging, found = defaultdict(list), dict[int, np.ndarray]()
    for at, feature in enumerate(features):
        by_merging[feature.merging].append(at)
    for merging, positions in by_merging.items():
        view = graph.view(entities, merging)
        for at in positions:
            try:
                view.prepare(features[at].fetch)
            except HubError:
                if (rows := graph.rows_at_source(features[at].query(), entities, needs_booleans=False)) is None:
                    raise
                found[at] = _from_rows(rows, len(entities), features[at].kind)
        walked = [at for at in positions if at not in found]
        found.update(zip(walked, _walked(view, [features[at].request for at in walked]), strict=True))
    return [found[at] for at in range(len(features))]


def _walked(view: View, requests: list[Request]) -> list[np.ndarray]:
    index = view.index
    ids = index.iri_ids(view.entities)
    quick = view.cached(SingleWalk).values(int(ids[0]), requests) if len(ids) == 1 and ids[0] != NOWHERE else None
    return walked_values(Walk(index, ids, _PAIRS_PER_BATCH), requests) if quick is None else quick


def _from_rows(rows: list[tuple[int, Sequence[str]]], n_entities: int, kind: Kind) -> np.ndarray:
    """Read the values that a server has computed, for a feature that passes through a hub."""
    cells = {position: term for position, (term,) in rows if term}
    literals = Literals(pa.array(cells.values(), pa.large_string()))
    values = np.full(n_entities, 0.0 if kind in ("boolean", "count") else np.nan)
    values[list(cells)] = 1 if kind == "boolean" else literals.dates if kind == "date" else literals.numbers
    return values


def _warn_of_absent_properties(graph: Graph, features: Sequence[PathFeature]) -> None:
    needed = {step.property for feature in features for step in feature.steps}
    groups = {group for feature in features if feature.merging for group in feature.merging.properties}
    present = graph.used_properties(needed.union(*groups))
    present.update(*(group for group in groups if not present.isdisjoint(group)))
    if absent := sorted(needed - present):
        warn(f"The graph has no fact with {some_of(absent, 3)}, which the model uses. Is a file not loaded?")


def _rounded_sum(where: sparql.Patterns, is_mean: bool, slot: Slot) -> Value:
    """Return a sum or a mean rounded to 12 digits, so that the order of adding cannot carry it over a threshold."""
    holes: dict[str, Any] = {name: slot.helper(name) for name in ("sum", "size", "n", "scale")}
    parts = {"sum": "SUM(?measure)", "size": "SUM(ABS(?measure))", "n": "COUNT(?measure)"}
    scale = "IF($size < $bound, $factor, ?none)"
    scales = (sparql.expression(scale, bound=f"1e{n}", factor=f"1e{DIGITS_OF_A_SUM - n}", **holes) for n in _MAGNITUDES)
    rounding = "IF($n > 1 && $size >= 1e-7 && $size < 1e12, FLOOR($sum * $scale + 0.5e0) / $scale, $sum)"
    total = sparql.expression(rounding, **holes)
    mean = sparql.expression("$total / ($n * 1e0)", total=total, **holes)
    patterns = (
        *per_entity({holes[name]: sparql.expression(part) for name, part in parts.items()}, where),
        sparql.Bind(sparql.expression("COALESCE($scales, 1e0)", scales=scales), holes["scale"]),
        sparql.Bind(mean if is_mean else total, slot.variable),
    )
    return Value(patterns, slot.variable, sparql.Call("BOUND", (holes["sum"],)))

"""The graph of features. Rank flows along `dependsOn`, from the target toward what it depends on."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import Any

import networkx as nx

from semkb import sparql
from semkb.errors import did_you_mean
from semkb.features.columns import Column
from semkb.features.feature import Feature
from semkb.features.paths.feature import PathFeature
from semkb.features.patterns.on_rows import RowPattern
from semkb.graph.names import NameIndex, loosely
from semkb.rules.compile.lexicon import Lexicon
from semkb.rules.conditions import Condition, Holds, Not, Rule, parts_of
from semkb.rules.syntax.clauses import Clause
from semkb.rules.syntax.dependencies import derives, reads
from semkb.rules.syntax.terms import is_name, short_name
from semkb.selection.relations import DEPENDS, INDEPENDENT, REDUNDANT, Relation
from semkb.tables.datasets.mapping import TableMapping
from semkb.vocabulary import expand, is_built_in, looks_like_iri

TARGET = "target"
# The weight of what the ontology merely suggests, and of a rule under a negation, beside a stated relation's 1.
_SUGGESTED, _NEGATED = 0.2, 0.3
_SCHEMA = {
    DEPENDS: "{ ?b rdfs:subPropertyOf|rdfs:subClassOf|rdfs:domain ?a } UNION { ?a rdfs:range ?b }",
    REDUNDANT: "?a owl:equivalentProperty|owl:equivalentClass|owl:inverseOf ?b",
}


@dataclass
class FeatureGraph:
    """Nodes are `TARGET`, the features, and text for anything between them: IRIs, rules and concepts.

    Each node has a `label`. Each edge of `depends` and `redundant` has a `weight` and an `origin`: "expert", "rules",
    "ontology", or "path" from a term to a feature that is made of it. `independent` holds for each feature how
    surely it is independent of the target.
    """

    depends: nx.DiGraph = field(default_factory=nx.DiGraph)
    redundant: nx.Graph = field(default_factory=nx.Graph)
    independent: dict[Any, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def feature_graph(
    features: Sequence[Feature],
    targets: Sequence[str],
    relations: Sequence[Relation],
    rules: Sequence[Rule],
    clauses: Sequence[Clause],
    lexicon: Lexicon,
    mapping: TableMapping,
) -> FeatureGraph:
    """Build the graph. `rules` are those that give labels, and `clauses` all the rules, with their names bound."""
    builder = _Builder(features, targets, lexicon, mapping)
    builder.add_ontology(clauses)
    builder.add_rules(rules)
    builder.add_relations(relations, has_rules=bool(rules))
    return builder.graph


class _Builder:
    def __init__(
        self, features: Sequence[Feature], targets: Sequence[str], lexicon: Lexicon, mapping: TableMapping
    ) -> None:
        self.graph, self.lexicon = FeatureGraph(), lexicon
        self.graph.depends.add_node(TARGET, label=short_name(targets[0]) if len(targets) == 1 else TARGET)
        self.graph.depends.add_nodes_from((feature, {"label": feature.name}) for feature in reversed(features))
        target_names = [TARGET, *targets]
        self._target_iris = [
            iri for name in target_names for kind in ("property", "class") for iri in lexicon.meanings(name, kind)
        ]
        self._nodes: dict[str, Any] = dict.fromkeys([*target_names, *self._target_iris], TARGET)
        self._nodes |= {feature.name: feature for feature in features}
        self._positions = {feature.name: at for at, feature in enumerate(features)}
        self._index = NameIndex({name: [name] for name in (*self._positions, *target_names)})
        self._concepts: dict[str, str] = {}  # by their loose spelling
        self._found: dict[str, Any] = {}
        self._parts = defaultdict[Any, list[Feature]](list)
        for feature in features:
            if isinstance(feature, Column) and (mapped := mapping.of(feature.column).property):
                self._parts[self.node(lexicon.resolve(mapped, "property") or mapped)].append(feature)
            elif isinstance(feature, PathFeature):
                for iri in dict.fromkeys(iri for iri, _ in feature.terms()):
                    self._parts[self.node(iri)].append(feature)
        for term, made in self._parts.items():
            for feature in made:
                self._depends(term, feature, 1 / (1 + feature.complexity) / len(made) ** 0.5, "path")

    def node(self, name: str) -> Any:
        """Return the target, feature or concept with this name or IRI. A name not seen before is a new concept."""
        if name not in self._found:
            iri = expand(name, self.lexicon.prefixes)
            if name not in self._nodes and ":" not in iri:
                iri = self.lexicon.resolve(name, "property") or self.lexicon.resolve(name, "class") or iri
            is_iri = bool(self.lexicon.meanings(iri, "property")) and looks_like_iri(iri)
            names = self.lexicon.names(iri) if is_iri else []
            found = filter(None, [*map(self._nodes.get, [name, iri, *names]), *map(self._spelt_like, [name, *names])])
            # An IRI is a column's own name; a mined feature only contains it.
            node = next((each for each in found if not is_iri or not isinstance(each, PathFeature)), None)
            if node is None:
                node = short_name(iri) if is_name(iri) else iri if is_iri else name
                self.graph.depends.add_node(node, label=self.lexicon.label(iri, "en") if is_iri else name)
                if not is_iri or is_name(iri):
                    self._concepts[loosely(node)] = node
            self._found[name] = node
        return self._found[name]

    def _spelt_like(self, name: str) -> Any:
        """Return the concept, the first feature or else the target that has this name in some spelling, or None."""
        _, alike = self._index.spellings(name)
        first = min(alike, key=lambda each: self._positions.get(each, inf), default=None)
        return self._concepts.get(loosely(name)) or (first and self._nodes[first])

    def _depends(self, one: Any, other: Any, weight: float, origin: str) -> None:
        if one != other and other != TARGET:
            before = self.graph.depends.get_edge_data(one, other, {})
            if origin == before.get("origin") == "rules":
                weight += before["weight"]
            self.graph.depends.add_edge(one, other, weight=weight, origin=origin)

    def add_ontology(self, clauses: Sequence[Clause]) -> None:
        for kind, pattern in _SCHEMA.items():
            for one, other in self._pairs(pattern):
                if kind == REDUNDANT:
                    self.graph.redundant.add_edge(self.node(one), self.node(other), weight=1.0, origin="ontology")
                elif self.node(one) != TARGET:
                    self._depends(self.node(one), self.node(other), _SUGGESTED, "ontology")
        for iri in self._target_iris:
            for above in self.lexicon.select("$iri rdfs:domain|rdfs:subClassOf ?term", iri=f"<{iri}>"):
                self._depends(TARGET, self.node(above), _SUGGESTED, "ontology")
        for clause in clauses:
            for head in (node for node in map(self.node, derives(clause)) if node != TARGET):
                for iri in dict.fromkeys(iri for iri, _ in reads(clause.body)):
                    self._depends(head, self.node(iri), _SUGGESTED, "ontology")

    def _pairs(self, pattern: str) -> Iterator[tuple[str, str]]:
        for store in self.lexicon.stores:
            query = "SELECT DISTINCT ?a ?b { $where FILTER(isIRI(?a) && isIRI(?b)) } ORDER BY ?a ?b"
            rows = store.local_rows(query, where=sparql.patterns(pattern))
            yield from ((a.value, b.value) for a, b in rows if not is_built_in(a.value) and not is_built_in(b.value))

    def add_rules(self, rules: Sequence[Rule]) -> None:
        done: set[str] = set()

        def rule_node(name: str, body: Condition) -> str:
            if (node := f"rule {name}") not in done:
                done.add(node)
                self.graph.depends.add_node(node, label=f"rule {name.removeprefix('rule ')}")
                spread(node, body, 1.0)
            return node

        def spread(node: str, condition: Condition, share: float, is_negated: bool = False) -> None:
            if isinstance(condition, Holds):
                weight = share * _NEGATED if is_negated else share
                self._depends(node, rule_node(condition.head, condition.body), weight, "rules")
            elif (feature := getattr(condition, "feature", None)) is not None:
                self.graph.depends.add_node(feature, label=feature.name)
                self._depends(node, feature, share, "rules")
                terms = feature.terms() if isinstance(feature, PathFeature) else ()
                sources = [each.column for each in feature.cells] if isinstance(feature, RowPattern) else []
                for source in (*sources, *(self.node(iri) for iri, _ in terms)):
                    self._depends(feature, source, _SUGGESTED, "ontology")
            for part in (parts := parts_of(condition)):
                spread(node, part, share / len(parts), is_negated != isinstance(condition, Not))

        n_alike = Counter(rule.head for rule in rules)
        for rule in rules:
            self._depends(TARGET, rule_node(rule.name, rule.body), 1 / n_alike[rule.head], "rules")

    def add_relations(self, relations: Iterable[Relation], has_rules: bool) -> None:
        graph, latest = self.graph, {(self.node(r.subject), r.kind, self.node(r.object)): r for r in relations}
        for (one, kind, other), relation in latest.items():
            if kind == DEPENDS:
                # A symptom that depends on the disease says as much about it as a cause.
                self._depends(*((other, one) if other == TARGET else (one, other)), relation.weight, "expert")
            elif kind == REDUNDANT:
                graph.redundant.add_edge(one, other, weight=relation.weight, origin="expert")
        for (one, kind, other), relation in latest.items():
            if kind == INDEPENDENT:
                for edge in filter(lambda pair: graph.depends.has_edge(*pair), [(one, other), (other, one)]):
                    graph.depends.edges[edge]["weight"] *= 1 - relation.weight
                if TARGET in (one, other):
                    node = other if one == TARGET else one
                    graph.independent |= dict.fromkeys([node, *self._parts.get(node, ())], relation.weight)
        graph.depends.remove_edges_from([(a, b) for a, b, weight in graph.depends.edges(data="weight") if not weight])
        stated = {node for one, _, other in latest for node in (one, other) if isinstance(node, str) and node != TARGET}
        roots = [node for node in stated if not graph.depends.in_degree(node) and graph.depends.out_degree(node)]
        if len(roots) == 1 and not has_rules and not any(TARGET in (one, other) for one, _, other in latest):
            # The one concept that nothing depends on must be what the user calls the target.
            graph.depends.nodes[TARGET]["label"] = graph.depends.nodes[roots[0]]["label"]
            self._concepts = {key: TARGET if node == roots[0] else node for key, node in self._concepts.items()}
            self._found = {key: TARGET if node == roots[0] else node for key, node in self._found.items()}
            graph.depends.remove_node(roots[0])
            self.add_relations(latest.values(), has_rules)
            return
        names = list(self._positions)
        for node in sorted(node for node in stated if not graph.depends.out_degree(node) and ":" not in node):
            graph.notes.append(
                f"The relations name {node!r}, which is no feature and depends on nothing.{did_you_mean(node, names)}"
            )

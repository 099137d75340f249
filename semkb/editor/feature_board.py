"""Holds a trained model's features, and ranks them again after each change of a relation without mining again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from semkb.editor.edits import Edit, own_relations
from semkb.editor.wording import Wording
from semkb.errors import InputError, some_of
from semkb.estimators.classifier import SemanticClassifier
from semkb.features.columns import Column
from semkb.features.feature import Feature
from semkb.models.wording.quantities import feature_text, rounded_text
from semkb.rules.compile.lexicon import Lexicon
from semkb.selection.graph import TARGET
from semkb.selection.ranking import best_routes
from semkb.selection.relations import DEPENDS, INDEPENDENT, REDUNDANT, Relation, stored_relations
from semkb.selection.selector import FeatureRankSelector, read_relations
from semkb.store import Store

VERBS = {DEPENDS: "depends on", INDEPENDENT: "has nothing to do with", REDUNDANT: "says the same as"}


class RememberingSelector(FeatureRankSelector):
    """A selector that keeps the arguments of its fit, so that the editor can rank the features again."""

    def fit_values(self, *arguments: Any, **named: Any) -> Self:
        self.arguments_ = arguments
        return super().fit_values(*arguments, **named)


@dataclass(frozen=True)
class Tie:
    """A relation as the page lists it. `one` and `other` are the names of nodes."""

    one: str
    kind: str
    other: str
    weight: float
    origin: str


class FeatureBoard:
    """The features, their ranks and relations. Nodes are named as in stored relations: by feature, IRI or target."""

    def __init__(self, model: SemanticClassifier, store: Store, target_label: str) -> None:
        self.values, labels, self._theory, self._rules, _, self._targets, self._mapping, _ = model.selector_.arguments_
        # Earlier runs are kept for comparison, and need not hold on to every value.
        del model.selector_.arguments_
        self._labels, self._store, self._given = labels, store, read_relations(model.relations)[0]
        self._classes = dict(zip(model.classes_.tolist(), model.class_names_, strict=True))
        self.features: dict[str, Feature] = {feature.name: feature for feature in self.values}
        self.used = {feature.name for feature in model.features_}
        self.target = self._targets[0] if len(self._targets) == 1 else TARGET
        self.target_label, self.language = target_label, model.language
        self.ranks: dict[str, int] = {}
        self.moves: dict[str, int] = {}
        wording = Wording(store, model.language)
        self.descriptions = {
            name: wording.feature(feature, self._property_of(feature, wording.lexicon))
            for name, feature in self.features.items()
        }

    def _property_of(self, feature: Feature, lexicon: Lexicon) -> str | None:
        if not isinstance(feature, Column):
            return None
        return lexicon.resolve(self._mapping.of(feature.column).property or feature.column, "property")

    def rank(self, blend: bool, history: Sequence[Edit]) -> None:
        relations = [*stored_relations(self._store), *self._given]
        known = (self._theory, self._rules, self._store, self._targets, self._mapping, relations)
        try:
            selector = FeatureRankSelector(blend=blend).fit_values(self.values, self._labels, *known)
        except InputError:  # no relation reaches a feature, so only the data can rank them
            selector = FeatureRankSelector(blend=True).fit_values(self.values, self._labels, *known)
        self.blends, graph, wording = selector.blend, selector.graph_, Wording(self._store, self.language)
        self.labels = {
            self._name(node): wording.label(node) if isinstance(node, str) and "://" in node else label
            for node, label in graph.depends.nodes(data="label")
        }
        self.labels |= {node.name: feature_text(node) for node in graph.depends if isinstance(node, Feature)}
        self.labels[self.target] = self.target_label
        routes = best_routes(graph.depends, selector.damping)
        self.routes = {self._name(node): list(map(self._name, route)) for node, route in routes.items()}
        self.irrelevant = {self._name(node) for node, weight in graph.independent.items() if weight}
        own = {(each.subject, each.kind, each.object): each.weight for each in own_relations(history)}
        ties = {
            (self._name(one), kind, self._name(other)): (edge["weight"], edge["origin"])
            for kind, edges in ((DEPENDS, graph.depends), (REDUNDANT, graph.redundant))
            for one, other, edge in edges.edges(data=True)
            if edge["weight"] and (kind == DEPENDS or (self._name(other), kind, self._name(one)) not in own)
        }
        ties |= {(r.subject, r.kind, r.object): (r.weight, "expert") for r in relations if r.kind == INDEPENDENT}
        ties |= {key: (weight, "you") for key, weight in own.items()}
        self.ties = [Tie(*key, *value) for key, value in ties.items() if {key[0], key[2]} <= self.labels.keys()]
        ranks = {name: at for at, name in enumerate(selector.ranking_["feature"], 1)}
        if ranks != self.ranks:
            self.moves = {name: self.ranks.get(name, at) - at for name, at in ranks.items()}
        self.ranks, self.ranking = ranks, selector.ranking_

    def _name(self, node: Any) -> str:
        return node.name if isinstance(node, Feature) else self.target if node == TARGET else node

    def sentence(self, one: str, kind: str, other: str) -> str:
        return f"“{self.labels[one]}” {VERBS[kind]} “{self.labels[other]}”"

    def relating(self, one: str | None, kind: str, other: str | None, weight: float = 1.0) -> Edit:
        if not one or not other or one == other:
            raise InputError("Choose two different things to relate.")
        if kind == REDUNDANT and not {one, other} <= self.features.keys():
            raise InputError("Only two features can say the same. Choose a feature on both sides.")
        if other == self.target:
            one, other = other, one
        relation = Relation.checked(one, kind, other, weight)
        return Edit(self.sentence(one, kind, other), "relation", (one, other), [kind, relation.weight])

    def removing(self, tie: Tie) -> Edit:
        """Return the edit that deletes the expert's own relation, or cancels any other by giving it a weight of 0."""
        verb, value = "Restored" if not tie.weight else "Removed", None if tie.origin == "you" else [tie.kind, 0.0]
        return Edit(f"{verb}: {self.sentence(tie.one, tie.kind, tie.other)}", "relation", (tie.one, tie.other), value)

    def by_class(self, name: str) -> Iterator[tuple[str, str, float | None]]:
        """Yield each class's name, a summary of the feature's values in it, and a share to draw as a bar."""
        feature = self.features[name]
        for label, cells in pd.Series(self.values[feature]).groupby(self._labels):
            known, title = cells.dropna(), self._classes[label]
            if known.empty:
                yield title, "no values", None
            elif feature.kind == "boolean":
                yield title, f"{known.sum():,.0f} of {len(known):,}", float(known.mean())
            elif feature.kind == "category":
                shares = known.value_counts(normalize=True).items()
                yield title, some_of((f"{value} {share:.0%}" for value, share in shares), 2), None
            else:
                quartiles = np.quantile(known, [0.25, 0.5, 0.75], method="nearest")
                low, middle, high = (rounded_text(feature, each) for each in quartiles)
                yield title, f"median {middle} (middle half {low} to {high})", None

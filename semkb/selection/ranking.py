"""Ranks features by PageRank from the target, and by the rows' evidence if asked."""

from collections.abc import Sequence
from math import exp, log
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from scipy.special import xlogy

from semkb.features.feature import Feature
from semkb.selection.graph import TARGET, FeatureGraph

# The best rank adds `_PRIOR * log(1 / _FLOOR)` nats: about 9, as much evidence as 30 rows give for a good feature.
_PRIOR, _FLOOR = 2.0, 0.01
_MOST_BINS = 8
_NEGLIGIBLE = 1e-6


def evidence(column: np.ndarray, classes: np.ndarray) -> float:
    """Return how much the feature tells about the labels, in nats over all rows, less what chance gives."""
    codes = pd.factorize(column, sort=True)[0] + 1
    n_bins = int(np.clip(np.sqrt(len(classes)) / 2, 2, _MOST_BINS))
    if column.dtype != object and codes.max(initial=0) > n_bins:
        edges = np.quantile(codes[codes > 0], np.linspace(0, 1, n_bins + 1)[1:-1])
        codes = np.where(codes > 0, np.searchsorted(edges, codes) + 1, 0)
    n_classes = classes.max() + 1
    counts = np.bincount(codes * n_classes + classes, minlength=(codes.max() + 1) * n_classes).reshape(-1, n_classes)
    by_value, by_class = counts.sum(axis=1), counts.sum(axis=0)
    terms = ((1, counts), (-1, by_value), (-1, by_class), (1, counts.sum()))
    gain = sum(sign * xlogy(each, each).sum() for sign, each in terms)
    return max(float(gain) - (np.count_nonzero(by_value) - 1) * (np.count_nonzero(by_class) - 1) / 2, 0)


def _redundant_with(redundant: nx.Graph, node: Any) -> dict[Any, float]:
    """Return how redundant each node is with this one. Along a chain, the weights multiply."""
    if node not in redundant:
        return {}
    lengths = nx.single_source_dijkstra_path_length(
        redundant, node, -log(_NEGLIGIBLE), weight=lambda a, b, edge: -log(edge["weight"]) if edge["weight"] else None
    )
    return {other: exp(-length) for other, length in lengths.items()}


def best_routes(depends: nx.DiGraph, damping: float) -> dict[Any, list[Any]]:
    """For each node that the target reaches, return the route along which most rank flows to it."""
    totals = dict(depends.out_degree(weight="weight"))
    return nx.single_source_dijkstra_path(
        depends, TARGET, weight=lambda a, _, edge: -log(damping * edge["weight"] / totals[a])
    )


def rank(graph: FeatureGraph, features: Sequence[Feature], damping: float, gains: np.ndarray | None) -> pd.DataFrame:
    """Rank the features, best first. The columns: `position`, `feature`, `score`, `pagerank`, `evidence`, `reason`."""
    depends = graph.depends.subgraph([TARGET, *nx.descendants(graph.depends, TARGET)]).copy()
    for node, weight in graph.independent.items():
        for *_, edge in depends.in_edges(node, data=True) if node in depends else ():
            edge["weight"] *= max(1 - weight, 1e-9)
    ranks = nx.pagerank(depends, damping, {TARGET: 1}, 1000, 1e-10, {TARGET: 1})
    routes = best_routes(depends, damping)

    pageranks = np.array([ranks.get(feature, 0.0) for feature in features])
    doubts = np.array([graph.independent.get(feature, 0.0) for feature in features])
    scores = np.where(doubts < 1, pageranks, 0)
    if gains is not None:
        scores = _PRIOR * np.log1p(scores / (scores.max(initial=0) or 1) / _FLOOR) + gains
    scores = np.round(scores, 12)

    def label(node: Any) -> str:
        return str(graph.depends.nodes[node]["label"])

    def reason(at: int, feature: Feature) -> str:
        why = " -> ".join(map(label, routes[feature])) if feature in routes else f"not connected to {label(TARGET)}"
        if doubts[at] == 1:
            why = f"independent of {label(TARGET)}"
        return f"{why}; mostly by the rows' evidence" if gains is not None and gains[at] > scores[at] / 2 else why

    reasons = [reason(at, feature) for at, feature in enumerate(features)]
    positions, order = {feature: at for at, feature in enumerate(features)}, []
    left = scores - doubts * (1e-9 if gains is None else _PRIOR)
    for _ in features:
        order.append(best := int(left.argmax()))
        others = _redundant_with(graph.redundant, features[best]) if left[best] > 0 else {}
        left[best] = -np.inf
        for other, weight in others.items():
            if (at := positions.get(other)) is not None and left[at] > 0:
                if "; redundant" not in reasons[at]:
                    reasons[at] += f"; redundant with {features[best]}"
                left[at], scores[at] = left[at] * (1 - weight), scores[at] * (1 - weight)
    table = pd.DataFrame({"position": range(len(features)), "feature": [each.name for each in features]})
    table = table.assign(score=scores, pagerank=pageranks, evidence=np.nan if gains is None else gains, reason=reasons)
    return table.iloc[order].set_axis(pd.RangeIndex(1, len(order) + 1, name="rank"))

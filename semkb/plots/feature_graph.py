"""Draws the graph that features are ranked by."""

from typing import Any

import networkx as nx

from semkb.errors import InputError
from semkb.features.feature import Feature
from semkb.models.wording.quantities import feature_text
from semkb.plots.canvas import AGAINST, FOR, PLAIN, class_colour, draw_layers
from semkb.selection.graph import TARGET


def plot_feature_graph(selector: Any, axes: Any = None, *, limit: int = 25) -> Any:
    """Draw the `limit` best features with their ranks, and the shortest ways to them from the target.

    Kept features are green, and a dashed line joins redundant ones. `selector` is a fitted `FeatureRankSelector`,
    or a `SemanticClassifier` that has one.
    """
    selector = getattr(selector, "selector_", selector)
    if not hasattr(selector, "graph_"):
        raise InputError("There is no feature graph to draw. Fit a FeatureRankSelector, or train with `select`.")
    depends, by_name = selector.graph_.depends, {feature.name: feature for feature in selector.features_}
    ranks = {by_name[name]: rank for rank, name in selector.ranking_["feature"].head(limit).items()}
    routes = nx.shortest_path(depends, TARGET)
    shown = dict.fromkeys([TARGET, *(node for feature in ranks for node in routes.get(feature, [feature]))])
    graph = nx.DiGraph()
    for node in shown:
        label = feature_text(node) if isinstance(node, Feature) else depends.nodes[node]["label"]
        rank = ranks.get(node)
        if rank:
            graph.add_node(node, label=f"{rank}. {label}", colour=class_colour(2) if rank <= selector.k else "white")
        else:
            graph.add_node(node, label=label, colour=class_colour(0) if node == TARGET else PLAIN)
    for one, other, weight in depends.subgraph(shown).edges(data="weight"):
        graph.add_edge(one, other, width=0.4 + 2 * min(weight, 1), colour=FOR)
    graph.add_edges_from(selector.graph_.redundant.subgraph(shown).edges, width=1, colour=AGAINST, style="--")
    deepest = max(len(routes.get(node, ())) for node in shown)
    columns = {node: len(routes[node]) if node in routes else deepest + 1 for node in shown}
    return draw_layers(graph, [[n for n in shown if columns[n] == column] for column in range(1, deepest + 2)], axes)

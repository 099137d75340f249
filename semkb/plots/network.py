"""Draws KBANN's network."""

from typing import Any

import networkx as nx
import numpy as np

from semkb.models.fitted import Network
from semkb.models.wording.conditions import input_text
from semkb.models.wording.shown import titles_of
from semkb.plots.canvas import AGAINST, FOR, PLAIN, class_colour, draw_layers, drawn_model

_LINKS_PER_UNIT = 10
# A link is drawn if it is at least this share of its unit's strongest.
_FAINTEST = 0.25


def plot_network(classifier: Any, axes: Any = None, *, limit: int = 50) -> Any:
    """Draw the `limit` links that matter most to the classes. Blue ones count for a unit, orange against it."""
    model, names = drawn_model(classifier, Network, "Use plot_tree or plot_weights for it.")
    titles = titles_of(classifier)
    labels = [input_text(given, titles) for given in model.inputs]
    depths, links = [0] * len(model.inputs), dict[int, np.ndarray]()
    for depth, layer in enumerate(model.layers, 1):
        links |= dict(enumerate(np.array(layer.weights), len(labels)))
        labels += names if layer is model.layers[-1] else map(titles.refer, layer.names)
        depths += [depth] * len(layer.names)
    outputs = list(range(len(labels) - len(names), len(labels)))
    influence, found = dict.fromkeys(outputs, 1.0), []
    for unit in sorted(links, reverse=True):
        shares = np.abs(links[unit]) / (np.abs(links[unit]).max(initial=0) or 1)
        for source in np.argsort(-shares, kind="stable")[:_LINKS_PER_UNIT].tolist() if unit in influence else ():
            if shares[source] >= _FAINTEST:
                bearing = influence[unit] * shares[source] / np.sum(shares**2) ** 0.4
                found.append((bearing, source, unit, shares[source]))
                influence[source] = max(bearing, influence.get(source, 0))
    graph = nx.DiGraph()
    graph.add_nodes_from(outputs)
    for _, source, unit, share in sorted(found, reverse=True)[:limit]:
        graph.add_edge(unit, source, width=0.3 + 2 * share, colour=FOR if links[unit][source] > 0 else AGAINST)
    for node, about in graph.nodes(data=True):
        colour = class_colour(outputs.index(node)) if node in outputs else PLAIN if depths[node] else "white"
        about.update(label=labels[node], colour=colour)
    columns = [[node for node in graph if depths[node] == depth] for depth in range(len(model.layers), -1, -1)]
    return draw_layers(graph, columns, axes)

"""Plain matplotlib functions. Each draws on the axes that it is given, or on a new figure, and returns the axes."""

from semkb.plots.feature_graph import plot_feature_graph
from semkb.plots.network import plot_network
from semkb.plots.scores import plot_learning_curve, plot_scores
from semkb.plots.tree import plot_tree
from semkb.plots.weights import plot_weights

__all__ = ["plot_feature_graph", "plot_learning_curve", "plot_network", "plot_scores", "plot_tree", "plot_weights"]

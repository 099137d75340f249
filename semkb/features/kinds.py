"""Every kind of feature and of node test. Importing a kind here lets model files name it."""

from semkb.features.columns import Column
from semkb.features.paths import combinations, contains, has, is_a, kind_of, related, under, value, within
from semkb.features.paths.feature import PathFeature
from semkb.features.patterns.on_graph import GraphPattern
from semkb.features.patterns.on_rows import RowPattern
from semkb.features.queries.feature import QueryColumn

FEATURE_KINDS = (Column, PathFeature, QueryColumn, GraphPattern, RowPattern)
NODE_TEST_MODULES = (is_a, kind_of, related, under, value, contains, within, has, combinations)
"""The miner calls the `propose` of each that has one. Of two candidates with equal values, it keeps the earlier."""

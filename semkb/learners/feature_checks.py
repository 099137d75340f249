"""Checks the SPARQL and the IRIs in a feature from a model file, before any of it runs or is exported."""

from contextlib import suppress

import pyoxigraph as ox

from semkb.features.feature import Feature
from semkb.features.paths.feature import PathFeature
from semkb.features.patterns.feature import GraphPattern, RowPattern
from semkb.features.queries.aggregates import AGGREGATES
from semkb.features.queries.feature import QueryColumn
from semkb.features.queries.feature_query import FeatureQuery
from semkb.graph.closure.engine import Inference
from semkb.store.query import evaluate
from semkb.vocabulary import PREFIXES


def check_feature(feature: Feature) -> None:
    """Raise `ValueError` unless the feature only reads the facts that it is given."""
    if isinstance(feature, QueryColumn):
        variables = FeatureQuery(feature.query, f"the query for {feature.name!r}", {}).variables
        if feature.variable not in variables or feature.aggregate not in AGGREGATES[feature.reads]:
            raise ValueError(f"the query for {feature.name!r} has no {feature.aggregate} of ?{feature.variable}")
    elif isinstance(feature, GraphPattern | RowPattern):
        _check_pattern(feature.pattern, feature.name)
        for rule in (rule for stratum in feature.supports for rule in stratum):
            _check_rule(rule)
        for cells in feature.cells if isinstance(feature, RowPattern) else ():
            ox.NamedNode(cells.property)
    elif isinstance(feature, PathFeature):
        if not feature.steps and feature.aggregate != "exists":
            raise ValueError(f"{feature.name!r} has no path")
        feature.sparql  # noqa: B018  # writing it checks every IRI
    elif type(feature) is Feature or type(feature).__name__.startswith("_"):
        raise ValueError(f"{feature.name!r} is no kind of feature")


def _check_rule(rule: Inference) -> None:
    for triple in (*rule.head, *rule.triples):
        if not all(triple):
            raise ValueError(f"the rule {rule.name!r} has an empty term")
        _check_pattern(" ".join(triple), rule.name)
    _check_pattern(rule.rest, rule.name)


def _check_pattern(pattern: str, name: str) -> None:
    """It must parse in two different places, so it can neither close its braces nor end in a comment."""
    for text in (f"SELECT * {{ {pattern} }}", f"SELECT * {{ FILTER(EXISTS {{ {pattern} }}) }}"):
        with suppress(RuntimeError):  # one of semkb's own functions
            evaluate(ox.Store(), text, PREFIXES, name=f"the condition {name!r}")

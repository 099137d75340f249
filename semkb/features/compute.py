"""Computes fitted features of every kind on any rows."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from semkb.features.context import FeatureContext
from semkb.features.entities import warn_unknown
from semkb.features.feature import Feature
from semkb.features.rows import Rows
from semkb.graph.hidden import Hidden
from semkb.store import Store


def reads_graph(features: Sequence[Feature]) -> bool:
    return any(feature.reads_graph for feature in features)


def compute(
    store: Store | None, rows: Rows, features: Sequence[Feature], hidden: Hidden, *, warn: bool = True
) -> dict[Feature, np.ndarray]:
    """Return each feature's value for each row. With `warn`, say what the graph lacks."""
    context, by_kind = FeatureContext(store, hidden, warn), defaultdict[type[Feature], list[Feature]](list)
    for feature in features:
        by_kind[type(feature)].append(feature)
    if warn and not rows.is_linked and any(kind.reads_graph for kind in by_kind):
        warn_unknown(context.kb, rows.iris)
    values: dict[Feature, np.ndarray] = {}
    for kind, own in by_kind.items():
        values.update(zip(own, kind.compute(own, rows, context), strict=True))
    return values

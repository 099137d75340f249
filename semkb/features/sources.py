"""Picks the `Source` that suits a store, and fits mined features to it."""

from collections.abc import Sequence

from semkb.features.local import LocalSource
from semkb.features.merging import marked
from semkb.features.paths.feature import PathFeature
from semkb.features.remote import RemoteSource
from semkb.features.source import Source
from semkb.graph.hidden import Hidden
from semkb.graph.index import index_of
from semkb.graph.remote.combination import Combination
from semkb.store import Store


def source_of(store: Store) -> Source:
    if isinstance(store, Combination):
        return RemoteSource(store)
    return store.cached("local source", lambda: LocalSource(index_of(store)))


def merged_for(store: Store, features: Sequence[PathFeature], hidden: Hidden) -> list[PathFeature]:
    """The features as they run on this store, whose `owl:sameAs` and equivalences may have come after the mining."""
    if not any(feature.mined for feature in features):
        return list(features)
    merging = store.cached(("merging", hidden.properties), lambda: source_of(store).merging(hidden))
    return [marked(feature, merging) if feature.mined else feature for feature in features]

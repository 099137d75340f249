"""Picks the `Source` that suits a store."""

from semkb.features.index import index_of
from semkb.features.local import LocalSource
from semkb.features.remote import RemoteSource
from semkb.features.source import Source
from semkb.remote.combination import Combination
from semkb.store import Store


def source_of(store: Store) -> Source:
    if isinstance(store, Combination):
        return RemoteSource(store)
    return store.cached("local source", lambda: LocalSource(index_of(store)))

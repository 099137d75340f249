"""What a feature is computed, explained or exported against."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from semkb.errors import InputError
from semkb.graph.hidden import NOTHING_HIDDEN, Hidden
from semkb.graph.interface import Graph
from semkb.graph.local import graph_of
from semkb.store import Store

T = TypeVar("T")


@dataclass(frozen=True)
class FeatureContext:
    """A store, if there is one, and the facts in it that no feature may see. With `warns`, say what the graph lacks."""

    store: Store | None = None
    hidden: Hidden = NOTHING_HIDDEN
    warns: bool = False
    _cache: dict[Hashable, Any] = field(default_factory=dict, compare=False, repr=False)

    @property
    def kb(self) -> Store:
        """The store, for a feature that cannot do without one."""
        if self.store is None:
            raise InputError(
                "This model reads features from a graph. Give it one: `load_model(path, kb)`, or a store or "
                "RDF file after the model on the command line."
            )
        return self.store

    @property
    def graph(self) -> Graph:
        return graph_of(self.kb)

    def cached(self, key: Hashable, build: Callable[[], T]) -> T:
        """Return `build()`, remembered for the other features of the same piece of work."""
        if key not in self._cache:
            self._cache[key] = build()
        return self._cache[key]

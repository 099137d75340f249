"""What every feature has in common, how features of all kinds are computed, and how their values become a table.

Inside semkb a feature's values are one array: floats with NaN for unknown (0 or 1 for a boolean,
seconds since 1970 UTC for a date, seconds for a duration or a time of day), or, for a category,
strings with None for unknown.
"""

import operator
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from semkb.errors import InputError
from semkb.features.export import NotExportable, Slot, Value
from semkb.features.rows import Rows, warn_unknown
from semkb.graph.hidden import NOTHING_HIDDEN, Hidden
from semkb.graph.interface import Graph
from semkb.graph.local import graph_of
from semkb.graph.scales import DAY, Scale, Unit, to_datetimes
from semkb.graph.witness import Witnesses
from semkb.store import Store

Kind = Literal["boolean", "count", "number", "date", "category"]
Operator = Literal["<", "<=", ">", ">=", "=", "!="]
OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}
OPPOSITE: dict[str, Operator] = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "!=", "!=": "="}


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
        return graph_of(self.hidden.source_in(self.kb))

    def cached[T](self, key: Hashable, build: Callable[[], T]) -> T:
        """Return `build()`, remembered for the other features of the same piece of work."""
        if key not in self._cache:
            self._cache[key] = build()
        return self._cache[key]


@dataclass(frozen=True, kw_only=True)
class Feature:
    """How to get one value for an entity. The name is for people, and plays no part in equality.

    The name is short, and columns and stored relations know the feature by it. The phrase is what an expert reads:
    a statement for a boolean ("has an atom"), else a noun ("number of atoms", "mean charge of its atoms"). A count
    also has the `statement` that it is above 0, and the `denial` is a statement's opposite ("has no atom").

    Each kind is a subclass in a module of its own, which `kinds.py` lists. Model files hold its name and its fields.
    """

    reads_graph: ClassVar[bool] = True

    name: str = field(default="", compare=False)
    phrase: str = field(default="", compare=False, repr=False)
    statement: str = field(default="", compare=False, repr=False)
    denial: str = field(default="", compare=False, repr=False)
    kind: Kind = "number"
    unit: Unit = ""

    @property
    def is_share(self) -> bool:
        """Whether the value is a part of a whole, which reads best as a percentage."""
        return False

    @property
    def scale(self) -> Scale:
        return self.unit or ("date" if self.kind == "date" else "number")

    @property
    def complexity(self) -> float:
        """How much more there is to read than in a plain column. Learners favour the simpler feature."""
        return 0.0

    @classmethod
    def compute(cls, features: Sequence[Self], rows: Rows, context: FeatureContext) -> list[np.ndarray]:
        """Return the values of some features of this kind, which may share work, with one for each row."""
        raise NotImplementedError

    def exported(self, slot: Slot, context: FeatureContext) -> Value:
        """Return the SPARQL that gives what `compute` gives, or raise `NotExportable`."""
        raise NotExportable(self.name, "it has no form in SPARQL.")

    def witnesses(self, entity: str, context: FeatureContext) -> Witnesses:
        """Return the stated triples that give an entity its value."""
        return [], 0

    def terms_read(self) -> Iterable[str]:
        """Return the properties and classes that a rule may not read through this feature if they are hidden."""
        return ()

    def check(self) -> None:
        """Raise `ValueError` unless this feature, which comes from a file, is sound and only reads facts."""
        raise ValueError(f"{self.name!r} is no kind of feature")

    def __str__(self) -> str:
        return self.name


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


def with_unique_names[AnyFeature: Feature](features: Iterable[AnyFeature]) -> list[AnyFeature]:
    """Number the features whose name an earlier one has."""
    named: dict[str, AnyFeature] = {}
    for feature in features:
        name, copy = feature.name, 1
        while name in named:
            copy += 1
            name = f"{feature.name} ({copy})"
        named[name] = feature if copy == 1 else replace(feature, name=name)
    return list(named.values())


def to_frame(
    features: Sequence[Feature], arrays: Sequence[np.ndarray], index: Any, dates: str = "days"
) -> pd.DataFrame:
    """Return a column per feature. Dates are `"days"` since 1970, which any estimator takes, or `"datetime"`."""
    columns = {f.name: _typed(f.kind, values, dates) for f, values in zip(features, arrays, strict=True)}
    return pd.DataFrame(columns, index=index, copy=False)


def _typed(kind: Kind, values: np.ndarray, dates: str) -> np.ndarray:
    if kind == "date":
        return values / DAY if dates == "days" else to_datetimes(values)
    if kind in ("boolean", "count") and not np.isnan(values).any():
        return values.astype(bool if kind == "boolean" else np.int64)
    return values

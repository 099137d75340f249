"""Rules as they were read, before they are compiled against any data."""

from dataclasses import dataclass, field

from semkb.rules.syntax.clauses import Clause, Problem
from semkb.store import Store
from semkb.tables.datasets.mapping import TableMapping


@dataclass(frozen=True, repr=False)
class WrittenRules:
    """The fields of a `RuleSet`, which documents them. The functions behind its methods take this base class."""

    clauses: tuple[Clause, ...] = ()
    problems: tuple[Problem, ...] = field(default=(), compare=False)
    prefixes: dict[str, str] = field(default_factory=dict, compare=False)
    ties: dict[str, str] = field(default_factory=dict, hash=False)
    mapping: TableMapping | None = None
    ontology: Store | None = field(default=None, compare=False)
    is_strict: bool = field(default=True, compare=False)

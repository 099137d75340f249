"""Keeps what a reasoner derived in the store, beside what was asserted, and reports it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Any

import pandas as pd
import pyoxigraph as ox

from semkb.errors import InputError, counted
from semkb.rules.reasoning.inconsistencies import Inconsistency
from semkb.rules.reasoning.reasoner import derive
from semkb.rules.syntax.clauses import Problem
from semkb.store import Store
from semkb.vocabulary import INFERRED, SEMKB

ENGINES = ("semkb", "hermit", "pellet")
_SETTINGS = ox.NamedNode(SEMKB + "reasoning")


@dataclass(frozen=True)
class Reasoning:
    """What one run of a reasoner found. `len` counts the new facts.

    Attributes
    ----------
    counts : dict
        For each rule or kind of axiom, how many facts it was the first to give.
    facts : DataFrame
        Those facts: `rule`, `subject`, `predicate` and `object`.
    inconsistencies : list of Inconsistency
    problems : list of Problem
        The rules and definitions that were not used, each with the reason.
    """

    triples: dict[str, bytes] = field(repr=False)
    inconsistencies: list[Inconsistency]
    problems: list[Problem]

    @property
    def counts(self) -> dict[str, int]:
        return dict(
            sorted(
                ((name, text.count(b"\n")) for name, text in self.triples.items()), key=lambda pair: (-pair[1], pair)
            )
        )

    @cached_property
    def facts(self) -> pd.DataFrame:
        rows = [
            (name, *(str(term) if isinstance(term, ox.BlankNode | ox.Triple) else term.value for term in quad.triple))
            for name in self.counts
            for quad in ox.parse(self.triples[name], ox.RdfFormat.N_TRIPLES)
        ]
        return pd.DataFrame(rows, columns=["rule", "subject", "predicate", "object"])

    def __len__(self) -> int:
        return sum(self.counts.values())

    def remarks(self, limit: int | None = 10) -> Iterator[str]:
        """The inconsistencies and the problems, as lines of text."""
        for title, items in (("Inconsistent", self.inconsistencies), ("Not used", self.problems)):
            yield from (f"{title}: {item}" for item in items[:limit])
            if limit and len(items) > limit:
                yield f"{title}: {len(items) - limit:,} more."

    def __str__(self) -> str:
        by_rule = (f"{n:>9,}  {name}" for name, n in self.counts.items())
        return "\n".join([f"Inferred {counted(len(self), 'fact')}.", *by_rule, *self.remarks()])


def reason(store: Store, engine: str, max_rounds: int, closed_world: bool) -> Reasoning:
    """Replace the store's inferred facts with those that follow now."""
    if engine not in ENGINES:
        raise InputError(f"{engine!r} is no engine. Choose from {', '.join(ENGINES)}.")
    if not isinstance(max_rounds, Integral) or max_rounds < 1:
        raise InputError(f"max_rounds must be a whole number from 1, but is {max_rounds!r}.")
    arguments = {"engine": engine, "max_rounds": int(max_rounds), "closed_world": bool(closed_world)}
    with store.transaction():
        store.set_inferred(None)
        if engine == "semkb":
            found = derive(store, max_rounds, closed_world)
        else:
            from semkb.rules.reasoning.java import derive_with_java

            found = derive_with_java(store, engine)
        facts = b"".join(found.facts.values())
        settings = ox.Literal(json.dumps(arguments))
        record = f"<{INFERRED}> <{SEMKB}settings> {settings} {_SETTINGS} .\n".encode()
        store.set_inferred(facts + facts.replace(b" .\n", f" <{INFERRED}> .\n".encode()) + record)
    return Reasoning(found.facts, found.inconsistencies, found.problems)


def settings_in(quads: bytes) -> dict[str, Any]:
    """The arguments of `reason` that these inferred facts were derived with."""
    line = next(each for each in quads.splitlines() if each.endswith(f"{_SETTINGS} .".encode()))
    return json.loads(next(iter(ox.parse(line, ox.RdfFormat.N_QUADS))).object.value)

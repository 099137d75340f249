"""Keeps what a reasoner derived in the store, beside what was asserted."""

import json
from numbers import Integral
from typing import Any

import pyoxigraph as ox

from semkb.errors import InputError
from semkb.rules.reasoning.reasoner import Reasoning, derive
from semkb.store import Store
from semkb.vocabulary import INFERRED, SEMKB

ENGINES = ("semkb", "hermit", "pellet")
_SETTINGS = ox.NamedNode(SEMKB + "reasoning")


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
        facts = b"".join(found.triples.values())
        settings = ox.Literal(json.dumps(arguments))
        record = f"<{INFERRED}> <{SEMKB}settings> {settings} {_SETTINGS} .\n".encode()
        store.set_inferred(facts + facts.replace(b" .\n", f" <{INFERRED}> .\n".encode()) + record)
    return found


def settings_in(quads: bytes) -> dict[str, Any]:
    """Return the arguments of `reason` that these inferred facts were derived with."""
    line = next(each for each in quads.splitlines() if each.endswith(f"{_SETTINGS} .".encode()))
    return json.loads(next(iter(ox.parse(line, ox.RdfFormat.N_QUADS))).object.value)

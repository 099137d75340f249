"""Applies an expert's edits to stored rules. The edits are records of their own, so the sources stay unchanged."""

from dataclasses import replace
from typing import Any

import pyoxigraph as ox

from semkb.rules.syntax.clauses import Clause
from semkb.rules.syntax.write_text import TextWriter
from semkb.store.source import digest_of
from semkb.vocabulary import SEMKB

EDITS = SEMKB + "edits"
DISABLES, REPLACES = SEMKB + "disables", SEMKB + "replaces"
EDITOR = "editor"
"""The name of the source that holds the edits, and the file in the `place` of its rules."""


def clause_key(clause: Clause) -> str:
    """Return a hash of what the clause says, whatever its name and prefixes. Stores keep it, so it must not change."""
    return digest_of(TextWriter({}).clause(clause, horn=False).encode())


def is_edited(clause: Clause) -> bool:
    return clause.place.startswith(f"{EDITOR}:")


def amended(clauses: list[Clause], facts: ox.Store) -> list[Clause]:
    """Return the clauses without those that were replaced, and with those that were switched off marked so."""

    def keys(iri: str) -> set[str]:
        quads: Any = facts.quads_for_pattern(None, ox.NamedNode(iri), None, ox.NamedNode(EDITS))
        return {quad.object.value for quad in quads}

    disabled, replaced = keys(DISABLES), keys(REPLACES)
    if not disabled and not replaced:
        return clauses
    return [
        replace(clause, enabled=False) if key in disabled else clause
        for clause in clauses
        if (key := clause_key(clause)) not in replaced or is_edited(clause)
    ]

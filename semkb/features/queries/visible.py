"""Keeps hidden facts out of the sight of feature queries."""

from collections.abc import Iterable

import pyoxigraph as ox

from semkb import progress
from semkb.errors import some_of, warn
from semkb.features.queries.outline import Outline, Token, texts
from semkb.graph.hidden import Hidden
from semkb.store import Store
from semkb.vocabulary import TYPE

# Left out: `!` matches unnamed properties, `*` and `?` match any node that occurs in a fact, even a
# hidden one, and `<<` and `{|` look inside quoted facts.
_HARMLESS_MARKS = set(".;,[]/|^+-")


def visible_facts(store: Store, hidden: Hidden, outline: Outline) -> ox.Store:
    """A store on which the query sees what it would see if the hidden facts had never been stated.

    That is the store itself if the query cannot touch a hidden fact, and otherwise a filtered copy in
    memory, which is kept until the facts change.
    """
    if not may_touch(outline, hidden) or not _holds_any(store.oxigraph, hidden):
        return store.oxigraph
    return store.cached(("visible facts", hidden), lambda: without(store.oxigraph, hidden))


def warn_of_hidden_terms(outline: Outline, hidden: Hidden) -> None:
    """Say so if the query names a hidden term, since it will find less than its author expects."""
    named = sorted(_iris(outline, outline.tokens) & (hidden.properties | hidden.classes))
    if named:
        reasons = dict(hidden.reasons)
        terms = some_of(f"{iri} ({reasons[iri]})" if iri in reasons else iri for iri in named)
        warn(
            f"{outline.name} names {terms}, but facts with hidden terms are out of every query's sight. "
            "If that is known when a prediction is needed, list it in `keep` (--keep)."
        )


def may_touch(outline: Outline, hidden: Hidden) -> bool:
    guarded = hidden.properties | ({TYPE} if hidden.classes else set())
    if not guarded:
        return False
    tokens = [token for pattern in outline.patterns for token in pattern]
    return (
        any(map(_may_have_variable_predicate, outline.patterns))
        or any(token.kind == "mark" and token.text not in _HARMLESS_MARKS for token in tokens)
        or not guarded.isdisjoint(_iris(outline, tokens))
    )


def _may_have_variable_predicate(pattern: list[Token]) -> bool:
    """A subject follows a full stop, and an object comes before punctuation."""
    padded = [".", *texts(pattern), "."]
    return any(
        token.kind == "variable" and before != "." and after not in {".", ";", ",", "]"}
        for before, token, after in zip(padded, pattern, padded[2:], strict=False)
    )


def _iris(outline: Outline, tokens: Iterable[Token]) -> set[str]:
    """The IRIs that these tokens spell. Oxigraph resolves the prefixes, the base and the escapes."""
    spellings = {
        f"<{TYPE}>" if token.text == "A" else token.text
        for token in tokens
        if token.text == "A" or (token.kind in {"iri", "name"} and not token.text.startswith("_:"))
    }
    prologue = " ".join(texts(outline.prologue))
    answer = ox.Store().query(f"{prologue} SELECT ?iri {{ VALUES ?iri {{ {' '.join(spellings)} }} }}")
    assert isinstance(answer, ox.QuerySolutions)
    return {row["iri"].value for row in answer}


def _holds_any(facts: ox.Store, hidden: Hidden) -> bool:
    patterns: list[tuple[ox.NamedNode, ox.NamedNode | None]]
    patterns = [(ox.NamedNode(iri), None) for iri in hidden.properties]
    patterns += [(ox.NamedNode(TYPE), ox.NamedNode(iri)) for iri in hidden.classes]
    return any(
        next(facts.quads_for_pattern(None, predicate, value, ox.DefaultGraph()), None) is not None
        for predicate, value in patterns
    )


def without(facts: ox.Store, hidden: Hidden) -> ox.Store:
    progress.report("Setting the hidden facts aside")

    def is_hidden(fact: ox.Quad | ox.Triple) -> bool:
        predicate, value = fact.predicate.value, fact.object
        if predicate in hidden.properties:
            return True
        if isinstance(value, ox.Triple):
            return is_hidden(value)
        return predicate == TYPE and isinstance(value, ox.NamedNode) and value.value in hidden.classes

    copy = ox.Store()
    stated = facts.quads_for_pattern(None, None, None, ox.DefaultGraph())
    copy.bulk_extend(fact for fact in stated if not is_hidden(fact))
    return copy

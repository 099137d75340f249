"""Gives blank nodes labels that are unique to their source, and the same on every load."""

import re
from collections import defaultdict
from collections.abc import Sequence

from semkb.store.source import digest_of
from semkb.vocabulary import SEMKB

# A line of N-Quads has one literal at most, so a label is outside it at the start or with no quote after it.
_LABEL = re.compile(rb'_:(?:(?<![^\n]_:)|(?<=<<\( _:)(?=\S+ <)|(?<= _:)(?=[^"\n]*\n))([^\s<#]+)(?<!\.)(?= )')
ANONYMOUS = SEMKB + "node/"
_STAND_IN = re.compile(rb"<%s([^>]+)>(?= <| \.\n)" % ANONYMOUS.encode())
_OURS = re.compile(rb"k[0-9a-f]{20}n\d+").fullmatch


def may_have_blank_nodes(quads: bytes) -> bool:
    """Return whether the text has `_:`. It looks for `_` first, which is many times faster."""
    return b"_" in quads and b"_:" in quads


def relabelled(quads: bytes, scope: str = "") -> bytes:
    """Name each blank node in Oxigraph's N-Quads by a hash of the content and its place in it.

    Labels made here are kept, so that an export means the same nodes as the store that it came from.
    """
    pieces = _LABEL.split(quads) if may_have_blank_nodes(quads) else [quads]
    if len(pieces) == 1:
        return quads
    labels = pieces[1::2]
    numbers = {label: label if _OURS(label) else b"%d" % n for n, label in enumerate(dict.fromkeys(labels))}
    pieces[1::2] = map(numbers.__getitem__, labels)
    stem = b"_:k" + digest_of(b"\0".join([scope.encode(), *pieces]))[:20].encode() + b"n"
    names = {label: stem + number if number.isdigit() else b"_:" + label for label, number in numbers.items()}
    pieces[1::2] = map(names.__getitem__, labels)
    return b"".join(pieces)


def as_iris(triples: bytes) -> bytes:
    """Replace each blank node in Oxigraph's N-Triples by an IRI."""
    return _LABEL.sub(rb"<%s\1>" % ANONYMOUS.encode(), triples) if may_have_blank_nodes(triples) else triples


def stand_in(term: str) -> str:
    """Return the IRI that `as_iris` gives a blank node. Any other term is unchanged."""
    return f"<{ANONYMOUS}{term[2:]}>" if term.startswith("_:") else term


def as_blank_nodes(triples: bytes) -> bytes:
    """Turn the IRIs that `as_iris` made back into blank nodes."""
    return _STAND_IN.sub(rb"_:\1", triples) if ANONYMOUS.encode() in triples else triples


def is_plainly_spaced(quads: bytes) -> bool:
    """Return whether `relabelled` would find every blank node in N-Quads that another program wrote."""
    marks = quads.count(b"_:") if may_have_blank_nodes(quads) else 0
    return not marks or marks == len(_LABEL.findall(quads))


def shape_digest(statements: Sequence[Sequence[str]]) -> str:
    """Return a digest of statements, given as N-Quads terms, that ignores their order and blank node labels.

    Each blank node is named by a hash of its statements, in rounds, until a round tells no more of them apart.
    """
    around = defaultdict(list)
    for statement in statements:
        for term in statement:
            if term.startswith("_:"):
                around[term].append(statement)
    colours = dict.fromkeys(around, "_:")

    def digest(some: Sequence[Sequence[str]], centre: str = "") -> str:
        lines = (" ".join("*" if term == centre else colours.get(term, term) for term in s) for s in some)
        return digest_of("\n".join(sorted(lines)).encode())

    kinds = 0
    while len(set(colours.values())) > kinds:
        kinds = len(set(colours.values()))
        colours = {node: digest([[colours[node]], *near], node) for node, near in around.items()}
    return digest(statements)

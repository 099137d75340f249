"""Keeps a query from reaching the network, explains why one does not parse, and orders its columns."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import pairwise, takewhile

import pyoxigraph as ox

from semkb.errors import InputError, did_you_mean, warn
from semkb.sparql.lexer import Token, query_form, tokens

_UPDATES = {"INSERT", "DELETE", "LOAD", "CLEAR", "DROP", "CREATE", "COPY", "MOVE", "ADD", "WITH"}
_TYPOGRAPHIC = set("\u2018\u2019\u201c\u201d\u201e\u00a0\u200b")
_LETTER_ESCAPE = re.compile(r"\\\\|\\(?:u|U0000)00([46][1-9A-Fa-f]|[57][0-9Aa])")


def undeclared_prefixes(text: str) -> dict[str, int]:
    """Return each prefix that the query uses and does not declare, with the position of its first use."""
    declared, used = {"_"}, dict[str, int]()
    for before, token in pairwise([Token("", "", 0), *tokens(text)]):
        if token.kind == "name" and (prefix := token.text.partition(":")[0]) not in declared:
            if before.text == "PREFIX":
                declared.add(prefix)
            else:
                used.setdefault(prefix, token.start)
    return used


def in_written_order(names: list[str], text: str) -> list[str]:
    """Return a query's columns in the order in which they are first written. Oxigraph sorts those of `SELECT *`."""
    head = takewhile(lambda token: token.text not in ("{", "("), tokens(text))
    if not any(token.text == "*" for token in head):
        return names
    written = [token.text[1:] for token in tokens(text) if token.kind == "variable"]
    return sorted(names, key=lambda name: written.index(name) if name in written else len(written))


def _position(text: str, offset: int) -> str:
    lines = text[:offset].split("\n")
    return f"{len(lines)}:{len(lines[-1]) + 1}"


def _without_keyword(text: str) -> str:
    return re.sub("(ser)(v)(ice)", lambda m: m[1] + {"v": "q", "V": "Q"}[m[2]] + m[3], text, flags=re.I)


def refuse_service(text: str, prefixes: Mapping[str, str], name: str) -> None:
    """Raise unless running the query is sure to send no request.

    Oxigraph cannot turn SERVICE off, and the keyword needs no space around it. So its own parser decides:
    with the word misspelt everywhere, a query still parses only if the word was never the keyword.
    """
    spelled = _LETTER_ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else found[0], text)
    if (harmless := _without_keyword(spelled)) == spelled:
        return
    try:
        with suppress(RuntimeError):
            ox.Store().query(harmless, prefixes={_without_keyword(key): iri for key, iri in prefixes.items()})
    except SyntaxError as error:
        if found := _service_clause(tokens(spelled)):
            raise InputError(
                f"{name}:{_position(spelled, found.start)}: SERVICE would contact another server, which "
                "semkb does not do. Load that data into the store."
            ) from None
        raise explained(error, text, prefixes, name) from None


def _service_clause(code: list[Token]) -> Token | None:
    starts = (at for at, token in enumerate(code) if token.text.upper().startswith("SERVICE"))
    return next((code[at] for at in starts if any(token.text == "{" for token in code[at : at + 4])), None)


def explained(error: SyntaxError, text: str, prefixes: Mapping[str, str], name: str) -> InputError:
    """Turn Oxigraph's syntax error into a message with line, column and, where it can be told, the real cause."""
    if not tokens(text):
        return InputError(f"{name} is empty. Write a SPARQL query, such as SELECT * {{ ?s ?p ?o }} LIMIT 10.")
    if (form := query_form(text)) and form.text in _UPDATES:
        return InputError(
            f"{name}: {form.text} is an update, and queries only read. Change the store with load and remove."
        )
    for prefix, offset in undeclared_prefixes(text).items():
        if prefix not in prefixes:
            return InputError(
                f"{name}:{_position(text, offset)}: neither the query nor a loaded file declares the prefix "
                f"'{prefix}:'.{did_you_mean(prefix, prefixes)} Add a line PREFIX {prefix}: <...>, or put a "
                "whole IRI in angle brackets."
            )
    found = re.match(r"error at (\d+):(\d+): (.*)", error.msg, re.DOTALL)
    if not found:
        return InputError(f"{name}: not valid SPARQL: {error.msg}")
    line = "".join(text.split("\n")[int(found[1]) - 1 :][:1]).rstrip()
    # The list of expected tokens is seldom the real one, but it may hide a sentence that is.
    sentences = re.findall(r"(?:expected|one of|,) ([A-Z][\w*]*(?: [\w*'-]+){2,})", found[3])
    cause = "; ".join(sentences) or "a syntax error at or before the mark"
    if stray := [token.text for token in tokens(text) if token.text in _TYPOGRAPHIC]:
        cause = f"it has a {unicodedata.name(stray[0]).lower()}, as word processors put in. Use plain quotes and spaces"
    start = max(int(found[2]) - 80, 0)
    pointer = " " * (int(found[2]) - 1 - start) + "^"
    return InputError(
        f"{name}:{found[1]}:{found[2]}: not valid SPARQL: {cause}"
        f"\n  {line[start : start + 110].expandtabs(1)}\n  {pointer}"
    )


def warn_of_ambiguous_prefixes(prefixes: Iterable[str], bindings: Mapping[str, list[str]]) -> None:
    """Say which namespace is taken for each of these prefixes on which the sources differ."""
    for prefix in prefixes:
        if len(namespaces := bindings.get(prefix, [])) > 1:
            warn(
                f"The loaded files differ on the prefix '{prefix}:'. It was read as <{namespaces[0]}>, "
                f"not <{namespaces[1]}>. Add a PREFIX line to choose."
            )

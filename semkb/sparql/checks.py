"""Keeps a query from reaching the network, explains why one does not parse, and orders its columns."""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress

import pyoxigraph as ox

from semkb.errors import InputError, did_you_mean, warn

_NOT_CODE = re.compile(
    r'"""(?:[^\\]|\\.)*?"""|' r"'''(?:[^\\]|\\.)*?'''|" r'"(?:[^"\\\n]|\\.)*"|' r"'(?:[^'\\\n]|\\.)*'|"
    r'<[^<>"{}|^`\\\s]*>|\\.|#[^\r\n]*|[?$]\w+',
    re.DOTALL,
)  # fmt: skip
_PREFIXED_NAME = re.compile(r"(PREFIX\s*)?(?<![^\W\d])([^\W\d][\w.-]*+|):[\w:%-]*", re.IGNORECASE)
_SERVICE = re.compile(r"(?<![\w:])service\s*(silent)?\s*(~+|[\w.-]*:[^\s{]*)\s*\{", re.IGNORECASE)
_SELECTION = re.compile(r"(?<![\w:])select(?![\w:])\s*(?:distinct|reduced)?\s*(.)", re.IGNORECASE)
_UPDATE = re.compile(
    r"\s*((prefix\s*\S*:|base)\s*~+\s*)*(insert|delete|load|clear|drop|create|copy|move|add|with)\b", re.I
)
_LETTER_ESCAPE = re.compile(r"\\\\|\\(?:u|U0000)00([46][1-9A-Fa-f]|[57][0-9Aa])")


def code_of(text: str) -> str:
    """The text with comments blanked, and strings, IRIs and variables as tildes. No guard relies on it."""
    return _NOT_CODE.sub(lambda found: re.sub(".", " " if found[0][0] == "#" else "~", found[0]), text)


def undeclared_prefixes(text: str) -> dict[str, int]:
    """Where each prefix that the query does not declare is first used."""
    declared = {"_"}
    used: dict[str, int] = {}
    for found in _PREFIXED_NAME.finditer(code_of(text)):
        if found[1]:
            declared.add(found[2])
        elif found[2] not in declared:
            used.setdefault(found[2], found.start())
    return used


def in_written_order(names: list[str], text: str) -> list[str]:
    """A query's columns. For `SELECT *`, Oxigraph sorts them, and this puts them as they are first written."""
    if not (selection := _SELECTION.search(code_of(text))) or selection[1] != "*":
        return names
    written = [found[0][1:] for found in _NOT_CODE.finditer(text) if found[0][0] in "?$"]
    return sorted(names, key=[*written, *names].index)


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
        if found := _SERVICE.search(code_of(spelled)):
            raise InputError(
                f"{name}:{_position(spelled, found.start())}: SERVICE would contact another server, which "
                "semkb does not do. Load that data into the store."
            ) from None
        raise explained(error, text, prefixes, name) from None


def explained(error: SyntaxError, text: str, prefixes: Mapping[str, str], name: str) -> InputError:
    """Oxigraph's syntax error as a message with line, column and, where it can be told, the real cause."""
    if not code_of(text).strip():
        return InputError(f"{name} is empty. Write a SPARQL query, such as SELECT * {{ ?s ?p ?o }} LIMIT 10.")
    if update := _UPDATE.match(code_of(text)):
        return InputError(
            f"{name}: {update[3].upper()} is an update, and queries only read. Change the store with load and remove."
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
    if stray := re.search("[\u2018\u2019\u201c\u201d\u201e\u00a0\u200b]", code_of(text)):
        cause = f"it has a {unicodedata.name(stray[0]).lower()}, as word processors put in. Use plain quotes and spaces"
    start = max(int(found[2]) - 80, 0)
    pointer = " " * (int(found[2]) - 1 - start) + "^"
    return InputError(
        f"{name}:{found[1]}:{found[2]}: not valid SPARQL: {cause}"
        f"\n  {line[start : start + 110].expandtabs(1)}\n  {pointer}"
    )


def warn_of_ambiguous_prefixes(text: str, bindings: Mapping[str, list[str]]) -> None:
    """Say which namespace is taken for a prefix on which the sources differ."""
    if any(len(namespaces) > 1 for namespaces in bindings.values()):
        for prefix in undeclared_prefixes(text):
            if len(namespaces := bindings.get(prefix, [])) > 1:
                warn(
                    f"The loaded files differ on the prefix '{prefix}:'. It was read as <{namespaces[0]}>, "
                    f"not <{namespaces[1]}>. Add a PREFIX line to choose."
                )

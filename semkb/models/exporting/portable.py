"""Respells standard patterns that an engine gets wrong.

Virtuoso loses most matches of a repeated path whose two ends are known, and gets `sameTerm` wrong.
"""

import re
from itertools import count

from pyoxigraph import Literal

from semkb.graph.literals import language_of, lexical_form
from semkb.models.exporting.syntax import Lines, text_term

_STRING = r'"(?:[^"\\]|\\.)*"'
_FIXED_END = re.compile(
    rf"FILTER\(sameTerm\((?P<holder>\?\w+), (?P<text>{_STRING}(?:@[\w-]+)?)\)\)|{_STRING}"
    r"|^(?P<member> *\?\w+) rdf:type/rdfs:subClassOf\* (?P<class><[^<> ]*>) \.$"
    r"|^ *(?P<from_iri><[^<> ]*> <[^<> ]*>\+ (?P<reached>\?\w+)) \.$"
    r"|(?<=[\w>)][*+]) <(?P<end>[^<> ]*)>(?: \.)?"
    r"|FILTER\(sameTerm\((?P<node>\?\w+), <(?P<same>[^<> ]*)>\)\)"
)
_NO_LIMIT = 2**31 - 1


def portable(lines: Lines, stem: str) -> Lines:
    """The same pattern, whose new variables start with `stem`."""
    fresh = (f"{stem}_end{number}" for number in count(1))
    waiting: list[Lines] = [[]]

    def respelt(found: re.Match[str]) -> str:
        if node := found["holder"]:
            tag = language_of(found["text"])
            same = f'LCASE(LANG({node})) = "{tag}"' if tag else f"DATATYPE({node}) = xsd:string"
            return f"FILTER(STR({node}) = {text_term(lexical_form(found['text']))} && {same})"
        if found["member"]:
            kind = next(fresh)
            waiting[-1].append(_apart(kind, f"{kind} rdfs:subClassOf* {found['class']}"))
            return f"{found['member']} rdf:type {kind} ."
        if found["from_iri"]:
            waiting[-1].append(_apart(found["reached"], found["from_iri"]))
            return ""
        if found["end"]:
            return f" {(end := next(fresh))} . {_spelt_as(end, found['end'])}"
        return _spelt_as(found["node"], found["same"]) if found["node"] else found[0]

    # Subqueries go to the end of their group, since rdflib scans the whole graph for a triple that follows one.
    written: Lines = []
    for line in lines:
        if line.lstrip().startswith("}"):
            written += [line[: line.index("}")] + "  " + each for each in waiting.pop()]
        written.append(_FIXED_END.sub(respelt, line))
        if line.endswith("{"):
            waiting.append([])
    return [line for line in written if line] + waiting.pop()


def _apart(variable: str, pattern: str) -> str:
    """The limit keeps the engine from handing the variable's value to the subquery."""
    return f"{{ SELECT DISTINCT {variable} WHERE {{ {pattern} }} LIMIT {_NO_LIMIT} }}"


def _spelt_as(node: str, iri: str) -> str:
    return f"FILTER(STR({node}) = {Literal(iri)} && isIRI({node}))"

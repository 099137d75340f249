"""The one policy for what a term is called: which facts label it, which label is shown, and what stands in for none."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

import pyoxigraph as ox

from semkb.sparql.terms import is_iri
from semkb.vocabulary import LABEL, SKOS, TYPE, XSD, local_name

_WORD_BREAK = re.compile(r"(?<=[a-z])([A-Z])(?=[a-z])")
STANDARD_LABELS = (SKOS + "prefLabel", LABEL)
USUAL_LABELS = (*STANDARD_LABELS, "http://xmlns.com/foaf/0.1/name", "http://schema.org/name", "https://schema.org/name")
"""The properties to search by, in a graph that is too large to list its own."""
OTHER_LABELS = (
    *(SKOS + "altLabel", SKOS + "hiddenLabel", "http://schema.org/alternateName", "https://schema.org/alternateName"),
    "http://www.geneontology.org/formats/oboInOwl#hasExactSynonym",
)
"""The properties that give synonyms, which are searched but never shown."""
LABEL_WORDS = ("name", "title")
"""A property of any vocabulary also gives labels if its IRI ends in one of these."""


class TermLabel(NamedTuple):
    text: str
    language: str
    property: str


LabelsByIri = Mapping[str, Sequence[TermLabel]]
"""The labels of some IRIs. One that has none may be left out."""


@lru_cache(maxsize=4096)
def label_rank(property: str) -> int | None:
    """Return 0 for the property whose labels are shown first, and so on; None for one that gives no labels."""
    order = (*STANDARD_LABELS, *LABEL_WORDS)
    key = property if property in STANDARD_LABELS else local_name(property)
    return order.index(key) if key in order else None


def labels_in(facts: ox.Store, iris: Iterable[str]) -> dict[str, list[TermLabel]]:
    found = defaultdict(list)
    for iri in filter(is_iri, iris):
        for fact in facts.quads_for_pattern(ox.NamedNode(iri), None, None, ox.DefaultGraph()):
            if label_rank(property := fact.predicate.value) is None or not isinstance(text := fact.object, ox.Literal):
                continue
            if text.value.strip() and (text.language or text.datatype.value == XSD + "string"):
                found[iri].append(TermLabel(text.value, text.language or "", property))
    return found


def language_rank(tag: str, wanted: str) -> int:
    """Rank a language tag: the wanted language, then a variant of it, no language, English, and any other."""
    wanted, base = wanted.lower(), tag.split("-")[0]
    if base == wanted.split("-")[0]:
        return 0 if tag == wanted else 1
    return {"": 2, "en": 3}.get(base, 4)


def shown_name(iri: str, labels: Sequence[TermLabel], language: str, is_property: bool = False) -> str:
    """Return the term's best label, or else the end of its IRI, which for a property is split into words."""
    if iri == TYPE:
        return "rdf:type"
    if labels:
        ranked = ((language_rank(each.language, language), label_rank(each.property), each) for each in labels)
        return shortened(min(ranked, key=lambda item: (*item[:2], item[2].property, item[2].text))[2].text)
    name = unquote(local_name(iri)) or iri
    return shortened(_WORD_BREAK.sub(lambda m: " " + m[1].lower(), name).replace("_", " ") if is_property else name)


def shortened(text: str, longest: int = 60) -> str:
    text = " ".join(text.split())
    return text if len(text) <= longest else text[: longest - 3] + "..."


def curies(iri: str, prefixes: Mapping[str, str]) -> list[str]:
    """Return the IRI as each of the prefixes can abbreviate it."""
    return [f"{prefix}:{iri.removeprefix(start)}" for prefix, start in prefixes.items() if iri.startswith(start)]


def told_apart(name: str, iris: Sequence[str]) -> dict[str, str]:
    """Return a distinct name for each of the terms that share this one, by adding its IRI's end or its whole IRI."""
    if len(iris) == 1:
        return {iris[0]: name}
    ends = Counter(map(local_name, iris))
    return {iri: f"{name} ({local_name(iri) if ends[local_name(iri)] == 1 else iri})" for iri in iris}


def all_names(iri: str, labels: Sequence[TermLabel]) -> list[str]:
    """Return every name that may be shown for the term, before `told_apart`: its IRI's end first, then its labels."""
    whole = [unquote(local_name(iri)), *sorted(label.text for label in labels)]
    return list(dict.fromkeys([*whole, *map(shortened, whole), shown_name(iri, (), "", is_property=True)]))

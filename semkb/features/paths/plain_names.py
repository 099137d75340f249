"""What phrases call the properties and codes of vocabularies whose own names do not read as words."""

import re
from collections import defaultdict
from collections.abc import Iterable

from semkb import sparql
from semkb.features.paths.property_names import name_of
from semkb.features.paths.steps import Step, TermNames
from semkb.graph.labels import shown_name
from semkb.graph.local import graph_of
from semkb.store import Store
from semkb.vocabulary import FHIR, OBO, WDT

_OBO_RELATIONS = {OBO + "BFO_0000050": "part of", OBO + "BFO_0000051": "has part"}
# The properties of a coding's code and display, and of their texts: in FHIR R5, and in R4.
_CODINGS = (("code", "display", "v"), ("Coding.code", "Coding.display", "value"))
_DISPLAYS = """SELECT DISTINCT (STR(?text) AS ?code) (STR(?shown) AS ?display) {
    ?coding $code ?one . ?one $v ?text . ?coding $display ?other . ?other $v ?shown }"""


def plain_names(store: Store, names: TermNames, language: str) -> dict[str, str]:
    """Return better names for those of the properties that need one."""
    unlabelled = [iri for iri, name in names.items() if name == shown_name(iri, (), language, is_property=True)]
    found = {iri: _OBO_RELATIONS[iri] for iri in unlabelled if iri in _OBO_RELATIONS}
    # A Wikidata dump labels wd:P106, and states its facts with wdt:P106.
    items = {iri.replace("/prop/direct/", "/entity/"): iri for iri in unlabelled if iri.startswith(WDT)}
    for item, labels in graph_of(store).labels(items, language).items() if items else ():
        found[items[item]] = shown_name(item, labels, language)
    # FHIR R4 says Observation.valueQuantity where R5 says value, and value where R5 says v.
    if of_r4 := [iri for iri in names if iri.startswith(FHIR) and "." in iri.removeprefix(FHIR)]:
        found |= {iri: re.sub(r"^value .*", "value", name_of(Step(iri))) for iri in of_r4} | {FHIR + "value": "v"}
    return found


def displays(store: Store, read: Iterable[str]) -> dict[str, str]:
    """Return what FHIR's codes stand for, if a code is among the properties that are read."""
    read = set(read)
    coding = next((coding for coding in _CODINGS if FHIR + coding[0] in read), None)
    return store.cached(("displays", coding), lambda: _displays(store, *coding)) if coding else {}


def _displays(store: Store, *properties: str) -> dict[str, str]:
    code, display, v = (sparql.Iri(FHIR + name) for name in properties)
    texts = defaultdict[str, set[str]](set)
    for text, shown in graph_of(store).select(sparql.query(_DISPLAYS, code=code, display=display, v=v)).to_numpy():
        texts[text].add(shown)
    # Two code systems may use one code for different things.
    return {text: min(shown) for text, shown in texts.items() if len({each.lower() for each in shown} - {text}) == 1}

"""The one matcher from a name that a user types to the term or column that it means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, Self

from semkb import sparql
from semkb.graph.labels import LabelsByIri, all_names
from semkb.vocabulary import OWL, local_name

OBJECT_PROPERTY_TYPES = [
    f"{OWL}{kind}Property" for kind in ("Object", "Transitive", "Symmetric", "Asymmetric", "InverseFunctional")
]
TERM_PATTERNS = {
    "property": sparql.patterns(
        """?s ?term ?o . ?term a rdf:Property, owl:ObjectProperty, owl:TransitiveProperty, owl:SymmetricProperty,
        owl:AsymmetricProperty, owl:InverseFunctionalProperty, owl:DatatypeProperty, owl:AnnotationProperty,
        owl:FunctionalProperty ; rdfs:domain ?o ; rdfs:range ?o ; rdfs:subPropertyOf ?o .
        ?s rdfs:subPropertyOf ?term ; owl:inverseOf ?term ; owl:onProperty ?term"""
    ),
    "class": sparql.patterns(
        """?s a ?term . ?term a owl:Class, rdfs:Class ; rdfs:subClassOf ?o ; owl:equivalentClass ?o .
        ?s rdfs:subClassOf ?term ; owl:equivalentClass ?term ; rdfs:domain ?term"""
    ),
    "individual": sparql.patterns("?term ?p ?o . ?s ?p ?term"),
}
"""For each kind of term, the triples of which any one makes `?term` such a term."""
_IGNORED = re.compile(r"[\s_-]+(?<!^-)")
_TOLD_APART = re.compile(r"(.+) \((\S+)\)")


def loosely(name: str) -> str:
    """Return the name without case, spaces, underscores and hyphens."""
    return _IGNORED.sub("", unicodedata.normalize("NFKC", name)).casefold()


def without_qualifier(name: str) -> str:
    """Return a name that `told_apart` made as it was before."""
    return found[1] if (found := _TOLD_APART.fullmatch(name.strip())) else name


class NameIndex:
    """Finds things, such as IRIs or a table's columns, by their names."""

    def __init__(self, names: Mapping[str, Iterable[str]] | None = None) -> None:
        self.keys = set(names or ())
        self.exact: dict[str, list[Any]] = defaultdict(list)
        self._loose: dict[str, list[Any]] = defaultdict(list)
        for key, own in (names or {}).items():
            for name in own:
                self.add(key, name)

    def add(self, thing: Any, name: str, *iris: str) -> None:
        """Let the thing be found by the name, however it is spelt, and by the exact IRIs that the name stands for."""
        self._loose[loosely(name)].append(thing)
        for spelling in (name, *iris):
            self.exact[spelling].append(thing)

    def lookup(self, exact: Iterable[str] = (), loose: Iterable[str] = ()) -> list[Any]:
        """Return the things with one of the `exact` names, and then those with any spelling of a `loose` one."""
        found = [thing for name in exact for thing in self.exact.get(name, ())]
        found += [thing for name in loose for thing in self._loose.get(loosely(name), ())]
        return list(dict.fromkeys(found))

    @classmethod
    def of_terms(cls, iris: Iterable[str], labels: LabelsByIri) -> Self:
        return cls({iri: all_names(iri, labels.get(iri, ())) for iri in iris})

    def spellings(self, name: str) -> tuple[set[str], set[str]]:
        """Return the things with exactly this name, and those that have it when case and spacing are ignored."""
        exact = set(self.exact.get(name) or self.exact.get(name.strip(), []))
        loose = set(self._loose.get(loosely(name) or " ", ()))
        if not loose and (found := _TOLD_APART.fullmatch(name.strip())):
            loose = {key for key in self.lookup(loose=[found[1]]) if found[2] in (key, local_name(key))}
        return exact, loose

    def find(self, name: str) -> list[str]:
        """Return all that the name may mean. An exact spelling wins over a loose one."""
        exact, loose = self.spellings(name)
        return sorted(exact or loose)

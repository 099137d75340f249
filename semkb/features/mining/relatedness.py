"""Relatedness pruning (Vandewiele, section 5.1): skips the branches that have little to do with a concept."""

import re
from collections.abc import Callable, Iterable, Sequence
from urllib.parse import unquote

from semkb.errors import InputError, counted, warn
from semkb.features.paths.steps import Path
from semkb.graph.hidden import Hidden
from semkb.graph.index import Hop, Route
from semkb.linking.candidates import by_label
from semkb.linking.catalog import MAIN_LABELS, OTHER_LABELS, Catalog, Description, sample_of
from semkb.linking.spelling import without_accents
from semkb.sparql.terms import is_iri
from semkb.store import Store
from semkb.vocabulary import RDFS, SKOS, expand, local_name

_SAMPLE = 30
# A branch is skipped if it scores less than this share of the best of the entities and their neighbours.
_SHARE = 0.25
_FILLERS = {"the", "and", "for", "with", "from", "has", "that", "are", "any", "its", "not"}
_LABELS = (*MAIN_LABELS, *OTHER_LABELS)
_COMMENTS = (RDFS + "comment", SKOS + "definition", "http://schema.org/description")
Measure = Callable[[dict[str, Description], str | None], float]
"""Scores, from 0 to 1, how related to the concept a branch is that reaches some nodes by a property."""


def describe(graph: Catalog, iris: Iterable[str]) -> dict[str, Description]:
    return {min(group): about for group, about in graph.describe([frozenset([iri]) for iri in iris]).items()}


def concept_iris(graph: Catalog, concept: str) -> list[str]:
    """Return the concept's own IRI, or the IRIs that have its words as their label."""
    if is_iri(iri := expand(concept, graph.store.prefixes)):
        if not graph.known([iri]):
            raise InputError(
                f"The graph does not know the concept {concept!r}. Correct the IRI, or describe it in words."
            )
        return [iri]
    return sorted({match.iri for match in by_label(graph, [concept])[0]})


def stems(text: str) -> set[str]:
    """Return the words of a text or a camelCase name, cut so that most of their forms agree.

    >>> sorted(stems("infantMortality of the Cities")), stems("economy") == stems("economic")
    (['cit', 'infant', 'mortal'], True)
    """
    words = re.findall(r"[^\W\d_]{3,}", without_accents(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold()))
    return {re.sub(r"(?<=...)(ies|es|[sey])$", "", word)[:6] for word in words if word not in _FILLERS}


class Vocabulary:
    """The words with which the graph names and explains its terms."""

    def __init__(self, graph: Catalog) -> None:
        self.graph = graph
        self._words: dict[str, set[str]] = {}

    def of(self, iris: Iterable[str], properties: Sequence[str] = (*_LABELS, *_COMMENTS)) -> set[str]:
        iris = set(iris)
        texts = self.graph.texts(new := iris - self._words.keys(), properties)
        self._words |= {iri: stems(" ".join([unquote(local_name(iri)), *texts[iri]])) for iri in new}
        return set().union(*(self._words[iri] for iri in iris))


class TextMeasure:
    """The share of the concept's words in the labels and comments of the nodes, their classes and properties."""

    def __init__(self, graph: Catalog, concept: str) -> None:
        self.vocabulary, self.wanted = Vocabulary(graph), stems(concept)
        # Words that name one term stand for that term, synonyms included.
        if len(iris := concept_iris(graph, concept)) == 1:
            self.wanted = Vocabulary(graph).of(iris, _LABELS)

    def __call__(self, nodes: dict[str, Description], property_: str | None) -> float:
        terms = [
            {iri, property_ or iri, *about.classes, *(edge for edge in about.edges if not edge.startswith("^"))}
            for iri, about in nodes.items()
        ]
        self.vocabulary.of(set().union(*terms))
        shared = sum(len(self.wanted & self.vocabulary.of(each)) for each in terms)
        return shared / max(len(terms) * len(self.wanted), 1)


class Pruner:
    """Judges a path by a sample of the nodes that it reaches from a sample of the entities.

    A path that ends in literals or blank nodes, or that the sample misses, cannot be judged and is kept.
    """

    def __init__(
        self, store: Store, concept: str, entities: Iterable[str | None], hidden: Hidden, measure: type = TextMeasure
    ) -> None:
        self.graph, self.concept = Catalog(store, hidden=hidden.properties | hidden.classes), concept
        self.measure: Measure = measure(self.graph, concept)
        self._reached: dict[Route, list[str]] = {(): sample_of(filter(None, entities), _SAMPLE)}
        self._described: dict[str, Description] = {}
        self._scores: dict[Route, float | None] = {}
        self._skipped: set[Path] = set()
        own = self._describe(self._reached[()]).values()
        first = {(Hop(edge.removeprefix("^"), edge.startswith("^")),) for about in own for edge in about.edges}
        self.best = max(self._score(route) or 0 for route in [(), *sorted(first)])
        if not self.best:
            warn(self.account())

    def is_unrelated(self, path: Path) -> bool:
        score = self._score(tuple(Hop(step.property, step.inverse) for step in path)) if self.best else None
        if unrelated := score is not None and score < _SHARE * self.best:
            self._skipped.add(path)
        return unrelated

    def account(self) -> str:
        if not self.best:
            return (
                f"Relatedness pruning is off: nothing within a step of the entities is related to {self.concept!r}. "
                "Use words that the graph's labels use, or an IRI."
            )
        return f"Relatedness pruning skipped {counted(len(self._skipped), 'path')} unrelated to {self.concept!r}."

    def _score(self, route: Route) -> float | None:
        if route not in self._scores:
            nodes = self._describe(self._ends(route))
            self._scores[route] = self.measure(nodes, route[-1].property if route else None) if nodes else None
        return self._scores[route]

    def _ends(self, route: Route) -> list[str]:
        if route not in self._reached:
            self._reached[route] = self.graph.ends(
                self._ends(route[:-1]), route[-1].property, route[-1].inverse, _SAMPLE
            )
        return self._reached[route]

    def _describe(self, iris: list[str]) -> dict[str, Description]:
        self._described |= describe(self.graph, set(iris) - self._described.keys())
        return {iri: self._described[iri] for iri in iris}

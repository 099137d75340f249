"""The relatedness measures that `relatedness.py` compares with the one that semkb ships."""

from functools import cache
from math import log
from statistics import fmean

from semkb.features.mining.relatedness import concept_iris, describe
from semkb.linking.catalog import Catalog, Description
from semkb.vocabulary import SUBCLASS_OF, TYPE


class _GraphMeasure:
    """The mean over a branch's nodes of their best `similarity` to an IRI of the concept."""

    def __init__(self, graph: Catalog, concept: str) -> None:
        self.graph, self.concepts = graph, describe(graph, concept_iris(graph, concept))

    def __call__(self, nodes: dict[str, Description], property_: str | None) -> float:
        return fmean(
            max((self.similarity(node, concept) for concept in self.concepts.items()), default=0)
            for node in nodes.items()
        )

    def similarity(self, node: tuple[str, Description], concept: tuple[str, Description]) -> float:
        raise NotImplementedError


class PathMeasure(_GraphMeasure):
    """Wu and Palmer's: the depth of the common ancestors against the depths of the two."""

    def similarity(self, node: tuple[str, Description], concept: tuple[str, Description]) -> float:
        one, other = ({iri, *about.classes} for iri, about in (node, concept))
        return 2 * len(one & other) / (len(one) + len(other))


class InformationMeasure(_GraphMeasure):
    """Resnik's: the information content of the most specific common ancestor, as a share of the concept's own."""

    def __init__(self, graph: Catalog, concept: str) -> None:
        super().__init__(graph, concept)
        under = f"<{TYPE}>|<{SUBCLASS_OF}>"
        [(total,)] = graph.rows(f"SELECT (COUNT(DISTINCT ?s) AS ?n) {{ ?s {under} ?o }}")
        count = "SELECT (COUNT(DISTINCT ?s) AS ?n) {{ ?s ({})* <{}> }}".format
        self.content = cache(lambda iri: max(0, log(total / next(graph.rows(count(under, iri)))[0])))

    def similarity(self, node: tuple[str, Description], concept: tuple[str, Description]) -> float:
        one, other = ({iri, *about.classes} for iri, about in (node, concept))
        return max(map(self.content, one & other), default=0) / (self.content(concept[0]) or 1)


class OverlapMeasure(_GraphMeasure):
    """Link overlap: the share of the smaller one's neighbours, itself included, that the other has too."""

    def similarity(self, node: tuple[str, Description], concept: tuple[str, Description]) -> float:
        one, other = ({iri, *(end for _, end in about.neighbours)} for iri, about in (node, concept))
        return len(one & other) / min(len(one), len(other))

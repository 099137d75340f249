"""The SPARQL patterns of a mined feature that follows `owl:sameAs` or merges equivalent properties."""

from collections.abc import Callable, Iterator

from pyoxigraph import NamedNode

from semkb.features.paths.feature import Contains, Has, Is, IsA, Merging, NodeTest, NoneOf, Step, Within
from semkb.vocabulary import SAME_AS

_EITHER_WAY = f"<{SAME_AS}>|^<{SAME_AS}>"
ALIASES = f"({_EITHER_WAY})*"


class MergedPatterns:
    """A variable stands for any one IRI of an entity, so every step and test starts by going to the others."""

    def __init__(self, merging: Merging, plain_test: Callable[[NodeTest, str, Iterator[str]], list[str]]) -> None:
        self.merging, self.plain_test = merging, plain_test

    def step(self, step: Step, source: str, target: str, fresh: Iterator[str]) -> list[str]:
        group = next((group for group in self.merging.properties if step.property in group), (step.property,))
        move = f"{'^' * step.inverse}({'|'.join(str(NamedNode(iri)) for iri in group)})"
        move = f"{ALIASES}/{move}" if self.merging.same_as else move
        edge = f"{source} {f'({move})+' if step.transitive else move} {target} ."
        return [edge, *(line for test in step.where for line in self.test(test, target, fresh))]

    def test(self, test: NodeTest, node: str, fresh: Iterator[str]) -> list[str]:
        match test:
            case Has(step, 1):
                return [f"FILTER(!isLiteral({node}))", *self.step(step, node, next(fresh), fresh)]
            case IsA(iri) if self.merging.same_as:
                return [f"{node} {ALIASES}/rdf:type/(rdfs:subClassOf|{_EITHER_WAY})* {NamedNode(iri)} ."]
            case Is(term) if self.merging.same_as and term.startswith("<"):
                return [f"{node} {ALIASES} {term} ."]
            case NoneOf(iris) if self.merging.same_as:
                return [f"FILTER NOT EXISTS {{ {node} {ALIASES} {NamedNode(iri)} }}" for iri in iris]
            case IsA() | Is() | NoneOf() | Contains() | Within():
                return self.plain_test(test, node, fresh)
        raise ValueError(f"a merged feature cannot hold {test}")

"""All that the miner may ask of a graph."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.sparse import csr_array

from semkb.features.paths.feature import Merging, Path, PathFeature, Step
from semkb.graph.hidden import Hidden


@dataclass(frozen=True)
class StepCount:
    """How far a step leads from the end of a path, counted before anything is fetched."""

    step: Step
    entities: int
    """The entities from which it leads somewhere."""
    nodes: int
    """The nodes at the end of the path that have the step."""
    edges: int
    """Their edges."""
    pairs: float
    """The (entity, edge) pairs: what following the step costs."""


@dataclass(frozen=True)
class Counts:
    """Candidates that count something, one per column. Each gives an `exists` and a `count` feature."""

    values: csr_array
    steps: np.ndarray
    """For each column, the position of its step among those surveyed; -1 for the entity's own classes."""
    feature: Callable[[int, bool], PathFeature]
    """The feature of a column: the count if the flag is set, else `exists`."""


@dataclass(frozen=True)
class Measures:
    """Candidates that aggregate numbers or dates, one per column, with NaN for unknown."""

    values: np.ndarray
    steps: np.ndarray
    feature: Callable[[int], PathFeature]


class Neighbourhood(Protocol):
    """The graph as seen from a fixed list of entities. Rows of results follow that list."""

    def count(self, paths: Sequence[Path], is_wanted: Callable[[Path, Step], bool]) -> None:
        """Comes before `next_steps` of a level's paths, so that a remote graph can count for all at once."""

    def fetch(self, plan: Sequence[tuple[Path, Sequence[Step]]]) -> None:
        """Comes before `survey`, with the steps that a level takes from each of its paths."""

    def next_steps(self, path: Path) -> list[StepCount]:
        """The steps that lead on from the end of `path`, in an order that depends on the facts alone."""

    def survey(self, path: Path, steps: Sequence[Step], min_support: int) -> Iterator[Counts | Measures]:
        """The candidate features of `path` followed by each of `steps`, simplest first."""

    def fingerprint(self, path: Path) -> Hashable:
        """Equal for paths that reach the same nodes from each entity; None if they reach only literals."""

    def values(self, features: Sequence[PathFeature]) -> list[np.ndarray]:
        """As `Source.values`, from what the search has fetched already."""


class Source(Protocol):
    """A graph that can be mined."""

    def around(self, entities: Sequence[str | None], hidden: Hidden, max_pairs: int) -> Neighbourhood:
        """The view from these entities, without the hidden facts."""

    def values(self, entities: Sequence[str | None], features: Sequence[PathFeature]) -> list[np.ndarray]:
        """Each feature's value for each entity. Never cut short, whatever it costs."""

    def merging(self, hidden: Hidden) -> Merging | None:
        """The nodes and properties that the graph asks to be merged, if any."""

    def merged(self, merging: Merging | None) -> "Source":
        """The same graph with these nodes and properties merged."""

    def superclasses(self, iri: str) -> set[str]:
        """The classes above this one, at any distance."""

    def labels(self, iris: Iterable[str], language: str) -> dict[str, str | None]:
        """What the graph calls each IRI, in the language if it can."""

"""The graph classification tasks that the benchmarks share.

The data sets are public but not part of the repository. They are read on first use from the folder
that `SEMKB_DATA` names, by default `../shared/data` relative to the repository.
"""

import csv
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

DATA = Path(os.environ.get("SEMKB_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data")
SWRC = "http://swrc.ontoware.org/ontology#"


@dataclass(frozen=True)
class Task:
    """A graph with labelled entities.

    Attributes
    ----------
    name : str
        The task's folder under `DATA`.
    graph_file : str
        The graph's file in that folder.
    columns : tuple of str, optional
        The entity and label columns of `completeDataset.tsv`, for a task with a standard split.
        Other tasks list their examples in `pos.txt` and `neg.txt`, labelled "pos" and "neg".
    exclude : tuple of str
        The properties that the protocol leaves out and that the graph file still uses.
    """

    name: str
    graph_file: str
    columns: tuple[str, str] | None = None
    exclude: tuple[str, ...] = ()

    @property
    def graph(self) -> Path:
        """The path of the graph."""
        return self._file(self.graph_file)

    @property
    def entities(self) -> np.ndarray:
        """The IRIs of the labelled entities, as an object array."""
        return np.array([entity for entity, _ in self._examples], dtype=object)

    @property
    def labels(self) -> np.ndarray:
        """The label of each entity, as an object array of strings."""
        return np.array([label for _, label in self._examples], dtype=object)

    @property
    def train(self) -> np.ndarray | None:
        """Marks the training entities of the standard split; None if there is no such split."""
        return self._mask("trainingSet.tsv")

    @property
    def test(self) -> np.ndarray | None:
        """Marks the test entities of the standard split; None if there is no such split."""
        return self._mask("testSet.tsv")

    @cached_property
    def _examples(self) -> list[tuple[str, str]]:
        if self.columns:
            entity, label = self.columns
            return [(row[entity], row[label]) for row in self._rows("completeDataset.tsv")]
        return [
            (entity, label)
            for label in ("pos", "neg")
            for entity in self._file(f"{label}.txt").read_text(encoding="utf-8").split()
        ]

    def _mask(self, name: str) -> np.ndarray | None:
        if not self.columns:
            return None
        listed = {row[self.columns[0]] for row in self._rows(name)}
        return np.array([entity in listed for entity in self.entities])

    def _rows(self, name: str) -> list[dict[str, str]]:
        with self._file(name).open(encoding="utf-8", newline="") as lines:
            return list(csv.DictReader(lines, delimiter="\t"))

    def _file(self, name: str) -> Path:
        path = DATA / self.name / name
        if not path.is_file():
            raise FileNotFoundError(f"{path} is missing. Set SEMKB_DATA to the folder of the data sets.")
        return path


# The stripped graphs hold no fact with AIFB's `affiliation` or `employs`, or with MUTAG's `isMutagenic`.
TASKS: dict[str, Task] = {
    task.name: task
    for task in (
        Task("aifb", "aifb_stripped.nt.gz", ("person", "label_affiliation"), (SWRC + "member", SWRC + "head")),
        Task("mutag", "mutag_stripped.nt.gz", ("bond", "label_mutagenic")),
        Task("carcinogenesis", "carcinogenesis.owl.gz"),
        Task("hepatitis", "hepatitis-from-prolog.nt.gz"),
        Task("lymphography", "lymphography.owl"),
        Task("mammographic", "mammographic.owl.gz"),
    )
}

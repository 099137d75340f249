"""States a table in which an entity has several rows, so that each row counts.

A graph holds a fact once, so ten bills of 10.50 would be one value of the patient. Each row is an individual instead.
"""

import numpy as np
import pandas as pd
from pyoxigraph import Literal

from semkb.tables.datasets.minting import event_link, row_iris
from semkb.tables.datasets.properties import PropertyValues
from semkb.vocabulary import LABEL

_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal")


class Events:
    """The individuals of a dataset's rows. `entities` has each row's entity, in angle brackets."""

    def __init__(self, dataset: str, entities: np.ndarray) -> None:
        self.dataset, self.entities = dataset, entities
        self.rows = np.array([f"<{iri}>" for iri in row_iris(dataset, len(entities), "event")], dtype=object)

    def links(self) -> bytes:
        """Return the facts that tie each row to its entity."""
        link = f"<{event_link(self.dataset)}>"
        label = f"{link} <{LABEL}> {Literal(self.dataset)} .\n"
        return (label + "".join(self.entities + f" {link} " + self.rows + " .\n")).encode()

    def subjects(self, cells: pd.Series, values: PropertyValues) -> list[np.ndarray]:
        """Return whom a column's cells are stated of: the rows, their entities, or both."""
        if self._are_amounts(cells) and not values.are_individuals:
            return [self.rows]
        # Through a domain, a reasoner would take each row for one more entity.
        return [self.entities] if values.has_domain else [self.entities, self.rows]

    def _are_amounts(self, cells: pd.Series) -> bool:
        """Return whether the cells are numbers that differ within an entity, whose sum depends on every row."""
        is_numeric = pd.api.types.infer_dtype(cells, skipna=True) in _NUMBERS
        return is_numeric and bool(cells.groupby(self.entities).nunique().gt(1).any())

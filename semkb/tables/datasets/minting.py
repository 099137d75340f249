"""The IRIs that semkb makes for datasets, their rows and their columns."""

import hashlib
from urllib.parse import quote

from semkb.vocabulary import SEMKB

DATASETS = SEMKB + "dataset/"
COLUMNS = SEMKB + "column/"


def dataset_iri(name: str) -> str:
    """Return the IRI of a dataset, which also names the graph of its records."""
    return DATASETS + quote(name, safe="")


def column_iri(column: str) -> str:
    """Return the IRI of a column's property. Datasets share it, so that a model of one table applies to the next."""
    return COLUMNS + quote(column, safe="")


def key_iri(dataset: str, key: str) -> str:
    """Return the IRI of the row with this key. It includes the dataset, since 1 in two tables is rarely one thing."""
    return f"{dataset_iri(dataset)}/key/{quote(key, safe='')}"


def row_iris(dataset: str, count: int, kind: str = "row") -> list[str]:
    """Return an IRI per row. They are hashed, since tables are often sorted by label and the order would leak it."""
    stem = f"{dataset_iri(dataset)}/{kind}/"
    return [stem + hashlib.blake2s(b"%d" % row, digest_size=8).hexdigest() for row in range(count)]


def event_link(dataset: str) -> str:
    """Return the property that leads from an entity to its rows, in a dataset where an entity has several."""
    return dataset_iri(dataset) + "/event"


def is_minted(iri: str) -> bool:
    """Return whether semkb made the IRI for a dataset, a row or a column."""
    return iri.startswith((DATASETS, COLUMNS))

"""The IRIs that semkb makes for datasets, their rows and their columns."""

import hashlib
from urllib.parse import quote

from semkb.vocabulary import SEMKB

DATASETS = SEMKB + "dataset/"
COLUMNS = SEMKB + "column/"


def dataset_iri(name: str) -> str:
    """The dataset, and the named graph of its records."""
    return DATASETS + quote(name, safe="")


def column_iri(column: str) -> str:
    """A property for a column. Datasets share it, so that a model of one table applies to the next."""
    return COLUMNS + quote(column, safe="")


def key_iri(dataset: str, key: str) -> str:
    """The individual with a key. Datasets do not share it: 1 in two tables is rarely the same thing."""
    return f"{dataset_iri(dataset)}/key/{quote(key, safe='')}"


def row_iris(dataset: str, count: int) -> list[str]:
    """An individual per row. Tables are often sorted by label, so the IRIs do not sort as the rows do."""
    stem = dataset_iri(dataset) + "/row/"
    return [stem + hashlib.blake2s(b"%d" % row, digest_size=8).hexdigest() for row in range(count)]


def is_minted(iri: str) -> bool:
    """Whether the IRI is one of the above."""
    return iri.startswith((DATASETS, COLUMNS))

"""Keeps tables in the store: their cells as facts about individuals, and their exact form as records."""

from semkb.tables.datasets.add import add_dataset
from semkb.tables.datasets.records import DatasetColumn, column_properties, dataset_names, read_dataset

__all__ = ["DatasetColumn", "add_dataset", "column_properties", "dataset_names", "read_dataset"]

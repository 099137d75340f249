"""Finds the ontologies and queries that ship with semkb."""

from pathlib import Path


def shipped(folder: str) -> Path:
    """The `ontologies` or `queries` folder: at the top of a checkout, and inside the package in a wheel."""
    package = Path(__file__).parent
    return package / folder if (package / folder).is_dir() else package.parent / folder

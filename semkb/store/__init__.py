"""Keeps RDF facts in memory or in a folder, and answers SPARQL over them."""

from semkb.store.loading import LoadReport
from semkb.store.source import Source
from semkb.store.store import Store

__all__ = ["LoadReport", "Source", "Store"]

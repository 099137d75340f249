"""Keeps RDF facts in memory or in a folder, and answers SPARQL over them."""

from semkb.store.store import Store

__all__ = ["Store"]

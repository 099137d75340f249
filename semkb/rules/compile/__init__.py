"""Compiles clauses into conditions on features, and into SPARQL."""

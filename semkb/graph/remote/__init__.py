"""Reads facts from SPARQL endpoints and Linked Data hosts, alone or together with a local store."""

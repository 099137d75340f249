"""Fitted models as SPARQL, rule text, SWRL and RDF."""

"""Ranks features by how an expert, the rules and the ontology relate them to the target."""

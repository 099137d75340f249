"""Features: what they are, their SPARQL, their names, and how their values are computed."""

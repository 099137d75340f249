"""What semkb adds to rdflib. The entry points in pyproject.toml register it."""

"""Features that match a rule's SPARQL pattern."""

"""Features that are the columns of a user's SPARQL query."""

"""Links names and key columns to the entities of a graph."""

"""The breadth-first search for features."""

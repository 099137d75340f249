"""Scores models on rows that they have not seen, and reports the results."""

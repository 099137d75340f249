"""Finds what would give the label away."""

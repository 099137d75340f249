"""Classifiers whose fitted form is a readable model."""

"""Runs rules to a fixed point, for the reasoner and for features that read derived facts."""

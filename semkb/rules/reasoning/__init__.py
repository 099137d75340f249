"""Derives facts by RDFS, OWL 2 RL and SWRL, and finds inconsistencies."""

"""Conditions and models in plain words, for print, explanations, notebooks, plots, the report and the editor."""

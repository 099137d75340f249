"""Measures what each step of the flow is worth."""

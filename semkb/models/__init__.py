"""Fitted models, their wording, explanations of their predictions, and their exports."""

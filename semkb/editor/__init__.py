"""The editor: a local page on which an expert checks and corrects what a model learns from."""

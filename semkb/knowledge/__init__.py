"""Experts' rules as users meet them: read, written, tied to data and labels, evaluated and audited."""

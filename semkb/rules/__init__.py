"""Experts' rules: read and written, compiled into conditions on features, evaluated, audited and reasoned with."""

"""The `semkb` command."""

from semkb.cli.app import main

__all__ = ["main"]

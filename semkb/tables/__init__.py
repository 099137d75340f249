"""Reads tables and lists as people save them."""

from semkb.tables.read import read_table
from semkb.tables.text import read_lines

__all__ = ["read_lines", "read_table"]

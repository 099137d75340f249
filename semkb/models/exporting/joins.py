"""Turns the EXISTS of a path's tests into joins with subqueries.

Oxigraph orders the joins inside an EXISTS without knowing which variables come bound, and may scan the graph for
each row. Virtuoso and rdflib lose those variables on the way into a nested one, and give wrong answers.
"""

import re
from dataclasses import dataclass, field
from itertools import count

from semkb.models.exporting.syntax import Lines, indented, is_counted

_COUNTING = re.compile(r"FILTER EXISTS \{ SELECT (\?\w+) WHERE \{")
# A string or an IRI may hold what looks like a variable.
_NODE = re.compile(r'"(?:[^"\\]|\\.)*"|<[^<> ]*>|\?(entity|n\d+)\b')


@dataclass
class _Group:
    """The text up to its opening brace, its statements, and the subqueries whose variables those test."""

    before: str
    statements: Lines = field(default_factory=list)
    joined: Lines = field(default_factory=list)

    @property
    def body(self) -> str:
        return "\n".join(indented(line for each in (*self.statements, *self.joined) for line in each.split("\n")))


def without_exists(lines: Lines, stem: str) -> Lines:
    """The same solutions, for lines as `feature_pattern` lays them out. New variables start with `stem`."""
    groups, fresh = [_Group("")], (f"{stem}_has{number}" for number in count(1))
    for text in map(str.strip, lines):
        if text.startswith("}"):
            group = groups.pop()
            text = _closed(group, text[1:], groups[-1].joined, next(fresh))
        if text.endswith("{"):
            groups.append(_Group(text))
        else:
            groups[-1].statements.append(text)
    return [line[2:] for line in groups[0].body.split("\n") if line]


def _closed(group: _Group, after: str, joined: Lines, found: str) -> str:
    """The text that takes the group's place. Its subqueries go to `joined`."""

    def join(node: str, tail: str) -> None:
        joined.append(f"OPTIONAL {{ SELECT {node} (COUNT(*) AS {found}) WHERE {{\n{group.body}\n}}{tail}")

    if counting := _COUNTING.fullmatch(group.before):
        join(counting[1], after)
        return f"FILTER{is_counted(found)}"
    if not group.before.endswith("EXISTS {"):
        return f"{group.before}\n{group.body}\n}}{after}"
    if all(each.startswith("FILTER(") for each in group.statements):
        joined += group.joined
        truth = f"({' && '.join(map(_truth, group.statements)) or '1 = 1'})"
    else:
        # Variables are numbered as the path goes on, so the tested node has the lowest.
        node = "?" + min(filter(None, _NODE.findall(group.body)), key=lambda name: int(name.strip("entiy") or 0))
        join(node, f" GROUP BY {node} }}")
        truth = is_counted(found)
    return group.before.removesuffix("EXISTS {") + truth + after


def _truth(statement: str) -> str:
    """A filter's expression, false where it would fail."""
    return f"COALESCE(IF({statement.removeprefix('FILTER')}, 1, 0), 0) = 1"

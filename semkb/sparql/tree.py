"""The nodes of a SPARQL query, and the functions that walk them. A tree has no node for SERVICE or LOAD."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from pyoxigraph import NamedNode


class Node:
    """A part of a query. Each kind is a frozen dataclass whose fields hold nodes, tuples of them, or plain values."""

    __match_args__: tuple[str, ...] = ()


@dataclass(frozen=True)
class Variable(Node):
    name: str


@dataclass(frozen=True)
class Iri(Node):
    value: str

    def __post_init__(self) -> None:
        NamedNode(self.value)  # raises ValueError for text that could not stand between angle brackets


@dataclass(frozen=True)
class Literal(Node):
    text: str
    datatype: str = ""
    language: str = ""


@dataclass(frozen=True)
class Blank(Node):
    label: str


@dataclass(frozen=True)
class QuotedTriple(Node):
    triple: Triple


@dataclass(frozen=True)
class Hole(Node):
    """A place in a template, which `fill` replaces."""

    name: str


@dataclass(frozen=True)
class PathOperation(Node):
    """A property path: `/` or `|` between the parts, `^` or `!` before one part, or `*`, `+` or `?` after it."""

    operator: str
    parts: tuple[Path, ...]


@dataclass(frozen=True)
class Operation(Node):
    """An operator between its operands, from left to right, or before a single one."""

    operator: str
    operands: tuple[Expression, ...]


@dataclass(frozen=True)
class Call(Node):
    """A function or an aggregate. A built-in goes by its name in upper case. `COUNT(*)` has no arguments."""

    function: str | Iri
    arguments: tuple[Expression, ...] = ()
    distinct: bool = False
    separator: Literal | None = None


@dataclass(frozen=True)
class In(Node):
    value: Expression
    options: tuple[Expression, ...]
    negated: bool = False


@dataclass(frozen=True)
class Exists(Node):
    group: Group
    negated: bool = False


@dataclass(frozen=True)
class Triple(Node):
    subject: Term
    predicate: Path
    object: Term


@dataclass(frozen=True)
class Group(Node):
    """What stands between braces."""

    patterns: tuple[Pattern, ...] = ()


@dataclass(frozen=True)
class Union(Node):
    groups: tuple[Group, ...]


@dataclass(frozen=True)
class Block(Node):
    """A group after OPTIONAL, MINUS, LATERAL, or GRAPH and the graph's name."""

    keyword: str
    group: Group
    graph: Term | None = None


@dataclass(frozen=True)
class Filter(Node):
    expression: Expression


@dataclass(frozen=True)
class Bind(Node):
    """BIND in a group, or `(expression AS ?variable)` in a SELECT or GROUP BY clause."""

    expression: Expression
    variable: Variable | Hole


@dataclass(frozen=True)
class Row(Node):
    """A row of VALUES, with None for UNDEF."""

    cells: tuple[Term | None, ...]


@dataclass(frozen=True)
class Values(Node):
    """With one variable, a row that has a value is just that term."""

    variables: tuple[Variable | Hole, ...]
    rows: tuple[Term | Row, ...]


@dataclass(frozen=True)
class Comment(Node):
    text: str


@dataclass(frozen=True)
class Select(Node):
    """A query or a subquery. Without `columns` it selects `*`. `end` is where its last clause starts in the text."""

    columns: tuple[Variable | Bind | Hole, ...]
    where: Group
    distinct: bool = False
    group_by: tuple[Expression | Bind, ...] = ()
    having: tuple[Expression, ...] = ()
    order_by: tuple[Expression, ...] = ()
    limit: Term | None = None
    offset: Term | None = None
    values: Values | None = None
    base: str = ""
    end: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Construct(Node):
    """The facts that `template` gives for each match: as an answer or, with the keyword INSERT, as an update."""

    template: Group
    where: Group
    keyword: str = "CONSTRUCT"


Term = Variable | Iri | Literal | Blank | QuotedTriple | Hole
Path = Variable | Iri | PathOperation | Hole
Expression = Term | Operation | Call | In | Exists
Pattern = Triple | Group | Union | Block | Filter | Bind | Values | Select | Comment | Hole
Patterns = tuple[Pattern, ...]


def children(node: Node) -> Iterator[Node]:
    for name in node.__match_args__:
        value = getattr(node, name)
        yield from (part for part in (value if type(value) is tuple else (value,)) if isinstance(part, Node))


def find[T](tree: Node, kind: type[T]) -> Iterator[T]:
    """Yield the nodes of a kind, at any depth, each before those inside it."""
    waiting = [tree]
    while waiting:
        if isinstance(node := waiting.pop(), kind):
            yield node
        waiting += reversed(list(children(node)))


def rewrite[AnyNode: Node](tree: AnyNode, change: Callable[[Any], Any]) -> AnyNode:
    """Return the tree with `change` applied to each node, innermost first.

    Where a node is one of several, as in a group, `change` may return a tuple of nodes to take its place.
    """
    fields = []
    for name in tree.__match_args__:
        value = getattr(tree, name)
        if isinstance(value, Node):
            value = rewrite(value, change)
        elif type(value) is tuple:
            parts: list[Any] = []
            for part in value:
                new = part if part is None else rewrite(part, change)
                parts += new if type(new) is tuple else (new,)
            value = tuple(parts)
        fields.append(value)
    return change(tree if isinstance(tree, Variable | Iri | Literal | Hole) else type(tree)(*fields))


def rewrite_groups[AnyNode: Node](tree: AnyNode, change: Callable[[Patterns], Iterable[Pattern]]) -> AnyNode:
    """Return the tree with `change` applied to the patterns of each group, innermost first."""
    return rewrite(tree, lambda node: Group(tuple(change(node.patterns))) if isinstance(node, Group) else node)


def renamed[AnyNode: Node](tree: AnyNode, names: dict[Any, Any]) -> AnyNode:
    """Return the tree with each IRI, variable or blank node in `names` replaced by its value there."""
    if not names:
        return tree
    return rewrite(tree, lambda node: names.get(node, node) if isinstance(node, Iri | Variable | Blank) else node)


def in_scope(pattern: Pattern) -> list[Variable]:
    """Return the variables that the pattern may bind, in the order in which they are written."""
    found: Iterable[Any]
    match pattern:
        case Triple() | Values():
            found = find(pattern, Variable)
        case Bind(_, variable):
            found = [variable]
        case Select(columns) if columns:
            found = (column.variable if isinstance(column, Bind) else column for column in columns)
        case Block("MINUS") | Filter():
            found = ()
        case _:
            parts: Any = children(pattern)
            found = (each for part in parts for each in ([part] if isinstance(part, Variable) else in_scope(part)))
    return list(dict.fromkeys(found))

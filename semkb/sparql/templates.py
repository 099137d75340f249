"""Builds trees from constant SPARQL with holes, such as `$node a $kind`. No text is ever put into the SPARQL.

A hole takes a node, a value that `term` accepts, or several of these where several may stand. A hole for patterns
ends like a triple, with a full stop if a term follows. The standard prefixes need no declaration.

>>> from semkb.sparql import text
>>> text(patterns("$node <urn:age> ?age FILTER(?age IN ($ages))", node="<urn:ann>", ages=[1, 2.5]))
'<urn:ann> <urn:age> ?age . FILTER(?age IN (1, 2.5e0))'
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import batched, count
from typing import Any

from semkb.sparql import tree
from semkb.sparql.parser import Parser, parse
from semkb.sparql.terms import term
from semkb.vocabulary import PREFIXES

# Engines parse long chains by recursion, so those are bracketed in groups.
_LONGEST_CHAIN = 12
TRUE, FALSE = term(True), term(False)
ENTITY = tree.Variable("entity")
"""The variable for the thing that a feature, a rule or an exported model is about."""


def query(template: str, **holes: Any) -> tree.Select:
    return fill(_parsed(template, Parser.query), **holes)


def patterns(template: str, **holes: Any) -> tree.Patterns:
    return fill(tree.Group(_parsed(template, Parser.patterns)), **holes).patterns


def expression(template: str, **holes: Any) -> tree.Expression:
    return fill(_parsed(template, Parser.expression), **holes)


def path(template: str, **holes: Any) -> tree.Path:
    return fill(_parsed(template, Parser.path), **holes)


@lru_cache(maxsize=4096)
def parse_patterns(text: str) -> tree.Patterns:
    """Read the patterns that a saved feature or rule holds as text."""
    return parse(Parser(text, PREFIXES, "the pattern"), Parser.patterns)


@lru_cache(maxsize=1024)
def _parsed(template: str, read: Callable[[Parser], Any]) -> Any:
    return parse(Parser(template, PREFIXES, "the template", is_template=True), read)


def fill[AnyNode: tree.Node](template: AnyNode, /, **holes: Any) -> AnyNode:
    """Return the tree with these holes filled. Other holes stay."""

    def filled(node: tree.Node) -> Any:
        return _nodes(holes[node.name]) if type(node) is tree.Hole and node.name in holes else node

    return tree.rewrite(template, filled) if holes else template


def _nodes(value: Any) -> Any:
    if isinstance(value, tree.Node):
        return value
    return term(value) if isinstance(value, str | int | float) else tuple(map(_nodes, value))


def joined(operator: str, operands: Iterable[tree.Expression], empty: tree.Expression = FALSE) -> tree.Expression:
    """Return the operands with the operator between them; one operand as it is, and for none `empty`."""
    given = tuple(operands)
    if len(given) > _LONGEST_CHAIN:
        return joined(operator, (joined(operator, some) for some in batched(given, _LONGEST_CHAIN, strict=False)))
    return tree.Operation(operator, given) if len(given) > 1 else given[0] if given else empty


def at_least(k: int, tests: Sequence[tree.Expression]) -> tree.Expression:
    if k in (1, len(tests)):
        return joined("&&", tests, TRUE) if k == len(tests) else joined("||", tests)
    return tree.Operation(">=", (count_of(tests), term(k)))


def count_of(tests: Iterable[tree.Expression]) -> tree.Expression:
    return joined("+", (tree.Call("IF", (test, term(1), term(0))) for test in tests), term(0))


def negation(test: tree.Expression) -> tree.Operation:
    return tree.Operation("!", (test,))


def union(branches: Iterable[tree.Patterns]) -> tree.Union:
    given = tuple(branches)
    if len(given) > _LONGEST_CHAIN:
        return union((union(some),) for some in batched(given, _LONGEST_CHAIN, strict=False))
    return tree.Union(tuple(map(tree.Group, given)))


def fresh_variables(stem: str) -> Iterator[tree.Variable]:
    return (tree.Variable(f"{stem}{number}") for number in count(1))

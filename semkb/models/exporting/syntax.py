"""Small pieces of SPARQL that the exported query is made of."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pyoxigraph import Literal, NamedNode

from semkb.errors import InputError
from semkb.features.feature import Feature
from semkb.features.paths.sparql import double_term
from semkb.vocabulary import looks_like_iri

Lines = list[str]
OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "!=", "!=": "="}
# Engines parse long chains by recursion, so those are bracketed in groups.
_LONGEST_CHAIN = 12


class NotExportable(InputError):
    def __init__(self, feature: Feature, why: str) -> None:
        super().__init__(f"The feature {feature.name!r} cannot be exported: {why}")


@dataclass(frozen=True)
class Value:
    """How a query gets a feature's value.

    Attributes
    ----------
    lines : the patterns to add after `?entity` is bound.
    term : the value, which is an error where it is not `known`. A category is text.
    known : an expression that never fails, or "" if there always is a value.
    spellings : for a category that the store spells otherwise, each text with the category that it stands for.
    """

    lines: Lines
    term: str
    known: str = ""
    spellings: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Population:
    """The entities to predict. The `anchor` narrows a feature's pattern to them, if that saves work."""

    pattern: str
    narrows: bool = True

    @property
    def select(self) -> str:
        return f"{{ SELECT DISTINCT ?entity WHERE {{ {self.pattern} }} }}"

    @property
    def anchor(self) -> Lines:
        return [self.select] * self.narrows


def indented(lines: Iterable[str]) -> Lines:
    return [f"  {line}" for line in lines]


def select(head: str, lines: Iterable[str], tail: str = "") -> Lines:
    return [f"{{ SELECT {head} WHERE {{", *indented(lines), f"}} {tail + ' ' if tail else ''}}}"]


def per_entity(aggregates: dict[str, str], lines: Iterable[str]) -> Lines:
    """Binds each variable to its aggregate, for the entities that match."""
    head = " ".join(f"({aggregate} AS {variable})" for variable, aggregate in aggregates.items())
    first, *rest = select(f"?entity {head}", lines, "GROUP BY ?entity")
    return [f"OPTIONAL {first}", *rest]


def is_counted(variable: str) -> str:
    """Whether an optional count found anything. Virtuoso binds it to 0 if it knows the group's only key."""
    return f"(COALESCE({variable}, 0) > 0)"


def comment(text: str) -> str:
    """A backslash could spell a line break, since escapes are read before comments are."""
    return "# " + "".join(letter if letter.isprintable() else " " for letter in text.replace("\\", "/"))


def number(value: float) -> str:
    """A double. A sign is bracketed, since `?a -1` reads as two terms."""
    return f"({double_term(value)})" if value < 0 else double_term(value)


def text_term(text: str) -> str:
    r"""A string. Some engines read `\u` before they read strings, so a backslash and a `u` are kept apart."""
    first, *rest = text.replace("\\u", "\\\0u").replace("\\U", "\\\0U").split("\0") if "\0" not in text else [text]
    return f"CONCAT({', '.join(str(Literal(part)) for part in (first, *rest))})" if rest else str(Literal(text))


def label_node(label: Any) -> NamedNode | Literal:
    """A label as the term that a query gives back as that label."""
    label = label.item() if isinstance(label, np.generic) else label
    if isinstance(label, str) and looks_like_iri(label):
        try:
            return NamedNode(label)
        except ValueError:
            return Literal(label)
    return Literal(label if isinstance(label, str | int | float) else str(label))


def label_term(label: Any) -> str:
    node = label_node(label)
    return text_term(node.value) if str(node).endswith('"') else str(node)


def chain(operator: str, parts: Sequence[str], empty: str) -> str:
    if len(parts) > _LONGEST_CHAIN:
        groups = [parts[at : at + _LONGEST_CHAIN] for at in range(0, len(parts), _LONGEST_CHAIN)]
        return chain(operator, [chain(operator, group, empty) for group in groups], empty)
    return f"({f' {operator} '.join(parts)})" if len(parts) > 1 else parts[0] if parts else empty


def union(branches: Sequence[Lines]) -> Lines:
    if len(branches) > _LONGEST_CHAIN:
        return union([union(branches[at : at + _LONGEST_CHAIN]) for at in range(0, len(branches), _LONGEST_CHAIN)])
    return [line for at, lines in enumerate(branches) for line in ("UNION {" if at else "{", *indented(lines), "}")]


def first_of(options: Sequence[tuple[str, str]], default: str) -> str:
    """The value of the first option whose condition holds. `?none` is never bound, so COALESCE goes on."""
    return f"COALESCE({''.join(f'IF({test}, {value}, ?none), ' for test, value in options)}{default})"


def greatest(scores: Sequence[str], values: Sequence[str]) -> tuple[list[tuple[str, str]], str]:
    """For `first_of`: the value at the first of the greatest scores."""
    tests = [chain("&&", [f"{score} >= {other}" for other in scores[at + 1 :]], "") for at, score in enumerate(scores)]
    return list(zip(tests[:-1], values, strict=False)), values[-1]

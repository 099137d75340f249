"""The terms that no feature may see."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Hidden:
    """Facts with one of these properties, and memberships of these classes, are out of every feature's sight.

    `reasons` pairs each term's IRI with why it is hidden.
    """

    properties: frozenset[str] = frozenset()
    classes: frozenset[str] = frozenset()
    reasons: tuple[tuple[str, str], ...] = field(default=(), compare=False)

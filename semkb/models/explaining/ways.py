"""The way of one row through a tree or a rule list, and the nearest way to the runner-up."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from semkb.models.explaining.explanation import Decision, Reason
from semkb.models.explaining.reasons import Reasons
from semkb.models.fitted import Outcome, RuleList, Split, Tree
from semkb.models.wording.conditions import opposite
from semkb.rules.conditions import AllOf, Condition, conjunction

_MOST_SHOWN = 4


class Way(NamedTuple):
    """An outcome, with the conditions that must hold and those that must not for a row to get there."""

    outcome: Outcome
    passed: tuple[Condition, ...] = ()
    failed: tuple[Condition, ...] = ()

    @property
    def position(self) -> int:
        return int(np.argmax(self.outcome.probabilities))


def tree_decision(tree: Tree, row: Reasons, names: Sequence[str]) -> Decision:
    ways = list(_ways_down(tree.root, (), ()))
    taken = next(way for way in ways if not _changes(way, row))
    return _decision("The way through the tree", taken, ways, row, names)


def list_decision(model: RuleList, row: Reasons, names: Sequence[str]) -> Decision:
    bodies = [*(_parts(rule.body) for rule in model.rules), ()]
    unmet = [next((part for part in parts if not row.fires(part)), None) for parts in bodies]

    def way(at: int) -> Way:
        # One condition that fails is enough to pass a rule by.
        failed = (
            failing or next((part for part in parts[::-1] if part not in bodies[at]), AllOf(parts))
            for parts, failing in zip(bodies[:at], unmet, strict=False)
        )
        return Way(model.outcomes[at], bodies[at], tuple(failed))

    first, ways = unmet.index(None), [*map(way, range(len(bodies)))]
    is_default = first == len(model.rules)
    opening = "No rule holds, so the default decides" if is_default else "The first rule that holds decides"
    return _decision(opening, ways[first], ways, row, names)


def _parts(condition: Condition) -> tuple[Condition, ...]:
    return condition.parts if isinstance(condition, AllOf) else (condition,)


def _ways_down(node: Split | Outcome, passed: tuple[Condition, ...], failed: tuple[Condition, ...]) -> Iterator[Way]:
    while isinstance(node, Split):
        yield from _ways_down(node.then, (*passed, node.condition), failed)
        failed = (*failed, node.condition)
        node = node.otherwise
    yield Way(node, passed, failed)


def _changes(way: Way, row: Reasons) -> tuple[Condition, ...]:
    """Return what would have to become true of the row for it to go this way."""
    to_pass = (each for each in way.passed if not row.fires(each))
    return _parts(conjunction((*to_pass, *(opposite(each) for each in way.failed if row.fires(each)))))


def _decision(opening: str, taken: Way, ways: Sequence[Way], row: Reasons, names: Sequence[str]) -> Decision:
    if len(ways) == 1:
        return Decision("The model gives every entity this label.", [])
    right, rows = taken.outcome.support[taken.position], sum(taken.outcome.support)
    summary = opening + (f"; that was right for {right:,} of {rows:,} training rows:" if rows else ":")

    def distance(way: Way) -> tuple[float, int, int]:
        return -taken.outcome.probabilities[way.position], len(_changes(way, row)), -sum(way.outcome.support)

    if not (others := [way for way in ways if way.position != taken.position]):
        return Decision(summary, _reasons(taken, row))
    nearest = min(others, key=distance)
    return Decision(summary, _reasons(taken, row), names[nearest.position], [*map(row.lacking, _changes(nearest, row))])


def _reasons(way: Way, row: Reasons) -> list[Reason]:
    """State the tests that the row passes, then what is true in place of the last that it fails. Fold the rest."""
    denied = [opposite(each) for each in way.failed[::-1] if row.truth(each) is False]
    unknown = [each for each in dict.fromkeys(way.failed) if row.truth(each) is None]
    reasons = [*map(row.of, (*_parts(conjunction((*way.passed, *denied))), *unknown))]
    n_shown = max(len(way.passed), _MOST_SHOWN)
    if len(rest := reasons[n_shown:]) < 2:
        return reasons
    return [*reasons[:n_shown], Reason(f"{len(rest)} more tests on the way", True, parts=tuple(rest), folded=True)]

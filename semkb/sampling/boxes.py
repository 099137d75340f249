"""Finds, at random, a set of cells for each feature within which a condition is true."""

from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np

from semkb.features.feature import Feature
from semkb.features.patterns.on_rows import RowPattern
from semkb.rules.conditions import NEVER, AllOf, AnyOf, AtLeast, Condition, Holds, Not, Unknown, needed
from semkb.rules.truth import FALSE, TRUE, Evaluator
from semkb.sampling.domains import Domain, wanted_tests

MAX_STEPS = 100_000

Box = dict[Feature, np.ndarray]
Goal = tuple[int, tuple[Condition, ...], bool]
"""How many of some conditions must have a truth value, those conditions, and that value."""
type Goals = tuple[Goal, Goals] | None


class Unsatisfiable(Exception):
    """No values meet the condition, or none were found within `MAX_STEPS`."""


class Contradiction(Unsatisfiable):
    """The search has shown that no values meet the condition."""


def contradicts_itself(condition: Condition) -> bool:
    """Return whether no values meet the condition, even those that no row has."""
    if condition == NEVER:  # it only names a value that no cell of the table means
        return False
    domains = {}
    for feature, tests in wanted_tests(condition).items():
        column = np.array(["\0 any other"], dtype=object) if feature.kind == "category" else np.array([np.nan])
        domains[feature] = Domain(feature, column, np.zeros(1, dtype=bool), tests)
    no_rows = Evaluator({feature: domain.points[:0] for feature, domain in domains.items()}, 0)
    try:
        BoxFinder(domains, no_rows, np.zeros(0, dtype=bool)).find(condition, np.random.RandomState(0))
    except Unsatisfiable as error:
        return isinstance(error, Contradiction)
    return False


class BoxFinder:
    """A backtracking search. Of several ways to meet a condition, it favours those that the rows `own` take."""

    def __init__(self, domains: Mapping[Feature, Domain], evaluator: Evaluator, own: np.ndarray) -> None:
        self._cells = cache(lambda test, wanted: domains[test.feature].truth(test) == (TRUE if wanted else FALSE))
        self._share = cache(
            lambda part, wanted: np.sum(evaluator.truth(part)[own] == (TRUE if wanted else FALSE)) + 0.5
        )

    def find(self, condition: Condition, random: np.random.RandomState) -> Box:
        choices: list[Iterator[tuple[Goals, Box]]] = [iter([(((1, (condition,), True), None), {})])]
        for _ in range(MAX_STEPS):
            while choices and (state := next(choices[-1], None)) is None:
                choices.pop()
            if not choices or state is None:
                raise Contradiction("no values meet it")
            goals, box = state
            if goals is None:
                return box
            choices.append(self._ways(*goals, box, random))
        raise Unsatisfiable(f"no values that meet it were found in {MAX_STEPS:,} steps")

    def _ways(self, goal: Goal, later: Goals, box: Box, random: np.random.RandomState) -> Iterator[tuple[Goals, Box]]:
        k, parts, wanted = goal
        if k <= 0:
            yield later, box
        elif k < len(parts):
            yield ((1, parts[:1], wanted), ((k - 1, parts[1:], wanted), later)), box
            yield ((k, parts[1:], wanted), later), box
        elif k == len(parts):
            rest = ((k - 1, parts[1:], wanted), later) if k > 1 else later
            match parts[0]:
                case Holds(_, inner) | Not(inner):
                    yield ((1, (inner,), wanted != isinstance(parts[0], Not)), rest), box
                case AllOf(inner) | AnyOf(inner) | AtLeast(_, inner):
                    least = needed(parts[0], wanted)
                    if least < len(inner):
                        keys = random.exponential(size=len(inner)) / [self._share(part, wanted) for part in inner]
                        inner = tuple(inner[at] for at in np.argsort(keys))
                    else:
                        # Plain tests first: they narrow the choices of the others, and seldom need undoing.
                        inner = tuple(sorted(inner, key=lambda part: not hasattr(part, "feature")))
                    yield ((least, inner, wanted), rest), box
                case test if isinstance(test, Unknown) or isinstance(test.feature, RowPattern):
                    yield rest, box
                case test:
                    cells = self._cells(test, wanted) & box.get(test.feature, True)
                    if cells.any():
                        yield rest, box | {test.feature: cells}

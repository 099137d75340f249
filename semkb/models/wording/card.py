"""A scorecard as a short list for each class."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from math import inf

from semkb.errors import counted
from semkb.models.fitted import Item, Scorecard, size_of
from semkb.models.wording.conditions import condition_text
from semkb.models.wording.layout import Line
from semkb.models.wording.quantities import LOWER, UPPER, bounds_of
from semkb.models.wording.rule_titles import RuleTitles


def threshold_of(card: Scorecard) -> int | None:
    """Return the least total that means the second of two classes, if only that class gets points."""
    if len(card.base) != 2 or any(item.points[0] for item in card.items):
        return None
    return card.base[0] - card.base[1] + 1


def threshold_text(threshold: int, names: Sequence[str]) -> str:
    return f"A total of {threshold} or more means {names[1]}; less means {names[0]}."


def start_text(card: Scorecard, position: int, names: Sequence[str]) -> str:
    return f"{names[position]} (start at {f'{start:+}' if (start := card.base[position]) else 0})"


def quantity_of(item: Item) -> Hashable:
    """Return what the bands of one quantity have in common, and no other line has."""
    return bounds[0].feature if (bounds := bounds_of(item.condition)) else item.condition


def items_for(card: Scorecard, position: int) -> list[Item]:
    """Return a class's lines by falling points, with the bands of a quantity together and in rising order."""
    groups = defaultdict[Hashable, list[Item]](list)
    for item in sorted(card.items, key=lambda item: -item.points[position]):
        if item.points[position]:
            groups[quantity_of(item)].append(item)
    return [item for group in groups.values() for item in sorted(group, key=_span)]


def _span(item: Item) -> tuple[float, float]:
    bounds = bounds_of(item.condition)
    low, high = ([float(each.value) for each in bounds if each.operator in side] for side in (LOWER, UPPER))
    return max(low, default=-inf), min(high, default=inf)


def card_lines(card: Scorecard, names: Sequence[str], titles: RuleTitles) -> Iterator[Line]:
    opening, threshold = f"Scorecard with {counted(size_of(card), 'line')}.", threshold_of(card)
    if not size_of(card):
        yield Line(f"{opening} It always gives {names[card.base.index(max(card.base))]}.")
        return
    decision = "The class with the most wins." if threshold is None else threshold_text(threshold, names)
    yield Line(f"{opening} Add the points of those that hold. {decision}")
    amount = "share" if card.totals else "number"
    yield Line(
        f"Beside the points: the {amount} of the class's training rows, and of the others, where the line holds."
    )
    yield Line("", "columns", ("points", "class", "others"))
    for position in range(len(names)) if threshold is None else [1]:
        name = names[position]
        yield Line(start_text(card, position, names) if threshold is None else name, "heading", section=name)
        for item in items_for(card, position):
            cells = (f"{item.points[position]:+}", *_evidence(card, item, position))
            yield Line(condition_text(item.condition, titles), "condition", cells, section=name)


def _evidence(card: Scorecard, item: Item, position: int) -> tuple[str, str]:
    own, others = item.support[position], sum(item.support) - item.support[position]
    if not card.totals:
        return f"{own:,}", f"{others:,}"
    return _share(own, card.totals[position]), _share(others, sum(card.totals) - card.totals[position])


def _share(part: int, whole: int) -> str:
    if not whole:
        return "-"
    percent = 100 * part / whole
    return "<1%" if 0 < percent < 1 else ">99%" if 99 < percent < 100 else f"{percent:.0f}%"

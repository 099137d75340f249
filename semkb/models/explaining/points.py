"""The lines of a scorecard that decide for one row, and those that the runner-up lacks."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import accumulate

from semkb.errors import counted
from semkb.models.explaining.explanation import Decision, Reason
from semkb.models.explaining.reasons import Reasons
from semkb.models.fitted import Item, Scorecard
from semkb.models.wording.card import quantity_of, threshold_of, threshold_text

_FEWEST_SHOWN, _MOST_SHOWN, _MISSING_SHOWN = 3, 5, 3


def card_decision(card: Scorecard, row: Reasons, names: Sequence[str], best: int, second: int) -> Decision:
    threshold, start = threshold_of(card), card.base[best] - card.base[second]

    def lead(item: Item) -> int:
        return item.points[best] - item.points[second]

    def reason(item: Item) -> Reason:
        found = row.of(item.condition, lead(item))
        if threshold is not None:
            return replace(found, points=item.points[1])
        # The lead is not the number on the winner's list if the runner-up has points too.
        shares = ", ".join(f"{item.points[at]:+} for {names[at]}" for at in (best, second) if item.points[at])
        value = "; ".join(filter(None, [found.value, shares if item.points[second] else ""]))
        return replace(found, value=value, points=lead(item))

    held = sorted((item for item in card.items if lead(item) and row.fires(item.condition)), key=lambda i: -lead(i))
    totals = card.points(row.values, 1)[0].tolist()
    if threshold is None:
        tie = ", and a tie goes to the first class" if totals[best] == totals[second] else ""
        score = f"{names[best]} has {counted(totals[best], 'point')} and {names[second]} has {totals[second]}{tie}"
        summary = f"{score}. The lead starts at {start}" + (", and changes by:" if held else ".")
    else:
        summary = f"Its total is {totals[1] - card.base[1]}. {threshold_text(threshold, names)}"
    own = second if threshold is None else 1
    # Another band of a quantity helps only if it gives more than the one that holds.
    gains: dict[Hashable, int] = {quantity_of(item): max(-lead(item), 0) for item in held}
    missing: list[Reason] = []
    for item in sorted(card.items, key=lead):
        is_gain = item.points[own] and -lead(item) > gains.get(quantity_of(item), 0)
        if is_gain and len(missing) < _MISSING_SHOWN and not row.fires(item.condition):
            gains[quantity_of(item)] = -lead(item)
            missing.append(replace(row.lacking(item.condition), points=item.points[own]))
    return Decision(summary, _deciding([*map(reason, held)], start), names[second], missing)


def _deciding(reasons: list[Reason], start: int) -> list[Reason]:
    """Keep the best reasons, enough to outweigh all against them, and the strongest one against. Fold the rest."""
    weights = [reason.weight or 0 for reason in reasons]
    n_for = sum(weight > 0 for weight in weights)
    leads = accumulate(weights[:n_for], initial=start + sum(weights[n_for:]))
    n_needed = next((count for count, lead in enumerate(leads) if lead > 0), n_for)
    n_shown = min(max(n_needed, _FEWEST_SHOWN), _MOST_SHOWN, n_for)
    end = len(reasons) - (n_for < len(reasons))
    if len(rest := reasons[n_shown:end]) < 2:
        return reasons
    weight, points = sum(weights[n_shown:end]), sum(reason.points or 0 for reason in rest)
    folded = Reason(
        f"{len(rest)} more lines that hold", True, "", weight, parts=tuple(rest), points=points, folded=True
    )
    return [*reasons[:n_shown], *reasons[end:], folded]

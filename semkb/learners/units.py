"""Translates rules into the units and links of a network, as KBANN does."""

from dataclasses import dataclass, field

from semkb.rules.conditions import AllOf, AnyOf, AtLeast, Condition, Holds, Not, Rule, all_of, any_of, body_of, needed
from semkb.vocabulary import local_name


@dataclass(eq=False)
class Unit:
    """A unit is on if `k` of its links hold. A positive link holds if its source is on, a negative one if off."""

    name: str
    k: int
    links: list[Link] = field(default_factory=list)
    is_head: bool = False
    depth: int = 1

    @property
    def threshold(self) -> float:
        """What the sum of the links, each 1 or -1, must exceed."""
        return self.k - sum(not positive for _, positive in self.links) - 0.5


Link = tuple[Unit | Condition, bool]


class Structure:
    """The units of some rules, each after those that it has links to.

    `sufficient` and `necessary` hold, for each label that has such rules, the unit that they end in.
    """

    def __init__(self, rules: list[Rule]) -> None:
        self.units: list[Unit] = []
        self._made: dict[tuple[Condition, bool], Unit] = {}
        self.sufficient: dict[str, Unit] = {}
        self.necessary: dict[str, Unit] = {}
        bodies = {rule.body for rule in rules if not rule.necessary}
        for label in dict.fromkeys(rule.head for rule in rules):
            for is_necessary, tops in ((False, self.sufficient), (True, self.necessary)):
                own = [r for r in rules if (r.head, r.necessary) == (label, is_necessary)]
                own = [rule for rule in own if not (is_necessary and rule.body in bodies)]
                if len(own) == 1:
                    tops[label] = self._unit(body_of(own[0].body), not is_necessary, own[0].name)
                elif own:
                    body = (all_of if is_necessary else any_of)(Holds(rule.name, rule.body) for rule in own)
                    name = f"{'conditions of' if is_necessary else 'rules for'} {local_name(label)}"
                    tops[label] = self._unit(body, not is_necessary, name)

    def _unit(self, condition: Condition, surely: bool, name: str) -> Unit:
        is_group = isinstance(condition, AllOf | AnyOf | AtLeast)
        parts = condition.parts if is_group else (condition,)  # type: ignore[union-attr]
        links = [self._link(part, surely, f"{name} {number}") for number, part in enumerate(parts, 1)]
        depth = 1 + max((source.depth for source, _ in links if isinstance(source, Unit)), default=0)
        self.units.append(Unit(name, needed(condition) if is_group else 1, links, depth=depth))  # type: ignore[arg-type]
        return self.units[-1]

    def _link(self, condition: Condition, surely: bool, name: str) -> Link:
        """Make the link for a condition. Under a negation, unknown must count too, so it tests "not surely false"."""
        if isinstance(condition, Not):
            source, positive = self._link(condition.part, not surely, name)
            return source, not positive
        if not isinstance(condition, Holds | AllOf | AnyOf | AtLeast):
            return (condition, True) if surely else (Not(condition), False)
        if (condition, surely) not in self._made:
            unit = self._unit(body_of(condition), surely, condition.head if isinstance(condition, Holds) else name)
            self._made[condition, surely], unit.is_head = unit, isinstance(condition, Holds)
        return self._made[condition, surely], True

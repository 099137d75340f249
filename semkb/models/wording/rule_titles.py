"""What the experts' rules are called where a model refers to them."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

from semkb.errors import some_of
from semkb.graph.names import loosely
from semkb.models.wording.quantities import listed
from semkb.rules.conditions import Condition, Holds, Rule, body_of, descendants
from semkb.vocabulary import local_name

ANY_RULE = "a rule"
_NUMBERED = re.compile(r"(.*?)(?: requires)?(?: ?(\d+))?", re.DOTALL)
_CLASS_NAME = re.compile(r"[A-Z][a-z]+[A-Z]")
_MOST_SPELT_OF_A_CLASS = 10


class RuleTitles:
    """Calls each rule by its name and its class. `names` has the classes' names by their labels.

    `unexplained` gathers the rules that were referred to and whose names do not say what they are.
    """

    def __init__(self, rules: Sequence[Rule] = (), names: Mapping[str, str] | None = None) -> None:
        self.rules, self._names = rules, names or {}
        self.unexplained: list[Rule] = []
        self._by_name = defaultdict[str, list[Rule]](list)
        for rule in sorted(rules, key=lambda rule: rule.necessary):
            self._by_name[rule.name].append(rule)

    def class_of(self, rule: Rule) -> str:
        return self._names.get(rule.head, rule.head)

    def is_unnamed(self, rule: Rule) -> bool:
        """Return whether the name may be made up. A rule without one is called after its head, and numbered."""
        stem = _parts(rule.name)[0]
        is_telling = " " in stem or _CLASS_NAME.match(stem)
        return is_numbered(rule) or not is_telling or self._is_generic(rule)

    def _is_generic(self, rule: Rule) -> bool:
        stem = _parts(rule.name)[0]
        return loosely(stem) in {loosely(each) for each in ("", "rule", local_name(rule.head), self.class_of(rule))}

    def of(self, rule: Rule) -> str:
        noun, number = "requirement" if rule.necessary else "rule", _parts(rule.name)[1]
        if not self._is_generic(rule):
            return f'the {noun} "{rule.name}" for {self.class_of(rule)}'
        return f"{f'{noun} {number}' if number else f'the {noun}'} for {self.class_of(rule)}"

    def refer(self, name: str, body: Condition | None = None, *, with_use: bool = False) -> str:
        """Return the title of a rule, of all rules for a class, or of a head that rules rest on."""
        # Released models put "rule " before some names.
        for rule in (*self._by_name.get(name, ()), *self._by_name.get(name.removeprefix("rule "), ())):
            if body is None or body_of(body) == body_of(rule.body):
                self._note([rule])
                return self.of(rule)
        if own := self._groups.get(name):
            self._note(own[:_MOST_SPELT_OF_A_CLASS])
            title = "the set of requirements" if own[0].necessary else ANY_RULE if body else "the set of rules"
            return f"{title} for {self.class_of(own[0])}"
        whole, _, number = name.rpartition(" ")
        if body is None and number.isdecimal() and name not in self._users:
            return f"part {number} of {self.refer(whole)}"
        users = list(self._users.get(name, ())) if with_use else []
        return quoted_rule(name) + (f" (used for {some_of(users, 3)})" if users else "")

    def source(self, rules: Sequence[Rule]) -> str:
        """Name some rules together. Unnamed ones go by their classes, so that none has to be spelt out."""
        names = list(dict.fromkeys(f'"{rule.name}"' for rule in rules))
        noun = "rules" if len(names) > 1 else "rule"
        if len(names) > 2 or any(map(self.is_unnamed, rules)):
            classes = list(dict.fromkeys(map(self.class_of, rules)))
            return f"the {noun} for {listed(classes, 'and') if len(classes) <= 5 else some_of(classes)}"
        return f"the {noun} {listed(names, 'and')}"

    def _note(self, rules: Sequence[Rule]) -> None:
        self.unexplained += [rule for rule in rules if self.is_unnamed(rule) and rule not in self.unexplained]

    @cached_property
    def _groups(self) -> dict[str, list[Rule]]:
        """The rules of each class, under the names that learners give them together."""
        groups = defaultdict[str, list[Rule]](list)
        for rule in self.rules:
            for start in ("conditions of ",) if rule.necessary else ("", "rules for "):
                groups[start + local_name(rule.head)].append(rule)
        return groups

    @cached_property
    def _users(self) -> dict[str, dict[str, None]]:
        """For each head, the classes whose rules rest on it."""
        users = defaultdict[str, dict[str, None]](dict)
        for rule in self.rules:
            for each in descendants([rule.body]):
                if isinstance(each, Holds):
                    users[each.head][self.class_of(rule)] = None
        return users


def is_numbered(rule: Rule) -> bool:
    return bool(_parts(rule.name)[1])


def quoted_rule(name: str) -> str:
    return f'the rule "{name}"'


def _parts(name: str) -> tuple[str, str]:
    found = _NUMBERED.fullmatch(name)
    return (found[1], found[2] or "") if found else (name, "")

"""Finds the experts' rules that a model trains with."""

from dataclasses import replace
from typing import Any

from semkb.rules.reading import read_rules, stored_rules
from semkb.rules.rule_set import RuleSet
from semkb.store import Store


def rules_of(kb: Store | None, *choices: Any) -> RuleSet:
    """Read the first choice that is not None. By default take the store's rules, which need not be about the labels."""
    given = next((each for each in choices if each is not None), None)
    if given is None or given is True:
        return RuleSet(is_strict=False) if kb is None else stored_rules(kb, by_index=True)
    rules = read_rules([] if given is False else given)
    return replace(rules, is_strict=bool(len(rules) or rules.problems))

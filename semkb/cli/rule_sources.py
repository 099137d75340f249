"""Turns a command's sources and options into a `RuleSet`."""

from pathlib import Path

from semkb.errors import InputError
from semkb.knowledge.reading import is_rule_text
from semkb.knowledge.rule_set import RuleSet


def split_sources(sources: list[Path]) -> tuple[list[Path], list[Path]]:
    """The stores and RDF files, and the files of rule text."""
    texts = [path for path in sources if is_rule_text(path)]
    return [path for path in sources if path not in texts], texts


def with_heads(rules: RuleSet, heads: list[str] | None) -> RuleSet:
    for each in heads or ():
        head, _, label = each.rpartition("=")
        if not head or not label:
            raise InputError(f"--head {each} is not understood. Give HEAD=LABEL, as in `--head donor=EI`.")
        rules = rules.predicting({head: label})
    return rules

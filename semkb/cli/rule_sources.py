"""Turns a command's sources and options into a `RuleSet`."""

from pathlib import Path

from semkb.errors import InputError, some_of
from semkb.knowledge.reading import is_rule_text, read_rules
from semkb.knowledge.rule_set import RuleSet
from semkb.store import Store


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


def chosen_rules(
    kb: Store | None, files: list[Path] | None, heads: list[str] | None, none: bool
) -> RuleSet | bool | None:
    """The value of `SemanticClassifier`'s `rules`."""
    if none and (files or heads):
        raise InputError("--no-rules contradicts --rules and --head. Leave one out.")
    if not (files or heads):
        return False if none else None
    rules = read_rules(files or ([] if kb is None else kb))
    if not len(rules) and not rules.problems:
        raise InputError(
            f"There are no rules in {some_of(files or ['the sources'])}. Name a file of them with --rules."
        )
    return with_heads(rules, heads)

"""Turns a command's sources and options into a `RuleSet`."""

from pathlib import Path

from semkb.cli.sources import is_url
from semkb.errors import InputError, some_of
from semkb.rules.reading import is_rule_text, read_rules
from semkb.rules.rule_set import RuleSet
from semkb.store import Store


def split_sources(sources: list[str]) -> tuple[list[str], list[Path]]:
    """Split the sources into graphs (stores, RDF files and URLs) and files of rule text."""
    texts = [path for path in sources if not is_url(path) and is_rule_text(Path(path))]
    return [path for path in sources if path not in texts], list(map(Path, texts))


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
    """Turn --rules, --head and --no-rules into the `rules` parameter of `SemanticClassifier`."""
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

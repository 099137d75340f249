"""Turns a command's options into what it works on: the rows, their labels, and the rules."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from semkb.cli.sources import is_url
from semkb.cli.table_options import read_table_with
from semkb.errors import InputError, some_of
from semkb.estimators.classifier import SemanticClassifier
from semkb.estimators.examples import labelled, with_labels
from semkb.estimators.graph_labels import listed_entities, population
from semkb.estimators.knowledge_base import KnowledgeBase
from semkb.estimators.linked import fit_linking, links_of
from semkb.rules.reading import is_rule_text, read_rules
from semkb.rules.rule_set import RuleSet
from semkb.store import Store
from semkb.tables.column_names import column_named, required_column


@dataclass(frozen=True)
class Selection:
    """The options that say which rows: at most one of a table, a dataset, entities, and the two lists."""

    table: Path | None
    dataset: str | None
    entities: list[str] | None
    reading: list[str] | None
    positive: Path | None = None
    negative: Path | None = None
    inferred_labels: bool = False
    linking: dict[str, Any] | None = None
    """`SemanticClassifier`'s parameters for linking the table's names."""
    like: Any = None
    """The model or the training table whose reading the table follows."""

    def __post_init__(self) -> None:
        options = {"--table": self.table, "--dataset": self.dataset, "--entities": self.entities}
        given = [name for name, value in (options | {"--positive": self.positive}).items() if value]
        if len(given) > 1:
            raise InputError(f"{' and '.join(given)} each say which rows to use. Give one of them.")
        if bool(self.positive) != bool(self.negative):
            raise InputError("--positive and --negative go together. Give both.")

    def rows(self, kb: KnowledgeBase | None) -> tuple[Any, Any]:
        """Return the rows, or None if no option names any; and their labels, if they come with them."""
        if self.table:
            return read_table_with(self.table, self.reading, self.like), None
        if not (self.dataset or self.entities or self.positive):
            return None, None
        if kb is None:
            raise InputError("Name the store folder or the RDF files that describe the entities.")
        if self.dataset:
            return kb.dataset(self.dataset)
        if self.positive and self.negative:
            lists = {"positive": self.positive, "negative": self.negative}
            pairs = [(iri, label) for label, path in lists.items() for iri in listed_entities(kb, path)]
            examples = np.array(list(dict.fromkeys(pairs)), dtype=object).reshape(-1, 2)
            return examples[:, 0], examples[:, 1]
        found = [iri for description in self.entities or () for iri in population(kb, description)]
        return np.array(list(dict.fromkeys(found)) if len(self.entities or ()) > 1 else found, dtype=object), None

    def attach(self, model: SemanticClassifier, kb: KnowledgeBase | None, entity: str | None) -> None:
        """Make a loaded model read `kb`. It stops linking names if the options give the entities themselves."""
        model.kb = kb
        if entity:
            model.entity = model.entity_column_ = entity
        if entity or self.entities:
            model.linking_ = None

    def examples(
        self, kb: KnowledgeBase | None, targets: list[str], entity: str | None, *, unlabelled: bool = False
    ) -> tuple[Any, Any]:
        """Return the rows that have a label, and their labels. With no target and no labels: all rows, and None.

        With `unlabelled`, a table keeps its rows without a label, so that their numbers stay those of the file.
        """
        X, y = self.rows(kb)
        if X is None and not targets and kb is not None and len(kb.datasets()) == 1:
            X, y = kb.dataset(kb.datasets()[0])
        if self.positive:
            return X, y
        if y is not None and targets in ([], [y.name]):
            return (X, y) if unlabelled else labelled(X, y)
        if unlabelled and self.table and targets and (kb is None or column_named(X, targets[0]) is not None):
            return X, X[required_column(X, targets[0], "labels")]
        if X is None and (kb is None or not targets):
            raise InputError(
                "Say what to learn from: --target with a property, or with a class and --entities; --table with "
                "--target; --dataset; or --positive with --negative."
            )
        if targets and self.linking and isinstance(X, pd.DataFrame) and column_named(X, targets[0]) is None:
            model = SemanticClassifier(kb, target=targets, entity=entity, **self.linking)
            if linking := fit_linking(model, X):
                iris = links_of(model, linking, X)["iri"].to_numpy(object)
                linked = X.reset_index(drop=True).assign(iri=iris)
                found, y = with_labels(kb, linked, targets, "iri", self.inferred_labels)
                return X.iloc[found.index], y
        return with_labels(kb, X, targets, entity, self.inferred_labels) if targets else (X, None)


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

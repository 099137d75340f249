"""The options that say what to learn from and how, which `mine`, `train`, `evaluate` and `serve` share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from semkb.cli import options
from semkb.cli.link import link_parameters
from semkb.cli.sources import with_parameters
from semkb.errors import InputError

if TYPE_CHECKING:
    from semkb.cli.selection import Selection
    from semkb.estimators.classifier import SemanticClassifier
    from semkb.estimators.knowledge_base import KnowledgeBase


@dataclass(frozen=True)
class ExampleOptions:
    """The options that say which examples to use."""

    sources: options.Sources = None
    target: options.Target = None
    entities: options.Entities = None
    table: options.Table = None
    entity: options.Entity = None
    link: options.Link = None
    link_type: options.LinkType = None
    links: options.Links = None
    pattern: options.Pattern = None
    keys: options.Keys = None
    concept: options.Concept = None
    dataset: options.Dataset = None
    positive: options.Positive = None
    negative: options.Negative = None

    @property
    def linking(self) -> dict[str, Any]:
        return link_parameters(self.link, self.link_type, self.links, self.pattern, self.keys)

    @property
    def inputs(self) -> list[Any]:
        """The options that may name a file to read."""
        return [*(self.sources or ()), *(self.entities or ()), self.table, self.links, self.positive, self.negative]

    def selection(self, reading: list[str] | None) -> Selection:
        from semkb.cli.selection import Selection

        lists = self.positive, self.negative
        return Selection(self.table, self.dataset, self.entities, reading, *lists, linking=self.linking)


@dataclass(frozen=True)
class Learning(ExampleOptions):
    folds: Annotated[int, typer.Option("--folds", min=2, help="The folds of the cross-validation.")] = 5
    learner: Annotated[str, typer.Option("--learner", help="auto, tree, rules, scorecard, kbann, ksvm or easvm.")] = (
        "auto"
    )
    max_tests: Annotated[
        int | None,
        typer.Option(
            "--max-tests", min=0, max=100_000, help="The most lines in the model. Default: 40, or 8 a class if more."
        ),
    ] = None
    balanced: Annotated[bool, typer.Option("--balanced", help="Weigh all classes equally.")] = False
    rule_files: Annotated[
        list[Path] | None, typer.Option("--rules", help="A file of rules, or an ontology. Default: the sources' rules.")
    ] = None
    no_rules: Annotated[bool, typer.Option("--no-rules", help="Use no rules.")] = False
    heads: options.Heads = None
    mapping: options.MappingFile = None
    inferred_labels: options.InferredLabels = False
    groups: Annotated[str | None, typer.Option("--groups", help="A column whose values each stay in one fold.")] = None
    select: Annotated[
        int | None, typer.Option("--select", min=1, help="Keep so many features, ranked by relations and evidence.")
    ] = None
    relations: Annotated[
        list[Path] | None, typer.Option("--relations", help="A table or ontology of relations between features.")
    ] = None
    oversample: Annotated[
        bool, typer.Option("--oversample", help="Add virtual rows of the rarer classes that obey the rules.")
    ] = False
    queries: options.Queries = None
    depth: options.Depth = 3
    exclude: options.Exclude = None
    keep: options.Keep = None
    language: options.Language = "en"
    seed: options.Seed = 0
    reading: options.Reading = None

    def check_outputs(self, *outputs: Path | None, also: Path | None = None) -> None:
        """Refuse an output that would replace an input or another output."""
        from semkb.store.atomic import check_distinct, check_output

        listed = [*(self.queries or ()), *(self.rule_files or ()), *(self.relations or ())]
        check_distinct(*outputs)
        for output in outputs:
            check_output(output, *self.inputs, *listed, self.mapping, also)

    def examples(
        self, kb: KnowledgeBase | None, test: Path | None = None, needs_labels: bool = True, like: Any = None
    ) -> tuple[Any, Any]:
        """Return the training rows and their labels, or those of the table `test`, read `like` the former."""
        import pandas as pd

        from semkb.cli.selection import Selection
        from semkb.estimators.graph_labels import each_entity_once

        if test and not self.target:
            raise InputError("--test needs --target, to name its column or property of labels.")
        if self.groups and self.groups in (self.target or ()):
            raise InputError("--groups names the target, so no fold could learn its own class. Name another column.")
        selection = Selection(test, None, None, self.reading, like=like) if test else self.selection(self.reading)
        selection = replace(selection, inferred_labels=self.inferred_labels, linking=self.linking)
        X, y = selection.examples(kb, self.target or [], self.entity)
        if kb is not None and selection.entities and y is not None:
            kept = pd.Index(X).isin(each_entity_once(kb, list(dict.fromkeys(X)), self.inferred_labels))
            X, y = X[kept], y[kept]
        if y is None and needs_labels:
            raise InputError("Say where the labels are: --target with a column, a property or a class.")
        return X, y

    def model(self, kb: KnowledgeBase | None) -> SemanticClassifier:
        from semkb.cli.selection import chosen_rules
        from semkb.estimators.classifier import SemanticClassifier

        return SemanticClassifier(
            kb,
            self.learner,
            rules=chosen_rules(kb, self.rule_files, self.heads, self.no_rules),
            sampler=self.oversample or None,
            exclude=[*(self.exclude or ()), *filter(None, [self.groups])] or None,
            max_depth=self.depth,
            class_weight="balanced" if self.balanced else None,
            random_state=self.seed,
            target=self.target,
            entity=self.entity,
            mapping=self.mapping,
            select=self.select,
            relations=self.relations,
            queries=self.queries,
            keep=self.keep,
            max_tests=self.max_tests,
            language=self.language,
            concept=self.concept,
            **self.linking,
        )


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command an option for each field of the dataclass that it takes as its first argument."""
    first, *own = signature(command).parameters.values()
    shared = signature(first.annotation).parameters

    @wraps(command)
    def run(**arguments: Any) -> None:
        command(first.annotation(**{name: arguments.pop(name) for name in shared}), **arguments)

    return with_parameters(run, [*shared.values(), *own])

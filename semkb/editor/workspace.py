"""What the editor works on: a store, a task, the edits, and the models trained so far. It knows nothing of the page."""

import sys
import warnings
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing

from semkb import sparql
from semkb.arguments import as_names
from semkb.editor.edits import Edit, own_clauses, read_history, settled_links, write_history
from semkb.editor.feature_board import FeatureBoard, RememberingSelector
from semkb.editor.link_desk import LinkDesk
from semkb.editor.rule_book import RuleBook
from semkb.editor.targets import Choice
from semkb.editor.wording import Wording
from semkb.errors import InputError, SemkbWarning
from semkb.estimators.base import rules_of
from semkb.estimators.classifier import SemanticClassifier
from semkb.estimators.graph_labels import class_names, population
from semkb.estimators.knowledge_base import KnowledgeBase
from semkb.estimators.linked import fit_linking, linked, links_of
from semkb.evaluation.training_report import TrainingReport, train_and_score
from semkb.features.rows import read_rows
from semkb.graph.interface import iri_terms
from semkb.graph.local import graph_of
from semkb.graph.terms import matching_terms, term_labels
from semkb.linking.corrections import NAME
from semkb.models.explaining.explanation import Explanation
from semkb.rules.audit import Audit
from semkb.rules.compile.data import mapping_for
from semkb.rules.rule_set import RuleSet
from semkb.rules.syntax.amendments import EDITOR, clause_key
from semkb.store import Store
from semkb.tables.cells import as_text
from semkb.tables.datasets import column_properties


@dataclass(frozen=True)
class Task:
    """The examples, and a function that makes a new model for the store's current state."""

    X: Any
    y: Any
    new_model: Callable[[], SemanticClassifier]
    folds: int = 5
    groups: Any = None
    dataset: str | None = None


@dataclass(frozen=True)
class Settings:
    """What the expert chooses for training. With `keep` None, the model may use every feature."""

    learner: str = "auto"
    keep: int | None = None
    blend: bool = True
    max_tests: int | None = None


@dataclass(frozen=True, eq=False)
class Run:
    """One training. `predictions` has the class's name for each of the workspace's `cases`."""

    number: int
    settings: Settings
    history: tuple[Edit, ...]
    report: TrainingReport
    predictions: list[str]


@dataclass(frozen=True)
class Case:
    """A row or entity to show. `label` is the name of its class, or None if it is not among the examples."""

    name: str
    entity: str | None
    label: str | None


class Workspace:
    def __init__(self, kb: KnowledgeBase, choices: Sequence[Choice], task_for: Callable[[Choice], Task]) -> None:
        self.kb, self.choices, self._task_for = kb, choices, task_for
        self.history, self.undone = read_history(kb), list[Edit]()
        self.is_chosen = False
        self.runs: list[Run] = []
        self.board: FeatureBoard | None = None
        self.desk: LinkDesk | None = None
        self._audited: tuple[object, Store] | None = None

    def choose(self, choice: Choice) -> None:
        self.is_chosen, self.runs, self.board, self.desk = False, [], None, None
        self.task = task = self._task_for(choice)
        model = task.new_model()
        self.language, self.settings = model.language, Settings(model.learner, model.select, True, model.max_tests)
        self.targets = as_names(model.target)
        columns = (c.column for c in column_properties(self.kb) if (c.dataset, c.role) == (task.dataset, "target"))
        self.title = " or ".join(map(self._target_name, self.targets)) or next(columns, "the label")
        classes = pd.unique(np.asarray(task.y))
        rules = rules_of(self.kb, model.rules)
        mapping = mapping_for(task.X, self.kb, model.mapping, rules.mapping)
        names = class_names(self.kb, classes, self.targets, self.language, mapping, rules)
        self.classes = dict(zip(map(as_text, classes), names, strict=True))
        if linking := fit_linking(model, task.X, task.y):
            self.desk = LinkDesk(links_of(model, linking, task.X), self.kb, linking)
        self._list_cases()
        self._read_rules()
        self.is_chosen = True

    def _target_name(self, target: str) -> str:
        terms = matching_terms(self.kb, target) if ":" in target else []
        return Wording(self.kb, self.language).label(terms[0]) if terms else target

    def _model(self) -> SemanticClassifier:
        model = self.task.new_model()
        if self.desk and len(settled := settled_links(self.history)):
            links = pd.concat([settled, self.desk.given[~self.desk.given[NAME].isin(settled[NAME])]], ignore_index=True)
            model.set_params(links=links)
        return model

    def _list_cases(self) -> None:
        model, X, y = self._model(), self.task.X, self.task.y
        self._rows, self._entity, names = X, model.entity, None
        if linking := fit_linking(model, X, y):
            with warnings.catch_warnings(action="ignore", category=SemkbWarning):  # the page of links shows them
                (self._rows, links), self._entity = linked(model, linking, X), linking.column
            names = links[NAME].fillna("(no name)").tolist()
        rows = read_rows(self.kb, self._rows, self._entity)
        entities = rows.entities or [None] * len(y)
        self._others = [] if isinstance(X, pd.DataFrame) else self._unlabelled(entities)
        entity_names = term_labels(self.kb, [(iri, False) for iri in (*entities, *self._others) if iri], self.language)
        names = names or [entity_names.get(each or "", f"row {at}") for at, each in enumerate(entities, 1)]
        classes = [self.classes[as_text(label)] for label in y]
        self.cases = [Case(*each) for each in zip(names, entities, classes, strict=True)]
        self.cases += [Case(entity_names[each], each, None) for each in self._others]
        self.positions: dict[object, int] = {name: at for at, name in enumerate(rows.names or range(1, len(y) + 1))}

    def _unlabelled(self, entities: Sequence[str | None]) -> list[str]:
        """Return the other members of the narrowest class that the examples share."""
        graph, some = graph_of(self.kb), iri_terms(entities[:: len(entities) // 200 + 1])
        query = sparql.query("SELECT ?class { VALUES ?entity { $VALUES } ?entity a ?class FILTER(isIRI(?class)) }")
        counts = graph.select(query, some)["class"].value_counts()
        narrowest: list[str] = min(map(graph.members, sorted(counts.index[counts >= len(some)])), key=len, default=[])
        return sorted(each for each in set(narrowest) - set(entities) if not each.startswith("_:"))

    def _read_rules(self) -> None:
        model = self.task.new_model()
        rules = model.rules if isinstance(model.rules, RuleSet) else self.kb.rules()
        facts = self._facts()

        def audit(some: RuleSet) -> Audit:
            mapped = replace(some.mapped(model.mapping) if model.mapping else some, ontology=facts)
            return mapped.audit(self._rows, self.task.y, facts, entity=self._entity, target=self.targets)

        self.book = RuleBook(rules, self.history, Wording(self.kb, self.language), audit)

    def _facts(self) -> Store:
        """Return the store as it was when its facts last changed, so that its index outlives most edits.

        Of the edits, only axioms can change the facts about the cases.
        """
        axioms = {clause_key(clause) for clause in own_clauses(self.history).values() if clause.origin == "axiom"}
        state = axioms, {source.digest for source in self.kb.sources() if source.name != EDITOR}
        if self._audited is None or self._audited[0] != state:
            self._audited = state, self.kb.pinned()
        return self._audited[1]

    def train(self) -> Run:
        settings, task = self.settings, self.task
        blend = settings.blend or settings.keep is None or bool(self.board and self.board.blends)
        selector = RememberingSelector(k=settings.keep or sys.maxsize, blend=blend)
        model = self._model().set_params(learner=settings.learner, max_tests=settings.max_tests, select=selector)
        report = train_and_score(model, (task.X, task.y), None, task.folds, task.groups)
        names = report.class_names
        predicted = [*model.predict(task.X), *(model.predict(self._others) if self._others else ())]
        predictions = [names[as_text(label)] for label in predicted]
        run = Run(len(self.runs) + 1, settings, tuple(self.history), report, predictions)
        board = FeatureBoard(model, self.kb, self.title) if model.selector_ is not None else None
        if board:
            board.rank(settings.blend, self.history)
        self.board, self.runs = board, [*self.runs, run]
        return run

    @property
    def is_outdated(self) -> bool:
        """Whether the edits or the settings have changed since the last training."""
        now = tuple(self.history), self.settings
        return bool(self.runs) and (self.runs[-1].history, self.runs[-1].settings) != now

    def configure(self, **changes: Any) -> None:
        before, self.settings = self.settings, replace(self.settings, **changes)
        if self.board and before.blend != self.settings.blend:
            self.board.rank(self.settings.blend, self.history)

    def explain(self, run: Run, case: int | str) -> Explanation:
        """Explain the case at this position in `cases`, or the entity with this IRI or name."""
        model = copy(run.report.model)
        model.kb = None if model.kb is None else self._facts()
        if isinstance(case, int):
            is_row = case < len(self.task.y)
            return model.explain(_safe_indexing(self.task.X, [case]) if is_row else self.cases[case].entity)
        found = matching_terms(self.kb, case.strip(), ("individual",)) or population(self.kb, case.strip())
        if len(found) != 1:
            raise InputError(f"“{case}” may mean {len(found):,} entities. Give the IRI of one, such as {found[0]}.")
        return model.explain(found[0])

    def apply(self, edit: Edit) -> None:
        self._move_to([*self.history, edit])
        self.undone = []

    def undo(self, steps: int = 1) -> None:
        if taken := self.history[-steps:]:
            self._move_to(self.history[: -len(taken)])
            self.undone += reversed(taken)

    def redo(self) -> None:
        if self.undone:
            self._move_to([*self.history, self.undone[-1]])
            self.undone.pop()

    def refresh(self) -> None:
        """Take in the edits that another editor has saved."""
        self.kb.refresh()
        self._show(read_history(self.kb))

    def _move_to(self, history: list[Edit]) -> None:
        with self.kb.transaction():
            write_history(self.kb, self.history, history)
            if self.is_chosen:
                # What would keep the editor from starting, such as a cycle through negation, is not saved.
                self.task.new_model()
            self.kb.rules()
        self._show(history)

    def _show(self, history: list[Edit]) -> None:
        pairs = list(zip(history, self.history, strict=False))
        start = next((at for at, (new, old) in enumerate(pairs) if new != old), len(pairs))
        kinds = {edit.kind for edit in (*history[start:], *self.history[start:])}
        self.history = history
        if not self.is_chosen:
            return
        if "link" in kinds:
            self._list_cases()
        if kinds - {"relation"}:
            self._read_rules()
        if "relation" in kinds and self.board:
            self.board.rank(self.settings.blend, history)

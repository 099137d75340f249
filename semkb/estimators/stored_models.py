"""Keeps models and their predictions in a knowledge base, and calls them from SPARQL."""

import copy
from collections.abc import Callable, Sequence
from functools import cache
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from pyoxigraph import Literal, NamedNode

from semkb.errors import InputError, some_of
from semkb.estimators.classifier import SemanticClassifier, load_model
from semkb.features.feature import FeatureContext
from semkb.features.patterns.on_rows import columns_read
from semkb.features.rows import read_rows
from semkb.features.stored_column import stored_cells
from semkb.learners.base import Learner
from semkb.models.exporting import records
from semkb.models.exporting.expressions import label_node
from semkb.models.fitted import features_of
from semkb.store import Store
from semkb.tables.cells import as_text
from semkb.vocabulary import PREDICT

AnyModel = SemanticClassifier | Learner


def add_model(store: Store, model: AnyModel | str | PathLike[str], name: str) -> None:
    fitted = load_model(model) if isinstance(model, str | PathLike) else model
    if not isinstance(fitted, SemanticClassifier | Learner):
        raise InputError(f"A model is one of semkb's classifiers or a model file, not a {type(model).__name__}.")
    with TemporaryDirectory() as folder:
        fitted.save(file := Path(folder, "model"))
        records.write_model(store, name, file.read_text(encoding="utf-8"), str(fitted))


def stored_model(store: Store, name: str) -> AnyModel:
    with TemporaryDirectory() as folder:
        (file := Path(folder, "stored model")).write_text(records.read_model(store, name), encoding="utf-8")
        return load_model(file, store)


def add_predictions(store: Store, model_name: str, X: Any, name: str) -> None:
    model = stored_model(store, model_name)
    rows = model.rows_for(X, in_graph=True) if isinstance(model, SemanticClassifier) else read_rows(store, X, None)
    if rows.entities is None:
        raise InputError(
            "Predictions in the store are about entities, and these rows have no IRIs. Add them as a dataset."
        )
    if bad := [repr(each) for each in rows.entities if not isinstance(label_node(each), NamedNode)]:
        raise InputError(f"A prediction in the store needs the entity's IRI, and these are none: {some_of(bad, 3)}.")
    chances = model.predict_proba(X)
    found = pd.DataFrame({"entity": rows.entities, "at": chances.argmax(axis=1), "chance": chances.max(axis=1)})
    found = found.drop_duplicates()
    if len(twice := found["entity"][found["entity"].duplicated()]):
        raise InputError(f"{twice.iloc[0]} has several rows with different predictions. Give one row per entity.")
    labels = model.classes_.tolist()
    stated = ((NamedNode(entity), labels[at], chance) for entity, at, chance in found.itertuples(index=False))
    records.write_predictions(store, name, model_name, stated)


class EntityPredictor:
    """Predicts single entities of a store. A model's columns come from the store's datasets."""

    def __init__(self, model: AnyModel, store: Store) -> None:
        self.model, self.store = copy.copy(model), store
        if isinstance(self.model, SemanticClassifier):
            self.model.kb, self.model.linking_ = store, None
            self.model.entity = self.model.entity_column_ = None
        features = getattr(model, "features_", None) or features_of(model.model_)
        columns = columns_read(features)
        context = FeatureContext(store)
        stored = {column.column: stored_cells(context, column.column, column.name) for column in columns}
        self._table = pd.DataFrame(stored).rename_axis("entity") if stored else None
        self._chances = cache(self._compute)

    def label(self, entity: str) -> NamedNode | Literal | None:
        chances = self._chances(entity)
        return None if chances is None else label_node(self.model.classes_[chances.argmax()])

    def probability(self, entity: str, label: str | None = None) -> Literal | None:
        """Return the probability of the label or, without a label, of the predicted one."""
        labels = [as_text(each) for each in self.model.classes_]
        if label is not None and label not in labels:
            raise InputError(f"The model has no label {label!r}. Its labels are {some_of(labels, 10)}.")
        if (chances := self._chances(entity)) is None:
            return None
        return Literal(float(chances.max() if label is None else chances[labels.index(label)]))

    def _compute(self, entity: str) -> Any:
        if self._table is not None and entity not in self._table.index:
            return None
        return self.model.predict_proba([entity] if self._table is None else self._table.loc[[entity]])[0]


def model_caller(store: Store) -> Callable[[str, Sequence[Any]], Any]:
    """Return a function that answers one query's calls of `semkb:predict` with the store's models."""
    predictor = cache(lambda name: EntityPredictor(stored_model(store, name), store))

    def call(function: str, terms: Sequence[Any]) -> Any:
        texts = [getattr(term, "value", "") for term in terms]
        return answer(function, predictor, texts, bool(terms) and isinstance(terms[0], NamedNode))

    return call


def answer(
    function: str, predictor: Callable[[str], EntityPredictor], arguments: list[str], is_iri: bool
) -> NamedNode | Literal | None:
    """Answer a call of `function`, whose arguments come as text. The result is None unless the first `is_iri`."""
    if len(arguments) != 2 and (function == PREDICT or len(arguments) != 3):
        raise InputError(
            'Call semkb:predict(?entity, "model name") or semkb:predictProbability(?entity, "model name", label).'
        )
    entity, found = arguments[0], predictor(arguments[1])
    if not is_iri:
        return None
    return found.label(entity) if function == PREDICT else found.probability(entity, *arguments[2:])

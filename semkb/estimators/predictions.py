"""Lays out a model's predictions as a table."""

from typing import Any

import numpy as np
import pandas as pd

from semkb.estimators.classifier import SemanticClassifier
from semkb.estimators.linked import links_of
from semkb.features.leaks.suspects import IDENTIFIER
from semkb.features.rows import ENTITY, read_rows
from semkb.learners.base import Learner
from semkb.tables.cells import as_text
from semkb.tables.column_names import column_named
from semkb.tables.reading import row_numbers


def prediction_table(model: SemanticClassifier | Learner, X: Any, probabilities: bool, start: int = 0) -> pd.DataFrame:
    """Return each row's name, its prediction, the ontology's name for that if it differs, and the confidence."""
    chances = model.predict_proba(X)
    best = chances.argmax(axis=1)
    spelt = [as_text(label) for label in model.classes_]
    names = model.class_names_
    columns = _row_names(model, X, start) | {"prediction": model.classes_[best]}
    if names != spelt:
        columns["name"] = np.array(names, dtype=object)[best]
    columns["confidence"] = chances.max(axis=1).round(4)
    if len(model.theory_.rules) > 1:
        columns["rules_conflict"] = model.conflicts(X)
    if probabilities:
        columns |= {f"P({name})": column.round(4) for name, column in zip(names, chances.T, strict=True)}
    return pd.DataFrame(columns)


def _row_names(model: SemanticClassifier | Learner, X: Any, start: int) -> dict[str, Any]:
    if isinstance(model, SemanticClassifier):
        if model.linking_ and model.kb is not None:
            links = links_of(model, model.linking_, X)
            return {ENTITY: links["name"].to_numpy(), "iri": links["iri"].to_numpy()}
        if not isinstance(X, pd.DataFrame):
            return {ENTITY: X}
        if (column := column_named(X, model.entity_column_ or "")) is not None:
            return {ENTITY: X[column].to_numpy()}
        if model.kb is not None and (entities := read_rows(model.kb, X, None).entities):
            return {ENTITY: entities}
        for name, reason in model.hidden_.items():
            if reason == IDENTIFIER and name in X:
                return {ENTITY if name in ("prediction", "name", "confidence") else name: X[name].to_numpy()}
    return {"row": row_numbers(X, start)}

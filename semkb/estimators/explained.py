"""Explains a `SemanticClassifier`'s prediction."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from semkb.estimators.foreign import ForeignLearner
from semkb.estimators.linked import links_of
from semkb.features.compute import compute, reads_graph
from semkb.features.rows import ENTITY
from semkb.linking.corrections import NAME
from semkb.linking.linker import GIVEN
from semkb.models.explaining.decisions import black_box_decision
from semkb.models.explaining.evidence import Evidence
from semkb.models.explaining.explain import Case, explain, explain_model, one_row
from semkb.models.explaining.explanation import Explanation
from semkb.rules.conditions import Values

if TYPE_CHECKING:
    from semkb.estimators.classifier import SemanticClassifier


def explain_row(model: "SemanticClassifier", given: Any) -> Explanation:
    in_graph = reads_graph([*model.features_, *model.theory_.features]) and model.kb is not None
    X = one_row(given, is_table=model.kb is None)
    is_stored = model.kb is not None and not model.linking_ and getattr(getattr(X, "index", None), "name", "") == ENTITY
    rows = model.rows_for(X, in_graph or is_stored or reads_graph(model.features_))
    entity = rows.entities[0] if rows.entities else None
    name = str(X[model.entity_column_].iloc[0]) if model.entity_column_ in getattr(X, "columns", ()) else "The row"
    notes: tuple[str, ...] = ()
    if model.linking_ and rows.entities is not None and not entity:
        name, notes = _unlinked(links_of(model, model.linking_, X).iloc[0])
    case = Case(
        lambda features: compute(model.kb, rows, features, model.hidden_terms_),
        model.classes_,
        model.class_names_,
        model.theory_,
        Evidence(model.kb, entity, model.hidden_terms_, model.language) if entity and model.kb is not None else None,
        name,
        notes,
    )
    if not isinstance(learner := model.learner_, ForeignLearner):
        return explain_model(model.model_, case)
    values, pipeline = case.values(learner.features), learner.pipeline
    best = model.classes_.tolist().index(pipeline.predict(learner.table(values, 1))[0])

    def score(trials: Values, n_rows: int) -> np.ndarray:
        table = learner.table(trials, n_rows)
        if hasattr(pipeline, "predict_proba"):
            return pipeline.predict_proba(table)[:, best]
        if not hasattr(pipeline, "decision_function"):
            return (pipeline.predict(table) == model.classes_[best]).astype(float)
        scores = pipeline.decision_function(table)
        return scores[:, best] if scores.ndim == 2 else scores * (2 * best - 1)

    chances = pipeline.predict_proba(learner.table(values, 1))[0] if hasattr(pipeline, "predict_proba") else None
    return explain(case, values, chances, best, lambda row: black_box_decision(score, learner.features, row))


def _unlinked(link: pd.Series) -> tuple[str, tuple[str]]:
    """What to call a row whose name has no entity, and a note on that."""
    if pd.isna(link[NAME]):
        return "The row", ("The row has no name to link, so no fact of the graph counts for it.",)
    why = "given as unlinked" if link["status"] == GIVEN else link["status"]
    candidates = "" if pd.isna(link["runners_up"]) else f" Candidates: {link['runners_up']}."
    note = f"{link[NAME]!r} is not linked to an entity ({why}), so no fact of the graph counts for it.{candidates}"
    return link[NAME], (f"{note} `semkb link` writes a file of links to correct.",)

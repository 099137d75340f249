"""`transform_to_parquet` and `predict_to_parquet`: fitted estimators on more rows than memory holds."""

from copy import copy
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from semkb.cluster.shards import SHARD_SIZE, PathLike, Shard, check_parquet, cut, write_shards
from semkb.errors import InputError
from semkb.estimators.classifier import SemanticClassifier
from semkb.estimators.predictions import prediction_table
from semkb.features.feature import Feature, compute, to_frame
from semkb.features.rows import ENTITY, Rows, read_rows
from semkb.features.transformer import EntityTransformer
from semkb.graph.hidden import Hidden
from semkb.graph.local import graph_of
from semkb.learners.base import Learner
from semkb.store import Store


def transform_to_parquet(
    transformer: Any, X: Any, path: PathLike, *, scheduler: Any = None, shard_size: int = SHARD_SIZE
) -> int:
    """Write `transformer.transform(X)` to a Parquet file, a shard at a time, after a column `entity`.

    Parameters
    ----------
    transformer : a fitted FeatureMiner or SPARQLFeatures, or a pipeline that ends in one
    X : list, table, path or iterable
        A `.parquet` file, and an iterable of entities or of tables, are read as the work goes on.
    path : str or path
        The file appears once it is complete. Its rows are in the order of `X`.
    scheduler : str or distributed.Client, optional
        A Dask scheduler's address. By default the shards are computed in this process.
    shard_size : int
        The rows in one task.

    Returns
    -------
    int
        The number of rows.
    """
    last = transformer[-1] if isinstance(transformer, Pipeline) else transformer
    if not isinstance(last, EntityTransformer):
        raise InputError(f"Give a FeatureMiner, SPARQLFeatures or a pipeline that ends in one, not {last!r}.")
    check_is_fitted(last)
    work = partial(_transformed, transformer)
    return write_shards(work, cut(X, shard_size), check_parquet(path, X), scheduler, last.features_)


def _transformed(transformer: Any, shard: Shard) -> pd.DataFrame:
    entities = shard.rows
    if isinstance(transformer, Pipeline):
        *before, transformer = (step for _, step in transformer.steps if step not in (None, "passthrough"))
        for step in before:
            entities = step.transform(entities)
    if isinstance(entities, pd.DataFrame) and entities.shape[1] != 1 and entities.index.name == ENTITY:
        entities = entities.index
    # Given an array, a transformer names the rows by their IRIs.
    table = transformer.transform(np.asarray(entities, dtype=object))
    _forget(transformer.kb)
    names = table.index.to_frame(name=f"{ENTITY} (IRI)" if ENTITY in table else ENTITY)
    return pd.concat([names, table], axis=1)


def predict_to_parquet(
    model: SemanticClassifier | Learner,
    X: Any,
    path: PathLike,
    *,
    scheduler: Any = None,
    shard_size: int = SHARD_SIZE,
    probabilities: bool = False,
) -> int:
    """Write the table of `semkb predict` to a Parquet file, a shard at a time, and give the number of rows.

    The other parameters are those of `transform_to_parquet`. `probabilities` adds a column for each class.
    """
    if not isinstance(model, SemanticClassifier | Learner) or not hasattr(model, "predict_proba"):
        raise InputError(f"Give one of semkb's classifiers, with a learner that gives probabilities, not {model!r}.")
    check_is_fitted(model)
    output, shards = check_parquet(path, X), cut(X, shard_size, like=model)
    if isinstance(model, SemanticClassifier) and (first := next(shards, None)):
        model = _with_entity_column(model, X if isinstance(X, pd.DataFrame) else first.rows)
        shards = chain([first], shards)
    return write_shards(partial(_predicted, model, probabilities), shards, output, scheduler)


def _with_entity_column(model: SemanticClassifier, X: Any) -> SemanticClassifier:
    """Return the model with its column of IRIs settled, since each shard on its own might find another."""
    if not isinstance(X, pd.DataFrame) or model.kb is None or model.linking_ or model.entity_column_ in X:
        return model
    settled = copy(model)
    if not model.entity and (column := read_rows(model.kb, X, None).entity_column):
        settled.entity_column_ = column
    return settled


def _predicted(model: SemanticClassifier | Learner, probabilities: bool, shard: Shard) -> pd.DataFrame:
    table = prediction_table(model, shard.rows, probabilities, shard.start)
    _forget(getattr(model, "kb", None))
    if model.classes_.dtype.kind == "O":
        table["prediction"] = table["prediction"].astype(pd.Series(model.classes_).infer_objects().dtype)
    return table


def features_to_parquet(
    store: Store,
    rows: Rows,
    features: list[Feature],
    hidden: Hidden,
    given: pd.DataFrame,
    output: Path,
    scheduler: Any,
    shard_size: int,
) -> int:
    """Write the columns of `given`, followed by the rows' values of the fitted features."""
    shards = (
        Shard(start, (some, rows_at(rows, np.arange(start, start + len(some)))))
        for start, some in cut(given, shard_size)
    )
    return write_shards(partial(_with_features, store, features, hidden), shards, output, scheduler, features)


def rows_at(rows: Rows, positions: np.ndarray) -> Rows:
    entities = rows.entities and [rows.entities[position] for position in positions.tolist()]
    return replace(rows, entities=entities, table=rows.table.iloc[positions])


def _with_features(store: Store, features: list[Feature], hidden: Hidden, shard: Shard) -> pd.DataFrame:
    given, rows = shard.rows
    values = compute(store, rows, features, hidden)
    _forget(store)
    return pd.concat([given, to_frame(features, [values[f] for f in features], given.index, "datetime")], axis=1)


def _forget(store: Store | None) -> None:
    """Free the facts that a shard has fetched, since the next shard will need few of them."""
    if store is not None:
        graph_of(store).forget()

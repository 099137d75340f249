"""`evaluate`: cross-validates a model with and without each of its steps, as in Vandewiele, section 6."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from semkb.arguments import as_names
from semkb.errors import InputError
from semkb.estimators.classifier import SemanticClassifier
from semkb.estimators.decisive import warn_of_decisive
from semkb.estimators.examples import with_labels
from semkb.estimators.graph_labels import one_iri_each
from semkb.estimators.groups import given_groups
from semkb.evaluation.cross_validation import measure, run_folds
from semkb.evaluation.results import Results
from semkb.evaluation.variants import Variant, other_methods, subsets, usable_steps
from semkb.learners.base import Learner
from semkb.learners.folds import stratified_folds
from semkb.learners.labels import encode_labels
from semkb.tables.cells import as_text


def evaluate(
    model: SemanticClassifier | Learner,
    X: Any = None,
    y: Any = None,
    *,
    steps: Sequence[str] | None = None,
    compare: bool = False,
    folds: int = 5,
    repeats: int = 1,
    groups: Any = None,
    sizes: Sequence[int] = (),
    n_jobs: int | None = None,
    scheduler: Any = None,
    random_state: int = 0,
) -> Results:
    """Cross-validate the model with every subset of its steps, all on the same folds and each fitted inside them.

    Parameters
    ----------
    model : SemanticClassifier, or one of semkb's learners
    X, y
        As `SemanticClassifier.fit` takes them.
    steps : list of {"mining", "rules", "selection", "balancing"}, optional
        Those to switch on and off; the others stay as the model has them. By default all that the data allows.
        Selection keeps the model's `select`, or else 20 features.
    compare : bool
        Also try class weights, SMOTE and its variants, ADASYN and knowledge-only sampling; and mutual information,
        chi-squared and recursive elimination.
    folds, repeats : int
        Stratified folds, drawn so many times.
    groups : str or list, optional
        A column, or a value for each row. Rows of one group stay in one fold, as do rows that are the same thing.
    sizes : list of int
        Numbers of training rows for learning curves: of no step, each step alone, and all.
    n_jobs : int, optional
        Processes, as in joblib.
    scheduler : str or distributed.Client, optional
        A Dask scheduler, whose workers then fit the folds.
    random_state : int
    """
    if folds < 2 or repeats < 1:
        raise InputError(f"Cross-validation takes at least 2 folds and 1 repeat, not {folds} and {repeats}.")
    model, X, y = _examples(model, X, y, groups)
    classes, codes = encode_labels(one_iri_each(model.kb, y))
    # The labels keep their name, by which `fit` hides a column or property.
    y = pd.Series(classes[codes], name=getattr(y, "name", None))
    # A mistake in the input shows here, once, instead of as a failure of every fold.
    fitted = clone(model).fit_in_groups(X, y, given := given_groups(X, groups))
    warn_of_decisive(fitted.decisive_)
    together, grouping = fitted.sameness_.grouping(folds, given)
    if together.max() + 1 < folds:
        raise InputError(f"There are {together.max() + 1} separate rows or groups, too few for {folds} folds.")
    splits = [
        split for repeat in range(repeats) for split in stratified_folds(codes, together, folds, random_state + repeat)
    ]
    most = min(len(train) for train, _ in splits)
    if most < max(sizes, default=0) or min(sizes, default=most) < len(classes):
        raise InputError(f"`sizes` run from one row of each class, {len(classes)}, to a fold's {most:,} training rows.")

    chosen = usable_steps(fitted, None if steps is None else as_names(steps))
    variants = subsets(model, chosen)
    with_curves = [each for each in variants if len(each.steps or ()) in (0, 1, len(chosen))]
    variants += other_methods(variants, chosen) if compare else []
    runs: list[tuple[Variant, int, int]] = [(each, fold, 0) for each in variants for fold in range(len(splits))]
    runs += [(each, fold, size) for each in with_curves for size in sorted(set(sizes)) for fold in range(len(splits))]
    jobs = [
        (each.model, X, y, together, _subsample(splits[fold][0], codes, size, random_state + fold), splits[fold][1])
        for each, fold, size in runs
    ]
    measured = run_folds("Evaluating", measure, jobs, n_jobs, scheduler)

    names = dict(zip(map(as_text, fitted.classes_), fitted.class_names_, strict=True))
    shown = [names[as_text(label)] for label in classes]
    overall, curve, by_class, confusion, failures = [], [], [], dict[str, Any](), {}
    for (variant, fold, size), found in zip(runs, measured, strict=True):
        line = {"variant": variant.name, "fold": fold}
        if found.failure:
            failures[variant.name] = found.failure
        elif size:
            curve.append(line | {"rows": size} | found.overall)
        else:
            overall.append(line | found.overall)
            by_class += [{"variant": variant.name} | each | {"class": names[each["class"]]} for each in found.by_class]
            confusion[variant.name] = confusion.get(variant.name, 0) + found.confusion
    if not overall:
        raise InputError(f"No fold could be fitted: {next(iter(failures.values()))}")
    means = pd.DataFrame(by_class).groupby(["variant", "class"], sort=False).mean().drop(columns="rows")
    return Results(
        pd.DataFrame(overall),
        means.reset_index(),
        pd.DataFrame(curve),
        {name: pd.DataFrame(counts, shown, shown).rename_axis("true") for name, counts in confusion.items()},
        {each.name: each.steps for each in variants if each.steps is not None},
        folds,
        len(y),
        float(np.bincount(codes).max() / len(y)),
        failures,
        grouping,
    )


def _examples(model: Any, X: Any, y: Any, groups: Any) -> tuple[SemanticClassifier, Any, Any]:
    if isinstance(model, Learner):
        model = SemanticClassifier(None, model, random_state=model.random_state)
    if not isinstance(model, SemanticClassifier):
        raise InputError(f"Evaluate a SemanticClassifier. For a {type(model).__name__}, make it its `learner`.")
    model = clone(model)
    if y is None:
        X, y = with_labels(model.kb, X, as_names(model.target), model.entity, model.inferred_labels)
    elif X is None or len(X) != len(y):
        n_rows = 0 if X is None else len(X)
        raise InputError(f"There are {n_rows:,} rows but {len(y):,} labels. Give one label per row.")
    if isinstance(groups, str):
        model.exclude = [*as_names(model.exclude), groups]
    return model, X if hasattr(X, "shape") else np.array(list(X), dtype=object), y


def _subsample(rows: np.ndarray, classes: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Pick `size` rows (0: all), each class in proportion and at least once. A larger pick contains a smaller."""
    if not size:
        return rows
    shuffled = pd.Series(np.random.RandomState(seed).permutation(rows))
    by_class = shuffled.groupby(classes[shuffled])
    order = np.argsort(by_class.cumcount() / by_class.transform("size"), kind="stable")
    return np.sort(shuffled.to_numpy()[order[:size]])

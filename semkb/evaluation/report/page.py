"""`write_report`: one HTML file that works offline."""

import os
import warnings
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader
from sklearn.base import clone

from semkb.arguments import as_names
from semkb.errors import SemkbWarning
from semkb.estimators.classifier import SemanticClassifier
from semkb.estimators.examples import with_labels
from semkb.evaluation.report.content import MAX_LISTED, report_content
from semkb.evaluation.results import Results
from semkb.evaluation.run import evaluate
from semkb.evaluation.training_report import TrainingReport, train_and_score
from semkb.store.atomic import check_writable, replacing


def write_report(
    path: str | os.PathLike[str],
    model: SemanticClassifier,
    X: Any = None,
    y: Any = None,
    *,
    results: Results | None = None,
    folds: int = 5,
    groups: Any = None,
) -> None:
    """Train a copy of the model, cross-validate it, and write what an expert needs to check it.

    Parameters
    ----------
    path : str or path
    model : SemanticClassifier
    X, y
        As its `fit` takes them.
    results : Results, optional
        From `evaluate`. By default the steps that the model uses are evaluated.
    folds, groups
        As in `evaluate`.
    """
    check_writable(Path(path))
    if y is None:
        X, y = with_labels(model.kb, X, as_names(model.target), model.entity, model.inferred_labels)
    write_page(Path(path), train_and_score(clone(model), (X, y), None, folds, groups), X, y, results, folds, groups)


def write_page(
    path: Path, training: TrainingReport, X: Any, y: Any, results: Results | None, folds: int, groups: Any
) -> None:
    model = training.model
    in_use = {
        "mining": model.mining_summary_,
        "rules": model.theory_.rules,
        "selection": model.selector_,
        "balancing": model.sampler_,
    }
    if results is None and (steps := [step for step, used in in_use.items() if used]) and len(y) >= 2 * folds:
        with warnings.catch_warnings(action="ignore", category=SemkbWarning):  # training has given them
            results = evaluate(model, X, y, steps=steps, folds=folds, groups=groups, random_state=model.random_state)
    templates = Environment(
        loader=PackageLoader("semkb.evaluation.report", ""), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters |= {
        "percent": lambda share: "" if share is None else f"{share:.1%}",
        "points": lambda share: "" if share is None else f"{100 * share:+.1f}",
        "number": _number,
    }
    page = templates.get_template("report.html").render(report_content(training, X, y, results), limit=MAX_LISTED)
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))


def _number(value: float | None, digits: int = 0) -> str:
    return "" if value is None else f"{value:,.{digits}f}"

"""Gathers what a report shows, as plain data and pictures."""

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
from matplotlib import rc_context

from semkb.arguments import as_names
from semkb.errors import SemkbWarning
from semkb.estimators.base import rules_of
from semkb.estimators.classifier import SemanticClassifier
from semkb.estimators.linked import linked
from semkb.evaluation.results import Results
from semkb.evaluation.training_report import TrainingReport
from semkb.features.columns import Column
from semkb.features.feature import Feature
from semkb.features.paths.feature import PathFeature
from semkb.graph.index import Hop
from semkb.models.fitted import Network, RuleList, Scorecard, Tree, learned_part
from semkb.models.weighted import Machines
from semkb.models.wording.layout import as_html
from semkb.models.wording.quantities import feature_text
from semkb.models.wording.shown import printed_lines
from semkb.plots import plot_feature_graph, plot_learning_curve, plot_network, plot_scores, plot_tree, plot_weights
from semkb.rules.audit import Audit
from semkb.vocabulary import REST, local_name

MAX_LISTED = 200
_DRAWINGS: dict[type, tuple[Callable[..., Any], str]] = {
    Tree: (
        plot_tree,
        "Start at the top, and follow the answers. In brackets: the training examples that it gets right.",
    ),
    RuleList: (plot_tree, "The first rule that holds decides. In brackets: the training examples that it gets right."),
    Scorecard: (plot_weights, "The points of each line. Blue ones count for a class, and orange ones against it."),
    Machines: (plot_weights, "The largest weights. Blue ones count for a class, and orange ones against it."),
    Network: (plot_network, "The strongest links. Blue ones count for a unit, and orange ones against it."),
}


def picture(plot: Callable[..., Any], *arguments: Any) -> str:
    """Draw a plot as an SVG data URL. Shown as an image, nothing in it can act on the page."""
    svg = io.BytesIO()
    # With text kept as text, the browser's fonts draw the letters that matplotlib's lack.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "semkb"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        plot(*arguments).figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    legal = svg.getvalue().translate(None, bytes(set(range(32)) - set(b"\t\n\r")))
    return "data:image/svg+xml;base64," + base64.b64encode(legal).decode()


def report_content(training: TrainingReport, X: Any, y: Any, results: Results | None) -> dict[str, Any]:
    model, score, names = training.model, training.score, training.class_names
    labels = sorted({*names, *score.confusion})
    fitted: Any = learned_part(model.model_) if hasattr(model, "model_") else None
    plot, caption = _DRAWINGS.get(type(fitted), (None, ""))
    bars = [("The model", score.accuracy), ("The rules alone", score.rules_alone)]
    bars.append(("Always the commonest class", score.baseline))
    terms, links = dict(model.hidden_terms_.reasons), model.links_
    unlinked = None if links is None else links[links["iri"].isna()]
    return {
        "target": ", ".join(map(local_name, as_names(model.target))) or "the label",
        "n_examples": training.n_examples,
        "score": score,
        "bars": [(name, value) for name, value in bars if value is not None],
        "classes": [names.get(label, label) for label in labels],
        "confusion": [[score.confusion.get(true, {}).get(given, 0) for given in labels] for true in labels],
        "model": as_html(printed_lines(model)),
        "is_card": isinstance(fitted, Scorecard),
        "drawing": picture(plot, model) if plot and not getattr(fitted, "kernel", None) else None,
        "caption": caption,
        "features": [_feature(each) for each in model.features_[:MAX_LISTED]],
        "n_features": len(model.features_),
        "theory": model.theory_,
        "trust": training.trust,
        "audit": _audit(model, X, y, names),
        "decisive": model.decisive_,
        "score_without": training.score_without,
        "hidden": [(local_name(name) if name in terms else name, why) for name, why in model.hidden_.items()],
        "unlinked": None if unlinked is None else _records(unlinked.reset_index(drop=True)),
        "n_unlinked": 0 if unlinked is None else len(unlinked),
        "sampling": model.sampler_.summary() if model.sampler_ else None,
        "feature_graph": picture(plot_feature_graph, model) if hasattr(model.selector_, "graph_") else None,
        "steps": None if results is None else _steps(results),
    }


def _feature(feature: Feature) -> dict[str, Any]:
    source, path = "a query or rule", ""
    if isinstance(feature, Column):
        source = f"the column {feature.column}"
    elif isinstance(feature, PathFeature):
        source = "the graph"
        path = " / ".join(_hop_text(hop) for step in feature.steps for hop in _legs(step.hop()))
    return {
        "name": feature_text(feature),
        "source": source,
        "path": path,
        "sparql": getattr(feature, "sparql", getattr(feature, "query", "")),
    }


def _audit(model: SemanticClassifier, X: Any, y: Any, names: dict[str, str]) -> dict[str, Any] | None:
    if not model.theory_.rules:
        return None
    rules = rules_of(model.kb, model.rules, getattr(model.learner, "rules", None))
    with warnings.catch_warnings(action="ignore", category=SemkbWarning):
        rows = linked(model, model.linking_, X)[0] if model.linking_ else X
        audit: Audit = rules.mapped(model.mapping_).audit(
            rows, y, model.kb, entity=model.entity_column_, target=model.target
        )
    table = audit.rules[audit.rules["label"].notna()]
    return {
        "rules": _records(table.assign(label=table["label"].replace(names))),
        "findings": list(audit.findings())[:MAX_LISTED],
    }


def _steps(results: Results) -> dict[str, Any]:
    summary = results.summary()
    is_first_or_last = results.by_class["variant"].isin([summary.index[0], list(results.steps)[-1]])
    return {
        "n_folds": results.n_folds,
        "effects": _records(results.effects().reset_index()),
        "variants": _records(summary.assign(seconds=summary.filter(like="seconds_").sum(axis=1)).reset_index()),
        "by_class": _records(results.by_class[is_first_or_last]),
        "scores": picture(plot_scores, results),
        "curve": None if results.curve.empty else picture(plot_learning_curve, results),
        "failures": results.failures,
    }


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.head(MAX_LISTED).astype(object).where(table.notna(), None).to_dict("records")


def _legs(hop: Hop) -> Sequence[Hop]:
    return hop.legs() if hop.members else [hop]


def _hop_text(hop: Hop) -> str:
    repeats = "+" if hop.transitive else "*" if hop.property == REST else ""
    return f"{'^' if hop.inverse else ''}<{hop.property}>{repeats}"

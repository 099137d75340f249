"""Trains and scores a classifier, and reports what a user should know before trusting it."""

import warnings
from collections import defaultdict
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from semkb.arguments import as_names
from semkb.errors import SemkbWarning, some_of
from semkb.estimators.classifier import SemanticClassifier
from semkb.estimators.groups import given_groups
from semkb.evaluation.scoring import Score, cross_validated, held_out
from semkb.linking.linker import link_summary
from semkb.tables.cells import as_text
from semkb.vocabulary import local_name

Labelled = tuple[Any, np.ndarray]


@dataclass(frozen=True)
class TrainingReport:
    model: SemanticClassifier
    n_examples: int
    score: Score
    score_without: Score | None
    """The score without the feature that all but decides the label, if there is one."""

    @property
    def class_names(self) -> dict[str, str]:
        """Each class's name, by its label as text."""
        return dict(zip(map(as_text, self.model.classes_), self.model.class_names_, strict=True))

    @property
    def trust(self) -> dict[str, float]:
        """How far the examples bear out each rule, if the learner judges that."""
        return getattr(self.model.learner_, "trust_", {})

    def as_dict(self) -> dict[str, Any]:
        model, decisive = self.model, self.model.decisive_
        check: dict[str, Any] | None = None
        if decisive and (without := self.score_without):
            check = {"feature": decisive.feature.name, "term": decisive.term, "score_without": asdict(without)}
            check["terms"] = decisive.terms
        return {
            "examples": self.n_examples,
            "classes": self.class_names,
            "decisive": check,
            "rules": {name: getattr(model.theory_, name) for name in ("found", "used", "unused")},
            "trust": self.trust,
            "hidden": model.hidden_,
            "unlinked": None if (links := model.links_) is None else links["name"][links["iri"].isna()].tolist(),
            "model": str(model),
            "tests": model.n_tests_,
            "features": [feature.name for feature in model.features_],
            "score": asdict(self.score),
        }

    def __str__(self) -> str:
        parts = (self._decisive(), self._inputs(), str(self.model), self._score())
        return "\n\n".join(part for part in parts if part)

    def _decisive(self) -> str:
        if not ((decisive := self.model.decisive_) and self.score_without):
            return ""
        return (
            f"Check this first: {decisive.claim('`{}`')} the label.\n"
            f"Accuracy is {self.score.accuracy:.1%} with it and {self.score_without.accuracy:.1%} without it. "
            f"If it gives the answer away, add: {decisive.options}"
        )

    def _inputs(self) -> str:
        lines = [f"Learned from {self.n_examples:,} examples of {len(self.model.classes_)} classes."]
        if summary := self.model.mining_summary_:
            lines[0] += f" Mining kept {summary.kept:,} of {summary.candidates:,} candidate features."
            if summary.over_budget:
                lines.append(f"{summary.over_budget:,} paths were too large for the memory budget; see `semkb mine`.")
            lines += [summary.pruning] if summary.pruning else []
        if self.model.links_ is not None:
            lines.append(link_summary(self.model.links_))
        if self.model.theory_.found:
            lines.append(str(self.model.theory_))
        if doubted := [name for name, trust in self.trust.items() if trust < 0.5]:
            lines.append(f"The examples do not bear out these rules, which get no favour: {some_of(doubted, 10)}.")
        if self.model.selector_:
            beside = ", beside those that rules read" if self.model.theory_.rules else ""
            lines.append(self.model.selector_.summary(beside))
        if self.model.sampler_:
            lines.append(self.model.sampler_.summary())
        terms, by_reason = dict(self.model.hidden_terms_.reasons), defaultdict(list)
        for name, reason in self.model.hidden_.items():
            by_reason[reason].append(local_name(name) if name in terms else f"the column {name}")
        lines += [f"Hidden: {', '.join(names)} ({reason})" for reason, names in by_reason.items()]
        return "\n".join(lines)

    def _score(self) -> str:
        score, names = self.score, self.class_names
        alone = "" if score.rules_alone is None else f"the rules alone {score.rules_alone:.1%}; "
        lines = [
            f"Accuracy {score.accuracy:.1%} ({score.method}, {score.rows:,} examples); "
            f"majority baseline {score.baseline:.1%}; {alone}balanced accuracy {score.balanced_accuracy:.1%}."
        ]
        lines += [f"  {names.get(label, label)}: {hits:,} of {n:,} right" for label, (hits, n) in score.recall.items()]
        lines += score.grouping.splitlines()
        if score.accuracy <= score.baseline:
            lines.append("The model does no better than always predicting the commonest class.")
        return "\n".join(lines)


def train_and_score(
    model: SemanticClassifier, training: Labelled, test: Labelled | None, folds: int, groups: Any = None
) -> TrainingReport:
    """Fit `model` on all training examples. Score it on the test examples, or else by cross-validation."""

    def score(estimator: SemanticClassifier) -> Score:
        if test is None:
            return cross_validated(estimator, *training, folds, model.random_state, groups)
        return held_out(estimator, training, test)

    given = given_groups(training[0], groups)
    result, without = score(model.fit_in_groups(*training, given)), None
    if model.decisive_:
        blind = clone(model).set_params(exclude=[*as_names(model.exclude), *model.decisive_.terms], rules=False)
        blind.set_params(mapping=model.mapping_)
        with warnings.catch_warnings(action="ignore", category=SemkbWarning):
            without = score(blind.fit_in_groups(*training, given))
    return TrainingReport(model, len(training[1]), result, without)

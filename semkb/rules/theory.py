"""Experts' rules as learners take them: conditions on features, each for or against a label."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from semkb.errors import counted
from semkb.features.feature import Feature
from semkb.rules.conditions import Rule, features_in
from semkb.rules.truth import FALSE, Evaluator


@dataclass(frozen=True)
class Theory:
    """The rules that reach a label, which is their head.

    `found` counts the clauses that were at hand, and `used` those that these rules are made of. `unused` says of
    the others why not, and `notes` holds what may be a mistake. `defaults` are the labels that a mapping lists
    and no rule gives.
    """

    rules: tuple[Rule, ...] = ()
    found: int = 0
    used: int = 0
    unused: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    defaults: tuple[str, ...] = ()

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(rule.head for rule in self.rules))

    @property
    def features(self) -> list[Feature]:
        return features_in(rule.body for rule in self.rules)

    def verdicts(self, evaluator: Evaluator, labels: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return two masks of rows by labels: where a rule for the label fires, and where a necessary one is broken."""
        fired, broken = np.zeros((2, evaluator.n_rows, len(labels)), dtype=bool)
        for rule in self.rules:
            if rule.head in labels and rule.necessary:
                broken[:, labels.index(rule.head)] |= evaluator.truth(rule.body) == FALSE
            elif rule.head in labels:
                fired[:, labels.index(rule.head)] |= evaluator.fires(rule.body)
        return fired, broken

    def conflicts(self, evaluator: Evaluator, labels: Sequence[str]) -> np.ndarray:
        """Return a mask of the rows for which rules give two labels, or give one and rule it out."""
        fired, broken = self.verdicts(evaluator, labels)
        return (fired.sum(axis=1) > 1) | (fired & broken).any(axis=1)

    def predict(self, evaluator: Evaluator, labels: Sequence[str], shares: np.ndarray) -> np.ndarray:
        """Return the position of the label that the rules alone give each row.

        Where none fires, a class that no rule names is the default. Ties go to the class with the larger share.
        """
        fired, broken = self.verdicts(evaluator, labels)
        unnamed = [all(rule.necessary or rule.head != label for rule in self.rules) for label in labels]
        return np.argmax(8.0 * fired - 4.0 * broken + 2.0 * np.array(unnamed) + shares, axis=1)

    def __str__(self) -> str:
        lines = [f"Found {counted(self.found, 'rule')} and used {self.used:,}."]
        return "\n".join(lines + [f"  {line}" for line in self.unused])

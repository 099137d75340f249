"""What trees, rule lists and scorecards share."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval

from semkb.learners.base import Learner
from semkb.learners.made_up_rows import with_made_up_rows
from semkb.learners.training import Grow, Training, fit_best
from semkb.models.fitted import Model, Preceded, RuleList, Tree
from semkb.rules.conditions import Rule

_LINES, _LINES_PER_CLASS = 40, 8


@dataclass(eq=False, repr=False, kw_only=True)
class ReadableClassifier(Learner):
    """A classifier whose fitted form is a rule list, a tree or a scorecard, whichever predicts best.

    Its size is chosen by cross-validation on the training rows. The rules' heads and graded matches are
    conditions like any other, favoured while rows are few. See `Learner` for what all learners have.

    Parameters
    ----------
    max_tests : int, optional
        The most printed lines that hold a condition. By default 40, or 8 for each class if that is more.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = Learner._parameter_constraints | {
        "max_tests": [Interval(Integral, 0, None, closed="left"), None]
    }
    _growers: ClassVar[Sequence[Grow]]

    max_tests: int | None = None

    def _learn(self, training: Training, random: np.random.RandomState) -> Model:
        limit = max(_LINES, _LINES_PER_CLASS * len(training.labels)) if self.max_tests is None else self.max_tests
        return fit_best(with_made_up_rows(training, random), self._growers, limit, random)

    @property
    def rules_(self) -> tuple[Rule, ...]:
        """A tree or rule list as ordered rules."""
        whole = self.model_
        first, model = (whole.rules, whole.model) if isinstance(whole, Preceded) else ((), whole)
        if not isinstance(model, Tree | RuleList):
            raise AttributeError("A scorecard has no rules; its conditions and points are in `model_.items`.")
        return (*first, *(model.as_rule_list() if isinstance(model, Tree) else model).rules)

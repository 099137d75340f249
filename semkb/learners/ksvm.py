"""The knowledge-based support vector machine."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval, StrOptions

from semkb.errors import some_of, warn
from semkb.learners.design import design_of
from semkb.learners.hinges import Demand, Hinges
from semkb.learners.made_up_rows import with_made_up_rows
from semkb.learners.regions import regions_of
from semkb.learners.svm import SupportVectorLearner, Task, without_idle_inputs
from semkb.learners.training import Training
from semkb.models.fitted import Model, learned_part

# A trusted rule weighs as much as this many rows.
_RULE_WEIGHT = 2.0


@dataclass(eq=False, repr=False, kw_only=True)
class KSVMClassifier(SupportVectorLearner):
    """A linear SVM that must also classify the region of each rule, or pay for it.

    It follows Fung, Mangasarian and Shavlik, as Holloway and Shekhar describe them. Their form is
    `KSVMClassifier(rules, form="published", norm=1, C=1, mu=1)`. See `SupportVectorLearner` for `C`, `norm`,
    `multi_class` and `time_limit`.

    Parameters
    ----------
    rules : RuleSet, path or KnowledgeBase, optional
    form : {"graded", "published"}
        "graded" adds the rules' graded matches to the inputs, and takes a region at typical values of the features
        that its rule does not mention. "published" leaves those unbounded.
    mu : float or "auto"
        The cost of a rule's slack. With "auto" it follows the trust that the rule earns on the training rows.

    Attributes
    ----------
    slacks_ : dict
        For each rule, how far the worst point of its region falls short of the margin.
    """

    short_name = "ksvm"
    _parameter_constraints: ClassVar[dict[str, Any]] = SupportVectorLearner._parameter_constraints | {
        "form": [StrOptions({"graded", "published"})],
        "mu": [Interval(Real, 0, None, closed="left"), StrOptions({"auto"})],
    }

    form: str = "graded"
    mu: float | str = "auto"

    def _learn(self, training: Training, random: np.random.RandomState) -> Model:
        is_graded = self.form == "graded"
        training = with_made_up_rows(training, random) if is_graded else training
        design = design_of(training, matches=is_graded)
        cost, scales = self._costs(design, training, favour=is_graded)
        typical = design.matrix.mean(axis=0) if is_graded else None
        regions = {}
        for rule in training.rules if self.mu and design.inputs else ():
            found = regions_of(rule.body, design, holds=not rule.necessary)
            regions[rule] = [region for region in found if not region.is_empty()]
        for verb, is_necessary in (("meet", False), ("break", True)):
            if empty := [rule.name for rule, own in regions.items() if not own and rule.necessary == is_necessary]:
                warn(f"No values can {verb} these rules, so they have no region: {some_of(empty)}.")

        def knowledge(task: Task) -> tuple[Hinges, dict[Demand, str]]:
            demands = dict[Demand, str]()
            for rule, own in regions.items():
                side = task.signs[training.labels.index(rule.head)]
                # Breaking what one class requires says nothing about which of several others it is.
                if side and not (rule.necessary and np.count_nonzero(task.signs == side) > 1):
                    earned = max(_RULE_WEIGHT * cost * training.advice.rules[rule], 1e-4) / max(len(own), 1)
                    sign, price = -side if rule.necessary else side, earned if isinstance(self.mu, str) else self.mu
                    demands |= {Demand(region, sign, price, typical): rule.name for region in own}
            return task.hinges, demands

        return without_idle_inputs(self._machines(design, training, cost, scales, knowledge))

    @property
    def slacks_(self) -> dict[str, float]:
        return dict(getattr(learned_part(self.model_), "slacks", ()))

"""The knowledge-based artificial neural network."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval, StrOptions

from semkb.errors import SemkbError
from semkb.learners.base import POSITIVE, Learner
from semkb.learners.made_up_rows import with_made_up_rows
from semkb.learners.refinement import refine
from semkb.learners.training import Training
from semkb.learners.units import Structure
from semkb.learners.wiring import Settings, Wirer
from semkb.models.fitted import Model, Refinement, learned_part


@dataclass(eq=False, repr=False, kw_only=True)
class KBANNClassifier(Settings, Learner):
    """A network with a unit for each rule, which training then corrects. It needs the `torch` extra to fit.

    It follows Towell and Shavlik, as Holloway and Shekhar describe them. The form of the latter is
    `KBANNClassifier(rules, rule_weights="frozen", omega=3, phi=2, extra_units=4, alpha=0.1)`.
    See `Learner` for what all learners have.

    Parameters
    ----------
    rules : RuleSet, path or KnowledgeBase, optional
    rule_weights : {"pulled", "trained", "frozen", "random"}
        The rules' links are trained but pulled toward the rules; trained freely, as in the original; kept as they
        are, as in the paper; or started at random, so that only the structure is the rules'.
    omega, phi : float, optional
        A link's weight is `omega`, and a unit with n mandatory links has the threshold `n * omega - phi`. By default
        both are learned for each unit, and the units of labels pass on their graded sum.
    extra_units : int
        Hidden units beside the rules'.
    extra_links : bool
        Whether units also get links, at first near 0, from what their rule does not mention.
    alpha : float or "auto"
        The penalty on half the square of a weight's change. With "auto" each feature has its own, estimated from
        the training rows.
    max_iter : int
        The steps of L-BFGS. With 0 the network is the rules.

    Attributes
    ----------
    refined_ : Refinement
        The rules as training left them, with their `fidelity` to the network and the `changes` to the expert's.
    """

    short_name = "kbann"
    _parameter_constraints: ClassVar[dict[str, Any]] = Learner._parameter_constraints | {
        "rule_weights": [StrOptions({"pulled", "trained", "frozen", "random"})],
        "omega": [POSITIVE, None],
        "phi": [POSITIVE, None],
        "extra_units": [Interval(Integral, 0, None, closed="left")],
        "extra_links": ["boolean"],
        "alpha": [POSITIVE, StrOptions({"auto"})],
        "max_iter": [Interval(Integral, 0, None, closed="left")],
    }

    max_iter: int = 100

    def _learn(self, training: Training, random: np.random.RandomState) -> Model:
        try:
            from semkb.learners.backpropagation import train
        except ImportError as error:
            raise SemkbError(
                f"KBANN needs PyTorch ({error}). Install it with `pip install torch`, or semkb with its `torch` extra. "
                "The other learners work without it."
            ) from None
        structure = Structure(list(training.rules))
        adds_rows = self.max_iter > 0 and self.rule_weights == "pulled" and self.alpha == "auto"
        extended = with_made_up_rows(training, random) if adds_rows else training
        wiring = Wirer(structure, extended, self, is_trained=self.max_iter > 0).wiring(random)
        network, self.n_iter_ = train(wiring, extended, self.max_iter)
        return replace(network, refined=refine(network, structure, training, random))

    @property
    def refined_(self) -> Refinement:
        return learned_part(self.model_).refined  # type: ignore[union-attr, return-value]

"""The fitted models. The readable ones are an ordered list of rules, a tree, and a scorecard.

Each gives a probability per class, in the order of the classifier's `classes_`. The prediction is the most
probable class, and the first of them on a tie.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from semkb.features.feature import Feature
from semkb.models.weighted import Input, Layer, Machines, activations, input_conditions, input_matrix
from semkb.rules.conditions import Condition, Rule, Test, Values, atomic_tests, conjunction, features_in
from semkb.rules.truth import Evaluator


@dataclass(frozen=True)
class Outcome:
    """What a rule or leaf predicts, and how many training rows of each class it took."""

    label: str
    probabilities: tuple[float, ...]
    support: tuple[int, ...]


@dataclass(frozen=True)
class RuleList:
    """The first rule that fires decides. `outcomes` has one entry per rule, and then the default."""

    rules: tuple[Rule, ...]
    outcomes: tuple[Outcome, ...]

    def conditions(self) -> list[Condition]:
        return [rule.body for rule in self.rules]

    def probabilities(self, values: Values, n_rows: int) -> np.ndarray:
        first, fires = np.full(n_rows, len(self.rules)), Evaluator(values, n_rows).fires
        for position in reversed(range(len(self.rules))):
            first[fires(self.rules[position].body)] = position
        return np.array([outcome.probabilities for outcome in self.outcomes])[first]


@dataclass(frozen=True)
class Split:
    """Rows go to `then` if the condition is true, and to `otherwise` if it is false or unknown."""

    condition: Condition
    then: Split | Outcome
    otherwise: Split | Outcome


@dataclass(frozen=True)
class Tree:
    root: Split | Outcome

    def conditions(self) -> list[Condition]:
        return [node.condition for node, _ in _descend(self.root, ()) if isinstance(node, Split)]

    def as_rule_list(self) -> RuleList:
        """Return a rule per leaf. Since earlier rules have taken the other branches, a rule needs no negations."""
        leaves = [(node, met) for node, met in _descend(self.root, ()) if isinstance(node, Outcome)]
        rules = tuple(Rule(leaf.label, conjunction(met)) for leaf, met in leaves[:-1])
        return RuleList(rules, tuple(leaf for leaf, _ in leaves))

    def probabilities(self, values: Values, n_rows: int) -> np.ndarray:
        fires = Evaluator(values, n_rows).fires

        def below(node: Split | Outcome) -> np.ndarray:
            if isinstance(node, Outcome):
                return np.broadcast_to(node.probabilities, (n_rows, len(node.probabilities)))
            return np.where(fires(node.condition)[:, None], below(node.then), below(node.otherwise))

        return np.array(below(self.root))


def _descend(
    node: Split | Outcome, met: tuple[Condition, ...]
) -> Iterator[tuple[Split | Outcome, tuple[Condition, ...]]]:
    yield node, met
    if isinstance(node, Split):
        yield from _descend(node.then, (*met, node.condition))
        yield from _descend(node.otherwise, met)


@dataclass(frozen=True)
class Item:
    """The points that each class gets if the condition is true, and the training rows of each class where it is.

    Each class with points other than 0 has a line for it on the card.
    """

    condition: Condition
    points: tuple[int, ...]
    support: tuple[int, ...]


@dataclass(frozen=True)
class Scorecard:
    """The class with the most points wins. A point is worth `unit` in log odds.

    `totals` has the number of training rows of each class. Model files of format 1 lack it.
    """

    items: tuple[Item, ...]
    base: tuple[int, ...]
    unit: float
    totals: tuple[int, ...] = ()

    def conditions(self) -> list[Condition]:
        return [item.condition for item in self.items]

    def points(self, values: Values, n_rows: int) -> np.ndarray:
        fires = Evaluator(values, n_rows).fires
        fired = np.array([fires(item.condition) for item in self.items]).reshape(len(self.items), n_rows)
        return self.base + fired.astype(bool).T @ np.array([item.points for item in self.items], int).reshape(
            -1, len(self.base)
        )

    def probabilities(self, values: Values, n_rows: int) -> np.ndarray:
        return softmax(self.points(values, n_rows) * self.unit, axis=1)


@dataclass(frozen=True)
class Refinement:
    """Readable rules that approximate a network.

    Attributes
    ----------
    rules : RuleList
    fidelity : float
        The share of the training rows to which they give the network's label.
    fidelity_unseen : float
        The same on new rows, mixed from the training rows.
    changes : tuple of str
        How they differ from the expert's rules.
    """

    rules: RuleList
    fidelity: float
    fidelity_unseen: float
    changes: tuple[str, ...]


@dataclass(frozen=True)
class Network:
    """The last layer has a unit for each class, whose value is its log odds."""

    inputs: tuple[Input, ...]
    layers: tuple[Layer, ...]
    refined: Refinement | None = None

    def conditions(self) -> list[Condition]:
        return input_conditions(self.inputs)

    def probabilities(self, values: Values, n_rows: int) -> np.ndarray:
        inputs = input_matrix(self.inputs, Evaluator(values, n_rows))
        return softmax(self.layers[-1](activations(self.layers[:-1], inputs)), axis=1)


@dataclass(frozen=True)
class Preceded:
    """A model that first tries the experts' rules for the classes that no training row had.

    `positions` holds each rule's class, and `learned` the classes of `model`, as indices into all classes.
    """

    rules: tuple[Rule, ...]
    positions: tuple[int, ...]
    model: RuleList | Tree | Scorecard | Machines | Network
    learned: tuple[int, ...]
    n_classes: int

    def conditions(self) -> list[Condition]:
        return [*(rule.body for rule in self.rules), *self.model.conditions()]

    def probabilities(self, values: Values, n_rows: int) -> np.ndarray:
        result, fires = np.zeros((n_rows, self.n_classes)), Evaluator(values, n_rows).fires
        result[:, self.learned] = self.model.probabilities(values, n_rows)
        for rule, position in reversed(list(zip(self.rules, self.positions, strict=True))):
            result[fires(rule.body)] = np.eye(self.n_classes)[position]
        return result


Model = RuleList | Tree | Scorecard | Machines | Network | Preceded


def tests_of(model: Model) -> list[Test]:
    return [test for condition in model.conditions() for test in atomic_tests(condition)]


def size_of(model: Model) -> int:
    """Count the printed lines that hold a condition, over all classes. A band is one, and so is an expert's rule."""
    if isinstance(model, Preceded):
        return len(model.rules) + size_of(model.model)
    if isinstance(model, Scorecard):
        return sum(bool(points) for item in model.items for points in item.points)
    return len(tests_of(model))


def learned_part(model: Model) -> Model:
    """Return the model without the rules that precede it for classes that no training row had."""
    return model.model if isinstance(model, Preceded) else model


def features_of(model: Model) -> list[Feature]:
    # Models never change, and finding these again would be much of the work of predicting one row.
    if "_features" not in vars(model):
        vars(model)["_features"] = features_in(model.conditions())
    return list(vars(model)["_features"])

"""A fitted model as one SPARQL 1.1 query."""

from collections.abc import Sequence
from itertools import count
from typing import Any

from semkb.errors import InputError
from semkb.models.exporting.conditions import Scope
from semkb.models.exporting.syntax import Lines, chain, comment, greatest, indented, label_term, number, select, union
from semkb.models.exporting.values import ValueWriter
from semkb.models.fitted import Model, Network, Outcome, Preceded, RuleList, Scorecard, Tree
from semkb.models.weighted import STEPS_PER_UNIT, Machines
from semkb.models.wording import condition_text
from semkb.rules.conditions import Condition
from semkb.vocabulary import PREFIXES, prefix_lines

Choice = tuple[list[tuple[str, str]], str]
# A linear model may have thousands of inputs, and no engine joins that many patterns. Groups of them are added up.
_INPUTS_PER_GROUP = 6


def model_sparql(model: Model, classes: Sequence[Any], writer: ValueWriter) -> str:
    """A SELECT of `?entity` and `?prediction`, with a row for each entity of the writer's population."""
    query = _Query(writer)
    options, default = query.choice(model, list(map(label_term, classes)))
    choices = [f"  IF({test}, {label}, ?none)," for test, label in options]
    own = query.scope.lines
    body = [*query.sums, *own[bool(query.sums) :], "BIND(COALESCE(", *choices, f"  {default}) AS ?prediction)"]
    text = "\n".join(["SELECT ?entity ?prediction WHERE {", *indented(body), "}\n"])
    return prefix_lines(PREFIXES, (prefix for prefix in PREFIXES if f"{prefix}:" in text)) + text


def exported_rules(model: Network) -> RuleList:
    if model.refined is None:
        raise InputError("This network has no refined rules to export. Train it again.")
    return model.refined.rules


def best_of(outcome: Outcome) -> int:
    return outcome.probabilities.index(max(outcome.probabilities))


class _Query:
    def __init__(self, writer: ValueWriter) -> None:
        self.writer, self.numbers = writer, count(1)
        self.scope = Scope(writer, self.numbers)
        self.sums: Lines = []
        self._flags: dict[Condition, str] = {}

    def choice(self, model: Model, labels: Sequence[str]) -> Choice:
        if isinstance(model, Preceded):
            first = [
                (self._fires(rule.body), labels[at]) for rule, at in zip(model.rules, model.positions, strict=True)
            ]
            options, default = self.choice(model.model, [labels[at] for at in model.learned])
            return first + options, default
        if isinstance(model, Scorecard):
            return greatest([self._points(model, at) for at in range(len(labels))], labels)
        if isinstance(model, Machines):
            return greatest(self._scores(model), labels)
        rules = exported_rules(model) if isinstance(model, Network) else model
        rules = rules.as_rule_list() if isinstance(rules, Tree) else rules
        given = [labels[best_of(outcome)] for outcome in rules.outcomes]
        return [(self._fires(rule.body), label) for rule, label in zip(rules.rules, given, strict=False)], given[-1]

    def _flag(self, condition: Condition) -> str:
        if condition not in self._flags:
            self._flags[condition] = self.scope.flag(condition, condition_text(condition))
        return self._flags[condition]

    def _fires(self, condition: Condition) -> str:
        return f"{self._flag(condition)} = 1"

    def _points(self, model: Scorecard, at: int) -> str:
        terms = [f"{self._flag(item.condition)} * {item.points[at]}" for item in model.items if item.points[at]]
        return self.scope.bind(chain("+", [str(model.base[at]), *terms], "0"), "points")

    def _scores(self, model: Machines) -> list[str]:
        if model.kernel:
            raise InputError(
                f"A support vector machine with the kernel {model.kernel.name} cannot be exported. "
                'Train it with `kernel="linear"`, or use a tree, rules or a scorecard.'
            )
        self.sums = self._weighted_sums(model)
        votes: list[list[str]] = [[] for _ in range(model.n_classes)]
        for at, machine in enumerate(model.machines):
            margin = self.scope.bind(_settled(f"(?sum{at} + {number(machine.bias)})") + f" / {_STEPS}", "margin")
            if machine.negative is None:
                votes[machine.positive].append(margin)
            else:
                vote = f"IF({margin} > 0, 0.5e0, -0.5e0) + {margin} / (1 + ABS({margin})) / {3 * model.n_classes}"
                votes[machine.positive].append(variable := self.scope.bind(vote, "vote"))
                votes[machine.negative].append(f"(0 - {variable})")
        return [self.scope.bind(_settled(chain("+", each, "0e0")), "score") for each in votes]

    def _weighted_sums(self, model: Machines) -> Lines:
        used = [at for at in range(len(model.inputs)) if any(machine.weights[at] for machine in model.machines)]
        groups = []
        for start in range(0, len(used) or 1, _INPUTS_PER_GROUP):
            scope = Scope(self.writer, self.numbers)
            inputs = {at: scope.input(model.inputs[at]) for at in used[start : start + _INPUTS_PER_GROUP]}
            sums = [
                chain(
                    "+",
                    [f"{term} * {number(machine.weights[at])}" for at, term in inputs.items() if machine.weights[at]],
                    "0e0",
                )
                for machine in model.machines
            ]
            head = " ".join(f"({each} AS ?part{at})" for at, each in enumerate(sums))
            groups.append(select(f"?entity {head}", scope.lines))
        head = " ".join(f"(SUM(?part{at}) AS ?sum{at})" for at in range(len(model.machines)))
        return [comment("The weighted sums"), *select(f"?entity {head}", union(groups), "GROUP BY ?entity")]


_STEPS = number(STEPS_PER_UNIT)


def _settled(expression: str) -> str:
    return f"FLOOR({expression} * {_STEPS} + 0.5e0)"

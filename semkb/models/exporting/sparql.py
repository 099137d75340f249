"""A fitted model as one SPARQL 1.1 query."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import count
from typing import Any

from semkb import sparql
from semkb.errors import InputError
from semkb.features.export import Population
from semkb.features.feature import FeatureContext
from semkb.models.exporting.branches import best_of, exported_rules
from semkb.models.exporting.conditions import Choice, Scope, chosen, greatest, is_set
from semkb.models.exporting.expressions import label_node
from semkb.models.fitted import Model, Network, Preceded, Scorecard, Tree
from semkb.models.weighted import STEPS_PER_UNIT, Machines
from semkb.models.wording.conditions import condition_text
from semkb.sparql.portable import portable_text

# A linear model may have thousands of inputs, and no engine joins that many patterns. Groups of them are added up.
_INPUTS_PER_GROUP = 6
_VOTE = "IF($margin > 0, 0.5e0, -0.5e0) + $margin / (1 + ABS($margin)) / $divisor"


def model_sparql(model: Model, classes: Sequence[Any], context: FeatureContext, population: Population) -> str:
    """Return a SELECT of `?entity` and `?prediction`, with a row for each entity of the population."""
    query = _Query(context, population)
    choice = query.choice(model, list(map(_label_term, classes)))
    prediction = sparql.Bind(chosen(choice), sparql.Variable("prediction"))
    where = (*query.start, *query.scope.patterns, prediction)
    return sparql.document(sparql.query("SELECT ?entity ?prediction { $where }", where=where))


def _label_term(label: Any) -> sparql.Expression:
    node = label_node(label)
    return portable_text(node.value) if str(node).endswith('"') else sparql.term(str(node))


class _Query:
    """Collects the parts of a model's query. `start` holds the patterns that bind `?entity`."""

    def __init__(self, context: FeatureContext, population: Population) -> None:
        self._new_scope = partial(Scope, context, population, count(1))
        self.scope = self._new_scope()
        self.start: sparql.Patterns = (population.select,)
        self._flag = cache(lambda condition: self.scope.flag(condition, condition_text(condition)))

    def choice(self, model: Model, labels: Sequence[sparql.Expression]) -> Choice:
        if isinstance(model, Preceded):
            pairs = zip(model.rules, model.positions, strict=True)
            first = [(is_set(self._flag(rule.body)), labels[at]) for rule, at in pairs]
            options, default = self.choice(model.model, [labels[at] for at in model.learned])
            return first + options, default
        if isinstance(model, Scorecard):
            return greatest([self._points(model, at) for at in range(len(labels))], labels)
        if isinstance(model, Machines):
            return greatest(self._scores(model), labels)
        rules = exported_rules(model) if isinstance(model, Network) else model
        rules = rules.as_rule_list() if isinstance(rules, Tree) else rules
        *given, default = (labels[best_of(outcome)] for outcome in rules.outcomes)
        return [(is_set(self._flag(rule.body)), label) for rule, label in zip(rules.rules, given, strict=True)], default

    def _points(self, model: Scorecard, at: int) -> sparql.Expression:
        terms = [_times(self._flag(item.condition), item.points[at]) for item in model.items if item.points[at]]
        return self.scope.bind(sparql.joined("+", [sparql.term(model.base[at]), *terms]), "points")

    def _scores(self, model: Machines) -> list[sparql.Expression]:
        if model.kernel:
            raise InputError(
                f"A support vector machine with the kernel {model.kernel.name} cannot be exported. "
                'Train it with `kernel="linear"`, or use a tree, rules or a scorecard.'
            )
        self.start = self._weighted_sums(model)
        votes: list[list[sparql.Expression]] = [[] for _ in range(model.n_classes)]
        for at, machine in enumerate(model.machines):
            total = sparql.expression("$sum + $bias", sum=f"?sum{at}", bias=float(machine.bias))
            margin = self.scope.bind(sparql.Operation("/", (_in_steps(total), _STEPS)), "margin")
            if machine.negative is None:
                votes[machine.positive].append(margin)
            else:
                vote = self.scope.bind(sparql.expression(_VOTE, margin=margin, divisor=3 * model.n_classes), "vote")
                votes[machine.positive].append(vote)
                votes[machine.negative].append(sparql.expression("0 - $vote", vote=vote))
        return [self.scope.bind(_in_steps(sparql.joined("+", each, _ZERO)), "score") for each in votes]

    def _weighted_sums(self, model: Machines) -> sparql.Patterns:
        used = [at for at in range(len(model.inputs)) if any(machine.weights[at] for machine in model.machines)]
        parts = [sparql.Variable(f"part{at}") for at in range(len(model.machines))]
        groups = []
        for start in range(0, len(used) or 1, _INPUTS_PER_GROUP):
            scope = self._new_scope()
            inputs = {at: scope.input(model.inputs[at]) for at in used[start : start + _INPUTS_PER_GROUP]}
            sums = (
                sparql.joined("+", (_times(x, float(weights[at])) for at, x in inputs.items() if weights[at]), _ZERO)
                for weights in (machine.weights for machine in model.machines)
            )
            where = sparql.Group((scope.population.select, *scope.patterns))
            groups.append((sparql.Select((sparql.ENTITY, *map(sparql.Bind, sums, parts, strict=False)), where),))
        totals = [sparql.Bind(sparql.Call("SUM", (part,)), sparql.Variable(f"sum{n}")) for n, part in enumerate(parts)]
        template = "SELECT ?entity $totals { $groups } GROUP BY ?entity"
        return sparql.Comment("The weighted sums"), sparql.query(template, totals=totals, groups=sparql.union(groups))


_STEPS, _ZERO = sparql.term(float(STEPS_PER_UNIT)), sparql.term(0.0)


def _times(term: sparql.Expression, factor: float) -> sparql.Expression:
    return sparql.Operation("*", (term, sparql.term(factor)))


def _in_steps(number: sparql.Expression) -> sparql.Expression:
    """Round as `predict` does, so that the order of adding decides no tie."""
    return sparql.expression("FLOOR($number * $steps + 0.5e0)", number=number, steps=_STEPS)

"""A model as rules in semkb's closed world, which an expert can edit and train from again."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from pyoxigraph import NamedNode

from semkb.errors import warn
from semkb.features.columns import Column
from semkb.features.feature import OPERATORS, Feature
from semkb.features.paths.feature import PathFeature
from semkb.features.paths.steps import Step
from semkb.features.paths.within import Within
from semkb.graph.names import loosely
from semkb.models.exporting.branches import Branch, branches, plain
from semkb.models.exporting.expressions import Unsayable, k_of, label_node, named, reaches, values_that
from semkb.models.fitted import Model, Preceded, Scorecard, learned_part
from semkb.rules.conditions import NEVER, AllOf, Among, AnyOf, Compare, Condition, Holds, Missing, Not, Unknown, needed
from semkb.rules.feature_iris import UNKNOWN, feature_iri
from semkb.rules.rule_set import RuleSet
from semkb.rules.syntax import clauses as owl
from semkb.rules.syntax.clauses import Clause, Expression, Role, implication
from semkb.rules.syntax.parse_text import with_names
from semkb.rules.syntax.terms import name_iri, short_name
from semkb.tables.cells import as_text


def model_rules(model: Model, classes: Sequence[Any]) -> RuleSet:
    heads = [owl.Named(_label_iri(label)) for label in classes]
    writer = ClosedWorld(heads)
    inner = learned_part(model)
    if isinstance(inner, Scorecard):
        warn(
            "Rules cannot add up points, so each condition of the scorecard is a rule for the class that it favours. "
            "Training from them learns the points again; alone they do not predict as the scorecard does."
        )
    found = _favoured(model) if isinstance(inner, Scorecard) else branches(model)
    clauses = [implication(writer.expression(body), heads[at]) for at, body in found if body != NEVER]
    return RuleSet(tuple(with_names(list(dict.fromkeys([*clauses, *writer.helpers])))), prefixes=writer.prefixes)


def _label_iri(label: Any) -> str:
    node = label_node(label)
    return node.value if isinstance(node, NamedNode) else name_iri(as_text(label))


def _favoured(model: Any) -> list[Branch]:
    if isinstance(model, Preceded):
        first = [(at, plain(rule.body)) for rule, at in zip(model.rules, model.positions, strict=True)]
        return first + [(model.learned[at], body) for at, body in _favoured(model.model)]
    return [(item.points.index(max(item.points)), plain(item.condition)) for item in model.items]


class Heads:
    """Gives each rule that others rest on a class of its own, named unlike any other and any label."""

    def __init__(self, labels: Sequence[owl.Named]) -> None:
        self.helpers: list[Clause] = []
        self._taken = {loosely(short_name(label.iri)) for label in labels}

    def define(self, name: str, body: Expression) -> owl.Named:
        unique, copy = f"rule {name.removeprefix('rule ')}", 1
        while loosely(unique) in self._taken:
            unique = f"rule {name.removeprefix('rule ')} {(copy := copy + 1)}"
        self._taken.add(loosely(unique))
        head = owl.Named(name_iri(unique))
        self.helpers += [implication(way, head) for way in (body.parts if isinstance(body, owl.Or) else (body,))]
        return head


class ClosedWorld(Heads):
    """Writes conditions as class expressions. `prefixes` gets a namespace for each feature that has none."""

    def __init__(self, labels: Sequence[owl.Named]) -> None:
        super().__init__(labels)
        self.prefixes: dict[str, str] = {}
        self._heads: dict[Holds, owl.Named] = {}

    def expression(self, condition: Condition) -> Expression:
        match condition:
            case Holds(_, Holds() as inner):
                return self.expression(inner)
            case Holds(head, body):
                if condition not in self._heads:
                    self._heads[condition] = self.define(head, self.expression(plain(body, is_exact=True)))
                return self._heads[condition]
            case Not(part):
                inside = self.expression(part)
                return inside.part if isinstance(inside, owl.Unless) else owl.Unless(inside)
            case Unknown(about):
                return owl.Named(self._iri(UNKNOWN, quote(about.replace(" ", "_"), safe="")))
            case Missing(feature):
                return owl.Unless(owl.Some(self._role(feature), owl.THING))
            case Among(feature, values, None):
                return owl.Some(self._role(feature), owl.OneOf(tuple(map(named, values)))) if values else owl.NOTHING
            case Among(feature, values, others):
                # For a value that is in neither list, this is unknown too.
                open_case = AllOf((Not(Among(feature, others or ())), Unknown(feature.name)))
                return self.expression(AnyOf((Among(feature, values), open_case)))
            case Compare(feature, symbol, str(category)):
                is_equal = Among(feature, (category,))
                return self.expression(is_equal if symbol == "=" else Not(is_equal))
            case Compare(feature, symbol, value) if feature.kind == "boolean":
                holds = self._holds(feature)
                sides = ((1.0, holds), (0.0, owl.Unless(holds)))
                return owl.any_of(side for truth, side in sides if OPERATORS[symbol](truth, value))
            case Compare(feature, symbol, value):
                return owl.Some(self._role(feature), values_that(symbol, float(value), feature.scale))
        return k_of(needed(condition), tuple(map(self.expression, condition.parts)))

    def _holds(self, feature: Feature) -> Expression:
        # A bound on the entity's own value would be unknown without a value, where the feature is false.
        first: Step | None = next(iter(feature.steps), None) if isinstance(feature, PathFeature) else None
        if isinstance(feature, PathFeature) and not (first and any(isinstance(test, Within) for test in first.where)):
            with suppress(Unsayable):
                return reaches(feature)
        return owl.Named(self._role(feature).iri)

    def _role(self, feature: Feature) -> Role:
        if isinstance(feature, Column):
            return Role(name_iri(feature.name if feature.position else feature.column))
        return Role(self._iri(*feature_iri(feature)))

    def _iri(self, namespace: str, name: str) -> str:
        if namespace not in self.prefixes.values():
            self.prefixes[f"f{len(self.prefixes) + 1}"] = namespace
        return namespace + name

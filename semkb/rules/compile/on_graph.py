"""Compiles class expressions into path features."""

from collections.abc import Sequence
from dataclasses import replace

from semkb.features.paths.combinations import Called, Either, Fails
from semkb.features.paths.feature import PathFeature
from semkb.features.paths.has import Has
from semkb.features.paths.is_a import IsA
from semkb.features.paths.naming import named
from semkb.features.paths.steps import Step, Tests
from semkb.features.paths.value import Is, in_sight
from semkb.features.paths.walk import Aggregate
from semkb.features.paths.within import Within
from semkb.graph.literals import is_large_integer
from semkb.graph.scales import Scale, unit_of
from semkb.rules.compile.data import Data
from semkb.rules.compile.lexicon import Lexicon
from semkb.rules.compile.on_table import NoForm
from semkb.rules.compile.sparql import Definitions, threshold_of
from semkb.rules.conditions import NEVER, Compare, Condition, all_of, negated
from semkb.rules.feature_iris import Check
from semkb.rules.syntax import clauses as owl
from semkb.rules.syntax.clauses import Expression, Role
from semkb.rules.syntax.rollup import as_expression
from semkb.rules.syntax.terms import Term, measure
from semkb.store import Store
from semkb.vocabulary import TYPE

_MOST_NESTED = 20
_EXTREMES: dict[str, tuple[Aggregate, Aggregate]] = {">": ("max", "latest"), "<": ("min", "earliest")}


class GraphCompiler:
    """Compiles against a graph. `definers` gives a class's rules."""

    def __init__(
        self, store: Store, lexicon: Lexicon, definers: Definitions, derived: set[str], check: Check, data: Data
    ) -> None:
        self.store, self.lexicon, self.definers, self.derived = store, lexicon, definers, derived
        self.check, self.language, self.hidden = check, data.language, data.hidden
        self._own = Lexicon([store])
        self._open: list[str] = []

    def membership(self, iri: str) -> Condition:
        """Return whether the graph states that the entity is a member."""
        return self._holds(PathFeature((), start=self._stated(iri)))

    def condition(self, expression: Expression, *, stated: bool = False) -> Condition:
        """Compile an expression. With `stated`, the first property's facts count without what rules add to them."""
        if not isinstance(expression, owl.Some | owl.Only | owl.Count):
            return self._holds(PathFeature((), start=self._tests(expression)))
        if isinstance(expression, owl.Only):
            return negated(self.condition(owl.Some(expression.role, owl.Complement(expression.filler))))
        if found := threshold_of(expression):
            bound, (scale, value) = expression.filler, found
            assert isinstance(bound, owl.Bound)
            if is_large_integer(bound.value):
                raise NoForm
            of_numbers, of_dates = _EXTREMES[bound.facet[0]]
            # With a single value, both ends of a range test one feature.
            if single := self.lexicon.is_functional(expression.role.iri):
                of_numbers, of_dates = "mean", "latest"
            step, how = self._step(expression.role, (), stated), of_dates if scale == "date" else of_numbers
            extreme = PathFeature((step,), how, single=single, unit=unit_of(scale))
            return Compare(self._named(extreme), bound.facet, value)  # type: ignore[arg-type]
        steps = [self._step(expression.role, self._tests(expression.filler), stated)]
        if isinstance(expression, owl.Count) and (expression.least, expression.most) != (1, None):
            count, most = self._named(PathFeature(tuple(steps), "count")), expression.most
            bounds = [Compare(count, ">=", float(expression.least))] if expression.least else []
            return all_of([*bounds, *([] if most is None else [Compare(count, "<=", float(most))])])
        while len(last := steps[-1].where) == 1 and isinstance(last[0], Has) and last[0].at_least == 1:
            steps[-1:] = [steps[-1].bare(), last[0].step]
        return NEVER if Either(()) in steps[-1].where else self._holds(PathFeature(tuple(steps)))

    def _holds(self, feature: PathFeature) -> Condition:
        return Compare(self._named(feature), "=", 1.0)

    def _named(self, feature: PathFeature) -> PathFeature:
        return named([replace(feature, mined=True)], self.store, self.language)[0]

    def _step(self, role: Role, where: Tests, stated: bool = False) -> Step:
        if role.iri in self.derived and not stated:
            raise NoForm
        guard, barred = in_sight(self.hidden, role.iri), map(Is, self.hidden.values_of(role.iri))
        self.check(role.iri, "property" if role.inverse or any(test in where for test in barred) else "guarded")
        return Step(role.iri, role.inverse, where=where if role.iri == TYPE else (*where, *guard))

    def _stated(self, iri: str) -> Tests:
        """Test stated membership. `IsA` follows the graph's subclass links; the ontologies' others are spelt out."""
        below = self.lexicon.subclasses(iri) - self._own.select("?term rdfs:subClassOf* $iri", iri=f"<{iri}>") - {iri}
        elsewhere = Lexicon(self.lexicon.stores[1:]).members(iri)
        elsewhere = elsewhere and elsewhere - self._own.members(iri)
        for each in (iri, *below):
            self.check(each, "class")
        classes: list[Tests] = [(IsA(each),) for each in (iri, *sorted(below))]
        return _either([*classes, *((Is(f"<{each}>"),) for each in sorted(elsewhere))])

    def _tests(self, expression: Expression, surely: bool | None = None) -> Tests:
        """Return a node's tests. In a rule's own body `surely` is set; a threshold without a value is possibly met."""
        match expression:
            case owl.Named(iri):
                if owl.is_datatype(iri):
                    raise NoForm
                return () if owl.is_anything(expression) else self._class(iri, surely is not False)
            case owl.OneOf(terms):
                values = ((term, _exact_measure(term)) for term in terms)
                return _either([(Within.on(m[0], "=", m[1]) if m else Is(term),) for term, m in values])
            case owl.Bound(facet, value) if facet in owl.COMPARISONS and (found := _exact_measure(value)):
                return (Within.on(found[0], facet, found[1]),)  # type: ignore[arg-type]
            case owl.And(parts):
                return tuple(test for part in parts for test in self._tests(part, surely))
            case owl.Or(parts) | owl.KOf(_, parts):
                return _either([self._tests(part, surely) for part in parts], getattr(expression, "k", 1))
            case owl.Complement(part) | owl.Unless(part):
                return (Fails(self._tests(part, None if surely is None else not surely)),)
            case owl.Some(role, filler):
                step = self._step(role, self._tests(filler))
                if surely is False and threshold_of(expression) and isinstance(bound := step.where[0], Within):
                    any_value = _either([(replace(bound, operator="<"),), (replace(bound, operator=">="),)])
                    return _either([(Has(step),), (Fails((Has(replace(step, where=any_value)),)),)])
                return (Has(step),)
            case owl.Only(role, filler):
                return (Fails(self._tests(owl.Some(role, owl.Complement(filler)))),)
            case owl.Count(role, filler, least, most):
                step = self._step(role, self._tests(filler))
                enough: Tests = (Has(step, least),) if least else ()
                return enough if most is None else (*enough, Fails((Has(step, most + 1),)))
        raise NoForm

    def _class(self, iri: str, surely: bool) -> Tests:
        if iri not in self.definers:
            return self._stated(iri)
        if iri in self._open or len(self._open) > _MOST_NESTED:
            raise NoForm
        self._open.append(iri)
        try:
            options = [self._stated(iri)]
            for subject, clause in self.definers[iri]:
                if (body := as_expression(clause.body, subject)) is None:
                    raise NoForm
                options.append(self._tests(body, surely))
        finally:
            self._open.pop()
        return (Called(self.lexicon.label(iri, self.language), _either(options)),)


def _exact_measure(term: Term) -> tuple[Scale, float] | None:
    return None if is_large_integer(term) else measure(term)


def _either(options: Sequence[Tests], at_least: int = 1) -> Tests:
    return options[0] if len(options) == at_least == 1 else (Either(tuple(options), at_least),)

"""Paths and constants as class expressions, where those mean the same."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyoxigraph as ox

from semkb.features.paths.combinations import Called, Either
from semkb.features.paths.contains import Contains
from semkb.features.paths.feature import PathFeature
from semkb.features.paths.has import Has
from semkb.features.paths.is_a import IsA
from semkb.features.paths.kind_of import KindOf
from semkb.features.paths.related import Related
from semkb.features.paths.steps import NodeTest, Step
from semkb.features.paths.under import Under
from semkb.features.paths.value import Is
from semkb.features.paths.within import Within
from semkb.graph.scales import UNITS, Scale, measure_text, moment_text, unit_of
from semkb.rules.syntax import clauses as owl
from semkb.rules.syntax.clauses import Expression, Role
from semkb.rules.syntax.terms import Term, literal, name_iri, plain_literal
from semkb.sparql.terms import is_iri
from semkb.vocabulary import XSD, looks_like_iri


class Unsayable(Exception):
    """Why a class expression cannot say it."""


def constant(value: float, scale: Scale) -> Term:
    if scale == "date":
        return literal(moment_text(value).removesuffix(".000000") + "Z", XSD + "dateTime")
    if unit := unit_of(scale):
        return literal(UNITS[unit].spell(value), XSD + unit)
    return plain_literal(measure_text(value)) or literal(repr(float(value)), XSD + "double")


def values_that(symbol: str, value: float, scale: Scale) -> Expression:
    term = constant(value, scale)
    if symbol in owl.COMPARISONS:
        return owl.Bound(symbol, term)
    return owl.OneOf((term,)) if symbol == "=" else owl.Complement(owl.OneOf((term,)))


def named(name: str) -> Term:
    """Return a cell's text as rule text has it."""
    return plain_literal(name) or f"<{name_iri(name)}>"


def k_of(k: int, parts: Sequence[Expression]) -> Expression:
    """Return "at least `k` of the parts", as a plain intersection or union where that says the same."""
    return owl.all_of(parts) if k == len(parts) else owl.any_of(parts) if k == 1 else owl.KOf(k, tuple(parts))


def reaches(feature: PathFeature, ending: Expression = owl.THING) -> Expression:
    """Return the class of those from which the path leads to a member of `ending`. No absent fact plays a part."""
    if feature.merging:
        raise Unsayable("it follows owl:sameAs or equivalent properties in its own way")
    paths = _Paths({need.iri for need in feature.needs})
    for step in reversed(feature.steps):
        ending = paths.step(step, ending)
    return owl.all_of([paths.tests(feature.start), ending])


@dataclass(frozen=True)
class _Paths:
    """`broad` holds the terms that had kinds below them in training."""

    broad: set[str]

    def step(self, step: Step, onward: Expression = owl.THING) -> Expression:
        if step.transitive or step.members:
            raise Unsayable("it repeats a property, which a class expression cannot")
        return owl.Some(Role(step.property, step.inverse), owl.all_of([self.tests(step.where), onward]))

    def tests(self, tests: Sequence[NodeTest]) -> Expression:
        return owl.all_of(map(self._test, tests))

    def _test(self, test: NodeTest) -> Expression:
        match test:
            case IsA(iri):
                return owl.Named(iri)
            case Is(term, _, spellings):
                return owl.OneOf((term, *spellings))
            case KindOf(iri, _, is_wider) if not is_wider and iri not in self.broad:
                return owl.OneOf((f"<{iri}>",))
            case KindOf() | Related():
                raise Unsayable("it follows a hierarchy from a term that is a value, which a class expression cannot")
            case Within(symbol, value):
                return values_that(symbol, value, test.scale)
            case Has(step, 1):
                return self.step(step)
            case Has():
                raise Unsayable("it counts, and two names may be one individual")
            case Called(_, tests):
                return self.tests(tests)
            case Either(options, 1):
                return owl.any_of(map(self.tests, options))
            case Either(options, k):
                return owl.KOf(k, tuple(map(self.tests, options)))
            case Contains() | Under():
                raise Unsayable("it looks for a word in text")
        raise Unsayable("it needs to know that a fact is absent")


def label_node(label: Any) -> ox.NamedNode | ox.Literal:
    """Return a label as the term that a query gives back as that label."""
    label = label.item() if isinstance(label, np.generic) else label
    if isinstance(label, str) and looks_like_iri(label) and is_iri(label):
        return ox.NamedNode(label)
    return ox.Literal(label if isinstance(label, str | int | float) else str(label))

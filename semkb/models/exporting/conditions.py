"""Conditions as SPARQL expressions that never fail. Kleene's logic takes two of them: surely true, surely false."""

from collections.abc import Iterator, Sequence

from semkb import sparql
from semkb.features.export import Population, Slot, Value
from semkb.features.feature import OPERATORS, OPPOSITE, Feature, FeatureContext
from semkb.graph.comparisons import moment_term
from semkb.graph.scales import measure_text
from semkb.models.weighted import FARTHEST, Input, Scaled
from semkb.rules import conditions
from semkb.rules.conditions import Among, Compare, Condition, Holds, Missing, Not, RuleFeature, Unknown, alternatives
from semkb.sparql.portable import portable_text

_YES, _NO = sparql.expression("1 = 1"), sparql.expression("1 = 0")
# Deeper expressions exhaust the parsers of some engines, so their parts get variables.
_DEEPEST = 2
# Seconds since 1970 UTC, since SPARQL 1.1 cannot subtract dates. Years are counted from March.
_SECONDS = """(365e0 * $year + FLOOR($year / 4e0) - FLOOR($year / 100e0) + FLOOR($year / 400e0)
    + FLOOR((153 * (MONTH($time) + IF(MONTH($time) < 3, 9, -3)) + 2) / 5e0) + DAY($time) - 719469) * 86400
    + HOURS($time) * 3600 + MINUTES($time) * 60 + SECONDS($time)
    - IF(STRLEN(TZ($time)) = 6, IF(STRSTARTS(TZ($time), "-"), -1, 1)
        * (xsd:double(SUBSTR(TZ($time), 2, 2)) * 3600 + xsd:double(SUBSTR(TZ($time), 5, 2)) * 60), 0)"""
Choice = tuple[list[tuple[sparql.Expression, sparql.Expression]], sparql.Expression]
"""Values, each after the test under which it is taken, and the value if no test holds."""


class Scope:
    """Collects the patterns and variables that some expressions about `?entity` need."""

    def __init__(self, context: FeatureContext, population: Population, numbers: Iterator[int]) -> None:
        self.context, self.population, self.numbers = context, population, numbers
        self._joins: list[sparql.Pattern] = []
        self._binds: list[sparql.Pattern] = []
        self._values: dict[Feature, Value] = {}
        self._rules: dict[tuple[Holds, bool], sparql.Variable] = {}

    @property
    def patterns(self) -> sparql.Patterns:
        """What must follow a pattern that binds `?entity`."""
        return *self._joins, *self._binds

    def bind(self, expression: sparql.Expression, stem: str, about: str = "") -> sparql.Variable:
        if about:
            self._binds.append(sparql.Comment(about))
        self._binds.append(sparql.Bind(expression, variable := sparql.Variable(f"{stem}{next(self.numbers)}")))
        return variable

    def flag(self, condition: Condition, about: str = "", truth: bool = True) -> sparql.Variable:
        """Return a variable that is 1 where the condition surely has this truth, and else 0."""
        return self.bind(sparql.count_of([self.test(condition, truth)]), "c", about)

    def input(self, given: Input) -> sparql.Expression:
        if not isinstance(given, Scaled):
            return self.flag(given)
        value = self._value(given.feature, is_compared=False)
        term = _seconds(value.term) if given.feature.kind == "date" else value.term
        centre, scale = float(given.centre), float(given.scale)
        scaled = sparql.expression("($term - $centre) / $scale", term=term, centre=centre, scale=scale)
        raw = self.bind(sparql.Call("IF", (value.known, scaled, sparql.term(0.0))) if value.known else scaled, "x")
        return sparql.expression("IF(ABS($x) > $most, IF($x > 0, 1, -1) * $most, $x)", x=raw, most=float(FARTHEST))

    def test(self, condition: Condition, truth: bool = True, depth: int = 0) -> sparql.Expression:
        match condition:
            case Not(part):
                return self.test(part, not truth, depth)
            case Unknown():
                return _NO
            case Holds(head, body):
                if (condition, truth) not in self._rules:
                    self._rules[condition, truth] = self.flag(body, head if truth else f"not {head}", truth)
                return is_set(self._rules[condition, truth])
            case Missing(feature):
                known = self._value(feature).known or _YES
                return sparql.negation(known) if truth else known
            case Compare(RuleFeature(body=body, kind="boolean"), symbol, constant):
                outcomes = [each for each in (True, False) if OPERATORS[symbol](float(each), constant) == truth]
                return sparql.joined("||", [self.test(body, each, depth) for each in outcomes], _NO)
            case Compare(feature, symbol, str(category)):
                return self._among(feature, [category], (symbol == "=") == truth)
            case Compare(feature, symbol, constant):
                value, operator = self._value(feature), symbol if truth else OPPOSITE[symbol]
                return _if_known(value, sparql.Operation(operator, (value.term, _constant(feature, float(constant)))))
            case Among(feature, values, others):
                if truth or others is None:
                    return self._among(feature, list(values), truth)
                return self._among(feature, [each for each in others if each not in values], True)
        if depth > _DEEPEST:
            return is_set(self.flag(condition, truth=truth))
        k, parts = conditions.needed(condition, truth), [self.test(part, truth, depth + 1) for part in condition.parts]
        return sparql.at_least(k, parts) if parts else _NO if k > 0 else _YES

    def _among(self, feature: Feature, categories: list[str], truth: bool) -> sparql.Expression:
        value = self._value(feature)
        texts = [text for text, category in value.spellings.items() if category in categories]
        texts += [each for each in categories if each not in value.spellings and each not in value.spellings.values()]
        if not texts:
            return _NO if truth else value.known or _YES
        return _if_known(value, sparql.In(value.term, tuple(map(portable_text, texts)), negated=not truth))

    def _value(self, feature: Feature, is_compared: bool = True) -> Value:
        if feature not in self._values:
            if isinstance(feature, RuleFeature):
                value = self._of_rule(feature)
            else:
                slot = Slot(self.population, sparql.Variable(f"f{next(self.numbers)}"), is_compared)
                value = feature.exported(slot, self.context)
                self._joins.append(sparql.Comment(feature.name))
                for pattern in value.patterns:
                    (self._binds if isinstance(pattern, sparql.Bind) else self._joins).append(pattern)
            self._values[feature] = value
        return self._values[feature]

    def _of_rule(self, feature: RuleFeature) -> Value:
        if feature.kind == "boolean":
            holds = self.flag(feature.body, feature.name)
            return Value((), holds, sparql.joined("||", [is_set(holds), self.test(feature.body, False)]))
        shares = [self._share(parts, feature.name) for parts in alternatives(feature.body)] or [sparql.term(0.0)]
        return Value((), self.bind(chosen(greatest(shares, shares)), "m") if len(shares) > 1 else shares[0])

    def _share(self, parts: Sequence[Condition], about: str) -> sparql.Expression:
        if not parts:
            return sparql.term(1.0)
        n_true = sparql.count_of([self.test(part, depth=1) for part in parts])
        return self.bind(sparql.Operation("/", (n_true, sparql.term(float(len(parts))))), "m", about)


def is_set(flag: sparql.Variable) -> sparql.Expression:
    return sparql.Operation("=", (flag, sparql.term(1)))


def greatest(scores: Sequence[sparql.Expression], values: Sequence[sparql.Expression]) -> Choice:
    """Choose the value at the first of the greatest scores."""
    tests = (
        sparql.joined("&&", (sparql.Operation(">=", (score, other)) for other in scores[at + 1 :]))
        for at, score in enumerate(scores[:-1])
    )
    return list(zip(tests, values, strict=False)), values[-1]


def chosen(choice: Choice) -> sparql.Expression:
    """Return the value of the first option whose test holds. `?none` is never bound, so COALESCE goes on."""
    options = (sparql.Call("IF", (test, value, sparql.Variable("none"))) for test, value in choice[0])
    return sparql.Call("COALESCE", (*options, choice[1]))


def _constant(feature: Feature, value: float) -> sparql.Term:
    if feature.kind == "date":
        return moment_term(value)
    return sparql.term(measure_text(value) if feature.kind in ("boolean", "count") else value)


def _if_known(value: Value, test: sparql.Expression) -> sparql.Expression:
    return sparql.joined("&&", [value.known, test]) if value.known else test


def _seconds(time: sparql.Expression) -> sparql.Expression:
    year = sparql.expression("YEAR($time) - IF(MONTH($time) < 3, 1, 0)", time=time)
    return sparql.expression(_SECONDS, time=time, year=year)

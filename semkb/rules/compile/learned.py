"""Compiles tests of the features that an exported model names by their IRIs."""

from collections.abc import Callable

from semkb.features.feature import Feature
from semkb.rules.conditions import Among, Compare, Condition, Missing, Not, Unknown, all_of, any_of, negated
from semkb.rules.feature_iris import FEATURES, UNKNOWN, feature_at
from semkb.rules.syntax import clauses as owl
from semkb.rules.syntax.clauses import Expression, Unusable
from semkb.rules.syntax.terms import measure, short_name, term_text


def learned_test(expression: Expression, check: Callable[[str, str], None]) -> Condition | None:
    """None if the expression is about no such feature. `check` refuses a hidden term."""
    iri = expression.role.iri if isinstance(expression, owl.Some) else getattr(expression, "iri", "")
    if not iri.startswith(FEATURES):
        return None
    if iri.startswith(UNKNOWN):
        return Unknown(short_name(iri))
    try:
        feature = feature_at(iri)
    except ValueError:
        raise Unusable(
            f"the @prefix line of {short_name(iri)} is damaged. Export the model again", is_mistake=True
        ) from None
    for term in feature.terms_read():
        check(term, "property")
    return _test(feature, expression.filler) if isinstance(expression, owl.Some) else Compare(feature, "=", 1.0)


def _test(feature: Feature, values: Expression) -> Condition:
    def number(term: str) -> float:
        if (
            feature.kind == "category"
            or not (found := measure(term))
            or (found[0] == "date") != (feature.kind == "date")
        ):
            raise Unusable(
                f"{feature} is a {feature.kind}, so it cannot be compared with {term_text(term)}", is_mistake=True
            )
        return found[1]

    match values:
        case owl.Named() if owl.is_anything(values):
            return Not(Missing(feature))
        case owl.And(parts):
            return all_of(_test(feature, part) for part in parts)
        case owl.Complement(part):
            return negated(_test(feature, part))
        case owl.OneOf(terms) if feature.kind == "category":
            return Among(feature, tuple(map(term_text, terms)))
        case owl.OneOf(terms):
            return any_of(Compare(feature, "=", number(term)) for term in terms)
        case owl.Bound("<" | "<=" | ">" | ">=" as symbol, term):
            return Compare(feature, symbol, number(term))
    raise Unusable(f"{feature} can only be compared with a value", is_mistake=True)

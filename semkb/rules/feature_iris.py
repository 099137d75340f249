"""Writes and reads the IRIs by which rule text names a feature that no class expression can spell, such as a mean."""

import json
import re
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable
from dataclasses import replace

from semkb.codec import decode, encode
from semkb.features.columns import Column
from semkb.features.feature import Feature
from semkb.rules.conditions import Among, Compare, Condition, Missing, Not, Unknown, all_of, any_of, negated
from semkb.rules.syntax import clauses as owl
from semkb.rules.syntax.clauses import Expression, Unusable
from semkb.rules.syntax.terms import measure, short_name, term_text
from semkb.vocabulary import SEMKB

FEATURES = SEMKB + "feature/"
UNKNOWN = FEATURES + "unknown/"
"""The namespace of conditions that no data can settle."""
_LONGEST_DEFINITION = 10_000_000
Check = Callable[[str, str], None]
"""Takes an IRI and its kind, and raises `Unusable` if the term is hidden or means nothing."""


def feature_iri(feature: Feature) -> tuple[str, str]:
    """Return a namespace that holds the feature's definition, and a local name for people."""
    bare = replace(feature, categories=()) if isinstance(feature, Column) else feature
    packed = urlsafe_b64encode(zlib.compress(json.dumps(encode(bare), separators=(",", ":")).encode(), 9)).decode()
    return f"{FEATURES}{packed}/", "_".join(re.findall("[A-Za-z0-9]+", feature.name))[:80] or "value"


def feature_at(iri: str) -> Feature:
    """Return the feature that the IRI holds, or raise `ValueError` if it has been damaged."""
    try:
        packed = urlsafe_b64decode(iri.removeprefix(FEATURES).partition("/")[0])
        data = json.loads(zlib.decompressobj().decompress(packed, _LONGEST_DEFINITION))
        feature = decode(data, Feature)
        feature.check()
        return feature
    except (zlib.error, TypeError, RecursionError) as error:
        raise ValueError(str(error)) from None


def learned_test(expression: Expression, check: Check) -> Condition | None:
    """Compile a test of a feature that an IRI holds; return None for any other."""
    iri = expression.role.iri if isinstance(expression, owl.Some) else getattr(expression, "iri", "")
    if not iri.startswith(FEATURES):
        return None
    if iri.startswith(UNKNOWN):
        return Unknown(short_name(iri))
    try:
        feature = feature_at(iri)
    except ValueError:
        reason = f"the @prefix line of {short_name(iri)} is damaged. Export the model again"
        raise Unusable(reason, is_mistake=True) from None
    for term in feature.terms_read():
        check(term, "property")
    return _test(feature, expression.filler) if isinstance(expression, owl.Some) else Compare(feature, "=", 1.0)


def _test(feature: Feature, values: Expression) -> Condition:
    def number(term: str) -> float:
        found = None if feature.kind == "category" else measure(term)
        if not found or found[0] != feature.scale:
            reason = f"{feature} is a {feature.unit or feature.kind}, so it cannot be compared with {term_text(term)}"
            raise Unusable(reason, is_mistake=True)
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

"""IRIs by which rule text names a learned feature that no class expression can spell, such as a mean."""

import json
import re
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterator
from dataclasses import fields, is_dataclass, replace
from typing import Any

from semkb.codec import decode, encode
from semkb.features.columns import Column
from semkb.features.feature import Feature
from semkb.features.paths.feature import IsA, PathFeature, Step
from semkb.features.patterns.feature import GraphPattern, RowPattern
from semkb.features.queries.feature import QueryColumn
from semkb.vocabulary import SEMKB

FEATURES = SEMKB + "feature/"
UNKNOWN = FEATURES + "unknown/"
"""The namespace of conditions that no data can settle."""
_LONGEST_DEFINITION = 10_000_000


def feature_iri(feature: Feature) -> tuple[str, str]:
    """A namespace that holds the feature's definition, and a local name for people."""
    bare = replace(feature, categories=()) if isinstance(feature, Column) else feature
    packed = urlsafe_b64encode(zlib.compress(json.dumps(encode(bare), separators=(",", ":")).encode(), 9)).decode()
    return f"{FEATURES}{packed}/", "_".join(re.findall("[A-Za-z0-9]+", feature.name))[:80] or "value"


def feature_at(iri: str) -> Feature:
    """Raises `ValueError` if the IRI has been damaged."""
    try:
        packed = urlsafe_b64decode(iri.removeprefix(FEATURES).partition("/")[0])
        data = json.loads(zlib.decompressobj().decompress(packed, _LONGEST_DEFINITION))
        return decode(data, PathFeature | QueryColumn | GraphPattern | RowPattern)
    except (zlib.error, TypeError, RecursionError) as error:
        raise ValueError(str(error)) from None


def terms_read(value: Any) -> Iterator[str]:
    """The properties and classes that a feature reads. A query's are left out, since it sees no hidden fact."""
    if isinstance(value, Step | IsA):
        yield value.property if isinstance(value, Step) else value.iri
    if isinstance(value, GraphPattern):
        yield from re.findall("<([^<> ]+)>", json.dumps(encode(value), ensure_ascii=False))
    elif is_dataclass(value) or isinstance(value, tuple):
        for part in value if isinstance(value, tuple) else [getattr(value, field.name) for field in fields(value)]:
            yield from terms_read(part)

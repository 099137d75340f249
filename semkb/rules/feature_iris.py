"""IRIs by which rule text names a learned feature that no class expression can spell, such as a mean."""

import json
import re
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from dataclasses import replace

from semkb.codec import decode, encode
from semkb.features.columns import Column
from semkb.features.feature import Feature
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
        feature = decode(data, Feature)
        feature.check()
        return feature
    except (zlib.error, TypeError, RecursionError) as error:
        raise ValueError(str(error)) from None

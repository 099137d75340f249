"""Reads the values of literals, in arrays of N-Triples terms. `comparisons.py` does the same in SPARQL."""

import json
import re
from decimal import Decimal
from functools import cached_property
from threading import Lock

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from semkb.graph.scales import (
    DATATYPES,
    DAY,
    EXACT_BELOW,
    HOUR,
    MINUTE,
    PARTIAL_DATES,
    SPELT_DATE,
    SPELT_NUMBER,
    TEXT_TYPES,
    UNITS,
    ZONE,
    Scale,
    Unit,
    to_datetimes,
    unit_of,
)
from semkb.spellings import caseless
from semkb.vocabulary import XSD

_JSON = json.JSONDecoder(strict=False)
_TYPED_NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"
_DATE_FIELDS = (
    r"^(?P<year>-?\d+)(?:-(?P<month>\d\d))?(?:-(?P<day>\d\d))?"
    r"(?:[T ](?P<hour>\d\d):(?P<minute>\d\d)(?::(?P<second>[\d.]+))?"
    r"(?:Z| UTC|(?P<sign>[+-])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?|Z|[+-]\d\d:\d\d)?$"
)


def lexical_form(literal: str) -> str:
    """Return the literal's own text. Canonical N-Triples uses JSON's escapes."""
    return _JSON.raw_decode(literal)[0] if "\\" in literal else literal[1 : literal.rindex('"')]


def language_of(literal: str) -> str:
    suffix = literal[literal.rindex('"') + 1 :]
    return suffix[1:] if suffix.startswith("@") else ""


def datatype_of(term: str) -> str:
    """Return the datatype of a typed literal; nothing for any other term."""
    return term[term.rindex("<") + 1 : -1] if term.startswith('"') and term.endswith(">") else ""


def is_typed_number(term: str) -> bool:
    return bool(re.fullmatch(_literal(_TYPED_NUMBER, DATATYPES["number"]), term))


def is_large_integer(term: str) -> bool:
    """Return whether the term is a whole number that a double would mistake for its neighbours."""
    is_whole = re.fullmatch(_literal("[+-]?[0-9]+", ("integer", "decimal")), term)
    return bool(is_whole) and abs(Decimal(lexical_form(term))) >= EXACT_BELOW


def is_compared_by_text(term: str) -> bool:
    """Return whether the term equals any literal with its text. One with a datatype of its own may have a unit."""
    return term.startswith('"') and (datatype_of(term) or XSD).startswith(XSD) and not is_typed_number(term)


def is_truth(text: str) -> bool:
    return text.lower() in ("true", "false")


def spells_iri(term: str) -> bool:
    return term.startswith("<") and not term.startswith("<<")


def _literal(text: str, datatypes: tuple[str, ...]) -> str:
    return rf'"{text}"\^\^<{re.escape(XSD)}({"|".join(datatypes)})>'


class Literals:
    """The values of an array of literals, each kind decoded on first use."""

    def __init__(self, terms: pa.Array) -> None:
        self._terms = terms
        self._lowered: dict[int, str] = {}
        self._measures: dict[Scale, np.ndarray] = {}
        self._declared: dict[Scale, np.ndarray] = {}
        self._lock = Lock()
        self._code_of: dict[str, int] = {}

    def texts(self, positions: np.ndarray) -> list[str]:
        return list(map(lexical_form, self._terms.take(positions).to_pylist()))

    def lowered(self, positions: np.ndarray) -> list[str]:
        """Return the text of these literals in lower case."""
        wanted = positions.tolist()
        if new := list(set(wanted).difference(self._lowered)):
            self._lowered.update(zip(new, map(str.lower, self.texts(np.array(new))), strict=True))
        return list(map(self._lowered.__getitem__, wanted))

    def text_codes(self, positions: np.ndarray) -> np.ndarray:
        """Return a number for each literal, which is the same where texts differ only in case or spaces."""
        with self._lock:
            if len(new := np.unique(positions[self._codes[positions] < 0])):
                known = self._code_of
                self._codes[new] = [known.setdefault(caseless(text), len(known)) for text in self.lowered(new)]
            return self._codes[positions]

    def equal_to(self, positions: np.ndarray, term: str, any_case: bool = False) -> np.ndarray:
        """Mark the literals that have the value of a number or a text. `True` and `true` are always one value."""
        text = lexical_form(term)
        if is_typed_number(term):
            equal = self.numbers[positions] == float(text)
            if is_large_integer(term):
                equal[equal] = [Decimal(each) == Decimal(text) for each in self.texts(positions[equal])]
            return equal
        equal = self.text_codes(positions) == self._code_of.get(caseless(text))
        if not any_case:
            spell = str.lower if is_truth(text) else str
            equal[equal] = [spell(each) == spell(text) for each in self.texts(positions[equal])]
        return equal

    def measures(self, scale: Scale) -> np.ndarray:
        """Return each literal's place on the scale, NaN if it has none."""
        if scale not in self._measures:
            unit = unit_of(scale)
            positions, values = self._in(unit) if unit else self._dates() if scale == "date" else self._numbers()
            measures = np.full(len(self._terms), np.nan)
            measures[positions] = np.where(np.isinf(values), np.nan, values)
            self._measures[scale] = measures
        return self._measures[scale]

    @property
    def numbers(self) -> np.ndarray:
        return self.measures("number")

    @property
    def dates(self) -> np.ndarray:
        """Seconds since 1970 UTC."""
        return self.measures("date")

    def declared(self, scale: Scale) -> np.ndarray:
        """Mark the literals that are on the scale, and have one of its datatypes."""
        if scale not in self._declared:
            measured = np.flatnonzero(~np.isnan(self.measures(scale)))
            self._declared[scale] = np.zeros(len(self._terms), dtype=bool)
            self._declared[scale][measured] = _has_type(self._terms.take(measured), DATATYPES[scale])
        return self._declared[scale]

    def ordered_on(self, scale: Scale, positions: np.ndarray, properties: np.ndarray) -> np.ndarray:
        """Mark the literals that count as measures when features are chosen. `properties` numbers each one's property.

        A property holds measures if a datatype says so, or if all its values, blank ones aside, are texts that do.
        """
        is_measured = ~np.isnan(self.measures(scale)[positions])
        if not is_measured.any():
            return is_measured
        is_other = ~(is_measured & self.is_text[positions]) & ~self._is_blank[positions]
        is_declared = np.bincount(properties, self.declared(scale)[positions]) > 0
        return is_measured & (is_declared | (np.bincount(properties, is_other) == 0))[properties]

    @cached_property
    def is_text(self) -> np.ndarray:
        return ~_mask(pc.ends_with(self._terms, ">")) | _has_type(self._terms, TEXT_TYPES)

    @cached_property
    def is_compared_by_text(self) -> np.ndarray:
        return self.is_text | _mask(pc.match_substring(self._terms, f'"^^<{XSD}')) & ~self.declared("number")

    @cached_property
    def _is_blank(self) -> np.ndarray:
        """Mark the texts that mappers write for an empty cell."""
        return _mask(pc.match_substring_regex(self._terms, '^"(?i: *|nan)"'))

    @cached_property
    def _codes(self) -> np.ndarray:
        return np.full(len(self._terms), -1)

    def _matching(self, pattern: str) -> tuple[np.ndarray, pa.Array]:
        """Return the positions of the literals that start so, and their texts, which must hold no quote."""
        positions = np.flatnonzero(_mask(pc.match_substring_regex(self._terms, f"^({pattern})")))
        return positions, pc.list_element(pc.split_pattern(self._terms.take(positions), '"', max_splits=2), 1)

    def _numbers(self) -> tuple[np.ndarray, np.ndarray]:
        positions, texts = self._matching(f'"{SPELT_NUMBER}"|{_literal(_TYPED_NUMBER, DATATYPES["number"])}')
        return positions, pc.cast(texts, pa.float64()).to_numpy()

    def _dates(self) -> tuple[np.ndarray, np.ndarray]:
        forms = zip(PARTIAL_DATES, ("", "-[0-9]{2}"), strict=True)
        partial = (_literal(f"-?[0-9]{{4,5}}{month}{ZONE}?", (datatype,)) for datatype, month in forms)
        positions, texts = self._matching("|".join([f'"{SPELT_DATE}"', *partial]))
        return positions, _seconds(pc.extract_regex(texts, _DATE_FIELDS)) if len(positions) else np.zeros(0)

    def _in(self, unit: Unit) -> tuple[np.ndarray, np.ndarray]:
        typed, spelt = _literal(UNITS[unit].form, UNITS[unit].datatypes), UNITS[unit].spelt
        positions, found = self._matching(f'"{spelt}"|{typed}' if spelt else typed)
        if not len(positions):
            return positions, np.zeros(0)
        texts, total = found.to_pandas(), np.zeros(len(positions))
        for pattern, weight in UNITS[unit].weights.items():
            total += weight * texts.str.extract(pattern, expand=False).astype(float).fillna(0).to_numpy()
        return positions, np.where(texts.str.startswith("-"), -total, total) if unit == "duration" else total


def _mask(marks: pa.Array) -> np.ndarray:
    return marks.to_numpy(zero_copy_only=False)


def _has_type(terms: pa.Array, datatypes: tuple[str, ...]) -> np.ndarray:
    return np.any([_mask(pc.ends_with(terms, f'"^^<{XSD}{datatype}>')) for datatype in datatypes], axis=0)


def _seconds(fields: pa.StructArray) -> np.ndarray:
    """Return the moments that `_DATE_FIELDS` has taken apart, NaN for one that the calendar or the clock lacks."""

    def field(name: str, default: str = "0") -> np.ndarray:
        texts = fields.field(name)
        return pc.cast(pc.if_else(pc.equal(texts, ""), default, texts), pa.float64()).to_numpy()

    month, day, minute, second = field("month", "1"), field("day", "1"), field("minute"), field("second")
    months = ((field("year") - 1970) * 12 + month - 1).astype(np.int64).astype("datetime64[M]")
    next_months = months + np.timedelta64(1, "M")
    first, following = (each.astype("datetime64[D]").astype(float) for each in (months, next_months))
    clock = field("hour") * HOUR + minute * MINUTE + second
    zone = field("zone_hours") * HOUR + field("zone_minutes") * MINUTE
    seconds = (first + day - 1) * DAY + clock + np.where(_mask(pc.equal(fields.field("sign"), "-")), zone, -zone)
    is_day = (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)
    is_real = is_day & (clock <= DAY) & (minute < 60) & (second < 60)
    return np.where(is_real, to_seconds(pd.Series(to_datetimes(seconds))), np.nan)


def to_seconds(moments: pd.Series) -> np.ndarray:
    """Return seconds since 1970. A time without a zone is taken as UTC."""
    naive = moments.dt.tz_convert(None) if moments.dt.tz else moments
    return (naive.to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")

"""What a property's name tells of its values: that they are codes, results or levels, or only wrap another."""

import re
from functools import cache
from urllib.parse import unquote

from semkb.features.paths.steps import Path, Step
from semkb.vocabulary import local_name

_CODE = re.compile(r"(post|zip|bar)?code|coding|(item)?id|icd|loinc|snomed|rxnorm|cui|ndc|zip|sku|type|category")
_WHAT_IS_MEASURED = re.compile(
    r"code|item ?id|concept id|loinc|observed property|parameter|analyte|variable|(lab|test|lab test|metric)( name)?"
)
_CATEGORY = re.compile(r"country|nationality|continent|region|province|language|category|genre|keyword|tag|colou?r")
_RESULT = re.compile(r"^(v|measurement|reading)$|value|result")
_NOT_ADDITIVE = re.compile(
    r"\b(year|age|level|grade|stage|rank|position|rating|rate|ratio|percent(age)?|index|temperature|pressure|mean"
    r"|average|lat(itude)?|long?|longitude)\b"
)
WRAPPERS = ("v", "value", "coding", "code")
"""The names of FHIR's steps from a node to what it stands for."""


@cache
def _words(iri: str) -> tuple[str, ...]:
    """Return the words of a property's local name, without the class that FHIR R4 puts before a full stop."""
    name = unquote(local_name(iri)).rpartition(".")[2]
    return tuple(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())) or ("",)


def name_of(step: Step) -> str:
    return " ".join(_words(step.property))


def names_code(path: Path) -> bool:
    """Return whether the path's last step, or the one before a bare "value", is named as a code is."""
    if name_of(path[-1]) in ("v", "value") and path[1:]:
        return _words(path[-2].property)[-1] == "code"
    return bool(_CODE.fullmatch(_words(path[-1].property)[-1]))


def names_what_is_measured(step: Step) -> bool:
    return bool(_WHAT_IS_MEASURED.fullmatch(name_of(step).removeprefix("has ")))


def names_category(step: Step) -> bool:
    """Return whether the step leads to categories, however few members each of them has in the sample."""
    return not step.inverse and bool(_CATEGORY.fullmatch(_words(step.property)[-1]))


def names_result(step: Step) -> bool:
    return bool(_RESULT.search(name_of(step)))


def is_additive(step: Step) -> bool:
    """Return whether a total of the step's numbers may mean something, as one of ages or levels does not."""
    return not _NOT_ADDITIVE.search(name_of(step))

"""Names path features in the ontology's words."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from urllib.parse import unquote

from semkb.features.feature import measure_text, with_unique_names
from semkb.features.paths.feature import (
    Called,
    Contains,
    Either,
    Fails,
    Has,
    Is,
    IsA,
    NodeTest,
    NoneOf,
    Path,
    PathFeature,
    Step,
    Within,
)
from semkb.features.source import Source
from semkb.graph.literals import language_of, lexical_form
from semkb.vocabulary import TYPE, local_name

_LONGEST_LABEL = 60
_WORD_BREAK = re.compile(r"(?<=[a-z])([A-Z])(?=[a-z])")


def named(features: Sequence[PathFeature], source: Source, language: str) -> list[PathFeature]:
    """The features, each with a readable name that no other has."""
    terms = {term for f in features for term in terms_in(f.steps, f.start)}
    namer = _Namer(term_labels(terms, source, language))
    return with_unique_names(replace(feature, name=namer.feature(feature)) for feature in features)


def term_labels(terms: Iterable[tuple[str, bool]], source: Source, language: str) -> dict[str, str]:
    """A label for each (IRI, is it a property). Terms that share a label get their IRI's end added."""
    terms, sharing = sorted(terms), defaultdict(list)
    stated = source.labels((iri for iri, _ in terms), language)
    for iri, is_property in terms:
        label = "rdf:type" if iri == TYPE else stated[iri] or _from_iri(iri, is_property)
        sharing[_shortened(label), is_property].append(iri)
    labels = {}
    for (label, _), iris in sharing.items():
        ends = [local_name(iri) for iri in iris]
        for iri, end in zip(iris, ends, strict=True):
            labels[iri] = label if len(iris) == 1 else f"{label} ({end if ends.count(end) == 1 else iri})"
    return labels


def _from_iri(iri: str, is_property: bool) -> str:
    name = unquote(local_name(iri)) or iri
    return _WORD_BREAK.sub(lambda m: " " + m[1].lower(), name).replace("_", " ") if is_property else name


def _shortened(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 3] + "..."


def terms_in(steps: Path, tests: Sequence[NodeTest] = ()) -> Iterator[tuple[str, bool]]:
    for step in steps:
        yield step.property, True
        yield from terms_in((), step.where)
    for test in tests:
        match test:
            case IsA(iri):
                yield iri, False
            case Is(term) if term.startswith("<"):
                yield term[1:-1], False
            case Has(step):
                yield from terms_in((step,))
            case Either(options):
                yield from terms_in((), [each for option in options for each in option])
            case Fails(inner):
                yield from terms_in((), inner)


class _Namer:
    def __init__(self, labels: dict[str, str]) -> None:
        self.labels = labels

    def feature(self, feature: PathFeature) -> str:
        own = " and ".join(f"is a {self.test(t)}" if isinstance(t, IsA) else self.test(t) for t in feature.start)
        if not feature.steps:
            return own
        if feature.aggregate == "exists":
            text = self.statement(feature.steps)
        elif feature.single:
            text = self.path(feature.steps)
        else:
            text = f"{feature.aggregate}({self.path(feature.steps)})"
        return f"{own} and {text}" if own else text

    def statement(self, path: Path) -> str:
        tests = _shown(path[-1])
        if len(tests) > 1 or any(isinstance(test, Has) for test in tests):
            return f"{self.path(path)} exists"
        route = self.path((*path[:-1], path[-1].bare()))
        if not tests:
            return f"{route} exists"
        return f"{route} {'some ' if isinstance(tests[0], IsA | Called) else ''}{self.test(tests[0])}"

    def path(self, path: Path) -> str:
        return " / ".join(map(self.step, path))

    def step(self, step: Step) -> str:
        text = f"{'inverse ' if step.inverse else ''}{self.labels[step.property]}{'+' if step.transitive else ''}"
        tests = _shown(step)
        return f"{text} [{' and '.join(map(self.test, tests))}]" if tests else text

    def test(self, test: NodeTest) -> str:
        match test:
            case IsA(iri):
                return self.labels[iri]
            case Is(term) if term.startswith("<"):
                return f"= {self.labels[term[1:-1]]}"
            case Is(term) if term.endswith(">"):
                return f"= {_shortened(lexical_form(term))}"
            case Is(term):
                tag = language_of(term)
                return f'= "{_shortened(lexical_form(term))}"{"@" + tag if tag else ""}'
            case Contains(word):
                return f'contains "{word}"'
            case Within(operator, value, is_date):
                return f"{operator} {measure_text(value, is_date)}"
            case Has(step, at_least):
                return self.statement((step,)) if at_least == 1 else f"count({self.step(step)}) >= {at_least}"
            case Called(name):
                return name
            case Either(options, at_least) if at_least != 1:
                return f"{at_least} of ({', '.join(' and '.join(map(self.test, option)) for option in options)})"
            case Either(options):
                return f"({' or '.join(' and '.join(map(self.test, option)) for option in options)})"
            case Fails(tests):
                return f"not ({' and '.join(map(self.test, tests))})"
        raise AssertionError(test)


def _shown(step: Step) -> list[NodeTest]:
    """`NoneOf` only keeps hidden classes out of sight, which is reported elsewhere."""
    return [test for test in step.where if not isinstance(test, NoneOf)]

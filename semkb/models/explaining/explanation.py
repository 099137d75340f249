"""An explanation as plain data, and its outline of nested lines as text or HTML."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from html import escape
from pathlib import PurePath
from typing import Any, Literal

_MARKS = {True: "yes", False: "no", None: "?"}
_NEAR_MISSES_SHOWN = 3
_COLOURS = {"yes": "#1a7f37", "agrees": "#1a7f37", "no": "#cf222e", "overruled": "#cf222e"}


@dataclass(frozen=True)
class Fact:
    """A triple of the store, spelt as in N-Triples, with its wording in labels and the sources that state it."""

    subject: str
    predicate: str
    object: str
    text: str = ""
    sources: tuple[str, ...] = ()


@dataclass(frozen=True)
class Reason:
    """One condition or input of a model, evaluated for the entity.

    Attributes
    ----------
    condition : str
    holds : bool or None
        None if a missing value leaves it open, and for a number that the model weighs.
    value : str
        The entity's value of the feature, or how many of a rule's parts hold.
    weight : float or None
        In a model that adds things up: how much it speaks for the prediction and against the runner-up.
    facts : tuple of Fact
        The triples that give the value. If the path has no such value, those that it has instead.
    more : int
        How many further matches there are, whose triples are not listed.
    parts : tuple of Reason
        The conditions that it is made of.
    """

    condition: str
    holds: bool | None
    value: str = ""
    weight: float | None = None
    facts: tuple[Fact, ...] = ()
    more: int = 0
    parts: tuple[Reason, ...] = ()


@dataclass(frozen=True)
class ExpertRule:
    """An expert's rule for `label`, evaluated for the entity, and whether the model tests it.

    It `agrees` or is `overruled` if it fires or, being a necessary condition, is broken. Otherwise it is `silent`.
    """

    name: str
    label: str
    status: Literal["agrees", "overruled", "silent"]
    necessary: bool
    in_model: bool
    match: float
    reason: Reason


@dataclass(frozen=True, repr=False)
class Explanation:
    """Why a model gave an entity or row its label. `print` it, show it in a notebook, or take `as_dict()`.

    Attributes
    ----------
    entity : str or None
        The IRI, and in `entity_name` its label.
    prediction : the label, as `predict` gives it; `name` has it in the ontology's words.
    probabilities : dict
        By the classes' names.
    summary : str
        How the reasons lead to the prediction.
    reasons : tuple of Reason
    rules : tuple of ExpertRule
        The overruled ones come first.
    notes : tuple of str
    """

    entity: str | None
    entity_name: str
    prediction: Any
    name: str
    probabilities: dict[str, float]
    summary: str
    reasons: tuple[Reason, ...]
    rules: tuple[ExpertRule, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def overruled(self) -> tuple[ExpertRule, ...]:
        """The experts' rules that the prediction contradicts."""
        return tuple(rule for rule in self.rules if rule.status == "overruled")

    def as_dict(self) -> dict[str, Any]:
        """Return the explanation as dicts, lists, text and numbers, ready for JSON."""
        return asdict(self, dict_factory=lambda items: {k: list(v) if isinstance(v, tuple) else v for k, v in items})

    def __repr__(self) -> str:
        return _outline_text(_title(self), _outline(self))

    def _repr_html_(self) -> str:
        return as_html(self)


@dataclass(frozen=True)
class Line:
    mark: str
    text: str
    aside: str = ""
    below: Sequence[Line] = ()
    is_open: bool = True
    hint: str = ""


def as_html(explanation: Explanation, open_levels: int = 99) -> str:
    return _outline_html(_title(explanation), _outline(explanation), open_levels)


def _title(explanation: Explanation) -> str:
    chance = explanation.probabilities.get(explanation.name)
    return f"{explanation.entity_name}: {explanation.name}" + ("" if chance is None else f" (probability {chance:.2f})")


def _outline(explanation: Explanation) -> Iterator[Line]:
    yield Line("", explanation.summary, below=[_reason(reason) for reason in explanation.reasons])
    spoken = [rule for rule in explanation.rules if rule.status != "silent"]
    silent = [rule for rule in explanation.rules if rule.status == "silent"]
    lines = [*map(_rule, spoken + silent[:_NEAR_MISSES_SHOWN])]
    if rest := silent[_NEAR_MISSES_SHOWN:]:
        lines.append(Line("", f"and {len(rest):,} more that are silent", below=[*map(_rule, rest)], is_open=False))
    if lines:
        yield Line("", "The experts' rules:", below=lines)
    yield from (Line("", note) for note in explanation.notes)


def _rule(rule: ExpertRule) -> Line:
    role = f"{'required for' if rule.necessary else 'for'} {rule.label}"
    text = f"the rule {role}" if rule.name == rule.label else f"{rule.name}, {role}"
    aside = "; ".join(filter(None, [rule.reason.value, "the model tests it" if rule.in_model else ""]))
    return Line(rule.status, text, aside, _reason(rule.reason).below, is_open=rule.status == "overruled")


def _reason(reason: Reason) -> Line:
    below = [*map(_reason, reason.parts), *map(_fact, reason.facts)]
    if reason.more:
        below.append(Line("", f"and {reason.more:,} more"))
    if reason.weight:
        state = "does not hold" if reason.holds is False else ""
        aside = "; ".join(filter(None, [state, reason.value]))
        return Line(f"{reason.weight:+.3g}", reason.condition, aside, below)
    return Line(_MARKS[reason.holds], reason.condition, reason.value, below)


def _fact(fact: Fact) -> Line:
    sources = ", ".join(PurePath(name).name if PurePath(name).is_absolute() else name for name in fact.sources)
    return Line("", fact.text, sources, hint=f"{fact.subject} {fact.predicate} {fact.object}")


def _outline_text(title: str, lines: Iterable[Line]) -> str:
    def written(line: Line, indent: str) -> Iterator[str]:
        mark = f"[{line.mark}] " if line.mark else ""
        yield indent + mark + (f"{line.text}  ({line.aside})" if line.aside else line.text)
        for inner in line.below if line.is_open else ():
            yield from written(inner, indent + "    ")

    return "\n".join([title, *(text for line in lines for text in written(line, ""))])


def _outline_html(title: str, lines: Iterable[Line], open_levels: int) -> str:
    def written(line: Line, level: int = 0) -> str:
        mark = f'<b style="color:{_COLOURS.get(line.mark, "inherit")}">{escape(line.mark)}</b> ' if line.mark else ""
        aside = f' <span style="opacity:.7">({escape(line.aside)})</span>' if line.aside else ""
        text = f'{mark}<span title="{escape(line.hint)}">{escape(line.text)}</span>{aside}'
        if not line.below:
            return f'<div style="margin:.15em 0 .15em 1.1em">{text}</div>'
        below = "".join(written(each, level + 1) for each in line.below)
        inner = f'<div style="margin-left:1.2em">{below}</div>'
        state = " open" if line.is_open and level < open_levels else ""
        summary = f'<summary style="display:list-item;cursor:pointer">{text}</summary>'
        return f'<details style="margin:.15em 0"{state}>{summary}{inner}</details>'

    body = "".join(map(written, lines))
    return f'<div class="semkb-explanation"><p><b>{escape(title)}</b></p>{body}</div>'

"""An explanation as plain data, and the lines in which it is shown."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import PurePath
from typing import Any, Literal, NamedTuple

from semkb.errors import counted
from semkb.models.explaining.outline import Line, outline_html, outline_text
from semkb.vocabulary import SUBCLASS_OF

_MARKS = {True: "yes", False: "no", None: "?"}
_NEAR_MISSES_SHOWN, _FACTS_SHOWN = 3, 6


@dataclass(frozen=True)
class Fact:
    """A triple of the store, spelt as in N-Triples, with its `text` in `labels`, and the sources that state it."""

    subject: str
    predicate: str
    object: str
    text: str = ""
    sources: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()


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
    points : int or None
        On a scorecard, the number that is shown: the weight, but with two classes the card's own points. For a
        missing line, the runner-up's points.
    folded : bool
        Whether it only sums up lesser reasons, which are its parts.
    """

    condition: str
    holds: bool | None
    value: str = ""
    weight: float | None = None
    facts: tuple[Fact, ...] = ()
    more: int = 0
    parts: tuple[Reason, ...] = ()
    points: int | None = None
    folded: bool = False


class Decision(NamedTuple):
    """What a model itself says about a row. `Explanation` describes the fields."""

    summary: str
    reasons: Sequence[Reason]
    runner_up: str | None = None
    missing: Sequence[Reason] = ()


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
        The few that decide, and then one that folds the rest.
    rules : tuple of ExpertRule
        The overruled ones come first.
    notes : tuple of str
    runner_up : str or None
        The name of the class that comes second.
    missing : tuple of Reason
        Conditions that do not hold, and that would speak for the runner-up.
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
    runner_up: str | None = None
    missing: tuple[Reason, ...] = ()

    @property
    def overruled(self) -> tuple[ExpertRule, ...]:
        """The experts' rules that the prediction contradicts."""
        return tuple(rule for rule in self.rules if rule.status == "overruled")

    def as_dict(self) -> dict[str, Any]:
        """Return the explanation as dicts, lists, text and numbers, ready for JSON."""
        return asdict(self, dict_factory=lambda items: {k: list(v) if isinstance(v, tuple) else v for k, v in items})

    def __repr__(self) -> str:
        return outline_text(_title(self), _outline(self))

    def _repr_html_(self) -> str:
        return as_html(self)


def as_html(explanation: Explanation, open_levels: int = 99) -> str:
    return outline_html(_title(explanation), _outline(explanation), open_levels)


def _title(explanation: Explanation) -> str:
    chance = explanation.probabilities.get(explanation.name)
    return f"{explanation.entity_name}: {explanation.name}" + ("" if chance is None else f" (probability {chance:.2f})")


def _outline(explanation: Explanation) -> Iterator[Line]:
    yield Line("", explanation.summary, below=[*_deciding(explanation.reasons)])
    if explanation.missing:
        heading = f"Missing for the runner-up, {explanation.runner_up}:"
        pairs = zip(_deciding(explanation.missing), explanation.missing, strict=True)
        yield Line(
            "", heading, below=[line if reason.parts else replace(line, is_open=False) for line, reason in pairs]
        )
    spoken = [rule for rule in explanation.rules if rule.status != "silent"]
    silent = [rule for rule in explanation.rules if rule.status == "silent"]
    lines = [*map(_rule, spoken + silent[:_NEAR_MISSES_SHOWN])]
    if rest := silent[_NEAR_MISSES_SHOWN:]:
        lines.append(Line("", f"and {len(rest):,} more that are silent", below=[*map(_rule, rest)], is_open=False))
    if lines:
        yield Line("", "The experts' rules:", below=lines)
    yield from (Line("", note) for note in explanation.notes)


def _rule(rule: ExpertRule) -> Line:
    effect = "not met, which rules that class out" if rule.necessary and rule.status != "silent" else ""
    aside = "; ".join(filter(None, [effect, rule.reason.value, "the model tests it" if rule.in_model else ""]))
    return Line(
        rule.status, rule.reason.condition, aside, _reason(rule.reason).below, is_open=rule.status == "overruled"
    )


def _reason(reason: Reason, is_open: bool = True) -> Line:
    # What each of a rule's conditions rests on in turn would bury the reasons.
    below = [_reason(part, reason.folded or len(reason.parts) == 1) for part in reason.parts]
    facts, is_open = [*_facts(reason.facts)], is_open and not reason.folded
    if len(rest := facts[_FACTS_SHOWN:]) > 1:
        facts[_FACTS_SHOWN:] = [Line("", f"and {len(rest):,} more facts", below=rest, is_open=False)]
    below += facts
    if reason.more:
        below.append(Line("", f"and {counted(reason.more, 'more match', 'more matches')}"))
    if reason.points is None and not reason.weight:
        return Line("" if reason.folded else _MARKS[reason.holds], reason.condition, _aside(reason), below, is_open)
    mark = f"{reason.weight:+.3g}" if reason.points is None else f"{reason.points:+}"
    return Line(mark, reason.condition, _aside(reason), below, is_open)


def _aside(reason: Reason) -> str:
    """Return the value, unless the condition has just said it."""
    value, _, rest = reason.value.partition("; ")
    is_said = reason.holds and value.startswith("it is ") and reason.condition.endswith(value.removeprefix("it"))
    return rest if is_said else reason.value


def _deciding(reasons: Sequence[Reason]) -> Iterator[Line]:
    """Yield the reasons' lines. Of two that rest on the same, only the first is open."""
    seen: list[Sequence[Line]] = []
    for line in map(_reason, reasons):
        yield replace(line, is_open=line.is_open and line.below not in seen)
        seen.append(line.below)


def _facts(facts: Sequence[Fact]) -> Iterator[Line]:
    for chain in _chains(facts):
        if len(chain) == 1:
            yield _fact(chain[0])
        else:
            text = " - ".join([*chain[0].labels[:2], *chain[-1].labels[2:]])
            aside = "; ".join(filter(None, [f"in {len(chain)} steps", _sources(chain)]))
            yield Line("", text, aside, [*map(_fact, chain)], is_open=False)


def _chains(facts: Sequence[Fact]) -> Iterator[list[Fact]]:
    """Yield the facts in runs, each of which follows one property from node to node, as up a hierarchy."""
    leaving = defaultdict[tuple[str, str], list[Fact]](list)
    for fact in (facts := list(dict.fromkeys(facts))):
        leaving[fact.subject, fact.predicate].append(fact)
    following = {fact: found[0] for fact in facts if len(found := leaving[fact.object, fact.predicate]) == 1}
    inner, chains = set(following.values()), dict[Fact, list[Fact]]()
    for first in (fact for fact in facts if fact not in inner):
        chain = [first]
        while chain[-1] in following and following[chain[-1]] not in chain:
            chain.append(following[chain[-1]])
        # Two steps along another property, as to a friend's friend, are each worth reading.
        if len(chain) > (1 if first.predicate == f"<{SUBCLASS_OF}>" else 2):
            chains[first] = chain
    joined = {fact for chain in chains.values() for fact in chain}
    yield from (chains.get(fact, [fact]) for fact in facts if fact in chains or fact not in joined)


def _fact(fact: Fact) -> Line:
    return Line("", fact.text, _sources([fact]), hint=f"{fact.subject} {fact.predicate} {fact.object}")


def _sources(facts: Sequence[Fact]) -> str:
    names = dict.fromkeys(name for fact in facts for name in fact.sources)
    return ", ".join(PurePath(name).name if PurePath(name).is_absolute() else name for name in names)

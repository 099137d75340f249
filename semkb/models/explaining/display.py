"""An explanation as text and as HTML. Both are one outline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import PurePath

from semkb.models.explaining.explanation import ExpertRule, Explanation, Fact, Reason

_MARKS = {True: "yes", False: "no", None: "?"}
_COLOURS = {"yes": "#1a7f37", "agrees": "#1a7f37", "no": "#cf222e", "overruled": "#cf222e"}
_NEAR_MISSES_SHOWN = 3


@dataclass(frozen=True)
class _Line:
    mark: str
    text: str
    aside: str = ""
    below: Sequence["_Line"] = ()
    is_open: bool = True
    hint: str = ""


def as_text(explanation: Explanation) -> str:
    def written(line: _Line, indent: str) -> Iterator[str]:
        yield f"{indent}{f'[{line.mark}] ' * bool(line.mark)}{line.text}{f'  ({line.aside})' * bool(line.aside)}"
        for inner in line.below if line.is_open else ():
            yield from written(inner, indent + "    ")

    return "\n".join([_title(explanation), *(text for line in _outline(explanation) for text in written(line, ""))])


def as_html(explanation: Explanation, open_levels: int = 99) -> str:
    def written(line: _Line, level: int = 0) -> str:
        mark = f'<b style="color:{_COLOURS.get(line.mark, "inherit")}">{escape(line.mark)}</b> ' * bool(line.mark)
        aside = f' <span style="opacity:.7">({escape(line.aside)})</span>' * bool(line.aside)
        text = f'{mark}<span title="{escape(line.hint)}">{escape(line.text)}</span>{aside}'
        if not line.below:
            return f'<div style="margin:.15em 0 .15em 1.1em">{text}</div>'
        below = "".join(written(each, level + 1) for each in line.below)
        inner = f'<div style="margin-left:1.2em">{below}</div>'
        is_open = line.is_open and level < open_levels
        summary = f'<summary style="display:list-item;cursor:pointer">{text}</summary>'
        return f'<details style="margin:.15em 0"{" open" * is_open}>{summary}{inner}</details>'

    body = "".join(map(written, _outline(explanation)))
    return f'<div class="semkb-explanation"><p><b>{escape(_title(explanation))}</b></p>{body}</div>'


def _title(explanation: Explanation) -> str:
    chance = explanation.probabilities.get(explanation.name)
    return f"{explanation.entity_name}: {explanation.name}" + ("" if chance is None else f" (probability {chance:.2f})")


def _outline(explanation: Explanation) -> Iterator[_Line]:
    yield _Line("", explanation.summary, below=[_reason(reason) for reason in explanation.reasons])
    spoken = [rule for rule in explanation.rules if rule.status != "silent"]
    silent = [rule for rule in explanation.rules if rule.status == "silent"]
    lines = [*map(_rule, spoken + silent[:_NEAR_MISSES_SHOWN])]
    if rest := silent[_NEAR_MISSES_SHOWN:]:
        lines.append(_Line("", f"and {len(rest):,} more that are silent", below=[*map(_rule, rest)], is_open=False))
    if lines:
        yield _Line("", "The experts' rules:", below=lines)
    yield from (_Line("", note) for note in explanation.notes)


def _rule(rule: ExpertRule) -> _Line:
    role = f"{'required for' if rule.necessary else 'for'} {rule.label}"
    text = f"the rule {role}" if rule.name == rule.label else f"{rule.name}, {role}"
    aside = "; ".join(filter(None, [rule.reason.value, "the model tests it" * rule.in_model]))
    return _Line(rule.status, text, aside, _reason(rule.reason).below, is_open=rule.status == "overruled")


def _reason(reason: Reason) -> _Line:
    below = [*map(_reason, reason.parts), *map(_fact, reason.facts)]
    below += [_Line("", f"and {reason.more:,} more")] * bool(reason.more)
    if reason.weight:
        state = "" if reason.holds is not False else "does not hold"
        aside = "; ".join(filter(None, [state, reason.value]))
        return _Line(f"{reason.weight:+.3g}", reason.condition, aside, below)
    return _Line(_MARKS[reason.holds], reason.condition, reason.value, below)


def _fact(fact: Fact) -> _Line:
    sources = ", ".join(PurePath(name).name if PurePath(name).is_absolute() else name for name in fact.sources)
    return _Line("", fact.text, sources, hint=f"{fact.subject} {fact.predicate} {fact.object}")

"""Nested lines, as indented text or as HTML that folds."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from html import escape

_COLOURS = {"yes": "#1a7f37", "agrees": "#1a7f37", "no": "#cf222e", "overruled": "#cf222e"}


@dataclass(frozen=True)
class Line:
    mark: str
    text: str
    aside: str = ""
    below: Sequence[Line] = ()
    is_open: bool = True
    hint: str = ""


def outline_text(title: str, lines: Iterable[Line]) -> str:
    def written(line: Line, indent: str) -> Iterator[str]:
        mark = f"[{line.mark}] " if line.mark else ""
        yield indent + mark + (f"{line.text}  ({line.aside})" if line.aside else line.text)
        for inner in line.below if line.is_open else ():
            yield from written(inner, indent + "    ")

    return "\n".join([title, *(text for line in lines for text in written(line, ""))])


def outline_html(title: str, lines: Iterable[Line], open_levels: int) -> str:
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

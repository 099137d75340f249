"""Indexes a column's distinct cells by their meaning, so that a test looks only at cells that may pass it."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass

from semkb.graph.names import loosely
from semkb.tables.cells import TRUTHS, Range
from semkb.vocabulary import expand


@dataclass(frozen=True)
class Meaning:
    """What a cell stands for: its `text` ("" for no value), and its `span` if that is a number or a range."""

    text: str
    span: Range | None


class CellIndex:
    """`texts` are the cells' meanings, and `loose_cells` the cells themselves without case and spacing."""

    def __init__(self, cells: Mapping[str, Meaning], prefixes: Mapping[str, str]) -> None:
        self.texts, self.loose_cells = {meaning.text for meaning in cells.values()}, set(map(loosely, cells))
        self._cells, self._positions = list(cells), defaultdict[Hashable, list[int]](list)
        for at, meaning in enumerate(cells.values()):
            text, span = meaning.text, meaning.span
            truth = TRUTHS.get(text.lower())
            keys: list[Hashable] = [("name", loosely(text)), expand(text, prefixes), ("truth", truth)]
            if span is not None:
                keys.append(("number", span.low if span.low == span.high else None))
            for key in keys:
                self._positions[key].append(at)

    def like(
        self, names: Iterable[str], iris: Iterable[str] = (), numbers: Iterable[float] = (), truths: Iterable[bool] = ()
    ) -> list[str]:
        """Return the cells that may stand for one of these values, in column order. Any range may hold a number."""
        keys: set[Hashable] = {*(("name", loosely(name)) for name in names), *iris}
        keys |= {("number", each) for number in numbers for each in (number, None)}
        keys |= {("truth", truth) for truth in truths}
        return [self._cells[at] for at in sorted({at for key in keys for at in self._positions.get(key, ())})]

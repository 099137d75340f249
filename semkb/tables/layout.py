"""Finds the table in a grid: the titles above it, its header, its rows and the totals below."""

import math
import re
from collections.abc import Collection, Sequence
from itertools import chain, count, pairwise

from semkb.errors import InputError, some_of, warn
from semkb.tables.columns import may_be_gap
from semkb.tables.dates import is_date
from semkb.tables.grid import Grid
from semkb.tables.numbers import decimal_marks, is_number, parse_numbers

_MOST_TITLE_ROWS = 30
_SAMPLED_ROWS = 200
_TOTAL = re.compile(r"(grand )?(totals?|sum|totaal|totale|summe|gesamt):?", re.IGNORECASE)
_YEAR = re.compile(r"(19|20)[0-9]{2}")
_SMALL_WHOLE_NUMBER = re.compile(r"[0-9]{1,9}")
_UNNAMED = re.compile(r"column[0-9]+")
_IRI = re.compile(r"<?(\w+://|urn:)\S+")

Header = bool | Sequence[str] | None


def find_table(grid: Grid, header: Header, expected: Collection[str] = ()) -> tuple[list[str], Grid]:
    """Return the column names and the data rows, each with one cell per name and numbered from 1.

    `expected` has names of the training table's columns, which tell a header from data however few the rows are.
    """
    if not grid.rows:
        raise InputError(f"{grid.source}: there is no table in it: it is empty.")
    if titles := _count_titles(grid, header):
        skipped = some_of((repr(" ".join(filter(None, row))) for row in grid.rows[:titles]), 3)
        warn(f"{grid.place(titles)}: the table starts here; left out the lines above it: {skipped}.")
        grid = grid.part(titles)
    grid = _rectangular(grid)
    if header is None and expected and set(expected) <= set(grid.rows[0]):
        header = True
    elif header is None and expected and all(map(_UNNAMED.fullmatch, expected)) and all(grid.rows[0]):
        header = bool(_names_values(grid.rows[0], grid.rows[1:]))
    elif header is None:
        header = not _starts_with_data(grid.rows)
        if not header:
            warn(
                f"{grid.place(0)}: the first row looks like data, so the columns are named column1, column2"
                " and so on. Pass `header=False` to confirm, or `header=True` if it holds the names."
            )
    before = grid.numbers[0] if header is True else grid.numbers[0] - 1
    grid.numbers = [number - before for number in grid.numbers]
    if header is True:
        _refuse_second_header(grid)
        return _unique_names(grid.rows[0], grid.source), _without_totals(_without_dashes(grid.part(1)))
    width = len(grid.rows[0])
    names = [""] * width if header is False else list(header)
    if len(names) != width:
        raise InputError(f"{grid.source}: it has {width} columns, but `header` names {len(names)}.")
    return _unique_names(names, grid.source), _without_totals(grid)


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _is_value(text: str) -> bool:
    return text.isdigit() or is_number(text) or is_date(text) or bool(_IRI.fullmatch(text))


def _count_titles(grid: Grid, header: Header) -> int:
    """Count the title rows above the table. They are much emptier than its first row, or set apart from it."""
    rows = grid.rows[:_SAMPLED_ROWS]
    widest = max(map(_filled, rows))
    titles = 0
    for start in range(1, min(len(rows) - 1, _MOST_TITLE_ROWS + 1)):
        above, width = max(map(_filled, rows[:start])), _filled(rows[start])
        if above == widest or _is_value(next(filter(None, rows[start - 1]))):
            break
        apart = grid.lines[start] > grid.lines[start - 1] + 1
        if above >= width or not (apart or 2 * above <= width):
            continue
        if header is True or (header is None and not _starts_with_data(rows[start:])):
            # Above two columns of text, a lone word may as well be the header of one column.
            is_plain = width > 2 or _names_values(rows[start], rows[start + 1 :])
            if apart or (is_plain and not _names_values(rows[start - 1], rows[start:])):
                titles = start
        elif (apart or len(rows[start - 1]) == 1) and 2 * above <= width:
            titles = start
    return titles


def _rectangular(grid: Grid) -> Grid:
    """Return the grid without columns that hold nothing, not even a name."""
    first = grid.rows[0]
    needed = max(at for at, cell in enumerate(first) if cell) + 1
    for at, row in enumerate(grid.rows):
        if len(row) == len(first):
            continue
        if len(row) < needed or any(row[len(first) :]):
            raise InputError(
                f"{grid.place(at)}: this row has {len(row)} {'cell' if len(row) == 1 else 'cells'}, but line"
                f" {grid.lines[0]} has {len(first)}. "
                + ("Put quotes around cells that hold" if len(row) > needed else "End each empty cell with")
                + f" {grid.separator!r}, or delete the line if it is not data."
                " If the separator or the first line is wrong, pass `separator=` or `skip=`."
            )
        grid.rows[at] = (row + [""] * len(first))[: len(first)]
    used = [at for at in range(len(first)) if any(row[at] for row in grid.rows)]
    if len(used) < len(first):
        grid.rows = [[row[at] for at in used] for row in grid.rows]
    return grid


def _cells_below(rows: list[list[str]], at: int) -> list[str]:
    return [row[at] for row in rows[:_SAMPLED_ROWS] if at < len(row) and not may_be_gap(row[at])]


def _holds_values(cells: list[str]) -> bool:
    return bool(cells) and all(map(_is_value, cells))


def _names_values(row: list[str], below: list[list[str]]) -> int:
    """Count the columns in which the row has a word above nothing but numbers, dates or IRIs."""
    return sum(
        not may_be_gap(cell) and not _is_value(cell) and _holds_values(_cells_below(below, at))
        for at, cell in enumerate(row)
    )


def _starts_with_data(rows: list[list[str]]) -> bool:
    """Return whether the first row is like the others: a value above values, or a word that its column repeats."""
    first, below = rows[0], [row for row in rows[1:] if row != rows[0]]
    if _names_values(first, below) or _is_numbered_header(first, below):
        return False
    if 2 * _filled(first) < len(first):
        return True
    like_data = [
        _holds_values(_cells_below(below, at)) if _is_value(cell) else _cells_below(below, at).count(cell) > 1
        for at, cell in enumerate(first)
        if cell
    ]
    return any(like_data) if any(map(_is_value, first)) else sum(like_data) * 3 >= len(like_data)


def _is_numbered_header(row: list[str], below: list[list[str]]) -> bool:
    """Return whether the row counts up, in years or small whole numbers, above columns of other numbers."""
    numbered = {at: cell for at, cell in enumerate(row) if _is_value(cell)}
    cells = [cell for at in numbered for cell in _cells_below(below, at)]
    for kind, fewest in ((_YEAR, 2), (_SMALL_WHOLE_NUMBER, 3)):
        if len(numbered) >= fewest and all(map(kind.fullmatch, numbered.values())):
            counts_up = all(int(after) == int(before) + 1 for before, after in pairwise(numbered.values()))
            return counts_up and 2 * sum(bool(kind.fullmatch(cell)) for cell in cells) < len(cells)
    return False


def _without_dashes(body: Grid) -> Grid:
    """Return the rows without a first one that only underlines the header, or stands in for units."""
    if len(body.rows) < 2 or len(body.rows[0]) < 2 or "".join(body.rows[0]).strip("-"):
        return body
    if not any(_holds_values(_cells_below(body.rows[1:], at)) for at in range(len(body.rows[0]))):
        return body
    warn(f"{body.place(0)}: left out this row, which holds only dashes.")
    return body.part(1)


def _refuse_second_header(grid: Grid) -> None:
    names, rows = grid.rows[0], grid.rows[1:]
    if len(names) > 1 and names in rows:
        raise InputError(
            f"{grid.place(rows.index(names) + 1)}: this line repeats the header, as when two files are"
            " joined. Delete it, or pass `header=False` if both lines are data."
        )
    if len(rows) > 3 and _names_values(rows[0], rows[1:]) > 1 and not any(map(_is_value, rows[0])):
        raise InputError(
            f"{grid.place(1)}: this line has words where the rows below have numbers, like a row of units"
            f" or a second header. Delete it, or pass `skip={grid.lines[1] - 1}` if it holds the names."
        )


def _without_totals(body: Grid) -> Grid:
    """Return the rows without a last one that calls itself a total and does add up a column."""
    if len(body.rows) < 3 or not _TOTAL.fullmatch(next(filter(None, body.rows[-1]))):
        return body
    for at, cell in enumerate(body.rows[-1]):
        cells = [row[at] for row in body.rows if not may_be_gap(row[at])]
        for mark in decimal_marks(cells) if is_number(cell) else []:
            numbers = parse_numbers(cells, mark)
            if numbers is not None and math.isclose(numbers.iloc[:-1].sum(), numbers.iloc[-1], rel_tol=1e-3):
                warn(f"{body.place(-1)}: left out this row, which holds the totals of the rows above.")
                return body.part(0, -1)
    warn(f"{body.place(-1)}: this row calls itself a total but adds up no column, so it is kept as data.")
    return body


def _unique_names(written: list[str], source: str) -> list[str]:
    """Number the unnamed columns, and add `_2` to the second of a name."""
    taken = set(written)
    names: list[str] = []
    for position, given in enumerate(written, 1):
        name = given
        if not given or given in names:
            base = given or f"column{position}"
            name = next(n for n in chain([base], (f"{base}_{nth}" for nth in count(2))) if n not in taken)
            taken.add(name)
        if given and name != given:
            warn(f"{source}: two columns are named {given!r}; the later one is now {name!r}.")
        names.append(name)
    return names

"""Compiles conditions on a property's values into conditions on a table's columns."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from semkb.errors import did_you_mean, some_of
from semkb.features.columns import Column
from semkb.features.patterns.on_rows import Cells
from semkb.graph.names import NameIndex, loosely
from semkb.rules import conditions
from semkb.rules.compile.binding import FALSE, TRUE
from semkb.rules.compile.lexicon import Lexicon
from semkb.rules.compile.sparql import SparqlWriter
from semkb.rules.conditions import NEVER, Among, Compare, Condition, Missing, Not, Unknown, all_of, any_of, negated
from semkb.rules.syntax import clauses as owl
from semkb.rules.syntax.clauses import Expression, Unusable
from semkb.rules.syntax.terms import NUMBER_TYPES, Term, is_name, literal, measure, plain_literal, term_text
from semkb.tables.cells import TRUTHS, Range, as_range, as_text
from semkb.tables.datasets.mapped_facts import mapping_typos
from semkb.tables.datasets.mapping import ColumnMapping, TableMapping
from semkb.vocabulary import expand

_MOST_NAMED = 200


def are_truths(texts: Iterable[str]) -> bool:
    """Return whether each is a word for yes or no."""
    return all(text.lower() in TRUTHS for text in texts)


class NoForm(Exception):
    """The condition is neither a test of a column nor a path."""


@dataclass(frozen=True, eq=False)
class MappedColumn:
    """A column, as one entry of the mapping reads it."""

    feature: Column
    entry: ColumnMapping

    @property
    def name(self) -> str:
        return self.feature.name

    @property
    def kind(self) -> str:
        return self.feature.kind


@dataclass(frozen=True)
class Meaning:
    """What a cell stands for: its `text` ("" for no value), and its `span` if that is a number or a range."""

    text: str
    span: Range | None


class CellIndex:
    """Indexes a column's distinct cells by their meaning, so that a test looks only at cells that may pass it.

    `texts` are the cells' meanings, and `loose_cells` the cells themselves without case and spacing.
    """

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


class TableCompiler:
    """Compiles tests of properties against a table. `notes` collects what may well be a typo, but is no error."""

    def __init__(self, columns: Mapping[Column, np.ndarray], mapping: TableMapping, lexicon: Lexicon) -> None:
        self.values, self.mapping, self.lexicon = columns, mapping, lexicon
        self.notes: dict[str, None] = {}
        self.names = NameIndex()
        for column in (MappedColumn(each, entry) for each in columns for entry in mapping.entries(each.column)):
            if not (mapped := column.entry.property) or column.entry is mapping.of(column.feature.column):
                self.names.add(column, column.name, expand(column.name, lexicon.prefixes))
            if mapped:
                iri = lexicon.resolve(mapped, "property") or mapped
                self.names.add(column, mapped, expand(mapped, lexicon.prefixes), iri)
        present = {mapping.of(column.column).column for column in columns}
        self._absent = [entry for entry in mapping.columns if entry.property and entry.column not in present]
        self.columns_of, self._cells = cache(self._columns_of), cache(self._cells_of)
        self._index = cache(lambda column: CellIndex(self._cells(column), lexicon.prefixes))

    def note(self, text: str) -> None:
        self.notes[text] = None

    def note_typos(self, withheld: Iterable[str]) -> None:
        """Note the mapping's names that the ontology lacks, and its columns that the table lacks."""
        for typo in mapping_typos(self.mapping, self.lexicon.stores):
            self.note(typo)
        present = [column.column for column in self.values]
        for name in self.mapping.absent([*present, *withheld]) if present else ():
            self.note(f"The mapping has an entry for {name!r}, which is no column.{did_you_mean(name, present)}")

    def has(self, name: str) -> bool:
        return bool(self.names.lookup([name], [name]))

    def _columns_of(self, iri: str) -> list[MappedColumn]:
        """Return the columns that give values of the property."""
        names = self.lexicon.names(iri)
        for exact, loose in (([iri], []), (names, []), ([], names)):
            found = self.names.lookup(exact, loose)
            if not is_name(iri) and exact != [iri]:
                found = [each for each in found if not self._means_another(each, iri)]
            if len(found) > 1 and not all(column.entry.property for column in found):
                raise Unusable(
                    f"{names[0]!r} could be the column {found[0].name!r} or {found[1].name!r}. Spell it exactly.",
                    is_mistake=True,
                )
            if found:
                return found
        return []

    def _means_another(self, column: MappedColumn, iri: str) -> bool:
        mapped = column.entry.property
        return bool(mapped) and not self.lexicon.is_called(iri, mapped)

    def flag(self, column: MappedColumn) -> Condition:
        """Compile a column of yes and no that is used as a condition itself."""
        cells = self._cells(column)
        if column.kind == "date" or not are_truths(each.text for each in cells.values() if each.text):
            raise Unusable(f"the column {column.name!r} is not yes or no. Compare it with a value.", is_mistake=True)
        return self._test(column, owl.OneOf((TRUE,)))

    def restriction(self, expression: owl.Some | owl.Only | owl.Count) -> Condition:
        if isinstance(expression, owl.Only):
            return negated(self.restriction(owl.Some(expression.role, owl.Complement(expression.filler))))
        columns = self.columns_of(expression.role.iri)
        tests = [self._test(column, expression.filler) for column in columns]
        unseen = self.unseen(expression.role.iri, expression.filler)
        if len(columns) == 1 and isinstance(expression.filler, owl.OneOf):
            self._note_near_misses(columns[0], expression.filler.terms)
        if isinstance(expression, owl.Some):
            return any_of([*tests, *unseen])
        tests = [*self._by_value(columns, tests), *unseen]
        too_many = NEVER if expression.most is None else conditions.at_least(expression.most + 1, tests)
        return all_of([conditions.at_least(expression.least, tests), negated(too_many)])

    def unseen(self, iri: str, filler: Expression = owl.THING) -> list[Condition]:
        """Return an unknown for each mapped column that is hidden or absent, and could give the property the value."""
        found: list[Condition] = []
        for entry in self._absent:
            if self.lexicon.is_called(iri, entry.property):
                column = MappedColumn(Column(entry.column, name=entry.column, kind="category"), entry)
                with suppress(Unusable, NoForm):
                    if entry.values and self._test(column, filler) == NEVER:
                        continue
                found.append(Unknown(entry.column))
        return found

    def _by_value(self, columns: list[MappedColumn], tests: list[Condition]) -> list[Condition]:
        """Return the tests to count, in which a value that two columns give counts once."""
        givers = defaultdict[str, list[int]](list)
        for at, column in enumerate(columns):
            texts = (meaning.text for meaning in self._cells(column).values() if tests[at] != NEVER)
            for text in filter(None, dict.fromkeys(texts)):
                givers[text].append(at)
        if all(len(found) == 1 for found in givers.values()) or len(givers) > _MOST_NAMED:
            return tests

        def gives(at: int, text: str) -> Condition:
            return all_of([tests[at], self._where(columns[at], lambda meaning: meaning.text == text)])

        return [any_of(gives(at, text) for at in found) for text, found in givers.items()]

    def cells(self, column: MappedColumn, iri: str, is_computed_with: bool) -> Cells:
        """Return the column for a SPARQL pattern. A cell that names an individual is that, unless it has to be data."""
        is_data = is_computed_with or iri in self.lexicon.select("?term a owl:DatatypeProperty")
        terms = []
        for cell, meaning in self._cells(column).items() if column.kind == "category" else ():
            if meaning.span and meaning.span.low < meaning.span.high:
                raise Unusable(f"it computes with the column {column.name!r}, which holds ranges such as {cell!r}")
            individual = meaning.text and not is_data and self.lexicon.resolve(meaning.text, "individual")
            term = meaning.text and (f"<{individual}>" if individual else plain_literal(meaning.text))
            if term is not None or meaning.text != cell:
                terms.append((cell, literal(meaning.text) if term is None else term))
        if column.kind != "category" and column.entry.values:
            raise Unusable(f"it computes with the column {column.name!r}, whose numbers are mapped to other values")
        return Cells(column.feature, iri, tuple(terms))

    def _cells_of(self, column: MappedColumn) -> dict[str, Meaning]:
        """Return the meaning of the column's distinct cells, and of those that the mapping lists."""
        listed = dict(column.entry.values)
        seen = [cell for cell in pd.unique(self.values.get(column.feature, np.array([]))) if not pd.isna(cell)]
        texts = ["false", "true"] if column.kind == "boolean" else sorted(map(as_text, seen))
        loose = {loosely(cell): meaning for cell, meaning in listed.items()}
        meant = {cell: listed.get(cell, loose.get(loosely(cell), cell)) for cell in (*texts, *listed)}
        if unlisted := [cell for cell in texts if listed and loosely(cell) not in loose and not as_range(cell)]:
            self.note(f"The mapping does not say what {some_of(map(repr, unlisted))} in {column.name!r} stands for.")
        return {cell: Meaning(text, as_range(text)) for cell, text in meant.items()}

    def _test(self, column: MappedColumn, filler: Expression) -> Condition:
        """Return whether the cell stands for a value that is a member of the filler."""
        is_listed = column.kind in ("category", "boolean") or bool(column.entry.values)
        match filler:
            case owl.And(parts) | owl.Or(parts) | owl.KOf(_, parts):
                return conditions.at_least(owl.parts_needed(filler), (self._test(column, part) for part in parts))
            case owl.Complement(part) | owl.Unless(part):
                blank = self._where(column, lambda meaning: not meaning.text) if is_listed else NEVER
                return all_of([negated(blank), negated(self._test(column, part))])
            case owl.Named() if owl.is_anything(filler):
                blank = self._where(column, lambda meaning: not meaning.text) if is_listed else NEVER
                return all_of([Not(Missing(column.feature)), negated(blank)])
            case owl.Bound(facet, value) if facet not in owl.COMPARISONS or not measure(value):
                raise NoForm
            case owl.Named(iri) if owl.is_datatype(iri) and not (iri in NUMBER_TYPES and is_listed):
                raise NoForm
        return self._by_cell(column, filler) if is_listed else self._by_measure(column, filler)

    def _by_measure(self, column: MappedColumn, filler: Expression) -> Condition:
        def compared(symbol: str, term: Term) -> Condition:
            truth = TRUTHS.get(term_text(term).lower())
            kind, value = measure(term) or measure(plain_literal(term_text(term)) or '""') or ("", 0.0)
            if not kind and truth is not None and symbol == "=":
                kind, value = "number", float(truth)
            if kind == column.kind:
                return Compare(column.feature, symbol, value)  # type: ignore[arg-type]
            if np.isnan(self.values[column.feature]).all():
                return Unknown(f"{column.feature} {symbol} {term_text(term)}")
            raise self._misfit(column, repr(term_text(term)))

        if isinstance(filler, owl.Bound):
            return compared(filler.facet, filler.value)
        if isinstance(filler, owl.OneOf):
            return any_of(compared("=", term) for term in filler.terms)
        raise self._misfit(column, "a class")

    def _misfit(self, column: MappedColumn, what: str) -> Unusable:
        held = {"category": "text", "boolean": "true and false"}.get(column.kind, f"{column.kind}s")
        reason = f"the column {column.name!r} holds {held}, which cannot be compared with {what}."
        return Unusable(f"{reason} Say what its values mean in a mapping (`semkb map`).", is_mistake=True)

    def _by_cell(self, column: MappedColumn, filler: Expression) -> Condition:
        if isinstance(filler, owl.Bound):
            kind, value = measure(filler.value) or ("", 0.0)
            if kind != "number" or not any(meaning.span for meaning in self._cells(column).values()):
                raise self._misfit(column, term_text(filler.value))

            def verdict(meaning: Meaning) -> bool | None:
                if meaning.span:
                    return meaning.span.compare(filler.facet, value)
                return None if meaning.text else False

            return self._where(column, verdict, False)
        if isinstance(filler, owl.Named) and filler.iri in NUMBER_TYPES:
            return self._where(column, lambda meaning: bool(meaning.span), False)
        if isinstance(filler, owl.OneOf):
            return self._among(column, filler.terms)
        if isinstance(filler, owl.Named):
            iris = sorted(self.lexicon.members(filler.iri) | self.lexicon.subclasses(filler.iri))
        else:
            test = SparqlWriter({}, hierarchy=True).test(filler, "?term")
            named = {f"<{iri}>" for each in self._cells(column).values() for iri in self._individuals(each.text)}
            template = "VALUES ?term { $named } FILTER($test)"
            iris = sorted(self.lexicon.select(template, named=frozenset(named), test=test))
        return self._among(column, [f"<{iri}>" for iri in iris])

    def _individuals(self, text: str) -> list[str]:
        return self.lexicon.meanings(text, "individual") if text else []

    def _among(self, column: MappedColumn, terms: Iterable[Term]) -> Condition:
        """Test for one of the terms. An exact spelling keeps out one in another case, as genotype `aa` does `Aa`."""
        index, terms = self._index(column), list(terms)
        iris = {term[1:-1] for term in terms if term[0] == "<"}
        names = [name for t in terms for name in (self.lexicon.names(t[1:-1]) if t[0] == "<" else [term_text(t)])]
        loose = {loosely(name) for name in names if name not in index.texts}
        numbers = [found[1] for term in terms if (found := measure(term)) and found[0] == "number"]
        truths = {term == TRUE for term in terms if term in (TRUE, FALSE)}
        truths |= {TRUTHS.get(name.lower()) for name in names if column.kind == "boolean"} - {None}  # type: ignore[arg-type]

        def verdict(meaning: Meaning) -> bool | None:
            text = meaning.text
            if text in names or loosely(text) in loose or expand(text, self.lexicon.prefixes) in iris:
                return bool(text)
            found = [meaning.span.compare("=", number) for number in numbers] if meaning.span else []
            return TRUTHS.get(text.lower()) in truths or any(found) or (None if None in found else False)

        # Values that no training row has may come later.
        unseen = [term_text(term) for term in terms if term not in (TRUE, FALSE)]
        if True in truths:
            unseen.append("yes")
        is_open = column.kind == "category" and not column.entry.values
        seen = index.loose_cells
        extra = [text for text in unseen if is_open and len(terms) <= _MOST_NAMED and loosely(text) not in seen]
        return self._where(column, verdict, True, extra, index.like(names, iris, numbers, truths))

    def _where(
        self,
        column: MappedColumn,
        verdict: Callable[[Meaning], bool | None],
        closed: bool = True,
        extra: Iterable[str] = (),
        only: Iterable[str] | None = None,
    ) -> Condition:
        """Return the cells for which the verdict is true. If `closed`, it is false for any cell that is not yet seen.

        `only` lists the cells for which it may be other than false.
        """
        meanings = self._cells(column)
        verdicts = {cell: verdict(meanings[cell]) for cell in (meanings if only is None else only)}
        if not closed or None in verdicts.values():
            verdicts = dict.fromkeys(meanings, False) | verdicts
        true, false = (tuple(cell for cell in verdicts if verdicts[cell] is wanted) for wanted in (True, False))
        if column.kind != "category":
            numbers = {cell: span.low if (span := as_range(cell)) else TRUTHS.get(cell) for cell in verdicts}

            def one_of(cells: Iterable[str]) -> Condition:
                known = (number for cell in cells if (number := numbers[cell]) is not None)
                return any_of(Compare(column.feature, "=", float(number)) for number in known)

            doubtful = one_of(cell for cell in verdicts if verdicts[cell] is None)
            undecided = Unknown(f"{column.feature} is in a range that decides it")
            return any_of([one_of(true), all_of([doubtful, undecided])])
        if closed and len(true) + len(false) == len(verdicts):
            return Among(column.feature, values) if (values := tuple(dict.fromkeys([*true, *extra]))) else NEVER
        return Among(column.feature, true, false)

    def _note_near_misses(self, column: MappedColumn, terms: Iterable[Term]) -> None:
        if column.kind != "category":
            return
        cells, index = self._cells(column), self._index(column)
        for term in terms:
            test, name = self._among(column, [term]), term_text(term)
            alike = (cells[cell].text for cell in index.like([name]))
            if isinstance(test, Among) and not any(value in cells for value in test.values):
                if len(name) > 2 and (hint := did_you_mean(name, index.texts)):
                    self.note(f"No row has {column.name} = {name}.{hint}")
            elif name in index.texts and (twins := [text for text in alike if text != name]):
                self.note(f"{column.name} = {name} does not match the column's {twins[0]!r}, which is spelt otherwise.")

"""Drafts the mapping of a table onto an ontology and its rules, for a person to correct."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cache

import pandas as pd
from rapidfuzz import fuzz

from semkb.datasets.mapping import ColumnMapping, TableMapping
from semkb.datasets.mapping_file import mapping_text
from semkb.errors import some_of
from semkb.knowledge.rule_set import RuleSet
from semkb.logic.binding import bind
from semkb.logic.clauses import Link, OneOf, expressions_in, subexpressions
from semkb.logic.dependencies import derives
from semkb.logic.lexicon import Lexicon
from semkb.logic.terms import is_name, measure, short_name, term_text
from semkb.store.names import is_built_in, name_index
from semkb.tables.cells import TRUTHS, as_range, as_text
from semkb.vocabulary import RDFS, SKOS

_ALIKE = 0.8
_MOST_LISTED = 30
_FILLERS = {"has", "is", "of", "in", "by", "the", "a"}
_HEADER = """# What the table's columns, cells and labels mean. Every line is a guess: check it.
# A cell may stand for a name, a number, a range such as "240..4319", or "" for no value.
# A column may also list the cells that mean "not known", as in: missing = ["0"]

"""


def _words(name: str) -> list[str]:
    return [
        word
        for word in re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
        if word not in _FILLERS
    ]


def _likeness(one: str, other: str) -> float:
    """1 for the same words, a little less for a slip or for one name within the other."""
    mine, theirs = _words(one), _words(other)
    if not mine or not theirs:
        return float(one == other)
    is_within = set(mine) <= set(theirs) and len("".join(mine)) > 2
    return max(fuzz.ratio("".join(mine), "".join(theirs)) / 100, is_within * (_ALIKE + 0.1 * len(mine) / len(theirs)))


def _starts_alike(name: str, other: str) -> bool:
    """Whether a name of two words, such as "glucose level", starts with the word that the other starts with."""
    return len(mine := _words(name)) == 2 and len(mine[0]) > 2 and mine[:1] == _words(other)[:1]


class _Drafter:
    def __init__(self, rules: RuleSet) -> None:
        self.lexicon = lexicon = Lexicon([rules.ontology], rules.prefixes)
        self.remarks: dict[tuple[str, ...], str] = {}
        self.names = cache(self._names)
        clauses = bind(rules.clauses, lexicon)
        self.heads = sorted({iri for clause in clauses for iri in derives(clause)})
        self.values: dict[str, set[str]] = defaultdict(set)
        for store in lexicon.stores:
            for iri in filter(lambda iri: not is_built_in(iri), name_index(store, "property").iris):
                ranges = lexicon.select(f"<{iri}> <{RDFS}range> ?term")
                self.values[iri] |= {f"<{each}>" for kind in ranges for each in lexicon.members(kind)}
                self.values[iri] |= {
                    t for terms in lexicon.values_by_name(iri).values() for t in terms if not measure(t)
                }
        for clause in clauses:
            for atom in (each for each in clause.body if isinstance(each, Link)):
                self.values[atom.iri] |= {atom.object} if atom.object[0] != "?" else set()
            for each in (each for each in expressions_in(clause.body + clause.head) if hasattr(each, "filler")):
                listed = (part.terms for part in subexpressions(each.filler) if isinstance(part, OneOf))
                self.values[each.role.iri].update(term for terms in listed for term in terms)  # type: ignore[union-attr]

    def spelt(self, term: str) -> str:
        if term[0] != "<" or is_name(iri := term[1:-1]):
            return term_text(term)
        forms = (f"{key}:{iri[len(start) :]}" for key, start in self.lexicon.prefixes.items() if iri.startswith(start))
        return min(forms, key=len, default=iri)

    def _names(self, term: str) -> list[str]:
        if term[0] != "<":
            return [term_text(term)]
        query = f"SELECT ?name {{ {term} <{SKOS}altLabel> ?name FILTER(isLiteral(?name)) }}"
        synonyms = (row[0].value for store in self.lexicon.stores for row in store.oxigraph.query(query))  # type: ignore[union-attr]
        return [*self.lexicon.names(term[1:-1]), *synonyms]

    def best(self, name: str, terms: Iterable[str], context: str = "") -> tuple[float, str]:
        """The term that is most like the name, alone or with its column's name; none if no term is near."""

        called = {term: self.names(term) for term in terms}

        def likeness(term: str) -> float:
            names = called[term]
            with_context = [f"{context} {name}"] * bool(context)
            exact = any(_words(each) == _words(other) for each in with_context for other in names)
            return 1.0 if exact else max(_likeness(name, other) for other in names)

        score, term = min(((-likeness(term), term) for term in called), default=(0.0, ""))
        if -score >= _ALIKE:
            return -score, term
        near = [term for term, names in called.items() if any(_starts_alike(name, other) for other in names)]
        return (_ALIKE, near[0]) if len(near) == 1 else (0.0, "")

    def column(self, name: str, cells: pd.Series) -> ColumnMapping:
        distinct = sorted({as_text(cell).strip() for cell in cells.dropna().unique()})
        score, by_name = self.best(name, (f"<{iri}>" for iri in self.values))
        lengths, letters = set(map(len, distinct)), "".join(set("".join(distinct)))
        if score < 1 and len(lengths) == 1 and min(lengths) > 5 and len(letters) <= 25 and letters.isalpha():
            return ColumnMapping(name, positions=self._positions(name, min(lengths)))
        if distinct and all(cell.lower() in TRUTHS for cell in distinct) and score < 1:
            found = [(*self.best(name, terms), len(terms), iri) for iri, terms in self.values.items()]
            near, term, _, iri = max(found, default=(0.0, "", 0, ""))
            if near > score:
                cells_seen = distinct + [
                    each for each in ("yes", "no") if {*distinct} <= {"yes", "no"} and each not in distinct
                ]
                meant = tuple((cell, self.spelt(term) if TRUTHS[cell.lower()] else "") for cell in cells_seen)
                self._doubt((name,), near)
                return ColumnMapping(name, self.spelt(f"<{iri}>"), meant)
        listed = distinct if cells.dtype.kind == "O" and len(distinct) <= _MOST_LISTED else []
        is_flag = all(cell.lower() in TRUTHS for cell in listed)
        names = [] if is_flag else [cell for cell in listed if not as_range(cell)]
        shares = {
            iri: sum(self.best(cell, terms, name)[0] for cell in names) / len(names)
            for iri, terms in self.values.items()
            if names
        }
        by_values = max(sorted(shares), key=shares.__getitem__, default="")
        iri = by_values if shares.get(by_values, 0) > max(0.5, shares.get(by_name[1:-1], 0)) else by_name[1:-1]
        if not iri:
            self.remarks[name,] = "no property is like it" + (f"; it holds {some_of(listed, 6)}" if listed else "")
            return ColumnMapping(name)
        self._doubt((name,), score if iri == by_name[1:-1] else 0)
        if score == 1 and iri != by_name[1:-1]:
            self.remarks[name,] = f"a guess from its values; its name is that of {self.spelt(by_name)}"
        return ColumnMapping(name, self.spelt(f"<{iri}>"), self.pairs(names, self.values[iri], name))

    def pairs(self, cells: Iterable[str], terms: Iterable[str], column: str) -> tuple[tuple[str, str], ...]:
        found = {cell: self.best(cell, terms, column) for cell in cells}
        for cell, (score, term) in found.items():
            self._doubt((column, cell), score)
            if not term:
                options = some_of(sorted(map(self.spelt, terms)), 6) or "a number or a range" * bool(column)
                self.remarks[column, cell] = f"TO DO: say what it stands for{options and ': ' + options}"
        return tuple((cell, self.spelt(term) if term else cell) for cell, (_, term) in found.items())

    def _doubt(self, place: tuple[str, ...], score: float) -> None:
        if score < 1:
            self.remarks[place] = "a guess"

    def _positions(self, column: str, length: int) -> str:
        numbered = [found for iri in self.values if (found := re.fullmatch(r"(\D*?)(-?\d+)", short_name(iri)))]
        prefix = Counter(found[1] for found in numbered).most_common(1)[0][0] if numbered else "@"
        lowest = min((int(found[2]) for found in numbered), default=1)
        first = 1 if lowest > 0 else min(-(length // 2), lowest)
        self.remarks[column,] = f"a guess: check where the {length} letters start"
        return f"{prefix}{first}..{prefix}{first + length - (first > 0 or first + length <= 0)}"


def draft_mapping(table: pd.DataFrame, rules: RuleSet, target: str | None = None) -> str:
    """TOML with a guess, or a blank, for each column, each value of a category, and each label."""
    drafter, lexicon = _Drafter(rules), Lexicon([rules.ontology])
    columns = tuple(drafter.column(str(name), cells) for name, cells in table.items() if name != target)
    labels: Mapping[str, str] = {}
    if target is not None:
        classes = {iri for store in lexicon.stores for iri in name_index(store, "class").iris if not is_built_in(iri)}
        above = {each for iri in drafter.heads for each in lexicon.superclasses(iri)}
        texts = sorted({as_text(cell) for cell in table[target].dropna().unique()})[:_MOST_LISTED]
        labels = dict(drafter.pairs(texts, [f"<{iri}>" for iri in sorted(above or classes)], ""))
    properties = filter(None, (lexicon.resolve(each.property, "property") for each in columns if each.property))
    domains = Counter(each for iri in properties for each in sorted(lexicon.select(f"<{iri}> <{RDFS}domain> ?term")))
    rows = drafter.spelt(f"<{domains.most_common(1)[0][0]}>") if domains else ""
    return _HEADER + mapping_text(TableMapping(rows, tuple(labels.items()), columns), drafter.remarks)

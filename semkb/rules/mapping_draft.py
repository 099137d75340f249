"""Drafts the mapping of a table onto an ontology and its rules, for a person to correct."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import filterfalse

import pandas as pd

from semkb.errors import some_of
from semkb.graph.labels import curies
from semkb.graph.local import graph_of
from semkb.rules.compile.binding import bind
from semkb.rules.compile.lexicon import Lexicon
from semkb.rules.compile.on_table import are_truths
from semkb.rules.likeness import Likeness
from semkb.rules.rule_set import RuleSet
from semkb.rules.syntax.clauses import Link, OneOf, expressions_in, subexpressions
from semkb.rules.syntax.dependencies import derives
from semkb.rules.syntax.terms import is_name, measure, short_name, term_text
from semkb.tables.cells import TRUTHS, as_range, as_text
from semkb.tables.datasets.mapping import ColumnMapping, TableMapping
from semkb.tables.datasets.mapping_file import mapping_text
from semkb.vocabulary import is_built_in

_MOST_LISTED = 30
_LONGEST_NAME = 200
_LISTED = """SELECT ?p ?term { ?restriction owl:onProperty ?p
  LATERAL { ?restriction ?how ?list LATERAL { ?list rdf:rest*/rdf:first ?term } }
  FILTER(isIRI(?p) && !isBlank(?term)) }"""
_SYNONYMS = "SELECT ?term ?name { ?term skos:altLabel ?name FILTER(isLiteral(?name)) }"
_HEADER = """# What the table's columns, cells and labels mean. Every line is a guess: check it.
# A cell may stand for a name, a number, a range such as "240..4319", or "" for no value.
# A column may also list the cells that mean "not known", as in: missing = ["0"]

"""


class _Drafter:
    def __init__(self, rules: RuleSet, has_labels: bool) -> None:
        self.lexicon = lexicon = Lexicon([rules.ontology], rules.prefixes)
        self.remarks: dict[tuple[str, ...], str] = {}
        clauses = bind(rules.clauses, lexicon)
        heads = {iri for clause in clauses for iri in derives(clause)} if has_labels else ()
        classes = (iri for store in lexicon.stores if has_labels for iri in graph_of(store).name_index("class").keys)
        above = {each for iri in heads for each in lexicon.superclasses(iri)}
        self.labels = {f"<{iri}>" for iri in above or filterfalse(is_built_in, classes)}
        self.values: dict[str, set[str]] = defaultdict(set)
        for store in lexicon.stores:
            for iri in filter(lambda iri: not is_built_in(iri), graph_of(store).name_index("property").keys):
                ranges = lexicon.select("$iri rdfs:range ?term", iri=f"<{iri}>")
                self.values[iri] |= {f"<{each}>" for kind in ranges for each in lexicon.members(kind)}
                stated = (term for terms in lexicon.values_by_name(iri).values() for term in terms)
                self.values[iri].update(term for term in stated if not measure(term))
            # Also where a restriction is malformed, and so gave no clause.
            for iri, term in store.local_rows(_LISTED):
                self.values[iri.value].add(str(term))
        for clause in clauses:
            for atom in (each for each in clause.body if isinstance(each, Link)):
                self.values[atom.iri] |= {atom.object} if atom.object[0] != "?" else set()
            for each in (each for each in expressions_in(clause.body + clause.head) if hasattr(each, "filler")):
                listed = (part.terms for part in subexpressions(each.filler) if isinstance(part, OneOf))
                self.values[each.role.iri].update(term for terms in listed for term in terms)  # type: ignore[union-attr]
        self.properties, self._properties_of = {f"<{iri}>" for iri in self.values}, defaultdict[str, list[str]](list)
        for iri, terms in self.values.items():
            for term in terms:
                self._properties_of[term].append(iri)
        self.likeness = Likeness(self._names([*self.properties, *self._properties_of, *self.labels]))
        self.best = self.likeness.best

    def spelt(self, term: str) -> str:
        if term[0] != "<" or is_name(iri := term[1:-1]):
            return term_text(term)
        return min(curies(iri, self.lexicon.prefixes), key=len, default=iri)

    def _names(self, terms: Iterable[str]) -> dict[str, list[str]]:
        found = {term: [*self.lexicon.names(term[1:-1])] if term[0] == "<" else [term_text(term)] for term in terms}
        for store in self.lexicon.stores:
            for term, synonym in store.local_rows(_SYNONYMS):
                found.get(str(term), []).append(synonym.value)
        return {term: [name for name in names if len(name) <= _LONGEST_NAME] for term, names in found.items()}

    def _holders(self, names: Iterable[str], context: str = "") -> list[str]:
        """Return the properties with a value that may be like one of the names."""
        terms = (term for name in names for term in self.likeness.candidates(name, context))
        return sorted({iri for term in terms for iri in self._properties_of.get(term, ())})

    def column(self, name: str, cells: pd.Series) -> ColumnMapping:
        distinct = sorted({as_text(cell).strip() for cell in cells.dropna().unique()})
        score, by_name = self.best(name, self.properties)
        lengths, letters = set(map(len, distinct)), "".join(set("".join(distinct)))
        if score < 1 and len(lengths) == 1 and min(lengths) > 5 and len(letters) <= 25 and letters.isalpha():
            return ColumnMapping(name, positions=self._positions(name, min(lengths)))
        if distinct and are_truths(distinct) and score < 1:
            found = [(*self.best(name, self.values[iri]), len(self.values[iri]), iri) for iri in self._holders([name])]
            near, term, _, iri = max(found, default=(0.0, "", 0, ""))
            if near > score:
                unseen = [each for each in ("yes", "no") if {*distinct} <= {"yes", "no"} and each not in distinct]
                meant = tuple((cell, self.spelt(term) if TRUTHS[cell.lower()] else "") for cell in distinct + unseen)
                self._doubt((name,), near)
                return ColumnMapping(name, self.spelt(f"<{iri}>"), meant)
        listed = distinct if cells.dtype.kind == "O" and len(distinct) <= _MOST_LISTED else []
        names = [] if are_truths(listed) else [cell for cell in listed if not as_range(cell)]
        shares = {
            iri: sum(self.best(cell, self.values[iri], name)[0] for cell in names) / len(names)
            for iri in self._holders(names, name)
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

    def pairs(self, cells: Iterable[str], terms: Collection[str], column: str) -> tuple[tuple[str, str], ...]:
        found = {cell: self.best(cell, terms, column) for cell in cells}
        is_done = all(term for _, term in found.values())
        fallback = "a number or a range" if column else ""
        options = "" if is_done else some_of(sorted(map(self.spelt, terms)), 6) or fallback
        for cell, (score, term) in found.items():
            self._doubt((column, cell), score)
            if not term:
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
        last = first + length if first <= 0 < first + length else first + length - 1  # there is no position 0
        return f"{prefix}{first}..{prefix}{last}"


def draft_mapping(table: pd.DataFrame, rules: RuleSet, target: str | None = None) -> str:
    """Return TOML with a guess, or a blank, for each column, each value of a category, and each label."""
    drafter, lexicon = _Drafter(rules, target is not None), Lexicon([rules.ontology])
    columns = tuple(drafter.column(str(name), cells) for name, cells in table.items() if name != target)
    labels: Mapping[str, str] = {}
    if target is not None:
        texts = sorted({as_text(cell) for cell in table[target].dropna().unique()})[:_MOST_LISTED]
        labels = dict(drafter.pairs(texts, drafter.labels, ""))
    properties = filter(None, (lexicon.resolve(each.property, "property") for each in columns if each.property))
    domains = Counter(
        each for iri in properties for each in sorted(lexicon.select("$iri rdfs:domain ?term", iri=f"<{iri}>"))
    )
    rows = drafter.spelt(f"<{domains.most_common(1)[0][0]}>") if domains else ""
    return _HEADER + mapping_text(TableMapping(rows, tuple(labels.items()), columns), drafter.remarks)

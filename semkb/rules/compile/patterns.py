"""Compiles the atoms that are neither a column's test nor a path into a SPARQL pattern."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import filterfalse

from semkb import sparql
from semkb.features.patterns.on_graph import GraphPattern
from semkb.features.patterns.on_rows import RowPattern
from semkb.features.patterns.pattern import Strata
from semkb.graph.closure.engine import Inference
from semkb.rules.compile.inferences import as_inference, definitions_of, recursive_clauses
from semkb.rules.compile.lexicon import Lexicon
from semkb.rules.compile.on_table import TableCompiler
from semkb.rules.compile.sparql import Definitions, SparqlWriter
from semkb.rules.syntax import clauses as owl
from semkb.rules.syntax.clauses import DIFFERENT, ENTITY, SAME, Atom, BuiltIn, Clause, Link, Member, Unusable, conjuncts
from semkb.rules.syntax.dependencies import NegationCycle, derives, reads, strata, without_false_cycles
from semkb.rules.syntax.rollup import conclusions
from semkb.rules.syntax.terms import Term, short_name
from semkb.rules.syntax.write_text import TextWriter


class PatternCompiler:
    """Compiles atoms with the rules that they rest on. `is_given` tells the classes that every row belongs to."""

    def __init__(self, clauses: Sequence[Clause], lexicon: Lexicon, is_given: Callable[[str], bool]) -> None:
        self.lexicon, self.is_given = lexicon, is_given
        self.clauses, self.sources = clauses, defaultdict[str, list[int]](list)
        for position, clause in enumerate(clauses):
            for iri in {above for each in derives(clause) for above in enlarged(clause, each, lexicon)}:
                self.sources[iri].append(position)
        self._plain = cache(lambda position: self._unguarded(clauses[position]))
        self._reads = cache(lambda position: _terms(self._plain(position).body))
        # Patterns that rest on the same clauses share their rules, and so what these derive.
        self._needs, self._supports = cache(self._needs_of), cache(self._supports_of)

    def needs(self, atoms: Sequence[Atom]) -> tuple[tuple[int, ...], list[str]]:
        """Return the positions of the clauses that the atoms rest on, and the terms that all of these read."""
        return self._needs(_terms(atoms))

    def _needs_of(self, read: tuple[str, ...]) -> tuple[tuple[int, ...], list[str]]:
        positions, terms, seen = set[int](), list(read), set(read)
        for iri in terms:
            for position in filterfalse(positions.__contains__, self.sources.get(iri, ())):
                positions.add(position)
                terms += (new := [each for each in self._reads(position) if each not in seen])
                seen.update(new)
        return tuple(sorted(positions)), [iri for iri in terms if iri not in (SAME, DIFFERENT)]

    def feature(self, atoms: Sequence[Atom], subject: Term, table: TableCompiler | None) -> GraphPattern | RowPattern:
        positions, terms = self.needs(atoms)
        definitions, supports = self._supports(positions)
        names = {each: f"{each}_" for each in owl.variables_of(atoms)} | {subject: ENTITY}
        writer = SparqlWriter(definitions, hierarchy=not positions)
        body = writer.body([owl.with_terms(atom, lambda term: names.get(term, term)) for atom in atoms], [ENTITY])
        pattern = sparql.text(body.patterns)
        name = " ^ ".join(map(_ShortWriter(self.lexicon.prefixes).atom, atoms))
        if table is None:
            return GraphPattern(pattern, supports, name=name)
        computed = _computed_with([atoms, *(self._plain(position).body for position in positions)])
        cells = tuple(table.cells(column, iri, iri in computed) for iri in terms for column in table.columns_of(iri))
        return RowPattern(pattern, supports, cells, name=name)

    def _supports_of(self, positions: tuple[int, ...]) -> tuple[Definitions, Strata]:
        clauses = list(map(self._plain, positions))
        writer = SparqlWriter(definitions := definitions_of(clauses), hierarchy=False)
        implied = implied_by(clauses, self.lexicon)
        try:
            groups = strata(clauses, without_false_cycles(clauses, implied))
        except NegationCycle as error:
            raise Unusable(str(error)) from None
        recursive = recursive_clauses(clauses, implied)

        def inference(clause: Clause) -> Inference:
            try:
                return as_inference(clause, writer, clause in recursive)
            except Unusable as error:
                raise Unusable(f"it rests on the rule {clause.name!r}: {error}") from None

        return definitions, tuple(tuple(map(inference, group)) for group in groups if group)

    def _unguarded(self, clause: Clause) -> Clause:
        def kept(atom: Atom) -> list[Atom]:
            if not isinstance(atom, Member):
                return [atom]
            parts = [p for p in conjuncts(atom.expression) if not (isinstance(p, owl.Named) and self.is_given(p.iri))]
            return [Member(owl.all_of(parts), atom.term)] if parts else []

        return replace(clause, body=tuple(each for atom in clause.body for each in kept(atom)) or clause.body)


def _terms(atoms: Sequence[Atom]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(iri for iri, _ in reads(atoms)))


def enlarged(clause: Clause, derived: str, lexicon: Lexicon) -> frozenset[str]:
    """Return the derived class and those above it, less those that the body asks for and so cannot enlarge.

    Otherwise `Hermit = Person and knows max 0 Person` would be a cycle through negation.
    """
    above = lexicon.superclasses(derived)
    subjects = [subject for subject, head in conclusions(clause) if head == owl.Named(derived)]
    if len(above) == 1 or len(subjects) != 1:
        return above
    about = (atom.expression for atom in clause.body if isinstance(atom, Member) and atom.term == subjects[0])
    parts = (part for each in about for part in conjuncts(each))
    asked = (lexicon.superclasses(part.iri) for part in parts if isinstance(part, owl.Named))
    return above.difference(*asked) | {derived}


def implied_by(clauses: Sequence[Clause], lexicon: Lexicon) -> list[tuple[str, str]]:
    """Return each class that a clause derives, paired with its superclasses."""
    pairs = {(iri, above) for each in clauses for iri in derives(each) for above in enlarged(each, iri, lexicon)}
    return sorted((iri, above) for iri, above in pairs if above != iri)


class _ShortWriter(TextWriter):
    def iri(self, iri: str) -> str:
        return short_name(iri)


def _computed_with(bodies: Sequence[Sequence[Atom]]) -> set[str]:
    """Return the properties whose values go to a built-in that only takes data."""
    found = set()
    for body in bodies:
        calls = (atom for atom in body if isinstance(atom, BuiltIn) and not atom.iri.endswith(("#equal", "#notEqual")))
        arguments = {term for call in calls for term in call.arguments}
        found |= {atom.iri for atom in body if isinstance(atom, Link) and atom.object in arguments}
    return found

"""Compiles clauses into conditions on the features of a table, a graph, or both."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import Self

import networkx as nx

from semkb.features.paths.feature import PathFeature, path_values
from semkb.features.paths.is_a import IsA
from semkb.graph.local import graph_of
from semkb.graph.names import loosely
from semkb.rules.compile.binding import bind
from semkb.rules.compile.data import Data
from semkb.rules.compile.lexicon import Lexicon
from semkb.rules.compile.on_graph import GraphCompiler
from semkb.rules.compile.on_table import NoForm, TableCompiler
from semkb.rules.compile.patterns import PatternCompiler, enlarged
from semkb.rules.conditions import ALWAYS, NEVER, Compare, Condition, Holds, Unknown, all_of, any_of, at_least, negated
from semkb.rules.conditions import parts_of as children
from semkb.rules.feature_iris import FEATURES, learned_test
from semkb.rules.syntax import clauses as owl
from semkb.rules.syntax.clauses import Atom, Clause, Expression, Member, Named, OneOf, Problem, Some, Unusable
from semkb.rules.syntax.dependencies import derives, reads
from semkb.rules.syntax.rollup import Part, conclusions, parts_of
from semkb.rules.syntax.terms import Term, is_name, short_name, term_text
from semkb.store import Store
from semkb.vocabulary import NAMES, TYPE

MAX_DEPTH = 50
MAX_TESTS = 100_000
_MOST_UNROLLED = 4


class Compiler:
    """Turns each part of a body into a test of a column, else of a path, else of a SPARQL pattern.

    Call `define` first.

    Attributes
    ----------
    clauses : the clauses with their names bound.
    definers : for each conclusion, the clauses that give it, each with the variable that it is about.
    problems : those of the clauses that were asked for, or that these rest on.
    """

    def __init__(
        self, clauses: Sequence[Clause], ontology: Store | None, data: Data, prefixes: Mapping[str, str] | None = None
    ) -> None:
        self.data, self.lexicon = data, Lexicon([data.store, ontology], prefixes)
        self.table = TableCompiler(data.columns, data.mapping, self.lexicon)
        self.table.note_typos(data.withheld)
        self.clauses = bind(clauses, self.lexicon, self.table.has)
        self.problems: dict[Clause, Problem] = {}
        self.used: set[Clause] = set()
        self.is_given = cache(self._is_given)

    def define(
        self, clauses: Sequence[Clause] | None = None, is_label: Callable[[Expression], bool] = lambda _: False
    ) -> Self:
        """Let these clauses, by default all, derive their heads. The data is never asked about a label."""
        clauses = [each for each in self.clauses if not each.is_necessary] if clauses is None else clauses
        self.is_label = is_label
        self.definers: dict[Expression, list[tuple[Term, Clause]]] = defaultdict(list)
        self._under: dict[str, list[Expression]] = defaultdict(list)
        self._computed: set[str] = set()
        for clause in clauses:
            found = [(s, each) for s, each in conclusions(clause) if isinstance(each, Named) or _value(each)]
            for subject, each in found:
                self.definers[each].append((subject, clause))
            self._computed |= set(derives(clause)) - {_term(each) for _, each in found}
        for head, pairs in self.definers.items():
            above = {iri for _, clause in pairs for iri in enlarged(clause, _term(head), self.lexicon)}
            for iri in sorted(above):
                self._under[iri].append(head)
        self._rests_on = self._dependencies()
        cycles = nx.strongly_connected_components(self._rests_on)
        self._tangled = {head for cycle in cycles if self._is_tangled(cycle) for head in cycle}
        self._patterns = PatternCompiler(clauses, self.lexicon, self.is_given)
        self._heads: dict[Expression, Condition] = {}
        self._sizes: dict[int, tuple[int, int, Condition]] = {}
        self._open: list[tuple[Expression, int]] = []
        self._negations = self._cuts = self._work = 0
        self._graph = None
        if (store := self.data.store) is not None and self.data.entities is not None:
            classes = {
                iri: [pair for head in heads for pair in self.definers[head]]
                for iri, heads in self._under.items()
                if isinstance(heads[0], Named)
            }
            derived = self._computed | self._under.keys() - classes.keys()
            self._graph = GraphCompiler(store, self.lexicon, classes, derived, self._check, self.data)
        return self

    def _is_tangled(self, cycle: set[Expression]) -> bool:
        """Return whether a cycle is too large to write out, or negates, which only facts can show to be harmless."""
        negations = (no for head in cycle for _, clause in self.definers[head] for _, no in reads(clause.body))
        return len(cycle) > _MOST_UNROLLED or (len(cycle) > 1 and any(negations))

    def head_name(self, head: Expression) -> str:
        name = self.lexicon.label(_term(head), self.data.language, is_property=bool(value := _value(head)))
        if not value:
            return name
        shown = self.lexicon.label(value[1:-1], self.data.language) if value[0] == "<" else term_text(value)
        return f"{name} = {shown}"

    def in_order(self) -> Iterator[Expression]:
        """Yield the conclusions, each after those that it rests on, so that a long chain needs no deep recursion."""
        return nx.dfs_postorder_nodes(self._rests_on)

    def _dependencies(self) -> nx.DiGraph:
        graph = nx.DiGraph()
        for head, pairs in self.definers.items():
            graph.add_node(head)
            terms = (iri for _, clause in pairs for iri, _ in reads(clause.body))
            graph.add_edges_from((head, other) for iri in terms for other in self._under.get(iri, ()))
        return graph

    def supports(self, clauses: Iterable[Clause]) -> set[Clause]:
        """Return the clauses that these rest on, whether about the entity or about what it is linked to."""
        positions, _ = self._patterns.needs([atom for clause in clauses for atom in clause.body])
        return {self._patterns.clauses[position] for position in positions}

    def rule(self, clause: Clause, subject: Term, atoms: Sequence[Atom] | None = None) -> Condition | None:
        """Return the condition that the clause's body, or these atoms, put on the subject; None after a problem."""
        self._work = self._work if self._open else 0
        try:
            atoms = clause.body if atoms is None else atoms
            body = all_of(self._part(part, subject) for part in parts_of(atoms, subject))
            size, depth = self._size(body)
            if size > MAX_TESTS or depth > MAX_DEPTH:
                raise _too_large()
        except Unusable as error:
            self.problems.setdefault(clause, error.problem(clause))
            return None
        self.used.add(clause)
        return body

    def head(self, head: Expression) -> Condition:
        """Return whether any rule gives the conclusion. In a cycle, the least that the rules allow."""
        if head in self._heads:
            return self._heads[head]
        for other, negations in self._open:
            if other == head and negations != self._negations:
                raise Unusable(f"{self.head_name(head)} would follow from its own absence")
            if other == head:
                self._cuts += 1
                return NEVER
        self._work += 1
        if len(self._open) > MAX_DEPTH or self._work > MAX_TESTS:
            raise _too_large()
        self._open.append((head, self._negations))
        cuts, name = self._cuts, self.head_name(head)
        try:
            bodies = [self.rule(clause, subject) or Unknown(clause.name) for subject, clause in self.definers[head]]
        finally:
            self._open.pop()
        found = body if (body := any_of(bodies)) in (ALWAYS, NEVER) else Holds(name, body)
        if cuts == self._cuts or not self._open:
            self._heads[head] = found
        return found

    def _size(self, condition: Condition) -> tuple[int, int]:
        """Return the number of the condition's tests with every head written out, and how deep heads are nested."""
        if id(condition) not in self._sizes:
            is_head = isinstance(condition, Holds)
            sizes = [self._size(part) for part in ((condition.body,) if is_head else children(condition))]  # type: ignore[union-attr]
            size, depth = sum(each[0] for each in sizes) or 1, max((each[1] for each in sizes), default=0)
            self._sizes[id(condition)] = size, depth + 1 if is_head else depth, condition
        return self._sizes[id(condition)][:2]

    def _part(self, part: Part, subject: Term) -> Condition:
        return self._pattern(part, subject) if isinstance(part, tuple) else self._condition(part)

    def _condition(self, expression: Expression) -> Condition:
        if learned := learned_test(expression, self._check):
            return learned
        match expression:
            case owl.And(parts) | owl.Or(parts) | owl.KOf(_, parts):
                return at_least(owl.parts_needed(expression), map(self._condition, parts))
            case owl.Complement(part) | owl.Unless(part):
                self._negations += 1
                try:
                    return negated(self._condition(part))
                finally:
                    self._negations -= 1
            case Named(iri):
                return self._class(iri)
        try:
            return self._restriction(expression)
        except NoForm:
            return self._pattern((Member(expression, owl.ENTITY),), owl.ENTITY)

    def _class(self, iri: str) -> Condition:
        if owl.is_anything(Named(iri)) or Named(iri) == owl.NOTHING:
            return NEVER if Named(iri) == owl.NOTHING else ALWAYS
        if self.is_given(iri):
            return ALWAYS
        heads = [head for head in self._under.get(iri, ()) if isinstance(head, Named)]
        if self._graph and not self._tangled.isdisjoint(heads) and not self.is_label(Named(iri)):
            # Writing out a large cycle of definitions takes factorial time.
            with suppress(Unusable):
                return self._pattern((Member(Named(iri), owl.ENTITY),), owl.ENTITY)
        options = list(map(self.head, heads))
        if self.is_label(Named(iri)) and options:
            return any_of(options)
        if columns := self.table.columns_of(iri):
            return any_of([*options, *map(self.table.flag, columns), *self.table.unseen(iri)])
        if options and (iri in self.data.hidden.classes or not self._graph or not self.lexicon.members(iri)):
            return any_of(options)
        if self._graph:
            return any_of([*options, self._graph.membership(iri)])
        return self._absent(iri, "class")

    def _restriction(self, expression: Expression) -> Condition:
        role = getattr(expression, "role", None)
        if role is None or isinstance(expression, owl.Reflexive) or role.iri in self._computed:
            if role is None and self._graph:
                return self._graph.condition(expression)
            raise NoForm
        heads, options = self._under.get(role.iri, []), list[Condition]()
        if heads:
            if not isinstance(expression, Some) or not isinstance(expression.filler, OneOf) or role.inverse:
                raise NoForm
            wanted = {loosely(term_text(term)) for term in expression.filler.terms}
            options = [self.head(head) for head in heads if loosely(term_text(_value(head))) in wanted]
        if not role.inverse and self.table.columns_of(role.iri):
            for column, reason in self._withheld(role.iri):
                self.table.note(
                    f"Rules read {short_name(role.iri)} without the column {column!r}, which is hidden: {reason}."
                )
            return any_of([*options, self.table.restriction(expression)])  # type: ignore[arg-type]
        if heads and (is_name(role.iri) or role.iri in self.data.hidden.properties or not self._graph):
            return any_of(options)
        if self._graph:
            return any_of([*options, self._graph.condition(expression, stated=True)])
        return self._absent(role.iri, "property")

    def _pattern(self, atoms: Sequence[Atom], subject: Term) -> Condition:
        terms = self._patterns.needs(atoms)[1]
        stated = [iri for iri in terms if iri not in self._patterns.sources]
        lacking = [iri for iri in stated if not self.table.columns_of(iri)]
        if lacking and not self._graph:
            return self._absent(lacking[0], "property")
        on_table = not self._graph or (bool(stated) and not lacking)
        for iri in () if on_table else terms:
            self._check(iri, "property")
        test = Compare(self._patterns.feature(atoms, subject, self.table if on_table else None), "=", 1.0)
        return any_of([test, *(each for iri in terms if on_table for each in self.table.unseen(iri))])

    def _check(self, iri: str, kind: str) -> None:
        hidden = self.data.hidden
        if iri in hidden.properties or iri in hidden.classes:
            reason = dict(hidden.reasons).get(iri, "")
            raise Unusable(f"it reads {short_name(iri)}, which is hidden: {reason}. `keep` (--keep) overrides that")
        if kind == "property" and iri != TYPE and hidden.values_of(iri):
            raise Unusable(f"it may read a hidden value of {short_name(iri)}. `keep` (--keep) overrides that")
        kind = "property" if kind == "guarded" else kind
        if is_name(iri) and iri not in self._patterns.sources:
            if self.table.columns_of(iri):
                raise Unusable(f"it joins the column {short_name(iri)!r} to the graph. Load the table into the store")
            self._absent(iri, kind)

    def _absent(self, iri: str, kind: str) -> Condition:
        """Return Unknown for an ontology's term that the table says nothing about. Refuse a bare name as a typo."""
        for column, reason in self._withheld(iri):
            raise Unusable(f"it reads the column {column!r}, which is hidden: {reason}")
        name = short_name(iri)
        if is_name(iri):
            known = [*self.table.names.exact, *(short_name(_term(head)) for head in self.definers)]
            what = "is no column, rule's head or term of the ontology"
            kinds = ("class", "property") if kind == "class" else (kind,)
            raise Unusable(self.lexicon.why_unknown(name, kinds, known, what), is_mistake=True)
        self.table.note(f"No column stands for {name}, so conditions on it are unknown. A mapping can name one.")
        return Unknown(self.lexicon.label(iri, self.data.language))

    def _withheld(self, iri: str) -> Iterator[tuple[str, str]]:
        """Yield the hidden columns that stand for a term, each with the reason."""
        for column, reason in self.data.withheld.items():
            names = [column, *(entry.property for entry in self.data.mapping.entries(column))]
            if any(self.lexicon.is_called(iri, name) for name in names if name):
                yield column, reason

    def _is_given(self, iri: str) -> bool:
        """Return whether every row is taken to be a member."""
        data = self.data
        if rows := data.mapping.rows:
            own = self.lexicon.resolve(rows, "class")
            if self.lexicon.is_called(iri, rows) or (own and iri in self.lexicon.superclasses(own)):
                return True
        if data.store is not None and data.entities is not None:
            if iri not in data.hidden.classes or self.is_label(Named(iri)):
                return False
            # A class can follow from having a label, and then tells nothing if every entity has it.
            members = path_values(graph := graph_of(data.store), data.entities, [PathFeature((), start=(IsA(iri),))])[0]
            return bool(members[graph.known(data.entities)].all())
        if rows or self._guards != [iri]:
            return False
        self.table.note(f"Every row is taken to be a member of {short_name(iri)}; a mapping's `rows` confirms it.")
        return True

    @cached_property
    def _guards(self) -> list[str]:
        """The classes that rules in SWRL or OWL ask of their subject, and that nothing else explains."""
        asked = {
            part.iri
            for pairs in self.definers.values()
            for subject, clause in pairs
            for part in parts_of(clause.body, subject)
            if isinstance(part, Named) and not (part.iri.startswith((NAMES, FEATURES)) and subject == owl.ENTITY)
        }
        underived = asked - {_term(head) for head in self.definers}
        return [iri for iri in underived if not self.table.columns_of(iri) and not self.is_label(Named(iri))]


def _value(expression: Expression) -> Term:
    match expression:
        case Some(role, OneOf((value,))) if not role.inverse:
            return value
    return ""


def _term(head: Expression) -> str:
    return head.iri if isinstance(head, Named) else head.role.iri  # type: ignore[union-attr]


def _too_large() -> Unusable:
    return Unusable(f"with the rules that it rests on it is over {MAX_DEPTH} rules deep or {MAX_TESTS:,} tests long")

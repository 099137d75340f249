"""Rewrites negation, k-of-n and disjunction, which SWRL lacks, as further rules."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, combinations, count
from math import comb

from semkb.errors import InputError
from semkb.features.feature import OPPOSITE
from semkb.rules.compile.inferences import definitions_of, recursive_clauses
from semkb.rules.compile.lexicon import Lexicon
from semkb.rules.compile.sparql import threshold_of
from semkb.rules.syntax import clauses as owl
from semkb.rules.syntax.clauses import Atom, Clause, Expression, Member, Problem, Unusable, is_data_range, with_children
from semkb.rules.syntax.parse_text import with_names
from semkb.rules.syntax.rollup import as_expression
from semkb.rules.syntax.terms import is_name, name_iri, short_name
from semkb.tables.datasets.minting import is_minted

MAX_UNION = 1000


def expanded(clauses: Sequence[Clause], lexicon: Lexicon) -> list[Clause]:
    """Return clauses in plain SWRL that derive the same, or raise `InputError` with each rule that has none."""
    expander, plain, problems = _Expander(clauses, lexicon), [], list[Problem]()
    for clause in clauses:
        try:
            plain.append(expander.clause(clause))
        except Unusable as error:
            problems.append(error.problem(clause))
    if problems:
        raise InputError(
            "SWRL has no negation, and these rules cannot do without:"
            + "".join(f"\n  {problem}" for problem in problems[:10])
            + "\nWrite them as .rules or SPARQL, or in semkb's own vocabulary with `expand=False` (--no-expand)."
        )
    return with_names([*plain, *expander.helpers])


class _Expander:
    def __init__(self, clauses: Sequence[Clause], lexicon: Lexicon) -> None:
        self.lexicon, self.definitions = lexicon, definitions_of(clauses)
        self.recursive = recursive_clauses(clauses)
        self.helpers: list[Clause] = []
        self._classes: dict[Expression, owl.Named] = {}
        used = (each for clause in clauses for each in owl.expressions_in(clause.body + clause.head))
        self._taken = {each.iri for each in used if isinstance(each, owl.Named)}
        self._stem = ""

    def clause(self, clause: Clause) -> Clause:
        if any(isinstance(each, owl.Unless | owl.KOf) for each in owl.expressions_in(clause.head)):
            return replace(clause, head=tuple(self._in_owl(atom) for atom in clause.head))
        if clause.origin == "axiom":
            return replace(clause, body=tuple(self._in_owl(atom) for atom in clause.body))
        self._stem = clause.name
        body = (Member(self._plain(a.expression), a.term) if isinstance(a, Member) else a for a in clause.body)
        return replace(clause, body=tuple(body))

    def _in_owl(self, atom: Atom) -> Atom:
        def spelt(expression: Expression) -> Expression:
            if isinstance(expression, owl.Unless):
                return spelt(self._negation(expression.part))
            if not isinstance(expression, owl.KOf):
                return with_children(expression, spelt)
            if comb(len(expression.parts), expression.k) > MAX_UNION:
                raise Unusable(f"its `{expression.k} of` would be a union of over {MAX_UNION:,} parts in OWL")
            return owl.any_of(map(owl.all_of, combinations(map(spelt, expression.parts), expression.k)))

        return Member(spelt(atom.expression), atom.term) if isinstance(atom, Member) else atom

    def _plain(self, expression: Expression) -> Expression:
        match expression:
            case owl.Unless(owl.Named(iri)):
                return self._class(expression, f"not {short_name(iri)}")
            case owl.Unless(part):
                return self._plain(self._negation(part))
            # Few tools read a list of literals as an atom.
            case owl.Some(role, owl.OneOf((_, _, *_) as terms) as filler) if is_data_range(filler):
                options = owl.any_of(owl.Some(role, owl.OneOf((term,))) for term in terms)
                return self._class(options, f"{short_name(role.iri)} among")
            case owl.Complement(owl.OneOf((_, _, *_) as terms)) if is_data_range(expression):
                return owl.all_of(owl.Complement(owl.OneOf((term,))) for term in terms)
            case owl.KOf(k, parts) if k == len(parts):
                return self._plain(owl.all_of(parts))
            case owl.KOf(1, parts):
                return self._plain(owl.any_of(parts))
            case owl.KOf() | owl.Or() if not is_data_range(expression):
                return self._class(expression, f"{self._stem} part")
        return with_children(expression, self._plain)

    def _class(self, expression: Expression, name: str) -> owl.Named:
        """Return a new class with a rule for each way to meet the expression. Those of k-of-n number n times k."""
        if expression not in self._classes:
            if isinstance(expression, owl.KOf):
                first, rest = expression.parts[0], expression.parts[1:]
                body = owl.any_of([owl.all_of([first, owl.KOf(expression.k - 1, rest)]), owl.KOf(expression.k, rest)])
            else:
                body = self._negation(expression.part) if isinstance(expression, owl.Unless) else expression
            options = [self._plain(each) for each in (body.parts if isinstance(body, owl.Or) else (body,))]
            stem = name.replace(" ", "_")
            numbered = chain([stem], (f"{stem}_{number}" for number in count(2)))
            iri = next(iri for iri in map(name_iri, numbered) if iri not in self._taken)
            self._taken.add(iri)
            self._classes[expression] = owl.Named(iri)
            self.helpers += [owl.implication(option, owl.Named(iri)) for option in options]
        return self._classes[expression]

    def _negation(self, expression: Expression) -> Expression:
        """Return what holds exactly where the expression is known to fail."""
        is_functional = self.lexicon.is_functional
        match expression:
            case owl.Unless(part):
                return part
            case owl.And(parts) | owl.Or(parts):
                return (owl.any_of if isinstance(expression, owl.And) else owl.all_of)(map(owl.Unless, parts))
            case owl.KOf(k, parts):
                return owl.KOf(len(parts) - k + 1, tuple(map(owl.Unless, parts)))
            case owl.Named(iri) if is_name(iri) and iri in self.definitions:
                bodies = [as_expression(clause.body, subject) for subject, clause in self.definitions[iri]]
                if None not in bodies and not any(clause in self.recursive for _, clause in self.definitions[iri]):
                    return owl.all_of(map(owl.Unless, filter(None, bodies)))
            case owl.Some(role, owl.Bound(facet, value)) if threshold_of(expression) and is_functional(role.iri):
                return owl.Some(role, owl.Bound(OPPOSITE[facet], value))
            case owl.Some(role, filler) if (is_name(role.iri) or is_minted(role.iri)) and not owl.is_anything(filler):
                return owl.Some(role, filler.part if isinstance(filler, owl.Complement) else owl.Complement(filler))
        term = getattr(expression, "role", expression)
        raise Unusable(f"it needs to know that a fact about {short_name(getattr(term, 'iri', 'a value'))} is absent")

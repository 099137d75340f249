"""Rewrites negation, k-of-n and disjunction, which SWRL lacks, as further rules."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from math import comb

from semkb.errors import InputError
from semkb.rules.compile.inferences import definitions_of, recursive_clauses
from semkb.rules.compile.lexicon import Lexicon
from semkb.rules.compile.sparql import threshold_of
from semkb.rules.syntax.clauses import (
    And,
    Atom,
    Bound,
    Clause,
    Complement,
    Expression,
    KOf,
    Member,
    Named,
    OneOf,
    Or,
    Problem,
    Some,
    Unless,
    Unusable,
    all_of,
    any_of,
    expressions_in,
    implication,
    is_anything,
    is_data_range,
    with_children,
)
from semkb.rules.syntax.parse_text import with_names
from semkb.rules.syntax.rollup import as_expression
from semkb.rules.syntax.terms import is_name, name_iri, short_name
from semkb.tables.datasets.minting import is_minted

MAX_UNION = 1000
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}


def expanded(clauses: Sequence[Clause], lexicon: Lexicon) -> list[Clause]:
    """Clauses in plain SWRL that derive the same. Raises `InputError` with each rule for which none exist."""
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
        self._classes: dict[Expression, Named] = {}
        self._taken = {each.iri for c in clauses for each in expressions_in(c.body + c.head) if isinstance(each, Named)}
        self._stem = ""

    def clause(self, clause: Clause) -> Clause:
        if any(isinstance(each, Unless | KOf) for each in expressions_in(clause.head)):
            return replace(clause, head=tuple(self._in_owl(atom) for atom in clause.head))
        if clause.origin == "axiom":
            return replace(clause, body=tuple(self._in_owl(atom) for atom in clause.body))
        self._stem = clause.name
        body = (Member(self._plain(a.expression), a.term) if isinstance(a, Member) else a for a in clause.body)
        return replace(clause, body=tuple(body))

    def _in_owl(self, atom: Atom) -> Atom:
        def spelt(expression: Expression) -> Expression:
            if isinstance(expression, Unless):
                return spelt(self._negation(expression.part))
            if not isinstance(expression, KOf):
                return with_children(expression, spelt)
            if comb(len(expression.parts), expression.k) > MAX_UNION:
                raise Unusable(f"its `{expression.k} of` would be a union of over {MAX_UNION:,} parts in OWL")
            return any_of(map(all_of, combinations(map(spelt, expression.parts), expression.k)))

        return Member(spelt(atom.expression), atom.term) if isinstance(atom, Member) else atom

    def _plain(self, expression: Expression) -> Expression:
        match expression:
            case Unless(Named(iri)):
                return self._class(expression, f"not {short_name(iri)}")
            case Unless(part):
                return self._plain(self._negation(part))
            # Few tools read a list of literals as an atom.
            case Some(role, OneOf((_, _, *_) as terms) as filler) if is_data_range(filler):
                return self._class(
                    any_of(Some(role, OneOf((term,))) for term in terms), f"{short_name(role.iri)} among"
                )
            case Complement(OneOf((_, _, *_) as terms)) if is_data_range(expression):
                return all_of(Complement(OneOf((term,))) for term in terms)
            case KOf(k, parts) if k == len(parts):
                return self._plain(all_of(parts))
            case KOf(1, parts):
                return self._plain(any_of(parts))
            case KOf() | Or() if not is_data_range(expression):
                return self._class(expression, f"{self._stem} part")
        return with_children(expression, self._plain)

    def _class(self, expression: Expression, name: str) -> Named:
        """A new class with a rule for each way to meet the expression. Those of k-of-n number n times k."""
        if expression not in self._classes:
            if isinstance(expression, KOf):
                first, rest = expression.parts[0], expression.parts[1:]
                body = any_of([all_of([first, KOf(expression.k - 1, rest)]), KOf(expression.k, rest)])
            else:
                body = self._negation(expression.part) if isinstance(expression, Unless) else expression
            options = [self._plain(each) for each in (body.parts if isinstance(body, Or) else (body,))]
            stem, number = name.replace(" ", "_"), 1
            while (iri := name_iri(stem + f"_{number}" * (number > 1))) in self._taken:
                number += 1
            self._taken.add(iri)
            self._classes[expression] = Named(iri)
            self.helpers += [implication(option, Named(iri)) for option in options]
        return self._classes[expression]

    def _negation(self, expression: Expression) -> Expression:
        """What holds exactly where the expression is known to fail."""
        match expression:
            case Unless(part):
                return part
            case And(parts) | Or(parts):
                return (any_of if isinstance(expression, And) else all_of)(map(Unless, parts))
            case KOf(k, parts):
                return KOf(len(parts) - k + 1, tuple(map(Unless, parts)))
            case Named(iri) if is_name(iri) and iri in self.definitions:
                bodies = [as_expression(clause.body, subject) for subject, clause in self.definitions[iri]]
                if None not in bodies and not any(clause in self.recursive for _, clause in self.definitions[iri]):
                    return all_of(map(Unless, filter(None, bodies)))
            case Some(role, Bound(facet, value)) if threshold_of(expression) and self.lexicon.is_functional(role.iri):
                return Some(role, Bound(_OPPOSITE[facet], value))
            case Some(role, filler) if (is_name(role.iri) or is_minted(role.iri)) and not is_anything(filler):
                return Some(role, filler.part if isinstance(filler, Complement) else Complement(filler))
        term = getattr(expression, "role", expression)
        raise Unusable(f"it needs to know that a fact about {short_name(getattr(term, 'iri', 'a value'))} is absent")

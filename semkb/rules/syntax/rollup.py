"""Turns the atoms of a body into class expressions about one variable, where their shape allows it."""

from collections.abc import Iterator, Sequence

from semkb.rules.syntax import clauses as owl
from semkb.rules.syntax.builtins import as_data_range
from semkb.rules.syntax.clauses import DIFFERENT, Atom, BuiltIn, Clause, Expression, Link, Member, conjuncts, terms_of
from semkb.rules.syntax.terms import Term, is_variable

Part = Expression | tuple[Atom, ...]
"""One independent condition: a class expression or, where they form none, the atoms themselves."""


class _NotATree(Exception):
    pass


def parts_of(body: Sequence[Atom], subject: Term) -> list[Part]:
    """Split the body into parts: groups of atoms that share no variable with each other but the subject."""
    parts: list[Part] = []
    for group in _groups(body, subject):
        try:
            left = list(group)
            expression = _rolled(left, subject, {subject}, only_one=True)
            parts += [tuple(group)] if left else conjuncts(expression)
        except _NotATree:
            parts.append(tuple(group))
    return parts


def as_expression(body: Sequence[Atom], subject: Term) -> Expression | None:
    parts = parts_of(body, subject)
    return None if any(isinstance(part, tuple) for part in parts) else owl.all_of(parts)  # type: ignore[arg-type]


def conclusions(clause: Clause) -> Iterator[tuple[Term, Expression]]:
    """Yield each variable that the head gives a class or a constant value, with that as a class expression."""
    for atom in clause.head:
        if isinstance(atom, Member) and is_variable(atom.term):
            yield from ((atom.term, part) for part in conjuncts(atom.expression))
        elif isinstance(atom, Link) and is_variable(atom.subject) != is_variable(atom.object):
            inverse = is_variable(atom.object)
            subject, value = (atom.object, atom.subject) if inverse else (atom.subject, atom.object)
            yield subject, owl.Some(owl.Role(atom.iri, inverse), owl.OneOf((value,)))


def _groups(body: Sequence[Atom], subject: Term) -> list[list[Atom]]:
    groups: list[tuple[set[Term], list[int]]] = []
    for position, atom in enumerate(body):
        variables = set(owl.variables_of([atom])) - {subject}
        joined = [group for group in groups if group[0] & variables]
        groups = [group for group in groups if not group[0] & variables]
        groups.append((variables.union(*(v for v, _ in joined)), [p for _, ps in joined for p in ps] + [position]))
    return [[body[at] for at in positions] for positions in sorted(sorted(ps) for _, ps in groups)]


def _rolled(left: list[Atom], node: Term, seen: set[Term], only_one: bool = False) -> Expression:
    """Remove from `left` the atoms that are connected to `node`, and return them as one class expression."""
    mine = [atom for atom in left if node in terms_of(atom)]
    if (only_one and len(mine) > 1) or len(seen) > 50:
        raise _NotATree
    left[:] = [atom for atom in left if node not in terms_of(atom)]
    return owl.all_of(_about(atom, node, left, seen) for atom in mine)


def _about(atom: Atom, node: Term, left: list[Atom], seen: set[Term]) -> Expression:
    if isinstance(atom, Member):
        return atom.expression
    if isinstance(atom, BuiltIn):
        if (found := as_data_range(atom)) is None:
            raise _NotATree
        return found[1]
    if atom.iri in (owl.SAME, DIFFERENT):
        raise _NotATree
    role = owl.Role(atom.iri, atom.subject != node)
    other = atom.subject if role.inverse else atom.object
    if other == node:
        return owl.Reflexive(role)
    if not is_variable(other):
        return owl.Some(role, owl.OneOf((other,)))
    if other in seen:
        raise _NotATree
    seen.add(other)
    return owl.Some(role, _rolled(left, other, seen))

"""Class expressions, atoms and clauses. SWRL, OWL definitions and Horn text are all read into these."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from semkb.rules.syntax.terms import Term, is_variable
from semkb.vocabulary import OWL, RDF, RDFS, XSD

ENTITY = "?entity"


@dataclass(frozen=True)
class Role:
    """A property, followed forward or backward."""

    iri: str
    inverse: bool = False


@dataclass(frozen=True)
class Named:
    """A class or a datatype."""

    iri: str


@dataclass(frozen=True)
class OneOf:
    terms: tuple[Term, ...]


@dataclass(frozen=True)
class Bound:
    """The values that meet a facet: a comparison, `length`, `minLength`, `maxLength`, `pattern` or `langRange`."""

    facet: str
    value: Term


@dataclass(frozen=True)
class And:
    parts: tuple[Expression, ...]


@dataclass(frozen=True)
class Or:
    parts: tuple[Expression, ...]


@dataclass(frozen=True)
class KOf:
    """At least `k` of the parts hold."""

    k: int
    parts: tuple[Expression, ...]


@dataclass(frozen=True)
class Complement:
    """OWL's negation, which holds only where the part is proved false."""

    part: Expression


@dataclass(frozen=True)
class Unless:
    """The negation of Horn text, which holds wherever the facts do not make the part true."""

    part: Expression


@dataclass(frozen=True)
class Some:
    role: Role
    filler: Expression


@dataclass(frozen=True)
class Only:
    role: Role
    filler: Expression


@dataclass(frozen=True)
class Count:
    """The role leads to between `least` and `most` members of the filler."""

    role: Role
    filler: Expression
    least: int
    most: int | None


@dataclass(frozen=True)
class Reflexive:
    """The role leads back to the individual itself."""

    role: Role


Expression = Named | OneOf | Bound | And | Or | KOf | Complement | Unless | Some | Only | Count | Reflexive
THING = Named(OWL + "Thing")
NOTHING = Named(OWL + "Nothing")
COMPARISONS = ("<", "<=", ">", ">=")


@dataclass(frozen=True)
class Member:
    """A class or data range atom."""

    expression: Expression
    term: Term


@dataclass(frozen=True)
class Link:
    """A property atom; with `owl:sameAs` and `owl:differentFrom`, SWRL's atoms of those names."""

    iri: str
    subject: Term
    object: Term


@dataclass(frozen=True)
class BuiltIn:
    iri: str
    arguments: tuple[Term, ...]


Atom = Member | Link | BuiltIn
SAME, DIFFERENT = OWL + "sameAs", OWL + "differentFrom"


@dataclass(frozen=True)
class Clause:
    """Wherever all atoms of the body hold, those of the head hold. `place` is its file and line, if it has one."""

    body: tuple[Atom, ...]
    head: tuple[Atom, ...]
    name: str = ""
    enabled: bool = True
    origin: Literal["rule", "axiom"] = field(default="rule", compare=False)
    place: str = field(default="", compare=False)

    @property
    def is_necessary(self) -> bool:
        """Whether it constrains the members of a class, instead of saying who they are."""
        match self.body, self.head:
            case (Member(Named(), term),), (Member(expression, other),):
                return term == other and not isinstance(expression, Named)
        return False


@dataclass(frozen=True)
class Problem:
    """Why a rule or an axiom cannot be used. `is_mistake` marks a name that is unknown or ambiguous."""

    rule: str
    reason: str
    place: str = ""
    is_mistake: bool = False

    def __str__(self) -> str:
        return f"{self.place + ': ' if self.place else ''}{self.rule}: {self.reason}"


class Unusable(Exception):
    """Raised when one clause cannot be used. The caller turns it into that clause's `Problem`."""

    def __init__(self, reason: str, *, is_mistake: bool = False) -> None:
        super().__init__(reason)
        self.is_mistake = is_mistake

    def problem(self, clause: Clause) -> Problem:
        return Problem(clause.name, str(self), clause.place, self.is_mistake)


def implication(body: Expression, head: Expression, name: str = "") -> Clause:
    """Return the clause that says that every member of `body` is one of `head`."""
    return Clause((Member(body, ENTITY),), (Member(head, ENTITY),), name)


def all_of(parts: Iterable[Expression]) -> Expression:
    flat = [each for part in parts for each in conjuncts(part)]
    return And(tuple(flat)) if len(flat) > 1 else flat[0] if flat else THING


def any_of(parts: Iterable[Expression]) -> Expression:
    flat = [each for part in parts for each in (part.parts if isinstance(part, Or) else (part,))]
    return Or(tuple(flat)) if len(flat) > 1 else flat[0] if flat else NOTHING


def conjuncts(expression: Expression) -> tuple[Expression, ...]:
    return expression.parts if isinstance(expression, And) else () if is_anything(expression) else (expression,)


def is_anything(expression: Expression) -> bool:
    return isinstance(expression, Named) and expression.iri in (THING.iri, RDFS + "Literal", RDFS + "Resource")


def is_datatype(iri: str) -> bool:
    return iri.startswith(XSD) or iri in (RDF + "PlainLiteral", RDF + "langString", OWL + "real", OWL + "rational")


def is_data_range(expression: Expression) -> bool:
    """Return whether the expression's members are literals."""
    match expression:
        case Named(iri):
            return is_datatype(iri) or iri == RDFS + "Literal"
        case OneOf(terms):
            return bool(terms) and all(term[0] == '"' for term in terms)
        case And() | Or() | Complement():
            return any(map(is_data_range, children(expression)))
    return isinstance(expression, Bound)


def has_facets(expression: Expression) -> bool:
    """Return whether the expression is a datatype with facets, such as `xsd:integer[>= 5]`."""
    match expression:
        case And((Named(iri), *rest)):
            return is_datatype(iri) and all(isinstance(part, Bound) for part in rest)
    return False


def children(expression: Expression) -> tuple[Expression, ...]:
    if isinstance(expression, And | Or | KOf):
        return expression.parts
    if isinstance(expression, Complement | Unless):
        return (expression.part,)
    return (expression.filler,) if isinstance(expression, Some | Only | Count) else ()


def with_children(expression: Expression, change: Callable[[Expression], Expression]) -> Expression:
    """Return the expression with each of its direct parts changed."""
    if isinstance(expression, And | Or):
        return (all_of if isinstance(expression, And) else any_of)(map(change, expression.parts))
    if isinstance(expression, KOf):
        return KOf(expression.k, tuple(map(change, expression.parts)))
    if isinstance(expression, Complement | Unless):
        return type(expression)(change(expression.part))
    if isinstance(expression, Some | Only | Count):
        return replace(expression, filler=change(expression.filler))
    return expression


def subexpressions(expression: Expression) -> Iterator[Expression]:
    yield expression
    for child in children(expression):
        yield from subexpressions(child)


def expressions_in(atoms: Iterable[Atom]) -> Iterator[Expression]:
    return (each for atom in atoms if isinstance(atom, Member) for each in subexpressions(atom.expression))


def terms_of(atom: Atom) -> tuple[Term, ...]:
    if isinstance(atom, BuiltIn):
        return atom.arguments
    return (atom.term,) if isinstance(atom, Member) else (atom.subject, atom.object)


def with_terms(atom: Atom, change: Callable[[Term], Term]) -> Atom:
    if isinstance(atom, BuiltIn):
        return BuiltIn(atom.iri, tuple(map(change, atom.arguments)))
    if isinstance(atom, Member):
        return Member(atom.expression, change(atom.term))
    return Link(atom.iri, change(atom.subject), change(atom.object))


def variables_of(atoms: Iterable[Atom]) -> list[Term]:
    return list(dict.fromkeys(term for atom in atoms for term in terms_of(atom) if is_variable(term)))


def link(role: Role, start: Term, end: Term) -> Link:
    return Link(role.iri, end, start) if role.inverse else Link(role.iri, start, end)


def parts_needed(expression: And | Or | KOf) -> int:
    """Return how many of the expression's parts must hold."""
    return expression.k if isinstance(expression, KOf) else len(expression.parts) if isinstance(expression, And) else 1

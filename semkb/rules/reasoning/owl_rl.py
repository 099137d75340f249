"""The rules of RDFS and OWL 2 RL (W3C, *OWL 2 Profiles*, section 4.3), less those that state only the obvious."""

from collections.abc import Iterator
from itertools import permutations

from semkb.graph.closure.engine import EQUALITY, SUBCLASS_RULES, TWO_NODES, Closure, Inference, hierarchy_rules
from semkb.graph.closure.joins import A, TripleSet, as_lines
from semkb.graph.literals import spells_iri
from semkb.store.blank_nodes import ANONYMOUS
from semkb.vocabulary import OWL, RDF, RDFS, SWRL, SWRLA, XSD

EXCLUDES = f"<{ANONYMOUS}excludes>"
"""Has no name, so its facts are not stated."""
_THING = f"<{OWL}Thing>"
_LANGUAGES = tuple(f"<{namespace}" for namespace in (RDF, RDFS, OWL, SWRL, SWRLA, XSD))
# The axioms that speak of all things where `owl:Thing` is their value, and where it is their subject.
_ON_A_CLASS = (f"<{RDF}first>", *(f"<{OWL}{name}>" for name in ("equivalentClass", "disjointWith", "complementOf")))
_OF_A_CLASS = (*_ON_A_CLASS, f"<{RDFS}subClassOf>", f"<{OWL}hasKey>", f"<{OWL}disjointUnionOf>")

_SOME, _ONLY, _VALUE = (
    [f"?{c} owl:{kind} ?{y}, ?{c} owl:onProperty ?{p}" for c, y, p in ("cyp", "dyp", "dzp", "dyq")]
    for kind in ("someValuesFrom", "allValuesFrom", "hasValue")
)

# The head and the rest of a rule that makes two nodes equal.
_EQUAL = "?x owl:sameAs ?y", TWO_NODES
_TWO_VALUES = "?u a ?c, ?u ?p ?x, ?u ?p ?y"
# Name, body, head, and any rest of the pattern.
_RULES: list[tuple[str, ...]] = [
    ("equivalent classes", "?c owl:equivalentClass ?d", "?c rdfs:subClassOf ?d, ?d rdfs:subClassOf ?c"),
    ("equivalent classes", "?x rdfs:subClassOf ?y, ?y rdfs:subClassOf ?x", "?x owl:equivalentClass ?y", TWO_NODES),
    ("equivalent properties", "?p owl:equivalentProperty ?q", "?p rdfs:subPropertyOf ?q, ?q rdfs:subPropertyOf ?p"),
    (
        "equivalent properties",
        "?x rdfs:subPropertyOf ?y, ?y rdfs:subPropertyOf ?x",
        "?x owl:equivalentProperty ?y",
        TWO_NODES,
    ),
    *(
        ("same as", f"?x owl:sameAs ?y, ?x a {kind}", f"?x owl:equivalent{term} ?y", TWO_NODES)
        for term, kinds in (
            ("Class", ("owl:Class", "rdfs:Class")),
            ("Property", ("owl:ObjectProperty", "owl:DatatypeProperty", "rdf:Property")),
        )
        for kind in kinds
    ),
    ("reflexive", "?p a owl:ReflexiveProperty, ?x a owl:Thing", "?x ?p ?x"),
    ("domain", "?p rdfs:domain ?c, ?x ?p ?y", "?x a ?c"),
    ("range", "?p rdfs:range ?c, ?x ?p ?y", "?y a ?c"),
    ("domain", "?p rdfs:domain ?c, ?c rdfs:subClassOf ?d", "?p rdfs:domain ?d"),
    ("domain", "?p rdfs:subPropertyOf ?q, ?q rdfs:domain ?c", "?p rdfs:domain ?c"),
    ("range", "?p rdfs:range ?c, ?c rdfs:subClassOf ?d", "?p rdfs:range ?d"),
    ("range", "?p rdfs:subPropertyOf ?q, ?q rdfs:range ?c", "?p rdfs:range ?c"),
    ("inverse", "?p owl:inverseOf ?q, ?x ?p ?y", "?y ?q ?x"),
    ("inverse", "?p owl:inverseOf ?q, ?x ?q ?y", "?y ?p ?x"),
    ("symmetric", "?p a owl:SymmetricProperty, ?x ?p ?y", "?y ?p ?x"),
    ("some values", f"{_SOME[0]}, ?v a ?y, ?u ?p ?v", "?u a ?c"),
    ("some values", "?c owl:someValuesFrom owl:Thing, ?c owl:onProperty ?p, ?u ?p ?v", "?u a ?c"),
    ("all values", f"{_ONLY[0]}, ?u a ?c, ?u ?p ?v", "?v a ?y"),
    ("has value", f"{_VALUE[0]}, ?u a ?c", "?u ?p ?y"),
    ("has value", f"{_VALUE[0]}, ?u ?p ?y", "?u a ?c"),
    ("has self", "?c owl:hasSelf true, ?c owl:onProperty ?p, ?u a ?c", "?u ?p ?u"),
    *(
        ("cardinality", f"?c owl:{bound} 1, ?c owl:onProperty ?p, {_TWO_VALUES}", *_EQUAL)
        for bound in ("maxCardinality", "cardinality")
    ),
    *(
        ("cardinality", f"?c owl:{bound} 1, ?c owl:onProperty ?p, ?c owl:onClass {of}, {_TWO_VALUES}{typed}", *_EQUAL)
        for bound in ("maxQualifiedCardinality", "qualifiedCardinality")
        for of, typed in (("?d", ", ?x a ?d, ?y a ?d"), ("owl:Thing", ""))
    ),
    *(
        rule
        for (one, same, same_property, same_filler), pair in (
            (_SOME, "?c rdfs:subClassOf ?d"),
            (_ONLY, "?d rdfs:subClassOf ?c"),
        )
        for rule in (
            ("restrictions", f"{one}, {same}", "?c rdfs:subClassOf ?d"),
            ("restrictions", f"{one}, ?y rdfs:subClassOf ?z, {same_property}", "?c rdfs:subClassOf ?d"),
            ("restrictions", f"{one}, ?p rdfs:subPropertyOf ?q, {same_filler}", pair),
        )
    ),
    ("restrictions", f"{_VALUE[0]}, ?p rdfs:subPropertyOf ?q, {_VALUE[3]}", "?c rdfs:subClassOf ?d"),
]
_PER_MEMBER = {
    "intersectionOf": ("intersection", "{owner} rdfs:subClassOf {member}"),
    "unionOf": ("union", "{member} rdfs:subClassOf {owner}"),
    "disjointUnionOf": ("union", "{member} rdfs:subClassOf {owner}"),
    "oneOf": ("one of", "{member} a {owner}"),
}
# These get a rule for each property of the kind, which runs only when that property has new facts.
_PER_PROPERTY = {
    "Transitive": ("transitive", "?x {0} ?z, ?z {0} ?y", "?x {0} ?y", ""),
    "Functional": ("functional", "?u {0} ?x, ?u {0} ?y", *_EQUAL),
    "InverseFunctional": ("inverse functional", "?x {0} ?v, ?y {0} ?v", *_EQUAL),
}


def owl_rules(closure: Closure) -> Iterator[Inference]:
    """Yield the general rules, and those that the ontology's properties, intersections, chains and keys call for."""
    closure.assume(_things(closure.facts))
    yield from SUBCLASS_RULES
    yield from hierarchy_rules("subproperty", "rdfs:subPropertyOf", "?x {} ?y")
    yield EQUALITY
    yield from (Inference.parse(*rule) for rule in _RULES)
    for kind, (name, head) in _PER_MEMBER.items():
        for owner, members in lists_of(closure, kind):
            heads = ", ".join(head.format(owner=owner, member=each) for each in members)
            yield Inference.parse(name, f"{owner} owl:{kind} ?list", heads)
    for kind, (name, body, head, rest) in _PER_PROPERTY.items():
        for iri in sorted(fact[0] for fact in closure.facts.index(A, (2,)).get(f"<{OWL}{kind}Property>", ())):
            yield Inference.parse(name, body.format(iri), head.format(iri), rest)
    for owner, members in lists_of(closure, "intersectionOf"):
        yield Inference("intersection", (("?x", A, owner),), tuple(("?x", A, each) for each in members))
    for owner, members in lists_of(closure, "propertyChainAxiom"):
        steps = tuple((f"?n{at}", each, f"?n{at + 1}") for at, each in enumerate(members))
        yield Inference("property chain", (("?n0", owner, f"?n{len(members)}"),), steps)
    for owner, members in lists_of(closure, "hasKey"):
        shared = tuple((node, each, f"?k{at}") for at, each in enumerate(members) for node in ("?x", "?y"))
        typed = ("?x", A, owner), ("?y", A, owner)
        yield Inference("key", (("?x", f"<{OWL}sameAs>", "?y"),), shared + typed, TWO_NODES)


def _things(facts: TripleSet) -> bytes:
    """Return the triples that make each individual an `owl:Thing`, if an axiom says anything of all things."""
    said = any(facts.objects(_THING, axiom) for axiom in _OF_A_CLASS)
    said |= any(value == _THING for axiom in _ON_A_CLASS for _, _, value in facts.having(axiom))
    if not said and not facts.count(("?p", A, f"<{OWL}ReflexiveProperty>")):
        return b""
    individuals, terms = set[str](), set[str]()
    for node, _, kind in facts.having(A):
        is_individual = kind in (_THING, f"<{OWL}NamedIndividual>") or not kind.startswith(_LANGUAGES)
        (individuals if is_individual else terms).add(node)
    for subject, predicate, value in facts.having(None):
        is_annotation = (predicate, A, f"<{OWL}AnnotationProperty>") in facts.held
        is_fact = predicate == f"<{OWL}differentFrom>" or not (is_annotation or predicate.startswith(_LANGUAGES))
        if is_fact and (subject in individuals or subject not in terms):
            individuals.update(node for node in (subject, value) if node not in terms)
    return as_lines((node, A, _THING) for node in sorted(individuals) if spells_iri(node)).encode()


def exclusions(closure: Closure) -> Iterator[Inference]:
    """Yield the rules that join by `EXCLUDES` each two classes that can share no member."""
    for axiom in ("disjointWith", "complementOf"):
        yield Inference.parse("disjoint classes", f"?c owl:{axiom} ?d", f"?c {EXCLUDES} ?d, ?d {EXCLUDES} ?c")
    for axiom in ("disjointUnionOf", "members"):
        for owner, members in lists_of(closure, axiom):
            are_classes = axiom == "disjointUnionOf" or (owner, A, f"<{OWL}AllDisjointClasses>") in closure.facts.held
            if are_classes and len(members) > 1:
                pairs = tuple((one, EXCLUDES, other) for one, other in permutations(members, 2))
                yield Inference("disjoint classes", pairs, ((owner, f"<{OWL}{axiom}>", "?list"),))


def lists_of(closure: Closure, name: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each subject of an OWL property whose value is a sound list of nodes, with the list's items."""
    for owner, _, first in sorted(closure.facts.having(f"<{OWL}{name}>")):
        cell, items = first, dict[str, str]()
        while cell not in items:
            item, rest = (closure.facts.objects(cell, f"<{RDF}{part}>") for part in ("first", "rest"))
            if len(item) != 1 or len(rest) != 1 or item[0].startswith(('"', "<<")):
                break
            items[cell], cell = item[0], rest[0]
        if items and cell == f"<{RDF}nil>":  # reading the rules reports a broken list
            yield owner, list(items.values())

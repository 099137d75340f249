"""Paths in plain words: "has an attack whose side is left", "mean charge of its atoms of the kind Carbon"."""

from dataclasses import replace

from semkb.features.paths.grammar import (
    OR_A_KIND,
    Clause,
    Relation,
    common_noun,
    plural,
    plural_verb,
    singular,
    with_article,
)
from semkb.features.paths.steps import NodeTest, Path, Step, Vocabulary
from semkb.graph.hierarchies import INSTANCE_OF, TAXONOMIES
from semkb.graph.index import Hop
from semkb.vocabulary import FHIR, SEMKB

_USUAL = {
    **{hop: Relation("is a kind of", "") for taxonomy in TAXONOMIES.values() for hop in taxonomy},
    **{Hop(iri): Relation("has", "class") for iri in INSTANCE_OF},
}
# A record's link to the thing that it is about. "Its observations" says enough.
_BACK_LINKS = frozenset(
    {"subject", "patient", "person", "entity", "case", "feature of interest", "is about", "is of", "is for"}
)
_AGGREGATES = {"min": "lowest", "max": "highest", "sum": "total"}
_OF_YEARS = {"min": "earliest", "max": "latest"}


def _name(step: Step, vocabulary: Vocabulary) -> str:
    """Return the name of the step's property. That of a collection is plural, but the step leads to one member."""
    name = vocabulary.names[step.property]
    return singular(name) if step.members else name


def _relation(step: Step, vocabulary: Vocabulary, leads_to_literals: bool = False) -> tuple[Relation, bool]:
    """Return the step's relation, and whether it has to be read backward."""
    if step.inverse and step.property in vocabulary.inverses:
        return Relation.of(vocabulary.inverses[step.property], False), False
    if usual := _USUAL.get(Hop(step.property, step.inverse)):
        return usual, False
    if step.property.startswith(SEMKB) and step.property.endswith("/event") and not step.inverse:
        return Relation("has", f"row in {vocabulary.names[step.property]}"), False
    relation = Relation.of(_name(step, vocabulary), leads_to_literals or step.members)
    if step.inverse and (relation.noun or relation.verb).removesuffix(" id") in _BACK_LINKS:
        return Relation("has", vocabulary.nouns.get(step.hop(), "record")), False
    if step.inverse and (active := relation.active()):
        return active, False
    return relation, step.inverse


def _shown(step: Step) -> list[NodeTest]:
    return [test for test in step.where if test.is_shown]


def _distance(step: Step) -> str:
    return " (directly or not)" if step.transitive and Hop(step.property, step.inverse) not in _USUAL else ""


def unwrapped(path: Path, vocabulary: Vocabulary) -> Path:
    """Leave out the steps through nodes that only wrap a value, as in FHIR's code / coding / code / v."""
    kept: list[Step] = []
    for at, step in enumerate(path):
        name, last = vocabulary.names[step.property], vocabulary.names[kept[-1].property] if kept else ""
        is_wrapper = name in ("v", "coding") or step.property == FHIR + "link" or name == last in ("code", "value")
        if is_wrapper and kept:
            kept[-1] = replace(kept[-1], where=(*kept[-1].where, *step.where))
        elif not (is_wrapper and not step.where and path[at + 1 :]):
            kept.append(step)
    return tuple(kept)


def path_clause(path: Path, vocabulary: Vocabulary, at_least: int = 1) -> Clause:
    """Say that the path leads somewhere, or that its one step leads to so many nodes."""
    (step, *rest), tests = path, _shown(path[0])
    only = tests[0] if len(tests) == 1 and not rest and at_least == 1 else None
    relation, is_backward = _relation(step, vocabulary, bool(only and only.is_of_literal))
    if only and step.members and not step.inverse and (named := only.as_object(vocabulary)) and not only.is_class:
        return Clause("has", f"among its {vocabulary.names[step.property]}: {named}")
    if only and only.is_kind and step.property in INSTANCE_OF:
        return Clause("is", with_article(only.as_object(vocabulary).removesuffix(OR_A_KIND)))
    if only and step.property in INSTANCE_OF and only.as_object(vocabulary) and not (only.is_class or only.is_of_value):
        return only.clause(vocabulary)  # what an ontology says of a class, it says of the members
    if only and not step.transitive and (short := _short_clause(relation, is_backward, only, vocabulary)):
        return short
    if only and not is_backward and not relation.noun and (named := only.as_object(vocabulary)):
        return Clause(relation.verb, named + _distance(step))
    is_plural = at_least > 1
    clauses = [test.clause(vocabulary) for test in tests] + ([path_clause(tuple(rest), vocabulary)] if rest else [])
    verb, noun, relatives = relation.verb or "has", relation.noun, [each.relative(is_plural) for each in clauses]
    if is_backward or not noun:
        noun = vocabulary.nouns.get(step.hop(), "")
    if is_backward and verb == "has":
        verb = f"is the {relation.noun} of"
    elif is_backward:
        verb, relatives = "has", [Clause(relation.verb, "it").relative(is_plural), *relatives]
    things = (
        f"{at_least} or more {plural(noun or 'thing')}" if is_plural else with_article(noun) if noun else "something"
    )
    return Clause(verb, f"{things}{_distance(step)} {' and '.join(relatives)}".rstrip())


def _short_clause(relation: Relation, is_backward: bool, test: NodeTest, vocabulary: Vocabulary) -> Clause | None:
    """Say without a relative clause that a step leads to a given value or kind, where that reads well."""
    named, clause = test.as_object(vocabulary), test.clause(vocabulary)
    if is_backward:
        if not named or test.is_class or named.endswith(" it"):
            return None
        is_role = relation.verb in ("", "has")
        return Clause(f"is the {relation.noun} of", named) if is_role else Clause(relation.verb, "it", named, True)
    if named in ("true", "false") and test.is_of_literal and relation.verb:
        stated = Clause(relation.verb, relation.noun)
        return stated if named == "true" else stated.denied()
    if named and relation.verb and not (test.is_of_literal and relation.verb == "has"):
        return Clause(relation.verb, f"{relation.noun}: {named}" if relation.noun else clause.rest)
    if test.is_of_value and not clause.subject:
        return replace(clause, subject=relation.noun or f'"{relation.verb}"')
    return None


def things(path: Path, vocabulary: Vocabulary, is_plural: bool = True) -> tuple[str, bool]:
    """Name the nodes at the end of a path. Also return whether "its" goes before that, where they need an owner."""
    step, tests = path[-1], _shown(path[-1])
    relation, is_backward = _relation(step, vocabulary)
    is_own = relation.verb in ("", "has")
    noun = relation.noun
    if is_backward or not noun:
        noun = vocabulary.nouns.get(step.hop(), "thing")
        if tests and tests[0].is_class and (kind := tests[0].as_object(vocabulary)):
            noun, tests = common_noun(kind.removesuffix(OR_A_KIND)), tests[1:]
    text = (plural(noun) if is_plural else noun) + _distance(step)
    relatives = [passing_words(test, vocabulary, is_plural) for test in tests if not test.as_object(vocabulary)]
    text += "".join(f" {passing_words(test, vocabulary)}" for test in tests if test.as_object(vocabulary))
    owner = owned(path[:-1], vocabulary, is_plural) if path[1:] else ""
    one = "it" if not owner else f"one of {owner}" if is_plural else owner
    if is_backward and is_own:
        relatives.insert(0, f"whose {relation.noun} {f'is {one}' if owner else 'it is'}")
    elif is_backward:
        relatives.insert(0, f"that {plural_verb(relation.verb) if is_plural else relation.verb} {one}")
    elif not is_own:
        relatives.insert(0, f"that {one} {relation.verb}")
    elif owner and relatives:
        text += f" (of {owner})"
    elif owner:
        text += f" of {owner}"
    return f"{text} {' and '.join(relatives)}".rstrip(), is_own and not is_backward and not owner


def passing_words(test: NodeTest, vocabulary: Vocabulary, is_plural: bool = True) -> str:
    """Return the words that follow a noun, and narrow it to the nodes that pass the test."""
    if (named := test.as_object(vocabulary)) and (test.is_class or test.is_kind):
        return f"of the kind {named.removesuffix(OR_A_KIND)}"
    return test.clause(vocabulary).relative(is_plural)


def owned(path: Path, vocabulary: Vocabulary, is_plural: bool = True) -> str:
    text, is_its = things(path, vocabulary, is_plural)
    return f"{'its' if is_its else 'the'} {text}"


def measure_phrase(path: Path, aggregate: str, is_single: bool, vocabulary: Vocabulary) -> str:
    """Name an aggregate of the values at the end of a path, or the value itself if there is only one."""
    relation = Relation.of(name := _name(path[-1], vocabulary), leads_to_literals=True)
    text = relation.noun if relation.verb in ("", "has") else f'"{name}"'
    words = _OF_YEARS if text.endswith("year") else _AGGREGATES
    text = text if is_single else f"{words.get(aggregate, aggregate)} {text}"
    return f"{text} of {owned(path[:-1], vocabulary, not is_single)}" if path[1:] else text

"""Gets a `RuleSet` from text, files or a store."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any

import numpy as np

from semkb.errors import InputError
from semkb.graph.local import LocalGraph
from semkb.rules.compile.inferences import body_of, head_triples
from semkb.rules.compile.sparql import SparqlWriter
from semkb.rules.rule_set import RuleSet
from semkb.rules.syntax.clauses import Clause, Problem, Unusable
from semkb.rules.syntax.parse_text import parse_text
from semkb.rules.syntax.read_rdf import read_clauses
from semkb.rules.syntax.write_rdf import RdfWriter
from semkb.store import Store
from semkb.store.blank_nodes import relabelled
from semkb.store.files import RDF_SUFFIXES, Document, inner_suffix, read_documents, read_start, require_file
from semkb.store.parsing import Parsed, usable_prefixes
from semkb.vocabulary import TYPE

RulesLike = RuleSet | Store | str | os.PathLike[str] | Sequence[Any]


def parse_rules(text: str, *, name: str = "rules") -> RuleSet:
    """Read Horn rules, or SWRL as Protégé shows it. `name` is what messages call the text."""
    clauses, prefixes = parse_text(text, name)
    return RuleSet(tuple(clauses), tuple(_flaws(clauses)), prefixes)


def read_rules(*sources: RulesLike) -> RuleSet:
    """Read the rules and definitions in files and stores.

    A file is rule text, unless its suffix or its start is that of RDF or OWL. Ontologies that are given together
    with rule text give its names their meaning.
    """
    given = [each for item in sources for each in (item if isinstance(item, list | tuple) else [item])]
    sets, graphs = list[RuleSet](), list[Path]()
    for item in given:
        if isinstance(item, RuleSet | Store):
            sets.append(item if isinstance(item, RuleSet) else stored_rules(item))
        elif not isinstance(item, str | os.PathLike):
            raise InputError(f"Rules are a RuleSet, a store or the path of a file, not a {type(item).__name__}.")
        elif isinstance(item, str) and (":-" in item or "->" in item) and not os.path.exists(item):  # noqa: PTH110
            sets.append(parse_rules(item))
        elif is_rule_text(Path(item)):
            sets += [parse_rules(_text(document), name=document.place) for document in read_documents(Path(item))]
        else:
            graphs.append(Path(item))
    if graphs:
        sets.insert(0, replace(stored_rules(Store.from_sources(graphs)), is_strict=True))
    return reduce(add, sets) if sets else RuleSet()


def is_rule_text(path: Path) -> bool:
    if path.is_dir() or inner_suffix(path) in RDF_SUFFIXES:
        return False
    return not _is_rdf(read_start(require_file(path), 2**20))


def stored_rules(store: Store, by_index: bool = False) -> RuleSet:
    """Read a store's rules. `by_index` is faster for a caller that needs the graph's index anyway."""

    def in_use() -> list[str]:
        index = LocalGraph(store.local).index
        return [*index.properties, *index.iris(np.unique(index.facts(TYPE)[1]))]

    def read() -> RuleSet:
        clauses, problems = read_clauses(store.local.oxigraph, in_use() if by_index else None)
        return RuleSet(tuple(clauses), (*problems, *_flaws(clauses)), store.prefixes, is_strict=False)

    return replace(store.cached("rules", read), ontology=store.pinned())


def rules_as_rdf(document: Document) -> Parsed | None:
    """Return a file of rule text as the store keeps it; None if it is RDF after all."""
    if _is_rdf(document.text):
        return None
    rules, writer = parse_rules(_text(document), name=document.place), RdfWriter()
    name = Path(document.place).name
    writer.clauses([replace(each, place=name + each.place.removeprefix(document.place)) for each in rules], places=True)
    return Parsed(relabelled(writer.triples()), "rule text", usable_prefixes(rules.prefixes))


def _is_rdf(text: bytes) -> bool:
    return text.lstrip().startswith((b"<?xml", b"<rdf:", b"<Ontology", b"Prefix(", b"Ontology(")) or b"swrl:Imp" in text


def _text(document: Document) -> str:
    try:
        return document.text.decode()
    except UnicodeError:
        raise InputError(f"{document.place} is not a text file. Save the rules as UTF-8.") from None


def _flaws(clauses: Sequence[Clause]) -> list[Problem]:
    """Return what makes a rule unusable whatever the data."""
    writer, problems = SparqlWriter({}, hierarchy=False), []
    for clause in clauses:
        try:
            if clause.enabled and clause.origin == "rule":
                list(head_triples(clause))
                body_of(clause, writer)
        except Unusable as error:
            problems.append(error.problem(clause))
    return problems

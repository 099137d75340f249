"""The tests that a node is a given one, or none of some."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from semkb import sparql
from semkb.features.paths.feature import PathFeature
from semkb.features.paths.frontier import Counts, Frontier
from semkb.features.paths.has import Has
from semkb.features.paths.steps import ALIASES, NodeTest, PatternWriter, TermNames, TermRole, narrowed
from semkb.graph.index import Nodes, Route
from semkb.graph.interface import View, iri_terms
from semkb.graph.labels import shortened
from semkb.graph.literals import language_of, lexical_form

# A numeric property with this few values is a code, so each value is a candidate as well.
_MOST_CODES = 12


@dataclass(frozen=True)
class Is(NodeTest):
    """The node is this IRI or literal, spelt as in N-Triples."""

    term: str
    is_of_value = True

    def passing(self, nodes: Nodes) -> np.ndarray:
        return nodes.ids == nodes.index.term_id(self.term)

    def patterns(self, node: sparql.Variable, writer: PatternWriter) -> sparql.Patterns:
        if not self.term.startswith(("<", '"')):
            raise ValueError(f"{self.term!r} is not an IRI or a literal")
        has_aliases = writer.same_as and self.term.startswith("<")
        template = "$node $aliases $term" if has_aliases else "FILTER(sameTerm($node, $term))"
        return sparql.patterns(template, node=node, aliases=ALIASES, term=self.term)

    def words(self, names: TermNames) -> str:
        if self.term.startswith("<"):
            return f"= {names[self.term[1:-1]]}"
        text, tag = shortened(lexical_form(self.term)), language_of(self.term)
        return f"= {text}" if self.term.endswith(">") else f'= "{text}"@{tag}' if tag else f'= "{text}"'

    def terms(self) -> Iterator[tuple[str, TermRole]]:
        if self.term.startswith("<"):
            yield self.term[1:-1], "value"

    def fetch(self, route: Route, view: View) -> None:
        view.identify([self.term])


@dataclass(frozen=True)
class NoneOf(NodeTest):
    """The node is none of these IRIs. This only keeps hidden classes out of sight, which is reported elsewhere."""

    iris: tuple[str, ...]
    is_shown = False

    def passing(self, nodes: Nodes) -> np.ndarray:
        return ~np.isin(nodes.ids, nodes.index.iri_ids(self.iris))

    def patterns(self, node: sparql.Variable, writer: PatternWriter) -> sparql.Patterns:
        iris = tuple(map(sparql.Iri, self.iris))
        if not writer.same_as:
            return (sparql.Filter(sparql.In(node, iris, negated=True)),)
        aliases = (sparql.Group((sparql.Triple(node, ALIASES, iri),)) for iri in iris)
        return tuple(sparql.Filter(sparql.Exists(group, negated=True)) for group in aliases)

    def words(self, names: TermNames) -> str:
        return ""

    def fetch(self, route: Route, view: View) -> None:
        view.identify(iri_terms(self.iris))


def propose(frontier: Frontier) -> Counts:
    """Count, for each value that a step reaches, the nodes that have it."""
    ends = np.flatnonzero(_is_nameable(frontier) & frontier.is_instance)
    index, path, steps = frontier.index, frontier.path, frontier.steps
    positions, terms = frontier.end_steps[ends], frontier.end_terms[ends]

    def feature(column: int, counted: bool) -> PathFeature:
        step = steps[positions[column]].requiring(Is(index.terms[terms[column]].as_py()))
        return PathFeature(narrowed(path, Has(step)), "count") if counted else PathFeature((*path, step))

    return Counts(frontier.ways[:, ends], positions, feature)


def _is_nameable(frontier: Frontier) -> np.ndarray:
    """Mark the ends that a feature may name: not blank nodes, dates, measurements or what the user excludes."""
    index, terms = frontier.index, frontier.end_terms
    is_number = ~np.isnan(index.measures(terms, "number"))
    numbers_per_step = np.bincount(frontier.end_steps[is_number], minlength=len(frontier.steps))
    is_measurement = is_number & (numbers_per_step[frontier.end_steps] > _MOST_CODES)
    is_date = ~np.isnan(index.measures(terms, "date"))
    nameable = index.is_iri(terms) | (terms < index.n_literals) & ~is_measurement & ~is_date
    return nameable & ~np.isin(terms, index.iri_ids(excluded)) if (excluded := frontier.hidden.excluded) else nameable

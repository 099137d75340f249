"""Writes the edges of a path in SPARQL, through a merged graph if need be."""

from collections.abc import Sequence

from semkb import sparql
from semkb.graph.merging import Merging
from semkb.graph.nodes import Hop

ALIASES = sparql.path("(owl:sameAs|^owl:sameAs)*")


class PatternWriter:
    """With `same_as`, a variable stands for any one IRI of an entity, so each hop and test first goes to the others."""

    def __init__(self, merging: Merging | None) -> None:
        self.merging, self.same_as = merging, bool(merging and merging.same_as)
        self.fresh = sparql.fresh_variables("n")

    def edge(self, source: sparql.Variable, hop: Hop, target: sparql.Variable) -> sparql.Triple:
        way: sparql.Path = sparql.Iri(hop.property)
        if self.merging:
            group = next((group for group in self.merging.properties if hop.property in group), ())
            way = sparql.PathOperation("|", tuple(map(sparql.Iri, group))) if group else way
            way = sparql.PathOperation("^", (way,)) if hop.inverse else way
            way = sparql.PathOperation("/", (ALIASES, way)) if self.same_as else way
        elif hop.inverse:
            source, target = target, source
        return sparql.Triple(source, sparql.PathOperation("+", (way,)) if hop.transitive else way, target)

    def once_per_entity(
        self, where: sparql.Patterns, node: sparql.Variable, kept: Sequence[sparql.Variable]
    ) -> tuple[sparql.Patterns, sparql.Variable]:
        """Return patterns that keep these variables, and a variable that is the same for all aliases of the node."""
        if not self.same_as:
            return where, node
        template = "{ SELECT $kept (MIN(?alias) AS $least) { $where . $node $aliases ?alias } GROUP BY $kept }"
        least, keys = next(self.fresh), dict.fromkeys([*kept, node])
        return sparql.patterns(template, kept=keys, least=least, where=where, node=node, aliases=ALIASES), least


def not_literal(node: sparql.Variable) -> sparql.Patterns:
    """Return the filter that keeps a step from going back from a literal, which the index does not do either."""
    return sparql.patterns("FILTER(!isLiteral($node))", node=node)

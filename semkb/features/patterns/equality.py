"""Makes a rule's pattern, and the rules that it rests on, follow `owl:sameAs` and equivalent properties."""

from itertools import permutations

from semkb import sparql
from semkb.features.paths.steps import ALIASES
from semkb.graph.closure.engine import EQUALITY, Inference
from semkb.graph.merging import Merging
from semkb.vocabulary import SAME_AS


def merged_patterns(where: sparql.Patterns, merging: Merging) -> sparql.Patterns:
    """Return patterns in which a variable stands for any one IRI of a thing, and each later use reaches the others."""
    met: set[sparql.Node] = {sparql.ENTITY}
    groups = {sparql.Iri(iri): tuple(map(sparql.Iri, group)) for group in merging.properties for iri in group}

    def equivalents(node: sparql.Node) -> sparql.Node:
        return sparql.PathOperation("|", groups[node]) if isinstance(node, sparql.Iri) and node in groups else node

    def merged(triple: sparql.Node) -> sparql.Node:
        if not isinstance(triple, sparql.Triple):
            return triple
        ends = triple.subject, triple.object
        before, after = ([ALIASES] if end in met or isinstance(end, sparql.Iri) else [] for end in ends)
        met.update(ends)
        if isinstance(triple.predicate, sparql.Variable) or sparql.Iri(SAME_AS) in sparql.find(triple, sparql.Iri):
            return triple
        way = sparql.rewrite(triple.predicate, equivalents)
        if merging.same_as and (before or after):
            way = sparql.PathOperation("/", (*before, way, *after))
        return sparql.Triple(triple.subject, way, triple.object)

    return sparql.rewrite(sparql.Group(where), merged).patterns


def merging_rules(merging: Merging) -> tuple[Inference, ...]:
    pairs = (pair for group in merging.properties for pair in permutations(group, 2))
    copies = (Inference.parse("equivalent properties", f"?x <{one}> ?y", f"?x <{other}> ?y") for one, other in pairs)
    return (EQUALITY, *copies) if merging.same_as else tuple(copies)

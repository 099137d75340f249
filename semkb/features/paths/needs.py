"""Checks that a graph has the background knowledge on which features rest. Without it they would all be false."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from semkb import sparql
from semkb.errors import InputError, some_of
from semkb.features.feature import FeatureContext
from semkb.features.paths.steps import Need, Step
from semkb.graph.hierarchies import TAXONOMIES
from semkb.graph.interface import TERMS, Graph, iri_terms
from semkb.graph.merging import Merging

_SUBJECTS = "SELECT DISTINCT ?term { VALUES ?term { $VALUES } ?term $property ?value }"
_UPWARD = {upward[0].property for upward in TAXONOMIES.values()}


def met(graph: Graph, needs: Iterable[Need], merging: Merging | None) -> set[Need]:
    """Return the needs that the graph meets, if need be by an equivalent property or another IRI of the node."""
    wanted, groups = defaultdict[Step, set[str]](set), merging.properties if merging else ()
    for need in (needs := set(needs)):
        for step in need.steps:
            wanted[step].add(need.iri)
    found = set[tuple[Step, str]]()
    for step, iris in wanted.items():
        for property in graph.used_properties(next((g for g in groups if step.property in g), (step.property,))):
            named = sorted(iris - {""})
            if merging and merging.same_as:  # the fact may be about any alias
                named = [iri for iri, is_known in zip(named, graph.known(named), strict=True) if is_known]
            elif step.inverse and named:
                query = sparql.query(_SUBJECTS, VALUES=TERMS, property=sparql.Iri(property))
                named = graph.select(query, iri_terms(named))["term"].tolist()
            elif named:
                named = list(graph.objects_among(property, named))
            found.update((step, iri) for iri in ("", *named))
    return {need for need in needs if any((step, need.iri) in found for step in need.steps)}


def require(context: FeatureContext, needs: Collection[Need]) -> bool:
    """Raise an error that names what the graph lacks."""
    graph, lacking = context.graph, defaultdict[str, list[str]](list)
    links = graph.used_properties({need.after for need in needs if need.after})
    needs = {need for need in needs if not need.after or need.after in links}
    for need in needs - met(graph, needs, graph.merging(context.hidden)):
        lacking[need.steps[0].property] += [need.iri] if need.iri else []
    if not lacking:
        return True
    parts = []
    for property, iris in sorted(lacking.items()):
        nodes = f" that lead to {some_of(sorted(iris), 3)}" if iris else ""
        kinds = f"the hierarchy ({property}) below {some_of(sorted(iris), 3)}"
        parts.append(kinds if iris and property in _UPWARD else f"facts with {property}{nodes}")
    raise InputError(
        f"The model needs background knowledge that this graph lacks: {'; '.join(parts)}. Load the ontology and the "
        "reference data that it was trained with. The training cases themselves are not needed."
    )

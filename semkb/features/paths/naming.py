"""Gives path features their names, their phrases and the hierarchies that they need."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from semkb import sparql
from semkb.features.feature import with_unique_names
from semkb.features.paths.feature import PathFeature
from semkb.features.paths.grammar import common_noun
from semkb.features.paths.has import flattened
from semkb.features.paths.needs import met
from semkb.features.paths.phrases import measure_phrase, owned, passing_words, path_clause, things, unwrapped
from semkb.features.paths.plain_names import displays, plain_names
from semkb.features.paths.steps import Need, NodeTest, Step, Vocabulary, whole_of
from semkb.graph.index import Hop
from semkb.graph.interface import Graph
from semkb.graph.local import graph_of
from semkb.graph.merging import Merging
from semkb.graph.terms import term_labels
from semkb.store import Store


def named(
    features: Sequence[PathFeature],
    store: Store,
    language: str,
    merging: Merging | None = None,
    classes: Mapping[Hop, str] | None = None,
) -> list[PathFeature]:
    """Return the features, each with a name that no other has. `classes` has the class of all that a hop reaches."""
    graph, classes = graph_of(store), classes or {}
    terms = {(iri, role == "property") for feature in features for iri, role in feature.terms()}
    inverses = store.cached("inverse properties", lambda: _inverses(graph))
    inverses = {iri: inverses[iri] for iri, _ in terms if iri in inverses}
    # Names tell apart only the terms that they hold, so the labels of the others are asked for by themselves.
    others = {*((iri, True) for iri in inverses.values()), *((iri, False) for iri in classes.values())}
    names, labels = (term_labels(store, each, language, merging) for each in (terms, others))
    needs = met(graph, (need for feature in features for need in _hierarchy_needs(feature)), merging)
    vocabulary = Vocabulary(
        names | plain_names(store, {iri: names[iri] for iri, is_property in terms if is_property}, language),
        {iri: labels[inverse] for iri, inverse in inverses.items()},
        {hop: common_noun(labels[iri]) for hop, iri in classes.items()},
        {need.iri for need in needs},
        {},
    )
    return with_unique_names(
        replace(
            phrased(feature, replace(vocabulary, displays=displays(store, feature.terms_read()))),
            name=feature.words(names),
            needs=(*feature.needs, *dict.fromkeys(filter(needs.__contains__, _hierarchy_needs(feature)))),
        )
        for feature in features
    )


def _hierarchy_needs(feature: PathFeature) -> Iterator[Need]:
    parts: Iterable[Step | NodeTest] = (*feature.steps, *feature.start)
    return (need for part in parts for need in part.needs())


def _inverses(graph: Graph) -> dict[str, str]:
    query = sparql.query("SELECT ?one ?other { ?one owl:inverseOf ?other FILTER(isIRI(?one) && isIRI(?other)) }")
    pairs = graph.select(query).to_numpy().tolist()
    return dict(sorted([*map(tuple, pairs), *((other, one) for one, other in pairs)], reverse=True))


def phrased(feature: PathFeature, vocabulary: Vocabulary) -> PathFeature:
    clauses = [test.clause(vocabulary) for test in feature.start if test.is_shown]
    if feature.aggregate in ("exists", "count"):
        steps = unwrapped(flattened(feature.steps), vocabulary) if feature.steps else ()
        holding = [*clauses, path_clause(steps, vocabulary)] if steps else clauses
        statement, denial = (
            " and ".join(map(str, holding)),
            "" if holding[1:] else "".join(str(c.denied()) for c in holding),
        )
        if feature.aggregate == "exists":
            return replace(feature, phrase=statement, denial=denial)
        feature = replace(feature, statement=statement, denial=denial)
    path = unwrapped(feature.steps, vocabulary)
    if feature.aggregate == "count":
        noun = f"number of {'different ' if path[1:] else ''}{things(path, vocabulary)[0]}"
    elif feature.is_share:
        test = feature.steps[-1].where[-1]
        whole = owned(unwrapped(whole_of(feature.steps), vocabulary), vocabulary)
        noun = f"share of {whole} {passing_words(test, vocabulary)}"
    else:
        noun = measure_phrase(path, feature.aggregate, feature.single, vocabulary)
    return replace(feature, phrase=noun + "".join(f" (if it {clause})" for clause in clauses))

"""Makes a user's feature query a subquery of an exported one, in which it sees no hidden fact."""

from collections.abc import Iterator

from semkb import sparql
from semkb.features.export import NotExportable, Population
from semkb.graph.hidden import Hidden
from semkb.sparql.anchoring import anchored
from semkb.vocabulary import TYPE


def embedded(query: sparql.Select, name: str, population: Population, hidden: Hidden) -> sparql.Select:
    if any(block.keyword == "LATERAL" for block in sparql.find(query, sparql.Block)):
        raise NotExportable(name, "its query uses LATERAL, which SPARQL 1.1 lacks. Rewrite the query without it.")

    def guarded(group: sparql.Node) -> sparql.Node:
        if not isinstance(group, sparql.Group):
            return group
        triples = (pattern for pattern in group.patterns if isinstance(pattern, sparql.Triple))
        guards = (sparql.Filter(test) for triple in triples for test in _guards(name, triple, hidden))
        return sparql.Group((*group.patterns, *guards))

    query = sparql.rewrite(anchored(query), guarded) if hidden.may_match(query) else anchored(query)
    return sparql.fill(query, anchor=population.select)


def _guards(name: str, triple: sparql.Triple, hidden: Hidden) -> Iterator[sparql.Expression]:
    """Yield the tests under which a triple pattern matches what it would if the hidden facts were not there."""
    subject, path, value = triple.subject, triple.predicate, triple.object
    properties, classes = (tuple(map(sparql.Iri, sorted(iris))) for iris in (hidden.properties, hidden.classes))
    passed, is_named = set(sparql.find(path, sparql.Iri)), isinstance(value, sparql.Variable | sparql.Iri)
    if isinstance(path, sparql.Variable) and properties:
        yield sparql.In(path, properties, negated=True)
    elif path in properties:
        yield sparql.expression("1 = 0")
    elif passed.intersection(properties) or any(
        each.operator == "!" for each in sparql.find(path, sparql.PathOperation)
    ):
        raise NotExportable(name, "a property path in its query can pass through hidden facts. Spell its steps out.")
    if not classes or not (isinstance(path, sparql.Variable) or sparql.Iri(TYPE) in passed):
        return
    match path:
        case sparql.Variable() | sparql.Iri() if is_named:
            template = "$path != rdf:type || $value NOT IN ($classes)"
            yield sparql.expression(template, path=path, value=value, classes=classes)
        case sparql.PathOperation("/", (sparql.Iri(first), sparql.PathOperation("*" | "+" | "?") as up)) if (
            first == TYPE and is_named and isinstance(subject, sparql.Variable)
        ):
            template = "EXISTS { $subject a ?_type . ?_type $up $value FILTER(?_type NOT IN ($classes)) }"
            yield sparql.expression(template, subject=subject, up=up, value=value, classes=classes)
        case _ if not isinstance(value, sparql.Literal):
            raise NotExportable(name, "its query can match a hidden class in a path or as `[]`. Use variables there.")

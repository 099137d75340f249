"""Rewrites standard patterns that an engine gets wrong or runs slowly. Each pass keeps the solutions."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

from semkb.sparql import tree
from semkb.sparql.templates import ENTITY, expression, fresh_variables, joined, path, patterns, query
from semkb.sparql.terms import term

MEMBER_OF = path("rdf:type/rdfs:subClassOf*")
_NO_LIMIT = term(2**31 - 1)
_BEFORE_CODE_POINT = re.compile(r"(?<=\\)(?=[uU])")


def portable_text(text: str) -> tree.Expression:
    r"""Return a string. Some engines read `\u` before they read strings, so a backslash and a `u` are kept apart."""
    parts = tuple(map(tree.Literal, _BEFORE_CODE_POINT.split(text)))
    return tree.Call("CONCAT", parts) if len(parts) > 1 else parts[0]


def is_counted(count: tree.Variable) -> tree.Expression:
    """Return whether an optional count found anything. Virtuoso binds it to 0 if it knows the group's only key."""
    return expression("COALESCE($count, 0) > 0", count=count)


def with_iris_in_edges(given: tree.Patterns, kept: tree.Variable | None) -> tree.Patterns:
    """Write a node that must be one IRI, and has no other use, as that IRI, where an index can find it."""
    uses = Counter(tree.find(tree.Group(given), tree.Variable))
    replaceable = {variable for variable, n_uses in uses.items() if n_uses == 2} - {kept, ENTITY}

    def change(group: tree.Patterns) -> list[tree.Pattern]:
        written: list[tree.Pattern] = []
        for pattern in group:
            match [*written[-1:], pattern]:
                case [tree.Triple() as edge, tree.Filter(tree.Call("SAMETERM", (node, tree.Iri() as iri)))]:
                    # A repeated property mostly leads up a hierarchy, so it is walked in its own direction.
                    ends = (edge.subject, edge.object) if isinstance(edge.predicate, tree.Iri) else (edge.subject,)
                    if node in ends and node in replaceable:
                        written[-1] = tree.renamed(edge, {node: iri})
                        continue
            written.append(pattern)
        return written

    return tree.rewrite_groups(tree.Group(given), change).patterns


def without_exists(given: tree.Patterns, stem: str) -> tree.Patterns:
    """Turn each EXISTS, which must test one node, into a join with a subquery. New variables start with `stem`.

    Oxigraph orders the joins inside an EXISTS without knowing which variables come bound, and may scan the graph
    for each row. Virtuoso and rdflib lose those variables on the way into a nested one, and give wrong answers.
    """
    fresh = fresh_variables(f"{stem}_has")

    def in_group(group: tree.Group, bound: set[tree.Variable], joins: list[tree.Pattern]) -> tree.Patterns:
        bound = bound.union(tree.in_scope(group))
        return tuple(in_pattern(pattern, bound, joins) for pattern in group.patterns)

    def with_joins(group: tree.Group, bound: set[tree.Variable]) -> tree.Group:
        joins: list[tree.Pattern] = []
        return tree.Group((*in_group(group, bound, joins), *joins))

    def in_pattern(pattern: tree.Pattern, bound: set[tree.Variable], joins: list[tree.Pattern]) -> tree.Pattern:
        if isinstance(pattern, tree.Filter):
            return tree.Filter(in_test(pattern.expression, bound, joins))
        return replace(pattern, where=with_joins(pattern.where, bound)) if isinstance(pattern, tree.Select) else pattern

    def in_test(test: tree.Expression, bound: set[tree.Variable], joins: list[tree.Pattern]) -> tree.Expression:
        match test:
            case tree.Operation(_, operands):
                return replace(test, operands=tuple(in_test(each, bound, joins) for each in operands))
            case tree.Call(_, arguments):
                return replace(test, arguments=tuple(in_test(each, bound, joins) for each in arguments))
            case tree.Exists(group, negated):
                holds = exists(group, bound, joins)
                return tree.Operation("!", (holds,)) if negated else holds
        return test

    def exists(group: tree.Group, bound: set[tree.Variable], joins: list[tree.Pattern]) -> tree.Expression:
        if all(isinstance(pattern, tree.Filter) for pattern in group.patterns):
            filters = (each for each in in_group(group, bound, joins) if isinstance(each, tree.Filter))
            tests = (expression("COALESCE(IF($test, 1, 0), 0) = 1", test=each.expression) for each in filters)
            return joined("&&", tests, expression("1 = 1"))
        node, found = next(each for each in tree.find(group, tree.Variable) if each in bound), next(fresh)
        match group.patterns:
            case (tree.Select(having=having, where=where),) if having:
                group = where
            case _:
                having = ()
        counting = query("SELECT $node (COUNT(*) AS $found) {} GROUP BY $node", node=node, found=found)
        counting = replace(counting, where=with_joins(group, bound), having=having)
        joins.append(tree.Block("OPTIONAL", tree.Group((counting,))))
        return is_counted(found)

    return with_joins(tree.Group(given), {ENTITY}).patterns


def for_virtuoso(given: tree.Patterns, stem: str) -> tree.Patterns:
    """Avoid `sameTerm`, and repeated paths whose two ends are known, of which Virtuoso loses most matches."""
    fresh = fresh_variables(f"{stem}_end")

    def in_exists(node: tree.Node) -> Any:
        return tree.rewrite(node, with_open_end) if isinstance(node, tree.Exists) else node

    def with_open_end(node: tree.Node) -> Any:
        match node:
            case tree.Triple(subject, way, tree.Iri() as iri) if _ends_repeated(way):
                return tree.Triple(subject, way, end := next(fresh)), tree.Filter(tree.Call("SAMETERM", (end, iri)))
        return node

    def without_same_term(node: tree.Node) -> tree.Node:
        match node:
            case tree.Call("SAMETERM", (tree.Variable() as variable, tree.Iri() | tree.Literal(datatype="") as value)):
                return _spelt_as(variable, value, variable in ends)
        return node

    def with_subqueries(group: tree.Patterns) -> tree.Patterns:
        written, apart = list[tree.Pattern](), list[tree.Pattern]()
        for pattern in group:
            match pattern:
                case tree.Triple(tree.Variable() as node, way, tree.Iri() as iri) if way == MEMBER_OF:
                    written += patterns("$node a $kind", node=node, kind=(kind := next(fresh)))
                    apart.append(selected_apart(kind, patterns("$kind rdfs:subClassOf* $iri", kind=kind, iri=iri)))
                case tree.Triple(tree.Iri(), tree.PathOperation("+"), tree.Variable() as node) | tree.Triple(
                    tree.Variable() as node, tree.PathOperation("*"), tree.Iri()
                ):
                    apart.append(selected_apart(node, (pattern,)))
                case _:
                    opened = with_open_end(pattern)
                    written += opened if isinstance(opened, tuple) else [opened]
        # Subqueries go after the triples, since rdflib scans the whole graph for a triple that follows one.
        at = next((at for at, each in enumerate(written) if isinstance(each, tree.Block)), len(written))
        return *written[:at], *apart, *written[at:]

    group = tree.rewrite_groups(tree.rewrite(tree.Group(given), in_exists), with_subqueries)
    ends = {triple.object for triple in tree.find(group, tree.Triple) if _ends_repeated(triple.predicate)}
    return tree.rewrite(group, without_same_term).patterns


def _ends_repeated(way: tree.Path) -> bool:
    if not isinstance(way, tree.PathOperation):
        return False
    return _ends_repeated(way.parts[-1]) if way.operator == "/" else way.operator in "*+"


def selected_apart(variable: tree.Variable, where: tree.Patterns) -> tree.Select:
    """Return a subquery whose limit keeps the engine from handing it the variable's value."""
    return tree.Select((variable,), tree.Group(where), distinct=True, limit=_NO_LIMIT)


def _spelt_as(node: tree.Variable, value: tree.Iri | tree.Literal, is_path_end: bool) -> tree.Expression:
    if isinstance(value, tree.Iri):
        # Virtuoso sees through a bare STR, and would again know the path's end.
        template = 'CONCAT(STR($node), "") = $text' if is_path_end else "STR($node) = $text"
        return expression(template + " && isIRI($node)", node=node, text=tree.Literal(value.value))
    kind = "LCASE(LANG($node)) = $tag" if value.language else "DATATYPE($node) = xsd:string"
    same_kind = expression(kind, node=node, tag=tree.Literal(value.language))
    return expression("STR($node) = $text && $same", node=node, text=portable_text(value.text), same=same_kind)

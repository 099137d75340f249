"""Remote sources, with any local facts beside them, as a `Graph`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyoxigraph as ox

from semkb import sparql
from semkb.errors import InputError
from semkb.graph.hidden import NOTHING_HIDDEN, Hidden
from semkb.graph.index import GraphIndex, Hop
from semkb.graph.interface import TERMS, Graph, View, iri_terms
from semkb.graph.labels import LabelsByIri, labels_in
from semkb.graph.local import labels_of_aliases, membership_pattern, neighbours_in, values_query
from semkb.graph.merging import Merging, find_merging
from semkb.graph.names import TERM_PATTERNS, NameIndex
from semkb.graph.remote.answers import Answer, store_of
from semkb.graph.remote.excerpt import Excerpt
from semkb.graph.remote.facts import RemoteFacts
from semkb.graph.remote.linked_data import LinkedDataProvider
from semkb.graph.remote.merged_facts import MergedFacts
from semkb.graph.remote.names import RemoteNames
from semkb.graph.remote.patterns import fetch_for
from semkb.graph.remote.providers import IS_PROPERTY
from semkb.graph.remote.server import ServerProvider, precise
from semkb.graph.remote.transport import IncompleteError
from semkb.graph.remote.view import MARK, RemoteView
from semkb.graph.scales import SPELT_NUMBER
from semkb.sparql.anchoring import anchored, batch_of
from semkb.sparql.portable import MEMBER_OF
from semkb.sparql.terms import BARE_FORMS
from semkb.store import Store
from semkb.vocabulary import OWL, SAME_AS, SUBCLASS_OF, TYPE

# What reads a number or a truth out of a text.
_HARMLESS_TEXTS = (f"^{SPELT_NUMBER}$", "true", "false")


class RemoteGraph(Graph):
    """Fetches what each question needs, and then runs the code of a local graph on that, so the answers are equal."""

    entities_at_once = 20_000

    def __init__(self, local: Store, facts: RemoteFacts, prefixes: Mapping[str, str]) -> None:
        self.local, self.facts = local, facts
        self.servers = [provider for provider in facts.providers if isinstance(provider, ServerProvider)]
        self.only_server = self.servers[0] if len(self.servers) == len(facts.providers) == 1 else None
        self._names = RemoteNames(local, facts, self.servers, prefixes)
        self._axioms, self._visited = Excerpt(facts), set[tuple[Any, bool, Sequence[str]]]()
        self._mergings: dict[frozenset[str], Merging | None] = {}
        self._is_small: dict[int, bool] = {}

    def known(self, iris: Sequence[str | None]) -> np.ndarray:
        known = self.facts.having(iris, TERM_PATTERNS["individual"])
        return np.array([iri in known for iri in iris], dtype=bool)

    def used_properties(self, iris: Iterable[str]) -> set[str]:
        return self.facts.having(iris, [IS_PROPERTY])

    def used_classes(self, iris: Iterable[str]) -> set[str]:
        return self.objects_among(TYPE, iris := set(iris)) | self.objects_among(SUBCLASS_OF, iris)

    def objects_among(self, property: str, iris: Iterable[str]) -> set[str]:
        pattern = sparql.patterns("?s $property ?term", property=sparql.Iri(property))
        return self.facts.having(iris, pattern) if self.used_properties([property]) else set()

    def neighbours(self, node: Any, properties: Sequence[str], inverse: bool, soon: Sequence[str]) -> list[Any]:
        if (node, inverse, soon) not in self._visited:
            hops = [Hop(iri, inverse) for iri in self.used_properties(soon)]
            self._axioms.follow([str(node)], *hops, count_first=False)
            self._visited.add((node, inverse, soon))
        return neighbours_in(self._axioms.store, node, properties, inverse)

    def _subclasses(self, iri: str) -> set[str]:
        return Excerpt(self.facts).closure([f"<{iri}>"], Hop(SUBCLASS_OF, inverse=True)) | {f"<{iri}>"}

    def _classes_within(self, iri: str) -> set[str]:
        """Return the class with its subclasses and equivalents, and theirs."""
        excerpt, below = Excerpt(self.facts), Hop(SUBCLASS_OF, inverse=True)
        equal = sorted(self.used_properties([OWL + "equivalentClass", SAME_AS]))
        hops = [Hop(each, inverse) for each in equal for inverse in (False, True)]
        found, new = set[str](), {f"<{iri}>"}
        while new:
            new |= excerpt.closure(new, below)
            found |= new
            new = excerpt.follow(new, *hops, count_first=False) - found
        return found

    def members(self, iri: str, among: Sequence[str | None] | None = None, inferred: bool = True) -> list[str]:
        typed = membership_pattern(self.local, inferred)
        classes = {term[1:-1] if term[0] == "<" else term for term in self._classes_within(iri)}
        if among is None:
            query = sparql.query("SELECT ?entity { VALUES ?class { $VALUES } $typed }", typed=typed)
            return self.select(query, iri_terms(classes))["entity"].tolist()
        pairs = self.select_about(sparql.query("SELECT DISTINCT ?entity ?class { $typed }", typed=typed), among)
        return pairs.loc[pairs["class"].isin(classes), "entity"].unique().tolist()

    def values_of(self, property: str, limit: int) -> list[str]:
        return [term for (term,) in self._answer(values_query(property, limit)).rows if not term.startswith("<<")]

    def labels(self, iris: Iterable[str], language: str | None = None, merging: Merging | None = None) -> LabelsByIri:
        iris = set(iris)
        if merging and merging.same_as:
            return labels_of_aliases(store_of(MergedFacts(self.facts, True).names(iris, language)), iris)
        return labels_in(store_of(self.facts.names(iris, language)), iris)

    def name_index(self, kind: str, name: str = "") -> NameIndex:
        return self._names.index(kind, name)

    def similar_iris(self, iri: str) -> list[str]:
        return []

    def merging(self, hidden: Hidden) -> Merging | None:
        if hidden.properties not in self._mergings:
            equivalent = self.facts.stated(OWL + "equivalentProperty")
            used = self.used_properties(end[1:-1] for fact in equivalent for end in fact[::2]) - {SAME_AS}
            stated = [*equivalent, *self._same_as_sample, *((MARK, f"<{iri}>", MARK) for iri in used)]
            self._mergings[hidden.properties] = find_merging(GraphIndex(store_of(stated)), hidden)
        return self._mergings[hidden.properties]

    @cached_property
    def _same_as_sample(self) -> list[tuple[str, str, str]]:
        """One fact that stands in for all `owl:sameAs` facts, if there are any. It ends in a literal if one does."""
        sources = self.facts.linking
        if not sources.having([SAME_AS], [IS_PROPERTY]):
            return []
        stray = sparql.query("SELECT ?o { ?s owl:sameAs ?o FILTER(isLiteral(?o)) } LIMIT 1")
        literals = [row[0] for provider in sources.providers for row in provider.select(stray).rows]
        return [(MARK, f"<{SAME_AS}>", min(literals, default=MARK))]

    def same_as_index(self, iris: Sequence[str], inferred: bool) -> GraphIndex:
        links = MergedFacts(self.facts, same_as=bool(self._same_as_sample)).identified(iri_terms(iris))[1]
        return GraphIndex(store_of([*self._same_as_sample, *links]))

    def view(self, entities: Sequence[str | None], merging: Merging | None = None) -> View:
        return RemoteView(self.facts, entities, merging)

    def index_around(self, entities: Sequence[str | None]) -> GraphIndex:
        excerpt, nodes = Excerpt(self.facts), iri_terms(entities)
        excerpt.add(self._same_as_sample)
        merged = MergedFacts(self.facts, same_as=bool(self._same_as_sample))
        aliases = merged.aliases(nodes)
        nodes = {alias for node in nodes for alias in aliases[node]}
        ends = [excerpt.follow_any(nodes, inverse, skip_hubs=True) for inverse in (False, True)]
        excerpt.classify(nodes)
        if merged.same_as:
            excerpt = Excerpt(merged, excerpt.store)
            excerpt.identify(nodes.union(*ends))
            excerpt.classify(excerpt.identify(nodes))
        return GraphIndex(excerpt.store)

    def facts_for(
        self, query: sparql.Select, entities: Iterable[str | None] | None = None, hidden: Hidden = NOTHING_HIDDEN
    ) -> ox.Store:
        fetch_for(excerpt := Excerpt(self.facts), query, None if entities is None else iri_terms(entities))
        return hidden.removed_from(excerpt.store) if hidden.may_match(query) else excerpt.store

    def index_of(self, facts: ox.Store) -> GraphIndex:
        return GraphIndex(facts)

    def all_facts(self, needed_by: str) -> bytes:
        raise InputError(
            f"{needed_by}, which needs the whole graph and cannot be done on an endpoint. "
            "State those facts in the endpoint, or load a dump of it."
        )

    def select(self, query: sparql.Select, terms: Iterable[str] | None = None) -> pd.DataFrame:
        return self._answer(query, terms).frame()

    def _answer(self, query: sparql.Select, terms: Iterable[str] | None = None) -> Answer:
        given = None if terms is None else sorted(set(terms))
        answers = [provider.select(query, given).normalised() for provider in self.facts.providers]
        return Answer(answers[0].variables, list(dict.fromkeys(row for answer in answers for row in answer.rows)))

    def select_about(self, query: sparql.Select, entities: Sequence[str | None] | None) -> pd.DataFrame:
        if entities is None:
            return self.select(query)
        where = sparql.Group((sparql.Values((sparql.ENTITY,), (TERMS,)), *query.where.patterns))
        return self.select(replace(query, where=where), iri_terms(entities))

    def rows_at_source(
        self, query: sparql.Select, entities: Sequence[str | None], *, needs_booleans: bool
    ) -> list[tuple[int, Sequence[str]]] | None:
        if (server := self.only_server) is None:
            return None
        if not server.is_standard:
            query = self._with_subclasses_listed(query)
            if not _is_plain_join(query) or (needs_booleans and _may_compute_booleans(query)):
                return None
        others = [variable for variable in sparql.in_scope(query) if variable != sparql.ENTITY]
        batched = sparql.query(
            "SELECT ?entity $columns { $query VALUES ?entity { $VALUES } }",
            columns=[*others, *server.digits_of(others)],
            query=sparql.fill(anchored(query), anchor=batch_of(TERMS)),
        )
        rows = server.select(replace(batched, base=query.base), sorted(iri_terms(entities))).rows
        if server.rounds_doubles:
            rows = [(row[0], *map(precise, row[1:], row[1 + len(others) :], strict=False)) for row in rows]
        positions = defaultdict(list)
        for position, entity in enumerate(entities):
            positions[f"<{entity}>"].append(position)
        return [(position, row[1:]) for row in Answer([], rows).normalised().rows for position in positions[row[0]]]

    def _with_subclasses_listed(self, query: sparql.Select) -> sparql.Select:
        """Rewrite the tests of a class for a server that gets `*` wrong."""
        fresh = sparql.fresh_variables("listed_class")

        def listed(node: sparql.Node) -> Any:
            match node:
                case sparql.Triple(member, path, sparql.Iri(iri)) if path == MEMBER_OF:
                    named = sorted(term for term in self._subclasses(iri) if term.startswith("<"))
                    template = "$member a $kind FILTER($kind IN ($named))"
                    return sparql.patterns(template, member=member, kind=next(fresh), named=named)
            return node

        return sparql.rewrite(query, listed)

    def synonyms(self, property: str) -> set[str]:
        pairs = (pair for server in self.servers for pair in server.model.aliases.items())
        return {iri for pair in pairs if property in pair for iri in pair}

    def has_at_most(self, n_facts: int) -> bool:
        if n_facts not in self._is_small:
            self._is_small[n_facts] = False
            if not any(isinstance(provider, LinkedDataProvider) for provider in self.facts.providers):
                with suppress(IncompleteError):
                    self._is_small[n_facts] = all(server.can_list(n_facts) for server in self.servers)
        return self._is_small[n_facts]

    def forget(self) -> None:
        self.facts.forget()

    def remote_name(self) -> str:
        return " or ".join(server.client.name for server in self.servers) or "the web"


def _is_plain_join(query: sparql.Select) -> bool:
    """Return False for repeated paths, negation and tests of text, for which Virtuoso gives wrong rows."""
    for node in sparql.find(query, sparql.Node):
        match node:
            case sparql.PathOperation("*" | "+" | "?") | sparql.Exists() | sparql.Block("MINUS"):
                return False
            case sparql.Literal(text, datatype) if datatype not in BARE_FORMS and text not in _HARMLESS_TEXTS:
                return False
    return True


def _may_compute_booleans(query: sparql.Select) -> bool:
    """Return whether the query may compute a truth, which Virtuoso would send as a number."""
    computed = (bind.expression for bind in sparql.find(query, sparql.Bind))
    return any(getattr(expression, "function", "") not in ("COUNT", "SUM", "AVG") for expression in computed)

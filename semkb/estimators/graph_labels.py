"""Takes entities and their labels from the graph, and names the classes in the ontology's words."""

import re
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from semkb import sparql
from semkb.errors import InputError, some_of, warn
from semkb.features.rows import with_near_miss
from semkb.graph.axioms import Axioms
from semkb.graph.equality import aliases_of, equivalents, first_aliases
from semkb.graph.interface import iri_terms, stated_only
from semkb.graph.local import graph_of
from semkb.graph.terms import matching_terms, resolve_term, term_label, term_labels
from semkb.rules.class_names import mapped_names
from semkb.rules.rule_set import RuleSet
from semkb.sparql.lexer import keywords
from semkb.sparql.terms import is_iri
from semkb.spellings import usual_spellings
from semkb.store import Store
from semkb.store.files import names_file
from semkb.tables import read_lines, read_table
from semkb.tables.cells import as_text
from semkb.tables.datasets.mapping import TableMapping
from semkb.vocabulary import TYPE, expand, local_name, looks_like_iri

_ENDS = """SELECT DISTINCT ?s ?o {
    { ?entity $iri ?o BIND(?entity AS ?s) } UNION { ?s $iri ?entity BIND(?entity AS ?o) } }"""
_MEMBERS = "SELECT DISTINCT ?entity { ?entity a $iri }"
_N_FACTS = "SELECT ?entity (COUNT(*) AS ?n) { VALUES ?entity { $VALUES } ?entity ?p ?o } GROUP BY ?entity"
_FILE_NAME = re.compile(r"[^:]+\.[A-Za-z]{2,4}")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def population(store: Store, description: str) -> list[str]:
    """Return the entities that a class, a SELECT query, a file of a query or of IRIs, or one IRI stands for."""
    iri = expand(description, store.prefixes)
    if ("SELECT" in keywords(description) and "{" in description) or description.lower().endswith((".rq", ".sparql")):
        table = store.query(description)
        if not isinstance(table, pd.DataFrame) or not len(table.columns):
            raise InputError("The query for the entities must be a SELECT, with the entities in ?entity.")
        found = _named(table["entity" if "entity" in table else table.columns[0]].dropna().astype(str).tolist())
    elif names_file(description):
        found = listed_entities(store, description)
    elif not (is_class := matching_terms(store, description, ("class",))) and graph_of(store).known([iri])[0]:
        found = [iri]
    elif not is_class and _FILE_NAME.fullmatch(description):
        raise InputError(f"{description}: there is no such file of entities, and no such class.")
    elif not is_class and "://" in description:
        raise InputError(f"The graph has no class or entity {with_near_miss(store, expand(description, {}))}.")
    else:
        found = _named(graph_of(store).members(resolve_term(store, description, ("class",))))
    if not found:
        raise InputError(
            f"No entity matches {description!r}. A class holds the individuals that are stated to have it, "
            "or a subclass of it, as their type."
        )
    return found


def _named(entities: Sequence[str]) -> list[str]:
    """Return the entities that have IRIs, sorted so that nothing depends on the load order. Warn of the others."""
    named = sorted({entity for entity in entities if not entity.startswith("_:")})
    if blank := len(set(entities)) - len(named):
        warn(f"{blank:,} entities are blank nodes and are left out. Give them IRIs to include them.")
    return named


def stated_labels(
    store: Store, targets: Sequence[str], entities: Sequence[str | None] | None, inferred: bool = False
) -> pd.Series:
    """Return each entity's label, or a gap. Without `entities`, take all those that have a label.

    A property gives its value; one class gives membership, true or false; several classes give the class.
    Equivalent properties and classes count too, and so do the facts about an entity's aliases.
    """
    graph, terms = graph_of(store), [resolve_term(store, name) for name in targets]
    properties = graph.used_properties(other for term in terms for other in equivalents(store, term))
    if properties and len(terms) > 1:
        raise InputError(f"The target is one property, or one or more classes, but got {some_of(targets)}.")
    aliases = aliases_of(store, entities or (), inferred)
    asked = None if entities is None else [*entities, *(iri for iris in aliases.values() for iri in iris)]
    if properties:
        pairs = pd.concat([_values(store, iri, asked, inferred) for iri in sorted(properties)], ignore_index=True)
    else:
        rows = [(entity, iri) for iri in terms for entity in graph.members(iri, asked, inferred)]
        pairs = pd.DataFrame(rows, columns=["entity", "label"])
    if pairs.empty:
        raise InputError(
            f"The graph states {some_of(targets)} for no entity, so there are no labels to learn from. "
            "Labels are stated facts. For those that axioms or rules imply, reason first, and add "
            "`inferred_labels=True` (--inferred-labels)."
        )
    stated = pairs["entity"].tolist()
    if entities is None:
        aliases = aliases_of(store, stated, inferred)
    pairs = _under_every_alias(pairs, aliases)
    _warn_of_restated_labels(store, terms, set(pairs["entity"]), entities)
    if not properties and len(terms) == 1:
        if entities is None:
            raise InputError(
                f"Membership of {targets[0]} needs non-members too. Say which entities to learn from "
                "(`--entities CLASS`, or `X`), or give several classes as the target."
            )
        return pd.Series(pd.Index(entities).isin(pairs["entity"]), index=entities)
    wanted = each_entity_once(store, _named(stated), inferred) if entities is None else entities
    pairs = pairs[pairs["entity"].isin(wanted)]
    if properties and pairs["label"].astype(str).str.startswith("_:").any():
        raise InputError(f"Some values of {targets[0]} are blank nodes, which cannot be labels. Give them IRIs.")
    pairs = _without_respellings(pairs.assign(label=one_iri_each(store, pairs["label"])))
    refuse_several_labels(pairs["entity"].tolist(), pairs["label"].to_numpy(), aliases)
    return pairs.set_index("entity")["label"].astype(object).reindex(wanted)


def _values(store: Store, iri: str, entities: Sequence[str | None] | None, inferred: bool) -> pd.DataFrame:
    where = sparql.patterns("?entity $target ?label", target=f"<{iri}>")
    where = where if inferred or store.n_inferred is None else stated_only(where)
    query = sparql.query("SELECT DISTINCT ?entity ?label { $where }", where=where)
    return graph_of(store).select_about(query, entities).astype(object)


def _under_every_alias(pairs: pd.DataFrame, aliases: Mapping[str, list[str]]) -> pd.DataFrame:
    if not aliases:
        return pairs
    groups = {iris[0]: iris for iris in aliases.values()}
    iris_of = {iri: iris for iris in groups.values() for iri in iris}
    return pairs.assign(entity=[iris_of.get(iri, iri) for iri in pairs["entity"]]).explode("entity", ignore_index=True)


def _without_respellings(pairs: pd.DataFrame) -> pd.DataFrame:
    """Keep one of an entity's labels that are the same value, such as 2 and "2", or "flu" and "Flu"."""
    texts = pairs["label"].map(as_text)
    usual = texts.map(usual_spellings(Counter(texts))[0])
    ordered = pairs.assign(text=texts, usual=usual, is_rare=texts != usual).sort_values(["is_rare", "text"])
    return ordered.drop_duplicates(["entity", "usual"])[["entity", "label"]]


def each_entity_once(store: Store, entities: Sequence[str], inferred: bool = False) -> list[str]:
    """Of several IRIs for one entity keep the one with the most facts, since queries read only that one's."""
    table = pd.DataFrame({"entity": entities, "same": first_aliases(store, entities, inferred)})
    repeated = table.loc[table.duplicated("same", keep=False), "entity"]
    if repeated.empty:
        return list(entities)
    counts = graph_of(store).select(sparql.query(_N_FACTS), iri_terms(repeated)).groupby("entity")["n"].sum()
    richest_first = table.assign(n=table["entity"].map(counts)).sort_values(["n", "entity"], ascending=[False, True])
    kept = richest_first.drop_duplicates("same").sort_index()["entity"].tolist()
    warn(f"The {len(entities):,} IRIs are {len(kept):,} entities, by owl:sameAs. Each entity is one example.")
    return kept


def one_iri_each(store: Store | None, labels: Any, preferred: Sequence[str] = ()) -> Any:
    """Where labels are aliases or equivalent classes, give all the IRI that is `preferred`, or else the commonest."""
    cells = np.asarray(labels)
    if store is None or cells.dtype.kind not in "OU":
        return labels
    counts = Counter(cell for cell in cells.ravel().tolist() if isinstance(cell, str))
    usual, new = dict[str, str](), {}
    for label in [*preferred, *sorted(counts, key=lambda label: (-counts[label], label))]:
        if looks_like_iri(iri := expand(label, store.prefixes)) and is_iri(iri):
            if iri not in usual:
                usual |= dict.fromkeys(equivalents(store, iri), label)
            if usual[iri] != label:
                new[label] = usual[iri]
    return np.array([new.get(cell, cell) for cell in cells.ravel().tolist()], dtype=object) if new else labels


def _warn_of_restated_labels(
    store: Store, terms: list[str], labelled: set[str], entities: Sequence[str | None] | None
) -> None:
    """Warn of the labels that only an inverse or a sub-property gives, since these are not counted."""
    graph, axioms, missed = graph_of(store), Axioms(store), {}
    restating = {other for term in terms for other in axioms.restatements(term)} - {*terms}
    properties = graph.used_properties(restating)
    for iri in sorted(properties | graph.objects_among(TYPE, restating)):
        ends = graph.select_about(sparql.query(_ENDS if iri in properties else _MEMBERS, iri=f"<{iri}>"), entities)
        lost = ~ends.isin(labelled).any(axis=1)
        if count := np.count_nonzero(lost if entities is None else lost & ends.isin(set(entities)).any(axis=1)):
            missed[local_name(iri)] = count
    if missed:
        warn(
            f"{sum(missed.values()):,} facts give a label only through {some_of(missed, 3)}, and are not counted. "
            f"To count them, state them with {some_of(map(local_name, terms))} itself."
        )


def refuse_several_labels(entities: Sequence[str | None], labels: np.ndarray, aliased: Container[str] = ()) -> None:
    pairs = pd.DataFrame({"entity": entities, "label": labels}).dropna().drop_duplicates()
    conflicting = pairs[pairs.duplicated("entity", keep=False)]
    if len(conflicting):
        first = min(conflicting["entity"])
        own = sorted(local_name(as_text(label)) for label in conflicting.loc[conflicting["entity"] == first, "label"])
        others = conflicting["entity"].nunique() - 1
        raise InputError(
            f"{first} has several labels ({some_of(own)})"
            + (" with those of its owl:sameAs aliases" if first in aliased else "")
            + (f", as do {others:,} more entities" if others else "")
            + ". A classifier learns one label per entity: remove the extra labels, leave these entities out, "
            "or train one yes/no model for each label."
        )


def listed_entities(store: Store, path: str | Path) -> list[str]:
    """Read one IRI or CURIE from each line of a text file, or each row of a sheet, skipping any heading."""
    if Path(path).suffix.lower() in _WORKBOOKS:
        lines = [" ".join(row.dropna().astype(str)) for _, row in read_table(path, header=False).iterrows()]
    else:
        lines = read_lines(path)
        # A spreadsheet ends every line with a separator for each column that was once in use.
        if all(line.endswith((";", ",")) for line in lines):
            lines = [item for line in lines if (item := line.rstrip(";,"))]
    entities = [expand(line, store.prefixes) for line in (lines[1:] if lines and ":" not in lines[0] else lines)]
    if not entities:
        raise InputError(f"{path} lists no examples. Put one IRI on each line.")
    if not graph_of(store).known(entities).any():
        raise InputError(
            f"{path}: the graph knows none of its entities, such as {entities[0]!r}. Put one IRI on each line, and "
            "check that the data is loaded. A file with more columns goes in --table."
        )
    return entities


def class_names(
    kb: Store | None, classes: np.ndarray, targets: list[str], language: str, mapping: TableMapping, rules: RuleSet
) -> list[str]:
    """Name the classes as the mapping does, or else as the ontology does."""
    labels = [as_text(label) for label in classes]
    return mapped_names(labels, _stated_names(kb, classes, targets, language), mapping, rules, kb, language)


def _stated_names(kb: Store | None, classes: np.ndarray, targets: list[str], language: str) -> list[str]:
    names = [as_text(label) for label in classes]
    if kb is None:
        return names
    if classes.dtype == bool and len(targets) == 1 and (found := matching_terms(kb, targets[0], ("class",))):
        name = term_label(kb, found[0], language)
        return [f"not {name}", name]
    iris = [name for name in names if looks_like_iri(name)]
    labels = term_labels(kb, [(iri, False) for iri in iris], language)
    return [labels.get(name, name) for name in names]

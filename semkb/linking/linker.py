"""`EntityLinker`: from names and key columns to IRIs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from semkb.arguments import Names, as_names, refuse_unordered
from semkb.errors import InputError, did_you_mean, some_of, warn
from semkb.graph.axioms import Axioms
from semkb.graph.remote.endpoint import GraphParameter
from semkb.graph.terms import own_matching_terms, resolve_term
from semkb.linking import candidates
from semkb.linking.candidates import Row, described, pattern_columns
from semkb.linking.catalog import Catalog
from semkb.linking.context import Context, Options, learn_context
from semkb.linking.corrections import (
    NAME,
    RESULTS,
    Correction,
    Corrections,
    cell_texts,
    header_of,
    link_records,
    read_corrections,
    warn_of_mistakes,
)
from semkb.linking.evidence import agreements
from semkb.sparql.terms import is_iri
from semkb.store import Store
from semkb.tables.column_names import column_named, required_column
from semkb.vocabulary import expand

LINKED, GIVEN, DOUBTFUL, NO_MATCH = "linked", "given", "doubtful", "no match"
_CONTEXT_ROWS = 2000
_BLOCK_ROWS = 10_000
_RUNNERS_UP = 3
# Below this, a name's exact matches fit the column so badly that near ones are tried too.
_POOR = 0.5
# How many times the runner-up's score the best candidate needs.
_LEAD = 1.5


@dataclass(frozen=True)
class Linking:
    """All that a fitted linker knows, so that a row links the same way alone as among others."""

    column: str
    others: tuple[str, ...] = ()
    kind: str | None = None
    pattern: str | None = None
    keys: tuple[tuple[str, str], ...] = ()
    hidden: frozenset[str] = frozenset()
    min_score: float = 0.5
    language: str = "en"
    context: Context = Context()  # noqa: RUF009
    corrections: tuple[Correction, ...] = ()


class EntityLinker(TransformerMixin, BaseEstimator):
    """Finds the entities of a graph that a column of names stands for.

    Names match labels in any language, whatever their case, accents and punctuation, or with one typo. Namesakes
    are told apart by the row's other cells, by what the column's entities have in common, and by how much the
    graph says about each. `fit` learns that context, and never reads `y`.

    Parameters
    ----------
    kb : KnowledgeBase or Endpoint
    column : str, optional
        The table's column of names. A list of names, or a table of one column, needs none.
    type : str, optional
        The class that every entity must belong to or lie under.
    pattern : str, optional
        Link by IRI instead of by label, as in `"http://dbpedia.org/resource/{}"`. Braces hold a column's name,
        or nothing for `column`.
    keys : dict, optional
        Link by a join instead: each of these columns must equal the entity's value of the property.
    links : DataFrame, str or path, optional
        Links to take as given: a result of `link`, a file of one, or the name that `store` kept it under.
    target, exclude : str or list of str, optional
        Columns, properties and classes that must not inform a link.
    min_score : float
        A name whose best candidate scores less, or has a close rival, stays unlinked.
    lookup : {"auto", "index", "query"}
        `"index"` reads all labels once. `"query"` only asks for likely spellings, so it suits graphs of any
        size but finds fewer typos. `"auto"` indexes a local store, and endpoints of up to 500,000 facts.
    language : str
        The language of the names, for `"query"`.

    Attributes
    ----------
    linking_ : Linking

    Examples
    --------
    >>> from semkb import EntityLinker, KnowledgeBase
    >>> from rdflib import Graph
    >>> kb = KnowledgeBase()
    >>> _ = kb.load(Graph().parse(format="turtle", data='''@prefix : <urn:x:> .
    ...     :zrh :name "Zürich" ; a :City . :vie :name "Vienna" ; a :City .'''))
    >>> EntityLinker(kb).link(["zurich", "Viena"])["iri"].tolist()
    ['urn:x:zrh', 'urn:x:vie']
    """

    kb: Any = GraphParameter()
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "kb": [Store],
        "type": [str, None],
        "pattern": [str, None],
        "keys": [Mapping, None],
        "min_score": [Interval(Real, 0, 1, closed="both")],
        "lookup": [StrOptions({"auto", "index", "query"})],
        "language": [str],
    }

    def __init__(
        self,
        kb: Any,
        column: str | None = None,
        *,
        type: str | None = None,
        pattern: str | None = None,
        keys: Mapping[str, str] | None = None,
        links: Any = None,
        target: Names = None,
        exclude: Names = None,
        min_score: float = Linking.min_score,
        lookup: str = "auto",
        language: str = "en",
    ) -> None:
        self.kb = kb
        self.column = column
        self.type = type
        self.pattern = pattern
        self.keys = keys
        self.links = links
        self.target = target
        self.exclude = exclude
        self.min_score = min_score
        self.lookup = lookup
        self.language = language

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn what the entities of these names, or of this table's, have in common."""
        self._validate_params()
        linking = self._settings(_as_table(X, self.column))
        rows = sorted({row for row in _rows(X, linking) if row.name})
        rows = rows[:: len(rows) // _CONTEXT_ROWS + 1]
        options = _options(self._catalog(linking), linking, rows)
        self.linking_ = replace(linking, context=learn_context(rows, options))
        return self

    def link(self, X: Any) -> pd.DataFrame:
        """Return the link of each name or row. A linker that is not fitted takes the context from `X` itself.

        Returns
        -------
        DataFrame
            `name`; the other columns that the graph confirmed; `iri`, missing where the row stays unlinked;
            the best candidate's `score` from 0 to 1; `status` ("linked", "given", "doubtful" or "no match");
            what `matched`; and the `runners_up`.
        """
        if not hasattr(self, "linking_"):
            return clone(self).fit(X).link(X)
        linking = self.linking_
        rows, corrections = _rows(X, linking), Corrections(linking.corrections)
        given = {row: correction for row in dict.fromkeys(rows) if (correction := corrections.of(row))}
        results = {row: (each.iri, 1.0 if each.iri else 0.0, GIVEN, None, None) for row, each in given.items()}
        unsettled = [row for row in dict.fromkeys(rows) if row.name and row not in results]
        results |= self._verdicts(unsettled)
        table = pd.DataFrame([results.get(row, _verdict(linking, row, [])) for row in rows], columns=list(RESULTS))
        table = table.astype(dict.fromkeys(RESULTS, "str") | {"score": float})
        shown = {NAME: [row.name or None for row in rows]}
        for column in _telling_columns(linking):
            shown[header_of(column)] = [dict(row.cells).get(column) for row in rows]
        table = pd.concat([pd.DataFrame(shown, dtype="str"), table], axis=1)
        return table.set_axis(X.index) if isinstance(X, pd.Series | pd.DataFrame) else table

    def transform(self, X: Any) -> pd.DataFrame:
        """Return the column `iri` of `link`, for `FeatureMiner` in a pipeline. Warn of the rows that stay unlinked."""
        check_is_fitted(self)
        links = self.link(X)
        warn_unlinked(links)
        return links[["iri"]]

    def store(self, links: pd.DataFrame, name: str) -> None:
        """Keep a result of `link` in the knowledge base as RDF, for `links=name`. It replaces one of that name."""
        self.kb.put(f"links:{name}", b"", link_records(links, name))

    def _verdicts(self, rows: list[Row]) -> dict[Row, tuple[Any, ...]]:
        """Link the rows. The last answer is cached, since a table of predictions asks for the same rows repeatedly."""
        last: dict[Any, Any] = self.kb.cached("last links", dict) if isinstance(self.kb, Store) else {}
        key = self.linking_, self.lookup, tuple(rows)
        if (found := last.get(key)) is None:
            found, catalog = {}, self._catalog(self.linking_)
            for start in range(0, len(rows), _BLOCK_ROWS):
                block = rows[start : start + _BLOCK_ROWS]
                for row, options in zip(block, _options(catalog, self.linking_, block), strict=True):
                    found[row] = _verdict(self.linking_, row, options)
            last.clear()
            last[key] = found
        return found

    def _catalog(self, linking: Linking) -> Catalog:
        indexed = {"auto": None, "index": True, "query": False}[self.lookup]
        return Catalog(self.kb, indexed, linking.hidden, linking.language)

    def _settings(self, table: pd.DataFrame) -> Linking:
        if self.pattern and self.keys:
            raise InputError("An IRI pattern and key columns are two ways to link. Give one of them.")
        keys = self.keys or {}
        pattern = self.pattern and expand(self.pattern, self.kb.prefixes)
        needed = [*keys, *filter(None, _checked_pattern(pattern) if pattern else ())]
        wanted = self.column or next(iter(needed), None)
        if wanted is None and table.shape[1] != 1:
            raise InputError(f"Say which column holds the names: one of {some_of(map(repr, table.columns), 10)}.")
        column = str(table.columns[0] if wanted is None else required_column(table, wanted, "names"))
        spelt = {name: str(required_column(table, name, "keys")) for name in needed}
        for name, exact in spelt.items():
            pattern = pattern and pattern.replace(f"{{{name}}}", f"{{{exact}}}")
        barred, hidden = self._barred(table)
        targets = [str(column_named(table, name) or name) for name in as_names(self.target)]
        if clash := {column, *spelt.values()} & {*targets}:
            raise InputError(f"The column {min(clash)!r} is the target, which must not inform a link.")
        others = [name for name in map(str, table.columns) if name != column and name not in barred - {*spelt.values()}]
        corrections = () if self.links is None else read_corrections(self.links, self.kb, column, others, targets)
        warn_of_mistakes(
            corrections, Catalog(self.kb), cell_texts(table[column_named(table, column)]) if corrections else []
        )
        return Linking(
            column,
            tuple(others),
            self.type and resolve_term(self.kb, self.type, ("class",)),
            pattern,
            tuple((spelt[name], resolve_term(self.kb, key, ("property",))) for name, key in keys.items()),
            hidden,
            float(self.min_score),
            self.language,
            corrections=corrections,
        )

    def _barred(self, table: pd.DataFrame) -> tuple[set[str], frozenset[str]]:
        """Return the columns and terms that `target` and `exclude` name, and the terms that restate those."""
        columns, terms = set(), set()
        for name in (*as_names(self.target), *as_names(self.exclude)):
            named = set(own_matching_terms(self.kb, name))
            if (column := column_named(table, name)) is not None:
                columns.add(str(column))
            elif not named and (hint := did_you_mean(name, map(str, table.columns))):
                warn(f"{name!r} is no column, so it bars none from linking.{hint}")
            terms |= named
        if terms:
            axioms = Axioms(self.kb)
            terms = set().union(*map(axioms.restatements, terms))
        return columns, frozenset(terms)


def link_summary(links: pd.DataFrame) -> str:
    unlinked = links["status"][links["iri"].isna()].replace(GIVEN, "given as unlinked").value_counts().sort_index()
    reasons = ", ".join(f"{n:,} {status}" for status, n in unlinked.items())
    text = f"Linked {links['iri'].count():,} of {len(links):,} rows{f' ({reasons})' if reasons else ''}."
    columns = [column for column in links.columns if column not in (NAME, *RESULTS)]
    return f"{text} Columns that informed links: {', '.join(columns)}." if columns else text


def warn_unlinked(links: pd.DataFrame) -> None:
    if len(names := links[NAME][links["iri"].isna()].fillna("(empty)")):
        warn(
            f"{len(names):,} of {len(links):,} rows stay unlinked, so only their own columns count: "
            f"{some_of(names.unique())}. `semkb link` lists the candidates, in a file that you can correct."
        )


def _checked_pattern(pattern: str) -> list[str]:
    try:
        columns = pattern_columns(pattern)
    except ValueError:
        columns = []
    if not columns or not is_iri(pattern.partition("{")[0]):
        raise InputError(f"{pattern!r} is not an IRI pattern. Give one such as 'http://example.org/city/{{}}'.")
    return columns


def _as_table(X: Any, column: str | None) -> pd.DataFrame:
    refuse_unordered(X)
    if isinstance(X, pd.DataFrame):
        return X
    names = np.array([X] if isinstance(X, str) or not np.iterable(X) else list(X), dtype=object)
    if names.ndim > 1 and names.shape[1:] != (1,):
        raise InputError(f"Expected a list of names or a DataFrame, but the input has shape {names.shape}.")
    return pd.DataFrame({column or NAME: names.ravel()})


def _rows(X: Any, linking: Linking) -> list[Row]:
    table = _as_table(X, linking.column)
    names = cell_texts(table[required_column(table, linking.column, "names")])
    for column in _key_columns(linking):
        required_column(table, column, "keys")
    found = ((name, name if name in table.columns else column_named(table, name)) for name in linking.others)
    others = {name: cell_texts(table[column]) for name, column in found if column is not None}
    return [
        Row(name, tuple((column, texts[row]) for column, texts in others.items() if texts[row]))
        for row, name in enumerate(names)
    ]


def _key_columns(linking: Linking) -> list[str]:
    return [*dict(linking.keys), *filter(None, pattern_columns(linking.pattern or ""))]


def _telling_columns(linking: Linking) -> list[str]:
    telling = {*dict(linking.context.columns), *_key_columns(linking)}
    corrected = {header for each in linking.corrections for header, _ in each.cells}
    return [column for column in linking.others if column in telling or header_of(column) in corrected]


def _options(catalog: Catalog, linking: Linking, rows: Sequence[Row]) -> list[Options]:
    def weighed(some: Sequence[Row], matches: list[list[candidates.Match]]) -> list[Options]:
        found = described(catalog, matches, linking.kind)
        return [list(zip(*pair, strict=True)) for pair in zip(found, agreements(catalog, some, found), strict=True)]

    if linking.keys:
        return weighed(rows, candidates.by_keys(catalog, rows, dict(linking.keys), linking.column))
    if linking.pattern:
        return weighed(rows, candidates.by_pattern(catalog, rows, linking.pattern, linking.column))
    exact = candidates.by_label(catalog, [row.name for row in rows])
    options = weighed(rows, exact)
    poor = [n for n, row in enumerate(rows) if sum(linking.context.scores(row, options[n])) < _POOR]
    near = candidates.by_near_label(catalog, [rows[n].name for n in poor])
    both = [exact[n] + matches for n, matches in zip(poor, near, strict=True)]
    for n, more in zip(poor, weighed([rows[n] for n in poor], both), strict=True):
        options[n] = more
    return options


def _verdict(linking: Linking, row: Row, options: Options) -> tuple[Any, ...]:
    """Return the cells of `RESULTS` for one row."""
    if not options:
        return None, 0.0, NO_MATCH, None, None
    scores = (round(score, 3) for score in linking.context.scores(row, options))
    ranked = sorted(zip(scores, options, strict=True), key=lambda each: (-each[0], each[1][0].match.iri))
    score, (best, agreeing) = ranked[0]
    linked = score >= linking.min_score and all(score > _LEAD * rival for rival, _ in ranked[1:2])
    unchosen = ranked[1:] if linked else ranked
    rivals = " | ".join(f"{each.match.iri} {value:.2f}" for value, (each, _) in unchosen[:_RUNNERS_UP])
    matched = ", ".join([f"{best.match.how}: {best.match.label}", *sorted(filter(None, agreeing))])
    return best.match.iri if linked else None, score, LINKED if linked else DOUBTFUL, matched, rivals or None

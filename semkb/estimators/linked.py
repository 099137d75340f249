"""Finds the entities of an estimator's rows where these hold only names."""

from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from semkb.arguments import Names, as_names
from semkb.errors import InputError, some_of
from semkb.features.leaks.suspects import copies_label
from semkb.features.rows import read_rows
from semkb.graph.terms import resolve_term
from semkb.linking.corrections import NAME, read_corrections
from semkb.linking.linker import GIVEN, EntityLinker, Linking, warn_unlinked
from semkb.tables.column_names import column_named

_OPTIONS = ("pattern", "keys", "min_score", "lookup")


@dataclass(eq=False, repr=False)
class LinkParameters(BaseEstimator):
    """The parameters of an estimator that linking reads. `SemanticClassifier` documents them."""

    kb: Any = None
    _: KW_ONLY
    target: Names = None
    entity: str | None = None
    link: str | bool | None = None
    link_type: str | None = None
    links: Any = None
    linking: dict[str, Any] | None = None
    exclude: Names = None
    language: str = "en"

    linking_: Linking | None = field(init=False)


def fit_linking(model: LinkParameters, X: Any, y: Any = None) -> Linking | None:
    """Fit the linker, if the model links names. The labels only serve to bar the columns that copy them."""
    if not model.link:
        if model.link_type or model.links is not None or model.linking:
            raise InputError("There are options for linking, but no names. Give their column as `link` (`--link`).")
        return None
    if model.kb is None or X is None or model.entity:
        raise InputError("`link` (`--link`) takes the place of `entity`, and needs a graph and a table of names.")
    if unknown := set(model.linking or ()) - {*_OPTIONS}:
        raise InputError(f"`linking` takes {', '.join(_OPTIONS)}, not {min(unknown)!r}.")
    targets = as_names(model.target) or ([y.name] if isinstance(getattr(y, "name", None), str) else [])
    linker = EntityLinker(
        model.kb,
        None if model.link is True else model.link,
        type=model.link_type,
        links=model.links,
        target=targets,
        exclude=[*as_names(model.exclude), *_label_copies(X, y, targets)],
        language=model.language,
        **(model.linking or {}),
    )
    return linker.fit(X).linking_


def _label_copies(X: Any, y: Any, targets: list[str]) -> list[str]:
    if not isinstance(X, pd.DataFrame):
        return []
    if y is None and targets and (column := column_named(X, targets[0])) is not None:
        y = X[column]
    if y is None or len(labels := np.ravel(np.asarray(y, dtype=object))) != len(X):
        return []
    known = ~pd.isna(labels)
    return [str(name) for name, cells in X.items() if copies_label(cells.to_numpy(object)[known], labels[known])]


def links_of(model: LinkParameters, linking: Linking, X: Any) -> pd.DataFrame:
    linker = EntityLinker(model.kb, lookup=(model.linking or {}).get("lookup", "auto"))
    linker.linking_ = linking
    return linker.link(X)


def linked(model: LinkParameters, linking: Linking, X: Any, *, required: bool = False) -> tuple[Any, pd.DataFrame]:
    """Return `X` with IRIs in place of its names, and the links. Warn of rows that stay unlinked."""
    links = links_of(model, linking, X)
    if required and len(links) and links["iri"].isna().all():
        raise InputError(
            f"None of the {len(links):,} names could be linked: {some_of(links[NAME].dropna().unique(), 3)}. "
            "Check the column and the type, and see the candidates with `semkb link`."
        )
    warn_unlinked(links)
    if not isinstance(X, pd.DataFrame):
        return links["iri"].to_numpy(object), links
    table = X.copy()
    table[column_named(X, linking.column)] = links["iri"].to_numpy(object)
    return table, links


def describe_unlinked(model: LinkParameters, linking: Linking, X: Any) -> tuple[str, tuple[str]]:
    """Return what an explanation calls a row whose name has no entity, and a note that says why it has none."""
    link = links_of(model, linking, X).iloc[0]
    if pd.isna(link[NAME]):
        return "The row", ("The row has no name to link, so no fact of the graph counts for it.",)
    why = "given as unlinked" if link["status"] == GIVEN else link["status"]
    candidates = "" if pd.isna(link["runners_up"]) else f" Candidates: {link['runners_up']}."
    note = f"{link[NAME]!r} is not linked to an entity ({why}), so no fact of the graph counts for it.{candidates}"
    return link[NAME], (f"{note} `semkb link` writes a file of links to correct.",)


def owners(model: LinkParameters, X: Any) -> list[Any] | None:
    """Return the entity or key that each row belongs to. Two spellings of one entity give the same."""
    linking = getattr(model, "linking_", None) or fit_linking(model, X)
    if linking is None:
        return read_rows(model.kb, X, model.entity).names
    return linked_owners(links_of(model, linking, X))


def linked_owners(links: pd.DataFrame) -> list[Any]:
    """Return each row's entity, or its name if it stays unlinked."""
    return [None if pd.isna(name) else name for name in links["iri"].fillna(links[NAME])]


def relink(model: LinkParameters, X: Any, column: str | None, kind: str | None, links: Any) -> None:
    """Change how a fitted model links: the column of names, their class, and corrections that outrank its own."""
    if model.kb is None or not (column or kind or links is not None):
        return
    if (linking := model.linking_) is None:
        model.set_params(link=column, link_type=kind, links=links, entity=None)
        model.linking_ = fit_linking(model, X)
        return
    if column:
        keys = tuple((column if key == linking.column else key, iri) for key, iri in linking.keys)
        pattern = linking.pattern and linking.pattern.replace(f"{{{linking.column}}}", "{}")
        linking = replace(linking, column=column, keys=keys, pattern=pattern)
    if kind:
        linking = replace(linking, kind=resolve_term(model.kb, kind, ("class",)))
    if links is not None:
        new = read_corrections(links, model.kb, linking.column, linking.others, as_names(model.target))
        names = {each.name.casefold() for each in new}
        kept = (each for each in linking.corrections if each.name.casefold() not in names)
        linking = replace(linking, corrections=(*new, *kept))
    model.linking_ = linking

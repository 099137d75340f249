"""Lets rdflib's SPARQL call saved models."""

from collections.abc import Callable
from functools import cache, partial
from os import PathLike
from typing import Any

from rdflib import URIRef
from rdflib.plugins.sparql.operators import register_custom_function
from rdflib.plugins.sparql.sparql import SPARQLError
from rdflib.util import from_n3

from semkb.errors import InputError, did_you_mean
from semkb.estimators.classifier import load_model
from semkb.estimators.knowledge_base import KnowledgeBase
from semkb.estimators.stored_models import AnyModel, EntityPredictor, answer
from semkb.vocabulary import PREDICT, PROBABILITY

_models: dict[str, AnyModel] = {}


def register_model(model: AnyModel | str | PathLike[str], name: str) -> None:
    """Let rdflib's queries call `<urn:semkb:predict>(?entity, "name")` and `<urn:semkb:predictProbability>`.

    `model` is a fitted classifier or its file. It reads its features from the graph that is queried.
    """
    _models[name] = load_model(model) if isinstance(model, str | PathLike) else model
    for iri in (PREDICT, PROBABILITY):
        register_custom_function(URIRef(iri), partial(_call, iri), override=True, raw=True)


def _call(function: str, expression: Any, solution: Any) -> Any:
    # All the contexts of one query share their table of blank nodes, so what is kept there lasts for one query.
    kept = solution.ctx.bnodes
    if PREDICT not in kept:
        kept[PREDICT] = _predictors(solution.ctx.graph)
    arguments = list(expression.expr or ())
    starts_with_iri = bool(arguments) and isinstance(arguments[0], URIRef)
    found = answer(function, kept[PREDICT], list(map(str, arguments)), starts_with_iri)
    if found is None:
        raise SPARQLError("There is no prediction for this term.")
    return from_n3(str(found))


def _predictors(graph: Any) -> Callable[[str], EntityPredictor]:
    kb = KnowledgeBase()
    kb.load(graph)

    @cache
    def predictor(name: str) -> EntityPredictor:
        if name not in _models:
            raise InputError(f"No model is called {name!r}.{did_you_mean(name, _models) or ' See `register_model`.'}")
        return EntityPredictor(_models[name], kb)

    return predictor

"""The export methods that `SemanticClassifier` and the learners share."""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sklearn.utils.validation import check_is_fitted

from semkb.errors import InputError, warn
from semkb.features.feature import FeatureContext
from semkb.graph.hidden import Hidden
from semkb.models.fitted import Model, Network, features_of, learned_part
from semkb.store import Store
from semkb.store.archive import FORMATS
from semkb.store.atomic import replacing
from semkb.store.files import inner_suffix, user_path

if TYPE_CHECKING:
    from semkb.rules.rule_set import RuleSet

SPARQL_SUFFIXES = (".rq", ".sparql")


@dataclass(frozen=True)
class Setting:
    """What a model was trained in: the store, what was hidden, and the class of its entities."""

    store: Store | None = None
    hidden: Hidden = field(default_factory=Hidden)
    entity_class: str | None = None


class Exportable:
    """A fitted classifier with a `model_` and `classes_`."""

    def _setting(self) -> Setting:
        return Setting()

    def to_sparql(self, entities: Any = None, *, kb: Store | None = None) -> str:
        """One SPARQL 1.1 query of `?entity` and `?prediction`, with the answers of `predict`. It needs no semkb.

        Parameters
        ----------
        entities : str or list of str, optional
            A class, a list of IRIs, or a graph pattern or SELECT query with `?entity`. By default the most general
            class of the training entities, else the rows of the datasets that the model reads, else every IRI.
        kb : KnowledgeBase, optional
            The store whose datasets hold the model's columns. By default the model's own.

        Raises
        ------
        InputError
            If a feature is not in the store, or the model has a kernel.
        """
        from semkb.models.exporting.population import population_of
        from semkb.models.exporting.sparql import model_sparql

        (model, classes), setting = self._exported(), self._setting()
        store = setting.store if kb is None else kb
        if store is not None and setting.hidden.source_in(store) is not store:
            raise InputError(
                "The model reads stated facts only, since the reasoner merges entities by their label, and a query "
                "would also see inferred ones. Remove those first (`semkb reason --clear`)."
            )
        population = population_of(entities, store, setting.entity_class, features_of(model))
        return model_sparql(model, classes, FeatureContext(store, setting.hidden), population)

    def to_rules(self) -> "RuleSet":
        """The model as rules to print, edit and train from again. Those of a tree or rule list predict as it does."""
        from semkb.models.exporting.rule_text import model_rules

        return model_rules(*self._exported())

    def export(
        self, path: str | os.PathLike[str], entities: Any = None, *, kb: Store | None = None, definitions: bool = False
    ) -> None:
        """Write the model in the form that the suffix names.

        `.rq` is `to_sparql(entities, kb=kb)` and `.rules` is `to_rules()`. `.swrl` and the suffixes of RDF are SWRL
        or, with `definitions`, OWL class definitions: the rules that hold in an open world, with a warning of the rest.
        """
        from semkb.models.exporting.open_world import open_world_rules

        file = user_path(path)
        suffix = file.suffix.lower()
        is_open = suffix == ".swrl" or inner_suffix(file) in FORMATS
        if not is_open and suffix not in (*SPARQL_SUFFIXES, ".rules"):
            raise InputError(f"{file}: the suffix must be .rq, .rules, .swrl or one of {', '.join(FORMATS)}.")
        if entities is not None and suffix not in SPARQL_SUFFIXES:
            raise InputError(f"{file}: only a query is about certain entities. Leave `entities` out, or write .rq.")
        if definitions and not is_open:
            raise InputError(f"{file}: class definitions are OWL. Write .owl or .ttl, or leave `definitions` out.")
        if is_open:
            store = self._setting().store if kb is None else kb
            open_world_rules(*self._exported(), store, definitions=definitions).write(file)
        elif suffix == ".rules":
            self.to_rules().write(file)
        else:
            text = self.to_sparql(entities, kb=kb)
            with replacing(file) as output:
                output.write(text.encode())

    def _exported(self) -> tuple[Model, list[Any]]:
        fitted: Any = self
        check_is_fitted(fitted)
        if not hasattr(fitted, "model_"):
            raise InputError("Another library's classifier cannot be exported. Use one of semkb's learners.")
        network = learned_part(fitted.model_)
        if isinstance(network, Network) and network.refined:
            warn(
                "A network is exported as its refined rules, which give its answer for "
                f"{network.refined.fidelity:.1%} of the training rows."
            )
        return fitted.model_, fitted.classes_.tolist()

"""The store as users meet it: facts, queries and datasets."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from pyoxigraph import NamedNode

from semkb.errors import SemkbError, some_of, warn
from semkb.store import Source, Store
from semkb.vocabulary import PREDICT, PROBABILITY

if TYPE_CHECKING:
    import pandas as pd

    from semkb.rules.reasoning.reasoner import Reasoning
    from semkb.rules.rule_set import RuleSet
    from semkb.store.files import Document
    from semkb.store.parsing import Parsed
    from semkb.tables.datasets.add import Table
    from semkb.tables.datasets.mapping_file import MappingLike


class KnowledgeBase(Store):
    """Ontologies, RDF data and tables in one triple store, with nothing to start.

    `load` reads RDF, OWL and rule files, `query` answers SPARQL, `add_dataset` turns a table into individuals, and
    `remove` takes a file or a dataset out again. A fact counts once, however many of them state it.

    Parameters
    ----------
    path : str or path, optional
        The folder that keeps the store, made on the first write. Without it the store is in memory.

    Examples
    --------
    >>> import pandas as pd
    >>> kb = KnowledgeBase()
    >>> people = pd.DataFrame({"who": ["urn:p:1", "urn:p:2"], "age": [34, 51], "smokes": ["no", "yes"]})
    >>> kb.add_dataset(people, name="people", entity="who", target="smokes")
    'people'
    >>> kb.query('SELECT ?who { ?who ?p 51 . ?p rdfs:label "age" }')["who"].tolist()
    ['urn:p:2']
    >>> X, y = kb.dataset("people")
    >>> list(X.columns), y.to_dict()
    (['who', 'age'], {'urn:p:1': 'no', 'urn:p:2': 'yes'})
    """

    def add_dataset(
        self,
        table: "Table",
        name: str | None = None,
        *,
        entity: Hashable | None = None,
        target: Hashable | None = None,
        mapping: "MappingLike | None" = None,
    ) -> str:
        """State each row of a table as facts about an individual, and keep the table for `dataset`.

        A column whose name is that of a property in the store (its IRI, CURIE, local name or label) uses that
        property, so load the ontology first. Any other column gets a new property, labelled with its name.

        Parameters
        ----------
        table : DataFrame, str or path
            A table, or a file that `read_table` reads without options.
        name : str, optional
            Replaces any dataset of that name. By default the file's name without its suffix.
        entity : column name, optional
            The column that says what each row is about: IRIs or CURIEs, or keys for which IRIs are made.
            Without it, each row is a new individual.
        target : column name, optional
            The column of labels. Its property is hidden from mined and queried features.
        mapping : path or dict, optional
            What the columns, cells and labels mean, as `semkb map` drafts it. It is kept with the dataset.

        Returns
        -------
        str
            The dataset's name.

        Raises
        ------
        InputError
            If a name is ambiguous or a cell cannot be stated. The store is then unchanged.
        """
        from semkb.tables.datasets import add_dataset

        return add_dataset(self, table, name, entity, target, mapping)

    def dataset(self, name: str) -> "tuple[pd.DataFrame, pd.Series | None]":
        """Get a table back, with the rows, order, types and gaps that it was added with.

        Returns
        -------
        X : DataFrame
            Every column but the target. Its index, called "entity", holds the IRIs of the rows' individuals.
        y : Series or None
            The target column, with the same index; None if the dataset has no target.
        """
        from semkb.tables.datasets import read_dataset

        return read_dataset(self, name)

    def datasets(self) -> list[str]:
        """The names of the datasets, sorted."""
        from semkb.tables.datasets import dataset_names

        return dataset_names(self)

    def add_model(self, model: Any, name: str) -> None:
        """Keep a fitted model, or a model file, with its provenance in the graph `urn:semkb:model/NAME`.

        Queries can then call `semkb:predict(?entity, "NAME")`. It replaces any model of that name.
        """
        from semkb.estimators.stored_models import add_model

        add_model(self, model, name)

    def model(self, name: str) -> Any:
        """A stored model, ready to predict from this knowledge base."""
        from semkb.estimators.stored_models import stored_model

        return stored_model(self, name)

    def models(self) -> list[str]:
        """The names of the stored models, sorted."""
        from semkb.models.exporting.records import model_names

        return model_names(self)

    def add_predictions(self, model: str, X: Any, name: str | None = None) -> None:
        """Keep a stored model's predictions for `X` in the graph `urn:semkb:predictions/NAME`, in place of its last.

        They are records, which no feature, rule or label reads. The name is by default the model's.
        """
        from semkb.estimators.stored_models import add_predictions

        add_predictions(self, model, X, model if name is None else name)

    def rules(self) -> "RuleSet":
        """The SWRL rules, OWL definitions and loaded rule text, as they are now."""
        from semkb.rules.reading import stored_rules

        return stored_rules(self)

    def reason(self, engine: str = "semkb", *, max_rounds: int = 1000, closed_world: bool = False) -> "Reasoning":
        """Add the facts that follow by RDFS, OWL 2 RL and the rules. Later changes keep them up to date.

        They are facts like any other, and are also in the graph `semkb:inferred`. `clear_inferred` removes them.

        Parameters
        ----------
        engine : {"semkb", "hermit", "pellet"}
            The last two do all of OWL DL, and need owlready2 and Java.
        max_rounds : int
            A recursive rule that still computes new values after so many rounds is an error.
        closed_world : bool
            Also use definitions with complements, `only` and cardinalities, taking what is not stated as false.

        Returns
        -------
        Reasoning
            The new facts by rule, the inconsistencies, and the rules that were not used.
        """
        from semkb.rules.reasoning.inferred import reason

        result = reason(self, engine, max_rounds, closed_world)
        if result.inconsistencies:
            warn(f"The facts are inconsistent: {some_of(result.inconsistencies, 3)}.")
        return result

    def clear_inferred(self) -> None:
        """Remove the inferred facts, and infer no more when the store changes."""
        self.set_inferred(None)

    @contextmanager
    def _functions(self) -> Iterator[Any]:
        errors: list[SemkbError] = []

        @cache
        def loaded() -> Callable[..., Any]:
            from semkb.estimators.stored_models import model_caller

            return model_caller(self.pinned())

        def call(function: str, *arguments: Any) -> Any:
            # Oxigraph would hide the error, and give no value.
            try:
                return None if errors else loaded()(function, arguments)
            except SemkbError as error:
                errors.append(error)

        yield {NamedNode(iri): partial(call, iri) for iri in (PREDICT, PROBABILITY)}
        if errors:
            raise errors[0]

    def _infer_again(self, outdated: Source) -> None:
        from semkb.rules.reasoning.inferred import settings_in

        try:
            self.reason(**settings_in(outdated.quads()))
        except (SemkbError, StopIteration, TypeError, ValueError) as error:
            warn(f"The inferred facts are removed, since reasoning now fails: {error}")

    def _parse(self, document: Document, skip_bad_lines: bool) -> Parsed:
        if document.suffix in (".rules", ".swrl"):
            from semkb.rules.reading import rules_as_rdf

            if parsed := rules_as_rdf(document):
                return parsed
        return super()._parse(document, skip_bad_lines)

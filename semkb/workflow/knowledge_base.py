"""The store as users meet it: facts, queries and datasets."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

from semkb.store import Store

if TYPE_CHECKING:
    import pandas as pd

    from semkb.datasets.add import Table


class KnowledgeBase(Store):
    """Ontologies, RDF data and tables in one triple store, with nothing to start.

    `load` reads RDF and OWL, `query` answers SPARQL, `add_dataset` turns a table into individuals, and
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
        table: Table,
        name: str | None = None,
        *,
        entity: Hashable | None = None,
        target: Hashable | None = None,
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

        Returns
        -------
        str
            The dataset's name.

        Raises
        ------
        InputError
            If a name is ambiguous or a cell cannot be stated. The store is then unchanged.
        """
        from semkb.datasets import add_dataset

        return add_dataset(self, table, name=name, entity=entity, target=target)

    def dataset(self, name: str) -> tuple[pd.DataFrame, pd.Series | None]:
        """Get a table back, with the rows, order, types and gaps that it was added with.

        Returns
        -------
        X : DataFrame
            Every column but the target. Its index, called "entity", holds the IRIs of the rows' individuals.
        y : Series or None
            The target column, with the same index; None if the dataset has no target.
        """
        from semkb.datasets import read_dataset

        return read_dataset(self, name)

    def datasets(self) -> list[str]:
        """The names of the datasets, sorted."""
        from semkb.datasets import dataset_names

        return dataset_names(self)

"""Names a model's classes in the ontology's words."""

import numpy as np

from semkb.features.paths.naming import term_labels
from semkb.features.sources import source_of
from semkb.graph.names import matching_terms
from semkb.store import Store
from semkb.tables.cells import as_text
from semkb.vocabulary import looks_like_iri


def class_names(kb: Store | None, classes: np.ndarray, targets: list[str], language: str) -> list[str]:
    names = [as_text(label) for label in classes]
    if kb is None:
        return names
    source = source_of(kb)
    if classes.dtype == bool and len(targets) == 1:
        for iri in matching_terms(kb, targets[0], ("class",))[:1]:
            name = term_labels([(iri, False)], source, language)[iri]
            return [f"not {name}", name]
    iris = [name for name in names if looks_like_iri(name)]
    labels = term_labels([(iri, False) for iri in iris], source, language)
    return [labels.get(name, name) for name in names]

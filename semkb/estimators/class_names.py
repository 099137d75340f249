"""Names a model's classes in the ontology's words."""

import numpy as np

from semkb.graph.terms import matching_terms, term_label, term_labels
from semkb.store import Store
from semkb.tables.cells import as_text
from semkb.vocabulary import looks_like_iri


def class_names(kb: Store | None, classes: np.ndarray, targets: list[str], language: str) -> list[str]:
    names = [as_text(label) for label in classes]
    if kb is None:
        return names
    if classes.dtype == bool and len(targets) == 1:
        for iri in matching_terms(kb, targets[0], ("class",))[:1]:
            name = term_label(kb, iri, language)
            return [f"not {name}", name]
    iris = [name for name in names if looks_like_iri(name)]
    labels = term_labels(kb, [(iri, False) for iri in iris], language)
    return [labels.get(name, name) for name in names]

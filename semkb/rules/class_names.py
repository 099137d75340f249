"""The names that a mapping gives the classes."""

from collections import Counter
from collections.abc import Sequence

from semkb.rules.compile.lexicon import Lexicon
from semkb.rules.rule_set import RuleSet
from semkb.store import Store
from semkb.tables.categories import respelt
from semkb.tables.datasets.mapping import TableMapping


def mapped_names(
    labels: Sequence[str],
    names: Sequence[str],
    mapping: TableMapping,
    rules: RuleSet,
    store: Store | None = None,
    language: str = "en",
) -> list[str]:
    """Return `names`, but for a label that the mapping gives a meaning: that meaning, in the ontology's words."""
    spelt = respelt((label for label, _ in mapping.labels), labels)
    meanings = {label: meaning for label, (_, meaning) in zip(spelt, mapping.labels, strict=True) if meaning}
    if not meanings.keys() & set(labels):
        return list(names)
    lexicon = Lexicon([store, rules.ontology], rules.prefixes)

    def worded(meaning: str) -> str:
        iri = lexicon.resolve(meaning, "class") or lexicon.resolve(meaning, "individual")
        return lexicon.label(iri, language) if iri else meaning

    found = [worded(meanings[label]) if label in meanings else name for label, name in zip(labels, names, strict=True)]
    if len(labels) == 2:
        # Beside "promoter", a bare "-" or "0" says nothing.
        for at, label in enumerate(labels):
            if label not in meanings and not any(map(str.isalpha, label)):
                found[at] = f"not {found[1 - at]}"
    counts = Counter(found)
    return [
        name if counts[name] == 1 or name == label else f"{name} ({label})"
        for label, name in zip(labels, found, strict=True)
    ]

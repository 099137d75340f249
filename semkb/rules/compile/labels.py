"""Decides which label, if any, a rule's conclusion stands for."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property

from semkb.errors import InputError, did_you_mean, some_of
from semkb.graph.names import NameIndex
from semkb.rules.compile.on_table import TableCompiler
from semkb.rules.syntax.clauses import Expression, Named, OneOf, Some
from semkb.rules.syntax.terms import is_name, short_name, term_text
from semkb.tables.cells import TRUTHS
from semkb.vocabulary import expand, local_name


class Labels:
    """Matches rules' heads to labels.

    `ties` maps a head's name to its label. `targets` names the column, property or classes that hold the labels.
    """

    def __init__(
        self, labels: Sequence[str], ties: Mapping[str, str], targets: Sequence[str], table: TableCompiler
    ) -> None:
        self.of, self._meant_by = cache(self._of), cache(self._labels_meant_by)
        self.labels, self.table, self.lexicon = list(labels), table, table.lexicon
        self.targets = [*targets, *filter(None, (table.mapping.of(name).property for name in targets))]
        # A tie or a mapping may name a label that no row has, as when there are few rows.
        self._ties = [(head, self._label(label)) for head, label in ties.items()]
        self._ties += [(meaning, self._label(label)) for label, meaning in table.mapping.labels if meaning]
        truths = {TRUTHS.get(label.lower()): label for label in labels}
        if truths.keys() <= {True, False} and len(targets) == 1 and labels:
            default = "true" if labels[0] == "false" else "1" if labels[0] == "0" else "yes"
            self._ties.append((targets[0], truths.get(True, default)))
        self._tied, self._spelt = (self._index(pairs) for pairs in (self._ties, zip(labels, labels, strict=True)))

    def _index(self, pairs: Iterable[tuple[str, str]]) -> NameIndex:
        """Index (name, label) pairs by the name. Each label comes after its position, which keeps them in order."""
        index = NameIndex()
        for at, (name, label) in enumerate(pairs):
            index.add((at, label), name, expand(name, self.lexicon.prefixes))
        return index

    @cached_property
    def _names(self) -> NameIndex:
        """The labels by their names. A label that is an IRI is also found by its local name and its ontology labels."""

        def names(label: str) -> Iterator[str]:
            yield label
            for iri in self.lexicon.meanings(label, "individual") if ":" in label else ():
                yield from (iri, local_name(iri), *self.lexicon.names(iri))

        return self._index((name, label) for label in self.labels for name in names(label))

    def _named(self, name: str) -> list[str]:
        return _found(self._names, [expand(name, self.lexicon.prefixes)], [name])

    def _label(self, given: str) -> str:
        found = self._named(given)
        if not found and (hint := did_you_mean(given, self.labels)) and len(given) > 3:
            raise InputError(f"No row has the label {given!r}.{hint}")
        return given if given in self.labels or not found else found[0]

    def _of(self, head: Expression, *, exactly: bool = False) -> str | None:
        """Return the label that the conclusion implies. With `exactly`, its superclasses do not count."""
        match head:
            case Named(iri):
                return self._of_term(iri, exactly, {})
            case Some(role, OneOf((value,))) if not role.inverse and self._is_target(role.iri):
                if value[0] == "<":
                    # A label that the mapping gives a meaning is not also matched by its name.
                    taken = {} if self._names_target(role.iri) else dict(self.table.mapping.labels)
                    return self._of_term(value[1:-1], exactly, taken) or self._new(role.iri, value[1:-1])
                text = term_text(value)
                tied, alike = _found(self._tied, [], [text]), self._named(text)
                truth = TRUTHS.get(text.lower())
                agreeing = [label for label in self.labels if truth is not None and TRUTHS.get(label.lower()) == truth]
                best = text if text in alike else next(iter(tied + alike + agreeing), None)
                return best or self._new(role.iri, text)
        return None

    def _new(self, iri: str, value: str) -> str | None:
        """Return the value as a label that no row has yet, if the property `iri` is the target."""
        return value if self._names_target(iri) else None

    def _names_target(self, iri: str) -> bool:
        return any(self.lexicon.is_called(iri, name) for name in (*self.targets, "target"))

    def _of_term(self, iri: str, exactly: bool, taken: Mapping[str, str]) -> str | None:
        for each in (iri, *([] if exactly else sorted(self.lexicon.superclasses(iri) - {iri}))):
            tied, alike = self._meant_by(each)
            if found := tied or [label for label in alike if not taken.get(label)]:
                return found[0]
        return None

    def _labels_meant_by(self, iri: str) -> tuple[list[str], list[str]]:
        """Return the labels tied to the term, and those named like it, exact spellings first."""
        names = self.lexicon.names(iri)
        alike = _found(self._spelt, [iri], names) + (self._named(short_name(iri)) if is_name(iri) else [])
        return _found(self._tied, [iri], names), sorted(alike, key=lambda label: label not in (iri, short_name(iri)))

    def _is_target(self, iri: str) -> bool:
        if self._names_target(iri):
            return True
        # If the target is not a property, any property that only rules give values to can stand for it.
        is_stated = self.table.columns_of(iri) or self.lexicon.values_by_name(iri)
        return not is_stated and not any(self.lexicon.meanings(name, "property") for name in self.targets)

    def check_ties(self, ties: Mapping[str, str], heads: Sequence[str]) -> None:
        for name in ties:
            if not any(self.lexicon.is_called(iri, name) for iri in heads):
                known = list(map(short_name, heads))
                hint = did_you_mean(name, known) or f" The heads are {some_of(known, 10)}."
                raise InputError(f"No rule has the head {name!r}.{hint}")
        for label, name in self.table.mapping.labels:
            is_known = any(self.lexicon.meanings(name, kind) for kind in ("class", "individual"))
            is_known = is_known or any(self.lexicon.is_called(iri, name) for iri in heads)
            if not is_known and (hint := did_you_mean(name, map(short_name, heads))):
                self.table.note(f"The mapping ties the label {label!r} to {name!r}, which is no head.{hint}")


def _found(index: NameIndex, exact: Iterable[str], loose: Iterable[str]) -> list[str]:
    return [label for _, label in sorted(index.lookup(exact, loose))]

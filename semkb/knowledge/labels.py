"""Decides which label, if any, a rule's conclusion stands for."""

from collections.abc import Mapping, Sequence

from semkb.errors import InputError, did_you_mean, some_of
from semkb.knowledge.on_table import TableCompiler
from semkb.logic.clauses import Expression, Named, OneOf, Some
from semkb.logic.lexicon import Lexicon
from semkb.logic.terms import is_name, short_name, term_text
from semkb.store.names import expand, loosely
from semkb.tables.cells import TRUTHS
from semkb.vocabulary import local_name


class Labels:
    """`ties` pairs a head's name with its label; `targets` names the column, property or classes of the labels."""

    def __init__(
        self, labels: Sequence[str], ties: Mapping[str, str], targets: Sequence[str], table: TableCompiler
    ) -> None:
        self.labels, self.table, self.lexicon = list(labels), table, table.lexicon
        self.targets = [*targets, *filter(None, (table.mapping.of(name).property for name in targets))]
        # With few rows, a label that a mapping or a tie names may have none.
        self._ties = [(head, self._label(label)) for head, label in ties.items()]
        self._ties += [(meaning, self._label(label)) for label, meaning in table.mapping.labels if meaning]
        truths = {TRUTHS.get(label.lower()): label for label in labels}
        if truths.keys() <= {True, False} and len(targets) == 1 and labels:
            default = "true" if labels[0] == "false" else "1" if labels[0] == "0" else "yes"
            self._ties.append((targets[0], truths.get(True, default)))

    def _label(self, given: str) -> str:
        found = [label for label in self.labels if _is_named(label, given, self.lexicon)]
        if not found and (hint := did_you_mean(given, self.labels)) and len(given) > 3:
            raise InputError(f"No row has the label {given!r}.{hint}")
        return given if given in self.labels or not found else found[0]

    def of(self, head: Expression, *, exactly: bool = False) -> str | None:
        """The label that the conclusion implies or, `exactly`, is."""
        match head:
            case Named(iri):
                return self._of_term(iri, exactly, self.labels)
            case Some(role, OneOf((value,))) if not role.inverse and self._is_target(role.iri):
                if value[0] == "<":
                    # A mapping that says what a label means leaves no room for a guess by its name.
                    taken = {} if self._names_target(role.iri) else dict(self.table.mapping.labels)
                    free = [label for label in self.labels if not taken.get(label)]
                    return self._of_term(value[1:-1], exactly, free) or self._new(role.iri, value[1:-1])
                text = term_text(value)
                tied = [label for name, label in self._ties if loosely(name) == loosely(text)]
                alike = [label for label in self.labels if _is_named(label, text, self.lexicon)]
                truth = [label for label in self.labels if TRUTHS.get(label.lower(), 2) == TRUTHS.get(text.lower())]
                return (*[text] * (text in alike), *tied, *alike, *truth, None)[0] or self._new(role.iri, text)
        return None

    def _new(self, iri: str, value: str) -> str | None:
        """What a rule states of the target itself is a label, though no row has it."""
        return value if self._names_target(iri) else None

    def _names_target(self, iri: str) -> bool:
        return any(self.lexicon.is_called(iri, name) for name in (*self.targets, "target"))

    def _of_term(self, iri: str, exactly: bool, labels: Sequence[str]) -> str | None:
        above = [] if exactly else sorted(self.lexicon.superclasses(iri) - {iri})
        for each in (iri, *above):
            found = [label for name, label in self._ties if self.lexicon.is_called(each, name)]
            found += [label for label in labels if label in (each, short_name(each))]
            found += [
                label
                for label in labels
                if self.lexicon.is_called(each, label)
                or (is_name(each) and _is_named(label, short_name(each), self.lexicon))
            ]
            if found:
                return found[0]
        return None

    def _is_target(self, iri: str) -> bool:
        if self._names_target(iri):
            return True
        # Where the target is no property, any that only rules give values to may be meant.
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


def _is_named(label: str, name: str, lexicon: Lexicon) -> bool:
    if loosely(label) == loosely(name) or expand(name, lexicon.prefixes) == expand(label, lexicon.prefixes):
        return True
    iris = lexicon.meanings(label, "individual") if ":" in label else []
    return any(loosely(local_name(iri)) == loosely(name) or lexicon.is_called(iri, name) for iri in iris)

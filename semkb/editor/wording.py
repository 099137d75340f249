"""Describes rules, features and terms in plain words."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from semkb.features.columns import Column
from semkb.features.feature import Feature
from semkb.features.paths.feature import PathFeature
from semkb.features.queries.feature import QueryColumn
from semkb.models.wording.quantities import feature_text
from semkb.rules.compile.binding import bind
from semkb.rules.compile.lexicon import Lexicon
from semkb.rules.feature_iris import FEATURES, feature_at
from semkb.rules.syntax import clauses as owl
from semkb.rules.syntax.clauses import Clause, Expression
from semkb.rules.syntax.rollup import as_expression, conclusions
from semkb.rules.syntax.terms import is_literal, term_text
from semkb.rules.syntax.write_text import TextWriter
from semkb.store import Store

_NOTES = """SELECT ?note { $term rdfs:comment|skos:definition|<http://purl.org/dc/terms/description> ?note
    FILTER(isLiteral(?note)) }"""
_FACETS = {">=": "at least", ">": "above", "<=": "at most", "<": "below"}
_SIGNS = {" / ": "“A / B” is the B of A.", " [": "Only those count that fit what is in [brackets]."}
_AGGREGATES = {
    "exists": "Whether the case has this: yes or no.",
    "count": "How many of these the case has.",
    "share": "What part of all of these fits.",
    "mean": "The average of the case's values.",
    "min": "The lowest of the case's values.",
    "max": "The highest of the case's values.",
    "sum": "The total of the case's values.",
    "earliest": "The earliest of the case's dates.",
    "latest": "The latest of the case's dates.",
}


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


class Wording:
    def __init__(self, store: Store, language: str) -> None:
        self.store, self.lexicon, self.language = store, Lexicon([store]), language

    def label(self, iri: str) -> str:
        if iri.startswith(FEATURES):
            with suppress(ValueError):
                return feature_text(feature_at(iri))
        return self.lexicon.label(iri, self.language)

    def notes(self, iri: str) -> list[str]:
        """Return the ontology's comments on a term, in the reader's language if there are any."""
        notes = [note for (note,) in self.store.local_rows(_NOTES, term=f"<{iri}>")]
        own = [note for note in notes if (note.language or self.language).split("-")[0] == self.language.split("-")[0]]
        return sorted(" ".join(note.value.split()) for note in own or notes)

    def feature(self, feature: Feature, property_: str | None = None) -> list[str]:
        """Return a line on what kind of value the feature is, followed by the ontology's notes on its terms."""
        terms = [property_] if property_ else []
        if isinstance(feature, PathFeature):
            kind = "The case's value." if feature.single else _AGGREGATES[feature.aggregate]
            terms += [iri for iri, _ in feature.terms()]
        elif isinstance(feature, Column):
            kind = f"The table's column “{feature.column}”."
        else:
            kind = "An answer to a feature query." if isinstance(feature, QueryColumn) else "A condition of a rule."
        signs = [
            text for sign, text in _SIGNS.items() if sign in feature_text(feature) and isinstance(feature, PathFeature)
        ]
        return [
            " ".join([kind, *signs]),
            *(f"{self.label(iri)}: {note}" for iri in dict.fromkeys(terms) for note in self.notes(iri)),
        ]

    def rule(self, clause: Clause) -> str:
        """Return the rule as a sentence, or in its notation if it concludes something about several things."""
        clause = next(iter(bind([clause], self.lexicon)), clause)
        heads = list(conclusions(clause))
        body = as_expression(clause.body, heads[0][0]) if len({subject for subject, _ in heads}) == 1 else None
        if body is None or not all(list(conclusions(replace(clause, head=(atom,)))) for atom in clause.head):
            return TextWriter(self.store.prefixes).clause(clause)
        return f"If{self._listed(owl.conjuncts(body))}then{self._listed(head for _, head in heads)}".rstrip(", \n")

    def title(self, clause: Clause) -> str:
        """Return the rule's name. An axiom has none, so it is called after its class."""
        match clause.body if clause.is_necessary else clause.head:
            case (owl.Member(owl.Named(iri), _),) if clause.origin == "axiom":
                return f"{'required of' if clause.is_necessary else 'definition of'} {self.label(iri)}"
        return clause.name

    def _listed(self, parts: Iterable[Expression]) -> str:
        texts = list(map(self._words, parts))
        return f" {texts[0]}, " if len(texts) == 1 else " all of:\n" + "".join(f"• {text}\n" for text in texts)

    def _words(self, expression: Expression) -> str:
        match expression:
            case owl.Named(iri):
                return self.label(iri)
            case owl.OneOf(terms):
                return " or ".join(term_text(each) if is_literal(each) else self.label(each[1:-1]) for each in terms)
            case owl.Bound(facet, value):
                return f"{_FACETS.get(facet, facet)} {term_text(value)}"
            case owl.And(parts):
                shown = parts[1:] if owl.has_facets(expression) else parts
                return " and ".join(map(self._nested, shown))
            case owl.Or(parts):
                return " or ".join(map(self._nested, parts))
            case owl.KOf(k, parts):
                return f"at least {k} of ({', '.join(map(self._words, parts))})"
            case owl.Complement(part) | owl.Unless(part):
                return f"not {self._nested(part)}"
            case owl.Some(role, filler):
                text = self._words(filler) if owl.has_facets(filler) else self._nested(filler)
                return f"{self._role(role)}: {'any' if owl.is_anything(filler) else text}"
            case owl.Only(role, filler):
                return f"{self._role(role)}: only {self._nested(filler)}"
            case owl.Count(role, filler, least, most):
                amount = f"at least {least}" if most is None else f"{least} to {most}" if least < most else str(most)
                of_what = "" if owl.is_anything(filler) else f" of {self._nested(filler)}"
                return f"{self._role(role)}: {amount}{of_what}"
        return TextWriter(self.store.prefixes).expression(expression)

    def _nested(self, expression: Expression) -> str:
        if isinstance(expression, owl.Named) and {"and", "or"} & set(self.label(expression.iri).split()):
            return f"({self.label(expression.iri)})"
        text, is_list = self._words(expression), isinstance(expression, owl.OneOf) and len(expression.terms) > 1
        return f"({text})" if is_list or isinstance(expression, owl.And | owl.Or) else text

    def _role(self, role: owl.Role) -> str:
        return f"is {self.label(role.iri)} of" if role.inverse else self.label(role.iri)

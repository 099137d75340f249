"""`RuleSet`: experts' rules, whatever they were written in."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from semkb.arguments import Names
from semkb.errors import counted
from semkb.rules.syntax.clauses import Clause
from semkb.rules.syntax.dependencies import strata
from semkb.rules.syntax.parse_text import with_names
from semkb.rules.syntax.write_text import clauses_text
from semkb.rules.syntax.written import WrittenRules
from semkb.store import Store
from semkb.tables.cells import as_text
from semkb.tables.datasets.mapping_file import MappingLike, read_mapping

if TYPE_CHECKING:
    from semkb.rules.audit import Audit
    from semkb.rules.evaluation import Evaluation


@dataclass(frozen=True, repr=False)
class RuleSet(WrittenRules):
    """SWRL rules, OWL definitions and Horn rules. `read_rules`, `parse_rules` and `kb.rules()` give one.

    It never changes. `len` counts its clauses, `print` shows them as text, and `+` joins two.

    Attributes
    ----------
    clauses : tuple of Clause
    problems : tuple of Problem
        The rules and axioms that are malformed, or that no data could be used with, each with the reason.
    ties : dict
        The labels that `predicting` has given to heads.
    mapping : TableMapping or None
    ontology : Store or None
        The facts that the rules came with, which give their terms names and a hierarchy.

    Examples
    --------
    >>> import pandas as pd
    >>> from semkb import parse_rules
    >>> rules = parse_rules("diabetic :- glucose >= 126, bmi >= 30.")
    >>> found = rules.evaluate(pd.DataFrame({"glucose": [150, 150, 90], "bmi": [35, None, 35]}))
    >>> found.truth["diabetic"].tolist(), found.match["diabetic"].tolist()
    ([True, <NA>, False], [1.0, 0.5, 0.5])
    """

    def __post_init__(self) -> None:
        strata([clause for clause in self.clauses if clause.enabled and clause.origin == "rule"])

    @property
    def counts(self) -> dict[str, int]:
        """The numbers of rules, disabled clauses, OWL definitions and necessary conditions."""
        axioms = [clause for clause in self.clauses if clause.origin == "axiom"]
        necessary = sum(clause.is_necessary for clause in axioms)
        return {
            "rules": len(self.clauses) - len(axioms),
            "disabled": sum(not clause.enabled for clause in self.clauses),
            "definitions": len(axioms) - necessary,
            "necessary": necessary,
        }

    def predicting(self, ties: Mapping[str, Any]) -> Self:
        """Return the same rules with each of these heads tied to a label, as in `{"donor": "EI"}`."""
        return replace(self, ties=self.ties | {str(head): as_text(label) for head, label in ties.items()})

    def mapped(self, mapping: MappingLike) -> Self:
        """Return the same rules with a mapping of a table's columns and values: a TOML file, or such a dict."""
        return replace(self, mapping=read_mapping(mapping))

    def evaluate(self, X: Any, kb: Store | None = None, *, entity: str | None = None, by: str = "head") -> "Evaluation":
        """Return the exact truth and the graded match on a table's rows, or on a list of entities.

        Parameters
        ----------
        X : DataFrame or list of IRIs
        kb : KnowledgeBase, optional
            The entities' facts. For a list, by default those that the rules came with.
        entity : str, optional
            A table's column of IRIs.
        by : {"head", "rule"}
            A column for each conclusion, or for each rule's body (for a necessary condition, what it requires).
        """
        from semkb.rules.evaluation import evaluate

        return evaluate(self, X, kb, entity, by)

    def audit(
        self, X: Any, y: Any = None, kb: Store | None = None, *, entity: str | None = None, target: Names = None
    ) -> "Audit":
        """Report what each rule covers and gets right, and which conflict. `target` names where the labels are."""
        from semkb.rules.audit import audit

        return audit(self, X, y, kb, entity, target)

    def to_sparql(self) -> str:
        """Return a SPARQL 1.1 Update that inserts what the rules conclude."""
        from semkb.rules.writing import as_sparql

        return as_sparql(self)

    def write(self, path: str | os.PathLike[str], *, expand: bool = True) -> None:
        """Write the rules in the form that the suffix names.

        `.rules` is text, `.swrl` is text as Protégé shows it, `.ru` is SPARQL, and `.owl`, `.ttl` and the other
        suffixes of RDF are SWRL. SWRL lacks negation and k-of-n: `expand` rewrites them as further rules, and
        otherwise they take semkb's own vocabulary.
        """
        from semkb.rules.writing import write_rules

        write_rules(self, path, expand)

    def __add__(self, other: RuleSet) -> RuleSet:
        stores = [each.ontology for each in (self, other) if each.ontology is not None]
        return RuleSet(
            tuple(with_names(list(dict.fromkeys(self.clauses + other.clauses)))),
            self.problems + other.problems,
            other.prefixes | self.prefixes,
            other.ties | self.ties,
            self.mapping or other.mapping,
            Store.joined(stores) if stores else None,
            self.is_strict and other.is_strict,
        )

    def __len__(self) -> int:
        return len(self.clauses)

    def __iter__(self) -> Iterator[Clause]:
        return iter(self.clauses)

    def __str__(self) -> str:
        return clauses_text(self.clauses, self.prefixes)

    def __repr__(self) -> str:
        return f"<RuleSet of {counted(len(self), 'clause')}>"

    def __sklearn_clone__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

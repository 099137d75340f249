"""An explanation as plain data."""

from dataclasses import asdict, dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Fact:
    """A triple of the store, spelt as in N-Triples, with its wording in labels and the sources that state it."""

    subject: str
    predicate: str
    object: str
    text: str = ""
    sources: tuple[str, ...] = ()


@dataclass(frozen=True)
class Reason:
    """One condition or input, as it stands for the entity.

    Attributes
    ----------
    condition : str
    holds : bool or None
        None if a missing value leaves it open, and for a number that the model weighs.
    value : str
        The entity's value of the feature, or how many of a rule's parts hold.
    weight : float or None
        In a model that adds things up: how much it speaks for the prediction and against the runner-up.
    facts : tuple of Fact
        The triples that give the value. Where a path ends at no such value: those that are there instead.
    more : int
        How many further matches there are, whose triples are not listed.
    parts : tuple of Reason
        The conditions that it is made of.
    """

    condition: str
    holds: bool | None
    value: str = ""
    weight: float | None = None
    facts: tuple[Fact, ...] = ()
    more: int = 0
    parts: tuple["Reason", ...] = ()


@dataclass(frozen=True)
class ExpertRule:
    """How an expert's rule for `label` stands for the entity, and whether the model tests it.

    It `agrees` or is `overruled` if it fires or, being a necessary condition, is broken. Otherwise it is `silent`.
    """

    name: str
    label: str
    status: Literal["agrees", "overruled", "silent"]
    necessary: bool
    in_model: bool
    match: float
    reason: Reason


@dataclass(frozen=True, repr=False)
class Explanation:
    """Why a model gave an entity or row its label. `print` it, show it in a notebook, or take `as_dict()`.

    Attributes
    ----------
    entity : str or None
        The IRI, and in `entity_name` its label.
    prediction : the label, as `predict` gives it; `name` has it in the ontology's words.
    probabilities : dict
        By the classes' names.
    summary : str
        How the reasons lead to the prediction.
    reasons : tuple of Reason
    rules : tuple of ExpertRule
        The overruled ones come first.
    notes : tuple of str
    """

    entity: str | None
    entity_name: str
    prediction: Any
    name: str
    probabilities: dict[str, float]
    summary: str
    reasons: tuple[Reason, ...]
    rules: tuple[ExpertRule, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def overruled(self) -> tuple[ExpertRule, ...]:
        """The experts' rules that the prediction contradicts."""
        return tuple(rule for rule in self.rules if rule.status == "overruled")

    def as_dict(self) -> dict[str, Any]:
        """Dicts, lists, text and numbers, as JSON has them."""
        return asdict(self, dict_factory=lambda items: {k: list(v) if isinstance(v, tuple) else v for k, v in items})

    def __repr__(self) -> str:
        from semkb.models.explaining.display import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from semkb.models.explaining.display import as_html

        return as_html(self)

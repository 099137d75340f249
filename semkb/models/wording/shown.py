"""How a fitted classifier shows itself in `print` and in a notebook."""

from collections.abc import Callable
from typing import Any

from semkb.models.wording.layout import Line, as_html, as_text
from semkb.models.wording.printout import model_lines
from semkb.models.wording.rule_titles import RuleTitles
from semkb.tables import cells


def titles_of(classifier: Any) -> RuleTitles:
    names = dict(zip(map(cells.as_text, classifier.classes_), classifier.class_names_, strict=True))
    return RuleTitles(classifier.theory_.rules, names)


def printed_lines(classifier: Any) -> list[Line]:
    """Return the lines that `print` shows. An unfitted classifier, or another library's, has only its parameters."""
    if not hasattr(classifier, "model_"):
        return [Line(line, "plain") for line in repr(classifier).splitlines()]
    return model_lines(classifier.model_, classifier.class_names_, titles_of(classifier))


class ShowsModel:
    """Shows `model_` in place of scikit-learn's diagram of the parameters, once there is one."""

    def __str__(self) -> str:
        return as_text(printed_lines(self))

    @property
    def _repr_html_(self) -> Callable[[], str]:
        if hasattr(self, "model_"):
            return lambda: as_html(printed_lines(self))
        return super()._repr_html_  # type: ignore[misc]

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if hasattr(self, "model_"):
            return {"text/plain": str(self), "text/html": self._repr_html_()}
        return super()._repr_mimebundle_(**options)  # type: ignore[misc]

"""The errors and warnings that semkb raises. Each message gives the place, the cause and a way out."""

import inspect
import warnings
from collections.abc import Iterable

# The packages whose frames lie between a user's call and a warning.
_GO_BETWEENS = {"semkb", "sklearn", "imblearn", "joblib", "contextlib", "functools"}


class SemkbError(Exception):
    """A failure that the user can act on. The command line prints it without a traceback."""


class InputError(SemkbError, ValueError):
    """A file, query, name or argument cannot be used as given."""


class StoreError(SemkbError):
    """A store folder is locked, read-only, damaged, closed or of another format."""


class EndpointError(SemkbError):
    """A server cannot be reached, refuses a request, or does not give a whole answer."""


class HubError(EndpointError):
    """A node has more facts than may be fetched from an endpoint."""

    def __init__(self, what: str, limit: int) -> None:
        super().__init__(
            f"{what} has over {limit:,} facts, which semkb does not fetch from an endpoint. "
            "Leave that property out, or raise `max_degree` (--remote max_degree=N)."
        )

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return EndpointError, (str(self),)


class ClusterError(SemkbError):
    """A Dask scheduler cannot be reached, or its workers cannot do the work."""


class SolverError(SemkbError):
    """An optimiser failed, or ran out of time."""


class TimeLimitError(SemkbError):
    """A local query was stopped, because it ran past its time limit."""


class SemkbWarning(UserWarning):
    """The work went on, but something was left out or looks wrong."""


def warn(message: str) -> None:
    """Issue a `SemkbWarning` that points at the user's line of code, however deep in semkb it arises."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _GO_BETWEENS:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, SemkbWarning, stacklevel=level)


def nearest(name: str, candidates: Iterable[str], limit: int = 3) -> list[str]:
    """Return the candidates that `name` is most likely a typo for, best first."""
    from rapidfuzz import fuzz, process

    ordered = sorted(set(candidates))
    found = process.extract(name, ordered, scorer=fuzz.ratio, processor=str.lower, limit=limit, score_cutoff=60)
    return [candidate for candidate, _, _ in found]


def did_you_mean(name: str, candidates: Iterable[str]) -> str:
    """Return a sentence that suggests candidates for an unknown name, or "" if none is near."""
    near = nearest(name, candidates)
    return f" Did you mean {' or '.join(map(repr, near))}?" if near else ""


def some_of(items: Iterable[object], limit: int = 5) -> str:
    """List the first few items, and say how many more there are."""
    texts = [str(item) for item in items]
    more = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + more


def counted(number: int, noun: str, plural: str = "") -> str:
    """Return the number with its noun, as in "1 rule" and "1,200 rules"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"

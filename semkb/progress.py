"""Long work says what it is doing here; the command line listens, and a library caller hears nothing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, int | None, int | None], None]

_listener: ContextVar[Listener | None] = ContextVar("semkb_progress", default=None)


def report(activity: str, done: int | None = None, total: int | None = None) -> None:
    """Tell the listener, if there is one, what is going on and how far it has come."""
    if listener := _listener.get():
        listener(activity, done, total)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send the reports made inside the block to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)

"""Opens a command's sources."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from semkb.cli import console
from semkb.cli.remote_options import is_url, with_remote
from semkb.estimators.knowledge_base import KnowledgeBase


@contextmanager
def opened(sources: Sequence[str | Path] | None) -> Iterator[KnowledgeBase | None]:
    """Open the sources as one graph, or None if there are none. With URLs it only acts like a `KnowledgeBase`."""
    urls = [str(source) for source in sources or () if is_url(source)]
    with KnowledgeBase.from_sources(source for source in sources or () if not is_url(source)) as kb:
        if kb.n_inferred is not None:
            console.note(f"Using the stated facts and {kb.n_inferred:,} inferred ones.")
        yield with_remote(kb, urls) or (kb if sources else None)

"""Opens a command's sources."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from semkb.cli import console
from semkb.workflow.knowledge_base import KnowledgeBase


@contextmanager
def opened(sources: list[Path] | None) -> Iterator[KnowledgeBase | None]:
    if not sources:
        yield None
        return
    with KnowledgeBase.from_sources(sources) as kb:
        if kb.n_inferred is not None:
            console.note(f"Using the stated facts and {kb.n_inferred:,} inferred ones.")
        yield kb

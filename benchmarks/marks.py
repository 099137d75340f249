"""The parts of docs/ that benchmarks write: each lies between `<!-- script arguments -->` and `<!-- end -->`."""

import re
from pathlib import Path

HERE = Path(__file__).resolve().parent
_MARKED = re.compile(r"^<!-- (\w+\.py[^\n]*) -->\n(.*?)^<!-- end -->", re.MULTILINE | re.DOTALL)


def read_marks() -> dict[str, tuple[Path, str]]:
    """For each command, its page and its output."""
    pages = sorted((HERE.parent / "docs").glob("*.md"))
    return {found[1]: (page, found[2]) for page in pages for found in _MARKED.finditer(page.read_text("utf-8"))}


def write_mark(page: Path, command: str, output: str) -> None:
    section = f"<!-- {command} -->\n\n{output}\n\n<!-- end -->"
    text = _MARKED.sub(lambda found: section if found[1] == command else found[0], page.read_text("utf-8"))
    page.write_text(text, encoding="utf-8")

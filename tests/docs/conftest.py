import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def run_page(semkb, monkeypatch):
    """Runs a page's Python, and its `semkb` and `cd` lines, with some texts replaced. Gives the Python names."""

    def run(name, names=None, replaced=None):
        text, names = (ROOT / name).read_text(encoding="utf-8"), names or {}
        for old, new in (replaced or {}).items():
            assert old in text
            text = text.replace(old, new)
        for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
            if language == "python":
                exec(block, names)
            elif language == "sparql" and block.startswith("# "):
                Path(block.split()[1]).write_text(block, encoding="utf-8")
            elif language == "sh":
                for file, content in re.findall(r"cat > (\S+) <<'END'\n(.*?)END\n", block, re.DOTALL):
                    Path(file).write_text(content, encoding="utf-8")
                for program, rest in re.findall(r"^(semkb|cd) (.*)", block, re.MULTILINE):
                    (semkb if program == "semkb" else monkeypatch.chdir)(*shlex.split(rest, comments=True))
        return names

    return run

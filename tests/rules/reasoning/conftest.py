import re
import shutil
import subprocess
from functools import cache

import pyoxigraph as ox
import pytest

from semkb.cli import main
from semkb.vocabulary import INFERRED, local_name

NEEDS = {"hermit": 8, "pellet": 25}


@cache
def java_version():
    if not shutil.which("java"):
        return 0
    return int(
        re.search(r'"(?:1\.)?(\d+)', subprocess.run(["java", "-version"], capture_output=True, text=True).stderr)[1]
    )


@pytest.fixture
def java_engine(require):
    """Gives an engine's name back, if the Java that it needs is there."""

    def checked(engine):
        require(java_version() >= NEEDS[engine], f"needs Java {NEEDS[engine]}")
        return engine

    return checked


@pytest.fixture
def with_rules(kb_of, tmp_path):
    """Makes a knowledge base from Turtle and from rule text."""

    def build(turtle, rules, suffix=".swrl"):
        kb, path = kb_of(turtle), tmp_path / f"rules{suffix}"
        path.write_text(rules, encoding="utf-8")
        kb.load(path)
        return kb

    return build


@pytest.fixture
def inferred():
    """Gives a store's inferred facts as texts such as `ann type Person`."""

    def facts(kb):
        quads = kb.oxigraph.quads_for_pattern(None, None, None, ox.NamedNode(INFERRED))
        return {
            " ".join(t.value if isinstance(t, ox.Literal) else local_name(t.value) for t in q.triple) for q in quads
        }

    return facts


@pytest.fixture
def semkb(tmp_path, monkeypatch, capsys):
    """Runs a command in `tmp_path` and checks its exit status; gives stdout and stderr."""

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as exit_:
            main(arguments)
        output = capsys.readouterr()
        assert exit_.value.code == status, output.err
        return output

    monkeypatch.chdir(tmp_path)
    return run

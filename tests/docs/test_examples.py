"""Runs the examples of the README and the tutorials, and checks the links between the pages."""

import re
import shlex
import shutil
from pathlib import Path
from urllib.parse import urlencode

import pytest

import semkb as package
from semkb import KnowledgeBase
from semkb.demo.headache import synthetic_clinic

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def write_clinic(folder):
    folder.mkdir(exist_ok=True)
    for name in ("headache.ttl", "ichd.ttl"):
        shutil.copy(ROOT / "ontologies" / name, folder)
    (folder / "patients.ttl").write_text(synthetic_clinic(40), encoding="utf-8")


def run_examples(text, semkb):
    names = {}
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if language == "python":
            exec(block, names)
        elif language == "sh":
            for name, content in re.findall(r"cat > (\S+) <<'END'\n(.*?)END\n", block, re.DOTALL):
                Path(name).write_text(content, encoding="utf-8")
            for command in re.findall(r"^semkb (.*)", block, re.MULTILINE):
                semkb(*shlex.split(command, comments=True))
    return names


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def test_the_readme(semkb, tmp_path):
    write_clinic(tmp_path)
    assert len(run_examples(page("README.md"), semkb)["model"].classes_) == 3


def test_a_table_with_rules(semkb):
    names = run_examples(page("docs/tutorials/table.md"), semkb)
    assert names["model"].score(names["rest"], names["rest"]["species"]) > 0.9


def test_a_graph_with_labels(semkb, tmp_path):
    write_clinic(tmp_path / "clinic")
    names = run_examples(page("docs/tutorials/graph.md"), semkb)
    assert names["model"].theory_.used > 0 and (tmp_path / "report.html").is_file()


def test_names_with_an_endpoint(semkb, oxigraph, capsys):
    kb = KnowledgeBase()
    kb.load(ROOT / "ontologies" / "headache.ttl")
    url, graph = oxigraph(kb.triples())
    served = f"{url}?{urlencode({'default-graph-uri': graph})}"
    run_examples(page("docs/tutorials/endpoint.md").replace("http://127.0.0.1:7878/query", served), semkb)
    assert "['attack' 'prevention']" in capsys.readouterr().out


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\(([^):#]*)(?:#([\w-]+))?\)", path.read_text(encoding="utf-8")):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_reference_names_every_public_name_and_command(semkb):
    assert [name for name in package.__all__ if f"`{name}" not in page("docs/python.md")] == []
    commands = re.findall(r"^  (\w+)  ", semkb("--help").out.partition("Commands:")[2], re.MULTILINE)
    assert len(commands) > 10 and [name for name in commands if f"`semkb {name}" not in page("docs/commands.md")] == []

"""Runs the examples of the README and the tutorials."""

import shutil
from pathlib import Path
from urllib.parse import urlencode

from semkb import KnowledgeBase
from semkb.demo.headache import synthetic_clinic

ROOT = Path(__file__).resolve().parents[2]


def write_clinic(folder):
    folder.mkdir(exist_ok=True)
    for name in ("headache.ttl", "ichd.ttl"):
        shutil.copy(ROOT / "ontologies" / name, folder)
    (folder / "patients.ttl").write_text(synthetic_clinic(40), encoding="utf-8")


def test_the_readme(run_page):
    assert len(run_page("README.md", replaced={"demo clinic": "demo clinic --patients 40"})["model"].classes_) == 3


def test_a_table_with_rules(run_page):
    names = run_page("docs/tutorials/table.md")
    assert names["model"].score(names["rest"], names["rest"]["species"]) > 0.9


def test_a_graph_with_labels(run_page, tmp_path):
    write_clinic(tmp_path / "clinic")
    names = run_page("docs/tutorials/graph.md")
    assert names["model"].theory_.used > 0 and (tmp_path / "report.html").is_file()


def test_cases_annotated_with_an_ontology(run_page):
    names = run_page("docs/tutorials/ontology.md")
    assert "has finding: seizure, or a kind of it" in str(names["model"])
    assert names["load_model"]("findings.semkb", names["clinic"]).predict([":new"]) == ["epilepsy"]


def test_names_with_an_endpoint(run_page, oxigraph, capsys):
    kb = KnowledgeBase()
    kb.load(ROOT / "ontologies" / "headache.ttl")
    url, graph = oxigraph(kb.triples())
    served = f"{url}?{urlencode({'default-graph-uri': graph})}"
    run_page("docs/tutorials/endpoint.md", replaced={"http://127.0.0.1:7878/query": served})
    assert "['attack' 'prevention']" in capsys.readouterr().out

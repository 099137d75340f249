"""Runs the scripts in demos/."""

import runpy
import sys
from pathlib import Path

import pytest

DEMOS = Path(__file__).resolve().parents[2] / "demos"
ARGUMENTS = {
    "breast_cancer.py": "",
    "graph_classifier.py": "",
    "cities_mondial.py": "{data}/cities",
    "rare_diseases.py": "{data}/hpo",
    "zoo_wordnet.py": "{data}/zoo",
    "knowledge_based_learners.py": "{data} --draws 1 --tasks promoters",
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("script", sorted(path.name for path in DEMOS.glob("*.py")))
def test_a_demo_runs(script, request, tmp_path, monkeypatch, capsys):
    arguments = [word.format(data=request.getfixturevalue("shared_data")) for word in ARGUMENTS[script].split()]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [script, *arguments])
    runpy.run_path(str(DEMOS / script), run_name="__main__")
    assert capsys.readouterr().out

import os
import random
import subprocess
import sys

import pytest

from semkb import KnowledgeBase

MARKUP = """<img src=x onerror="window.injected=1"> "q" 'r' {{1+1}} `${a}` </script>"""
_TURTLE = """@prefix : <http://example.org/> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:Feverish owl:equivalentClass [ a owl:Restriction ; owl:onProperty :symptom ; owl:hasValue :fever ] .
"""


@pytest.fixture(scope="session")
def markup():
    return MARKUP


@pytest.fixture(scope="session")
def patients():
    """Sixty synthetic patients: flu goes with a high temperature and with fever, and not with the shoe size."""
    draw = random.Random(0)
    return [
        {
            "id": f"p{n:02}",
            "flu": n % 2 == 0,
            "temperature": round(draw.gauss(38.6 if n % 2 == 0 else 37.2, 0.7), 1),
            "fever": draw.random() < (0.75 if n % 2 == 0 else 0.25),
            "shoe": draw.randint(36, 46),
        }
        for n in range(60)
    ]


@pytest.fixture
def clinic(tmp_path, patients):
    """A store folder whose labels hold markup and quotes."""
    lines = [
        f':{name} rdfs:label """{name} {MARKUP}.""" ; rdfs:comment """About {MARKUP}.""" .'
        for name in ("illness", "shoe", "flu", "p00")
    ]
    for each in patients:
        lines.append(
            f":{each['id']} a :Patient ; :illness :{'flu' if each['flu'] else 'cold'} ; :shoe {each['shoe']} ; "
            f":temperature {each['temperature']} {'; :symptom :fever' * each['fever']} ."
        )
    (tmp_path / "clinic.ttl").write_text(_TURTLE + "\n".join([*lines, ":new a :Patient ; :temperature 40.1 ."]))
    (tmp_path / "clinic.rules").write_text(
        "@prefix : <http://example.org/> .\nfeverish: :Feverish(?p) -> :illness(?p, :flu)\n"
        "@disabled cool: (:temperature some xsd:decimal[< 37])(?p) -> :illness(?p, :cold)\n"
    )
    with KnowledgeBase(tmp_path / "clinic.kb") as kb:
        kb.load(tmp_path / "clinic.ttl", tmp_path / "clinic.rules")
    return tmp_path / "clinic.kb"


@pytest.fixture
def serve(tmp_path):
    """Starts `semkb serve`, and gives its address. The test fails if the server logs a traceback."""
    pytest.importorskip("nicegui")
    started, log = [], tmp_path / "server.log"
    # NiceGUI behaves otherwise when it finds itself under pytest.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST")}

    def start(*arguments):
        command = [sys.executable, "-m", "semkb", "serve", *map(str, arguments), "--folds", "2", "--learner", "tree"]
        with log.open("a") as errors:
            started.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True, env=environment))
        first = started[-1].stdout.readline()
        assert first, log.read_text()
        return first.split()[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()
    assert "Traceback" not in log.read_text(), log.read_text()

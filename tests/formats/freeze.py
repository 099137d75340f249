"""Saves a small synthetic store and one model per learner, with their answers, for later versions to open.

Usage, once for each new format: python tests/formats/freeze.py tests/formats/format-2.zip
"""

import json
import sys
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import rdflib

from semkb import KnowledgeBase, SemanticClassifier

LEARNERS = ("tree", "rules", "scorecard", "kbann", "ksvm", "easvm")
PREFIXES = """
@prefix : <http://example.org/pets#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
"""
ONTOLOGY = """
:Dog rdfs:subClassOf :Pet . :Cat rdfs:subClassOf :Pet .
:Walker owl:equivalentClass [ a owl:Restriction ; owl:onProperty :owns ; owl:someValuesFrom :Dog ] .
"""
PEOPLE = [f"http://example.org/pets#person{number}" for number in range(40)]


def graph():
    random, lines = np.random.RandomState(0), []
    for person in PEOPLE:
        pet, age = random.choice(["Dog", "Cat"]), random.randint(20, 80)
        habit = "Walker" if pet == "Dog" or age < 30 else "Reader"
        lines.append(f"<{person}> a :Person ; :age {age} ; :owns [ a :{pet} ] ; :habit :{habit} .")
    return rdflib.Graph(identifier="urn:pets").parse(data=PREFIXES + ONTOLOGY + "\n".join(lines), format="turtle")


def store_answers(kb):
    return {
        "facts": len(kb),
        "ages": kb.query("SELECT ?age { ?person :age ?age } ORDER BY ?age")["age"].tolist(),
        "pets": len(kb.query("SELECT ?pet { ?pet a :Pet }")),
        "rules": len(kb.rules()),
        "visits": kb.dataset("visits")[0].to_json(date_format="iso"),
    }


def freeze(folder):
    with KnowledgeBase(folder / "pets.kb") as kb:
        kb.load(graph())
        days = pd.to_datetime(["2020-01-31", None])
        kb.add_dataset(pd.DataFrame({"day": days, "kilos": [4.5, 12.0], "note": ["shy", None]}), name="visits")
        kb.reason()
        answers = {"store": store_answers(kb), "models": {}}
        for learner in LEARNERS:
            model = SemanticClassifier(kb, learner, target=":habit").fit()
            model.save(folder / f"{learner}.semkb")
            answers["models"][learner] = model.predict_proba(PEOPLE).tolist()
    (folder / "answers.json").write_text(json.dumps(answers))


def archive(fill):
    """Writes what `fill` saves in a folder to the archive named on the command line, which must be new."""
    with TemporaryDirectory() as folder, zipfile.ZipFile(sys.argv[1], "x", zipfile.ZIP_DEFLATED) as saved:
        fill(Path(folder))
        # The index's own logs name the machine, and nothing reads them.
        for path in sorted(Path(folder).rglob("*")):
            if not path.name.startswith("LOG"):
                saved.write(path, path.relative_to(folder))


if __name__ == "__main__":
    archive(freeze)

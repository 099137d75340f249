"""Runs the examples of the reference pages, on synthetic files and values of the names that they use."""

import gzip
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rdflib
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import semkb as package
from semkb import FeatureMiner, KnowledgeBase, SemanticClassifier
from semkb.demo.headache import synthetic_clinic

pytestmark = pytest.mark.filterwarnings("ignore::semkb.SemkbWarning")
ROOT = Path(__file__).resolve().parents[2]
EX = "https://example.org/"
IRIS, LABELS = [f"{EX}p{n}" for n in range(40)], ["mild", "severe"] * 20
HEADER = f"@prefix ex: <{EX}> . @prefix hd: <{EX}> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .\n"
CLINIC = HEADER + "".join(
    f'ex:p{n} a ex:Patient ; ex:diagnosis "{label}" ; ex:visit [ ex:pain {n % 3} ; ex:prescribed ex:d{n % 2} ] .\n'
    for n, label in enumerate(LABELS)
)
SERVER = "https://example.org/sparql"
# Their commands start a server, or the benchmarks. tests/editor opens the editor.
NOT_RUN = {"editor", "benchmarks"}


@pytest.fixture
def names(semkb):
    """What the pages take for granted, with `clinic.kb` and `model.semkb` in the current folder."""
    Path("clinic.ttl").write_text(CLINIC)
    kb = KnowledgeBase("clinic.kb")
    kb.load("clinic.ttl")
    model = SemanticClassifier(kb, "tree", target="ex:diagnosis").fit()
    model.save("model.semkb")
    given = {name: getattr(package, name) for name in package.__all__}
    given |= dict.fromkeys(["iris", "patients", "new_iris", "new_patients", "X"], IRIS)
    given |= dict.fromkeys(["labels", "diagnoses", "y"], LABELS)
    tools = {"make_pipeline": make_pipeline, "cross_val_score": cross_val_score, "tree": DecisionTreeClassifier()}
    return given | tools | {"kb": kb, "model": model}


def copy_shipped(*files):
    for name in files:
        shutil.copy(ROOT / "ontologies" / name, name)


def pima():
    random = np.random.default_rng(0)
    table = pd.DataFrame({name: random.integers(20, 60, 60) for name in ("pressure", "skin", "insulin", "bmi", "age")})
    table = table.assign(glucose=random.integers(70, 160, 60), pedigree=random.random(60).round(2))
    copy_shipped("pima.rules", "pima.toml")
    return table, (table["glucose"] > 130).astype(int)


def test_every_page_with_examples_has_a_test():
    pages = {page.stem for page in (ROOT / "docs").glob("*.md") if re.search("```(python|sh)", page.read_text("utf-8"))}
    assert {page for page in pages - NOT_RUN if f"test_{page}" not in globals()} == set()


def test_balancing(run_page):
    table, labels = pima()
    found = run_page("docs/balancing.md", {"X": table, "y": labels.map({0: "healthy", 1: "diabetic"})})
    assert found["y_more"].value_counts().nunique() == 1


def test_clusters(run_page, names):
    """Without a scheduler, which tests/cluster starts."""
    pd.DataFrame({"entity": IRIS}).to_parquet("customers.parquet")
    names |= {"address": None, "miner": FeatureMiner(names["kb"], target="ex:diagnosis").fit(IRIS, LABELS)}
    replaced = {" URL ": " clinic.kb ", "--scheduler tcp://10.0.0.1:8786": "", "churned": "diagnosis"}
    run_page("docs/clusters.md", names, replaced)
    assert pd.read_parquet("predictions.parquet")["prediction"].tolist() == LABELS


def test_commands(run_page):
    run_page("docs/commands.md", replaced={"demo here": "demo here --patients 30"})
    assert len(pd.read_csv("predictions.csv")) == 33


def test_endpoints(run_page, names, oxigraph):
    url, graph = oxigraph(names["kb"].triples())
    KnowledgeBase("my.kb").load(ROOT / "ontologies" / "breast_cancer.ttl")
    found = run_page("docs/endpoints.md", replaced={SERVER: url, "urn:clinic": graph})
    assert found["model"].predict(IRIS).tolist() == LABELS


def test_evaluation(run_page, names):
    run_page("docs/evaluation.md", names, {"--size 100": "--folds 2", "[20, 100]": "[20], folds=2"})
    assert Path("steps.png").is_file()


def test_explaining(run_page, names):
    pd.DataFrame({"entity": IRIS}).to_csv("new.csv", index=False)
    compound = "mutag_stripped.nt.gz --entities http://dl-learner.org/carcinogenesis#d133"
    run_page("docs/explaining.md", names, {compound: "clinic.kb --entities ex:p1"})


def test_exporting(run_page, names):
    Path("criteria.rules").write_text("severe :- pain > 1.")
    run_page("docs/exporting.md", names | {"graph": rdflib.Graph()})
    assert len(names["kb"].query(Path("diagnose.rq"))) == len(IRIS)


def test_linking(run_page, names):
    towns = [
        f"{start}{end}" for start in ("Ash", "Oak", "Elm", "Fir") for end in ("ford", "ton", "bury", "wick", "ham")
    ]
    facts = (f'ex:t{n} a ex:City ; rdfs:label "{town}" ; ex:size {n % 2 * 90 + n} .' for n, town in enumerate(towns))
    Path("world.ttl").write_text(HEADER + "\n".join([*facts, 'ex:z a ex:City ; rdfs:label "Zürich" .']), "utf-8")
    table = pd.DataFrame({"city": towns, "label": LABELS[:20]})
    table.to_csv("cities.csv", index=False)
    table[["city"]].to_csv("new.csv", index=False)
    run_page("docs/linking.md", names | {"kb": KnowledgeBase.from_sources(["world.ttl"]), "table": table})
    assert pd.read_csv("links.csv")["iri"].notna().all()


def test_mapping(run_page, shared_data):
    """The shipped mapping stands for the draft as its user has corrected it."""
    copy_shipped("headache.ttl", "ichd.ttl", "migbase.toml")
    pd.read_csv(shared_data / "headache" / "migbase.csv", dtype=str)[::8].to_csv("migbase.csv", index=False)
    run_page("docs/mapping.md", replaced={"-o migbase.toml": "-o draft.toml"})
    assert KnowledgeBase("clinic.kb").datasets() == ["migbase"]


def test_mining(run_page, names):
    assert len(run_page("docs/mining.md", names)["table"]) == len(IRIS)


def test_models(run_page, names):
    table, labels = pima()
    table = table[:40].assign(iri=IRIS, outcome=LABELS)
    replaced = {"KSVMClassifier(rules).fit(table, labels)": "KSVMClassifier(rules).fit(table, ill)"}
    assert run_page("docs/models.md", names | {"table": table, "ill": labels[:40]}, replaced)["model"].trust_


def test_queries(run_page, names):
    assert "pain" in run_page("docs/queries.md", names)["features"].get_feature_names_out()


def test_reasoning(run_page, names):
    rdflib.Graph().parse(data=HEADER + "ex:a ex:parent ex:b . ex:b ex:parent ex:c .").serialize("family.owl", "xml")
    Path("extra.swrl").write_text(f"@prefix : <{EX}> .\n:parent(?x, ?y) ^ :parent(?y, ?z) -> :grandparent(?x, ?z)")
    assert run_page("docs/reasoning.md", names)["found"].facts["predicate"].tolist() == [f"{EX}grandparent"]


def test_reports(run_page, names):
    run_page("docs/reports.md", names, {"--size 100": "--folds 2"})
    assert Path("report.html").is_file() and Path("tree.png").is_file()


def test_rules(run_page, shared_data):
    table, labels = pima()
    table.assign(**{"class": labels}).to_csv("pima.csv", index=False)
    shutil.copytree(ROOT / "ontologies", "ontologies")
    run_page("docs/rules.md", replaced={"$SEMKB_DATA": str(shared_data)})
    assert len(package.read_rules("../pima.owl")) == 8


def test_selection(run_page):
    table = pd.DataFrame({"shoe": [38, 44], "weight": [60, 90], "bmi": [21, 30]})
    assert set(run_page("docs/selection.md", {"X": table})["selector"].get_feature_names_out()) == {"bmi", "weight"}


def test_store(run_page):
    copy_shipped("headache.ttl")
    Path("patients.ttl.gz").write_bytes(gzip.compress(synthetic_clinic(20).encode()))
    assert len(run_page("docs/store.md")["kb"]) == len(KnowledgeBase.from_sources(["backup.nq.gz"]))


def test_tables(run_page):
    shutil.copytree(ROOT / "ontologies", "ontologies")
    pd.DataFrame({"patient": IRIS, "age": [20, 50, 25, 55] * 10, "diagnosis": LABELS}).to_excel(
        "patients.xlsx", index=False
    )
    Path("visits.csv").write_text("day,pain\n01/02/2024,3\n03/04/2024,5\n")
    Path("new.csv").write_text("age\n30\n")
    found = run_page("docs/tables.md")
    assert found["model"].predict(found["X"]).tolist() == LABELS

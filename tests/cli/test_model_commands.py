"""The label is planted in a synthetic graph: a patient is ill who eats some kind of nut."""

import io
import json
from pathlib import Path

import pandas as pd
import pytest
import rdflib

EX = "https://example.org/"
KNOWN, NEW = range(24), range(24, 30)
BY_PROPERTY = ["g.ttl", "--target", ":status"]
QUICK = ["--learner", "tree", "--folds", "2"]
NUTS = "SELECT ?entity (COUNT(?nut) AS ?nuts) { ?entity :eats ?food OPTIONAL { ?food a ?nut FILTER(?nut = :Nut) } }"


def status(number):
    return "well" if number % 3 else "ill"


def patient(number):
    food = "Fruit" if number % 3 else "Nut"
    facts = f":p{number} :eats :food{number} ; :age {30 + number // 6} . :food{number} a :{food} ."
    return facts + (f" :p{number} a :Patient ." if number in KNOWN else f" :p{number} a :Visitor .")


def rows(numbers):
    return "who,outcome\n" + "".join(f"{EX}p{n},{status(n)}\n" for n in numbers)


@pytest.fixture(autouse=True)
def files(tmp_path):
    graph = f"""@prefix : <{EX}> . :Nut <{rdflib.RDFS.label}> "nut"@en, "noot"@nl .\n"""
    graph += "\n".join(map(patient, [*KNOWN, *NEW]))
    contents = {
        "plain.ttl": graph,
        "g.ttl": graph + "".join(f' :p{n} :status "{status(n)}" .' for n in KNOWN),
        "typed.ttl": graph + "".join(f" :p{n} a :{status(n).title()} ." for n in KNOWN),
        "torn.ttl": f'<{EX}p0> <{EX}status> "well" .',
        "train.csv": rows(KNOWN),
        "test.csv": rows(NEW),
        "flat.csv": "id,fever,outcome\n"
        + "".join(f"r{n},{(36.5 if n % 3 else 39.5) + n % 4 / 10},{status(n)}\n" for n in KNOWN),
        "pos.txt": "".join(f"{EX}p{n}\n" for n in KNOWN if status(n) == "ill"),
        "neg.txt": "# CURIEs\n" + "".join(f":p{n}\n" for n in KNOWN if status(n) == "well"),
        "empty.txt": "",
        "nuts.rq": NUTS + " GROUP BY ?entity",
    }
    for name, text in contents.items():
        (tmp_path / name).write_text(text)


@pytest.fixture
def train(semkb):
    """Trains, saves the model as m.semkb, and gives the report."""
    return lambda *arguments: json.loads(semkb("train", *arguments, *QUICK, "--json", "-o", "m.semkb").out)


def table(output):
    return pd.read_csv(io.StringIO(output.out))


@pytest.mark.parametrize(
    ("arguments", "ill", "well"),
    [
        (BY_PROPERTY, "ill", "well"),
        (["typed.ttl", "--entities", ":Patient", "--target", ":Ill", "--exclude", ":Well"], True, False),
        (["typed.ttl", "--target", ":Ill", "--target", ":Well"], EX + "Ill", EX + "Well"),
        (["plain.ttl", "--table", "train.csv", "--target", "outcome"], "ill", "well"),
        (["plain.ttl", "--positive", "pos.txt", "--negative", "neg.txt"], "positive", "negative"),
        (["my.kb", "--dataset", "train"], "ill", "well"),
    ],
    ids=["property", "class", "classes", "table", "lists", "dataset"],
)
def test_each_source_of_labels_predicts_new_entities(semkb, train, arguments, ill, well):
    if "my.kb" in arguments:
        semkb("load", "my.kb", "plain.ttl", "train.csv", "--entity", "who", "--target", "outcome")
    report = train(*arguments)
    assert report["examples"] == report["score"]["rows"] == len(KNOWN)
    assert report["score"]["accuracy"] > report["score"]["baseline"] == pytest.approx(2 / 3)
    predicted = table(semkb("predict", "m.semkb", "plain.ttl", "--entities", ":Visitor"))
    expected = {f"{EX}p{n}": ill if status(n) == "ill" else well for n in NEW}
    assert predicted.set_index("entity")["prediction"].to_dict() == expected
    assert predicted["confidence"].between(0.5, 1).all()


def test_a_table_needs_no_graph_and_its_identifier_names_the_rows(semkb, train):
    report = train("--table", "flat.csv", "--target", "outcome")
    assert report["features"] == ["fever"] and "id" in report["hidden"]
    predicted = table(semkb("predict", "m.semkb", "--table", "flat.csv"))
    assert predicted[["id", "prediction"]].to_numpy().tolist() == [[f"r{n}", status(n)] for n in KNOWN]


def test_the_report_has_a_held_out_score_beside_the_baseline(semkb):
    result = semkb("train", "plain.ttl", "--table", "train.csv", "--target", "outcome", "--test", "test.csv")
    assert "(held-out test set, 6 examples); majority baseline 66.7%" in result.out


def test_a_feature_query_is_saved_with_the_model(semkb, train):
    (feature,) = train(*BY_PROPERTY, "--query", "nuts.rq", "--depth", "0")["features"]
    assert "nuts" in feature
    Path("nuts.rq").unlink()
    predicted = table(semkb("predict", "m.semkb", "plain.ttl", "--table", "test.csv"))
    assert predicted["prediction"].tolist() == [status(n) for n in NEW]


def test_without_the_excluded_property_nothing_gives_the_label_away(train):
    report = train(*BY_PROPERTY, "--exclude", ":eats")
    assert set(report["hidden"]) == {EX + "eats", EX + "status"}
    assert report["score"]["accuracy"] < 0.8 and "eats" not in report["model"]


def test_info_prints_the_model_that_was_trained(semkb, train):
    report = train(*BY_PROPERTY, "--lang", "nl", "--exclude", ":Fruit")
    assert "noot" in report["model"]
    assert semkb("info", "m.semkb").out == report["model"] + "\n"
    Path("m.semkb").rename("model.json")
    described = json.loads(semkb("info", "model.json", "--json").out)
    assert described["classes"] == ["ill", "well"]
    assert [feature["name"] for feature in described["features"]] == report["features"]


def test_predictions_as_json_and_in_a_file(semkb, train):
    train(*BY_PROPERTY)
    command = ["predict", "m.semkb", "plain.ttl", "--entities", ":p25", "--entities", ":p24", "--probabilities"]
    listed = json.loads(semkb(*command, "--json").out)
    assert [row["entity"] for row in listed] == [EX + "p25", EX + "p24"]
    for row in listed:
        assert row["P(ill)"] + row["P(well)"] == pytest.approx(1, abs=1e-3)
        assert row["confidence"] == row[f"P({row['prediction']})"]
    assert semkb(*command, "-o", "out.tsv").out == ""
    assert pd.read_csv("out.tsv", sep="\t").to_dict("records") == listed


def test_mining_writes_the_features_that_it_describes(semkb):
    result = semkb("mine", *BY_PROPERTY, "-o", "features.parquet")
    assert result.err and not result.out
    values = pd.read_parquet("features.parquet").set_index("entity")
    labels = values.pop("label")
    assert labels.to_dict() == {f"{EX}p{n}": status(n) for n in KNOWN}
    described = json.loads(semkb("mine", *BY_PROPERTY, "--describe", "--json").out)
    assert [feature["feature"] for feature in described] == list(values.columns) != []
    assert not any("status" in feature["sparql"] for feature in described)
    assert any(labels.groupby(column).nunique().tolist() == [1, 1] for _, column in values.items())


def test_mining_without_labels_keeps_the_query_columns(semkb):
    values = table(semkb("mine", "plain.ttl", "--entities", ":Visitor", "--query", "nuts.rq", "--depth", "0"))
    assert values.to_numpy().tolist() == [[f"{EX}p{n}", status(n) == "ill"] for n in NEW]


def test_the_demo_goes_from_files_to_predictions(semkb):
    shown = semkb("demo", "here", "--patients", "20").out
    commands = [line.split()[2] for line in shown.splitlines() if line.startswith("$ semkb")]
    assert commands == ["load", "train", "predict", "explain"]
    assert "synthetic" in shown and "majority baseline" in shown
    assert semkb("info", "here/model.semkb").out in shown
    assert len(shown.splitlines()) <= 62 and "https://" not in shown
    assert len(shown.partition("rules_conflict\n")[2].partition("\n\n")[0].splitlines()) == 1 + 3
    assert semkb(*shown.splitlines()[-1].split()[2:]).out.count("(probability") == 3


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("train g.ttl", 1, "Say what to learn from"),
        ("train g.ttl --entities :Patient", 1, "Say where the labels are"),
        ("train g.ttl --target :statsu", 1, "Did you mean"),
        ("train g.ttl --target :status --exclude :eets", 1, "Did you mean"),
        ("train g.ttl --target :status --query nut.rq", 1, "nut.rq"),
        ("train g.ttl --target :status --learner forest", 1, "not a learner"),
        ("train g.ttl --target :status --folds 1", 2, "--folds"),
        ("train g.ttl --target :status -o g.ttl", 1, "is an input"),
        ("train g.ttl --target :status -o nowhere/m.semkb", 1, "no folder nowhere"),
        ("train g.ttl torn.ttl --target :status", 1, "p0 has several labels"),
        ("train typed.ttl --target :Ill", 1, "needs non-members"),
        ("train g.ttl --table train.csv --target outcom", 1, "Did you mean 'outcome'"),
        ("train g.ttl --table train.csv --entities :Patient", 1, "Give one of them"),
        ("train plain.ttl --table train.csv --target outcome --test train.csv", 1, "also training entities"),
        ("train g.ttl --positive pos.txt", 1, "go together"),
        ("train g.ttl --positive pos.txt --negative pos.txt", 1, "several labels"),
        ("train g.ttl --positive pos.txt --negative empty.txt", 1, "empty.txt lists no examples"),
        ("train g.ttl --target :status --entities pos.txt -o pos.txt", 1, "is an input"),
        ("query g.ttl ASK{} --json -o g.ttl", 1, "is an input"),
        ("mine --table train.csv", 1, "Name the store"),
        ("mine g.ttl --entities :Patiant", 1, "Did you mean"),
        ("mine g.ttl --target :status -o out.docx", 1, "cannot write a table"),
        ("predict none.semkb g.ttl --entities :Visitor", 1, "none.semkb"),
        ("predict g.ttl g.ttl --entities :Visitor", 1, "model"),
        ("demo .", 1, "holds other files"),
    ],
)
def test_mistakes_are_explained_and_change_no_file(semkb, tmp_path, command, code, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = semkb(*command.split(), status=code)
    assert message in result.err and not result.out
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_mistakes_with_a_saved_model(semkb, train):
    train(*BY_PROPERTY)
    assert "Say what to predict" in semkb("predict", "m.semkb", "g.ttl", status=1).err
    assert "features from a graph" in semkb("predict", "m.semkb", "--table", "test.csv", status=1).err
    assert "is an input" in semkb("predict", "m.semkb", "g.ttl", "--json", "-o", "m.semkb", status=1).err
    Path("m.semkb").write_bytes(Path("m.semkb").read_bytes()[:-30])
    assert "m.semkb" in semkb("info", "m.semkb", status=1).err

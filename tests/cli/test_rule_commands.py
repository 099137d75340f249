import json
from pathlib import Path

import pytest

from semkb.resources import shipped

ICHD = [str(shipped("ontologies") / name) for name in ("headache.ttl", "ichd.ttl")]
AUDIT = ("--table", "rows.csv", "--target", "outcome")


@pytest.fixture(autouse=True)
def files(semkb):
    Path("my.rules").write_text("sweet: diabetic :- glucose >= 126.\nlean: healthy :- not(bmi > 25).\n")
    Path("rows.csv").write_text("Glucose level,bmi,outcome\n150,35,diabetic\n130,22,healthy\n90,24,healthy\n")
    Path("rows.toml").write_text('[columns]\n"Glucose level" = "glucose"\n')


def test_rules_are_listed_and_converted(semkb):
    listed = semkb("rules", "my.rules")
    assert listed.out == Path("my.rules").read_text() and "2 rules" in listed.err
    semkb("rules", "my.rules", "-o", "my.owl", "--no-expand")
    assert semkb("rules", "my.owl").out == listed.out
    assert json.loads(semkb("rules", "my.owl", "--json").out)["counts"]["rules"] == 2
    assert "the suffix must be" in semkb("rules", "my.rules", "-o", "my.doc", status=1).err
    semkb("rules", "my.rules", "-o", "my.rules", status=1)


def test_a_drafted_mapping_makes_the_audit_work(semkb):
    assert "'glucose' is no column" in semkb("rules", "my.rules", *AUDIT).out
    semkb("map", "my.rules", *AUDIT, "-o", "draft.toml")
    assert "may hold your corrections" in semkb("map", "my.rules", *AUDIT, "-o", "draft.toml", status=1).err
    shown = semkb("rules", "my.rules", *AUDIT, "--mapping", "draft.toml", "--contradictions", "wrong.csv").out
    assert "Conflict: sweet and lean disagree on 1 row." in shown
    assert Path("wrong.csv").read_text().split() == ["rule,row,label", "sweet,2,healthy"]


def test_a_store_keeps_rules_and_mapping_for_the_audit(semkb):
    semkb("load", "my.kb", "my.rules", "rows.csv", "--target", "outcome", "--mapping", "rows.toml")
    audit = json.loads(semkb("rules", "my.kb", "--dataset", "rows", "--json").out)
    assert [(each["rule"], each["covers"], each["right"]) for each in audit["rules"]] == [
        ("sweet", 2, 1),
        ("lean", 2, 2),
    ]


def test_migbase_is_audited_alike_as_a_file_and_as_a_dataset(semkb, shared_data):
    table, options = str(shared_data / "headache" / "migbase.csv"), ("--target", "CLASS", "--mapping")
    options += (str(shipped("ontologies") / "migbase.toml"),)
    semkb("load", "my.kb", *ICHD, table, *options)
    of_file = json.loads(semkb("rules", *ICHD, "--table", table, *options, "--json").out)
    stored = json.loads(semkb("rules", "my.kb", "--dataset", "migbase", "--json").out)
    about_labels = [[rule for rule in audit["rules"] if rule["label"]] for audit in (of_file, stored)]
    assert about_labels[0] == about_labels[1] and len(about_labels[0]) == 7


def test_broken_files_are_refused_with_their_place(semkb):
    Path("bad.rules").write_text("a :- b > 1.\nc :- d >\n")
    assert "bad.rules:2: expected" in semkb("rules", "bad.rules", status=1).err
    assert "bad.rules:2: expected" in semkb("load", "my.kb", "bad.rules", status=1).err
    Path("bad.toml").write_text("[columns]\nbmi = bmi\n")
    assert "line 2" in semkb("rules", "my.rules", *AUDIT, "--mapping", "bad.toml", status=1).err


def test_train_without_labels_gives_the_rules_alone(semkb):
    options = ("train", "--table", "rows.csv", "--rules", "my.rules", "--mapping", "rows.toml")
    assert "the rules alone" in semkb(*options, "-o", "my.semkb").err
    predicted = json.loads(semkb("predict", "my.semkb", "--table", "rows.csv", "--json").out)
    assert [row["prediction"] for row in predicted] == ["diabetic", "diabetic", "healthy"]
    assert json.loads(semkb(*options, "--json").out)["rules"]["used"] == 2
    assert "--oversample needs labels" in semkb(*options, "--oversample", status=1).err
    assert "Say where the labels are" in semkb(*options[:3], status=1).err


def test_relations_are_refused_without_select(semkb):
    assert "--select 20" in semkb("train", *AUDIT, "--relations", "my.rules", status=1).err

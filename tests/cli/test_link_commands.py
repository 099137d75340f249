"""From a table of names to predictions, on the command line and in Python."""

import io
import json
from pathlib import Path

import pandas as pd
import pytest

from semkb import InputError, KnowledgeBase, SemanticClassifier, SemkbWarning, load_model

EX = "http://example.org/"
NAMES = ["--table", "towns.csv", "--link", "town"]


@pytest.fixture(autouse=True)
def files(tmp_path):
    """Large towns are rich. Town 0 is also a ship, and there are two towns called Twin."""
    lines = [f"@prefix : <{EX}> . :ship a :Ship ; :name 'Town 0' ; :size 900 ."]
    lines += [f":t{n} a :Town ; :name 'Town {n}' ; :size {n * 7 % 11 + 500 * (n % 2)} ." for n in range(30)]
    lines += [f":t{n} :wealth '{['poor', 'rich'][n % 2]}' ." for n in range(30)]
    lines += [":big a :Town ; :name 'Twin' ; :size 505 ; :motto 'rich' . :small a :Town ; :name 'Twin' ; :size 5 ."]
    (tmp_path / "world.ttl").write_text("\n".join(lines))
    rows = [f"town {n},{['poor', 'rich'][n % 2]}" for n in range(30)]
    (tmp_path / "towns.csv").write_text("\n".join(["town,label", *rows, "Twin,rich", "=Nowhere,poor"]))
    (tmp_path / "new.csv").write_text("place\nTown 0\nTwin\n")


def table(output):
    return pd.read_csv(io.StringIO(output.out))


def test_links_are_corrected_passed_back_and_kept_by_the_model(semkb):
    assert (
        "Linked 30 of 32 rows (1 doubtful, 1 no match)"
        in semkb("link", "world.ttl", *NAMES, "--target", "label", "-o", "links.csv").err
    )
    Path("links.csv").write_text(
        Path("links.csv").read_text().replace("Twin,,", "Twin,:big,").replace("Nowhere,,", "Nowhere,:small,")
    )
    report = semkb("train", "world.ttl", *NAMES, "--target", "label", "--links", "links.csv", "-o", "m", "--json")
    assert json.loads(report.out)["unlinked"] == [] and json.loads(report.out)["score"]["accuracy"] == 1

    predict = ("predict", "m", "world.ttl", "--table", "new.csv", "--link", "place")
    assert table(semkb(*predict))[["iri", "prediction"]].to_numpy().tolist() == [
        [EX + "t0", "poor"],
        [EX + "big", "rich"],
    ]
    Path("more.csv").write_text("name,iri\nTwin,:small\n")
    assert table(semkb(*predict, "--links", "more.csv"))["prediction"].tolist() == ["poor", "poor"]
    assert table(semkb("predict", "m", "world.ttl", "--entities", ":big"))["prediction"].tolist() == ["rich"]
    assert "no column 'town'" in semkb(*predict[:5], status=1).err


def test_the_target_settles_no_link(semkb):
    output = semkb("train", "world.ttl", *NAMES, "--target", "label")
    assert "2 of 32 rows stay unlinked" in output.err and "Twin" in output.err and "does not know" not in output.err
    assert "informed links: label" in semkb("link", "world.ttl", *NAMES, "-o", "leaky.ttl").err
    assert (
        "target column"
        in semkb("train", "world.ttl", *NAMES, "--target", "label", "--links", "leaky.ttl", status=1).err
    )
    assert "no column, property or class" in semkb("link", "world.ttl", *NAMES, "--target", "lable", status=1).err


def test_saved_links_keys_and_labels_from_the_graph(semkb):
    semkb("load", "kb", "world.ttl")
    semkb(
        "link",
        "kb",
        "--table",
        "towns.csv",
        "--key",
        "town=:name",
        "--type",
        "Town",
        "--target",
        "label",
        "--save",
        "t",
    )
    assert len(table(semkb("query", "kb", "SELECT ?e { GRAPH ?g { ?link semkb:entity ?e } }"))) == 30
    mined = table(semkb("mine", "kb", *NAMES, "--links", "t", "--target", ":wealth", "--exclude", "label"))
    assert mined.loc[1, ["name", "entity", "label", "size"]].tolist() == ["town 1", EX + "t1", "rich", 507]
    semkb("train", "kb", "--table", "towns.csv", "--key", "town=:name", "--target", "label", "-o", "m")
    assert table(semkb("predict", "m", "kb", "--table", "towns.csv"))["prediction"][:2].tolist() == ["poor", "rich"]
    assert (
        "None of the 32 names"
        in semkb(
            "train",
            "kb",
            "--table",
            "towns.csv",
            "--link",
            "town",
            "--pattern",
            "urn:x:{}",
            "--target",
            "label",
            status=1,
        ).err
    )


def test_a_saved_model_links_a_lone_name_as_in_training(tmp_path):
    kb, towns = KnowledgeBase(), pd.read_csv(tmp_path / "towns.csv")
    kb.load(tmp_path / "world.ttl")
    with pytest.warns(SemkbWarning, match="stay unlinked"):
        model = SemanticClassifier(kb, link="town").fit(
            towns.assign(copy=towns["label"]).drop(columns="label"), towns["label"].to_numpy()
        )
    assert model.links_["status"][30] == "doubtful"
    model.save(tmp_path / "m")
    assert load_model(tmp_path / "m", kb).linking_ == model.linking_
    assert load_model(tmp_path / "m", kb).predict(["Town 0", "Town 1", EX + "big"]).tolist() == ["poor", "rich", "rich"]
    with pytest.raises(InputError, match="no names"):
        SemanticClassifier(kb, link_type="Town", target="label").fit(towns)


def test_unlinked_rows_are_predicted_from_their_own_columns(tmp_path):
    kb, towns = KnowledgeBase(), pd.read_csv(tmp_path / "towns.csv")[:30]
    kb.load(tmp_path / "world.ttl")
    strangers = pd.DataFrame({"town": [f"Elsewhere {n}" for n in range(30)], "label": towns["label"]})
    both = pd.concat([towns.assign(tax=50.0), strangers.assign(tax=[n % 5 + 90.0 * (n % 2) for n in range(30)])])
    with pytest.warns(SemkbWarning, match="30 of 60 rows stay unlinked"):
        assert SemanticClassifier(kb, "tree", link="town", target="label").fit(both).score(both, both["label"]) == 1


def test_an_explanation_says_that_a_name_is_unlinked(semkb):
    semkb("train", "world.ttl", *NAMES, "--target", "label", "-o", "m")
    linked, twin, nowhere = json.loads(
        semkb("explain", "m", "world.ttl", "--table", "towns.csv", "--row", 30, "--row", 31, "--row", 32, "--json").out
    )
    assert linked["notes"] == [] and twin["entity_name"] == "Twin" and "(no match)" in nowhere["notes"][0]
    assert "'Twin' is not linked to an entity (doubtful)" in twin["notes"][0] and EX + "big" in twin["notes"][0]
    assert "--table, in a column 'town'" in semkb("explain", "m", "world.ttl", "--entities", "Nowhere", status=1).err

import csv
import io
import json
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

from semkb.cli import console
from semkb.cli.progress_line import ProgressLine

PEOPLE = """@prefix : <https://example.org/> .
:ann a :Patient ; :age 41 ; :note "=1+1\\u001b[2J[bold]" .  :bob a :Patient ; :age -3 .
"""
AGES = "SELECT ?who ?age { ?who :age ?age } ORDER BY ?age"
SEMKB = [sys.executable, "-m", "semkb"]


@pytest.fixture
def semkb(semkb, tmp_path):
    """Runs commands in a folder that has people.ttl, a store of it, and visits.csv."""
    (tmp_path / "people.ttl").write_text(PEOPLE)
    (tmp_path / "visits.csv").write_text("id,age,outcome\np1,30,well\np2,,ill\n")
    semkb("load", "my.kb", "people.ttl")
    return semkb


def test_load_says_what_changed(semkb, tmp_path):
    assert semkb("load", "my.kb", "people.ttl").out == (
        "unchanged  people.ttl (Turtle, 5 statements)\nmy.kb holds 5 facts.\n"
    )
    (tmp_path / "dump.nt").write_text("<urn:a> <urn:b> <urn:c> .\nrubbish\n")
    result = semkb("load", "my.kb", "dump.nt", "--skip-bad-lines", "--remove", "people.ttl", "--json")
    report = json.loads(result.out)
    assert (report["facts"], report["bad_lines"][0]["line"], len(report["removed"])) == (1, 2, 1)
    assert result.err.startswith("warning: Skipped 1 bad line:\n  dump.nt:2:")


def test_info_and_a_dataset_that_survives_export(semkb):
    from semkb import KnowledgeBase

    semkb("load", "my.kb", "visits.csv", "--entity", "id", "--target", "outcome")
    KnowledgeBase("my.kb").export("all.nq")
    semkb("load", "copy.kb", "all.nq")
    original, copy = (json.loads(semkb("info", name, "--json").out) for name in ("my.kb", "copy.kb"))
    assert original["datasets"] == [{"name": "visits", "rows": 2, "columns": ["id", "age"], "target": "outcome"}]
    assert original["classes"] == [{"iri": "https://example.org/Patient", "name": ":Patient", "count": 2}]
    assert {**original, "sources": None} == {**copy, "sources": None}
    pd.testing.assert_frame_equal(*(KnowledgeBase(name).dataset("visits")[0] for name in ("my.kb", "copy.kb")))
    assert "3  :age\n" in semkb("info", "my.kb").out


def test_a_bad_table_keeps_the_files_out_too(semkb, tmp_path):
    assert "outcome" in semkb("load", "new.kb", "people.ttl", "visits.csv", "--target", "outcom", status=1).err
    assert not (tmp_path / "new.kb").exists()


def test_query_as_text_file_and_stdin(semkb, tmp_path, monkeypatch):
    expected = "who,age\nhttps://example.org/bob,-3\nhttps://example.org/ann,41\n"
    (tmp_path / "ages.rq").write_text(AGES)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(AGES.encode())))
    for arguments in (["my.kb", AGES], ["people.ttl", "ages.rq"], ["my.kb", "people.ttl", "-"]):
        assert semkb("query", *arguments).out == expected
    assert semkb("query", "my.kb", "ASK { :ann :age 41 }").out == "true\n"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["query", "mu.kb", AGES], 1, "Did you mean 'my.kb'"),
        (["query", "my.kb", "SELECT"], 1, "SELECT"),
        (["query", "my.kb", AGES, "-o", "out.docx"], 1, "cannot write a table as 'docx'"),
        (["query", "my.kb", AGES, "-o", "nowhere/out.csv"], 1, "no folder nowhere"),
        (["load", "people.ttl", "people.ttl"], 1, "folder before the files"),
        (["load", "mu.kb", "--remove", "people.ttl"], 1, "no store"),
        (["load", "my.kb"], 2, "name a file"),
        (["load", ".", "people.ttl"], 3, "not a store"),
    ],
)
def test_mistakes(semkb, tmp_path, arguments, status, message):
    before = set(tmp_path.iterdir())
    result = semkb(*arguments, status=status)
    assert message in result.err and not result.out
    assert set(tmp_path.iterdir()) == before


def test_text_stays_text_on_a_terminal(semkb, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    query = "SELECT ?age ?note { ?s :age ?age OPTIONAL { ?s :note ?note } } ORDER BY ?age"
    assert semkb("query", "my.kb", query).out.splitlines() == [
        "age  note",
        "---  -----------------",
        " -3",
        " 41  =1+1\\x1b[2J[bold]",
    ]
    assert "\x1b" not in semkb("query", "my.kb", query, "--format", "csv").out


def test_formulas_are_neutralised_and_nothing_else(tmp_path):
    harmless = ["-3", "+1.5e3", "-", "+", "a=b", 'a,"b"\r\nc', "d\re"]
    formulas = ["=1+1", "@SUM(A1)", "-1+cmd", " =1", "\tx"]
    console.write_table(pd.DataFrame({"=h": harmless + formulas, "n": -1.5}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=h", "n"]
    assert rows == [[cell, "-1.5"] for cell in harmless + [f"'{cell}" for cell in formulas]]


def test_json_and_parquet_keep_values(tmp_path):
    frame = pd.DataFrame({"x": [0.1 + 0.2, None], "mixed": [10**30, "a"], "day": pd.to_datetime(["2020-01-02", None])})
    console.write_table(frame, tmp_path / "t.json")
    console.write_table(frame, tmp_path / "t.parquet")
    assert json.loads((tmp_path / "t.json").read_text()) == [
        {"x": 0.1 + 0.2, "mixed": 10**30, "day": "2020-01-02T00:00:00"},
        {"x": None, "mixed": "a", "day": None},
    ]
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "t.parquet")[["x", "day"]], frame[["x", "day"]])


def test_progress_is_for_long_work_only(capsys):
    line = ProgressLine(log_interval=60)
    with line.shown():
        line.update("Quick")
    line, seen = ProgressLine(log_interval=0.01), ""
    with line.shown():
        line.update("Mining", 1200, 5000)
        while "\n" not in seen:
            seen += capsys.readouterr().err
            time.sleep(0.01)
    assert seen.endswith("s] Mining: 1,200 of 5,000\n") and "Quick" not in seen


def test_help_imports_nothing_heavy():
    result = subprocess.run([sys.executable, "-X", "importtime", *SEMKB[1:], "--help"], capture_output=True, text=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "query" in result.stdout and "typer" in imported
    assert not imported & {"pandas", "numpy", "pyoxigraph", "sklearn", "rich"}


def test_a_closed_pipe_is_quiet(semkb):
    with subprocess.Popen([*SEMKB, "query", "my.kb", AGES], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdout.close()
        assert (child.stderr.read(), child.wait()) == (b"", 0)


# Says on stderr when the query starts. A test runner in the background may have had SIGINT ignored.
ANNOUNCING = """
import signal, sys
from semkb import cli, progress
signal.signal(signal.SIGINT, signal.default_int_handler)
progress.report = lambda activity, *_: print(activity, file=sys.stderr, flush=True)
cli.main()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_stops_a_running_aggregate(semkb):
    endless = "SELECT (COUNT(*) AS ?n) { " + " ".join(f"?s{n} ?p{n} ?o{n} . FILTER(RAND() < 2)" for n in range(9))
    endless += " ".join(f"VALUES ?v{n} {{ 1 2 3 4 5 6 7 8 9 }}" for n in range(5)) + " }"
    command = [sys.executable, "-c", ANNOUNCING, "query", "my.kb", endless]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as child:
        try:
            assert child.stderr.readline() == b"Running the query\n"
            time.sleep(0.2)
            child.send_signal(signal.SIGINT)
            assert child.wait(timeout=20) == -signal.SIGINT
        finally:
            child.kill()
        assert b"Traceback" not in child.stderr.read()
    assert "5 facts" in semkb("load", "my.kb", "people.ttl").out

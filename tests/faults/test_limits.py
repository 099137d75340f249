"""Each limit of docs/limits.md, in a process with capped memory and time."""

import bz2
import io
import zipfile

import pytest

from semkb import KnowledgeBase

N = 20_000
CAP = """
used = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (used + {0} * 2**20,) * 2)
"""
TURTLE = "@prefix : <urn:x:> . @prefix owl: <http://www.w3.org/2002/07/owl#> .\n"
OWX = '<Ontology xmlns="http://www.w3.org/2002/07/owl#"><SubClassOf><Class IRI="urn:a"/>{}</SubClassOf></Ontology>'
OMN = "Prefix: : <urn:x:>\nOntology: <urn:o>\nClass: :A\n SubClassOf: "
DEEP = {
    "terms.ttl": lambda n: TURTLE + ":a :p " + "<<( :a :p " * n + "1" + " )>>" * n + " .",
    "terms.nt": lambda n: "<urn:a> <urn:p> " + "<<( <urn:a> <urn:p> " * n + '"1"' + " )>>" * n + " .\n",
    "a.jsonld": lambda n: '{"@context": {"p": "urn:p"}, ' + '"p": {' * n + "}" * n + "}",
    "a.ofn": lambda n: "Ontology(SubClassOf(<urn:a> " + "ObjectComplementOf(" * n + "<urn:b>" + ")" * n + "))",
    "a.owx": lambda n: OWX.format("<ObjectComplementOf>" * n + '<Class IRI="urn:b"/>' + "</ObjectComplementOf>" * n),
    "brackets.omn": lambda n: OMN + "(" * n + ":B" + ")" * n,
    "chain.omn": lambda n: OMN + ":p some " * n + ":B",
    "calls.rq": lambda n: "ASK { FILTER(" + "STR(" * n + "1" + ")" * n + ") }",
    "exists.rq": lambda n: "ASK {" + "FILTER EXISTS {" * n + "}" * n + "}",
    "sum.rq": lambda n: "ASK { FILTER(" + "?a+" * 20 * n + "1) }",
    "path.rq": lambda n: "ASK { ?s " + "a|" * 20 * n + "a ?o }",
}


def laughs():
    entities = "".join(f"<!ENTITY e{n + 1} '{f'&e{n};' * 10}'>" for n in range(12))
    return f'<?xml version="1.0"?><!DOCTYPE a [<!ENTITY e0 "ha">{entities}]><a>&e12;</a>'


def packed():
    return bz2.compress(bytes(2**23)) * 2000


def workbook():
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(70 * 2**20))
    return content.getvalue()


def growing(step, start):
    return f"@prefix : <urn:x:> .\n-> :v(:a, {start})\n:v(?x, ?a) ^ {step} -> :v(?x, ?b)"


def doubling():
    return (
        "r0 :- x > 1.\n" + "".join(f"r{n + 1} :- 2 of (r{n}, not(r{n}), x > {n}).\n" for n in range(40)) + "a :- r40."
    )


TRAIN = "train --table t.csv --target y --rules {}"
TOO_MUCH = {
    "laughs.owl": (laughs, "info {}", "10 times as long"),
    "packed.nt.bz2": (packed, "info {}", "500 times its size"),
    "packed.csv.bz2": (packed, "train --table {} --target y", "500 times its size"),
    "packed.xlsx": (workbook, "train --table {} --target y", "500 times its size"),
    "deep.rules": (lambda: "a :- " + "not(" * N + "b" + ")" * N, "rules {}", "over 50 deep"),
    "deep.swrl": (lambda: "(p some " * N + "B" + ")" * N + "(?x) -> A(?x)", "rules {}", "over 50 deep"),
    "counting.swrl": (lambda: growing("swrlb:add(?b, ?a, 1)", 0), "reason {}", "1,000 rounds"),
    "text.swrl": (lambda: growing("swrlb:stringConcat(?b, ?a, ?a)", '"a"'), "reason {}", "1,000,000 characters"),
    "deep.toml": (lambda: "a = " + "[" * N + "]" * N, TRAIN.format("a.rules --mapping {}"), "not valid TOML"),
    "deep.semkb": (lambda: '{"format": "semkb-model", "a": ' + "[" * N * 9, "predict {} --table t.csv", "is damaged"),
}


@pytest.fixture
def run(child, tmp_path):
    (tmp_path / "g.nt").write_text("<urn:a> <urn:p> <urn:b> .\n")
    (tmp_path / "t.csv").write_text("x,y\n" + "1,a\n2,b\n" * 5)
    (tmp_path / "a.rules").write_text("a :- x > 1.")

    def capped(name, content, command="", megabytes=1000):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        command = command or ("query g.nt {}" if name.endswith(".rq") else "info {}")
        status = child(CAP.format(megabytes), f"main({command.format(name).split()})").exitcode
        return status, (tmp_path / "child.err").read_text()

    return capped


@pytest.mark.parametrize("name", DEEP)
def test_nesting_works_up_to_the_limit_and_is_refused_beyond(run, name):
    assert run(name, DEEP[name](195))[0] == 0
    status, message = run(name, DEEP[name](N))
    assert status == 1 and f"error: {name}:" in message and "nested over 200 deep" in message


@pytest.mark.parametrize("name", TOO_MUCH)
def test_growth_is_stopped(run, name):
    content, command, cause = TOO_MUCH[name]
    status, message = run(name, content(), command)
    assert status == 1 and cause in message and "Traceback" not in message


def test_rules_that_double_are_named_and_left_out(run, tmp_path):
    command = "rules {} --table t.csv --target y --json"
    assert run("doubling.rules", doubling(), command)[0] == 0
    assert "100,000 tests long" in (tmp_path / "child.out").read_text()


def test_too_little_memory_is_named(run):
    status, message = run("packed.nt.bz2", packed(), megabytes=40)
    assert status == 1 and "error: there is not enough memory" in message


def test_brackets_in_text_and_long_flat_lists_are_no_nesting(tmp_path):
    text, kb = "<<({[" * 300, KnowledgeBase()
    (tmp_path / "a.ttl").write_text(f'{TURTLE} # {text}\n:a :p "{text}", """\n{text}""" .')
    (tmp_path / "a.omn").write_text(OMN + ", ".join(f":p some :B{n}" for n in range(300)))
    (tmp_path / "a.owx").write_text(OWX.format("<ObjectUnionOf>" + '<Class IRI="urn:b"/>' * 300 + "</ObjectUnionOf>"))
    kb.load(*tmp_path.glob("a.*"))
    values = " ".join(f"-{n} <urn:a/{n}> :a-{n}" for n in range(5000))
    assert len(kb.query(f'SELECT * {{ VALUES ?v {{ {values} "{text}" }} }} # {text}')) == 15_001

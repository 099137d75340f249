import re
import tomllib

import pandas as pd
import pytest

from semkb import parse_rules, read_rules
from semkb.errors import InputError
from semkb.resources import shipped
from semkb.rules.mapping_draft import draft_mapping
from semkb.tables.cells import as_range
from semkb.tables.datasets.mapping_file import mapping_text, read_mapping
from semkb.tables.datasets.records import stored_mapping

EX, NA = "http://example.org/", pd.NA
ONTOLOGY = """
:Visit a owl:Class . :Sign a owl:Class . :Digestive rdfs:subClassOf :Sign .
:vomiting a :Digestive . :cough a :Sign . :Ill a owl:Class .
:hasSign a owl:ObjectProperty ; rdfs:domain :Visit ; rdfs:range :Sign .
:hours a owl:DatatypeProperty ; rdfs:domain :Visit . :grade a owl:DatatypeProperty .
"""
TABLE = pd.DataFrame(
    {"sick": ["yes", "no", None], "sick2": ["Yes", "no", "no"], "span": ["A", "B", "C"], "y": ["pos", "neg", "neg"]}
)
SICK = {"property": ":hasSign", "values": {"yes": ":vomiting", "no": ""}}
SPAN = [
    {"property": ":hours", "values": {"A": 2, "B": "5-9", "C": "> 9"}},
    {"property": ":grade", "values": {"A": 1, "B": 2, "C": 3}},
]
MAPPING = {"rows": ":Visit", "labels": {"pos": ":Ill"}, "columns": {"sick": SICK, "sick2": SICK, "span": SPAN}}


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("5-9", [True, NA, False, NA]),
        ("5 to 6", [True, False, False, False]),
        ("[7, 10)", [True, True, False, NA]),
        ("<5", [False, False, False, False]),
        ("10+", [True, True, True, False]),
        ("-3..5", [NA, False, False, False]),
        ("7", [True, True, False, True]),
        ("often", [NA, NA, NA, False]),
    ],
)
def test_a_range_that_straddles_a_threshold_is_unknown(cell, expected):
    rules = parse_rules("a :- n >= 5. b :- n >= 7. c :- n >= 10. d :- n = 7.")
    assert rules.evaluate(pd.DataFrame({"n": [cell, "1-2"]})).truth.iloc[0].tolist() == expected


@pytest.mark.parametrize("cell", ["9-5", "2024-01-31", "1-2-3", "", "-"])
def test_what_is_no_range(cell):
    assert as_range(cell) is None


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("(hasSign some Digestive)(?x)", [True, False, NA]),
        ("hasSign(?x, cough)", [False, False, False]),
        ("(hasSign min 2 Sign)(?x)", [False, False, False]),
        ("Visit(?x) ^ hours(?x, ?h) ^ swrlb:greaterThan(?h, 6)", [False, NA, True]),
        ("(hours some integer[>= 5] and grade value 2)(?x)", [False, True, False]),
    ],
)
def test_rules_read_a_table_through_its_mapping_also_from_the_store(kb_of, body, expected):
    kb, rules = kb_of(ONTOLOGY), parse_rules(f"{body} -> h(?x)")
    assert read_rules(kb, rules).mapped(MAPPING).evaluate(TABLE).truth["h"].tolist() == expected
    kb.add_dataset(TABLE, "visits", target="y", mapping=MAPPING)
    assert rules.evaluate(kb.dataset("visits")[0], kb).truth["h"].tolist() == expected


def test_a_mapped_dataset_is_stated_in_the_ontologys_words_and_keeps_its_mapping(kb_of):
    kb = kb_of(ONTOLOGY)
    kb.add_dataset(TABLE, "visits", target="y", mapping=MAPPING)
    query = "SELECT * { ?v a :Visit ; :grade ?g OPTIONAL { ?v :hours ?h } OPTIONAL { ?v :hasSign ?s } } ORDER BY ?g"
    facts = kb.query(query)
    assert facts["g"].tolist() == [1, 2, 3]
    assert facts["h"].dropna().tolist() == [2] and facts["s"].dropna().tolist() == [EX + "vomiting"]
    assert stored_mapping(kb, "visits") == read_mapping(MAPPING)
    assert kb.dataset("visits")[0]["span"].tolist() == ["A", "B", "C"]


def test_a_mapping_survives_its_text():
    odd = {"columns": {'a "b".c': {"property": "p", "values": {"<1 #": "x\\y"}, "missing": ["?"]}}}
    for mapping in map(read_mapping, (MAPPING, odd, shipped("ontologies") / "migbase.toml")):
        assert read_mapping(tomllib.loads(mapping_text(mapping))) == mapping


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ({"colums": {}}, "Did you mean 'columns'?"),
        ({"columns": {"span": {"positions": "1 to 3"}}}, "Give the first and the last"),
        ({"columns": {"sick": {"positions": "p1..p3"}}}, "row 2: the sequence has 2 letters"),
        ({"columns": {"span": [{"property": ":hours"}, {}]}}, "each needs a `property`"),
    ],
)
def test_mistakes_in_a_mapping_are_refused(kb_of, mapping, message):
    kb = kb_of(ONTOLOGY)
    with pytest.raises(InputError, match=re.escape(message)):
        kb.add_dataset(TABLE, "visits", mapping=mapping)
    with pytest.raises(InputError, match=re.escape(message)):
        read_rules(kb, "h :- hasSign = vomiting.").mapped(mapping).audit(TABLE, target="y")


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"spam": ":hours"}, "'spam', which is no column. Did you mean 'span'?"),
        ({"span": ":huors"}, "names :huors, which the ontology lacks. Did you mean 'hours'?"),
        ({"sick": SICK | {"values": {"yes": ":vomitting", "no": ""}}}, "Did you mean 'vomiting'?"),
        ({"sick": SICK | {"values": {"y": ":vomiting", "no": ""}}}, "does not say what 'yes' in 'sick' stands for"),
    ],
)
def test_typos_in_a_mapping_are_noted(kb_of, entry, message):
    rules = read_rules(kb_of(ONTOLOGY), "h :- hasSign = vomiting.").mapped({"columns": entry})
    assert message in "".join(rules.audit(TABLE, target="y").notes)


def test_a_label_tied_to_a_misspelt_head_is_noted():
    rules = parse_rules("diabetic :- sick.").mapped({"labels": {"pos": "diabetc", "neg": "well"}})
    assert rules.audit(TABLE, target="y").notes == [
        "The mapping ties the label 'pos' to 'diabetc', which is no head. Did you mean 'diabetic'?"
    ]


def test_a_mapping_may_use_the_prefixes_of_rule_text():
    rules = parse_rules(f"@prefix ex: <{EX}> .\nex:hours(?x, 2) -> ex:Ill(?x)")
    rules = rules.mapped({"labels": {"pos": "ex:Ill"}, "columns": {"span": SPAN[0] | {"property": "ex:hours"}}})
    assert rules.audit(TABLE, target="y").rules[["label", "right"]].to_numpy().tolist() == [["pos", 1]]


def test_add_dataset_checks_the_mapping(kb_of):
    kb = kb_of(ONTOLOGY)
    with pytest.raises(InputError, match="Did you mean 'span'"):
        kb.add_dataset(TABLE, "visits", mapping={"columns": {"spam": ":hours"}})
    with pytest.warns(match="Did you mean 'hours'"):
        kb.add_dataset(TABLE, "visits", mapping={"columns": {"span": ":huors"}})


def test_the_draft_for_migbase_agrees_with_the_corrected_mapping(shared_data):
    folder, table = shipped("ontologies"), pd.read_csv(shared_data / "headache" / "migbase.csv")
    rules = read_rules(folder / "headache.ttl", folder / "ichd.ttl")
    draft = read_mapping(tomllib.loads(draft_mapping(table, rules, "CLASS")))
    right = read_mapping(folder / "migbase.toml")
    assert (draft.rows, draft.labels) == (right.rows, right.labels)
    for column in ("vomitting", "characterisation", "aggravation", "visual_symptomps", "sweating"):
        assert draft.of(column).property == right.of(column).property
        assert set(draft.of(column).values) == set(right.of(column).values)
    assert draft.of("durationGroup").property == "hd:durationMinutes"
    assert draft.of("location").property == "hd:laterality"
    assert rules.mapped(draft).audit(table, target="CLASS").n_rows == 849


def test_the_draft_finds_sequences_and_labels():
    table = pd.DataFrame({"dna": ["ACGTAC", "TTGTAA"], "kind": ["Donors", "other"]})
    draft = read_mapping(tomllib.loads(draft_mapping(table, parse_rules("donor :- @-3=A, @1=T."), "kind")))
    assert draft.of("dna").positions == "@-3..@3" and dict(draft.labels)["Donors"] == "donor"


def test_the_draft_lists_a_code_that_could_mean_false(kb_of):
    rules = kb_of(":group rdfs:range :Group . :GroupE a :Group . :GroupF a :Group .").rules()
    text = draft_mapping(pd.DataFrame({"group": ["E", "F", "T"], "flag": ["F", "T", "T"]}), rules)
    assert dict(read_mapping(tomllib.loads(text)).of("group").values) == {"E": ":GroupE", "F": ":GroupF", "T": "T"}
    assert text.count("TO DO") == 1


def test_the_draft_takes_values_from_malformed_restrictions(shared_data):
    table, rules = pd.read_csv(shared_data / "headache" / "migbase.csv"), shared_data / "headache" / "ICHD_KB.ttl"
    draft = read_mapping(tomllib.loads(draft_mapping(table, read_rules(rules), "CLASS")))
    assert draft.of("severity").property == "chron:hasIntensity"
    assert dict(draft.of("durationGroup").values)["F"] == "chron:DurationGroupF"
    assert dict(draft.of("vomitting").values) == {"no": "", "yes": "chron:Vomiting"}

"""Files and arguments as people make them give the clean result, or a message with the cause."""

import re
from pathlib import Path

import pandas as pd
import pytest

from semkb import InputError, KnowledgeBase, SemanticClassifier, SemkbWarning, parse_rules, read_rules, read_table

RDF = """<?xml version="1.0"?><!DOCTYPE rdf:RDF [<!ENTITY e 'urn:e:'>]>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="&e;" xml:base="http://example.org/">
<A rdf:ID="a"/><B {}/></rdf:RDF>"""
ROWS = [f"http://example.org/t{n},{n % 5},{['poor', 'rich'][n % 2]}\n" for n in range(20)]
READ_LABELS = ["rules a.rules", "mine g.ttl", "train --learner tree"]


@pytest.fixture
def files(semkb):
    towns = "".join(f":t{n} a :Town ; :size {n + n % 2 * 50} ." for n in range(20))
    Path("g.ttl").write_text("@prefix : <http://example.org/> ." + towns)
    Path("t.csv").write_text("iri,x,label\n" + "".join(ROWS))
    Path("a.rules").write_text("rich :- x > 2.")


def test_a_repeated_rdf_id_names_the_same_thing(tmp_path):
    def facts(attributes):
        (tmp_path / "a.owl").write_text(RDF.format(attributes))
        return sorted(KnowledgeBase.from_sources([tmp_path / "a.owl"]).triples().splitlines())

    assert facts('rdf:ID="a"') == facts('rdf:about="#a"')
    with pytest.raises(InputError, match=r"a\.owl: not valid RDF/XML.*no iri"):
        facts('rdf:ID="a"/><C rdf:about="http://no iri"')


@pytest.mark.parametrize("spelling", [r"<http://example.org/\1>", r":\1", r'" :\1 "'])
def test_iris_in_brackets_and_as_curies(semkb, files, spelling):
    Path("other.csv").write_text(re.sub(r"http://example.org/(\w+)", spelling, Path("t.csv").read_text()))
    clean, other = (semkb("mine", "g.ttl", "--table", name, "--target", "label").out for name in ("t.csv", "other.csv"))
    assert clean == other and "size" in clean


@pytest.mark.parametrize("command", READ_LABELS)
@pytest.mark.parametrize("n_rows", [2, 5])
def test_one_label_under_two_spellings_gives_the_clean_result(semkb, files, command, n_rows):
    Path("other.csv").write_text(Path("t.csv").read_text().replace("rich", "Rich", n_rows))
    clean, other = (semkb(*command.split(), "--table", name, "--target", "label") for name in ("t.csv", "other.csv"))
    assert (other.out, other.err) == (clean.out, clean.err) and "rich" in clean.out


@pytest.mark.parametrize("command", READ_LABELS)
def test_labels_that_differ_in_a_full_stop_are_named_once(semkb, files, command):
    Path("t.csv").write_text(Path("t.csv").read_text().replace("rich", "rich.", 5))
    notes = semkb(*command.split(), "--table", "t.csv", "--target", "label").err
    assert "The labels 'rich', 'rich.' count as different classes" in notes and notes.count("'rich.'") == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["info", "~$g.ttl"], "Did you mean 'g.ttl'"),
        (["train", "--table", "~$t.csv", "--target", "label"], "no such file"),
        (["query", "g.ttl", 'ASK { ?s ?p "caf\udce9" }'], "is not valid text"),
    ],
)
def test_odd_arguments(semkb, files, arguments, cause):
    assert cause in semkb(*arguments, status=1).err


def test_the_uci_theories_are_told_what_to_remove(shared_data):
    lines = (shared_data / "splice/splice.theory").read_text().splitlines()
    for start, message in ((0, ":1: .*Remove titles"), (2, ":2: .*Remove titles"), (4, "Remove this line and its")):
        with pytest.raises(InputError, match=message):
            parse_rules("\n".join(lines[start:]))
    assert len(parse_rules("\n".join(lines[4:]).partition("For i")[0])) == 21
    with pytest.raises(InputError, match=r"promoters\.theory:1: .*Remove titles"):
        read_rules(shared_data / "promoters/promoters.theory")


def test_a_hidden_column_of_a_shared_property_is_unknown():
    table = pd.DataFrame({"nausea": ["yes", "no"] * 4, "aura": ["yes", "yes", "no", "no"] * 2})
    mapping = {"columns": {name: {"property": "symptom", "values": {"yes": name, "no": ""}} for name in table}}
    rules = parse_rules(
        """a :- not(symptom = aura), symptom = nausea.  b :- not(symptom = nausea).
        (symptom max 1)(?x) -> c(?x)"""
    ).mapped(mapping)
    audit = rules.audit(table, target="aura").rules.set_index("rule")
    assert audit[["covers", "unknown"]].to_numpy().tolist() == [[0, 4], [4, 0], [4, 4]]
    model = SemanticClassifier(rules=rules, exclude="aura", learner="tree").fit(table, list("abcabcab"))
    assert "Unknown(about='aura')" in repr(model.theory_.rules[0].body)


@pytest.mark.parametrize("guard", [":Person(?x) ^ ", ":Adult(?x) ^ ", ""])
@pytest.mark.parametrize("rows", ["", ":Person"])
def test_a_negating_subclass_is_no_cycle_in_a_pattern(kb_of, guard, rows):
    kb = kb_of(""":Childless rdfs:subClassOf :Person . :Adult rdfs:subClassOf :Person .
        :ann a :Adult ; :child :bob ; :age 50 ; :knows :bob . :bob a :Adult ; :age 20 ; :knows :ann .""")
    rules = parse_rules(f"""@prefix : <http://example.org/> .
        :Person(?x) ^ :child(?x, ?y) ^ :Person(?y) -> :Parent(?x)
        {guard}:age(?x, ?a) ^ (unless :Parent)(?x) -> :Childless(?x)
        :knows(?x, ?y) ^ :Childless(?y) ^ :age(?x, ?a) ^ :age(?y, ?b) ^ swrlb:greaterThan(?a, ?b) -> :Elder(?x)""")
    truth = rules.mapped({"rows": rows}).evaluate([":ann", ":bob"], kb).truth
    assert truth[["Elder", "Childless"]].to_numpy().tolist() == [[True, False], [False, True]]


def test_a_negation_that_the_facts_undo_is_refused(kb_of):
    kb = kb_of(":Childless rdfs:subClassOf :Person . :ann :age 50 ; :child :bob .")
    rules = parse_rules("""@prefix : <http://example.org/> .
        :Person(?x) ^ :child(?x, ?y) -> :Parent(?x)
        :age(?x, ?a) ^ (unless :Parent)(?x) -> :Childless(?x)""")
    with pytest.raises(InputError, match="'Childless' is in a cycle through negation"):
        rules.evaluate([":ann"], kb)


def test_parquet_with_damaged_metadata(tmp_path):
    content = pd.DataFrame({"a": [1]}).to_parquet()
    (tmp_path / "a.parquet").write_bytes(content.replace(b"ARROW:schema", b"ARROW:schemx").replace(b"_type", b"_tyqe"))
    with pytest.raises(InputError, match="cannot be read as Parquet"):
        read_table(tmp_path / "a.parquet")


def test_lists_of_entities_as_spreadsheets_save_them(semkb, files):
    iris = [row.split(",")[0] for row in ROWS]
    Path("clean.txt").write_text("\n".join(iris))
    Path("heading.csv").write_text("".join(f"{line};;\r\n" for line in ["IRI", *iris, ""]), encoding="utf-8-sig")
    pd.DataFrame({"IRI": iris}).to_excel("sheet.xlsx", index=False)
    clean, *others = (semkb("mine", "g.ttl", "--entities", name) for name in ("clean.txt", "heading.csv", "sheet.xlsx"))
    assert "size" in clean.out and all(other.out == clean.out and "not know" not in other.err for other in others)
    assert "goes in --table" in semkb("mine", "g.ttl", "--entities", "t.csv", status=1).err
    assert "no class or entity" in semkb("mine", "g.ttl", "--entities", "http://example.org/t99", status=1).err


def test_test_labels_in_another_case_score_the_same(semkb, files):
    Path("train.csv").write_text("x,label\n" + "".join(f"{n},{['poor', 'rich'][n > 9]}\n" for n in range(20)))
    Path("test.csv").write_text("x,label\n1.5,POOR\n18.5,Rich\n")
    output = semkb("train", "--table", "train.csv", "--target", "label", "--keep", "x", "--test", "test.csv")
    assert "Accuracy 100.0% (held-out test set, 2 examples)" in output.out and "warning" not in output.err
    assert "poor: 1 of 1 right" in output.out and "rich: 1 of 1 right" in output.out


def city_model(*cities):
    return SemanticClassifier(learner="tree", keep="city").fit(pd.DataFrame({"city": cities * 5}), [0, 0, 1, 1] * 5)


@pytest.mark.filterwarnings("error::semkb.errors.SemkbWarning", "ignore:Check this first")
def test_one_category_under_two_spellings_gives_the_clean_model():
    model = city_model("Paris", "paris", "Rome", "Rome")
    assert str(model) == str(city_model("Paris", "Paris", "Rome", "Rome"))
    assert model.predict(pd.DataFrame({"city": ["paris", "Paris", "Rome"]})).tolist() == [0, 0, 1]


def test_categories_that_stay_apart_are_named_once_at_the_callers_line():
    with pytest.warns(SemkbWarning) as caught:
        city_model("Paris", "Paris.", "Rome", "Rome")
    (note,) = [each for each in caught if "In the column 'city', 'Paris', 'Paris.'" in str(each.message)]
    assert note.filename == __file__


@pytest.mark.parametrize(
    ("query", "cause"), [("ASK { ?s ?p \u201cx\u201d }", "quotation mark"), ("ASK\u00a0{ ?s ?p 1 }", "no-break space")]
)
def test_a_query_from_a_word_processor(query, cause):
    with pytest.raises(InputError, match=cause):
        KnowledgeBase().query(query)


def test_options_that_would_undo_each_other_are_refused(semkb, files):
    train = ["train", "--table", "t.csv", "--target", "label", "--learner", "tree"]
    assert "two outputs" in semkb(*train, "-o", "m.semkb", "--report", "./m.semkb", status=1).err
    assert "names the target" in semkb(*train, "--groups", "label", status=1).err
    semkb(*train, "-o", "m.semkb")
    assert "no column 'nope'" in semkb("predict", "m.semkb", "--table", "t.csv", "--entity", "nope", status=1).err

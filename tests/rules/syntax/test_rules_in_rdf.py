import pandas as pd
import pytest

from semkb import KnowledgeBase, parse_rules, read_rules
from semkb.resources import shipped

EX = "http://example.org/"
COUNTS = {
    **{"family.swrl.owl": 14, "dl-safe.owl": 4, "pizza.owl": 0, "wine.owl.gz": 0, "people_ontology.ttl": 9},
    **{"human_diseases.owl": 34, "time-combined-swrl.owl": 15, "time-points-combined-q.owl": 5},
    **{"ro.owl.gz": 25, "ro-edit.ofn.gz": 21, "sosa.ttl": 0},
}
ADULT = f"""@prefix ex: <{EX}> .
adults: ex:Person(?x) ^ ex:age(?x, ?a) ^ swrlb:greaterThanOrEqual(?a, 18) -> ex:Adult(?x)"""
FUNCTIONAL = f"""Prefix(:=<{EX}>) Prefix(xsd:=<http://www.w3.org/2001/XMLSchema#>)
Ontology(<{EX}o> Declaration(Class(:Person)) Declaration(Class(:Adult)) Declaration(DataProperty(:age))
DLSafeRule(Body(ClassAtom(:Person Variable(:x)) DataPropertyAtom(:age Variable(:x) Variable(:a))
  BuiltInAtom(<http://www.w3.org/2003/11/swrlb#greaterThanOrEqual> Variable(:a) "18"^^xsd:integer))
  Head(ClassAtom(:Adult Variable(:x)))))"""
MANCHESTER = f"""Prefix: : <{EX}>
Prefix: swrlb: <http://www.w3.org/2003/11/swrlb#>
Ontology: <{EX}o>
Class: :Person
Class: :Adult
DataProperty: :age
Rule: :Person(?<urn:swrl#x>), :age(?<urn:swrl#x>, ?<urn:swrl#a>), swrlb:greaterThanOrEqual(?<urn:swrl#a>, 18)
  -> :Adult(?<urn:swrl#x>)
"""
XML = f"""<?xml version="1.0"?><Ontology xmlns="http://www.w3.org/2002/07/owl#" ontologyIRI="{EX}o"><DLSafeRule><Body>
<ClassAtom><Class IRI="{EX}Person"/><Variable IRI="urn:swrl#x"/></ClassAtom>
<DataPropertyAtom><DataProperty IRI="{EX}age"/><Variable IRI="urn:swrl#x"/><Variable IRI="urn:swrl#a"/>
</DataPropertyAtom><BuiltInAtom IRI="http://www.w3.org/2003/11/swrlb#greaterThanOrEqual"><Variable IRI="urn:swrl#a"/>
<Literal datatypeIRI="http://www.w3.org/2001/XMLSchema#integer">18</Literal></BuiltInAtom></Body>
<Head><ClassAtom><Class IRI="{EX}Adult"/><Variable IRI="urn:swrl#x"/></ClassAtom></Head></DLSafeRule></Ontology>"""


@pytest.mark.filterwarnings("ignore::semkb.errors.SemkbWarning")
@pytest.mark.parametrize(("name", "count"), COUNTS.items())
def test_public_ontologies_have_their_rules_and_keep_them_when_written(shared_data, name, count, tmp_path):
    rules = read_rules(shared_data / "ontologies" / name)
    assert rules.counts["rules"] == count
    rules.write(tmp_path / "out.ttl", expand=False)
    assert read_rules(tmp_path / "out.ttl").counts == rules.counts
    assert [each.name for each in parse_rules(str(rules))] == [each.name for each in rules]


@pytest.mark.parametrize("suffix", ["ttl", "nt", "owl", "jsonld", "trig", "nq", "swrl", "ofn", "omn", "owx"])
def test_swrl_is_read_from_every_syntax(suffix, kb_of, tmp_path):
    path = tmp_path / f"adults.{suffix}"
    if text := {"ofn": FUNCTIONAL, "omn": MANCHESTER, "owx": XML}.get(suffix):
        path.write_text(text)
    else:
        parse_rules(ADULT).write(path)
    kb = kb_of(":ann a :Person ; :age 18 . :bob a :Person ; :age 17 . :cy a :Person . :oak :age 90 .")
    kb.load(path)
    for rules in (kb.rules(), read_rules(path)):
        truth = rules.evaluate([EX + name for name in ("ann", "bob", "cy", "oak")], kb).truth["Adult"]
        assert truth.tolist() == [True, False, pd.NA, False]


def test_owlready2_reads_written_swrl(tmp_path):
    owlready2 = pytest.importorskip("owlready2")
    parse_rules(ADULT).write(tmp_path / "adult.owl")
    (rule,) = owlready2.World().get_ontology((tmp_path / "adult.owl").as_uri()).load().rules()
    assert str(rule) == "Person(?x), age(?x, ?a), greaterThanOrEqual(?a, 18) -> Adult(?x)"
    assert rule.label == ["adults"]

    read_rules(shipped("ontologies") / "splice.rules").write(tmp_path / "splice.owl")
    theirs = list(owlready2.World().get_ontology((tmp_path / "splice.owl").as_uri()).load().rules())
    assert sorted(rule.label[0] for rule in theirs) == sorted(each.name for each in read_rules(tmp_path / "splice.owl"))
    assert all(rule.body and rule.head and "->" in str(rule) for rule in theirs)


def test_invalid_owl_is_reported_by_class(shared_data):
    problems = read_rules(shared_data / "headache" / "ICHD_KB.ttl").problems
    text = "\n".join(map(str, problems))
    assert "owl:oneValueFrom is not an OWL term (did you mean owl:someValuesFrom or owl:allValuesFrom?)" in text
    assert "owl:intersectionOf is repeated" in text
    assert {"Cluster", "Migraine", "Tension"} <= {problem.rule for problem in problems}


@pytest.mark.parametrize(
    ("restriction", "reason"),
    [
        ("owl:onProperty :p", "restricts nothing"),
        ("owl:someValuesFrom :B", "owl:onProperty is missing"),
        ("owl:onProperty :p ; owl:someValuesFrom (:B :C)", "a list stands where a class should"),
        ('owl:onProperty :p ; owl:minCardinality "few"', "not a whole number"),
        ("owl:unionOf [ rdf:first :B ]", "does not end in rdf:nil"),
    ],
)
def test_a_malformed_definition_is_reported_and_the_rest_is_read(kb_of, restriction, reason):
    rules = kb_of(f":A owl:equivalentClass [ {restriction} ] . :D rdfs:subClassOf [ owl:complementOf :B ] .").rules()
    assert [(problem.rule, reason in problem.reason) for problem in rules.problems] == [("A", True)]
    assert rules.counts == {"rules": 0, "disabled": 0, "definitions": 0, "necessary": 1}


def test_loaded_text_is_rdf_in_the_store_and_goes_with_its_file(tmp_path):
    (path := tmp_path / "my.rules").write_text("z :- a > 1, not(y).\n@disabled y :- 2 of (a > 2, b, c).")
    kb = KnowledgeBase()
    kb.load(path)
    assert len(kb.query("SELECT ?r { ?r a <http://www.w3.org/2003/11/swrl#Imp> }")) == 2
    assert str(kb.rules()) == str(read_rules(path))
    assert [each.place for each in kb.rules()] == ["my.rules:1", "my.rules:2"]
    kb.remove(path)
    assert len(kb.rules()) == 0

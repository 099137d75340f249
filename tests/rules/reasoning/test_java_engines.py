"""HermiT and Pellet, as engines and as oracles."""

import pytest

from semkb import KnowledgeBase
from semkb.errors import InputError, SemkbError, SemkbWarning

DECLARED = """<http://example.org/onto> a owl:Ontology . :A a owl:Class . :B a owl:Class . :C a owl:Class .
    :D a owl:Class . :x a owl:NamedIndividual . :y a owl:NamedIndividual . :p a owl:ObjectProperty ."""


@pytest.fixture(params=["hermit", "pellet"])
def engine(request, java_engine):
    return java_engine(request.param)


def about_individuals(kb):
    asked = """SELECT DISTINCT ?s ?p ?o { ?s ?p ?o ; a/a owl:Class FILTER(isIRI(?s) && isIRI(?o))
        FILTER EXISTS { { ?p a owl:ObjectProperty } UNION { ?o a owl:Class } } FILTER(?o != owl:Thing) }"""
    return set(kb.query(asked).itertuples(index=False, name=None))


def test_reasoning_by_cases_and_up_the_hierarchy(kb_of, inferred, engine):
    kb = kb_of(f"""{DECLARED} :A rdfs:subClassOf :C . :B rdfs:subClassOf :C . :C rdfs:subClassOf :D .
        :x a [ a owl:Class ; owl:unionOf (:A :B) ] . :y a :A .""")
    kb.reason()
    assert "x type C" not in inferred(kb)
    kb.reason(engine)
    assert {fact for fact in inferred(kb) if " type " in fact} == {"x type C", "x type D", "y type C", "y type D"}


def test_inconsistency(kb_of, engine):
    kb = kb_of(f"{DECLARED} :A owl:disjointWith :B . :x a :A, :B .")
    with pytest.warns(SemkbWarning, match=f"{engine} finds the facts inconsistent"):
        assert len(kb.reason(engine)) == 0


def test_they_confirm_what_semkb_derives(shared_data, engine):
    kb, name = KnowledgeBase(), "dl-safe.owl" if engine == "hermit" else "human_diseases.owl"
    kb.load(shared_data / "ontologies" / name)
    stated = about_individuals(kb)
    kb.reason()
    ours = about_individuals(kb)
    kb.reason(engine)
    assert stated < ours <= about_individuals(kb)
    assert engine == "hermit" or ours == about_individuals(kb)  # dl-safe.owl needs reasoning by cases


def test_built_ins_run_in_pellet_and_are_refused_by_hermit(kb_of, inferred, tmp_path, semkb, engine):
    kb_of(f"{DECLARED} :age a owl:DatatypeProperty . :x :age 20 . :y :age 9 .")
    (tmp_path / "a.swrl").write_text(":age(?x, ?a) ^ swrlb:greaterThan(?a, 17) -> :A(?x)")
    semkb("rules", "graph0.ttl", "a.swrl", "-o", "rules.owl")
    kb = KnowledgeBase.from_sources([tmp_path / "graph0.ttl", tmp_path / "rules.owl"])
    if engine == "hermit":
        with pytest.raises(SemkbError, match="takes no SWRL built-ins"):
            kb.reason(engine)
    else:
        kb.reason(engine)
        assert inferred(kb) == {"x type A"}


def test_rule_text_must_be_converted(with_rules):
    with pytest.raises(InputError, match="semkb rules"):
        with_rules(DECLARED, "B :- A, not(C).", ".rules").reason("hermit")


def test_without_java(kb_of, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(SemkbError, match="needs Java"):
        kb_of(DECLARED).reason("pellet")

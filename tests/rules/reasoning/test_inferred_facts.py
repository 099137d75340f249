import json
import pickle

import pandas as pd
import pytest

from semkb import KnowledgeBase
from semkb.errors import InputError, SemkbError, SemkbWarning

HEADER = "@prefix : <http://example.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .\n"
ENDLESS = ":n(?x, ?a) ^ swrlb:add(?b, ?a, 1) -> :n(?x, ?b)"


@pytest.fixture
def file(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(HEADER * name.endswith(".ttl") + text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture(params=["in memory", "on disk"])
def kb(request, tmp_path, file):
    with KnowledgeBase(tmp_path / "pets.kb" if request.param == "on disk" else None) as kb:
        kb.load(
            file("schema.ttl", ":Cat rdfs:subClassOf :Pet ."), file("data.ttl", ":tom a :Cat . :kit a :Cat, :Pet .")
        )
        kb.reason(max_rounds=20)
        yield kb


def test_they_are_facts_and_are_told_apart(kb, inferred):
    assert (len(kb), kb.n_inferred, inferred(kb)) == (5, 1, {"tom type Pet"})
    assert len(kb.query("SELECT ?x { ?x a :Pet }")) == 2
    assert kb.reason().facts.to_numpy()[:, :2].tolist() == [["subclass", "http://example.org/tom"]]
    assert inferred(pickle.loads(pickle.dumps(kb))) == {"tom type Pet"}


def test_they_go_with_a_removed_premise(kb, inferred, tmp_path):
    kb.remove(tmp_path / "schema.ttl")
    assert (kb.n_inferred, inferred(kb), kb.query("ASK { :tom a :Pet }")) == (0, set(), False)


def test_they_follow_an_edited_file(kb, inferred, file):
    kb.load(file("data.ttl", ":tom a :Dog . :kit a :Cat ."))
    assert (len(kb), inferred(kb)) == (4, {"kit type Pet"})
    assert not kb.path or inferred(KnowledgeBase(kb.path)) == {"kit type Pet"}


def test_one_that_gets_stated_is_inferred_no_longer(kb, inferred, file):
    kb.load(file("more.ttl", ":tom a :Pet ."))
    assert (len(kb), inferred(kb)) == (5, set())


def test_they_follow_a_dataset(kb, inferred, file):
    kb.load(file("more.ttl", ":purrs rdfs:domain :Cat ."))
    kb.add_dataset(pd.DataFrame({"who": [":mia"], "purrs": ["loudly"]}), "cats", entity="who")
    assert "mia type Pet" in inferred(kb)
    kb.remove("cats")
    assert inferred(kb) == {"tom type Pet", "purrs domain Pet"}


def test_clearing_ends_reasoning(kb, file):
    kb.clear_inferred()
    kb.load(file("more.ttl", ":mia a :Cat ."))
    assert (len(kb), kb.n_inferred) == (5, None)


def test_a_whole_export_keeps_them_apart(kb, inferred, file, tmp_path):
    kb.load(file("more.ttl", "[] a :Cat ; :name 'stray' ."))
    kb.export(tmp_path / "all.nq")
    copy = KnowledgeBase()
    copy.load(tmp_path / "all.nq")
    assert (len(copy), copy.n_inferred, inferred(copy)) == (len(kb), 2, inferred(kb))
    assert copy.query("ASK { [] a :Pet ; :name 'stray' }")
    copy.load(file("mia.ttl", ":mia a :Cat ."))
    assert copy.n_inferred == 3
    copy.remove(tmp_path / "all.nq")
    assert len(copy) == 1


def test_a_cleared_export_stays_cleared(kb, tmp_path, file):
    kb.export(tmp_path / "all.nq")
    copy = KnowledgeBase()
    copy.load(tmp_path / "all.nq")
    copy.clear_inferred()
    copy.load(file("mia.ttl", ":mia a :Cat ."))
    assert (len(copy), copy.n_inferred) == (5, None)


def test_combined_sources_are_reasoned_with_together(inferred, file, tmp_path):
    for name, facts in (("a", ":Cat rdfs:subClassOf :Pet . :tom a :Cat ."), ("b", ":Pet rdfs:subClassOf :Beast .")):
        with KnowledgeBase(tmp_path / name) as store:
            store.load(file(f"{name}.ttl", facts))
            store.reason()
    both = KnowledgeBase.from_sources([tmp_path / "a", tmp_path / "b", file("c.ttl", ":tom a :Pet .")])
    assert inferred(both) == {"tom type Beast", "Cat subClassOf Beast"}
    assert inferred(KnowledgeBase.joined([KnowledgeBase(tmp_path / name) for name in "ba"])) > inferred(both)
    assert inferred(KnowledgeBase(tmp_path / "a")) == {"tom type Pet"}


def test_a_failed_run_leaves_the_store_as_it_was(kb, inferred, file):
    kb.load(file("n.ttl", ":tom :n 0 ."), file("n.swrl", ENDLESS.replace("^", "^ swrlb:lessThan(?a, 9) ^")))
    before = (len(kb), inferred(kb))
    with pytest.raises(SemkbError, match="after 3 rounds"):
        kb.reason(max_rounds=3)
    with kb.transaction(), pytest.raises(SemkbError, match="after 3 rounds"):
        kb.reason(max_rounds=3)
    with pytest.raises(InputError, match="no engine"):
        kb.reason("racer")
    with pytest.raises(InputError, match="max_rounds"):
        kb.reason(max_rounds=0)
    assert (len(kb), inferred(kb)) == before
    assert not kb.path or inferred(KnowledgeBase(kb.path)) == before[1]


def test_a_change_that_breaks_reasoning_drops_them_and_says_so(kb, file):
    with pytest.warns(SemkbWarning, match="inferred facts are removed.*after 20 rounds"):
        kb.load(file("n.ttl", ":tom :n 0 ."), file("n.swrl", ENDLESS))
    assert (kb.n_inferred, kb.query("ASK { :tom a :Pet }")) == (None, False)


def test_the_command_lists_keeps_and_clears_them(semkb, file, tmp_path):
    rules = file("pets.swrl", "spoilt: :Pet(?x) -> :Spoilt(?x)")
    semkb("load", "pets.kb", str(file("a.ttl", ":Cat rdfs:subClassOf :Pet . :tom a :Cat .")), str(rules))
    assert "inferred" not in semkb("query", "pets.kb", "ASK {}").err
    shown = semkb("reason", "pets.kb", "-o", "new.csv").out
    assert "spoilt: 1 fact\n  tom type Spoilt" in shown
    assert "Inferred 2 facts. They are kept" in shown
    assert pd.read_csv(tmp_path / "new.csv")["rule"].tolist() == ["spoilt", "subclass"]
    assert json.loads(semkb("reason", "pets.kb", "--json").out)["counts"] == {"spoilt": 1, "subclass": 1}
    for command in (("query", "pets.kb", "ASK {}"), ("mine", "pets.kb", "--entities", ":Pet"), ("rules", "pets.kb")):
        assert "2 inferred" in semkb(*command).err
    assert json.loads(semkb("info", "pets.kb", "--json").out)["inferred"] == 2
    assert "Removed 2 inferred facts" in semkb("reason", "pets.kb", "--clear").out
    assert json.loads(semkb("info", "pets.kb", "--json").out)["inferred"] is None


def test_the_command_fails_on_inconsistent_facts(semkb, file):
    path = file("a.ttl", ":Cat <http://www.w3.org/2002/07/owl#disjointWith> :Dog . :tom a :Cat, :Dog .")
    assert "Inconsistent: tom is both a Cat and a Dog" in semkb("reason", str(path), status=1).out
    assert len(json.loads(semkb("reason", str(path), "--json", status=1).out)["inconsistencies"]) == 1


@pytest.mark.filterwarnings("ignore::semkb.SemkbWarning")
@pytest.mark.parametrize(
    ("turtle", "pairs"),
    [
        (":d a owl:AllDisjointClasses ; owl:members (:A :B), (:A :B) . :x a :A .", []),
        (":d a owl:AllDifferent ; owl:members (:a :b) ; owl:distinctMembers (:a :b) .", []),
        ("[] a owl:AllDifferent ; owl:members (:a :b :c) . :a owl:sameAs :c .", ["ac"]),
        ("[] a owl:AllDifferent ; owl:members (:a :b :a) .", ["aa"]),
        ("[] a owl:AllDisjointClasses ; owl:members (:A :B :C) . :x a :A, :B, :C .", ["ABx", "ACx", "BCx"]),
        ("[] a owl:AllDisjointProperties ; owl:members (:p :q :r) . :x :p :y ; :r :y ; :q :x .", ["prxy"]),
    ],
)
def test_a_list_of_things_that_differ_names_exactly_the_pairs_that_do_not(kb_of, turtle, pairs):
    found = kb_of(turtle).reason().inconsistencies
    assert sorted("".join(sorted(iri[-1] for iri in each.terms)) for each in found) == pairs

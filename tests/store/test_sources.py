import copy
import pickle
import random
import shutil
from pathlib import Path

import pytest
import rdflib
from rdflib.compare import isomorphic
from sklearn.base import clone

from semkb.errors import InputError, SemkbWarning
from semkb.store import Store

EX = "https://example.org/"
RECORD = b'<urn:d> <urn:rows> "1" <urn:semkb:datasets> .\n'


def quads(store):
    return set(store.oxigraph)


def names(store):
    return [Path(source.name).name for source in store.sources()]


def test_random_histories_match_a_union_of_sets(store, write):
    rng, held = random.Random(0), {}
    for step in range(25):
        name = f"{rng.randrange(4)}.nt"
        if name in held and rng.random() < 0.3:
            del held[name]
            store.remove(name)
        else:
            held[name] = set(rng.sample(range(8), rng.randint(1, 3)))
            path = write(name, "".join(f"<urn:s> <urn:p> <urn:{n}> .\n" for n in held[name]))
            store.load(path)
            path.unlink()
        expected = {f"urn:{n}" for numbers in held.values() for n in numbers}
        assert sorted(store.query("SELECT ?o { ?s ?p ?o }")["o"]) == sorted(expected), step
        assert len(store) == len(expected)


def test_loading_again_changes_nothing(store, turtle, monkeypatch):
    path = turtle("a.ttl", ":a :p [ :q ( 1 2 ) ], _:x . _:x :r <relative> .")
    assert store.load(path).added == [str(path)]
    before, token = quads(store), store.cached("key", object)
    monkeypatch.chdir(path.parent)
    assert store.load("a.ttl", path).unchanged == [str(path)]
    assert store.cached("key", object) is token
    store.load(shutil.copy(path, turtle("elsewhere/b.ttl", "")))
    assert quads(store) == before
    store.remove(path)
    assert quads(store) == before


def test_blank_nodes_are_private_to_a_file_and_alike_in_any_order(turtle):
    paths = [turtle("a.ttl", "_:x :p [ :q 1 ] ."), turtle("b.ttl", "_:x :p [ :q 2 ] .")]
    forward = Store.from_sources(paths)
    assert len(forward.query("SELECT DISTINCT ?s { ?s :p ?o }")) == 2
    assert quads(forward) == quads(Store.from_sources(paths[::-1]))


def test_a_failed_load_leaves_nothing(store, turtle, write):
    store.load(turtle("a.ttl", ":a :p [] ."))
    before = quads(store)
    for bad in (write("bad.ttl", "nonsense"), write("bad.nt", "<urn:a> <urn:b> <urn:c> .\n<urn:a> .\n")):
        with pytest.raises(InputError):
            store.load(turtle("good.ttl", ":b :p 1 ."), bad)
        assert (quads(store), names(store)) == (before, ["a.ttl"])


def test_a_transaction_is_undone_whole(store, turtle):
    store.load(turtle("a.ttl", ":a :p 1 ."))
    with pytest.raises(InputError, match="no source"), store.transaction():
        store.load(turtle("b.ttl", ":b :p 1 ."))
        assert len(store) == 2
        store.remove("c.ttl")
    assert len(store) == 1
    assert not store.path or len(Store(store.path)) == 1


def test_an_ambiguous_name_removes_nothing(turtle):
    store = Store.from_sources([turtle("x/a.ttl", ":a :p 1 ."), turtle("y/a.ttl", ":a :p 2 .")])
    with pytest.raises(InputError, match="Several sources"):
        store.remove("a.ttl")


def test_named_graphs_are_facts_once_and_stay_graphs(store, turtle):
    store.load(turtle("a.trig", ":g { :a :p 1 } :h { :a :p 1, 2 }"))
    assert store.query("SELECT (SUM(?n) AS ?sum) { ?s :p ?n }")["sum"][0] == 3
    assert len(store.query("SELECT ?n { GRAPH :h { ?s :p ?n } }")) == len(store) == 2


def test_put_replaces_facts_and_records(store):
    store.put("d", b"<urn:a> <urn:p> _:x .", RECORD, {"u": "urn:"})
    token = store.cached("key", object)
    store.put("d", b"<urn:b> <urn:p> _:x .", RECORD)
    assert (len(store), len(quads(store))) == (1, 2)
    assert store.cached("key", object) is not token
    with pytest.raises(InputError, match="records must be"):
        store.put("d", b"", b"<urn:a> <urn:b> <urn:c> .")
    store.remove("d")
    assert quads(store) == set()


def test_clones_share_and_pickles_equal(store, turtle):
    store.load(turtle("a.ttl", ":a :p [ :q 1 ] ."))
    assert clone(store) is store and copy.deepcopy(store) is store
    twin = pickle.loads(pickle.dumps(store))
    assert (quads(twin), twin.prefixes) == (quads(store), store.prefixes)


def test_imports_through_neighbours_in_a_cycle(store, turtle):
    turtle("other-name.ttl", ":mid a owl:Ontology ; owl:imports :v2, :top .")
    turtle("z.ttl", ":leaf a owl:Ontology ; owl:versionIRI :v2 . :x :p 1 .")
    turtle("broken.ttl", "<https://example.org/mid> a")
    turtle("unrelated.ttl", ":u owl:imports <https://example.org/mid> .")
    report = store.load(turtle("top.ttl", f":top a owl:Ontology ; owl:imports <{EX}mid#> ."))
    assert (names(store), report.missing_imports) == (["top.ttl", "other-name.ttl", "z.ttl"], {})
    store.load(turtle("top.ttl", f":top a owl:Ontology ; owl:imports <{EX}mid> ."))
    assert len(names(store)) == 3
    store.load(store.sources()[2].name)
    store.remove("top.ttl")
    assert names(store) == ["z.ttl"]


def test_imports_through_the_catalog_follow_edits(store, turtle, write):
    write(
        "catalog-v001.xml",
        f"""<catalog xmlns="urn:oasis:names:tc:entity:xmlns:xml:catalog"><group xml:base="">
        <uri name="{EX}core" uri="my%20imports/c.ttl"/></group></catalog>""",
    )
    top = turtle("top.ttl", ":top owl:imports :core, :gone .")
    for value in (1, 2):
        turtle("my imports/c.ttl", f":x :p {value} .")
        with pytest.warns(SemkbWarning, match=f"imports {EX}gone,"):
            assert store.load(top).missing_imports == {str(top): [EX + "gone"]}
        assert store.query("SELECT ?v { :x :p ?v }")["v"].tolist() == [value]


@pytest.mark.filterwarnings("error")
def test_an_import_may_be_among_the_named_files(turtle):
    store = Store.from_sources([turtle("a/top.ttl", ":t owl:imports :c ."), turtle("b/x.ttl", ":c a owl:Ontology .")])
    assert len(store) == 2


@pytest.mark.parametrize("suffix", ["nt", "ttl", "trig", "rdf", "owl", "jsonld", "nq.gz", "ttl.xz", "nt.bz2"])
def test_exports_load_back(turtle, tmp_path, suffix):
    path = turtle("a.ttl", ':a :p [ :q 0.30000000000000004e0, "é\\n\\"<"@en ] ; a :C .')
    Store.from_sources([path]).export(tmp_path / f"out.{suffix}")
    again = Store.from_sources([tmp_path / f"out.{suffix}"])
    assert isomorphic(again.to_rdflib(), rdflib.Graph().parse(path))


def test_a_refused_export_leaves_the_file(write):
    path = write("out.docx", "mine")
    with pytest.raises(InputError, match=r"\.nq"):
        Store().export(path)
    assert path.read_text() == "mine"


@pytest.mark.filterwarnings("ignore:Dataset.* is deprecated:DeprecationWarning")
def test_n_quads_hold_the_whole_store(store, turtle, tmp_path):
    original, backup = Store(), tmp_path / "all.nq"
    original.load(turtle("a.trig", ":a :p [ :q 1 ], 7 . :g { :b :p 2 }"))
    shared = f'<{EX}a> <{EX}p> "07"^^<http://www.w3.org/2001/XMLSchema#int> .\n'
    original.put("my data", f'{shared}_:r <urn:p> "a\\nb" .'.encode(), RECORD, {"u": "urn:"})
    original.export(backup)
    assert len(rdflib.Dataset().parse(backup).default_graph) == len(original)
    store.load(backup)
    store.load(backup)
    assert (quads(store), store.prefixes) == (quads(original), original.prefixes)
    before = quads(original)
    original.load(backup)
    assert quads(original) == before
    original.remove(backup)
    for each in (store, original):
        each.put("my data", b"<urn:new> <urn:p> <urn:o> .")
    assert quads(store) == quads(original)
    with pytest.raises(InputError, match="another source of that name"):
        original.load(backup)

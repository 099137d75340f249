import json
import pickle
import shutil
import subprocess
import sys

import pytest

from semkb.errors import InputError, StoreError
from semkb.store import Store

# Loads a file, and waits to be killed at a step of the writing.
PAUSED_WRITER = """
import sys
from semkb.store import Store, folder

def pause(*_):
    print("paused", flush=True)
    sys.stdin.read()

setattr(folder if sys.argv[3] == "add_to_index" else folder.Folder, sys.argv[3], pause)
Store(sys.argv[1]).load(sys.argv[2])
"""


@pytest.fixture
def kb(tmp_path, turtle):
    Store(tmp_path / "a.kb").load(turtle("a.ttl", ":a :p 1 ."))
    return tmp_path / "a.kb"


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def count(folder, part):
    return len(list((folder / part).iterdir()))


@pytest.mark.parametrize("step", ["add_to_index", "publish"])
def test_beside_a_writer_and_after_it_is_killed(kb, turtle, step):
    more = turtle("b.ttl", ":b :p 2 .")
    command = [sys.executable, "-c", PAUSED_WRITER, kb, more, step]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        try:
            assert writer.stdout.readline().strip() == b"paused"
            assert len(Store(kb)) == 1
            with pytest.raises(StoreError, match="Another process is writing"):
                Store(kb).load(more)
        finally:
            writer.kill()
    assert len(Store(kb)) == 1
    Store(kb).load(turtle("c.ttl", ":c :p 3, 4 ."))
    assert (len(Store(kb)), count(kb, "generations"), count(kb, "sources")) == (3, 1, 2)


def test_a_long_lived_handle_keeps_its_state_and_overwrites_nothing(kb, turtle):
    old = Store(kb)
    pickled = pickle.dumps(old)
    for n in range(3):
        Store(kb).load(turtle("a.ttl", f":a :q {n}, 10 ."))
    for reader in (old, pickle.loads(pickled)):
        assert reader.query("SELECT ?v { :a ?p ?v }")["v"].tolist() == [1]
    assert count(kb, "generations") == 2
    del reader
    old.load(turtle("b.ttl", ":b :p 1 ."))
    assert len(old) == len(pickle.loads(pickled)) == 3
    assert (count(kb, "generations"), count(kb, "sources")) == (1, 2)


def test_refresh_and_close(kb, turtle):
    with Store(kb) as reader:
        Store(kb).load(turtle("b.ttl", ":b :p 1 ."))
        reader.refresh()
        assert len(reader) == 2
    with pytest.raises(StoreError, match="closed"):
        len(reader)


def test_reading_changes_nothing(kb, turtle):
    before = contents(kb)
    assert len(Store.from_sources([kb])) == 1
    assert len(Store.from_sources([kb, turtle("b.ttl", ":a :p 1, 2 .")])) == 2
    assert contents(kb) == before


def test_no_folder_appears_without_a_successful_load(tmp_path, write):
    store = Store(tmp_path / "new.kb")
    with pytest.raises(InputError):
        store.load(write("bad.nt", "<urn:a> .\n"))
    with pytest.raises(InputError, match="no such file or folder"):
        Store.from_sources([store.path])
    assert not store.path.exists()


def test_other_folders_and_files_are_left_alone(tmp_path, write):
    notes = write("notes/todo.txt", "mine")
    for path, message in ((notes.parent, "not a store"), (notes, "is a file")):
        with pytest.raises(StoreError, match=message):
            Store(path)
    assert contents(notes.parent) == {notes: b"mine"}


def test_a_project_moved_whole_still_knows_its_files(tmp_path, turtle):
    Store(tmp_path / "old/a.kb").load(turtle("old/a.ttl", ":a :p 1 ."))
    shutil.move(tmp_path / "old", tmp_path / "new")
    store = Store(tmp_path / "new/a.kb")
    store.load(turtle("new/a.ttl", ":a :p 2 ."))
    assert store.query("SELECT ?v { :a :p ?v }")["v"].tolist() == [2]


def test_a_newer_format_is_refused(kb):
    (kb / "semkb.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(StoreError, match=r"format 2.*Upgrade"):
        Store(kb)


@pytest.mark.parametrize("harm", ["delete", "cut"])
@pytest.mark.parametrize("part", ["semkb.json", "manifest.json", "*.sst", "MANIFEST-*"])
def test_damage_is_refused(kb, part, harm):
    path = next(kb.rglob(part))
    path.unlink() if harm == "delete" else path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(StoreError, match="damaged"):
        Store(kb)


def test_a_damaged_copy_of_a_source_can_be_replaced(kb, turtle):
    next((kb / "sources").iterdir()).write_bytes(b"rubbish")
    store = Store(kb)
    store.load(turtle("b.ttl", ":b :p 1 ."))
    with pytest.raises(StoreError, match=r"copy of .*a\.ttl is damaged"):
        store.remove("b.ttl")
    store.remove("a.ttl")
    store.load(turtle("a.ttl", ":a :p 1 ."))
    store.remove("b.ttl")
    assert len(store) == 1

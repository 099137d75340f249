"""Killed writers, full disks and writers side by side: a store or file is as it was, or as it should be."""

import shutil
import signal
from itertools import count

import pandas as pd
import pytest

from semkb import KnowledgeBase, KnowledgeTreeClassifier, StoreError, load_model
from semkb.vocabulary import SUBCLASS_OF

KILL_AT_STEP = """
steps = iter(range({}, -99, -1))
def hook(event, arguments):
    writes = event in ("os.rename", "os.remove", "os.rmdir") or event == "open" and arguments[1] not in ("r", None)
    if writes and not next(steps):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(hook)
"""
FULL_AT = "resource.setrlimit(resource.RLIMIT_FSIZE, ({0}, {0}))"
DIE_WHEN_FULL = "signal.signal(signal.SIGXFSZ, signal.SIG_DFL)\n"
CHANGES = {
    "load": 'KnowledgeBase("a.kb").load("more.nt")',
    "first load": 'KnowledgeBase("a.kb").load("more.nt")',
    "reason": 'KnowledgeBase("a.kb").reason()',
    "edit": 'KnowledgeBase("a.kb").put("notes", b"<urn:a> <urn:note> <urn:new> .\\n")',
}


def facts(folder):
    with KnowledgeBase(folder) as kb:
        return sorted(kb.triples().splitlines()), [(each.name, each.quads()) for each in kb.sources()]


@pytest.fixture
def restore(tmp_path):
    """Puts `a.kb` back as it was before any change."""
    (tmp_path / "more.nt").write_text("".join(f'<urn:s{n}> <urn:p> "{7**n % 10**40}" .\n' for n in range(3000)))
    (tmp_path / "a.ttl").write_text(f"<urn:a> a <urn:A> . <urn:A> <{SUBCLASS_OF}> <urn:B> .")
    with KnowledgeBase(tmp_path / "clean.kb") as kb:
        kb.load(tmp_path / "a.ttl")
        kb.put("notes", b"<urn:a> <urn:note> <urn:old> .\n")

    def restored(empty=False):
        shutil.rmtree(tmp_path / "a.kb", ignore_errors=True)
        return tmp_path / "a.kb" if empty else shutil.copytree(tmp_path / "clean.kb", tmp_path / "a.kb")

    return restored


@pytest.mark.parametrize("change", CHANGES)
def test_a_writer_killed_at_any_step_leaves_the_old_state_or_the_new(child, restore, change):
    folder = restore(change == "first load")
    before = facts(folder)
    assert child(CHANGES[change]).exitcode == 0
    after, outcomes = facts(folder), []
    for step in count():
        restore(change == "first load")
        if (status := child(KILL_AT_STEP.format(step), CHANGES[change]).exitcode) == 0:
            break
        assert status == -signal.SIGKILL
        outcomes.append([before, after].index(facts(folder)))
        with KnowledgeBase(folder) as kb:
            kb.put("later", b"<urn:b> <urn:p> <urn:c> .\n")
        assert len(list((folder / "generations").iterdir())) == 1 and not list(folder.rglob("*.tmp"))
        if outcomes[-2:] == [1, 1]:
            break
    assert before != after and outcomes == sorted(outcomes) and outcomes.count(0) > 3


@pytest.mark.parametrize("room", [300, 20_000, 80_000])
@pytest.mark.parametrize("killed", [False, True])
def test_a_full_disk_leaves_the_store_as_it_was(child, restore, tmp_path, room, killed):
    before = facts(folder := restore())
    dying = DIE_WHEN_FULL * killed  # in the middle of Oxigraph's own writing
    status = child(FULL_AT.format(room), dying, 'main(["load", "a.kb", "more.nt"])').exitcode
    assert status == (-signal.SIGXFSZ if killed else 3) and facts(folder) == before
    assert killed or "(File too large), so it stays as it was" in (tmp_path / "child.err").read_text()
    assert child(CHANGES["load"]).exitcode == 0 and len(facts(folder)[0]) == 3003


@pytest.mark.parametrize("fault", [KILL_AT_STEP.format(1), FULL_AT.format(300), DIE_WHEN_FULL + FULL_AT.format(300)])
def test_a_failed_save_keeps_the_old_model(child, tmp_path, fault):
    table = pd.DataFrame({"x": range(20)})
    for name in ("old", "new"):
        KnowledgeTreeClassifier().fit(table, [name] * 10 + ["other"] * 10).save(tmp_path / name)
    assert child('model = load_model("new")', fault, 'model.save("old")').exitcode
    assert load_model(tmp_path / "old").predict(table)[0] == "old"


def test_a_full_disk_keeps_an_output_and_names_it(child, restore, tmp_path):
    (tmp_path / "out.csv").write_text("mine")
    status = child(FULL_AT.format(300), 'main(["query", "more.nt", "SELECT * {?s ?p ?o}", "-o", "out.csv"])').exitcode
    assert status == 1 and "out.csv: File too large" in (tmp_path / "child.err").read_text()
    assert (tmp_path / "out.csv").read_text() == "mine" and not list(tmp_path.glob(".*.tmp"))


def test_racing_writers_lose_nothing_and_a_reader_sees_whole_changes(child, tmp_path):
    code = """
        import time
        from semkb import StoreError
        for n in range(5):
            while True:
                try:
                    lines = (f"<urn:{0}{{n}}> <urn:p> <urn:{{k}}> .\\n" for k in range(7))
                    KnowledgeBase("a.kb").put(f"{0}{{n}}", "".join(lines).encode())
                    break
                except StoreError as error:
                    assert "Another process" in str(error), error
                    time.sleep(0.002)
    """
    writers = [child(code.format(name), wait=False) for name in "abc"]
    while any(writer.is_alive() for writer in writers):
        with KnowledgeBase(tmp_path / "a.kb") as kb:
            assert len(kb) == 7 * len(kb.sources())
        writers[0].join(0.02)
    assert [writer.exitcode for writer in writers] == [0, 0, 0]
    assert len(KnowledgeBase(tmp_path / "a.kb")) == 3 * 5 * 7


@pytest.mark.parametrize("part", ["*.sst", "MANIFEST-*", "CURRENT", "manifest.json"])
def test_a_changed_byte_never_changes_the_facts(restore, semkb, part):
    expected = semkb("query", str(restore()), "SELECT * { ?s ?p ?o }").out
    for at in (0.02, 0.3, 0.6, 0.95):
        for path in restore().rglob(part):
            content = bytearray(path.read_bytes())
            content[int(at * len(content))] ^= 0x55
            path.write_bytes(content)
        try:
            with KnowledgeBase("a.kb") as kb:
                assert kb.query("SELECT * { ?s ?p ?o }").to_csv(index=False) == expected and len(kb) == 3
        except StoreError as error:
            assert "damaged" in str(error)


@pytest.mark.parametrize("command", ["info", "reason", "mine --entities urn:s1"])
def test_damage_deep_in_a_large_index_is_named(restore, semkb, command):
    semkb("load", str(folder := restore(empty=True)), "more.nt")
    for path in folder.rglob("*.sst"):
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 0x55 * (len(content) > 20_000)
        path.write_bytes(content)
    assert "is damaged" in semkb(*command.split(), "a.kb", status=3).err

import os

from semkb.store.atomic import replacing


def test_a_save_removes_only_the_drafts_that_a_killed_save_of_that_file_left(tmp_path):
    path = tmp_path / "model[1].semkb"
    left = tmp_path / f".{path.name}.0123abcd.tmp"
    kept = [tmp_path / name for name in (f".{path.name}.mine.tmp", ".other.0123abcd.tmp")]
    with replacing(path) as slow:
        slow.write(b"slow")
        for each in (left, *kept):
            each.touch()
        for each in tmp_path.iterdir():
            os.utime(each, (0, 0))
        with replacing(path) as quick:
            quick.write(b"quick")
    assert path.read_bytes() == b"slow" and set(tmp_path.iterdir()) == {path, *kept}

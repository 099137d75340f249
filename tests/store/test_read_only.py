"""A store that may not be written. Root may write anywhere, so there the commands run as a user without rights."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from semkb import KnowledgeBase

# Everything is imported first, since that user may not be able to read the libraries.
COMMAND = """
import os, sys
from semkb import KnowledgeBase
from semkb.cli.app import main
KnowledgeBase().reason()
KnowledgeBase(sys.argv[1]).query("SELECT * { ?s ?p ?o }").to_csv()
if os.geteuid() == 0:
    os.seteuid(65534)
for arguments in (["query", sys.argv[1], "ASK {}"], ["load", *sys.argv[1:]], ["reason", sys.argv[1]],
                  ["load", sys.argv[1] + "/../new.kb", sys.argv[2]]):
    try:
        main(arguments)
    except SystemExit as end:
        print(end.code)
"""


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
def test_it_is_read_and_a_change_gives_status_3():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "more.nt").write_text("<urn:a> <urn:p> <urn:c> .\n")
        with KnowledgeBase(folder / "s.kb") as kb:
            kb.put("facts", b"<urn:a> <urn:p> <urn:b> .")
        for path in (folder, *folder.rglob("*")):
            path.chmod(0o555)
        command = [sys.executable, "-c", COMMAND, str(folder / "s.kb"), str(folder / "more.nt")]
        done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.split() == ["true", "0", "3", "3", "3"], done.stderr
    assert done.stderr.count("Cannot write to the store") == 3

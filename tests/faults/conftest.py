import multiprocessing
import sys
import textwrap

import pytest

_PROLOGUE = """
import os, resource, signal, sys
from semkb import KnowledgeBase, load_model
from semkb.cli import main
os.chdir({folder!r})
os.dup2(os.open("child.err", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
os.dup2(os.open("child.out", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 1)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
"""


@pytest.fixture
def child(tmp_path):
    """Starts code in another process in `tmp_path`, with a minute of CPU time. It prints to `child.out` and `.err`."""
    if sys.platform != "linux":
        pytest.skip("needs Linux's resource limits")
    context, started = multiprocessing.get_context("forkserver"), []
    context.set_forkserver_preload(
        ["pytest", "semkb.cli", "semkb.estimators.classifier", "semkb.estimators.knowledge_base"]
    )

    def start(*code, wait=True):
        text = _PROLOGUE.format(folder=str(tmp_path)) + "\n".join(map(textwrap.dedent, code))
        started.append(process := context.Process(target=exec, args=(text, {})))
        process.start()
        process.join(120 if wait else 0)
        return process

    yield start
    for process in started:
        process.kill()

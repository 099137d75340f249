"""Times what the editor does behind a click, on a synthetic table of 200 rows and 2,000 features."""

from collections.abc import Callable
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

import numpy as np
import pandas as pd

from semkb import KnowledgeBase, SemanticClassifier
from semkb.selection.relations import DEPENDS
from semkb.web.feature_chart import chart_options
from semkb.web.targets import Choice
from semkb.web.workspace import Task, Workspace


def timed(step: str, work: Callable[[], object]) -> None:
    wall, cpu = perf_counter(), process_time()
    work()
    print(f"{step:20} {perf_counter() - wall:6.2f} s, of CPU {process_time() - cpu:6.2f} s")


X = pd.DataFrame(np.random.default_rng(0).integers(0, 3, (200, 2000))).add_prefix("gene")
y = np.where(X["gene0"] + X["gene1"] > 2, "ill", "well")
with TemporaryDirectory() as folder, KnowledgeBase(f"{folder}/genes.kb") as kb:
    kb.put("note", b"<urn:a> <urn:b> <urn:c> .")
    editor = Workspace(kb, [], lambda _: Task(X, y, lambda: SemanticClassifier(kb, "tree")))
    timed("open", lambda: editor.choose(Choice("", "", {})))
    timed("train and score", editor.train)
    board = editor.board
    timed("save a relation", lambda: editor.apply(board.relating(board.target, DEPENDS, "gene1999")))
    timed("draw a page", lambda: chart_options(board, list(board.ranks)[:10], "gene1999"))
    timed("save a rule", lambda: editor.apply(editor.book.writing(None, "mine", "ill :- gene0 > 1.")[0]))
    timed("undo both", lambda: editor.undo(2))

"""Times what the editor does behind a click, on synthetic data: a table of 2,000 features, and a clinic's graph.

python benchmarks/editor_speed.py [--patients 3000] [--profile STEP]
"""

import argparse
import cProfile
import pstats
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pandas as pd

from semkb import KnowledgeBase, SemanticClassifier
from semkb.demo.headache import synthetic_clinic
from semkb.editor.feature_chart import chart_options
from semkb.editor.targets import Choice
from semkb.editor.workspace import Task, Workspace
from semkb.estimators.examples import with_labels
from semkb.resources import shipped
from semkb.selection.relations import DEPENDS


def time_clicks(kb: KnowledgeBase, task: Task, rule: str, profiled: str | None) -> None:
    def timed(step: str, work: Callable[[], object]) -> None:
        start, profiler = perf_counter(), cProfile.Profile()
        profiler.runcall(work) if step == profiled else work()
        print(f"| {step} | {perf_counter() - start:.2f} |", flush=True)
        if step == profiled:
            pstats.Stats(profiler).sort_stats("cumtime").print_stats("semkb", 40)

    editor = Workspace(kb, [], lambda _: task)
    timed("open", lambda: editor.choose(Choice("", "", {})))
    timed("train and score", editor.train)
    board, last = editor.board, list(editor.board.ranks)[-1]
    timed("save a relation", lambda: editor.apply(board.relating(board.target, DEPENDS, last)))
    timed("draw a page", lambda: chart_options(board, list(board.ranks)[:10], last))
    timed("save a rule", lambda: editor.apply(editor.book.writing(None, "mine", rule)[0]))
    timed("switch a rule off", lambda: editor.apply(editor.book.switching(editor.book.entries[0])))
    timed("explain a case", lambda: editor.explain(editor.runs[0], 0))
    timed("undo all", lambda: editor.undo(3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, default=3000)
    parser.add_argument("--profile", metavar="STEP", help="print the profile of the step of this name")
    options = parser.parse_args()
    X = pd.DataFrame(np.random.default_rng(0).integers(0, 3, (200, 2000))).add_prefix("gene")
    y = np.where(X["gene0"] + X["gene1"] > 2, "ill", "well")
    with TemporaryDirectory() as folder, KnowledgeBase(f"{folder}/genes.kb") as kb:
        kb.put("note", b"<urn:a> <urn:b> <urn:c> .")
        print("| a table of 200 rows and 2,000 features | seconds |\n|---|---|")
        time_clicks(kb, Task(X, y, lambda: SemanticClassifier(kb, "tree")), "ill :- gene0 > 1.", options.profile)
    with TemporaryDirectory() as folder, KnowledgeBase(f"{folder}/clinic.kb") as kb:
        (patients := Path(folder, "patients.ttl")).write_text(synthetic_clinic(options.patients), encoding="utf-8")
        kb.load(patients, *(shipped("ontologies") / name for name in ("headache.ttl", "ichd.ttl")))
        print(f"\n| a graph of {options.patients:,} patients and {len(kb):,} facts | seconds |\n|---|---|")

        def new_model() -> SemanticClassifier:
            return SemanticClassifier(kb, "tree", target="hd:diagnosis", max_depth=2)

        task = Task(*with_labels(kb, None, ["hd:diagnosis"], None, False), new_model, folds=2)
        rule = "hd:hasAttack(?p, ?a) ^ hd:symptom(?a, hd:tearing) -> hd:diagnosis(?p, hd:ClusterHeadache)"
        time_clicks(kb, task, rule, options.profile)


if __name__ == "__main__":
    main()

"""Compares relatedness measures by the mining work that they save and the accuracy that they keep.

Names are linked once, without labels. Accuracy is from stratified cross-validation, shuffled, with mining inside
each fold; work is the mean over those folds.
Usage: python benchmarks/relatedness.py [TASK ...] [--folds N] [--seeds N] [--measures NAME ...]
"""

import argparse
import time
import warnings
from functools import partial
from unittest.mock import patch

import numpy as np
from named_tables import examples, graph
from relatedness_measures import InformationMeasure, OverlapMeasure, PathMeasure
from sklearn.model_selection import StratifiedKFold

from semkb import EntityLinker, SemanticClassifier
from semkb.features.mining.relatedness import Pruner, TextMeasure

MEASURES = {"path": PathMeasure, "information": InformationMeasure, "overlap": OverlapMeasure, "text": TextMeasure}
CONCEPTS = {
    "zoo": ["animal", "https://example.org/wn30/00015388-n"],
    "cities": [
        "quality of living",
        "economy, health and government",
        "http://www.semwebtech.org/mondial/10/meta#Country",
    ],
}


def run(task: str, concept: str | None, folds: int, seeds: int) -> str:
    table = examples(task)
    X, y = EntityLinker(graph(task)).link(table["name"])["iri"].to_numpy(object), table["label"].to_numpy()
    right, work = [], []
    for seed in range(seeds):
        for train, test in StratifiedKFold(folds, shuffle=True, random_state=seed).split(X, y):
            start = time.process_time()
            model = SemanticClassifier(graph(task), mining={"concept": concept}).fit(X[train], y[train])
            summary = model.mining_summary_
            work.append((sum(level.paths for level in summary.levels), summary.candidates, time.process_time() - start))
            right += list(model.predict(X[test]) == y[test])
            if "is off" in summary.pruning:
                return "off | | | "
    paths, candidates, seconds = np.mean(work, axis=0)
    return f"{paths:.0f} | {candidates:,.0f} | {seconds:.2f} | {100 * np.mean(right):.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(CONCEPTS))
    parser.add_argument("--folds", type=int, default=10)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--measures", nargs="+", choices=MEASURES, default=list(MEASURES))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| task | concept | measure | paths | candidates | CPU s per fit | accuracy % |\n" + "|---" * 7 + "|")
    for task in arguments.tasks:
        print(f"| {task} | none | | {run(task, None, arguments.folds, arguments.seeds)} |", flush=True)
        for concept in CONCEPTS[task]:
            for name in arguments.measures:
                with patch("semkb.features.mining.miner.Pruner", partial(Pruner, measure=MEASURES[name])):
                    result = run(task, concept, arguments.folds, arguments.seeds)
                print(f"| {task} | {concept} | {name} | {result} |", flush=True)


if __name__ == "__main__":
    main()

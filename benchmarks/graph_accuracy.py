"""Accuracy of the default `SemanticClassifier` on the graph tasks.

Stratified 10-fold cross-validation, shuffled, for seeds 0 to 2, with mining inside each fold; and the standard
split where a task has one. For what the mined features allow with no limit on the model, scikit-learn's random forest
learns from them on the folds of seed 0. Usage: python benchmarks/graph_accuracy.py [--learner NAME] [TASK ...]
"""

import argparse
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold
from tasks import TASKS

from semkb import KnowledgeBase, SemanticClassifier


def run(name: str, learner: Any, seed: int | None) -> tuple[float, float, list[int]]:
    """Accuracy, F1 and each fold's model size, for one seed or (None) for the standard split."""
    task = TASKS[name]
    kb = KnowledgeBase()
    kb.load(task.graph)
    X, y = task.entities, task.labels
    folds = (
        [(task.train, task.test)] if seed is None else StratifiedKFold(10, shuffle=True, random_state=seed).split(X, y)
    )
    truth, predicted, sizes = [], [], []
    for train, test in folds:
        model = SemanticClassifier(kb, learner, exclude=task.exclude).fit(X[train], y[train])
        truth += list(y[test])
        predicted += list(model.predict(X[test]))
        sizes.append(model.n_tests_ if isinstance(learner, str) else 0)
    f1 = f1_score(truth, predicted, pos_label="pos") if "pos" in truth else np.nan
    return 100 * float(np.mean(np.array(truth) == predicted)), f1, sizes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(TASKS))
    parser.add_argument("--learner", default="auto")
    parser.add_argument("--seeds", nargs=2, type=int, default=(0, 3), metavar=("FIRST", "COUNT"))
    arguments = parser.parse_args()
    print(
        "| task | accuracy % | by seed | F1 | lines: median, most | standard split % | forest, seed 0 % | majority % |"
    )
    print("|---|---|---|---|---|---|---|---|")
    for name in arguments.tasks:
        task = TASKS[name]
        first, n_seeds = arguments.seeds
        seeds = [*range(first, first + n_seeds)] + [None] * (task.train is not None)
        runs = [(RandomForestClassifier(random_state=0), 0), *((arguments.learner, seed) for seed in seeds)]
        forest, *results = Parallel(n_jobs=-1)(delayed(run)(name, *each) for each in runs)
        accuracies, f1, sizes = zip(*results[:n_seeds], strict=True)
        cells = [
            name,
            f"{np.mean(accuracies):.1f}",
            ", ".join(f"{accuracy:.1f}" for accuracy in accuracies),
            f"{np.mean(f1):.2f}".replace("nan", ""),
            f"{np.median(sizes):.0f}, {np.max(sizes)}",
            f"{results[-1][0]:.1f}" if len(results) > n_seeds else "",
            f"{forest[0]:.1f}",
            f"{100 * np.unique(task.labels, return_counts=True)[1].max() / len(task.labels):.1f}",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

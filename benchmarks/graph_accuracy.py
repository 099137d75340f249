"""Accuracy of the default `SemanticClassifier` on the graph tasks.

Stratified 10-fold cross-validation, shuffled, for seeds 0 to 2, with mining inside each fold; and the standard
split where a task has one. Usage: python benchmarks/graph_accuracy.py [--learner NAME] [TASK ...]
"""

import argparse

import numpy as np
from joblib import Parallel, delayed
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold
from tasks import TASKS

from semkb import KnowledgeBase, SemanticClassifier


def run(name: str, learner: str, seed: int | None) -> tuple[float, float, list[int]]:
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
        sizes.append(model.n_tests_)
    f1 = f1_score(truth, predicted, pos_label="pos") if "pos" in truth else np.nan
    return 100 * float(np.mean(np.array(truth) == predicted)), f1, sizes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(TASKS))
    parser.add_argument("--learner", default="auto")
    arguments = parser.parse_args()
    print("| task | accuracy % | by seed | F1 | tests: median, most | standard split % | majority % |")
    print("|---|---|---|---|---|---|---|")
    for name in arguments.tasks:
        task = TASKS[name]
        seeds = [0, 1, 2] + [None] * (task.train is not None)
        results = Parallel(n_jobs=-1)(delayed(run)(name, arguments.learner, seed) for seed in seeds)
        accuracies, f1, sizes = zip(*results[:3], strict=True)
        cells = [
            name,
            f"{np.mean(accuracies):.1f}",
            ", ".join(f"{accuracy:.1f}" for accuracy in accuracies),
            f"{np.mean(f1):.2f}".replace("nan", ""),
            f"{np.median(sizes):.0f}, {np.max(sizes)}",
            f"{results[3][0]:.1f}" if len(results) > 3 else "",
            f"{100 * np.unique(task.labels, return_counts=True)[1].max() / len(task.labels):.1f}",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

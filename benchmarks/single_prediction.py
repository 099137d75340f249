"""Times `predict` for one entity or row, warm, against a scikit-learn tree on one row.

python benchmarks/single_prediction.py [--tasks aifb mutag] [--learners auto tree]
"""

import argparse
import gc
import warnings
from itertools import cycle
from time import process_time

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.tree import DecisionTreeClassifier
from tasks import TASKS

from semkb import KnowledgeBase, SemanticClassifier


def microseconds(model, rows):
    """The mean CPU time of a call, over different rows."""
    model.predict(rows[0])
    gc.collect()  # what fitting left behind
    start, calls = process_time(), max(300, len(rows))
    for row, _ in zip(cycle(rows), range(calls)):
        model.predict(row)
    return (process_time() - start) / calls * 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="*", choices=TASKS, default=list(TASKS))
    parser.add_argument("--learners", nargs="+", default=["auto", "tree"])
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    tree, arrays = DecisionTreeClassifier(random_state=0).fit(X.to_numpy(), y), np.split(X.to_numpy(), len(X))
    print("| task | learner | features | microseconds | scikit-learn's tree | ratio |\n" + "|---" * 6 + "|")

    def show(task, learner, model, rows):
        own, peer = microseconds(model, rows), microseconds(tree, arrays)
        print(f"| {task} | {learner} | {len(model.features_)} | {own:,.0f} | {peer:,.0f} | {own / peer:.1f} |")

    for task in map(TASKS.get, options.tasks):
        kb = KnowledgeBase()
        kb.load(task.graph)
        for learner in options.learners:
            model = SemanticClassifier(kb, learner, exclude=list(task.exclude)).fit(task.entities, task.labels)
            show(task.name, learner, model, [[entity] for entity in task.entities])
    for learner in options.learners:
        show(
            "a table's row", learner, SemanticClassifier(None, learner).fit(X, y), [X[at : at + 1] for at in range(300)]
        )


if __name__ == "__main__":
    main()

"""Accuracy of the default `SemanticClassifier` from bare names, with linking and mining inside each fold.

Stratified 10-fold cross-validation, shuffled, for seeds 0 to 2. Usage: python benchmarks/linking_accuracy.py [TASK ...]
"""

import sys
import warnings

import numpy as np
from named_tables import examples, graph
from sklearn.model_selection import StratifiedKFold

from semkb import SemanticClassifier, SemkbWarning


def main() -> None:
    warnings.simplefilter("ignore", SemkbWarning)
    print("| task | accuracy % | by seed | lines: median, most | majority % |\n|---|---|---|---|---|")
    for task in sys.argv[1:] or ["cities"]:
        table = examples(task)
        X, y = table[["name"]], table["label"].to_numpy()
        right, sizes = np.zeros((3, len(y))), []
        for seed in range(3):
            for train, test in StratifiedKFold(10, shuffle=True, random_state=seed).split(X, y):
                model = SemanticClassifier(graph(task), link="name").fit(X.iloc[train], y[train])
                right[seed, test] = 100 * (model.predict(X.iloc[test]) == y[test])
                sizes.append(model.n_tests_)
        by_seed = ", ".join(f"{each:.1f}" for each in right.mean(axis=1))
        majority = 100 * table["label"].value_counts(normalize=True).max()
        print(f"| {task} | {right.mean():.1f} | {by_seed} | {np.median(sizes):.0f}, {max(sizes)} | {majority:.1f} |")


if __name__ == "__main__":
    main()

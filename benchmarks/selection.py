"""Error % of logistic regression on the features that each method keeps; and the time beside mutual information.

Stratified training rows, up to 1,000 others to test, mean of 10 draws.
Usage: python benchmarks/selection.py [--first-seed N] [--draws N] [--speed] [TASK ...]
"""

from time import perf_counter

import numpy as np
import pandas as pd
import rule_tasks
from balancing import encoder, run
from sklearn.datasets import load_breast_cancer
from sklearn.feature_selection import RFE, SelectKBest, chi2, mutual_info_classif
from sklearn.linear_model import LogisticRegression

from semkb import FeatureRankSelector
from semkb.estimators.foreign import ForeignSelector
from semkb.features.columns import read_columns

# How many features to keep, and the numbers of training rows.
TASKS = {
    "splice": (15, (20, 100, 2000)),
    "migbase": (10, (20, 100)),
    "pima": (4, (20, 100)),
    "wpbc": (2, (20, 80)),
    "breast_cancer": (5, (20, 100)),
}
N_DRAWS = 10


def load(name: str):
    if name == "breast_cancer":
        X, y = load_breast_cancer(return_X_y=True, as_frame=True)
        return X, y.to_numpy(), rule_tasks.ONTOLOGIES / "breast_cancer.ttl"
    return getattr(rule_tasks, name)()


def by_information(table: pd.DataFrame, labels: np.ndarray, k: int) -> np.ndarray:
    """Marks the best columns, each category taken whole."""
    is_category = [cells.dtype.kind not in "iuf" for _, cells in table.items()]
    matrix = table.apply(lambda c: c.fillna(c.median()) if c.dtype.kind in "iuf" else pd.factorize(c)[0])
    scores = mutual_info_classif(matrix, labels, discrete_features=is_category, random_state=0)
    return np.isin(np.arange(len(scores)), np.argsort(-scores, kind="stable")[:k])


def errors(name: str, n_rows: int, seed: int) -> dict[str, float]:
    (X, y, knowledge), k = load(name), TASKS[name][0]
    train, test = rule_tasks.draw(y, n_rows, seed)
    table, labels, values = X.iloc[train], y[train], read_columns(X.iloc[train])
    elimination = RFE(LogisticRegression(max_iter=1000), n_features_to_select=k, step=0.1)
    kept = {
        "all features": np.ones(X.shape[1], dtype=bool),
        "mutual information": by_information(table, labels, k),
        "chi-squared": ForeignSelector(SelectKBest(chi2, k=k), values, labels).support_,
        "recursive elimination": ForeignSelector(elimination, values, labels).support_,
        "graph": FeatureRankSelector(knowledge, k).fit(table, labels).support_,
        "blend": FeatureRankSelector(knowledge, k, blend=True).fit(table, labels).support_,
    }
    found = {}
    for method, columns in kept.items():
        encode = encoder(table.loc[:, columns]).transform
        model = LogisticRegression(max_iter=1000).fit(encode(table.loc[:, columns]), labels)
        found[method] = 100 * np.mean(model.predict(encode(X.iloc[test, columns])) != y[test])
    return found


def speed(n_rows: int = 100_000) -> None:
    """On splice's rows, drawn with replacement."""
    X, y, rules = rule_tasks.splice()
    rows = np.random.RandomState(0).randint(len(y), size=n_rows)
    table, labels = X.iloc[rows], y[rows]
    codes, classes = table.apply(lambda cells: pd.factorize(cells)[0]).to_numpy(), pd.factorize(labels)[0]
    print("| method | seconds |\n|---|---|")
    for method, work in {
        "graph": lambda: FeatureRankSelector(rules, 15).fit(table, labels),
        "blend": lambda: FeatureRankSelector(rules, 15, blend=True).fit(table, labels),
        "mutual information, on codes": lambda: mutual_info_classif(codes, classes, discrete_features=True),
    }.items():
        seconds = []
        for _ in range(3):
            start = perf_counter()
            work()
            seconds.append(perf_counter() - start)
        print(f"| {method} | {np.median(seconds):.2f} |")


def accuracy(tasks: list[str], seeds: range) -> None:
    means = pd.DataFrame(
        {
            f"{name}, {TASKS[name][0]} of {load(name)[0].shape[1]} | {n}": pd.DataFrame(
                [errors(name, n, seed) for seed in seeds]
            ).mean()
            for name in tasks
            for n in TASKS[name][1]
        }
    )
    print("| table, kept | n |", " | ".join(means.index), "|\n" + "|---" * (len(means) + 2) + "|")
    for case, column in means.items():
        print(f"| {case} |", " | ".join(f"{error:.1f}" for error in column), "|")


if __name__ == "__main__":
    run(__doc__, TASKS, N_DRAWS, accuracy, speed)

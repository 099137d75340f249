"""F1 of a class with 3 training rows, after each way of balancing; and the sampler's time beside SMOTENC's.

Each draw trains on 3 rows of the rare class and some of the others, and tests on the rest (at most 1,000).
Usage: python benchmarks/balancing.py [--first-seed N] [--draws N] [--speed] [TASK ...]
"""

import argparse
import warnings
from collections.abc import Callable
from time import perf_counter

import numpy as np
import pandas as pd
import rule_tasks
from imblearn.over_sampling import ADASYN, SMOTE, SMOTEN, SMOTENC, SVMSMOTE, BorderlineSMOTE, RandomOverSampler
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from semkb import KnowledgeSampler

# The rare class, and how many other rows train.
TASKS = {"migbase": ("cluster", 240), "splice": ("EI", 240), "pima": (1, 240), "wpbc": ("R", 35)}
N_RARE, N_DRAWS, MOST_TESTED = 3, 20, 1000


def encoder(table: pd.DataFrame):
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    return make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    ).fit(table)


def one_draw(name: str, seed: int) -> list[dict]:
    (X, y, rules), (rare, n_others) = getattr(rule_tasks, name)(), TASKS[name]
    rows = np.random.RandomState(seed).permutation(len(y))
    train = np.concatenate([rows[y[rows] == rare][:N_RARE], rows[y[rows] != rare][:n_others]])
    test = rows[~np.isin(rows, train)][:MOST_TESTED]
    table, labels, seeded = X.iloc[train], y[train], {"random_state": seed}
    encode, near = encoder(table).transform, {"k_neighbors": N_RARE - 1, **seeded}
    matrix, tested = encode(table), encode(X.iloc[test])
    sets = {"no sampling": (matrix, labels), "class weights": (matrix, labels)}
    on_numbers = [RandomOverSampler(**seeded), SMOTE(**near), BorderlineSMOTE(**near), SVMSMOTE(**near)]
    for sampler in (*on_numbers, ADASYN(n_neighbors=N_RARE - 1, **seeded)):
        try:
            sets[type(sampler).__name__] = sampler.fit_resample(matrix, labels)
        except ValueError, RuntimeError:
            # It found no borderline row, so its user is left with the rows as they are.
            sets[type(sampler).__name__] = matrix, labels
    on_tables = {"SMOTEN": SMOTEN(**near)} if X.select_dtypes("number").empty else {}
    on_tables["knowledge only"] = KnowledgeSampler(rules, neighbours=False, **seeded)
    on_tables["KnowledgeSampler"] = KnowledgeSampler(rules, **seeded)
    for method, sampler in on_tables.items():
        more, more_labels = sampler.fit_resample(table, labels)
        sets[method] = encode(more), more_labels
    found = []
    for method, training in sets.items():
        weights = {"class_weight": "balanced" if method == "class weights" else None, **seeded}
        models = {"logistic": LogisticRegression(max_iter=1000, **weights), "tree": DecisionTreeClassifier(**weights)}
        for learner, model in models.items():
            f1 = f1_score(y[test] == rare, model.fit(*training).predict(tested) == rare)
            found.append({"task": name, "seed": seed, "method": method, "learner": learner, "f1": f1})
    return found


def speed(n_rows: int = 100_000) -> None:
    """On a synthetic table of 10 numbers and 5 categories, with 5% rare rows."""
    random = np.random.RandomState(0)
    table = pd.DataFrame(random.rand(n_rows, 10)).add_prefix("n")
    table = table.join(pd.DataFrame(random.choice(list("abcd"), (n_rows, 5))).add_prefix("c"))
    labels = np.where((table["n0"] > 0.8) & (table["n1"] < 0.5) & table["c0"].isin(["a", "b"]), "rare", "common")
    rule = "rare :- n0 > 0.8, n1 < 0.5, c0 in {a, b}."
    print("| sampler | seconds |\n|---|---|")
    for sampler in (KnowledgeSampler(rule), SMOTENC(list(table.columns[10:]), random_state=0)):
        start = perf_counter()
        sampler.fit_resample(table, labels)
        print(f"| {type(sampler).__name__} | {perf_counter() - start:.2f} |")


def run(about: str, tasks: dict, n_draws: int, accuracy: Callable[[list[str], range], None], timing: Callable) -> None:
    """The command line of this script and of selection.py."""
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("tasks", nargs="*", default=list(tasks))
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--draws", type=int, default=n_draws)
    parser.add_argument("--speed", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    if arguments.speed:
        timing()
    else:
        accuracy(arguments.tasks, range(arguments.first_seed, arguments.first_seed + arguments.draws))


def accuracy(tasks: list[str], seeds: range) -> None:
    found = pd.DataFrame([row for name in tasks for seed in seeds for row in one_draw(name, seed)])
    means = found.pivot_table("f1", ["task", "method"], "learner").map(lambda f1: f"{f1:.3f}".lstrip("0"))
    cells = means["logistic"] + " / " + means["tree"]
    print("| |", " | ".join(f"{name}, class {TASKS[name][0]}" for name in tasks), "|")
    print("|---" * (len(tasks) + 1) + "|")
    for method in found["method"].unique():
        print(f"| {method} |", " | ".join(cells.get((name, method), "") for name in tasks), "|")


if __name__ == "__main__":
    run(__doc__, TASKS, N_DRAWS, accuracy, speed)

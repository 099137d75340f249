"""Errors of the learners with and without experts' rules, as Markdown.

Usage: python benchmarks/rule_accuracy.py [TABLE ...] [--rows ROW ...] [--seeds FIRST COUNT]
"""

import argparse
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import cache

import numpy as np
import rule_tasks
from joblib import Parallel, delayed
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneOut, StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from semkb import EASVMClassifier, KBANNClassifier, KSVMClassifier, RuleSet, parse_rules
from semkb.learners.registry import LEARNERS

SIZES = (20, 100, 500, 2000)
PEERS = {
    "boosting": HistGradientBoostingClassifier(random_state=0),
    "forest": RandomForestClassifier(random_state=0),
    "mlp": MLPClassifier((25,), random_state=0),
    "logistic": LogisticRegression(max_iter=1000),
    "cart": DecisionTreeClassifier(random_state=0),
}
PUBLISHED = {
    "published-kbann": lambda rules: KBANNClassifier(
        rules, rule_weights="frozen", omega=3, phi=2, extra_units=4, alpha=0.1
    ),
    "published-ksvm": lambda rules: KSVMClassifier(rules, form="published", norm=1, C=1, mu=1),
    "published-easvm": lambda rules: EASVMClassifier(
        rules, explanations="exact", norm=1, C=1000, Q=1000, multi_class="vote"
    ),
}


def swapped(rules: RuleSet, seed: int) -> RuleSet:
    return rules.mapped({"labels": {"EI": "acceptor", "IE": "donor"}})


def shuffled(rules: RuleSet, seed: int) -> RuleSet:
    positions = list(rule_tasks.splice()[0])
    moved = dict(zip(positions, np.random.RandomState(seed).permutation(positions), strict=True))
    text = re.sub(r"@-?\d+", lambda found: moved[found[0]], (rule_tasks.ONTOLOGIES / "splice.rules").read_text())
    return parse_rules(text).mapped({"labels": dict(rules.mapping.labels)})


VARIANTS = {"rules": lambda rules, seed: rules, "none": lambda rules, seed: None}
VARIANTS |= {"swapped": swapped, "shuffled": shuffled}


def mistakes(task: str, row: str, variant: str, seed: int, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    warnings.simplefilter("ignore", ConvergenceWarning)
    X, y, rules = getattr(rule_tasks, task)()
    if row in PEERS:
        model = make_pipeline(OneHotEncoder(handle_unknown="ignore", sparse_output=False), PEERS[row])
    else:
        model = (LEARNERS | PUBLISHED)[row](VARIANTS[variant](rules, seed))
    return model.fit(X.iloc[train], y[train]).predict(X.iloc[test]) != y[test]


@cache
def error(task: str, row: str, variant: str, n: int, seeds: range) -> str:
    y = getattr(rule_tasks, task)()[1]
    runs = (delayed(mistakes)(task, row, variant, seed, *rule_tasks.draw(y, n, seed)) for seed in seeds)
    return f"{100 * np.mean(Parallel(n_jobs=-1)(runs)):.1f}"


def curves(seeds: range) -> Iterator[tuple[str, Callable[[], Iterable[str]]]]:
    """Splice, error %, by the number of training rows | 20 | 100 | 500 | 2000"""
    for row in (*PEERS, *LEARNERS):
        yield row, lambda row=row: (error("splice", row, "rules", n, seeds) for n in SIZES)


def plain(seeds: range) -> Iterator[tuple[str, Callable[[], Iterable[str]]]]:
    """Splice without rules, error % | 20 | 100 | 500"""
    for row in LEARNERS:
        yield row, lambda row=row: (error("splice", row, "none", n, seeds) for n in SIZES[:3])


def wrong(seeds: range) -> Iterator[tuple[str, Callable[[], Iterable[str]]]]:
    """Splice, wrong rules, error % | 100: none | swapped | shuffled | 500: none | swapped | shuffled"""
    cells = [(variant, n) for n in (100, 500) for variant in ("none", "swapped", "shuffled")]
    for row in LEARNERS:
        yield row, lambda row=row: (error("splice", row, *cell, seeds) for cell in cells)


def published(seeds: range) -> Iterator[tuple[str, Callable[[], Iterable[str]]]]:
    """Splice, published forms, error % | 20 | without rules | 100 | without rules | 500 | without rules"""
    cells = [(variant, n) for n in SIZES[:3] for variant in ("rules", "none")]
    for row in PUBLISHED:
        yield row, lambda row=row: (error("splice", row, *cell, seeds) for cell in cells)


def folds(seeds: range) -> Iterator[tuple[str, Callable[[], Iterable[str]]]]:
    """Cross-validation | splice, 10 folds of 1,000 rows, error % | promoters, leave-one-out, errors of 106"""
    y, seed = rule_tasks.splice()[1], seeds[0]
    rows = rule_tasks.draw(y, 1000, seed)[0]
    tens = [(rows[a], rows[b]) for a, b in StratifiedKFold(10, shuffle=True, random_state=seed).split(rows, y[rows])]

    def errors(task: str, row: str, splits: Iterable[tuple[np.ndarray, np.ndarray]]) -> int:
        return np.sum(Parallel(n_jobs=-1)(delayed(mistakes)(task, row, "rules", seed, *fold) for fold in splits))

    def cells(row: str) -> Iterator[str]:
        yield f"{errors('splice', row, tens) / 10:.1f}"
        yield str(errors("promoters", row, LeaveOneOut().split(rule_tasks.promoters()[1])))

    for row in ("logistic", *LEARNERS):
        yield row, lambda row=row: cells(row)


def others(seeds: range) -> Iterator[tuple[str, Callable[[], Iterable[str]]]]:
    """20 training rows, error % | promoters | without rules | Pima | without rules | migbase | without rules"""
    cells = [(task, variant) for task in ("promoters", "pima", "migbase") for variant in ("rules", "none")]
    for row in LEARNERS:
        yield row, lambda row=row: (error(task, row, variant, 20, seeds) for task, variant in cells)


TABLES = {table.__name__: table for table in (curves, plain, wrong, published, folds, others)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(TABLES), help=", ".join(TABLES))
    parser.add_argument("--rows", nargs="+", choices=[*PEERS, *LEARNERS, *PUBLISHED])
    parser.add_argument("--seeds", nargs=2, type=int, default=(0, 10), metavar=("FIRST", "COUNT"))
    arguments = parser.parse_args()
    for table in map(TABLES.__getitem__, arguments.tables):
        print(f"\n| {table.__doc__} |\n|{'---|' * len(table.__doc__.split(' | '))}")
        for row, cells in table(range(arguments.seeds[0], sum(arguments.seeds))):
            if row in (arguments.rows or [row]):
                print(f"| {row} | {' | '.join(cells())} |", flush=True)


if __name__ == "__main__":
    main()

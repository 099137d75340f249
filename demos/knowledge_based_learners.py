"""Holloway and Shekhar's learning curves, with the rules and the rows read from a triple store.

Usage: python demos/knowledge_based_learners.py FOLDER [OUTPUT] [--draws N] [--tasks splice promoters pima]

The folder, or any under it, holds some of these files:
  splice.data (or .gz)        UCI data set 69, Molecular Biology (Splice-junction Gene Sequences)
  promoters.data              UCI data set 67, Molecular Biology (Promoter Gene Sequences)
  pima-indians-diabetes.csv   without a header. UCI has withdrawn it; OpenML has the same rows as data set 37.
The UCI repository is at https://archive.ics.uci.edu.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.model_selection import StratifiedShuffleSplit, cross_val_score

from semkb import EASVMClassifier, KBANNClassifier, KnowledgeBase, KSVMClassifier, RuleSet, read_table
from semkb.resources import shipped

DNA = ["class", "name", "sequence"]
PIMA = ["pregnancies", "glucose", "pressure", "skin", "insulin", "bmi", "pedigree", "age", "class"]
TASKS = {
    "splice": ("splice.data*", DNA, [20, 50, 100, 250, 500, 1000, 2000]),
    "promoters": ("promoters.data", DNA, [10, 20, 40, 80]),
    "pima": ("pima-indians-diabetes.csv", PIMA, [10, 20, 50, 100, 250, 500]),
}


def learners(kb: KnowledgeBase) -> dict[str, dict]:
    """For each panel, the learners to compare. Those without rules still read the table by the store's mapping."""
    rules, none = kb.rules(), RuleSet(ontology=kb)
    network = {"omega": 3, "phi": 2, "extra_units": 4, "alpha": 0.1}
    explained = {"explanations": "exact", "norm": 1, "C": 1000, "Q": 1000, "multi_class": "vote"}
    regions = {"form": "published", "norm": 1, "C": 1, "mu": 1}
    return {
        "KBANN": {
            "semkb's default": KBANNClassifier(rules),
            "as published": KBANNClassifier(rules, rule_weights="frozen", **network),
            "25 units, no rules": KBANNClassifier(none, **network | {"extra_units": 25}),
            "structure only": KBANNClassifier(rules, rule_weights="random", **network),
        },
        "EASVM": {
            "semkb's default": EASVMClassifier(rules),
            "as published": EASVMClassifier(rules, **explained),
            "its SVM, no rules": EASVMClassifier(none, **explained),
        },
        "KSVM": {
            "semkb's default": KSVMClassifier(rules),
            "as published": KSVMClassifier(rules, **regions),
            "its SVM, no rules": KSVMClassifier(none, **regions),
        },
    }


def store_of(task: str, file: Path) -> KnowledgeBase:
    kb, table = KnowledgeBase(), read_table(file, header=TASKS[task][1]).drop(columns="name", errors="ignore")
    if "sequence" in table:
        # As in the paper, sequences with an ambiguous base are left out.
        table = table[table["sequence"].str.fullmatch("[ACGTacgt]+")]
    kb.load(shipped("ontologies") / f"{task}.rules")
    kb.add_dataset(table, name=task, target="class", mapping=shipped("ontologies") / f"{task}.toml")
    return kb


def curves(task: str, kb: KnowledgeBase, draws: int) -> pd.DataFrame:
    """The mean error in %, for each learner and number of training rows."""
    (X, y), errors = kb.dataset(task), {}
    for panel, models in learners(kb).items():
        for name, model in models.items():
            splits = {
                n: StratifiedShuffleSplit(draws, train_size=n, test_size=min(1000, len(y) - n), random_state=0)
                for n in TASKS[task][2]
            }
            scores = {n: cross_val_score(model, X, y, cv=cv, error_score="raise") for n, cv in splits.items()}
            errors[panel, name] = {n: 100 * (1 - np.mean(each)) for n, each in scores.items()}
    return pd.DataFrame(errors)


def plot(task: str, errors: pd.DataFrame, path: Path) -> None:
    figure, panels = Figure((12, 4), layout="constrained"), errors.columns.unique(0)
    for axes, panel in zip(figure.subplots(1, len(panels), sharey=True), panels, strict=True):
        errors[panel].plot(ax=axes, style=["o-", "s-", "^--", "d:"], logx=True, grid=True, title=f"{panel} on {task}")
        axes.set(xlabel="training rows", ylabel="test error, %", ylim=(0, 1.05 * errors.max(axis=None)))
        axes.set_xticks(errors.index, labels=errors.index)
        axes.minorticks_off()
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path, nargs="?", default=Path("learning-curves"))
    parser.add_argument("--draws", type=int, default=3, help="of training rows, for each point")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    arguments = parser.parse_args()
    files = {task: min(arguments.folder.rglob(TASKS[task][0]), default=None) for task in arguments.tasks}
    if not any(files.values()):
        parser.exit(1, f"{arguments.folder} holds none of the data.\n\n{__doc__}")
    arguments.output.mkdir(parents=True, exist_ok=True)
    for task, file in files.items():
        if file is None:
            print(f"{task}: skipped, as {arguments.folder} has no {TASKS[task][0]}. --help says where to get it.\n")
            continue
        print(f"{task}: test error in %, by the number of training rows", flush=True)
        errors = curves(task, store_of(task, file), arguments.draws)
        plot(task, errors, picture := arguments.output / f"{task}.png")
        print(errors.T.round(1).to_string(), f"Plotted in {picture}.\n", sep="\n", flush=True)


if __name__ == "__main__":
    main()

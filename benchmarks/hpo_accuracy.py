"""Accuracy of the default `SemanticClassifier` on published rare-disease cases and the Human Phenotype Ontology.

Five folds of seed 0, with mining inside each: stratified for all 50 diseases, and grouped by paper for the 12 that have
many papers. Each runs on both shapes of the graph. The peer is scikit-learn's logistic regression on a column for every
term, ancestors included. Usage: python benchmarks/hpo_accuracy.py [--learner NAME]
"""

import argparse
import time
from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, cross_val_predict
from sklearn.preprocessing import MultiLabelBinarizer
from tasks import DATA

from semkb import KnowledgeBase, SemanticClassifier

SHAPES = {"links to terms": "findings.ttl.gz", "typed nodes": "findings-typed.ttl.gz"}
Folds = list[tuple[np.ndarray, np.ndarray]]


def task(by_paper: bool) -> tuple[pd.DataFrame, Folds]:
    cases = pd.read_csv(DATA / "hpo/cases.csv")
    if not by_paper:
        return cases, list(StratifiedKFold(5, shuffle=True, random_state=0).split(cases, cases.disease))
    cases = cases[cases.many_papers].reset_index(drop=True)
    return cases, list(StratifiedGroupKFold(5, shuffle=True, random_state=0).split(cases, cases.disease, cases.paper))


def graph(shape: str) -> KnowledgeBase:
    kb = KnowledgeBase()
    kb.load(DATA / "hpo/hp.ttl.gz", DATA / "hpo" / SHAPES[shape])
    return kb


def run(by_paper: bool, shape: str, learner: str) -> tuple[float, list[int], float]:
    """Accuracy, each fold's model size, and the median seconds of a fit."""
    (cases, folds), kb = task(by_paper), graph(shape)
    right, sizes, seconds = 0, [], []
    for train, test in folds:
        start = time.perf_counter()
        model = SemanticClassifier(kb, learner).fit(list(cases.case[train]), list(cases.disease[train]))
        seconds.append(time.perf_counter() - start)
        right += (model.predict(list(cases.case[test])) == cases.disease[test]).sum()
        sizes.append(model.n_tests_)
    return 100 * right / len(cases), sizes, float(np.median(seconds))


def peer(by_paper: bool) -> float:
    cases, folds = task(by_paper)
    query = "SELECT DISTINCT ?case ?term { ?case :hasPhenotype ?finding . ?finding rdfs:subClassOf* ?term }"
    terms = graph("links to terms").query(query).groupby("case").term.agg(list)
    columns = MultiLabelBinarizer(sparse_output=True).fit_transform([terms.get(case, []) for case in cases.case])
    predicted = cross_val_predict(LogisticRegression(max_iter=1000), columns, cases.disease, cv=folds)
    return 100 * float(np.mean(predicted == cases.disease))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--learner", default="auto")
    learner, runs = parser.parse_args().learner, list(product((True, False), SHAPES))
    results = Parallel(n_jobs=-1)(delayed(run)(*each, learner) for each in runs)
    peers = {by_paper: peer(by_paper) for by_paper in (True, False)}
    print("| task | graph | accuracy % | lines: median, most | seconds to fit | logistic regression % |")
    print("|---|---|---|---|---|---|")
    for (by_paper, shape), (accuracy, sizes, seconds) in zip(runs, results, strict=True):
        name = "12 diseases, folds by paper" if by_paper else "50 diseases"
        size = f"{np.median(sizes):.0f}, {max(sizes)}"
        print(f"| {name} | {shape} | {accuracy:.1f} | {size} | {seconds:.0f} | {peers[by_paper]:.1f} |")


if __name__ == "__main__":
    main()

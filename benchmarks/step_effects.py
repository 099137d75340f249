"""What each step adds, by `evaluate`: mining on the graphs, and rules, selection and balancing on the tables.

Usage: python benchmarks/step_effects.py [--score NAME] [TASK ...]
"""

import argparse
import warnings

import rule_tasks
from tasks import TASKS

from semkb import KnowledgeBase, SemanticClassifier, SemkbWarning, evaluate

TABLES = ("migbase", "splice", "pima", "wpbc")
# Every graph's baseline: what the shipped queries say about an entity itself, without a search.
QUERIES = ["classes", "literals", "degree"]
SPLICE_ROWS = 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=[*TABLES, *TASKS])
    parser.add_argument("--score", default="balanced_accuracy")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", SemkbWarning)
    print("| task | rows | no step | all steps | what each step adds on average (p) |\n|---|---|---|---|---|")
    for name in arguments.tasks:
        if name in TABLES:
            X, y, rules = getattr(rule_tasks, name)()
            rows = rule_tasks.draw(y, SPLICE_ROWS, 0)[0] if name == "splice" else slice(None)
            model = SemanticClassifier(None, "tree", rules=rules, select=max(X.shape[1] // 4, 4))
            results = evaluate(model, X.iloc[rows], y[rows])
        else:
            task, kb = TASKS[name], KnowledgeBase()
            kb.load(task.graph)
            model = SemanticClassifier(kb, "tree", exclude=task.exclude, queries=QUERIES)
            results = evaluate(model, task.entities, task.labels, steps=["mining", "selection"])
        scores = results.summary(arguments.score)[arguments.score]
        effects = results.effects(arguments.score).iterrows()
        added = ", ".join(f"{step} {row['mean']:+.3f} ({row['p']:.2f})" for step, row in effects)
        print(f"| {name} | {results.n_rows} | {scores.iloc[0]:.3f} | {scores.iloc[-1]:.3f} | {added} |", flush=True)


if __name__ == "__main__":
    main()

"""Checks that exported queries give `predict`'s answer for every entity of every graph task.

python benchmarks/export_agreement.py [--tasks aifb mutag] [--learners tree ksvm] [--rdflib]

The query runs in a bare Oxigraph store, without semkb. KBANN is compared with its refined rules.
"""

import argparse
import sys
import warnings
from time import perf_counter

import pyoxigraph as ox
from tasks import TASKS

from semkb import KnowledgeBase, SemanticClassifier
from semkb.rules.models import features_of

LEARNERS = ["auto", "tree", "rules", "scorecard", "ksvm", "easvm", "kbann"]


def expected(model, entities):
    if not (refined := getattr(model.model_, "refined", None)):
        return model.predict(entities)
    chances = refined.rules.probabilities(*model.feature_values(entities, features_of(refined.rules)))
    return model.classes_[chances.argmax(axis=1)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=LEARNERS)
    parser.add_argument("--rdflib", action="store_true", help="Run the queries on rdflib, which is far slower.")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| task | entities |", " | ".join(options.learners), "|\n" + "|---" * (len(options.learners) + 2) + "|")
    wrong = 0
    for task in map(TASKS.get, options.tasks):
        kb, bare = KnowledgeBase(), ox.Store()
        kb.load(task.graph)
        bare.load(kb.triples(), ox.RdfFormat.N_TRIPLES)
        engine = kb.to_rdflib() if options.rdflib else bare
        # Without a standard split, every third entity is new to the model.
        train = task.train if task.train is not None else [at % 3 > 0 for at in range(len(task.entities))]
        cells = []
        for learner in options.learners:
            model = SemanticClassifier(kb, learner, exclude=list(task.exclude))
            query = model.fit(task.entities[train], task.labels[train]).to_sparql()
            start = perf_counter()
            rows = [[str(term) if options.rdflib else term.value for term in row] for row in engine.query(query)]
            seconds, answers = perf_counter() - start, dict(rows)
            assert len(answers) == len(rows), "an entity has two answers"
            agree = sum(
                answers.get(e) == label for e, label in zip(task.entities, expected(model, task.entities), strict=True)
            )
            wrong += len(task.entities) - agree
            cells.append(f"{agree} ({seconds:.1f} s)")
        print(f"| {task.name} | {len(task.entities)} |", " | ".join(cells), "|", flush=True)
    sys.exit(wrong > 0)


if __name__ == "__main__":
    main()

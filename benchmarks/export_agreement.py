"""Checks that exported queries give `predict`'s answer for every entity of every graph task.

python benchmarks/export_agreement.py [--tasks aifb mutag] [--learners tree ksvm] [--rdflib]

The query runs in a bare Oxigraph store, without semkb. KBANN is compared with its refined rules. Times are
CPU seconds.
"""

import argparse
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from time import process_time

import named_tables
import pyoxigraph as ox
from tasks import TASKS, Task

from semkb import KnowledgeBase, SemanticClassifier
from semkb.models.fitted import features_of

LEARNERS = ["auto", "tree", "rules", "scorecard", "ksvm", "easvm", "kbann"]
ALL_TASKS = TASKS | {
    task.name: task
    for task in (
        Task("mutagenesis", "mutagenesis.owl.gz", exclude=("act",)),
        *(Task(f"animals/{kind}", "../animals.owl") for kind in ("bird", "fish", "mammal", "reptile")),
    )
}
NAMES = [*ALL_TASKS, *named_tables.GRAPHS]


def expected(model, entities):
    if not (refined := getattr(model.model_, "refined", None)):
        return model.predict(entities)
    chances = refined.rules.probabilities(*model.feature_values(entities, features_of(refined.rules)))
    return model.classes_[chances.argmax(axis=1)]


def loaded(path):
    kb = KnowledgeBase()
    kb.load(path)
    return kb


def examples(name):
    """A task's store, entities, labels, standard training rows if it has any, and what it leaves out."""
    if name in named_tables.GRAPHS:
        table = named_tables.examples(name).dropna(subset="iri").drop_duplicates("iri")
        entities, labels = table["iri"].to_numpy(object), table["label"].astype(str).to_numpy(object)
        return named_tables.graph(name), entities, labels, None, []
    task = ALL_TASKS[name]
    return loaded(task.graph), task.entities, task.labels, task.train, list(task.exclude)


def table_line(name, options):
    """The task's line of the table, and how many answers differ."""
    warnings.simplefilter("ignore")
    (kb, entities, labels, train, exclude), bare = examples(name), ox.Store()
    bare.load(kb.triples(), ox.RdfFormat.N_TRIPLES)
    engine = kb.to_rdflib() if options.rdflib else bare
    # Without a standard split, every third entity is new to the model.
    train = train if train is not None else [at % 3 > 0 for at in range(len(entities))]
    cells, wrong = [], 0
    for learner in options.learners:
        model = SemanticClassifier(kb, learner, exclude=exclude).fit(entities[train], labels[train])
        # The linked tables name a few of a large graph's entities.
        query = model.to_sparql(list(entities) if name in named_tables.GRAPHS else None)
        start = process_time()
        rows = [[str(term) if options.rdflib else term.value for term in row] for row in engine.query(query)]
        seconds, answers = process_time() - start, dict(rows)
        assert len(answers) == len(rows), "an entity has two answers"
        agree = sum(answers.get(e) == label for e, label in zip(entities, expected(model, entities), strict=True))
        wrong += len(entities) - agree
        cells.append(f"{agree} ({seconds:.1f} s)")
    return f"| {name} | {len(entities)} | {' | '.join(cells)} |", wrong


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=LEARNERS)
    parser.add_argument("--rdflib", action="store_true", help="Run the queries on rdflib, which is far slower.")
    options = parser.parse_args()
    print("| task | entities |", " | ".join(options.learners), "|\n" + "|---" * (len(options.learners) + 2) + "|")
    n_wrong = 0
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        for line, wrong in pool.map(partial(table_line, options=options), options.tasks):
            print(line, flush=True)
            n_wrong += wrong
    sys.exit(n_wrong > 0)


if __name__ == "__main__":
    main()

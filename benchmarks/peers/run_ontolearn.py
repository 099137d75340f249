"""Times Ontolearn's tree learner (TDL) from a graph file to a fitted tree. Runs in `.peers/ontolearn`.

Reads a job as JSON from stdin (`graph`: gzipped N-Triples, `entities`, `labels`, `exclude`) and
prints `seconds`, `columns` and `nodes` as JSON.

Timed: `KnowledgeBase(path=...)` and `TDL(...).fit(...)`. Not timed: imports, and writing the graph as
the uncompressed RDF/XML that Ontolearn reads, without the excluded properties and with its
individuals declared, which Ontolearn needs in order to see them.

The choices favour TDL. It separates two classes, so it fits one tree, for the largest class against
the rest, where semkb learns all classes. Its inverse properties are off, because with them it did not
finish AIFB in five minutes; so are its classification report and progress bars. It looks one step away.
"""

import contextlib
import gzip
import json
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import pyoxigraph as ox
from ontolearn.knowledge_base import KnowledgeBase
from ontolearn.learners import TDL
from ontolearn.learning_problem import PosNegLPStandard
from owlapy.owl_individual import OWLNamedIndividual

OWL = "http://www.w3.org/2002/07/owl#"
# owlready2 would download imports.
NEVER_KEPT = [OWL + "imports"]
DECLARE_INDIVIDUALS = """
    INSERT { ?individual a owl:NamedIndividual }
    WHERE { ?individual a ?class . ?class a owl:Class FILTER isIRI(?individual) }
"""


def write_for_ontolearn(graph, exclude, path):
    store = ox.Store()
    with gzip.open(graph) as triples:
        quads = ox.parse(triples, ox.RdfFormat.N_TRIPLES)
        store.extend(quad for quad in quads if quad.predicate.value not in exclude)
    store.update(DECLARE_INDIVIDUALS, prefixes={"owl": OWL})
    store.dump(path, ox.RdfFormat.RDF_XML, from_graph=ox.DefaultGraph())


def largest_class_against_rest(entities, labels):
    [(largest, _)] = Counter(labels).most_common(1)
    examples = {True: set(), False: set()}
    for entity, label in zip(entities, labels, strict=True):
        examples[label == largest].add(OWLNamedIndividual(entity))
    return PosNegLPStandard(pos=examples[True], neg=examples[False])


def main():
    job = json.load(sys.stdin)
    problem = largest_class_against_rest(job["entities"], job["labels"])
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(sys.stderr):
        path = Path(folder) / "graph.owl"
        write_for_ontolearn(job["graph"], {*job["exclude"], *NEVER_KEPT}, path)

        start = time.perf_counter()
        kb = KnowledgeBase(path=str(path))
        learner = TDL(kb, use_inverse=False, report_classification=False, verbose=0).fit(problem)
        seconds = time.perf_counter() - start

    print(json.dumps({"seconds": seconds, "columns": learner.X.shape[1], "nodes": learner.clf.tree_.node_count}))


if __name__ == "__main__":
    main()

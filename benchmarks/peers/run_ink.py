"""Times INK's feature extraction through an Oxigraph connector. Runs in `.peers/ink`.

Reads a job as JSON from stdin (`graph`: gzipped N-Triples, `entities`, `exclude`, `depth`) and prints
`seconds` and `columns` as JSON.

Timed: `create_dataset` and `fit_transform`, from a loaded in-memory store to INK's sparse matrix, with
INK's neighbourhood cache empty. Not timed: imports and loading the graph.

The choices favour INK. Its own connectors need a Stardog server or use rdflib, which is many times
slower. This one answers by an index lookup, because Oxigraph scans the whole graph for INK's query as
written. Counts and numeric levels stay off, as they are by default, so INK builds presence and value
columns only. It follows forward links only, and does not score or prune columns.
"""

import gzip
import json
import re
import sys
import time

import pyoxigraph as ox
from ink.base.connectors import AbstractConnector
from ink.base.structure import InkExtractor

ASKED_NODE = re.compile(r'IRI\("(.*)"\)')


class OxigraphConnector(AbstractConnector):
    """Answers INK's one query, for the links that leave a node, from an in-memory store."""

    def __init__(self, graph):
        self.store = ox.Store()
        with gzip.open(graph) as triples:
            self.store.bulk_load(triples, ox.RdfFormat.N_TRIPLES)

    def query(self, q_str):
        try:
            node = ox.NamedNode(ASKED_NODE.search(q_str)[1])
        except ValueError:  # INK also asks about the labels of blank nodes.
            return []
        rows = []
        for _, predicate, value, _ in self.store.quads_for_pattern(node, None, None):
            row = {"p": {"value": predicate.value}, "o": {"value": value.value}}
            if isinstance(value, ox.Literal):
                row["dt"] = {"value": value.datatype.value}
            rows.append(row)
        return rows


def main():
    job = json.load(sys.stdin)
    connector = OxigraphConnector(job["graph"])

    start = time.perf_counter()
    extractor = InkExtractor(connector)
    neighbourhoods, _ = extractor.create_dataset(job["depth"], set(job["entities"]), set(), job["exclude"])
    matrix, _, _ = extractor.fit_transform(neighbourhoods)
    seconds = time.perf_counter() - start

    print(json.dumps({"seconds": seconds, "columns": matrix.shape[1]}))


if __name__ == "__main__":
    main()

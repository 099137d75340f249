"""Times loading, querying and starting up, each against the least that the job can cost.

    python benchmarks/store_speed.py [--triples 1000000] [--runs 3]

The graph is the seeded synthetic one of scale.py, as N-Triples and as Turtle with prefixes.

- `kb.load` is set against Oxigraph's `bulk_load` of the same file, followed on disk by `flush`.
- `kb.query` gives all triples as a typed frame, whose third column mixes IRIs, numbers, dates and text.
  It is set against the same query on the same index, serialised to TSV, after one pass to warm the caches.
- `semkb --help` is set against `python -c "import pandas"`.

Each run of a load or a query has its own process, and imports are not timed. The two sides take turns.
Times are the median of the runs, by the wall clock. The ratio is semkb's time over the baseline's.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pyoxigraph as ox
from scale import EX, medians, write_graph

from semkb import KnowledgeBase
from semkb.store.query import run_query  # noqa: F401  (so that the first query imports nothing)
from semkb.vocabulary import PREFIXES

EVERYTHING = "SELECT ?s ?p ?o { ?s ?p ?o }"
Times = dict[str, float]


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    _result = work()  # held, so that freeing it is not timed
    return time.perf_counter() - start


def bare_load(graph: Path, on_disk: bool) -> Times:
    def load() -> ox.Store:
        store = ox.Store(folder if on_disk else None)
        store.bulk_load(path=graph)
        store.flush()
        return store

    with tempfile.TemporaryDirectory() as folder:
        return {"load": seconds(load)}


def load_and_query(graph: Path, on_disk: bool, with_query: bool) -> Times:
    def bare_query() -> object:
        return kb.oxigraph.query(EVERYTHING).serialize(format=ox.QueryResultsFormat.TSV)

    with tempfile.TemporaryDirectory() as folder, KnowledgeBase(folder if on_disk else None) as kb:
        times = {"load": seconds(partial(kb.load, graph))}
        if with_query:
            bare_query()
            times |= {"bare query": seconds(bare_query), "query": seconds(partial(kb.query, EVERYTHING))}
        return times | {"facts": len(kb)}


def start_up(*arguments: str) -> float:
    return seconds(partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True))


def print_row(work: str, store: str, pairs: list[tuple[float, float]]) -> None:
    baseline, ours = map(statistics.median, zip(*pairs, strict=True))
    print(f"| {work} | {store} | {baseline:.2f} | {ours:.2f} | {ours / baseline:.2f} |", flush=True)


def compare(graph: Path, on_disk: bool, with_query: bool, runs: int) -> None:
    results = [
        (medians(1, bare_load, graph, on_disk), medians(1, load_and_query, graph, on_disk, with_query))
        for _ in range(runs)
    ]
    store, facts = "on disk" if on_disk else "in memory", f"{results[0][1]['facts']:,.0f}"
    syntax = ox.RdfFormat.from_extension(graph.suffix[1:]).name
    print_row(f"`kb.load`, {facts} facts, {syntax}", store, [(bare["load"], ours["load"]) for bare, ours in results])
    if with_query:
        print_row(f"`kb.query`, {facts} rows", store, [(each["bare query"], each["query"]) for _, each in results])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--triples", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    print("| work | store | baseline, s | semkb, s | ratio |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        lines, turtle = Path(folder) / "shop.nt", Path(folder) / "shop.ttl"
        write_graph(lines, arguments.triples, arguments.seed)
        ox.serialize(ox.parse(path=lines), turtle, prefixes={"": EX, **PREFIXES})
        for on_disk in (False, True):
            for graph in (turtle, lines):
                compare(graph, on_disk, graph == lines, arguments.runs)
    pairs = [(start_up("-c", "import pandas"), start_up("-m", "semkb", "--help")) for _ in range(arguments.runs)]
    print_row("`semkb --help`", "", pairs)


if __name__ == "__main__":
    main()

"""Measures what a shard costs on an endpoint, and works that out for a billion triples.

    python benchmarks/cluster_costs.py [--triples 500000] [--shard-size 10000] [--workers 32]

The graph is that of scale.py, synthetic, with ten triples for each entity, in an Oxigraph server on loopback. A
miner (depth 2) and a tree are fitted on 5,000 entities. Each job then runs in a process of its own, on all
entities. Times are CPU seconds. The writer's is that of unpickling the shards and writing them, the only
work that is not spread. A worker waits for each answer, so a shard takes its time plus the server's.

The projection multiplies the costs of a shard. It assumes that the server answers as fast with a billion triples.
"""

import argparse
import pickle
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pyarrow.parquet as pq
from scale import EX, TRIPLES_PER_ENTITY, medians, peak_bytes, write_graph

from semkb import Endpoint, FeatureMiner, SemanticClassifier, predict_to_parquet, progress, transform_to_parquet

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "support"))
import servers

FITTED_ON = 5000
BILLION = 10**9


def customers(number: int):
    return (f"{EX}customer{n}" for n in range(number))


def cpu_seconds(pid: int | None = None) -> float:
    return sum(psutil.Process(pid).cpu_times()[:2])


def run(job, estimator, n_entities: int, shard_size: int, path: Path, server: int) -> dict[str, float]:
    peaks, before = [], estimator.kb.requests
    own, served = cpu_seconds(), cpu_seconds(server)
    with progress.listening(lambda *_: peaks.append(peak_bytes())):
        job(estimator, customers(n_entities), path, shard_size=shard_size)
    costs = {
        "requests": estimator.kb.requests - before,
        "cpu": cpu_seconds() - own,
        "server": cpu_seconds(server) - served,
    }
    costs |= {"writer": writing_seconds(path), "bytes": path.stat().st_size}
    print(f"{job.__name__}: peak GB after each shard:", *(f"{peak / 1e9:.2f}" for peak in peaks), file=sys.stderr)
    return {name: value / len(peaks) for name, value in costs.items()} | {"memory": max(peaks)}


def writing_seconds(path: Path) -> float:
    file = pq.ParquetFile(path)
    shards = [pickle.dumps(file.read_row_group(group)) for group in range(file.num_row_groups)]
    start = time.process_time()
    with pq.ParquetWriter(path.with_name("copy.parquet"), file.schema_arrow) as writer:
        for shard in shards:
            writer.write_table(pickle.loads(shard))
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--triples", type=int, default=500_000)
    parser.add_argument("--shard-size", type=int, default=10_000)
    parser.add_argument("--workers", type=int, default=32, help="for the projection")
    parser.add_argument("--runs", type=int, default=1)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, servers.oxigraph() as serve:
        labels = write_graph(graph := Path(folder, "shop.nt"), given.triples, seed=0)
        endpoint, known = Endpoint(serve(graph.read_bytes(), default=True)[0]), labels[:FITTED_ON]
        X = list(customers(len(known)))
        (server,) = (child.pid for child in psutil.Process().children())
        start = cpu_seconds() + cpu_seconds(server)
        model = SemanticClassifier(endpoint, "tree", max_depth=2).fit(X, known)
        seconds = cpu_seconds() + cpu_seconds(server) - start
        print(f"Fitting on {len(X):,} entities: {endpoint.requests} requests, {seconds:.0f} s.", flush=True)
        jobs = {predict_to_parquet: model, transform_to_parquet: FeatureMiner(endpoint, max_depth=2).fit(X, known)}
        costs = {
            f"{job.__name__}, {len(estimator.features_)} features": medians(
                given.runs, run, job, estimator, len(labels), given.shard_size, Path(folder, "out.parquet"), server
            )
            for job, estimator in jobs.items()
        }

    print("\n| a shard | requests | worker, s | server, s | writer, s | file, MB | worker, GB |\n" + "|---" * 7 + "|")
    for name, c in costs.items():
        times = f"{c['cpu']:.2f} | {c['server']:.2f} | {c['writer']:.3f}"
        print(f"| {name} | {c['requests']:.0f} | {times} | {c['bytes'] / 1e6:.2f} | {c['memory'] / 1e9:.2f} |")
    n = BILLION / TRIPLES_PER_ENTITY / given.shard_size
    print(f"\n| {n:,.0f} shards | requests | alone, h | {given.workers} workers, min | busy server cores | file, GB |")
    print("|---" * 6 + "|")
    for name, c in costs.items():
        alone = n * (c["cpu"] + c["server"])
        spread = max(alone / given.workers, n * c["writer"])
        times = f"{alone / 3600:.1f} | {spread / 60:.0f} | {n * c['server'] / spread:.0f}"
        print(f"| {name} | {n * c['requests']:,.0f} | {times} | {n * c['bytes'] / 1e9:.1f} |")


if __name__ == "__main__":
    main()

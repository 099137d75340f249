"""Times mining from an Oxigraph server on loopback, beside kgextension, and prints a Markdown table.

    benchmarks/peers/setup.sh kgextension
    python benchmarks/endpoint_speed.py [--task mutag] [--depths 1 2 3]

Each figure is wall-clock seconds, the server's work included: the median of three runs, each from a new
`Endpoint` without a cache. kgextension's features are those of depth 1; `peers/run_kgextension.py` says what is
timed. Every table that semkb mines is checked against the one from a local store.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time

from mining_speed import HERE, PEERS, median_seconds
from tasks import TASKS, Task

from semkb import Endpoint, FeatureMiner, KnowledgeBase

sys.path.append(str(HERE.parent / "tests" / "support"))
import servers


def time_peer(url: str, task: Task) -> float:
    command = [PEERS / "kgextension" / "bin" / "python", HERE / "peers" / "run_kgextension.py"]
    job = json.dumps({"url": url, "entities": list(task.entities)})
    done = subprocess.run(command, input=job, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"kgextension failed:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])["seconds"]


def table_line(url: str, kb: KnowledgeBase, task: Task, depth: int, peer: float | None) -> str:
    def mined(source: KnowledgeBase | Endpoint):
        return FeatureMiner(source, max_depth=depth, exclude=task.exclude).fit_transform(task.entities, task.labels)

    expected, runs = mined(kb), []
    for _ in range(3):
        start, endpoint = time.perf_counter(), Endpoint(url)
        found = mined(endpoint)
        runs.append(time.perf_counter() - start)
        if not found.equals(expected):
            sys.exit(f"At depth {depth}, the endpoint's features differ from the local store's.")
    seconds = statistics.median(runs)
    beside = f"{peer:.2f} | {peer / seconds:.1f}x" if peer and depth == 1 else " | "
    return f"| {depth} | {expected.shape[1]} | {endpoint.requests} | {seconds:.2f} | {beside} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--task", choices=TASKS, default="mutag")
    parser.add_argument("--depths", nargs="+", type=int, default=[1, 2, 3])
    arguments = parser.parse_args()
    task, kb = TASKS[arguments.task], KnowledgeBase()
    kb.load(task.graph)
    with servers.oxigraph() as serve:
        url, _ = serve(kb.triples(), default=True)
        peer = median_seconds(lambda: time_peer(url, task)) if (PEERS / "kgextension" / "ready").exists() else None
        print("| depth | columns | requests | semkb, s | kgextension, s | speed-up |\n|---|---|---|---|---|---|")
        for depth in arguments.depths:
            print(table_line(url, kb, task, depth, peer), flush=True)
    if peer is None:
        print("\nkgextension is not set up: run `benchmarks/peers/setup.sh kgextension`.")


if __name__ == "__main__":
    main()

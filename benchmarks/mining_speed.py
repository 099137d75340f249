"""Times semkb's mining beside INK and Ontolearn, and prints a Markdown table.

    benchmarks/peers/setup.sh
    python benchmarks/mining_speed.py [--only aifb-3 mutag-3 aifb-4 aifb-tree] [--no-peers]

Each figure is wall-clock seconds with imports excluded: the median of three runs, or one run if it
takes over 30 s. Every semkb run starts from a freshly loaded store, so its index is cold. Mining rows
time `FeatureMiner.fit_transform`, index included and load excluded. The tree row times the load and
`SemanticClassifier.fit`. The scripts in `peers/` say what is timed on the other side.
"""

import argparse
import gc
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tasks import TASKS

from semkb import FeatureMiner, KnowledgeBase, SemanticClassifier

HERE = Path(__file__).resolve().parent
PEERS = HERE.parent / ".peers"
PEER_NAMES = {"ink": "INK", "ontolearn": "Ontolearn TDL"}
LONG_RUN_SECONDS = 30


@dataclass(frozen=True)
class Row:
    title: str
    task: str
    peer: str
    depth: int | None = None


ROWS = {
    "aifb-3": Row("mining to depth 3, AIFB", "aifb", "ink", 3),
    "mutag-3": Row("mining to depth 3, MUTAG", "mutag", "ink", 3),
    "aifb-4": Row("mining to depth 4, AIFB", "aifb", "ink", 4),
    "aifb-tree": Row("graph to fitted tree, AIFB", "aifb", "ontolearn"),
}


def median_seconds(run: Callable[[], float]) -> float:
    first = run()
    return first if first > LONG_RUN_SECONDS else statistics.median([first, run(), run()])


def time_semkb(row: Row, *, on_disk: bool) -> float:
    task = TASKS[row.task]
    entities, labels = task.entities, task.labels
    gc.collect()  # The last run's store is not this run's work; each of a peer's runs has a new process.
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        with KnowledgeBase(Path(folder) / "graph.kb" if on_disk else None) as kb:
            kb.load(task.graph)
            if row.depth is None:
                SemanticClassifier(kb, learner="tree", exclude=task.exclude).fit(entities, labels)
            else:
                # Without patience the search reaches depth 4 even where it would stop by itself.
                options = {"patience": None} if row.depth > 3 else {}
                start = time.perf_counter()
                miner = FeatureMiner(kb, max_depth=row.depth, exclude=task.exclude, **options)
                miner.fit_transform(entities, labels)
            return time.perf_counter() - start


def time_peer(row: Row) -> float:
    task = TASKS[row.task]
    job = {
        "graph": str(task.graph),
        "entities": list(task.entities),
        "labels": list(task.labels),
        "exclude": task.exclude,
        "depth": row.depth,
    }
    command = [PEERS / row.peer / "bin" / "python", HERE / "peers" / f"run_{row.peer}.py"]
    done = subprocess.run(command, input=json.dumps(job), capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{PEER_NAMES[row.peer]} failed on {row.title}:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])["seconds"]


def table_line(row: Row, *, with_peer: bool) -> str:
    memory = median_seconds(lambda: time_semkb(row, on_disk=False))
    disk = median_seconds(lambda: time_semkb(row, on_disk=True))
    peer_cells = ["skipped", "", ""]
    if with_peer:
        peer = median_seconds(lambda: time_peer(row))
        peer_cells = [f"{peer:.2f}", f"{peer / memory:.1f}x", f"{peer / disk:.1f}x"]
    return f"| {' | '.join([row.title, f'{memory:.2f}', f'{disk:.2f}', PEER_NAMES[row.peer], *peer_cells])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=ROWS, default=list(ROWS), help="the rows to run")
    parser.add_argument("--no-peers", action="store_true", help="time semkb alone")
    arguments = parser.parse_args()
    rows = [ROWS[name] for name in arguments.only]
    wanted = set() if arguments.no_peers else {row.peer for row in rows}
    ready = {peer for peer in wanted if (PEERS / peer / "ready").exists()}

    print("| work | semkb in memory, s | on disk, s | peer | peer, s | speed-up in memory | on disk |")
    print("|---|---|---|---|---|---|---|")
    for row in rows:
        print(table_line(row, with_peer=row.peer in ready), flush=True)
    for peer in sorted(wanted - ready):
        print(f"\n{PEER_NAMES[peer]} is not set up: run `benchmarks/peers/setup.sh {peer}`.")


if __name__ == "__main__":
    main()

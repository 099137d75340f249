"""Times the OWL 2 RL closure against owlrl and reasonable.

    pip install owlrl reasonable
    python benchmarks/reasoning_speed.py [--runs 3] [--peers reasonable] [CASE ...]

MUTAG, wine, RO and Mondial, which has 4,482 `owl:sameAs` links, are in `SEMKB_DATA`. The other two cases are
synthetic: 1,000 individuals under a hierarchy 100 classes deep, and a transitive property along 500 nodes. A peer
runs on a case that is `SLOW` for it only if the case is named.

Every engine starts from facts in its own memory, and reading the file is not timed. semkb's time includes finding
inconsistencies and storing the results. Each run has its own process; times are medians, by the wall clock.
The peers also count facts that hold of anything, such as `x owl:sameAs x`, so their counts are higher.
reasonable's time includes handing all its facts to Python, which its one call for reasoning does.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

from tasks import DATA

from semkb import KnowledgeBase
from semkb.rules.reasoning.inferred import reason  # noqa: F401  (so that no import is timed)
from semkb.vocabulary import OWL, SUBCLASS_OF, TYPE

FILES = {
    "mutag": ["mutag/mutag_stripped.nt.gz"],
    "wine": ["ontologies/wine.owl.gz"],
    "ro": ["ontologies/ro.owl.gz"],
    "mondial": [f"cities/mondial-{part}" for part in ("europe.n3.gz", "meta.n3", "sameas.n3.gz")],
}
SLOW = {"owlrl": ("ro", "mondial", "deep", "chain"), "reasonable": ("mondial",)}
SYNTHETIC = {
    "deep": [(f"urn:c{n}", SUBCLASS_OF, f"urn:c{n + 1}") for n in range(100)]
    + [(f"urn:x{n}", TYPE, "urn:c0") for n in range(1000)],
    "chain": [("urn:p", TYPE, OWL + "TransitiveProperty")]
    + [(f"urn:x{n}", "urn:p", f"urn:x{n + 1}") for n in range(499)],
}


def run(engine: str, case: str) -> dict[str, float]:
    kb = KnowledgeBase()
    if case in FILES:
        kb.load([DATA / name for name in FILES[case]])
    else:
        kb.put(case, "".join(f"<{s}> <{p}> <{o}> .\n" for s, p, o in SYNTHETIC[case]).encode())
    stated = len(kb)
    if engine == "semkb":
        start, new = time.perf_counter(), len(kb.reason())
    elif engine == "owlrl":
        import owlrl

        graph, start = kb.to_rdflib(), time.perf_counter()
        owlrl.DeductiveClosure(owlrl.OWLRL_Semantics).expand(graph)
        new = len(graph) - stated
    else:
        import reasonable

        reasoner = reasonable.PyReasoner()
        with tempfile.TemporaryDirectory() as folder:
            kb.export(path := Path(folder) / "facts.ttl")
            reasoner.load_file(str(path))
        start, new = time.perf_counter(), len(reasoner.reason()) - stated
    return {"seconds": time.perf_counter() - start, "stated": stated, "new": new}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join([*FILES, *SYNTHETIC]))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--peers", nargs="*", choices=["owlrl", "reasonable"], default=["owlrl", "reasonable"])
    parser.add_argument("--engine", help=argparse.SUPPRESS)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    if given.engine:
        print(json.dumps(run(given.engine, given.cases[0])))
        return
    print("| case | stated | engine | new facts | seconds | over semkb's |\n|---|--:|---|--:|--:|--:|")
    for case in given.cases or [*FILES, *SYNTHETIC]:
        seconds = {}
        for engine in ("semkb", *given.peers):
            if case in SLOW.get(engine, ()) and case not in given.cases:
                continue
            command = [sys.executable, __file__, case, "--engine", engine]
            runs = [json.loads(subprocess.check_output(command)) for _ in range(given.runs)]
            seconds[engine] = statistics.median(each["seconds"] for each in runs)
            row = f"{runs[0]['stated']:,} | {engine} | {runs[0]['new']:,} | {seconds[engine]:.2f}"
            print(f"| {case} | {row} | {seconds[engine] / seconds['semkb']:.1f} |", flush=True)


if __name__ == "__main__":
    main()

"""Times every public class and command on awkward synthetic inputs, small and large, and prints a Markdown table.

A cell is the CPU seconds of one run on the small input and on the large one. The large one has ten times the entities
of the usual public task. Imports are left out, so a command run from a shell takes a second or two more. `Endpoint`
mines an Oxigraph server on loopback, whose own time is not counted. `serve` is timed by editor_speed.py.
"""

import argparse
import cProfile
import importlib
import multiprocessing
import os
import pkgutil
import pstats
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import cached_property, partial
from pathlib import Path

import pyoxigraph as ox
from synthetic_shapes import EX, SHAPES, write_shape

import semkb
from semkb import KnowledgeBase, SemanticClassifier
from semkb.cli import main as run_command
from semkb.learners.registry import LEARNERS

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "support"))
import servers


class Inputs:
    """What the steps need, made on first use from the files in the current folder, outside the timing."""

    def __init__(self, url: str) -> None:
        self.url = url

    def fresh(self) -> KnowledgeBase:
        kb = KnowledgeBase()
        kb.load("graph.ttl")
        return kb

    kb = cached_property(fresh)
    table = cached_property(lambda self: semkb.read_table("table.csv"))
    X = cached_property(lambda self: self.table.drop(columns=["iri", "name", "grade"]))
    y = cached_property(lambda self: self.table["grade"])
    iris = cached_property(lambda self: list(self.table["iri"]))
    rules = cached_property(lambda self: semkb.read_rules("advice.rules"))
    model = cached_property(lambda self: self.classifier().fit(self.iris))

    def classifier(self) -> SemanticClassifier:
        return SemanticClassifier(self.kb, target=":grade", rules=self.rules)

    def with_dataset(self) -> KnowledgeBase:
        kb = self.fresh()
        kb.add_dataset(self.table, "rows", entity="iri")
        return kb

    def saved(self) -> str:
        if not Path("model.semkb").exists():
            self.model.save("model.semkb")
        return "model.semkb"

    def store(self) -> str:
        if not Path("store.kb").exists():
            KnowledgeBase("store.kb").load("graph.ttl")
        return "store.kb"


def command(line: str) -> Callable[[Inputs], Callable[[], None]]:
    def run(arguments: list[str]) -> None:
        try:
            run_command(arguments)
        except SystemExit as ended:
            if ended.code:
                raise RuntimeError(f"semkb {' '.join(arguments)} ended with status {ended.code}") from None

    def prepared(given: Inputs) -> Callable[[], None]:
        makers = {"STORE": given.store, "MODEL": given.saved}
        return partial(run, [makers[word]() if word in makers else word for word in line.split()])

    return prepared


def fitting(name: str) -> Callable[[Inputs], Callable[[], object]]:
    return lambda given: partial(LEARNERS[name](given.rules).fit, given.X, given.y)


_EVERYTHING = "SELECT * { ?s ?p ?o }"
# Each gives the work to time, with its inputs ready.
STEPS: dict[str, Callable[[Inputs], Callable[[], object]]] = {
    "kb.load": lambda given: given.fresh,
    "kb.query": lambda given: partial(given.kb.query, _EVERYTHING),
    "kb.export": lambda given: partial(given.kb.export, "out.ttl"),
    "kb.reason": lambda given: given.fresh().reason,
    "read_table": lambda given: partial(semkb.read_table, "table.csv"),
    "kb.add_dataset": lambda given: partial(given.fresh().add_dataset, given.table, "rows", entity="iri"),
    "kb.dataset": lambda given: partial(given.with_dataset().dataset, "rows"),
    "read_rules": lambda given: partial(semkb.read_rules, "advice.rules"),
    "RuleSet.audit": lambda given: partial(given.rules.audit, given.X, given.y),
    "EntityLinker": lambda given: partial(semkb.EntityLinker(given.fresh()).link, list(given.table["name"])),
    "SPARQLFeatures": lambda given: partial(semkb.SPARQLFeatures(given.kb, "parts.rq").fit_transform, given.iris),
    "FeatureMiner": lambda given: partial(
        semkb.FeatureMiner(given.fresh(), target=":grade").fit_transform, given.iris, given.y
    ),
    "Endpoint": lambda given: partial(
        semkb.FeatureMiner(semkb.Endpoint(given.url), target=f"{EX}grade").fit_transform, given.iris, given.y
    ),
    "FeatureRankSelector": lambda given: partial(
        semkb.FeatureRankSelector(given.rules, blend=True).fit, given.X, given.y
    ),
    "KnowledgeSampler": lambda given: partial(semkb.KnowledgeSampler(given.rules).fit_resample, given.X, given.y),
    **{learner.__name__: fitting(name) for name, learner in LEARNERS.items() if name != "auto"},
    "SemanticClassifier": lambda given: partial(given.classifier().fit, given.iris),
    "predict": lambda given: partial(given.model.predict, given.iris),
    "explain": lambda given: partial(given.model.explain, given.iris[0]),
    "to_sparql and its query": lambda given: partial(lambda model: given.kb.query(model.to_sparql()), given.model),
    "load_model": lambda given: partial(semkb.load_model, given.saved(), given.kb),
    "predict_to_parquet": lambda given: partial(semkb.predict_to_parquet, given.model, given.iris, "out.parquet"),
    "transform_to_parquet": lambda given: partial(
        semkb.transform_to_parquet, semkb.FeatureMiner(given.kb).fit(given.iris, given.y), given.iris, "out.parquet"
    ),
    "write_report": lambda given: partial(semkb.write_report, "out.html", given.model, given.iris, given.y, folds=2),
    "evaluate": lambda given: partial(semkb.evaluate, given.classifier(), given.iris, steps=["rules"], folds=2),
    "semkb load": command("load new.kb graph.ttl"),
    "semkb info": command("info STORE"),
    "semkb query": command("query STORE parts.rq"),
    "semkb reason": command("reason graph.ttl"),
    "semkb map": command("map STORE --table table.csv --target grade"),
    "semkb rules": command("rules advice.rules --table table.csv --target grade"),
    "semkb link": command("link STORE --table table.csv --link name --target grade"),
    "semkb mine": command("mine STORE --target :grade -o out.csv"),
    "semkb train": command("train STORE --target :grade --rules advice.rules --folds 2"),
    "semkb evaluate": command("evaluate STORE --target :grade --rules advice.rules --step rules --folds 2"),
    "semkb predict": command("predict MODEL STORE --entities :Thing"),
    "semkb explain": command(f"explain MODEL STORE --entities {EX}e0"),
    "semkb export": command("export MODEL STORE -o out.rq"),
}


def run_steps(names: list[str], url: str, send: Callable[[str], None], profile: bool) -> None:
    """Sends each step's cell, and before it an empty one when its inputs are ready."""
    given = Inputs(url)
    warnings.simplefilter("ignore")
    for name in names:
        work, profiler = STEPS[name](given), cProfile.Profile()
        send("")
        with Path(os.devnull).open("w") as quiet, redirect_stdout(quiet), redirect_stderr(quiet):
            start = time.process_time()
            profiler.runcall(work) if profile else work()
            seconds = time.process_time() - start
        if profile:
            pstats.Stats(profiler, stream=sys.stderr).sort_stats("cumtime").print_stats("semkb", 40)
        send(f"{seconds:.2f}" if seconds < 1 else f"{seconds:.1f}")


def cells_of(shape: str, size: int, names: list[str], limit: float, profile: bool) -> list[str]:
    """A step that fails or passes the limit ends its process, and a new one takes the rest."""
    cells: list[str] = []
    context = multiprocessing.get_context("fork")
    with tempfile.TemporaryDirectory() as folder, chdir(folder), servers.oxigraph() as serve:
        write_shape(Path(folder), shape, size)
        triples = ox.serialize(ox.parse(path="graph.ttl"), format=ox.RdfFormat.N_TRIPLES)
        url = serve(triples, default=True)[0]
        while len(cells) < len(names):
            results, sender = context.Pipe(duplex=False)
            child = context.Process(target=run_steps, args=(names[len(cells) :], url, sender.send, profile))
            child.start()
            sender.close()
            try:
                while len(cells) < len(names) and results.poll(limit):
                    cells += filter(None, [results.recv()])
                cells += [f"over {limit:.0f}"] * (len(cells) < len(names))
            except EOFError:
                cells.append("failed")
            child.kill()
            child.join()
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", nargs="+", default=[""], metavar="START", help="the starts of the rows' names")
    parser.add_argument("--shapes", nargs="+", default=list(SHAPES), choices=SHAPES)
    parser.add_argument("--sizes", nargs="+", type=int, default=[100, 3000], help="numbers of entities")
    parser.add_argument("--limit", type=float, default=60, help="the seconds after which a step is stopped")
    parser.add_argument("--profile", action="store_true", help="print each step's profile")
    arguments = parser.parse_args()
    for module in pkgutil.walk_packages(semkb.__path__, "semkb."):
        if not module.name.startswith(("semkb.editor", "semkb.__")):
            importlib.import_module(module.name)
    names = [name for name in STEPS if name.startswith(tuple(arguments.steps))]
    columns = [
        [cells_of(shape, size, names, arguments.limit, arguments.profile) for size in arguments.sizes]
        for shape in arguments.shapes
    ]
    sizes = " / ".join(f"{size:,}" for size in arguments.sizes)
    print(f"| seconds for {sizes} entities | {' | '.join(arguments.shapes)} |")
    print("|---" * (len(columns) + 1) + "|")
    for row, name in enumerate(names):
        print(f"| `{name}` | {' | '.join(' / '.join(cells[row] for cells in column) for column in columns)} |")
    print("", *(f"- `{shape}`: {SHAPES[shape]}." for shape in arguments.shapes), sep="\n")


if __name__ == "__main__":
    main()

"""Times indexing, mining and transforming a large synthetic graph against a bare Oxigraph load.

    python benchmarks/scale.py [--triples 2000000 10000000] [--runs 3] [--on-disk]

The graph is seeded and has ten triples for each entity: customers with a type from a hierarchy, a
number, a date, a text, a city (a few of which are hubs) and links to products and to each other. The
planted label is "bought a product under Group0, or lives in a big city and has a high balance", with
5% of the labels flipped.

Each run has its own process, so the index is cold and the peak memory is its own. semkb's time covers
`FeatureMiner(kb, max_depth=2).fit_transform` on all entities, without the load. Its peak memory
includes the store. The baseline is `bulk_load` of the same N-Triples file into an in-memory store.
"Growth" is the time for each triple, against that of the first size. Ten million triples need about
1.3 GB of temporary files.
Times are the median of the runs. The accuracy of a small tree on the mined columns, on entities that
the tree (but not the miner) has not seen, shows whether the planted label was found.
"""

import argparse
import multiprocessing
import resource
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyoxigraph as ox

from semkb.vocabulary import SUBCLASS_OF, TYPE, XSD

EX = "https://example.org/shop#"
TRIPLES_PER_ENTITY = 10
GROUPS, KINDS, SEGMENTS, WORDS = 8, 64, 12, 500
FLIPPED = 0.05


def iris(stem: str, numbers: np.ndarray) -> Iterator[str]:
    return (f"<{EX}{stem}{number}>" for number in numbers.tolist())


def literals(values: np.ndarray, datatype: str) -> Iterator[str]:
    return (f'"{value}"^^<{XSD}{datatype}>' for value in values.tolist())


def write_graph(path: Path, triples: int, seed: int) -> np.ndarray:
    """Write about `triples` triples, and return the label of each customer."""
    rng = np.random.default_rng(seed)
    n = triples // TRIPLES_PER_ENTITY
    n_products, n_cities = max(n // 10, KINDS), max(n // 200, 20)

    def skewed(choices: int, size: int | tuple[int, int]) -> np.ndarray:
        return (choices * rng.random(size) ** 3).astype(int)

    city, population = skewed(n_cities, n), rng.lognormal(11, 1.5, n_cities).astype(int)
    kind, balance = rng.integers(KINDS, size=n_products), rng.normal(1000, 400, n).round(2)
    buyer, product = rng.integers(n, size=3 * n), skewed(n_products, 3 * n)
    n_friendships = max(triples - 8 * n - 2 * n_products - 2 * n_cities - GROUPS - KINDS - SEGMENTS, 0)
    joined = np.datetime64("2005-01-01") + rng.integers(7000, size=n)
    notes = (f'"{" ".join(f"topic{word}" for word in words)}"' for words in skewed(WORDS, (n, 3)).tolist())

    customers, products, cities = np.arange(n), np.arange(n_products), np.arange(n_cities)
    segments, groups, kinds = np.arange(SEGMENTS), np.arange(GROUPS), np.arange(KINDS)
    statements = [
        (iris("Segment", segments), SUBCLASS_OF, [f"<{EX}Customer>"] * SEGMENTS),
        (iris("Group", groups), SUBCLASS_OF, [f"<{EX}Product>"] * GROUPS),
        (iris("Kind", kinds), SUBCLASS_OF, iris("Group", kinds % GROUPS)),
        (iris("city", cities), TYPE, [f"<{EX}City>"] * n_cities),
        (iris("city", cities), EX + "population", literals(population, "integer")),
        (iris("product", products), TYPE, iris("Kind", kind)),
        (iris("product", products), EX + "price", literals(rng.gamma(2, 30, n_products).round(2), "double")),
        (iris("customer", customers), TYPE, iris("Segment", rng.integers(SEGMENTS, size=n))),
        (iris("customer", customers), EX + "balance", literals(balance, "double")),
        (iris("customer", customers), EX + "joined", literals(joined, "date")),
        (iris("customer", customers), EX + "note", notes),
        (iris("customer", customers), EX + "livesIn", iris("city", city)),
        (iris("customer", buyer), EX + "bought", iris("product", product)),
        (
            iris("customer", rng.integers(n, size=n_friendships)),
            EX + "knows",
            iris("customer", skewed(n, n_friendships)),
        ),
    ]
    with path.open("w", encoding="utf-8") as file:
        for subjects, predicate, values in statements:
            file.writelines(f"{s} <{predicate}> {o} .\n" for s, o in zip(subjects, values, strict=True))

    bought_from_group = np.isin(customers, buyer[kind[product] % GROUPS == 0])
    rich_in_big_city = (population[city] > np.median(population)) & (balance > 1200)
    return (bought_from_group | rich_in_big_city) ^ (rng.random(n) < FLIPPED)


def peak_bytes() -> int:
    """This process's most memory. On Linux, `ru_maxrss` would include that of its parent when it was started."""
    if (status := Path("/proc/self/status")).exists():
        return 1024 * int(status.read_text().partition("VmHWM:")[2].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def bare_load(graph: Path) -> dict[str, float]:
    store = ox.Store()
    start = time.perf_counter()
    store.bulk_load(path=graph, format=ox.RdfFormat.N_TRIPLES)
    return {"seconds": time.perf_counter() - start, "triples": len(store)}


def mine(graph: Path, labels: np.ndarray, on_disk: bool) -> dict[str, float]:
    from semkb import FeatureMiner, KnowledgeBase

    entities = [f"{EX}customer{number}" for number in range(len(labels))]
    with tempfile.TemporaryDirectory() as folder:
        with KnowledgeBase(Path(folder) / "shop.kb" if on_disk else None) as kb:
            kb.load(graph)
            start = time.perf_counter()
            table = FeatureMiner(kb, max_depth=2).fit_transform(entities, labels)
            seconds = time.perf_counter() - start
        peak = peak_bytes()
    return {
        "seconds": seconds,
        "gigabytes": peak / 1e9,
        "columns": table.shape[1],
        "accuracy": tree_accuracy(table, labels),
    }


def tree_accuracy(table, labels: np.ndarray) -> float:
    from sklearn.tree import DecisionTreeClassifier

    rows = min(len(labels), 20_000)
    X = table.iloc[:rows].select_dtypes(["number", "bool"]).to_numpy(np.float32, na_value=np.nan)
    tree = DecisionTreeClassifier(max_leaf_nodes=8, random_state=0).fit(X[::2], labels[:rows:2])
    return tree.score(X[1::2], labels[1:rows:2])


def medians(runs: int, work: Callable[..., dict[str, float]], *arguments: object) -> dict[str, float]:
    results = []
    for _ in range(runs):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            results.append(process.submit(work, *arguments).result())
    return {key: statistics.median(result[key] for result in results) for key in results[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--triples", type=int, nargs="+", default=[2_000_000], help="the sizes to run")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--on-disk", action="store_true", help="also time a store in a folder")
    arguments = parser.parse_args()

    print("| triples | entities | store | bare load, s | semkb, s | ratio | growth | peak, GB | columns | accuracy |")
    print("|---" * 10 + "|")
    first: dict[bool, float] = {}
    for triples in arguments.triples:
        with tempfile.TemporaryDirectory() as folder:
            graph = Path(folder) / "shop.nt"
            labels = write_graph(graph, triples, arguments.seed)
            bare = medians(arguments.runs, bare_load, graph)
            for on_disk in (False, True) if arguments.on_disk else (False,):
                mined = medians(arguments.runs, mine, graph, labels, on_disk)
                each = mined["seconds"] / bare["triples"]
                print(
                    f"| {bare['triples']:,.0f} | {len(labels):,} | {'on disk' if on_disk else 'in memory'} "
                    f"| {bare['seconds']:.1f} | {mined['seconds']:.1f} "
                    f"| {mined['seconds'] / bare['seconds']:.2f} | {each / first.setdefault(on_disk, each):.2f} "
                    f"| {mined['gigabytes']:.1f} "
                    f"| {mined['columns']:.0f} | {mined['accuracy']:.1%} |",
                    flush=True,
                )
    print(f"\nThe planted rule itself scores {1 - FLIPPED:.0%}.")


if __name__ == "__main__":
    main()

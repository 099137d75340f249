"""Times reading, compiling, evaluating and auditing rules, on synthetic rules and rows.

python benchmarks/rule_speed.py [--rules 1000] [--rows 1000000]
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd

from semkb import KnowledgeBase, parse_rules, read_rules
from semkb.rules.compile.theory import compile_theory
from semkb.rules.evaluation import data_of

N_COLUMNS, COLOURS, LABELS = 10, ["red", "green", "blue", "grey"], ["sick", "well"]
COMPUTING = "n0(?x, ?a) ^ n1(?x, ?b) ^ swrlb:divide(?c, ?a, ?b) ^ swrlb:greaterThan(?c, 2) -> sick(?x)"


def synthetic_rules(count: int) -> str:
    """Half of the rules define a tenth as many concepts, which the other half use."""
    random, lines, n_concepts = Random(0), [], max(count // 20, 1)
    for number in range(count):
        tests = [f"n{random.randrange(N_COLUMNS)} > {random.random():.3f}" for _ in range(3)]
        tests.append(f"c{random.randrange(N_COLUMNS)} = {random.choice(COLOURS)}")
        if number < count // 2:
            lines.append(f"concept{number % n_concepts} :- {', '.join(tests)}.")
        else:
            body = f"2 of ({', '.join(tests)}), not(concept{random.randrange(n_concepts)})"
            lines.append(f"{random.choice(LABELS)} :- {body}.")
    return "\n".join(lines)


def synthetic_table(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    numbers = {f"n{at}": random.random(rows) for at in range(N_COLUMNS)}
    return pd.DataFrame(numbers | {f"c{at}": random.choice(COLOURS, rows) for at in range(N_COLUMNS)})


@contextmanager
def timed(step: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    print(f"| {step} | {time.perf_counter() - start:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rules", type=int, default=1000)
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    text, small, kb = synthetic_rules(options.rules), synthetic_table(1000), KnowledgeBase()
    kb.add_dataset(small, "rows")
    entities = kb.dataset("rows")[0].index.tolist()
    print("| step | seconds |\n|---|---|")
    with timed(f"parse {options.rules:,} rules"):
        rules = parse_rules(text)
    with tempfile.TemporaryDirectory() as folder:
        with timed("write them as RDF"):
            rules.write(path := Path(folder) / "rules.ttl", expand=False)
        with timed("load them from RDF"):
            stored = read_rules(path)
    for name, source in (("text", rules), ("RDF", stored)):
        with timed(f"compile them from {name} for a table"):
            compile_theory(source, data_of(source, small, None)[1], LABELS)
    with timed("compile them for a graph"):
        compile_theory(rules, data_of(rules, entities, kb)[1], LABELS)
    with timed("audit them on 1,000 rows"):
        rules.audit(small, np.resize(LABELS, len(small)))
    few = parse_rules(synthetic_rules(100))
    for rows in (options.rows // 100, options.rows // 10, options.rows):
        table = synthetic_table(rows)
        with timed(f"evaluate 100 rules on {rows:,} rows"):
            few.evaluate(table)
        with timed(f"evaluate a rule that computes on {rows // 10:,} rows"):
            parse_rules(COMPUTING).evaluate(table.head(rows // 10))


if __name__ == "__main__":
    main()

"""CPU seconds of KSVM, EASVM and KBANN beside the papers' linear programs and scikit-learn's network.

Each figure is the median of three fits to 2,000 splice rows. The 100,000 rows are synthetic, and are fitted once.
Usage: python benchmarks/learner_speed.py [peers] [tuning] [scale]
"""

import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from itertools import combinations

import cvxpy as cp
import numpy as np
import pandas as pd
from rule_tasks import draw, splice
from scipy.sparse import csr_array
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from semkb import EASVMClassifier, KBANNClassifier, KSVMClassifier

ALL_X, ALL_Y, RULES = splice()
ROWS = draw(ALL_Y, 2000, 0)[0]
X, Y = ALL_X.iloc[ROWS], ALL_Y[ROWS]
BITS = pd.get_dummies(X, prefix_sep="=").astype(float)
CONSENSUS = {
    "EI": dict(zip([-3, -2, -1, *range(1, 7)], ["AC", "A", "G", "G", "T", "AG", "A", "G", "T"], strict=True)),
    "IE": dict(zip([-3, -2, -1, 1, 2], ["CT", "A", "G", "G", "GT"], strict=True)),
}
STOPS = {"EI": [(-5, -4, -3), (-4, -3, -2), (-3, -2, -1)], "IE": [(1, 2, 3), (2, 3, 4), (3, 4, 5)]}
ONE_SETTING = {
    "KSVM": KSVMClassifier(RULES, form="published", norm=1, C=1, mu=1),
    "EASVM": EASVMClassifier(RULES, explanations="exact", norm=1, C=1000, Q=1000, multi_class="vote"),
    "KBANN": KBANNClassifier(RULES, alpha=1.0),
}


def count(tests: dict[int, str]) -> np.ndarray:
    return BITS.columns.isin([f"@{at}={base}" for at, bases in tests.items() for base in bases]).astype(float)


def region(label: str, with_run: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """The label's rule as `matrix @ x <= limits`."""
    rows = [(-count({at: bases}), -1) for at, bases in CONSENSUS[label].items()]
    rows += [(count(dict(zip(at, stop, strict=True))), 2) for at in STOPS[label] for stop in ("TAA", "TAG", "TGA")]
    rows += [(-count(dict.fromkeys(range(-15, -5), "CT")), -6)] * (label == "IE" and with_run)
    return np.array([row for row, _ in rows]), np.array([limit for _, limit in rows])


def direct_ksvm() -> None:
    for positive in np.unique(Y):
        w, b, signs = cp.Variable(BITS.shape[1]), cp.Variable(), np.where(positive == Y, 1, -1)
        cost = cp.norm1(w) + cp.sum(cp.pos(1 - cp.multiply(signs, csr_array(BITS.to_numpy()) @ w + b)))
        for label in CONSENSUS:
            (matrix, limits), sign = region(label), 1 if label == positive else -1
            u = cp.Variable(len(limits), nonneg=True)
            cost += cp.norm1(matrix.T @ u + sign * w) + cp.pos(limits @ u - sign * b + 1)
        cp.Problem(cp.Minimize(cost)).solve(cp.HIGHS)


def direct_easvm() -> None:
    bits, rest = BITS.to_numpy(), np.zeros(BITS.shape)
    for label, tests in CONSENSUS.items():
        matrix, limits = region(label, with_run=False)
        explained = (bits @ matrix.T <= limits).all(axis=1) & (label == Y)
        rest[explained] = bits[explained] * (1 - count(dict.fromkeys([*tests, *np.ravel(STOPS[label])], "ACGT")))
    for pair in combinations(np.unique(Y), 2):
        w, b, rows = cp.Variable(bits.shape[1]), cp.Variable(), np.isin(Y, pair)
        hinges = cp.pos(1 - cp.multiply(np.where(Y[rows] == pair[1], 1, -1), csr_array(bits[rows]) @ w + b))
        cp.Problem(cp.Minimize(0.001 * cp.norm1(w) + cp.sum(hinges) + cp.norm1(csr_array(rest[rows]) @ w))).solve(
            cp.HIGHS
        )


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return float(np.median(times))


def fitting(learner) -> float:
    return seconds(lambda: learner.fit(X, Y))


def peers() -> None:
    print("| learner | peer s | the same setting s | times faster | default s | times faster |\n" + "|---" * 6 + "|")
    network = MLPClassifier((25,), random_state=0)
    for name, peer in {"KSVM": direct_ksvm, "EASVM": direct_easvm, "KBANN": lambda: network.fit(BITS, Y)}.items():
        theirs, one, default = seconds(peer), fitting(ONE_SETTING[name]), fitting(type(ONE_SETTING[name])(RULES))
        print(f"| {name} | {theirs:.2f} | {one:.2f} | {theirs / one:.1f} | {default:.2f} | {theirs / default:.1f} |")


def tuning() -> None:
    print("| learner | given costs s | default s | ratio |\n" + "|---" * 4 + "|")
    for fixed in (KSVMClassifier(RULES, C=0.1, mu=1), EASVMClassifier(RULES, C=0.1, Q=0.01), ONE_SETTING["KBANN"]):
        one, default = fitting(fixed), fitting(type(fixed)(RULES))
        print(f"| {type(fixed).__name__} | {one:.2f} | {default:.2f} | {default / one:.1f} |")


def scale(n_rows: int = 100_000) -> None:
    """Synthetic rows: each base is drawn from that position in the rows of a class."""
    random = np.random.RandomState(0)
    y, cells = random.choice(ALL_Y, n_rows), np.empty((n_rows, ALL_X.shape[1]), dtype=object)
    for label in np.unique(y):
        own, rows = ALL_X[label == ALL_Y].to_numpy(), y == label
        cells[rows] = np.take_along_axis(own, random.randint(len(own), size=(rows.sum(), own.shape[1])), axis=0)
    table = pd.DataFrame(cells, columns=ALL_X.columns)
    print(f"| learner | {n_rows:,} synthetic rows, s |\n|---|---|")
    for name, learner in ONE_SETTING.items():
        print(f"| {name} | {seconds(partial(type(learner)(RULES).fit, table, y), 1):.1f} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    KBANNClassifier(RULES, max_iter=1).fit(X[:20], Y[:20])  # Imports PyTorch.
    with threadpool_limits(1):
        for part in sys.argv[1:] or ["peers", "tuning", "scale"]:
            {"peers": peers, "tuning": tuning, "scale": scale}[part]()
            print(flush=True)

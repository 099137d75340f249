import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def clinic():
    """Makes a synthetic table with gaps, and labels that follow `clinic.rules` but for a share of noise."""

    def make(n, seed=0, noise=0.0, gaps=0.0):
        draw = np.random.RandomState(seed)
        table = pd.DataFrame(
            {
                "hours": draw.uniform(0, 30, n).round(1),
                "side": draw.choice(["left", "right", "both"], n),
                **{name: draw.rand(n) < 0.5 for name in ("nausea", "light", "sound", "tears")},
                **{f"noise{i}": draw.randn(n) for i in range(8)},
            }
        )
        migraine = (table["hours"] >= 12) & (table[["nausea", "light", "sound"]].sum(axis=1) >= 2)
        cluster = (table["hours"] < 12) & (table["side"] != "both")
        labels = np.select([migraine, cluster], ["migraine", "cluster"], "tension").astype(object)
        labels = np.where(draw.rand(n) < noise, draw.permutation(labels), labels)
        table = table.astype(dict.fromkeys(["nausea", "light", "sound", "tears"], "boolean"))
        return table.mask(draw.rand(*table.shape) < gaps), labels

    make.rules = """
        migraine :- hours >= 12, sensitive.
        sensitive :- 2 of (nausea, light, sound).
        cluster :- hours < 12, side in {left, right}.
    """
    return make


@pytest.fixture
def random_rule():
    """Makes a random body over the columns a to d, and a function that gives its truth (0, 0.5 or 1) in a row."""
    tests = {
        "a": lambda row: row["a"],
        "b": lambda row: row["b"],
        "c = x": lambda row: row["c"] and row["c"] == "x",
        "c in {y, z}": lambda row: row["c"] and row["c"] != "x",
        "d > 1.5": lambda row: None if row["d"] is None else row["d"] > 1.5,
        "d <= 2.5": lambda row: None if row["d"] is None else row["d"] <= 2.5,
        "missing(b)": lambda row: row["b"] is None,
    }

    def make(pick, depth=3):
        if not depth or pick.random() < 0.15:
            text = pick.choice(list(tests))
            return text, lambda row: 0.5 if (found := tests[text](row)) is None else float(found)
        if pick.random() < 0.25:
            text, truth = make(pick, depth - 1)
            return f"not({text})", lambda row: 1 - truth(row)
        texts, truths = zip(*(make(pick, depth - 1) for _ in range(pick.randint(2, 3))), strict=True)
        k = pick.randint(1, len(texts))
        return f"{k} of ({', '.join(texts)})", lambda row: sorted(truth(row) for truth in truths)[-k]

    return make


@pytest.fixture
def truth_table():
    """Every row over the columns a to d, with unknown cells, as dicts and as a table."""
    flags = (False, True, None)
    rows = [
        {"a": a, "b": b, "c": c, "d": d}
        for a in flags
        for b in flags
        for c in ("x", "y", "z", None)
        for d in (1.0, 2.0, 3.0, None)
    ]
    return rows, pd.DataFrame(rows).astype({"a": "boolean", "b": "boolean"})

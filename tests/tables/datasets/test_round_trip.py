import datetime
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal, assert_series_equal

from semkb import KnowledgeBase
from semkb.errors import InputError

MOMENTS = st.datetimes(datetime.datetime(1700, 1, 1), datetime.datetime(2200, 1, 1))
ANYTHING = st.one_of(st.booleans(), st.integers(), st.floats(), st.text(), st.dates(), MOMENTS, st.times(), st.binary())
CELLS = [
    ("int8", st.integers(-128, 127)),
    ("uint64", st.integers(0, 2**64 - 1)),
    ("Int64", st.none() | st.integers(-(2**63), 2**63 - 1)),
    ("float64", st.floats()),
    ("float32", st.floats(width=32)),
    ("Float64", st.none() | st.floats(allow_nan=False)),
    ("bool", st.booleans()),
    ("boolean", st.none() | st.booleans()),
    (None, st.none() | st.text()),
    ("string[python]", st.none() | st.text()),
    (pd.ArrowDtype(pa.string()), st.none() | st.text()),
    (pd.CategoricalDtype(["low", "high", "unused"], ordered=True), st.sampled_from(["low", "high", None])),
    ("category", st.integers(0, 3)),
    ("datetime64[s]", st.none() | st.dates()),
    ("datetime64[ns, Europe/Brussels]", st.none() | MOMENTS.map(lambda m: m.replace(tzinfo=datetime.UTC))),
    ("timedelta64[us]", st.none() | st.timedeltas(datetime.timedelta(-999), datetime.timedelta(999))),
    (object, st.none() | ANYTHING | st.decimals(allow_nan=False) | st.lists(st.text(), max_size=2)),
]


@st.composite
def tables(draw):
    rows = draw(st.integers(0, 5))
    columns = {}
    for name in draw(st.lists(st.text(max_size=5), min_size=1, max_size=6, unique=True)):
        dtype, cell = draw(st.sampled_from(CELLS))
        columns[name] = pd.Series(draw(st.lists(cell, min_size=rows, max_size=rows)), dtype=dtype)
    return pd.DataFrame(columns)


def assert_holds(kb, table, target=None):
    X, y = kb.dataset("t")
    assert X.index.name == "entity"
    table = table.set_axis(X.index)
    if target is None:
        assert y is None
    else:
        assert_series_equal(y, table.pop(target), check_exact=True)
    assert_frame_equal(X, table, check_exact=True)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(tables(), st.booleans())
def test_any_table_comes_back(table, labelled):
    target = table.columns[-1] if labelled else None
    kb = KnowledgeBase()
    kb.add_dataset(table, name="t", target=target)
    assert_holds(kb, table, target)


@pytest.fixture
def awkward():
    return pd.DataFrame(
        {
            "who": ["urn:p:2", "<urn:p:1>", "urn:p:2"],
            "label": pd.Categorical(["b", None, "a"], categories=["b", "a"]),
            "big": pd.Series([10**30, True, Decimal("1.50")], dtype=object),
            "single": np.array([16777216, 0.1, np.nan], dtype=np.float32),
            "band": pd.cut([1, 5, 9], [0, 3, 10]),
            "month": pd.period_range("2024-01", periods=3, freq="M"),
            "rare": pd.arrays.SparseArray([0, 0, 3]),
            7: pd.date_range("2024-03-31", periods=3, tz="Europe/Brussels"),
        },
        index=[5, 5, 1],
    )


def test_survives_reopening_pickling_and_an_export(awkward, tmp_path):
    with KnowledgeBase(tmp_path / "kb") as kb:
        kb.add_dataset(awkward, name="t", entity="who", target="label")
    with KnowledgeBase(tmp_path / "kb") as kb:
        assert_holds(kb, awkward, "label")
        assert_holds(pickle.loads(pickle.dumps(kb)), awkward, "label")
        kb.export(tmp_path / "all.nq")
    copy = KnowledgeBase()
    copy.load(tmp_path / "all.nq")
    assert_holds(copy, awkward, "label")
    assert list(copy.dataset("t")[0].index) == ["urn:p:2", "urn:p:1", "urn:p:2"]


def test_what_others_state_about_the_rows_changes_nothing(awkward):
    kb = KnowledgeBase()
    kb.add_dataset(awkward, name="t", entity="who")
    kb.add_dataset(awkward.assign(single=9.0), name="other", entity="who")
    assert_holds(kb, awkward)
    kb.remove("other")
    assert_holds(kb, awkward)


def test_a_column_that_is_too_long_for_one_literal_comes_back_from_an_export(tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"scan": pd.Series([random.bytes(2**19) for _ in range(17)], dtype=object)})
    kb, restored = KnowledgeBase(), KnowledgeBase()
    kb.add_dataset(table, "scans")
    kb.export(tmp_path / "all.nq")
    restored.load(tmp_path / "all.nq")
    assert restored.dataset("scans")[0]["scan"].tolist() == table["scan"].tolist()
    with pytest.raises(InputError, match="over 16 MiB"):
        kb.add_dataset(pd.DataFrame({"text": ["a" * (2**24 + 1)]}), "long")

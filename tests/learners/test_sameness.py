import networkx as nx
import numpy as np
import pandas as pd
import pytest

from semkb import KnowledgeTreeClassifier
from semkb.features.columns import read_columns
from semkb.learners.sameness import Key, Sameness


def grouping(cells, n_folds=5):
    return Sameness.of(len(cells), {}, read_columns(pd.DataFrame(cells))).grouping(n_folds)


@pytest.mark.parametrize("seed", range(5))
def test_groups_are_the_rows_that_chains_of_shared_values_join(seed):
    draw = np.random.RandomState(seed)
    cells = np.where(draw.rand(200, 4) < 0.3, np.nan, draw.randint(0, [6, 6, 6, 500], (200, 4)))
    values = read_columns(pd.DataFrame(cells[:, :3]))
    numbers = Sameness(200, {"keyed": Key.of(cells[:, 3])}, Sameness.of(200, {}, values).repeats).grouping(2).numbers
    links = [(row, str(cells[row, :3])) for row in range(200)]
    links += [(row, f"key {key}") for row, key in enumerate(cells[:, 3]) if not np.isnan(key)]
    expected = {frozenset(part.intersection(range(200))) for part in nx.connected_components(nx.Graph(links))}
    assert {frozenset(np.flatnonzero(numbers == number).tolist()) for number in numbers} == expected


def test_the_note_says_whether_repeats_were_kept_together():
    cells = np.random.RandomState(0).rand(40, 3)
    assert grouping(cells).note == ""
    assert grouping(np.tile(cells, (3, 1)), 4).note == "Kept in one fold: repeated rows (120 examples in 40 groups)."
    split = grouping(np.tile(cells, (3, 1)), 5)
    assert "only 40 distinct rows among 120" in split.note and split.numbers.tolist() == list(range(120))


def test_rows_that_agree_by_chance_are_separate_cases():
    assert grouping(np.random.RandomState(0).randint(0, 4, (2000, 3))).numbers.max() == 1999


@pytest.mark.parametrize("n_rows", [20, 100])
def test_one_repeat_stays_in_one_fold(n_rows):
    cells = np.array([divmod(n % (n_rows - 1), 10) for n in range(n_rows)])
    numbers, note = grouping(cells)
    assert numbers.tolist() == [*range(n_rows - 1), 0]
    assert note == f"Kept in one fold: repeated rows ({n_rows} examples in {n_rows - 1} groups)."


def test_a_repeat_is_split_if_each_row_must_be_a_fold():
    cells = np.array([divmod(n % 19, 10) for n in range(20)])
    assert grouping(cells, 20).numbers.tolist() == list(range(20))


def test_a_learner_does_not_take_repeats_for_a_pattern():
    cells = np.random.RandomState(0).randint(0, 10, (60, 6))
    assert KnowledgeTreeClassifier().fit(np.tile(cells, (4, 1)), np.arange(240) % 2).n_tests_ <= 2

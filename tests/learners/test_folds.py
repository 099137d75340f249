import numpy as np
import pytest

from semkb.learners.folds import stratified_folds

CLASSES = np.random.RandomState(0).permutation([0] * 61 + [1] * 28 + [2])
GROUPS = np.random.RandomState(1).randint(30, size=90) * 7


def held_out(*arguments):
    return [test.tolist() for _, test in stratified_folds(*arguments)]


@pytest.mark.parametrize("groups", [None, GROUPS, GROUPS.astype(str)])
def test_each_row_is_tested_once_and_trains_in_the_other_folds(groups):
    folds = list(stratified_folds(CLASSES, groups, 5, 0))
    assert len(folds) == 5 and sorted(np.concatenate([test for _, test in folds])) == list(range(90))
    for train, test in folds:
        assert sorted([*train, *test]) == list(range(90))
        assert groups is None or not set(groups[train]) & set(groups[test])


def test_classes_and_sizes_are_spread_evenly():
    counts = np.array([np.bincount(CLASSES[test], minlength=3) for test in held_out(CLASSES, None, 4, 0)])
    assert np.ptp(counts, axis=0).max() == np.ptp(counts.sum(axis=1)) == 1


@pytest.mark.parametrize("seed", range(5))
def test_single_rows_are_dealt_as_groups_of_equal_size_are(seed):
    pairs = held_out(np.tile(CLASSES, 2), np.tile(np.arange(90), 2), 4, seed)
    assert held_out(CLASSES, None, 4, seed) == [[row for row in test if row < 90] for test in pairs]


def test_the_seed_decides_the_folds():
    first = held_out(CLASSES, GROUPS, 5, 3)
    assert first == held_out(CLASSES, GROUPS, 5, np.random.RandomState(3)) != held_out(CLASSES, GROUPS, 5, 4)


@pytest.mark.parametrize("groups", [np.arange(3), np.arange(6) % 3])
def test_few_groups_give_fewer_folds_and_none_is_empty(groups):
    assert [len(test) for test in held_out(groups % 2, groups, 5, 0)] == [len(groups) // 3] * 3


def test_a_sample_takes_whole_groups_and_leaves_the_others_out_of_training_too():
    for train, test in stratified_folds(CLASSES, GROUPS, 3, 0, max_groups=10):
        used = np.union1d(train, test)
        assert len(set(GROUPS[used])) == 10 and used.tolist() == np.flatnonzero(np.isin(GROUPS, GROUPS[used])).tolist()

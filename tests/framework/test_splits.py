from collections import Counter
from dataclasses import replace

import pytest
from numpy.random import default_rng

from hmmx import DataError
from hmmx.testing import toy_samples
from hmmx_datasets.splits import Auto, Given, Groups, LeaveOneOut, Stratified

SAMPLES = toy_samples(per_class=6)
UNGROUPED = [replace(sample, group=None) for sample in SAMPLES]


def groups(samples):
    return {sample.group for sample in samples}


@pytest.mark.parametrize(
    "split", [Auto(), Groups(), Groups(n_folds=4), Stratified(), LeaveOneOut()]
)
def test_each_sample_is_tested_once_and_never_by_its_own_model(split):
    folds = split.folds(SAMPLES, default_rng(0))
    assert Counter(sample for fold in folds for sample in fold.test) == Counter(SAMPLES)
    assert all(set(fold.train) == set(SAMPLES) - set(fold.test) for fold in folds)


def test_auto_prefers_the_given_split_then_groups_then_strata():
    marked = [replace(s, part="test" if s.group == "0" else "train") for s in SAMPLES]
    assert [len(Auto().folds(s, default_rng(0))) for s in (marked, SAMPLES, UNGROUPED)] == [1, 6, 5]


def test_strata_are_even():
    for fold in Stratified(n_folds=3).folds(SAMPLES, default_rng(0)):
        assert set(Counter(sample.truth.label for sample in fold.test).values()) == {2}


def test_learning_curves_thin_only_the_training_side():
    folds = Groups(train_groups=3, per_class=2, repeats=2).folds(SAMPLES, default_rng(0))
    assert len(folds) == 12
    for fold in folds:
        assert (len(fold.train), len(fold.test)) == (6, 3)
        assert len(groups(fold.train)) <= 3
        assert not groups(fold.train) & groups(fold.test)


def test_validation_holds_out_whole_groups_or_a_share_of_each_class():
    held = Auto(validation=0.3).hold_out(SAMPLES, default_rng(0))
    assert (len(groups(held.train)), len(groups(held.test))) == (4, 2)
    held = Auto(validation=0.3).hold_out(UNGROUPED, default_rng(0))
    assert set(Counter(sample.truth.label for sample in held.test).values()) == {2}


@pytest.mark.parametrize(
    ("split", "samples", "message"),
    [
        (Given(), SAMPLES, "0 samples as train"),
        (Groups(), UNGROUPED, "has no group"),
        (Groups(train_groups=9), SAMPLES, "has 5 groups"),
        (Stratified(), SAMPLES[:1], "at least two"),
    ],
)
def test_impossible_splits_say_why(split, samples, message):
    with pytest.raises(DataError, match=message):
        split.folds(samples, default_rng(0))

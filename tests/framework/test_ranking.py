import json
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from hmmx.experiment.ranking import differing, margin, rank


def run(values, samples="same", seed="0", **params):
    parts = json.dumps({"samples": samples, "values": list(values)})
    return SimpleNamespace(
        data=SimpleNamespace(
            params={"seed": seed} | {key.replace("__", "."): v for key, v in params.items()},
            metrics={"accuracy": np.mean(values)},
            tags={"ranked_by": "accuracy", "parts": parts},
        )
    )


def test_the_interval_over_folds_is_students():
    values = [0.8, 0.9, 0.85, 0.7]
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert margin([values]) == pytest.approx((high - low) / 2)


def test_identical_seeds_do_not_narrow_the_interval():
    assert margin([[0.8, 0.9, 0.7]] * 5) == pytest.approx(margin([[0.8, 0.9, 0.7]]))


def test_gaps_are_judged_in_pairs():
    folds = np.array([0.5, 0.9, 0.7, 0.6, 0.8])
    rows = rank(
        [
            run(folds - [0.02, 0.03, 0.02, 0.03, 0.02], model="steadily"),
            run(folds, model="top"),
            run(folds - [0.3, -0.1, 0.1, -0.1, 0], model="erratic"),
            run(folds - 0.3, "other folds", model="unpaired"),
        ]
    )
    assert [(row.params["model"], row.verdict) for row in rows] == [
        ("top", "best"),
        ("steadily", "worse"),
        ("erratic", "within noise"),
        ("unpaired", ""),
    ]


def test_only_settings_that_differ_are_shown():
    rows = rank(
        [
            run([1], model="a", model__name="a", model__size="1", model__own="3", task="t"),
            run([1], model="a", model__name="a", model__size="2", model__own="3", task="t"),
            run([1], model="b", model__name="b", model__size="1", model__own="4", task="t"),
        ]
    )
    assert differing(rows) == ["model", "model.size"]

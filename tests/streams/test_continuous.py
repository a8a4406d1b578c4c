"""Whole experiments on streams: a user's tables, and the benchmarks' loaders."""

import numpy as np
import pandas as pd
import pytest
from numpy.random import default_rng

from hmmx import DataError
from hmmx.experiment.predictor import Predictor
from hmmx.samples import labels_of, segments_of
from hmmx.streaming import frames_of
from hmmx_datasets.boston import Boston
from hmmx_datasets.gesture_phase import GesturePhase
from hmmx_datasets.utkinect import UtKinect

LEVELS = {"sit": (0, 0), "stand": (3, 0), "wave": (0, 3)}


@pytest.fixture
def table():
    """Four recordings, each of twelve stretches at three levels."""
    rng, parts = default_rng(0), []
    for name in "abcd":
        words = np.array(list(LEVELS))[np.cumsum(rng.integers(1, 3, 12)) % 3]
        labels = np.repeat(words, rng.integers(20, 40, 12))
        x, y = rng.normal([LEVELS[label] for label in labels], 0.5).T
        parts.append(pd.DataFrame({"id": name, "x": x, "y": y, "label": labels}))
    return pd.concat(parts)


@pytest.fixture
def run(experiment, tmp_path):
    def on(table, *overrides):
        table.to_csv(tmp_path / "frames.csv", index=False)
        return experiment("experiment=continuous", "data.path=frames.csv", *overrides)

    return on


def test_a_label_column_and_the_segments_that_a_run_writes_both_teach(run, table, tmp_path):
    result = run(table)
    assert result.metrics["accuracy"] > 0.9 and result.ranked_by == "f1_at_50"
    (tmp_path / "artifacts" / "segments.csv").rename("truth.csv")
    assert run(table.drop(columns="label"), "data.segments=truth.csv").metrics["f1_at_50"] > 0.9


def test_transcripts_alone(run, table):
    words = table.groupby("id").label.agg(lambda s: " ".join(g.label for g in segments_of(s)))
    words.rename("transcript").to_csv("words.csv")
    result = run(table.drop(columns="label"), "data.segments=words.csv")
    assert result.ranked_by == "word_accuracy" and result.metrics["word_accuracy"] > 0.8
    assert "accuracy" not in result.metrics


def test_one_unlabelled_recording_is_segmented(run, table, tmp_path):
    lone = table[table.id == "a"]
    assert "accuracy" not in run(lone[["x", "y"]], "model.n_labels=3").metrics
    found = pd.read_csv(tmp_path / "artifacts" / "predictions.csv")
    counts = pd.crosstab(np.repeat(found.predicted, found.end - found.start).array, lone.label)
    assert counts.max(axis=1).sum() > 0.85 * len(lone)


def test_discovery_needs_no_count_and_is_not_misled_by_the_changes(run, table):
    assert run(table, "task.supervision=none").metrics["accuracy"] > 0.97


def test_the_default_pipeline_streams_online(run, table):
    result = run(table[table.id == "a"], "decoder=online")
    assert result.metrics["latency_frames_max"] <= 10
    other = table[table.id == "b"]
    frames = frames_of({"signal": other[["x", "y"]].to_numpy()})
    labels = labels_of(list(Predictor(result.model).follow(frames)), len(other))
    assert np.mean(labels == other.label) > 0.85


@pytest.mark.parametrize("dataset", [Boston, GesturePhase, UtKinect])
def test_a_missing_benchmark_says_where_to_get_it(dataset, tmp_path):
    with pytest.raises(DataError, match="Get it from"):
        dataset(tmp_path).samples()


@pytest.mark.data("boston")
def test_boston(data_dir):
    samples = {sample.id: sample for sample in Boston(data_dir / "boston").samples()}
    test = [sample for sample in samples.values() if sample.part == "test"]
    assert (len(samples), len(test), sum(len(s.segments()) for s in test)) == (201, 40, 178)
    assert samples["1"].segments()[1:] == [(22, 51, "WRITE"), (51, 78, "HOMEWORK")]


@pytest.mark.data("utkinect")
def test_utkinect(data_dir):
    recordings = UtKinect(data_dir / "utkinect").samples()
    clips = UtKinect(data_dir / "utkinect", continuous=False).samples()
    assert (len(recordings), len(clips), len({clip.group for clip in clips})) == (20, 199, 10)
    assert [segment.label for segment in recordings[0].segments()[6:8]] == ["pull", "push"]
    start, end, _ = recordings[0].segments()[0]
    assert np.array_equal(clips[0].streams["signal"], recordings[0].streams["signal"][start:end])


@pytest.mark.data("gesture_phase")
def test_gesture_phase(data_dir):
    samples = GesturePhase(data_dir / "gesture_phase").samples()
    assert "".join(sample.group for sample in samples) == "aaabbcc"
    assert len({segment.label for sample in samples for segment in sample.segments()}) == 5

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.random import default_rng

from hmmx import DataError, Outcome, Prediction, Sample, Segment, Truth
from hmmx.experiment.artifacts import prediction_table
from hmmx.samples import BACKGROUND, labels_of
from hmmx_datasets.splits import Auto
from hmmx_tasks.classify import Classify
from hmmx_tasks.recognize import Recognize
from hmmx_tasks.segment_scores import count_hits, word_errors

TRUE = [Segment(0, 10, "a"), Segment(15, 25, "b"), Segment(25, 35, "b")]
FOUND = [Segment(0, 5, "a"), Segment(5, 15, BACKGROUND), Segment(15, 35, "b"), Segment(35, 40, "c")]


def recording(name="r", part=None, **truth):
    return Sample(name, {"signal": np.zeros((40, 1))}, Truth(**truth), part=part, fps=10)


def outcome(found=FOUND, **truth):
    return Outcome(recording(**truth), Prediction(segments=found))


@given(st.text("abc", max_size=7), st.text("abc", max_size=7))
def test_word_errors_equal_the_recursive_definition(truth, predicted):
    @cache
    def best(a, b):
        """Edits, substitutions, deletions, insertions."""
        if not a or not b:
            return len(a) + len(b), 0, len(a), len(b)
        wrong = int(a[0] != b[0])
        moves = [(1, 1, (wrong, wrong, 0, 0)), (1, 0, (1, 0, 1, 0)), (0, 1, (1, 0, 0, 1))]
        return min(tuple(np.add(best(a[i:], b[j:]), cost)) for i, j, cost in moves)

    _, substitutions, deletions, insertions = best(truth, predicted)
    assert word_errors(truth, predicted) == (deletions, substitutions, insertions)


def test_a_true_segment_is_hit_once_and_by_half_the_union():
    truth = [Segment(10, 20, "a")]
    assert count_hits(truth, [Segment(10, 15, "a"), Segment(15, 20, "a")]) == 1
    assert count_hits(truth, [Segment(0, 20, "a")]) == 1
    assert count_hits(truth, [Segment(16, 20, "a"), Segment(0, 21, "a"), Segment(10, 20, "b")]) == 0


def test_metrics_of_a_worked_example():
    metrics = Recognize().score([outcome(segments=TRUE)])
    assert metrics == pytest.approx(
        {"accuracy": 30 / 40, "macro_f1": (2 / 3 + 1 + 1 / 2 + 0) / 4, "f1_at_50": 2 * 2 / 6}
        | {"words": 3, "deletions": 0, "substitutions": 1, "insertions": 0}
        | {"word_accuracy": 2 / 3, "edit_score": 2 / 3}
    )


def test_metrics_are_left_out_where_their_truth_is():
    metrics = Recognize().score([outcome(transcript=["b"])])
    assert (metrics["word_accuracy"], metrics["insertions"]) == (-1, 2)
    assert "accuracy" not in metrics and "f1_at_50" not in metrics
    assert Recognize().score([outcome()]) == {}


def test_discovered_labels_are_matched_to_the_true_ones():
    found = [Segment(0, 10, "2"), Segment(10, 15, "0"), Segment(15, 35, "1"), Segment(35, 40, "3")]
    metrics = Recognize(supervision="none").score([outcome(found, segments=TRUE)])
    assert metrics["accuracy"] == 35 / 40


def test_files(tmp_path):
    outcomes = [outcome(segments=TRUE), outcome([], name="$x_$")]
    Recognize().report(outcomes, tmp_path)
    segments = pd.read_csv(tmp_path / "segments.csv").to_numpy().tolist()
    assert segments == [["r", 0, 5, "a"], ["r", 15, 35, "b"], ["r", 35, 40, "c"]]
    assert all((tmp_path / name).stat().st_size for name in ("timeline.png", "confusion.png"))
    rows = prediction_table(Recognize(), outcomes)
    assert rows.predicted.tolist() == ["a", BACKGROUND, "b", "c", BACKGROUND]
    assert rows.end_seconds.tolist() == [0.5, 1.5, 3.5, 4, 4]
    assert rows.truth[2] == "b"


def folds(samples, **settings):
    return Recognize(**settings).folds(samples, Auto(), default_rng(0))


def test_without_labels_everything_is_fitted_and_segmented():
    sample = recording()
    ((fold),) = folds([sample])
    assert (len(fold.train), fold.test) == (1, [sample])
    ((fold),) = folds([recording(segments=TRUE)], supervision="none")
    assert (fold.train[0].truth, fold.test[0].truth.segments) == (Truth(), TRUE)


def test_unlabelled_recordings_are_predicted_but_not_learned_from():
    samples = [recording("a", segments=TRUE), recording("b", segments=TRUE), recording("c")]
    ids = [([s.id for s in f.train], [s.id for s in f.test]) for f in folds(samples)]
    assert sorted(ids) == [(["a"], ["b"]), (["a", "b"], ["c"]), (["b"], ["a"])]
    with pytest.raises(DataError, match="no labelled segment"):
        folds([replace(samples[0], part="test"), replace(samples[2], part="train")])


def test_training_on_transcripts_sees_no_boundaries():
    for fold in folds([recording(n, segments=TRUE) for n in "ab"], supervision="transcripts"):
        assert fold.train[0].truth == Truth(transcript=["a", "b", "b"])
        assert fold.test[0].truth.segments == TRUE


def test_a_lone_recording_is_cross_validated_in_stretches():
    divided = folds([recording(segments=TRUE)])
    pieces = sorted((s for fold in divided for s in fold.test), key=lambda piece: piece.offset)
    assert all(
        len(fold.train) == 4 and fold.test[0].id not in {s.id for s in fold.train}
        for fold in divided
    )
    labels = np.concatenate([labels_of(piece.segments(), piece.n_frames) for piece in pieces])
    assert labels.tolist() == labels_of(TRUE, 40).tolist()
    rows = prediction_table(Recognize(), [Outcome(pieces[2], Prediction(segments=[]))])
    assert rows[["id", "start", "end"]].to_numpy().tolist() == [["r", 16, 24]]


def test_a_model_may_spell_its_labels_otherwise_than_the_truth():
    shouted = [segment._replace(label=segment.label.upper() + "X") for segment in TRUE]
    truth = [segment._replace(label=segment.label.lower() + "x") for segment in TRUE]
    assert Recognize().score([outcome(shouted, segments=truth)])["f1_at_50"] == 1
    clip = Outcome(recording(label="walk"), Prediction("Walk"))
    assert Classify().score([clip])["accuracy"] == 1

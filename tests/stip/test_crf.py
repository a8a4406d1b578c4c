from dataclasses import replace
from itertools import groupby, product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from hmmx import DataError, Sample, Segment, Truth, testing
from hmmx.samples import BACKGROUND, labels_of
from hmmx_decoders.beam import Beam, Online
from hmmx_decoders.exact import Posterior, Viterbi
from hmmx_stip.codebook import Codebook
from hmmx_stip.crf import DurationCrf
from hmmx_stip.weights import Stretch, log_odds

DECODERS = [Viterbi(), Posterior(), Beam(), Online()]


def fitted(train, goal="label", **settings):
    model = DurationCrf(**settings)
    model.goal_ = goal
    model.fit(train, np.random.default_rng(0))
    return model


def spelled(text, **truth):
    """A frame per letter, which holds that letter's word alone."""
    words = np.array([[letter == word for word in "abc-"] for letter in text], float)
    return Sample(text, {"codewords": words, "features": words}, Truth(**truth))


def letters(prediction, n_frames):
    return "".join(label[0] for label in labels_of(prediction.segments, n_frames))


@pytest.fixture(scope="module")
def coded(described):
    """Three people to train on, and a fourth."""
    codebook = Codebook()
    codebook.fit(described[:21], np.random.default_rng(0))
    samples = [replace(s, streams={**s.streams, **codebook(s.streams)}) for s in described]
    return samples[:21], samples[21:]


@pytest.mark.parametrize("decoder", DECODERS)
@pytest.mark.parametrize("goal", ["label", "segments"])
def test_it_repeats_saves_and_streams(coded, goal, decoder):
    model = DurationCrf()
    model.goal_ = goal
    testing.check_model(model, decoder, coded[0])


@pytest.mark.parametrize("decoder", DECODERS)
def test_sides_directions_order_and_stillness_are_told_apart(coded, decoder):
    train, test = coded
    model = fitted(train)
    assert [model.predict(s.streams, decoder).label for s in test] == [s.truth.label for s in test]


def test_log_odds_are_those_of_the_thesis():
    stretches = [Stretch(np.array([[6.0, 2, 0]]), 0, 0), Stretch(np.array([[1.0, 2, 5]]), 1, 0)]
    weights, _ = log_odds(stretches, 2, 1)
    expected = np.log(np.array([6, 2, 1]) / 9 / (np.array([1, 2, 5]) / 8))
    assert_allclose(weights, np.column_stack([expected, -expected]))


def test_scores_equal_enumeration_over_actions_and_durations():
    train = [spelled("aab", label="a"), spelled("bcbb", label="b")]
    model, test = fitted(train, "segments", weights="log_odds", n_phases=1), spelled("abcba")
    frames, graph = test.streams["codewords"] @ model.weights_, model.graph_
    follows = np.zeros((2, 2))
    follows[graph.sources, graph.targets] = graph.weights
    totals = []
    for actions, begins in product(product((0, 1), repeat=5), product((0, 1), repeat=4)):
        total, age = graph.start[actions[0]] + frames[range(5), actions].sum(), 1
        for before, now, anew in zip(actions, actions[1:], begins, strict=False):
            stay, leave = model.stays_.hazards(before, age)
            total += leave + follows[before, now] if anew else stay if before == now else -np.inf
            age = 1 if anew else age + 1
        totals.append(total)
    assert_allclose(model.predict(test.streams, Viterbi()).score, max(totals))
    assert_allclose(model.predict(test.streams, Posterior()).score, np.logaddexp.reduce(totals))


def test_durations_overrule_a_stray_frame():
    model = fitted([spelled(x * 12, label=x) for x in "ab"], "segments")
    found = model.predict(spelled("aaaaabaaaaaabbbbbbbbbbbb").streams, Viterbi())
    assert letters(found, 24) == "a" * 12 + "b" * 12


@pytest.mark.parametrize("decoder", [Viterbi(), Beam(), Online()])
def test_the_grammar_is_obeyed(decoder):
    train, test = [spelled(x * 9, label=x) for x in "abc"], spelled("a" * 9 + "c" * 9)

    def order(**settings):
        found = fitted(train, "segments", **settings).predict(test.streams, decoder)
        return "".join(letter for letter, _ in groupby(letters(found, 18)))

    assert order() == "ac"
    assert "ac" not in order(grammar={"c": ["b"]})


def test_gaps_between_segments_are_background():
    text = "-" * 8 + "a" * 9 + "-" * 8 + "c" * 9 + "-" * 8
    segments = [Segment(8, 17, "a"), Segment(25, 34, "c")]
    sample = spelled(text, segments=segments)
    found = fitted([sample], "segments").predict(sample.streams, Viterbi())
    assert [s for s in found.segments if s.label != BACKGROUND] == segments


@pytest.mark.parametrize("length", [1, 2, 500])
def test_a_clip_of_any_length_gets_its_label(length):
    model = fitted([spelled("a", label="a"), spelled("b" * 2, label="b")])
    assert model.predict(spelled("b" * length).streams, Viterbi()).label == "b"


def test_overlays_hold_points_box_and_label(coded):
    train, test = coded
    overlay = fitted(train).predict(test[0].streams, Viterbi()).overlays[9]
    assert overlay.text.startswith("raise_left")
    assert overlay.boxes[0, 0] < overlay.points[:, 0].mean() < overlay.boxes[0, 2] < 50


def test_transcripts_alone_are_refused():
    with pytest.raises(DataError, match="labelled clips or segments"):
        fitted([spelled("aabb", transcript=["a", "b"])], "segments")

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hmmx import ConfigError, DataError, testing
from hmmx_stip.actor import Placed
from hmmx_stip.codebook import Codebook
from hmmx_stip.vocabulary import Vocabulary


def fitted(samples, **settings):
    codebook = Codebook(**settings)
    codebook.fit(samples, np.random.default_rng(0))
    return codebook


def among(samples, *labels):
    return [sample for sample in samples if sample.truth.label in labels]


@pytest.mark.parametrize("symbols", [None, True, False])
def test_it_repeats_saves_and_streams(described, symbols):
    testing.check_feature(Codebook(8, symbols), described[:7])
    testing.check_feature(Codebook(8, symbols))


def test_features_become_symbols_whatever_their_units():
    samples = testing.toy_samples()
    scaled = [
        replace(s, streams={"features": s.streams["features"] * (1e6, 1e-3)}) for s in samples
    ]
    symbols = [fitted(each, n_words=6)(each[0].streams)["features"] for each in (samples, scaled)]
    assert symbols[0].shape == (24, 1)
    assert_array_equal(*symbols)


def test_missing_values_are_left_out_of_the_distance():
    words = Vocabulary(np.array([[0.0, 0.0], [1.0, 9.0]]))
    assert words.nearest(np.array([[0.9, np.nan], [0.9, 0.0]])).tolist() == [1, 0]
    output = fitted(testing.toy_samples())({"features": np.array([[np.nan] * 2, [0.5, np.nan]])})
    assert np.isnan(output["features"][:, 0]).tolist() == [True, False]


def test_there_are_no_more_words_than_distinct_rows():
    rows = np.repeat([[0.0], [1.0], [5.0]], 10, axis=0)
    words = Vocabulary.learn(rows, 32, np.random.default_rng(0))
    assert_allclose(np.sort(words.centres[:, 0]), [0, 1, 5], atol=1e-9)


def test_mirroring_is_on_unless_it_would_merge_classes(described):
    sided, other = (among(described, "raise_right", x) for x in ("raise_left", "lower_right"))
    assert not list(fitted(sided).augment(sided[0].streams))
    assert len(list(fitted(other).augment(other[0].streams))) == 1
    assert list(fitted(sided, mirror=True).augment(sided[0].streams))
    assert not list(fitted(other, mirror=False).augment(other[0].streams))


def test_a_mirrored_copy_looks_like_the_other_side(described):
    codebook, (left, right) = fitted(described, mirror=True), described[:2]
    (copy,) = codebook.augment(left.streams)
    means = [
        s["residuals"].mean(0) for s in (copy, codebook(left.streams), codebook(right.streams))
    ]
    assert np.linalg.norm(means[0] - means[2]) < 0.7 * np.linalg.norm(means[0] - means[1])


def test_the_actor_is_the_main_cluster_or_the_given_box():
    crowd = np.random.default_rng(0).normal((40, 50), 5, (20, 2))
    points = [np.empty((0, 2)), np.vstack([crowd, [[170, 20]]])]
    streams = {"points": points, "frame_size": np.array([[180, 100]] * 2)}
    placed = Placed.of(streams)
    assert np.isnan(placed.boxes[0]).all()
    assert_allclose(placed.boxes[1].reshape(2, 2).mean(axis=0), (40, 50), atol=3)
    assert placed.weights[:-1].min() > 0.9 > 0.01 > placed.weights[-1]
    boxed = Placed.of(streams | {"boxes": np.array([[np.nan] * 4, [160, 0, 180, 40]])})
    assert boxed.weights[-1] > 0.9 > 0.01 > boxed.weights[:-1].max()


def test_unusable_training_names_the_cause(described):
    with pytest.raises(DataError, match="Nothing moves"):
        fitted(among(described, "still"))
    with pytest.raises(ConfigError, match="residuals=false"):
        fitted(described, n_words=4000)


def test_a_model_that_learned_from_boxes_needs_them(described):
    boxes = np.tile([10.0, 5, 70, 60], (18, 1))
    codebook = fitted([replace(s, streams={**s.streams, "boxes": boxes}) for s in described[:2]])
    with pytest.raises(DataError, match="has no boxes"):
        codebook(described[0].streams)

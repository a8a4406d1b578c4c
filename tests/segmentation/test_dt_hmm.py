from dataclasses import replace

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from hmmx import GaussianMixture, testing
from hmmx.inference.threads import thread_limit
from hmmx.io.video import Frames
from hmmx_decoders.exact import Posterior, Viterbi
from hmmx_segmentation.appearance import Appearance
from hmmx_segmentation.dt_hmm import DtHmm
from hmmx_segmentation.lattice import Lattice
from hmmx_segmentation.luv_dct import LuvDct
from hmmx_segmentation.metrics import jaccard
from hmmx_segmentation.shapes import MovingShapes, Scene
from hmmx_segmentation.volume import Slice, Volume

PAPER = DtHmm(window=24, trees=5, contrast=False, flow=False, track=False, motion=False)
PAPER = replace(PAPER, adapt=False, refine=False)


def segment(frames, marks, model=None, decoder=None):
    model = replace(model or DtHmm())
    model.fit([], np.random.default_rng(0))
    streams = LuvDct(rescale=False)({"video": Frames(list(frames))}) | {"marks": marks}
    return model.predict(streams, decoder or Posterior()).masks


def overlap(masks, scene, number):
    return np.mean([jaccard(m == number, scene.mask(t) == number) for t, m in enumerate(masks)])


@pytest.mark.parametrize("block", [4, 8])
def test_luv_dct_is_what_opencv_computes_for_each_block(block):
    frame = np.random.default_rng(0).integers(0, 256, (2 * block, 3 * block, 3), np.uint8)
    (blocks,) = LuvDct(block, rescale=False)({"video": Frames([frame])})["blocks"]
    luv = cv2.cvtColor(frame, cv2.COLOR_BGR2Luv)[block:, 2 * block :].astype(np.float32)
    terms = cv2.dct(luv[..., 0].copy())[[0, 1, 2, 1, 0, 0], [1, 0, 0, 1, 2, 3]] / block
    expected = [*luv.mean(axis=(0, 1)), *luv.std(axis=(0, 1)), *terms]
    assert_allclose(blocks.values[:, 1, 2], expected, atol=1e-2)


def test_the_components_repeat_and_survive_saving():
    (sample,) = MovingShapes(frames=3, width=64, height=48).samples()
    testing.check_feature(LuvDct(), [replace(sample, streams={"video": sample.streams["video"]})])
    model = DtHmm()
    model.goal_ = "masks"
    streams = {**sample.streams, **LuvDct()(sample.streams)}
    testing.check_model(model, Posterior(), [replace(sample, streams=streams)])


@pytest.mark.parametrize(
    ("model", "decoder", "least"),
    [
        (DtHmm(), Posterior(), 0.85),
        (DtHmm(), Viterbi(), 0.85),
        (DtHmm(window=4), Posterior(), 0.8),
        (PAPER, Viterbi(), 0.4),
        (replace(PAPER, trees=1, dual=True, window=5, iterations=2), Viterbi(), 0.4),
        (replace(PAPER, dimensions=2, iterations=2, training="baum_welch"), Posterior(), 0.4),
    ],
)
def test_each_variant_follows_two_objects(model, decoder, least):
    scene = Scene(12, 2, 240, 160)
    masks = segment(scene, {0: scene.mask(0)}, model, decoder)
    assert min(overlap(masks, scene, 1), overlap(masks, scene, 2)) > least


def test_threads_change_nothing():
    scene, results = Scene(5, 2, 120, 80), []
    for threads in (1, 2):
        with thread_limit(threads):
            results.append(list(segment(scene, {2: scene.mask(2)})))
    assert np.array_equal(*results)


def test_marks_on_later_frames_are_kept_and_reach_backwards():
    scene = Scene(12, 2, 240, 160)
    masks = segment(scene, {4: scene.mask(4) * 7, 9: scene.mask(9) * 7})
    assert (masks[9] == scene.mask(9) * 7).all()
    assert all(jaccard(masks[t] == 14, scene.mask(t) == 2) > 0.8 for t in range(12))


def test_an_object_is_lost_while_hidden_and_found_again():
    scene = Scene(24, 1, 240, 160)
    frames = list(scene)
    for t, frame in enumerate(Scene(24, 1, 240, 160)):
        if 6 <= t < 16:
            frames[t] = np.where(scene.mask(t)[..., None], np.roll(frame, 80, axis=0), frame)
    masks = segment(frames, {0: scene.mask(0)})
    assert not masks[14].any()
    assert jaccard(masks[22] > 0, scene.mask(22) > 0) > 0.8


@pytest.mark.parametrize("size", [(1, 2), (5, 70), (33, 47)])
def test_flat_frames_of_any_size_with_a_one_pixel_object(size):
    mark = np.zeros(size, np.uint8)
    mark[0, 0] = 1
    masks = segment(np.zeros((3, *size, 3), np.uint8), {0: mark})
    assert [mask.shape for mask in masks] == [size] * 3


@pytest.mark.parametrize("training", ["viterbi", "baum_welch"])
def test_training_raises_the_score_and_learns_each_direction(training):
    """The classes lie in horizontal stripes, and stand still."""
    rng = np.random.default_rng(0)
    classes = np.repeat(np.arange(12) % 2, 20)
    draw = [3.0 * classes[:, None] + rng.normal(size=(240, 3)) for _ in range(5)]
    rough = [draw[0][classes == k][:6] for k in (0, 1)]
    appearance = Appearance(rough, [1, 1], GaussianMixture(1, floor=0.01), rng)
    volume = Volume(replace(PAPER, training=training, iterations=5, tolerance=0), appearance, rng)
    grid = np.arange(240).reshape(12, 20)
    lattice = Lattice.of_frame(np.zeros((1, 12, 20)), grid, np.zeros(grid.shape))
    history = volume.train([Slice(lattice, x, np.zeros((2, 240)), volume.emit(x)) for x in draw])
    transitions = np.exp(volume.log_transitions)
    assert (np.diff(history) > -0.01).all() and history[-1] > history[0]
    assert_allclose(transitions.sum(axis=2), 1)
    assert_allclose(transitions[:, 0, 0], [1, 0, 1], atol=0.03)
    assert_allclose(appearance.mixtures[1].means_, 3, atol=0.2)

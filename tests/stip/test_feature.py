import tracemalloc
from dataclasses import dataclass
from itertools import cycle, islice

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from hmmx import DataError, Sample, testing
from hmmx.io.video import Frames
from hmmx_stip.descriptors import describe, mirrored
from hmmx_stip.detectors import Frame, respond
from hmmx_stip.feature import TdStip


@dataclass
class Timed(Frames):
    rate: float = 25.0

    @property
    def fps(self):
        return self.rate


def extract(frames, rate=25.0, **settings):
    return TdStip(size=64, **settings)({"video": Timed(frames, rate)})


def count(output):
    return sum(map(len, output["points"]))


@pytest.mark.parametrize("detector", ["td_stip", "stip", "rank_increase", "harris"])
@pytest.mark.parametrize("rate", [25.0, 60.0])
def test_it_streams_as_it_runs_in_batch(gesture, detector, rate):
    sample = Sample("clip", {"video": Timed(gesture("raise_left"), rate)})
    testing.check_feature(TdStip(detector, size=64), [sample])


def test_the_measures_equal_their_definitions():
    rng = np.random.default_rng(0)
    frames = [Frame.of(image) for image in rng.integers(0, 255, (5, 16, 16), np.uint8)]
    window = np.outer(*[cv2.getGaussianKernel(5, 1.2)] * 2)
    moments = np.zeros((3, 3))
    for a, b, weight in zip(frames, frames[1:], [1 / 16, 7 / 16, 7 / 16, 1 / 16], strict=False):
        gradient = np.array([a.dx + b.dx, a.dy + b.dy, b.smooth - a.smooth])[:, 5:10, 6:11] / 2
        moments += weight * np.einsum("iyx,jyx,yx->ij", gradient, gradient, window)
    determinant, response = np.linalg.det(moments), respond(frames, 1.0)
    assert_allclose(response.corner[7, 8], determinant - 0.0005 * moments.trace() ** 3, 1e-4)
    rank = determinant / np.linalg.det(moments[:2, :2]) / np.linalg.norm(moments)
    assert_allclose(response.rank[7, 8], rank, 1e-4)


def test_points_are_dense_in_time_and_keep_to_what_moves(gesture):
    frames = gesture("raise_left")
    dense = extract(frames)
    moved = cv2.dilate((np.ptp(frames[..., 0], axis=0) > 30).astype(np.uint8), np.ones((7, 7)))

    def share_on_arm(output):
        x, y = np.vstack(output["points"]).round().astype(int).T
        return moved[y, x].mean()

    assert all(len(points) for points in dense["points"])
    assert count(dense) > 3 * count(extract(frames, detector="stip")) > 0
    assert share_on_arm(dense) > 0.95
    assert share_on_arm(extract(frames, detector="harris")) < 0.5
    assert share_on_arm(extract(frames, detector="rank_increase")) < 0.5


def test_noise_and_flicker_are_no_motion(gesture):
    still = gesture("still") // 2
    noise = np.random.default_rng(0).integers(0, 30, still.shape, np.uint8)
    flicker = np.arange(len(still), dtype=np.uint8)[:, None, None, None] % 3 * 10
    for frames in (still, still + noise, still + flicker, still * 0):
        assert count(extract(frames)) <= 3


@pytest.mark.parametrize(
    ("change", "scale"),
    [
        (lambda frame: frame // 8, 1),
        (lambda frame: 255 - frame, 1),
        (lambda frame: cv2.resize(frame, None, fx=9, fy=9, interpolation=cv2.INTER_CUBIC), 9),
    ],
    ids=["dark", "inverted", "large"],
)
def test_thresholds_follow_contrast_and_size(gesture, change, scale):
    frames = gesture("raise_left")
    plain, changed = extract(frames), extract([change(frame) for frame in frames])
    assert 0.7 < count(changed) / count(plain) < 1.4
    middles = [np.vstack(output["points"]).mean(axis=0) for output in (plain, changed)]
    assert_allclose(middles[1] / scale, middles[0], atol=2)


def test_twice_the_frame_rate_gives_the_same_points(gesture):
    frames = gesture("raise_left")
    slow, fast = extract(frames), extract(frames.repeat(2, axis=0), rate=50.0)
    assert len(fast["points"]) == 2 * len(frames)
    assert_allclose(fast["descriptors"][18], slow["descriptors"][8])


@pytest.mark.parametrize("shape", [(1, 64, 80), (2, 1, 1), (3, 9, 4000), (4, 333, 35)])
def test_odd_clips(shape):
    frames = np.random.default_rng(0).integers(0, 255, (*shape, 3), np.uint8)
    assert len(extract(frames, detector="harris")["descriptors"]) == shape[0]


def test_a_frame_of_another_size_is_refused(gesture):
    first, second = gesture("still")[:2]
    with pytest.raises(DataError, match="Frame 1 is not the size"):
        extract([first, second[:40]])


@pytest.mark.parametrize(("descriptor", "parts"), [("both", 2), ("shape", 1), ("flow", 1)])
def test_descriptors_have_128_values_for_each_part(gesture, descriptor, parts):
    output = extract(gesture("raise_left"), descriptor=descriptor, cells=[4])
    assert np.vstack(output["descriptors"]).shape == (count(output), parts, 128)


def test_a_descriptor_bins_by_place_and_direction():
    dx, dy = np.zeros((2, 21, 21), np.float32)
    dy[7, 17] = 1  # downwards, in the second row and the last column of cells
    descriptor = describe(dx, dy, 0.1, np.array([[10, 10]]), [4]).reshape(4, 4, 8)
    assert np.argwhere(descriptor).tolist() == [[1, 3, 2]]


def test_mirrored_descriptors_are_those_of_the_mirror_image():
    dx, dy = np.random.default_rng(0).normal(size=(2, 20, 30)).astype(np.float32)
    plain = describe(dx, dy, 0.1, np.array([[4, 9]]), [2, 4])
    flipped = describe(-dx[:, ::-1].copy(), dy[:, ::-1].copy(), 0.1, np.array([[25, 9]]), [2, 4])
    assert_allclose(mirrored(plain).astype(int), flipped, atol=1)


def test_a_stream_holds_a_few_frames(gesture):
    stream, frames = TdStip(size=64).stream(), cycle(gesture("raise_left"))

    def held_after(n_frames):
        for frame in islice(frames, n_frames):
            stream.push({"video": frame.copy()})
        return tracemalloc.get_traced_memory()[0]

    held_after(18)
    tracemalloc.start()
    early, late = held_after(18), held_after(108)
    tracemalloc.stop()
    assert late < 1.2 * early

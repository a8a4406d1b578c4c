from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.random import default_rng
from numpy.testing import assert_allclose

from hmmx import ConfigError, Sample, Segment, Truth, testing
from hmmx.io.tracks import track_streams
from hmmx_trajectories.curvature import Curvature, TurningRate
from hmmx_trajectories.curves import Curves
from hmmx_trajectories.smoothing import nadaraya_watson, smooth

SAMPLES = Curves(per_class=2, noise=0.5).samples()


def xy(z):
    return np.column_stack([z.real, z.imag])


def wander(seed, length=40):
    rng = default_rng(seed)
    return np.cumsum(np.exp(1j * np.cumsum(rng.normal(0, 0.3, length))))


def fitted(invariance, samples=SAMPLES):
    feature = Curvature(invariance=invariance)
    feature.fit(samples, default_rng(0))
    return feature


def test_derivatives_equal_differences_of_equation_1():
    z, h, t, eps = wander(0, 20), 2.5, np.arange(20.0), 1e-4

    def u(at):
        weights = np.exp(-(((at[:, None] - t) / h) ** 2))
        return weights @ z / weights.sum(axis=1)

    position, velocity, acceleration = nadaraya_watson(z, h)
    assert_allclose(position, u(t), atol=1e-12)
    assert_allclose(velocity, (u(t + eps) - u(t - eps)) / (2 * eps), atol=1e-7)
    assert_allclose(acceleration, (u(t + eps) - 2 * u(t) + u(t - eps)) / eps**2, atol=1e-5)


def test_a_circle_turns_at_its_angular_speed_and_back_in_a_mirror():
    circle = 7 * np.exp(0.1j * np.arange(60))
    assert_allclose(smooth(xy(circle), bandwidth=3).turning[15:-15], 0.1, atol=1e-6)
    assert_allclose(smooth(xy(circle.conj()), bandwidth=3).turning[15:-15], -0.1, atol=1e-6)


def test_gaps_and_uneven_steps_keep_the_rate():
    time = np.sort(default_rng(0).permutation(400)[:250]) / 10
    track = xy(np.exp(0.2j * time))
    track[100:103] = np.nan
    assert_allclose(np.median(smooth(track, time, 4).turning), 0.2, rtol=0.05)


SIMILARITIES = given(
    st.integers(0, 999),
    st.integers(2, 80),
    st.complex_numbers(max_magnitude=1e4),
    st.floats(-np.pi, np.pi),
    st.floats(1e-3, 1e3),
)
INVARIANT = fitted(["position", "scale", "rotation"])


@SIMILARITIES
def test_translation_rotation_and_scale_change_nothing(seed, length, shift, angle, scale):
    z = wander(seed, length)
    moved = scale * np.exp(1j * angle) * z + shift
    for feature in (TurningRate(), INVARIANT):
        before, after = (feature({"track": xy(points)}) for points in (z, moved))
        assert_allclose(after["turning"], before["turning"], atol=1e-5)
        assert_allclose(after["features"], before["features"], atol=1e-5)


@pytest.mark.parametrize("chosen", ["none", "position", "scale", "rotation", "speed"])
def test_each_invariance_removes_its_own_change_alone(chosen):
    def path(t):
        return 300 * t + 200j * t**2

    t, feature = np.linspace(0, 1, 300), fitted(chosen)
    z = path(t)
    centre = np.average(z, weights=np.abs(np.gradient(z)))
    changes = {
        "position": z + 200,
        "scale": centre + 2 * (z - centre),
        "rotation": centre + 1j * (z - centre),
        "speed": path((t + t**2) / 2),
    }
    for name, changed in changes.items():
        before, after = (feature({"track": xy(points)})["features"] for points in (z, changed))
        assert (np.abs(after - before).mean() < 0.004) == (name == chosen), name


def test_the_chosen_bandwidth_quiets_noise():
    circle = 100 * np.exp(0.05j * np.arange(200))
    noisy = xy(circle) + default_rng(0).normal(0, 2, (200, 2))
    chosen, least = (smooth(noisy, bandwidth=h).turning[20:-20].std() for h in (None, 1))
    assert chosen < 0.02 < 0.3 < least


def test_cross_validation_keeps_position_for_lanes_and_drops_it_for_shapes():
    rng = default_rng(0)
    lanes = [
        Sample(f"{y}{i}", track_streams(xy(np.arange(30) + 1j * rng.normal(y, 0.1))), Truth(str(y)))
        for y in range(3)
        for i in range(4)
    ]
    assert "position" not in fitted("auto", lanes).invariance_
    shapes = Curves(per_class=4).samples()
    assert {"position", "scale", "rotation"} <= set(fitted("auto", shapes).invariance_)
    assert fitted("auto", [sample.without_truth() for sample in shapes]).invariance_ == []


def test_speed_invariance_refuses_labels_on_frames():
    phases = replace(SAMPLES[0], truth=Truth(segments=[Segment(0, 5, "a"), Segment(5, 9, "b")]))
    with pytest.raises(ConfigError, match="speed"):
        fitted("speed", [phases])


@pytest.mark.parametrize("feature", [Curvature(), Curvature(invariance="speed"), TurningRate()])
def test_contract(feature):
    testing.check_feature(feature)

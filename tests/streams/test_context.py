import numpy as np
import pytest
from numpy.random import default_rng
from numpy.testing import assert_allclose, assert_array_equal

from hmmx import ConfigError, DataError, Sample, Truth, testing
from hmmx.samples import segments_of
from hmmx_chains.context import Context, Standardise
from hmmx_chains.features import Skeleton

JOINTS = {
    "signal": np.array([[1.0, 2, 10, 20, 7]]),
    "columns": ("hand_x", "hand_y", "nose-x", "nose-y", "pulse"),
    "channels": {"hand": [0, 1], "rest": [2, 3, 4]},
}


def recordings(offset, mixes):
    """Two levels under a little noise; each recording is shifted, and has its share of "high"."""
    rng, samples = default_rng(0), []
    for i, mix in enumerate(mixes):
        high = np.arange(200) // 10 % 10 < 10 * mix
        x = (high + i * offset + rng.normal(0, 0.1, 200))[:, None]
        truth = Truth(segments=segments_of(np.where(high, "high", "low")))
        samples.append(Sample(str(i), {"features": x}, truth))
    return samples


@pytest.mark.parametrize(
    "transform",
    [Context(), Context([]), Standardise(), Standardise(always=True), Standardise(True, True)],
)
def test_contract(transform):
    testing.check_feature(transform)


def test_context_of_a_ramp_with_a_hole_and_a_large_offset():
    x = np.column_stack([1e12 + 4.0 * np.arange(30), np.full(30, 0.1)])
    x[5, 0] = np.nan
    output = Context([6])({"features": x, "channels": {"ramp": [0]}})
    assert_array_equal(output["features"][20], [x[20, 0], 0.1, 4, 0, 2, 0, 12, 0])
    assert not np.isnan(output["features"][8:]).any()
    assert output["channels"] == {"ramp": [0, 2, 4, 6]}


@pytest.mark.parametrize("causal", [False, True])
def test_standardise_removes_offsets_but_not_the_mix_of_labels(causal):
    shifted, mixed = recordings(3, [0.5] * 4), recordings(0, [0, 0.2, 0.8, 1])
    transform = Standardise(causal)
    transform.fit(shifted, default_rng(0))
    first, last = (transform(s.streams)["features"][100:] for s in shifted[::3])
    assert_allclose(first.mean(), last.mean(), atol=0.1)
    transform.fit(mixed, default_rng(0))
    assert_array_equal(transform(mixed[0].streams)["features"], mixed[0].streams["features"])


def test_skeleton_measures_from_the_root():
    assert Skeleton()(JOINTS)["features"].tolist() == [[1, 2, 9, 18, 7]]
    output = Skeleton("Nose", keep_root=False)(JOINTS)
    assert output["features"].tolist() == [[-9, -18, 7]]
    assert output["channels"] == {"hand": [0, 1], "rest": [2]}
    assert Skeleton(distances=["hand", "nose"])(JOINTS)["features"][0, -1] == np.hypot(9, 18)
    with pytest.raises(ConfigError, match="Did you mean 'nose'"):
        Skeleton("noze")(JOINTS)
    with pytest.raises(DataError, match="hand_x"):
        Skeleton()({"signal": np.zeros((1, 2)), "columns": ("a", "b")})

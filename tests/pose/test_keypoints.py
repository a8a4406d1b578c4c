import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from hmmx import DataError
from hmmx.io.keypoints import LIMB_JOINTS, KeypointFile, body_height, read_keypoints

POINTS = np.arange(10.5, 10.5 + 3 * 24).reshape(3, 12, 2)


def wide(spell=lambda joint, axis: f"{joint}_{axis}"):
    names = [spell(joint, axis) for joint in LIMB_JOINTS for axis in "xy"]
    return pd.DataFrame(POINTS.reshape(3, -1), columns=names).rename_axis("frame")


def read(tmp_path, table, n_frames=None, **options):
    table.to_csv(tmp_path / "joints.csv", **options)
    joints = read_keypoints(tmp_path / "joints.csv", n_frames)
    return np.stack([joints[name] for name in LIMB_JOINTS], axis=1)


def test_layouts(tmp_path):
    long = pd.DataFrame(
        [(t, name, *POINTS[t, j]) for t in range(3) for j, name in enumerate(LIMB_JOINTS)],
        columns=["frame", "joint", "x", "y"],
    )
    titles = ["scorer", "bodyparts", "coords"]
    header = pd.MultiIndex.from_product([["net"], LIMB_JOINTS, ["x", "y"]], names=titles)
    short = wide(lambda joint, axis: f"{joint[0].upper()}{joint.split('_')[1].title()}.{axis}")
    for found in (
        read(tmp_path, wide()),
        read(tmp_path, wide(), index=False),
        read(tmp_path, wide()[::-1], sep=";", decimal=","),
        read(tmp_path, short),
        read(tmp_path, long, index=False),
        read(tmp_path, pd.DataFrame(POINTS.reshape(3, -1), columns=header)),
    ):
        assert_allclose(found, POINTS)


def test_unknown_joints_and_frames(tmp_path):
    table = wide().assign(left_shoulder_confidence=[0.9, 0.9, 0.1]).drop(1)
    table.loc[0, ["right_ankle_x", "right_ankle_y"]] = 0
    expected = np.concatenate([POINTS, POINTS[:1]])
    expected[[1, 3]] = expected[2, 0] = expected[0, 11] = np.nan
    assert_allclose(read(tmp_path, table, n_frames=4), expected)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (wide().drop(columns="left_knee_y"), "lacks the joints left_knee"),
        (wide().iloc[[0, 1, 1]], "row 4: frame 1 occurs twice"),
        (wide() / 100, "shares of the picture"),
        (wide().assign(left_hip_x=["1", "two", "3"]), "row 3: 'two'"),
        (wide().rename(index={2: -1}), "whole number"),
    ],
)
def test_a_faulty_table_is_named(tmp_path, table, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, table)


def test_height_is_that_of_the_standing_body(clips):
    for sample in clips[1]:
        expected = sample.streams["video"].height
        assert body_height(sample.truth.joints) == pytest.approx(expected, rel=0.08)


def test_joints_at_another_scale_than_the_clip_are_refused(tmp_path):
    header = ",".join(f"{name}_{axis}" for name in LIMB_JOINTS for axis in "xy")
    (tmp_path / "j.csv").write_text(f"{header}\n{','.join(['200'] * 24)}\n")
    assert len(KeypointFile(tmp_path / "j.csv", size=(320, 240))) == 12
    with pytest.raises(DataError, match="outside the clip, which is 160×120"):
        len(KeypointFile(tmp_path / "j.csv", size=(160, 120)))

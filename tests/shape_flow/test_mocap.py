import numpy as np
import pytest
from numpy.testing import assert_allclose

from hmmx import DataError
from hmmx.io.bvh import read_bvh
from hmmx_pose import body
from hmmx_pose.definitions import LIBRARY
from hmmx_pose.shape_flow.motions import Take, read_motions

ARM = """HIERARCHY
ROOT Bip01 Base
{
  OFFSET 5 5 5
  CHANNELS 5 Xposition Yposition Zposition Zrotation Xrotation
  JOINT Tip
  {
    OFFSET 0 2 0
    CHANNELS 0
  }
}
MOTION
Frames: 2
Frame Time: .04
1 0 0 90 0
0 0 1 90 90
"""


def test_rotations_apply_in_the_order_of_the_file(tmp_path):
    (tmp_path / "arm.bvh").write_bytes(ARM.replace("\n", "\r\n\r\n").encode("utf-8-sig"))
    capture = read_bvh(tmp_path / "arm.bvh")
    assert (capture.fps, capture.joints[0].name) == (25, "Bip01 Base")
    assert_allclose(capture.positions([1])[:, 0], [[-1, 0, 0], [0, 0, 3]], atol=1e-12)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0 0 1 90 90\n", "", "1 of 2 frames"),
        ("1 90 90", "1 90", "frame 1 has 4 values for 5"),
        ("1 90 90", "1 90 nan", "frame 1 has a value that is not a number"),
        ("1 90 90", "1 90 x", "'x'"),
        (".04", "0", "Frame Time"),
        ("Zrotation", "Zscale", "zscale"),
        ("}\nMOTION", "MOTION", "incomplete"),
        ("MOTION", "", "not BVH"),
    ],
)
def test_damage_is_named(tmp_path, old, new, cause):
    (tmp_path / "arm.bvh").write_text(ARM.replace(old, new))
    with pytest.raises(DataError, match=f"arm.bvh.*{cause}"):
        read_bvh(tmp_path / "arm.bvh")


@pytest.mark.parametrize(
    "rig",
    [
        {},
        {"fps": 120},
        {"z_up": True},
        {"heading": 130},
        {"rename": lambda bone: f"mixamorig:{bone}"},
        {"rename": lambda bone: bone.replace("Left", "l").replace("Right", "r").lower()},
        {"rename": lambda b: b[4:] + ".L" if "Left" in b else b[5:] + ".R" if "Right" in b else b},
    ],
)
def test_every_rig_gives_the_same_poses(write_bvh, rig):
    (motion,) = read_motions(write_bvh(**rig), {})
    assert (motion.label, len(motion.poses), motion.cyclic) == ("kick", 26, False)
    first, last = body.directions_of(motion.poses[[0, -1]])
    assert_allclose(first, body.STANDING, atol=1e-3)
    assert_allclose(last[body.PARTS.index("left_leg")], body.Z, atol=1e-3)
    assert_allclose(last[body.PARTS.index("right_leg")], -body.Y, atol=1e-3)


def test_unknown_joints_are_named_and_can_be_mapped(write_bvh):
    path = write_bvh(rename=lambda bone: {"LeftLeg": "Knie", "RightHand": "Pfote"}.get(bone, bone))
    with pytest.raises(DataError, match="right_wrist, left_knee.*Knie"):
        read_motions(path, {})
    with pytest.raises(DataError, match="Did you mean 'Knie'"):
        read_motions(path, {"left_knee": "Knee"})
    (mapped,) = read_motions(path, {"left_knee": "Knie", "right_wrist": "Pfote"})
    assert_allclose(mapped.poses, read_motions(write_bvh("usual.bvh"), {})[0].poses)


def test_a_take_has_a_range_and_a_pace(write_bvh):
    (half,) = read_motions({"lift": Take(write_bvh(), [1, 17], seconds=2)}, {})
    assert len(half.poses) == 51
    thigh = body.directions_of(half.poses[-1])[body.PARTS.index("left_leg")]
    assert_allclose(thigh, body.unit(body.Z - body.Y), atol=1e-3)
    with pytest.raises(DataError, match="frames 1 to 32"):
        read_motions({"lift": Take(write_bvh(), [10, 99])}, {})


def test_a_folder_names_its_actions(write_bvh, tmp_path):
    for name in ("set/punt.bvh", "set/kick/a.bvh", "set/kick/b.BVH"):
        write_bvh(name)
    (tmp_path / "set/more.yaml").write_text("wait: {primitives: [pause: 5]}")
    labels = [motion.label for motion in read_motions(tmp_path / "set", {})]
    assert labels == ["kick", "kick", "wait", "punt"]
    (walk,) = read_motions({"walk": LIBRARY / "exercises.yaml"}, {})
    assert walk.cyclic


@pytest.mark.data("mocap")
@pytest.mark.parametrize(
    "name",
    [
        "bandai-namco/dataset-1_walk_normal_001",
        "cmu/daz-16_15",
        "cmu/iclone-002_01",
        "cmu/motionbuilder-02_01",
    ],
)
def test_real_walks_go_forward_with_their_arms_down(data_dir, name):
    (walk,) = read_motions(data_dir / "mocap" / f"{name}.bvh", {})
    left, _, forward = np.diff(walk.poses[:, body.POSITION], axis=0).mean(axis=0) * 25
    assert walk.cyclic and 0.5 < forward < 0.9 and abs(left) < 0.1
    assert (body.directions_of(walk.poses)[:, [2, 4], 1] < -0.7).all()

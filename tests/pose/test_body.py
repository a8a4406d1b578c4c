import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hmmx import DataError
from hmmx_pose import body
from hmmx_pose.actions import rotate, rotations_between
from hmmx_pose.definitions import LIBRARY, read_actions, write_actions
from hmmx_pose.raster import rasterise, unpack


def random_poses(count, seed=0):
    poses = np.random.default_rng(seed).normal(size=(count, body.N_PARAMETERS))
    poses[:, body.HEIGHT] = 1.7
    return poses


def define(tmp_path, text):
    (tmp_path / "actions.yaml").write_text(text)
    return read_actions(tmp_path / "actions.yaml")


def joint(poses, name):
    return body.joints_of(poses)[..., body.JOINTS.index(name), :]


def test_parts_keep_their_lengths():
    joints = body.joints_of(random_poses(20))
    lengths = np.linalg.norm(joints[:, body.LAST] - joints[:, body.FIRST], axis=-1)
    assert_allclose(lengths, np.tile(1.7 * body.LENGTHS, (20, 1)))


def test_joints_lead_back_to_their_pose():
    poses = random_poses(50)
    joints = body.joints_of(poses)
    again = body.pose_of(body.directions_between(joints), poses[:, body.POSITION], 1.7)
    assert_allclose(body.joints_of(again), joints, atol=1e-9)


def test_pan_and_tilt():
    assert_allclose(body.project(body.X, pan=0), [1, 0], atol=1e-12)
    assert_allclose(body.project(body.Z, pan=90), [1, 0], atol=1e-12)
    assert_allclose(body.project(body.Y, pan=30), [0, -1], atol=1e-12)
    assert_allclose(body.project(body.Z, pan=0, tilt=30), [0, 0.5], atol=1e-12)


def test_the_rasteriser_fills_what_is_within_a_radius_of_an_axis():
    rng = np.random.default_rng(0)
    ends, radii = rng.uniform(-20, 150, (6, 3, 2, 2)), rng.uniform(1, 9, (3, 1))
    pixels = np.dstack(np.meshgrid(range(140), range(90)))[:, :, None, None]
    start, axis = ends[:, :, 0], ends[:, :, 1] - ends[:, :, 0]
    along = (((pixels - start) * axis).sum(-1) / (axis**2).sum(-1)).clip(0, 1)
    inside = np.linalg.norm(pixels - start - along[..., None] * axis, axis=-1) <= radii[:, 0]
    drawn = unpack(rasterise(ends, radii, (90, 140)), 140)
    assert_array_equal(drawn, inside.any(axis=-1).transpose(2, 0, 1))


@pytest.mark.parametrize("case", ["random", "same", "opposite"])
def test_interpolation_reaches_the_next_key_pose(case):
    start, other = (body.directions_of(random_poses(9, seed)) for seed in (0, 1))
    end = {"random": other, "same": start, "opposite": -start}[case]
    assert_allclose(rotate(start, rotations_between(start, end)), end, atol=1e-6)


def test_a_definition_means_what_it_says(tmp_path):
    (action,) = define(
        tmp_path,
        """no:
          primitives:
            - {frames: 4, rotate: {right_arm: {outward: 90}, left_leg: {forward: 90}}}
            - pause: 2
            - {frames: 4, flex: {left_knee: 90, left_elbow: 90}, move: {forward: 1}}
        """,
    )
    poses = action.poses()
    assert (action.label, len(poses)) == ("no", 11)
    assert_allclose(poses[4], poses[6], atol=1e-9)
    directions = dict(zip(body.PARTS, body.directions_of(poses[-1]), strict=True))
    expected = {"right_forearm": -body.X, "left_leg": body.Z, "left_shin": -body.Y}
    for part, direction in (expected | {"left_forearm": body.Z}).items():
        assert_allclose(directions[part], direction, atol=1e-6)
    assert_allclose(joint(poses[-1], "right_ankle")[1:], [0.045, 1], atol=1e-6)


def test_a_mirrored_action_exchanges_the_sides():
    for action in read_actions(LIBRARY / "exercises.yaml"):
        mirrored = joint(action.mirrored().poses(), "left_wrist")
        assert_allclose(mirrored * (-1, 1, 1), joint(action.poses(), "right_wrist"), atol=1e-6)


def test_definitions_survive_writing(tmp_path):
    actions = read_actions(LIBRARY / "exercises.yaml")
    write_actions(actions, tmp_path / "copy.yaml")
    for action, copy in zip(actions, read_actions(tmp_path / "copy.yaml"), strict=True):
        assert_allclose(body.joints_of(copy.poses()), body.joints_of(action.poses()), atol=0.01)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must map each action"),
        ("a: [", "not valid YAML"),
        ("a: {pan: 1, pan: 2}", "'pan' occurs twice"),
        ("a: 3", "action 'a': expected keys"),
        ("a: {primitive: []}", "Did you mean 'primitives'"),
        ("a: {primitives: [{rotate: {}}]}", "primitives, 1: give either"),
        ("a: {primitives: [{frames: 2, rotate: {tail: {turn: 3}}}]}", "tail.*left_arm"),
        ("a: {primitives: [{frames: 2, rotate: {torso: {foward: 3}}}]}", "mean 'forward'"),
        ("a: {primitives: [{frames: 0}]}", "frames.*equal to 1"),
        ("a: {primitives: [{frames: 2, flex: {left_knee: .nan}}]}", "left_knee"),
    ],
)
def test_a_faulty_definition_is_named(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        define(tmp_path, text)

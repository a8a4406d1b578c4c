from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from hmmx import DataError, Sample, Truth
from hmmx.io.keypoints import LIMB_JOINTS
from hmmx_pose import body
from hmmx_pose.actor import sightings
from hmmx_pose.definitions import LIBRARY, read_actions
from hmmx_pose.learning import learn_action
from hmmx_pose.lifting import estimate_pan, lift, limb_points
from hmmx_pose.split import Rotations
from hmmx_pose.trials import Performance

ACTIONS = {action.label: action for action in read_actions(LIBRARY)}


def learn(action, n_frames=50, known=slice(None), **options):
    clip = Performance(action, 0, 5, n_frames)
    points = np.full((n_frames, 15, 2), np.nan)
    points[known] = clip.pixels(clip.joints)[known]
    joints = dict(zip(LIMB_JOINTS, points.swapaxes(0, 1), strict=False))
    seen = sightings({"mask": clip.layers().any(axis=1)})
    return learn_action(action.label, joints, seen, **options)


@pytest.mark.parametrize(("pan", "tilt"), [(0, 0), (90, 0), (-90, 20), (0, 25)])
def test_lifting_finds_the_view_and_the_depth(pan, tilt):
    directions = body.STANDING.copy()
    directions[[2, 3, 6]] = body.unit(np.array([(0.3, -0.2, 1), (0.1, 0, 1), (0, -0.4, 1)]))
    points = 100 * body.project(body.assemble(directions), pan, tilt)[None, :12]
    assert estimate_pan(points, None, 100) == pan
    errors = np.arccos((lift(points, 100, pan, tilt)[0] * directions).sum(axis=1).clip(-1, 1))
    assert np.degrees(errors).max() < 25


def test_swapped_sides_are_put_right(clips):
    joints = next(s for s in clips[0] if s.truth.label == "jack").truth.joints
    confused = {name: points.copy() for name, points in joints.items()}
    for left, right in zip(LIMB_JOINTS[::2], LIMB_JOINTS[1::2], strict=True):
        confused[left][9:12], confused[right][9:12] = joints[right][9:12], joints[left][9:12]
    assert_allclose(limb_points(confused), limb_points(joints))


def test_a_walk_is_one_cycle_at_its_speed():
    action = learn(ACTIONS["walk"])
    assert action.cyclic
    assert action.frames.sum() == pytest.approx(28, rel=0.25)
    assert_allclose(action.moves.sum(axis=0), [0, 0, 0.76], atol=0.1)
    assert_allclose(action.key_poses()[-1], action.start, atol=1e-6)


def test_an_action_that_goes_one_way_is_no_cycle():
    bend = ACTIONS["bend"]
    down = replace(bend, rotations=bend.rotations[:2], moves=bend.moves[:2], frames=bend.frames[:2])
    assert not learn(down).cyclic


def test_silhouettes_stand_in_for_missing_joints():
    torso = learn(ACTIONS["bend"], known=slice(8, 11)).key_poses()[:, 0]
    assert torso[:, 1].min() < 0.3


def test_named_key_frames_are_used():
    action = learn(ACTIONS["wave1"], known=[3, 12, 30], key_frames=[3, 12, 30])
    assert action.frames.tolist() == [9, 18]


def test_rotations_let_the_next_person_stand_in():
    samples = [
        Sample(p + label, {}, Truth(label, joints=None if p + label == "ay" else {}), p)
        for p in "dcba"
        for label in "xy"
    ]
    folds = Rotations().folds(samples, None)
    assert [[s.id for s in fold.train] for fold in folds[:2]] == [["ax", "by"], ["bx", "by"]]
    assert [{s.group for s in fold.test} for fold in folds[:2]] == [{*"cd"}, {*"acd"}]
    assert {s.id for s in Rotations(2).folds(samples, None)[3].train} == {"dx", "ax", "dy", "by"}
    with pytest.raises(DataError, match="none of 4"):
        Rotations(4).folds(samples, None)

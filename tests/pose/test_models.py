from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hmmx import ConfigError, DataError, Outcome, Prediction, Sample, Segment, Truth
from hmmx.experiment.joints import joint_error
from hmmx.inference.beam import beam_search
from hmmx.inference.problems import Pruning
from hmmx.io.keypoints import read_keypoints
from hmmx.samples import BACKGROUND, labels_of
from hmmx.testing import check_model
from hmmx_decoders.beam import Beam, Online
from hmmx_pose import window
from hmmx_pose.actor import sightings
from hmmx_pose.dban import Dban
from hmmx_pose.definitions import LIBRARY
from hmmx_pose.hvt_hmm import HvtHmm
from hmmx_pose.potentials import ACTION, POSE, observe
from hmmx_pose.trials import PoseTrials

TINY = """
up: {pan: 0, primitives: [{frames: 2, rotate: {left_arm: {outward: 90}}}, {pause: 3}]}
flap:
  pan: 0
  cyclic: true
  primitives:
    - {frames: 3, rotate: {right_arm: {outward: 90}}}
    - {frames: 2, rotate: {right_arm: {outward: -90}}}
"""


def fitted(model, train, goal="label"):
    model.goal_ = goal
    model.fit(train, np.random.default_rng(0))
    return model


def score(model, samples):
    outcomes = [Outcome(s, model.predict(s.streams, Beam())) for s in samples]
    right = [o.prediction.label == o.sample.truth.label for o in outcomes]
    return np.mean(right), joint_error(outcomes)["joint_error"]


@pytest.fixture(scope="module")
def hvt(clips):
    return fitted(HvtHmm(), clips[0])


def every_score(problem, frames):
    """The score of each path, grown one at a time with nothing merged or pruned."""
    templates, clock, weights = problem.templates, problem.clock, problem.weights
    rows = np.arange(len(templates.age))
    seen = [
        observe(templates, rows, f, window.centroids(f.shape[None])[0], weights) for f in frames
    ]

    def grow(t, pose, counter, total):
        total += seen[t][pose] @ weights
        if t + 1 == len(frames):
            yield total
            return
        line = [pose, templates.following[pose], templates.following[templates.following[pose]]]
        now = templates.primitive[pose]
        for advance, target in enumerate(line):
            if target in line[:advance]:
                continue
            new = templates.primitive[target]
            options = [(clock.tick[now, counter], clock.stay[now, counter])]
            if new != now:
                options = enumerate(clock.leave[now, counter] + clock.entry[new])
            pace = -0.5 * (advance - 1) ** 2 * (templates.following[target] != target)
            views = {view: -0.5 for view in templates.turned[target] if problem.turns} | {target: 0}
            for next_counter, action in options:
                for view, turn in views.items() if action > -np.inf else ():
                    step = weights[ACTION] * action + weights[POSE] * (pace + turn)
                    yield from grow(t + 1, view, next_counter, total + step)

    for pose in problem.starts:
        yield from grow(0, pose, clock.midway[pose], 0.0)


@pytest.mark.parametrize("kind", ["variable", "none", "explicit", "dban"])
def test_an_unlimited_beam_finds_the_best_of_all_paths(clips, tmp_path, kind):
    (tmp_path / "tiny.yaml").write_text(TINY)
    settings = {"definitions": tmp_path / "tiny.yaml", "max_turn": 10, "mirror": False}
    model = fitted(Dban(**settings) if kind == "dban" else HvtHmm(**settings, durations=kind), [])
    frames = sightings(clips[0][-1].streams)[3:11:2]
    problem = model.search(frames)
    found = beam_search(problem, Pruning(10**6))
    assert_allclose(found.score, max(every_score(problem, frames)))
    assert_allclose(found.states[-1, 2:] @ model.weights_, found.score)


@pytest.mark.parametrize("model", [HvtHmm(), HvtHmm(durations="explicit"), Dban(passes=2)])
def test_one_example_teaches_the_action_and_its_poses(clips, model):
    accuracy, error = score(fitted(model, clips[0]), clips[1])
    assert accuracy >= 7 / 8
    assert error < 0.05


@pytest.mark.parametrize(
    "trial", [{"trial": "legs"}, {"trial": "pole"}, {"trial": "bag"}, {"pan": 45}]
)
def test_trials(hvt, trial):
    samples = PoseTrials(test_actors=1, masks=True, **trial).samples()
    accuracy, error = score(hvt, [s for s in samples[9:] if s.truth.label in hvt.labels_])
    assert accuracy >= 0.75
    assert error < 0.08


def test_definitions_need_no_training_clip(clips):
    model = fitted(HvtHmm(LIBRARY / "exercises.yaml"), [])
    assert score(model, clips[1][:4])[0] >= 0.75


def test_clips_without_joints_teach_the_pace(clips):
    walk = clips[0][0]
    fast = Sample(
        "fast", {"mask": walk.streams["mask"][np.arange(0, 55, 1.5).astype(int)]}, Truth("walk")
    )
    (alone,), (both,) = (fitted(HvtHmm(), train).actions_ for train in ([walk], [walk, fast]))
    assert both.frames.sum() < 0.95 * alone.frames.sum()
    speeds = [action.moves[:, 2].sum() / action.frames.sum() for action in (alone, both)]
    assert speeds[1] == pytest.approx(1.25 * speeds[0], rel=0.1)


def test_the_perceptron_widens_the_lead_of_the_true_action(clips):
    def lead(model):
        scores = model.predict(clips[1][0].streams, Beam(per_label=True, width=50)).scores
        return scores["walk"] - max(s for label, s in scores.items() if label != "walk")

    equal, learned = (fitted(Dban(passes=passes, max_turn=0), clips[0]) for passes in (0, 2))
    assert_array_equal(equal.weights_, 1)
    assert lead(learned) > lead(equal) > 0


@pytest.mark.parametrize("model", [HvtHmm(), Dban(passes=1)])
def test_a_stream_is_cut_into_its_actions(clips, model):
    parts = [s.streams["mask"] for s in clips[1][:4]]
    parts.insert(2, np.zeros_like(parts[0][:10]))
    names = [s.truth.label for s in clips[1][:4]]
    names.insert(2, BACKGROUND)
    truth = np.repeat(names, [len(part) for part in parts])
    fitted(model, clips[0], "segments")
    prediction = model.predict({"mask": np.concatenate(parts)}, Online())
    assert (labels_of(prediction.segments, len(truth)) == truth).mean() > 0.85
    assert np.isnan(prediction.joints["left_knee"][truth == BACKGROUND]).all()


@pytest.mark.parametrize(("model", "goal"), [(HvtHmm(), "segments"), (Dban(passes=1), "label")])
def test_the_contract(clips, model, goal):
    model.goal_, model.max_turn = goal, 0
    check_model(model, Online(), clips[0][:2])


def test_later_frames_change_no_decision(hvt, clips):
    masks = clips[1][0].streams["mask"]
    whole = hvt.predict({"mask": masks}, Online())
    decided = whole.decided_at[0]
    assert decided < 25
    spliced = np.concatenate([masks[: decided + 1], clips[1][1].streams["mask"]])
    assert hvt.predict({"mask": spliced}, Online()).label == whole.label == "walk"


def test_an_actor_may_come_late_or_never(hvt, clips):
    masks = clips[1][1].streams["mask"]
    empty = np.zeros_like(masks[:9])
    assert hvt.predict({"mask": np.concatenate([empty, masks, empty])}, Online()).label == "jack"
    assert hvt.predict({"mask": empty}, Beam()).label == BACKGROUND


def test_a_box_picks_the_actor(hvt, clips):
    jack, wave = (np.roll(clips[1][i].streams["mask"], x, axis=2) for i, x in ((1, -70), (3, 70)))
    for label, box in {"jack": (20, 10, 100, 120), "wave1": (160, 10, 240, 120)}.items():
        streams = {"mask": jack | wave, "boxes": np.tile(box, (len(jack), 1))}
        assert hvt.predict(streams, Beam()).label == label


def test_what_cannot_be_learned_is_named(clips):
    walk = clips[0][0]
    with pytest.raises(DataError, match="No training clip of 'walk' has keypoints"):
        fitted(HvtHmm(), [replace(walk, truth=Truth(segments=[Segment(5, 40, "walk")]))])
    with pytest.raises(ConfigError, match="key_frames must name"):
        fitted(HvtHmm(key_frames={walk.id: [3, 9, 900]}), [walk])


def test_a_run_on_video_writes_joints_and_overlays(experiment, tmp_path):
    metrics = experiment("experiment=pose_trials", "data.test_actors=1", "videos=1").metrics
    assert metrics["accuracy"] >= 7 / 9
    assert metrics["joint_error"] < 0.05
    joints = read_keypoints(tmp_path / "artifacts" / "joints" / "actor1_jack.csv")
    assert np.isfinite(joints["left_wrist"]).all()
    assert list((tmp_path / "artifacts" / "overlays").glob("*.webm"))


@pytest.mark.data("weizmann")
def test_weizmann_from_one_clip_per_action(experiment):
    metrics = experiment("experiment=weizmann_hvt", "split.n_folds=1", "videos=0").metrics
    assert metrics["accuracy"] > 0.9
    assert metrics["latency_frames"] < 5
    assert metrics["joint_error"] < 0.08


def test_frames_in_which_the_actor_is_lost_show_beside_the_error():
    sample = PoseTrials(test_actors=1, frames=20).samples()[0]
    lost = {name: np.r_[xy[:5], xy[5:] * np.nan] for name, xy in sample.truth.joints.items()}
    metrics = joint_error([Outcome(sample, Prediction(joints=lost))])
    assert metrics == {"joint_error": 0, "joint_frames": 0.25}
